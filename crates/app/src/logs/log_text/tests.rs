use std::io::Write;

use tempfile::TempDir;

use super::index::BLOCK;
use super::*;

fn opened(file: &str, bytes: &[u8], inside: &str) -> (TempDir, Arc<LogText>, Indexer) {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join(file);
    std::fs::write(&path, bytes).unwrap();
    let (log, indexer) = LogText::open(&format!("{}{inside}", path.display()), &Policy::standard()).unwrap();
    (directory, log, indexer)
}

fn indexed(file: &str, bytes: &[u8], inside: &str) -> (TempDir, Arc<LogText>) {
    let (directory, log, indexer) = opened(file, bytes, inside);
    assert_eq!(indexer.run(&AtomicBool::new(false)).unwrap(), None);
    (directory, log)
}

fn numbered(lines: u64) -> String {
    (1..=lines)
        .map(|number| format!("2026-03-14T09:00:05.1234567Z \x1b[1mline\x1b[0m {number}.\r\n"))
        .collect()
}

fn find(log: &LogText, text: &str, from: u64, direction: Direction) -> Option<u64> {
    let (query, never) = (Query::new(text).unwrap(), AtomicBool::new(false));
    log.find(&query, (from, direction), &AtomicU64::default(), &never).unwrap().map(|hit| hit.line)
}

fn random_word(random: &mut fastrand::Rng, length: usize) -> String {
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}

#[test]
fn every_packing_gives_the_same_lines() {
    let text = numbered(4000);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    zip.start_file("ci/job.log", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(text.as_bytes()).unwrap();
    let marked = format!("\u{feff}{text}");
    let packings = [
        ("job.log", text.trim_end().as_bytes().to_vec(), ""),
        ("job.log", marked.clone().into_bytes(), ""),
        ("job.log", marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), ""),
        ("job.log.gz", gzip.finish().unwrap(), ""),
        ("logs.zip", zip.finish().unwrap().into_inner(), "/ci/job.log"),
    ];
    let expected: Vec<_> = (1..=4000).map(|number| format!("line {number}.")).collect();
    for (file, bytes, inside) in packings {
        let (_directory, log) = indexed(file, &bytes, inside);
        assert_eq!(log.extent().lines, 4000);
        assert_eq!(*log.lines(1..5000).unwrap(), expected, "{file}");
        assert_eq!(*log.lines(2999..3001).unwrap(), expected[2998..3000], "{file}");
    }
}

#[test]
fn a_log_without_line_feeds_is_numbered_as_the_diagnosis_does() {
    let (_directory, log) = indexed("job.log", b"one\rtwo\rthree\r", "");
    assert_eq!(*log.lines(2..9).unwrap(), ["two", "three"]);
}

#[test]
fn secrets_that_span_lines_stay_hidden_wherever_a_block_begins() {
    let random = &mut fastrand::Rng::with_seed(7);
    let body: Vec<_> = (0..4).map(|_| random_word(random, 64)).collect();
    let (label, value) = (["PRIVATE", "KEY"].join(" "), random_word(random, 14));
    let secrets = format!(
        "-----BEGIN {label}-----\n{}\n-----END {label}-----\n- name: DB_PASSWORD\n  value: {value}\ndone\n",
        body.join("\n")
    );
    for (at, _) in secrets.match_indices('\n') {
        let text = format!("{}\n{secrets}", ".".repeat(BLOCK as usize - at - 2));
        let (_directory, log) = indexed("job.log", text.as_bytes(), "");
        let shown: String = (2..=10).map(|line| log.lines(line..line + 1).unwrap().join("")).collect();
        assert!(
            shown.ends_with("done") && body.iter().chain([&value]).all(|it| !shown.contains(it)),
            "{shown}"
        );
    }
}

#[test]
fn a_huge_line_is_cut_with_a_mark_and_no_half_secret() {
    let random = &mut fastrand::Rng::with_seed(8);
    let (token, body) = (format!("ghp_{}", random_word(random, 36)), random_word(random, 64));
    let (start, rest) = (". ".repeat(KEPT as usize / 2 - 10), ". ".repeat(100_000));
    let text = format!("{start}{token} {rest}-----BEGIN {} KEY-----\n{body}\nafter\n", "PRIVATE");
    let (_directory, log) = indexed("job.log", text.as_bytes(), "");
    let lines = log.lines(1..9).unwrap();
    assert!(lines[0].ends_with(CUT_MARK) && !lines[0].contains("ghp_"));
    assert_eq!(lines[1..], ["[REDACTED:private_key:0]", "after"]);
}

#[test]
fn a_search_goes_both_ways_and_round_the_end() {
    let (_directory, log) = indexed("job.log", numbered(4000).as_bytes(), "");
    for direction in [Direction::Forward, Direction::Backward] {
        for from in [1, 7, 2000, 3500, 4000] {
            assert_eq!(find(&log, "line 3500.", from, direction), Some(3500));
            assert_eq!(find(&log, "line 7.", from, direction), Some(7));
        }
        assert_eq!(find(&log, "LINE", 1, direction), None);
    }
    assert_eq!(find(&log, "00.", 2000, Direction::Forward), Some(2100));
    assert_eq!(find(&log, "00.", 2000, Direction::Backward), Some(1900));
}

#[test]
fn a_search_finds_the_placeholder_and_not_the_secret() {
    let token = format!("ghp_{}", random_word(&mut fastrand::Rng::with_seed(9), 36));
    let (_directory, log) = indexed("job.log", format!("start\nusing {token}\n").as_bytes(), "");
    assert_eq!(find(&log, &token[..12], 1, Direction::Forward), None);
    assert_eq!(find(&log, "redacted", 1, Direction::Forward), Some(2));
}

#[test]
fn a_search_waits_for_the_index_until_it_is_cancelled() {
    let (_directory, log, indexer) = opened("job.log", numbered(4000).as_bytes(), "");
    let (query, from) = (Query::new("line 3999").unwrap(), (1, Direction::Forward));
    assert_eq!(log.find(&query, from, &AtomicU64::default(), &AtomicBool::new(true)).unwrap(), None);
    thread::scope(|scope| {
        let search = scope.spawn(|| find(&log, "line 3999", 1, Direction::Forward));
        indexer.run(&AtomicBool::new(false)).unwrap();
        assert_eq!(search.join().unwrap(), Some(3999));
    });
}

#[test]
fn a_secret_that_gitlab_split_is_masked_wherever_a_block_ends() {
    let token = format!("ghp_{}", random_word(&mut fastrand::Rng::with_seed(3), 36));
    let (stamp, (head, tail)) = ("2026-03-14T09:00:05.123456Z", token.split_at(20));
    let pairs = format!("{stamp} 01O {} using {head}\n{stamp} 01O+{tail}\n", "x ".repeat(250)).repeat(600);
    let (_directory, log) = indexed("job.log", pairs.as_bytes(), "");
    let lines = log.lines(1..2000).unwrap();
    assert_eq!(lines.len(), 1200);
    for [first, rest] in lines.as_chunks().0 {
        assert!(first.ends_with(":1]") && rest.is_empty(), "{first} / {rest}");
    }
}
