use hound_redact::{Chunk, Policy, Redactor, Stream};

use super::content::Sniffer;
use super::filter::Filter;
use super::outlet::Reader;

fn secret_line() -> Vec<u8> {
    ["password = \"Zq7v", "K2mXp9Lw\"\n"].concat().into_bytes()
}

/// What `reader` gets if the input arrives in pieces of these lengths.
fn filtered(input: &[u8], reader: Reader, mut length: impl FnMut() -> usize) -> Vec<u8> {
    let redactor = Redactor::new(&Policy::standard().secrets_only());
    let (mut filter, mut sniffer) =
        (Filter::new(Stream::new(redactor, Vec::new()), reader), Sniffer::default());
    let mut rest = input;
    while !rest.is_empty() {
        let chunk = rest.split_off(..length().min(rest.len())).unwrap();
        sniffer.take(chunk);
        filter.take(&Chunk::new(chunk), sniffer.content());
    }
    filter.finish();
    let output = filter.take_ready();
    assert_eq!(filter.has_changed(), output != input);
    output
}

#[test]
fn data_reaches_a_program_unchanged_however_it_is_cut() {
    let mut random = fastrand::Rng::with_seed(16);
    let noise: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(2000).collect();
    let secret = secret_line();
    let tar_header = [&b"a.txt"[..], &[0; 252], b"ustar\0", &[0; 249]].concat();
    for (name, input) in [
        ("tar", [&tar_header[..], b"\n", &secret].concat()),
        ("tar after a line", [b"listing\n", &tar_header[..], b"\n", &secret, &[0; 512]].concat()),
        ("ar", [b"!<arch>\na.txt/          0     0     644     26        `\n", &secret[..]].concat()),
        ("PDF", [b"%PDF-1.4\n", &secret[..], b"%%EOF\n"].concat()),
        ("a script with a payload", [b"#!/bin/sh\n", &secret[..], b"exit\n", &noise].concat()),
        ("text between binary parts", [b"P6\n", &noise[..], b"\n", &secret, &noise].concat()),
        ("binary and then text", [b"\0\x01\x02\x03\n", &secret[..]].concat()),
    ] {
        for longest in [1, 7, 300, 10_000] {
            let output = filtered(&input, Reader::Program, || random.usize(1..=longest));
            assert!(output == input, "{name}, in pieces of up to {longest}");
        }
    }
}

#[test]
fn text_is_masked_for_every_reader_however_it_is_cut() {
    let mut random = fastrand::Rng::with_seed(16);
    for start in [&b""[..], b"a\0b\n", b"0707 items\n", b"\x1b[1mbold\x07\x08\n", b"ok\n\xff\x01\0\0\x02\n"] {
        for reader in [Reader::Program, Reader::Log, Reader::Person] {
            for longest in [1, 7, 300] {
                let output =
                    filtered(&[start, &secret_line()].concat(), reader, || random.usize(1..=longest));
                let expected = [start, b"password = \"[REDACTED:password:1]\"\n"].concat();
                assert_eq!(output.escape_ascii().to_string(), expected.escape_ascii().to_string());
            }
        }
    }
}

#[test]
fn a_stall_shows_a_prompt_but_not_the_start_of_a_credential() {
    for (line, shown) in [
        ("Connect to db.example.com:5432?", "Connect to db.example.com:5432?"),
        ("\r45% 3.2MB/s", "\r45% 3.2MB/s"),
        (r#"{"jsonrpc":"2.0","id":17}"#, r#"{"jsonrpc":"2.0","id":17}"#),
        ("dialling postgres://ci:plum", "dialling "),
        ("sent eyJhbGciOiJIUzI1NiJ9.eyJzdW", "sent "),
    ] {
        let mut stream = Stream::new(Redactor::new(&Policy::standard().secrets_only()), Vec::new());
        stream.write(line.as_bytes()).and_then(|()| stream.flush_stalled()).unwrap();
        assert_eq!(String::from_utf8_lossy(stream.sink()), shown);
    }
}
