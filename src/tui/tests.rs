//! The console on ratatui's test backend, with real logs and a real store.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use hound_app::history::State;
use hound_app::pipeline::Request;
use hound_context::config::Config;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{Event, KeyCode};
use ratatui::style::Color;
use tempfile::TempDir;

use super::app::App;
use super::{Session, Setup};

const CAUSE: &str = "src/cart.c:41:12: error: 'discount' undeclared (first use in this function)";
const GREEN: &str =
    "cc -c src/cart.c -o cart.o\ncc cart.o -o shop\n100% tests passed, 0 tests failed out of 3\n";

struct Console {
    app: App,
    terminal: Terminal<TestBackend>,
    directory: TempDir,
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    Ok(fs::write(path, text)?)
}

fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)).unwrap()
}

impl Console {
    /// As with `--logs` on a folder that has these files.
    fn on(files: &[(&str, &str)]) -> Self {
        Self::with(files, true)
    }

    fn with(files: &[(&str, &str)], colour: bool) -> Self {
        let directory = TempDir::new().unwrap();
        let path = |name: &str| directory.path().join(name);
        fs::create_dir(path("logs")).unwrap();
        files.iter().for_each(|(name, text)| write(&path("logs").join(name), text).unwrap());
        let mut state = State::resolve(None, &path("out"), &Config::default()).unwrap();
        state.location = hound_history::store::Location::under(&path("out"));
        let mut request = Request { output_dir: path("out"), state: Some(state), ..Request::default() };
        request.checkout.repo_dir = Some(path("logs"));
        let setup = Setup {
            request,
            config: Config::default(),
            config_file: Some(path("config.yml")),
            logs: Some(path("logs")),
            run_roots: vec![path("out")],
            capture_dir: Some(path("captures")),
            online: false,
            write_file: write,
        };
        let app = App::new(Session::new(setup).unwrap(), colour);
        let mut console = Self { app, terminal: Terminal::new(TestBackend::new(80, 24)).unwrap(), directory };
        console.settle();
        console
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn frame(&mut self) -> String {
        self.app.tick();
        self.terminal.draw(|frame| self.app.draw(frame)).unwrap();
        let buffer = self.terminal.backend().buffer();
        let rows = buffer.content.chunks(usize::from(buffer.area.width).max(1));
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>() + "\n").collect()
    }

    fn until(&mut self, is_reached: impl Fn(&App, &str) -> bool) {
        let started = Instant::now();
        loop {
            let screen = self.frame();
            if is_reached(&self.app, &screen) {
                return;
            }
            assert!(started.elapsed() < Duration::from_secs(60), "{screen}");
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn settle(&mut self) {
        (0..2).for_each(|_| self.until(|app, _| !app.session.is_busy()));
    }

    /// Without waiting for what the keys start.
    fn press(&mut self, keys: &str) {
        for char in keys.chars() {
            let code = match char {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x1b' => KeyCode::Esc,
                '→' => KeyCode::Right,
                char => KeyCode::Char(char),
            };
            self.app.handle(Event::Key(code.into()));
        }
    }

    #[track_caller]
    fn expect(&mut self, keys: &str, parts: &[&str]) -> String {
        self.press(keys);
        self.settle();
        let screen = self.frame();
        parts.iter().for_each(|part| assert!(screen.contains(part), "no {part:?} after {keys:?}:\n{screen}"));
        screen
    }
}

fn long_log() -> String {
    let steps =
        |range: std::ops::Range<u32>| range.map(|at| format!("cc -c src/unit{at}.c\n")).collect::<String>();
    format!("{}{CAUSE}\n{}", steps(1..5000), steps(5001..5100))
}

#[test]
fn it_opens_on_the_failures_grouped_by_cause() {
    let pytest = fixture("logs/python/pytest-assertion/fail.log");
    let mut console =
        Console::on(&[("a.log", CAUSE), ("b.log", CAUSE), ("py.log", &pytest), ("ok.log", GREEN)]);
    let summary = "2 causes in 3 jobs · 1 without a failure";
    console.expect("", &[summary, "› ✗ compilation_error", "×2", "✓ no failure", "a.log, b.log", "q quit"]);
    console.expect("j", &["› ✗ test_failure", "17 ┃ E       assert 990 == 900"]);
    console.expect("\n", &["[Overview]", "rerun     pytest tests/test_cart.py::test_discount"]);
    console.expect("\t", &["[Report]", "test_failure: tests/test_cart.py::test_discount", "line 17"]);
    console.expect("t", &["[Ticket]", "[tests] tests/test_cart.py::test_discount"]);
    console.expect("c", &["[Context]", "severity", "medium"]);
    console.expect("x", &["[3 Run]", "Run: pytest tests/test_cart.py::test_discount"]);
    console.expect("\x1b1\x1bk\n]", &["2/2", "b.log"]);
}

#[test]
fn the_log_opens_at_the_cause_and_can_be_searched() {
    let mut console = Console::on(&[("a.log", &long_log())]);
    console.expect(
        "l",
        &["›5000 ┃ src/cart.c:41:12", "function)", "4999 │ cc -c src/unit4999.c", "line 5000 of 5099"],
    );
    console.expect("/UNIT\n", &["no line has UNIT"]);
    console.expect("/unit12\n", &["›  12 │ cc -c src/unit12.c"]);
    console.expect("n", &["› 120 │"]);
    console.expect("N", &["›  12 │"]);
    console.expect(":3000\n", &["›3000 │ cc -c src/unit3000.c"]);
    console.expect("G", &["›5099 │ cc -c src/unit5099.c", "5081 │"]);
    console.expect("g", &["›   1 │ cc -c src/unit1.c"]);
    console.expect("e", &["›5000 ┃"]);
    console.expect("/absent\n\x1b", &["the search was cancelled", "›5000 ┃"]);
}

#[test]
fn no_page_shows_a_secret_or_passes_on_an_escape() {
    let mut random = fastrand::Rng::with_seed(3);
    let [token, body] = [36, 64].map(|length| (0..length).map(|_| random.alphanumeric()).collect::<String>());
    let label = ["PRIVATE", "KEY"].join(" ");
    let active = "\x1b]0;title\x07\x1b[2J\u{9b}31m\u{202e}";
    let log =
        format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\nghp_{token}\n{CAUSE} {active}\n");
    let mut console = Console::on(&[(if cfg!(unix) { "a\x1b[2J.log" } else { "a.log" }, &log)]);
    console.expect("l", &["[REDACTED:private_key:", "[REDACTED:", r"\u{9b}31m\u{202e}"]);
    for key in ["l", "o", "r", "t", "c", "\x1b", "2", "m"] {
        let screen = console.expect(key, &[]).replace('\n', "");
        assert!(!screen.contains(&token[..12]) && !screen.contains(&body[..12]), "{screen}");
        assert!(!screen.contains(|char: char| char.is_control() || char == '\u{202e}'), "{screen:?}");
    }
}

#[test]
fn every_view_is_drawn_at_any_size_and_without_colour_if_asked() {
    let report = fixture("pairs/pytest-assertion.xml");
    let mut console = Console::with(&[("a.log", &long_log()), ("junit.xml", &report)], false);
    for keys in ["1", "\n", "r", "t", "c", "l", "/", "\x1b2", "3", "4", "→", "5", "?"] {
        console.expect(keys, &[]);
        for (width, height) in [(1, 1), (39, 24), (40, 12), (200, 60), (80, 24)] {
            console.terminal.backend_mut().resize(width, height);
            let screen = console.frame();
            assert!(width < 40 || ["quit", "Esc"].iter().any(|key| screen.contains(key)), "{screen}");
            assert!(console.terminal.backend().buffer().content.iter().all(|cell| cell.fg == Color::Reset));
        }
    }
}

#[test]
fn a_changed_artifact_is_analysed_again_and_its_old_run_goes() {
    let mut console = Console::on(&[("a.log", CAUSE), ("empty.log", "")]);
    console.expect("", &["empty.log: is empty", "1 input not read"]);
    console.expect("2", &["2 artifacts", "✗ failed", "unreadable"]);
    let log = fs::File::create(console.path("logs/a.log")).unwrap();
    write(&console.path("logs/a.log"), GREEN).unwrap();
    log.set_modified(std::time::SystemTime::now()).unwrap();
    console.expect("R", &["changed"]);
    console.expect("1l", &["changed since it was analyzed"]);
    let screen = console.expect("\x1b2\n", &["[1 Failures]", "1 without a failure"]);
    assert!(!screen.contains('✗'), "{screen}");

    fs::remove_file(console.path("logs/a.log")).unwrap();
    console.expect("l", &["The log cannot be shown"]);
}

#[test]
fn a_report_that_cannot_be_read_is_counted() {
    let mut console = Console::on(&[("a.log", CAUSE)]);
    let run = hound_app::runs::run_directories::owned(&console.path("out")).unwrap().remove(0);
    write(&run.directory.join("report.json"), "{").unwrap();
    console.expect("R", &["1 run not read", "warning: "]);
}

#[test]
fn quality_shows_the_trend_and_the_tests_and_the_gate_says_what_it_lacks() {
    let mut console = Console::on(&[("junit.xml", &fixture("pairs/pytest-assertion.xml"))]);
    console.expect("4", &["1 of 1 run failed  ✗", "flakiest first", "test_discount", "failure rate"]);
    console.expect("s", &["most failing first", "100%"]);
    console.expect("→c", &["[Gate]", "is in no Git"]);
}

#[test]
fn settings_change_the_session_and_save_the_model() {
    let mut console = Console::on(&[("a.log", CAUSE)]);
    console.expect("5\n", &["Offline    no", " online"]);
    console.expect("j", &[]);
    console.app.session.choices.llm.api_key = Some("meant-for-another".to_owned());
    console.press("\n");
    assert!(console.app.session.choices.llm.api_key.is_none());
    console.expect("", &["Provider   openai"]);
    console.expect("j\nsmall\n", &["Model      small"]);
    console.expect("s", &["saved openai and small"]);
    assert!(
        fs::read_to_string(console.path("config.yml")).unwrap().contains("provider: openai\n  model: small")
    );
    assert!(!console.expect("j\nhunter2", &["Key for openai: •••••••"]).contains("hunter2"));
    console.expect("\x1bj\n\n", &["fork_pr", "yes, for a fork", " offline"]);
}

#[cfg(unix)]
#[test]
fn a_command_shows_its_output_as_it_comes_and_q_asks_before_it_stops_it() {
    let mut console = Console::on(&[("a.log", GREEN)]);
    console.press("3e");
    console.app.session.input.as_mut().unwrap().clear();
    console.press("sh -c 'printf %s%s wai ting; sleep 600'\n");
    console.until(|_, screen| screen.contains("waiting") && screen.contains("x cancel"));
    console.press("q");
    assert!(!console.app.is_done && console.frame().contains("press q again"));
    console.expect("x", &["cancelled", "waiting"]);
    console.press("q");
    assert!(console.app.is_done);
}
