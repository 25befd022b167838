//! Tells a report from a log by its first bytes.

use std::path::Path;

use super::collector::Collector;
use super::json::{self, JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::xml::{self, Tag, XmlReader};
use super::{Format, Stop, go_cover, lines, surefire_dump, tap, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sniffed {
    Report(Format),
    /// An XML or JSON document of some other kind, to be skipped and listed.
    NotAReport,
}

/// `None` means a log.
pub fn sniff(head: &[u8]) -> Option<Sniffed> {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    if lines::line_end(head) == b'\r' {
        let with_line_feeds = head.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte });
        let found = sniff(&with_line_feeds.collect::<Vec<_>>());
        if matches!(found, Some(Sniffed::Report(_))) {
            return found;
        }
    }
    match head {
        [b'<', ..] => sniff_xml(head),
        [b'{', ..] => sniff_events(head).map(Sniffed::Report).or_else(|| sniff_json(head)),
        [b'[', ..] => sniff_json(head),
        _ => sniff_text(head).or_else(|| sniff_events(head)).map(Sniffed::Report),
    }
}

/// As [`sniff`]. Where the content is no report, the name decides between a log and a file to skip.
pub fn sniff_file(name: &str, head: &[u8]) -> Option<Sniffed> {
    let extension = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_json_lines = || Json::from_line(text::first_line(&text::lossy(head))).is_some();
    match (sniff(head), extension.as_str()) {
        (Some(Sniffed::NotAReport), "log" | "txt" | "out") => None,
        (None, "sarif") => after_preamble(head).or(Some(Sniffed::NotAReport)),
        (None, "xml" | "trx") => Some(Sniffed::NotAReport),
        (None, "json") if !is_json_lines() => after_preamble(head).or(Some(Sniffed::NotAReport)),
        (found, _) => found,
    }
}

fn after_preamble(head: &[u8]) -> Option<Sniffed> {
    Some(json::document_start(head)).filter(|&start| start > 0).and_then(|start| sniff_json(&head[start..]))
}

/// Runs one of the real parsers over the head, with a reader that only takes notes.
fn probe<T>(parse: impl FnOnce(&mut Collector) -> Result<T, Stop>) -> Result<T, Stop> {
    parse(&mut Collector::new(Format::Junit, &mut |_| {}))
}

#[derive(Default)]
struct XmlProbe {
    root: String,
    format: Option<Format>,
}

impl XmlReader for XmlProbe {
    fn open(&mut self, tag: &Tag, _: &mut Collector) -> bool {
        if self.root.is_empty() {
            tag.name.clone_into(&mut self.root);
        }
        let has = |names: &[&str]| tag.keys().any(|key| names.contains(&key));
        let found = || match (self.root.as_str(), tag.name) {
            ("testsuites" | "testsuite" | "testcase", _) | ("testrun", "testsuite" | "testcase") => {
                Some(Format::Junit)
            }
            (_, "testcase") if tag.parent == "testsuite" && has(&["classname"]) => Some(Format::Junit),
            ("TestRun", "TestRun") if has(&["id", "xmlns", "runUser"]) => Some(Format::Trx),
            ("TestRun", "Results" | "ResultSummary" | "TestDefinitions") => Some(Format::Trx),
            ("test-run" | "test-results" | "test-suite", _) => Some(Format::Nunit),
            ("testng-results", _) => Some(Format::Testng),
            ("failsafe-summary", _) => Some(Format::FailsafeSummary),
            ("TestSequence", "Test") => Some(Format::VstestSequence),
            ("assemblies", "assemblies") => None,
            // A Maven descriptor and a Windows manifest have this root too.
            ("assemblies" | "assembly", "assembly") if has(&["test-framework", "run-date", "total"]) => {
                Some(Format::Xunit)
            }
            ("assemblies" | "assembly", "collection" | "test") => Some(Format::Xunit),
            ("coverage", "coverage") if has(&["clover"]) => Some(Format::Clover),
            ("coverage", "project") => Some(Format::Clover),
            ("coverage", "coverage") if has(&["line-rate", "lines-valid"]) => Some(Format::Cobertura),
            ("coverage", "sources" | "packages") => Some(Format::Cobertura),
            ("report", "sessioninfo" | "sourcefile" | "counter") => Some(Format::Jacoco),
            _ => None,
        };
        self.format = self.format.or_else(found);
        false
    }
}

fn sniff_xml(mut head: &[u8]) -> Option<Sniffed> {
    let declared = head.starts_with(b"<?xml");
    let names_jacoco = memchr::memmem::find(head, b"-//JACOCO//DTD").is_some();
    let mut notes = XmlProbe::default();
    let ended = probe(|out| xml::read(&mut head, &mut notes, out));
    let format = notes.format.or(match (notes.root.as_str(), &ended) {
        ("report", _) if names_jacoco => Some(Format::Jacoco),
        ("assemblies", Ok(())) => Some(Format::Xunit),
        // Cut off before its root says what it is. Any XML reader will report that.
        ("", Err(Stop::CutOff(_))) if declared => Some(Format::Junit),
        _ => None,
    });
    match (format, ended) {
        (Some(format), _) => Some(Sniffed::Report(format)),
        (None, Ok(())) => Some(Sniffed::NotAReport),
        (None, Err(Stop::CutOff(_))) if declared => Some(Sniffed::NotAReport),
        _ => None,
    }
}

/// Notes the document's keys, down to the third level.
#[derive(Default)]
struct JsonProbe {
    keys: Vec<(Place, String)>,
}

impl JsonReader for JsonProbe {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        let place = match (parent, self.keys.iter().rfind(|(place, _)| *place == ROOT)) {
            ("second", Some((_, top))) => ["results", "stats", "config", "meta", "report"]
                .into_iter()
                .find(|known| known == top)
                .unwrap_or(parent),
            _ => parent,
        };
        if !self.has(place, key) && self.keys.len() < 512 {
            self.keys.push((place, key.to_owned()));
        }
        match parent {
            ROOT => Route::Enter("second"),
            "second" => Route::Enter("third"),
            _ => Route::Skip,
        }
    }

    fn take(&mut self, _: Place, _: Json, _: &mut Collector) {}
}

impl JsonProbe {
    fn has(&self, place: Place, key: &str) -> bool {
        self.keys.iter().any(|(at, name)| *at == place && name == key)
    }

    fn any(&self, place: Place, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.has(place, key))
    }

    fn all(&self, place: Place, keys: &[&str]) -> bool {
        keys.iter().all(|key| self.has(place, key))
    }

    fn format(&self, head: &[u8]) -> Option<Format> {
        let top = |key| self.has(ROOT, key);
        let mentions = |word: &[u8]| memchr::memmem::find(&head[..head.len().min(512)], word).is_some();
        let names_sarif = top("$schema") && mentions(b"sarif") && !top("definitions") && !top("title");
        let is_sarif_run = self.any("third", &["tool", "invocations", "artifacts", "originalUriBaseIds"])
            || (self.has("third", "results") && memchr::memmem::find(head, b"\"ruleId\"").is_some());
        Some(
            if names_sarif || (top("runs") && (is_sarif_run || (top("version") && mentions(b"\"2.1.0\"")))) {
                Format::Sarif
            } else if self.any(ROOT, &["numTotalTests", "numFailedTestSuites", "numTotalTestSuites"])
                || (top("testResults") && self.has("third", "assertionResults"))
            {
                Format::Jest
            } else if (top("reportFormat") && mentions(b"CTRF"))
                || (self.has("results", "tool") && self.any("results", &["summary", "tests"]))
                || (self.has("results", "tests") && self.all("third", &["name", "status"]))
                || (self.has("results", "summary") && self.all("third", &["tests", "passed", "failed"]))
            {
                Format::Ctrf
            } else if self.all("stats", &["passes", "failures"]) {
                Format::Mocha
            } else if (top("config")
                && self.any("config", &["rootDir", "projects"])
                && self.has("config", "forbidOnly"))
                || (top("suites") && (self.has("third", "specs") || self.all(ROOT, &["config", "errors"])))
            {
                Format::Playwright
            } else if self.all(ROOT, &["status", "failedTests"])
                && self.keys.iter().all(|(place, _)| *place != "third")
            {
                Format::PlaywrightLastRun
            } else if self.all(ROOT, &["exitcode", "root"])
                || (self.any(ROOT, &["tests", "collectors"]) && self.has("third", "nodeid"))
                || (self.has("report", "environment") && self.any("report", &["tests", "summary"]))
            {
                Format::Pytest
            } else if (top("examples") && (self.has("third", "full_description") || top("summary_line")))
                || (self.all(ROOT, &["version", "examples"]) && self.has("third", "status"))
                || (top("examples") && self.has("second", "example_count"))
                || (self.all(ROOT, &["version", "messages"]) && mentions(b"error occurred"))
            {
                Format::Rspec
            } else if self.all("meta", &["branch_coverage", "show_contexts"])
                || self.has("third", "executed_lines")
            {
                Format::CoveragePy
            } else if self.has("second", "statementMap")
                || self.has("third", "statementMap")
                || self.all("second", &["path", "s"])
            {
                Format::Istanbul
            } else if self.all("second", &["lines", "statements"]) && self.all("third", &["total", "covered"])
            {
                Format::IstanbulSummary
            } else {
                return None;
            },
        )
    }
}

fn sniff_json(head: &[u8]) -> Option<Sniffed> {
    // Most logs that start with a bracket, such as `[INFO]` or `[12:00:01]`, stop here.
    if !matches!(head[1..].trim_ascii_start(), [b'"' | b'{' | b'[' | b'}' | b']', ..] | []) {
        return None;
    }
    let mut notes = JsonProbe::default();
    let ended = probe(|out| json::walk(&mut &*head, &mut notes, out));
    let is_log_record = notes.any(ROOT, &["msg", "message", "log"])
        && notes.any(ROOT, &["level", "severity", "time", "timestamp", "ts", "@timestamp", "stream"]);
    match (notes.format(head), ended) {
        _ if is_log_record => None,
        (Some(format), _) => Some(Sniffed::Report(format)),
        (None, Ok(trailer)) if trailer.trim_ascii().is_empty() => Some(Sniffed::NotAReport),
        (None, Err(Stop::CutOff(_))) => Some(Sniffed::NotAReport),
        _ => None,
    }
}

/// A CI runner's or a shell's own lines, which show that there is more to the file than one tool's output.
pub fn is_runner_line(line: &str) -> bool {
    let starts = [
        "##[",
        "$ ",
        "+ ",
        "[Pipeline]",
        "travis_",
        "section_start:",
        "Running with gitlab-runner",
        "make: ***",
    ];
    starts.iter().any(|start| line.trim_start_matches("\x1b[0K").starts_with(start))
}

fn event_format(line: &str) -> Option<Format> {
    if !line.starts_with('{') {
        return None;
    }
    let event = Json::from_line(line)?;
    let has = |key: &str| !event[key].is_null();
    let go_actions = ["start", "run", "output", "pass", "fail", "skip", "build-output", "build-fail"];
    if go_actions.contains(&event["Action"].str())
        && ["Package", "Test", "ImportPath", "Output"].into_iter().any(has)
    {
        Some(Format::GoTest)
    } else if event["type"].str() == "suite" && has("event") && (has("test_count") || has("passed"))
        || event["type"].str() == "test"
            && has("name")
            && matches!(event["event"].str(), "started" | "ok" | "failed")
    {
        Some(Format::Libtest)
    } else if event["type"].str() == "start" && has("protocolVersion")
        || event["type"].str() == "testStart" && has("test")
    {
        Some(Format::Dart)
    } else {
        has("$report_type").then_some(Format::PytestLog)
    }
}

/// What `go`, `cargo` and `flutter` print before their first event.
fn is_build_line(line: &str) -> bool {
    let starts =
        ["# ", "go: ", "FAIL", " ", "\t", "warning", "{\"reason\":", "Running \"flutter", "Resolving dep"];
    line.is_empty() || line.contains(".go:") || starts.iter().any(|start| line.starts_with(start))
}

fn sniff_events(head: &[u8]) -> Option<Format> {
    if !head.starts_with(b"{") {
        memchr::memmem::find(head, b"\n{")?;
    }
    let head = text::lossy(head);
    let (first, format) =
        head.lines().enumerate().find_map(|(at, line)| Some((at, event_format(line.trim_end())?)))?;
    let mostly_events = first <= 50 && head.lines().filter(|line| line.starts_with('{')).count() > 2 * first;
    let is_stream = head.lines().take(first).all(is_build_line) || mostly_events;
    (is_stream && !head.lines().any(is_runner_line)).then_some(format)
}

fn sniff_text(head: &[u8]) -> Option<Format> {
    let starts: [&[u8]; 9] =
        [b"mode:", b"TN:", b"SF:", b"TAP version", b"1..", b"ok", b"not ok", b"#", b"VER:"];
    if !starts.iter().any(|start| head.starts_with(start)) {
        return None;
    }
    let head = text::lossy(head);
    if surefire_dump::starts_entry(text::first_line(&head)) {
        return Some(Format::SurefireDump);
    }
    let mut lines = head.lines().map(str::trim_end).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (first, second) = (lines.next()?, lines.next());
    let is_lcov = |line: &str| {
        ["TN:", "SF:", "DA:", "FN", "BR", "LF:", "LH:", "VER:", "end_of"].iter().any(|s| line.starts_with(s))
    };
    if matches!(first.strip_prefix("mode:").map(str::trim), Some("set" | "count" | "atomic")) {
        let is_block = |line: &str| {
            go_cover::block(line).is_some() || line.starts_with("mode:") || lines.next().is_none()
        };
        return second.is_none_or(is_block).then_some(Format::GoCover);
    }
    if first.starts_with("TN:") || first.starts_with("SF:") {
        return second.is_none_or(is_lcov).then_some(Format::Lcov);
    }
    is_tap(&head, first).then_some(Format::Tap)
}

fn is_tap(head: &str, first: &str) -> bool {
    let is_point = |line: &str| tap::test_point(line).is_some_and(|(_, rest)| !rest.contains('\t'));
    let is_tap_line = |line: &str| {
        line.is_empty()
            || line.starts_with([' ', '\t', '#'])
            || line.starts_with("Bail out!")
            || is_point(line)
            || tap::plan(line).is_some()
    };
    if head.lines().any(is_runner_line) {
        return false;
    }
    let foreign = head.lines().filter(|line| !is_tap_line(line.trim_end())).count();
    let is_numbered = |line: &str| line.starts_with("ok 1") || line.starts_with("not ok 1");
    let opens = tap::plan(first).is_some()
        || is_numbered(first.trim_start())
        || (is_point(first) && head.contains("\n1.."));
    first.starts_with("TAP version ") || (opens && foreign * 4 <= head.lines().count())
}
