//! The redactor: on a whole text, on a stream and on a live stream.

#![no_main]

mod harness;

use harness::{Dice, count};
use hound_redact::{Policy, Redactor, Stream};

libfuzzer_sys::fuzz_target!(|input: &[u8]| harness::run(input, check));

fn check(input: &[u8], dice: &mut Dice) {
    let size = dice.piece_size(input);
    let whole = streamed(input, usize::MAX, false);
    assert_eq!(count(b'\n', &whole), count(b'\n', input), "the line count is kept");
    match dice.below(4) {
        0 => assert_same(&streamed(input, size, false), &whole),
        1 => {
            let text = String::from_utf8_lossy(input);
            assert_same(redactor().scrub(&text).as_bytes(), &streamed(text.as_bytes(), size, false));
        }
        2 => {
            let live = streamed(input, size.max(input.len() / 8), true);
            assert_eq!(count(b'\n', &live), count(b'\n', input), "the line count is kept live");
        }
        _ => hides_a_token(input, dice.below(input.len() + 1)),
    }
}

fn hides_a_token(input: &[u8], at: usize) {
    let alphabet: Vec<char> = ('a'..='z').chain('A'..='Z').chain('0'..='9').collect();
    let body: String = (0..36).map(|index| alphabet[index * 27 % alphabet.len()]).collect();
    let holds_body = |text: &[u8]| memchr::memmem::find(text, body.as_bytes()).is_some();
    let planted = [&input[..at], format!(" using ghp_{body} ").as_bytes(), &input[at..]].concat();
    let output = streamed(&planted, usize::MAX, false);
    assert!(holds_body(input) || !holds_body(&output), "a token is left in {}", output.escape_ascii());
}

#[track_caller]
fn assert_same(one: &[u8], other: &[u8]) {
    assert!(one == other, "the pieces matter:\n{}\n{}", one.escape_ascii(), other.escape_ascii());
}

fn redactor() -> Redactor {
    Redactor::new(&Policy::standard())
}

fn streamed(input: &[u8], size: usize, is_live: bool) -> Vec<u8> {
    let mut stream = Stream::new(redactor(), Vec::new());
    for piece in input.chunks(size) {
        stream.write(piece).unwrap();
        if is_live {
            stream.flush_partial().unwrap();
        }
    }
    stream.finish().unwrap()
}
