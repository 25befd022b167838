//! A scratch directory to run `hound` in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A log whose cause is on line 3.
pub const RED_LOG: &str = "\
make: Entering directory '/build/shop'
cc -c src/cart.c -o cart.o
src/cart.c:41:12: error: 'discount' undeclared (first use in this function)
";

pub const GREEN_LOG: &str =
    "cc -c src/cart.c -o cart.o\ncc cart.o -o shop\n100% tests passed, 0 tests failed out of 3\n";

/// Where a sandbox keeps its captures.
pub const STATE: &str = ".local/state";

/// The working directory and the home of the commands that it runs.
pub struct Sandbox(TempDir);

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Hidden ones too.
    pub fn files(&self) -> Vec<PathBuf> {
        let entries = ignore::WalkBuilder::new(self.0.path()).standard_filters(false).build().flatten();
        entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
    }

    /// `hound ARGS` with an empty environment, so that the CI that runs the tests does not show through.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hound"));
        command.args(args).current_dir(self.0.path()).env_clear().env("HOME", self.0.path());
        command.env("XDG_STATE_HOME", self.path(STATE));
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(args), b"")
    }

    /// `hound analyze --format json ARGS`
    pub fn analyze(&self, args: &[&str]) -> Ran {
        self.run(&[&["analyze", "--offline", "--no-dedup", "--format", "json"], args].concat())
    }
}

impl Ran {
    pub fn of(command: Command, stdin: &[u8]) -> Self {
        let output = assert_cmd::Command::from_std(command).write_stdin(stdin).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The report of the first run that `analyze --format json` printed.
    pub fn report(&self) -> Value {
        self.json()["runs"][0]["analysis"].take()
    }
}

impl Ran {
    /// The `log_file` of each run that `analyze --format json` printed.
    pub fn logs(&self) -> Vec<String> {
        let name = |run: &Value| run["log_file"].as_str().unwrap().replace('\\', "/");
        self.json()["runs"].as_array().unwrap().iter().map(name).collect()
    }

    #[track_caller]
    pub fn assert_fails(&self, code: i32, complaint: &str) {
        assert!(
            self.code == code && self.stderr.contains(complaint),
            "expected {code}, {complaint:?}: {self:?}"
        );
    }
}
