//! What `hound analyze` reads, and what it refuses.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::{GREEN_LOG, RED_LOG, Ran, Sandbox};

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zip_with(options: SimpleFileOptions, members: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        writer.start_file(*name, options).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    zip_with(SimpleFileOptions::default(), members)
}

pub fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

/// Harmless lines that compress badly.
fn filler(lines: u64) -> String {
    (0..lines).map(|n| format!("cc -c src/m{}.c\n", n.wrapping_mul(0x9e37_79b9_7f4a_7c15))).collect()
}

#[test]
fn the_exit_code_says_whether_something_failed() {
    let sandbox = Sandbox::new();
    sandbox.write("red.log", RED_LOG).write("green.log", GREEN_LOG);
    let red = sandbox.analyze(&["red.log"]);
    assert_eq!((red.code, &red.report()["failure"]["line"]), (1, &3.into()));
    assert_eq!(sandbox.analyze(&["red.log", "--exit-zero"]).code, 0);
    assert_eq!(sandbox.analyze(&["green.log"]).code, 0);
}

#[test]
fn every_transport_gives_the_same_line_and_incident() {
    let (first, rest) = RED_LOG.split_at(50);
    let with_bom = format!("\u{feff}{RED_LOG}");
    let forms = [
        with_bom.clone().into_bytes(),
        RED_LOG.replace('\n', "\r\n").into_bytes(),
        utf16(&with_bom, u16::to_le_bytes),
        utf16(&with_bom, u16::to_be_bytes),
        utf16(RED_LOG, u16::to_le_bytes),
        utf16(RED_LOG, u16::to_be_bytes),
        gzip(RED_LOG),
        gzip(gzip(RED_LOG)),
        gzip(utf16(&with_bom, u16::to_le_bytes)),
        [gzip(first), gzip(rest)].concat(),
        zip(&[("job.log", RED_LOG)]),
        [b"\0\0\xff ", RED_LOG.as_bytes()].concat(),
        [&vec![0; 200_000], RED_LOG.as_bytes()].concat(),
    ];
    let sandbox = Sandbox::new();
    let answer = |ran: Ran| {
        (ran.code, ran.report()["failure"]["line"].take(), ran.report()["triage"]["dedup_key"].take())
    };
    let expected = answer(sandbox.write("job", RED_LOG).analyze(&["job"]));
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(answer(sandbox.write("job", form).analyze(&["job"])), expected, "file {index}");
        let piped = Ran::of(sandbox.command(&["analyze", "-", "--format", "json"]), form);
        assert_eq!(answer(piped), expected, "pipe {index}");
    }
}

#[test]
fn a_cut_gzip_is_diagnosed_as_far_as_it_goes_and_is_never_green() {
    let sandbox = Sandbox::new();
    for (log, code) in [(RED_LOG, 1), (GREEN_LOG, 2)] {
        let whole = gzip(log.to_owned() + &filler(20));
        let ran = sandbox.write("job.log.gz", &whole[..whole.len() - 30]).analyze(&["job.log.gz"]);
        ran.assert_fails(code, "job.log.gz: is cut short");
        assert_eq!(ran.report()["meta"]["incomplete"], true);
    }
    assert!(sandbox.run(&["analyze", "job.log.gz"]).stdout.starts_with("? cannot tell"));
}

#[test]
fn unusable_input_exits_2_and_says_why() {
    let noise: Vec<u8> = (0..=255).cycle().take(5000).collect();
    let archive = zip(&[("0_build.txt", GREEN_LOG)]);
    let cases: [(&[u8], &str); 10] = [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (&gzip(""), "is empty"),
        (&noise, "is binary data"),
        (&[0; 100_000], "is binary data"),
        (b"\x28\xb5\x2f\xfd....", "is a zstd file"),
        (&archive[..archive.len() - 30], "is a damaged or incomplete zip"),
        (&zip(&[("main.py", "raise Error")]), "holds no logs"),
        (b"<!DOCTYPE html>\n<title>Sign in</title>\n", "is an XML, HTML or JSON document"),
        (b"{\n  \"message\": \"Not Found\"\n}\n", "is an XML, HTML or JSON document"),
    ];
    let sandbox = Sandbox::new();
    for (content, why) in cases {
        sandbox.write("job.log", content).analyze(&["job.log"]).assert_fails(2, &format!("job.log: {why}"));
    }
    let mut outer = ZipWriter::new(Cursor::new(Vec::new()));
    outer.start_file("inner.zip", SimpleFileOptions::default()).unwrap();
    outer.write_all(&archive).unwrap();
    sandbox.write("all.zip", outer.finish().unwrap().into_inner());
    sandbox.analyze(&["all.zip"]).assert_fails(2, "all.zip/inner.zip: is a zip archive inside");
    sandbox.analyze(&["absent.log"]).assert_fails(2, "absent.log: cannot be read");
    sandbox.analyze(&["-"]).assert_fails(2, "stdin: is empty");
    sandbox.write("src/main.c", "").analyze(&["src"]).assert_fails(2, "src: holds no logs");
    sandbox.analyze(&[]).assert_fails(2, "name a log");
    assert!(!sandbox.path("hound-output").exists());
}

#[test]
fn one_bad_file_does_not_stop_the_others() {
    let sandbox = Sandbox::new();
    let ran = sandbox.write("ci/a.log", "").write("ci/b.log", GREEN_LOG).analyze(&["ci"]);
    ran.assert_fails(2, "a.log: is empty");
    assert_eq!(ran.logs(), ["ci/b.log"]);
    sandbox.write("ci/junit.xml", "").analyze(&["ci"]).assert_fails(2, "junit.xml: is empty");
    sandbox.write("ci/c.log", RED_LOG).analyze(&["ci"]).assert_fails(1, "a.log: is empty");
}

#[test]
fn a_directory_gives_its_logs_and_nothing_else() {
    let sandbox = Sandbox::new();
    let marked = format!(
        "##[group]Run make\nmake\n##[endgroup]\n{RED_LOG}##[error]Process completed with exit code 2.\n"
    );
    let taken = ["a/deep/job.LOG", "a/nohup.out", "a/old.log.1", "a/raw", "a/step.txt"];
    let left = "a/node_modules/x/build.log a/.git/gc.log a/env/pip.log a/target/debug/x.log a/test_ci.py a/README.md";
    for name in taken.into_iter().chain(left.split(' ')) {
        sandbox.write(name, &marked);
    }
    sandbox
        .write("a/env/pyvenv.cfg", "")
        .write("a/target/CACHEDIR.TAG", "")
        .write("a/a.out", b"\x7fELF\x02\x01");
    sandbox
        .write("a/requirements.txt", "error-reporting\n")
        .write("a/notes", RED_LOG)
        .write("a/package.json", "{}");
    for (format, saved) in [("text", "a/view.txt"), ("digest", "a/digest.txt"), ("json", "a/all.json")] {
        assert_eq!(
            sandbox.run(&["analyze", "a", "--output-dir", "a/out", "--format", format, "-o", saved]).code,
            1
        );
    }
    for jobs in ["1", "4"] {
        let ran = sandbox.analyze(&["a", "a/step.txt", "./a/deep", "--jobs", jobs]);
        assert_eq!(ran.logs(), taken);
        assert_eq!(
            ran.stderr.replace('\\', "/"),
            "warning: skipped a/package.json: neither a log nor a known report\n"
        );
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_when_named() {
    let sandbox = Sandbox::new();
    sandbox.write("elsewhere/red.log", RED_LOG).write("ci/green.log", GREEN_LOG);
    for (target, link) in
        [("../elsewhere/red.log", "ci/link.log"), ("../elsewhere", "ci/dir"), (".", "ci/loop")]
    {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    let ran = sandbox.analyze(&["ci"]);
    ran.assert_fails(0, "skipped ci/link.log: links are not followed");
    assert_eq!(ran.logs(), ["ci/green.log"]);
    assert_eq!(sandbox.analyze(&["ci/link.log"]).code, 1);
}

#[test]
fn a_github_archive_gives_each_job_once_packed_or_not() {
    let members = [
        ("0_test (3.11).txt", RED_LOG),
        ("-2147483648_test (3.11).txt", RED_LOG),
        ("test (3.11)/1_Set up job.txt", "Runner 2.3\n"),
        ("test (3.11)/2_Run make.txt", RED_LOG),
        ("test (3.11)/system.txt", "Waiting for a runner\n"),
        ("-7_lint.txt", GREEN_LOG),
        ("build/10_Run make.txt", RED_LOG),
        ("build/1_Set up job.txt", "Runner 2.3"),
        ("build/2_Checkout.txt", "Syncing\n"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("logs.zip", zip(&members));
    for (name, content) in members {
        sandbox.write(&format!("logs/{name}"), content);
    }
    for root in ["logs.zip", "logs"] {
        let ran = sandbox.analyze(&[root]);
        assert_eq!(
            ran.logs(),
            ["-7_lint.txt", "0_test (3.11).txt", "build"].map(|job| format!("{root}/{job}"))
        );
        assert_eq!(ran.json()["runs"][2]["analysis"]["failure"]["line"], 5);
    }
}

#[test]
fn a_corrupt_member_is_not_green() {
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut archive = zip_with(stored, &[("0_build.txt", GREEN_LOG)]);
    let at = archive.windows(6).position(|bytes| bytes == b"cart.c").unwrap();
    archive[at] = b'd';
    Sandbox::new().write("logs.zip", archive).analyze(&["logs.zip"]).assert_fails(2, "checksum is wrong");
}

#[test]
fn an_archive_that_would_expand_too_far_is_refused_unread() {
    let names: Vec<_> = (0..5).map(|job| format!("{job}_job{job}.txt")).collect();
    let mut archive = zip(&names.iter().map(|name| (name.as_str(), GREEN_LOG)).collect::<Vec<_>>());
    let headers: Vec<_> = (0..archive.len()).filter(|&at| archive[at..].starts_with(b"PK\x01\x02")).collect();
    for at in headers {
        archive[at + 24..at + 28].copy_from_slice(&0xffff_0000_u32.to_le_bytes());
    }
    Sandbox::new()
        .write("logs.zip", archive)
        .analyze(&["logs.zip"])
        .assert_fails(2, "past the limit of 16 GiB");
}

#[test]
fn without_a_path_the_workspace_is_read() {
    let sandbox = Sandbox::new();
    sandbox.write(".hound/artifacts/job.log", RED_LOG).analyze(&[]);
    assert_eq!(sandbox.analyze(&[]).logs(), [".hound/artifacts/job.log"]);
    assert_eq!(
        sandbox.run(&["runs", "--json", "--output-dir", ".hound/results"]).json().as_array().unwrap().len(),
        2
    );
}
