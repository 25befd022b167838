//! A stand-in for GitHub: act runs the job, a mock is the server, and a folder is the cache.

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::mock::{Answer, Mock};
use crate::support::{Ran, Sandbox};

pub const TOKEN: &str = "the-jobs-token";
pub const HOUND: &str = env!("CARGO_BIN_EXE_hound");
const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// The sandbox has the action in `action`, the user's project in `shop`, and the start of the PATH in `bin`.
pub struct Runner {
    pub sandbox: Sandbox,
    pub github: Mock,
    runs: Cell<u32>,
}

pub struct Job {
    pub log: String,
    steps: Value,
}

/// A step that uses the action with the binary under test, unless `with` names another.
pub fn hound(id: &str, mut with: Value) -> Value {
    with.as_object_mut().unwrap().entry("binary").or_insert("hound-under-test".into());
    json!({"id": id, "if": "always()", "uses": "OWNER/hound@v0", "with": with})
}

impl Runner {
    pub fn new() -> Self {
        Self::with(Mock::start(|_| Answer::bytes(404, "")))
    }

    pub fn with(github: Mock) -> Self {
        let routes = fs::read_to_string("/proc/net/route").unwrap();
        assert!(routes.lines().count() <= 1, "run this through .ci/action, which leaves act only loopback");
        let runner = Self { sandbox: Sandbox::new(), github, runs: Cell::new(0) };
        for folder in ["action", "bin", "shop"] {
            fs::create_dir(runner.sandbox.path(folder)).unwrap();
        }
        runner.add_to_action(&["action.yml", "action"]);
        symlink(HOUND, runner.sandbox.path("bin/hound-under-test")).unwrap();
        runner.shell("git init -q -b main shop && git -C shop commit -q --allow-empty -m Start");
        runner
    }

    pub fn add_to_action(&self, paths: &[&str]) {
        let mut copy = Command::new("cp");
        copy.current_dir(PROJECT).args(["-R", "--parents"]).args(paths).arg(self.sandbox.path("action"));
        assert!(copy.status().unwrap().success());
    }

    /// Writes a file of the user's project.
    pub fn write(&self, name: &str, content: &str) -> &Self {
        self.sandbox.write(&format!("shop/{name}"), content);
        self
    }

    pub fn program(&self, path: &str, script: &str) {
        self.sandbox.write(path, format!("#!/bin/bash\nset -eu\n{script}\n"));
        fs::set_permissions(self.sandbox.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let mut command = self.command("bash");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "Test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.org");
        }
        command.args(["-ec", script]);
        let ran = Ran::of(command, b"");
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.stdout
    }

    /// The names of the cache's entries that start with `prefix`.
    pub fn cached(&self, prefix: &str) -> Vec<String> {
        let names = self.shell(&format!("mkdir -p cache && find cache -name '{prefix}*'"));
        names.lines().map(str::to_owned).collect()
    }

    pub fn push(&self, steps: &[Value]) -> Job {
        self.run("push", json!({"ref": "refs/heads/main"}), json!({"steps": steps}))
    }

    pub fn pull_request(&self, from: &str, steps: &[Value]) -> Job {
        let base = self.shell("git -C shop rev-parse main");
        let event = json!({"number": 5, "pull_request": {
            "number": 5,
            "head": {"ref": "discount", "repo": {"full_name": from}},
            "base": {"ref": "main", "sha": base.trim(), "repo": {"full_name": "shop/shop"}},
        }});
        self.run("pull_request", event, json!({"steps": steps}))
    }

    /// Each run has a new id, a new commit and an empty runner.
    pub fn run(&self, event_name: &str, mut event: Value, mut job: Value) -> Job {
        self.runs.set(self.runs.get() + 1);
        event["repository"] = json!({"full_name": "shop/shop", "default_branch": "main"});
        job["runs-on"] = "host".into();
        let steps = job["steps"].as_array_mut().unwrap();
        steps.insert(0, json!({"run": "cp -a \"$HOME/shop/.\" ."}));
        steps.push(json!({
            "if": "always()",
            "run": "printenv STEPS >\"$HOME/steps.json\"",
            "env": {"STEPS": "${{ toJSON(steps) }}"},
        }));
        let workflow = json!({"name": "CI", "on": event_name, "jobs": {"test": job}});
        self.sandbox.write("workflow.yml", workflow.to_string()).write("event.json", event.to_string());
        self.shell("rm -f steps.json && git -C shop commit -q --allow-empty -m Change");

        let ran = Ran::of(self.act(event_name), b"");
        let log = ran.stdout + &ran.stderr;
        let steps = fs::read_to_string(self.sandbox.path("steps.json")).unwrap_or_else(|_| panic!("{log}"));
        Job { log, steps: serde_json::from_str(&steps).unwrap() }
    }

    fn act(&self, event_name: &str) -> Command {
        let path = |name: &str| self.sandbox.path(name).display().to_string();
        let folders = std::env::var_os("PATH").unwrap();
        let act = std::env::split_paths(&folders).map(|it| it.join("act")).find(|it| it.is_file());
        let mut act = self.command(act.expect("act is not on the PATH"));
        act.env("ACT_DISABLE_VERSION_CHECK", "1")
            .args([event_name, "-C", "shop", "-W", &path("workflow.yml"), "-e", &path("event.json")])
            .args(["-P", "host=-self-hosted", "--container-daemon-socket", "-"])
            .args(["--action-offline-mode", "--no-cache-server", "-s", &format!("GITHUB_TOKEN={TOKEN}")])
            .args(["--local-repository", &format!("OWNER/hound@v0={}", path("action"))])
            .args([
                "--local-repository",
                &format!(
                    "actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae={PROJECT}/tests/cli/action/cache"
                ),
            ]);
        for variable in [
            format!("GITHUB_SERVER_URL={}", self.github.url()),
            format!("GITHUB_API_URL={}/api", self.github.url()),
            format!("GITHUB_RUN_ID={}", self.runs.get()),
            "GITHUB_REPOSITORY=shop/shop".to_owned(),
            format!("FAKE_CACHE={}", path("cache")),
        ] {
            act.args(["--env", &variable]);
        }
        act
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let home = self.sandbox.path("");
        let mut command = Command::new(program.as_ref());
        command.current_dir(&home).env_clear().env("HOME", &home);
        command.env("PATH", format!("{}:/usr/bin:/bin", self.sandbox.path("bin").display()));
        command
    }
}

impl Job {
    #[track_caller]
    pub fn output(&self, step: &str, name: &str) -> &str {
        let value = self.steps[step]["outputs"][name].as_str().filter(|it| !it.is_empty());
        value.unwrap_or_else(|| panic!("{step} has no output {name}:\n{}", self.log))
    }

    /// Each step's id, and whether it succeeded.
    #[track_caller]
    pub fn assert_outcomes(&self, expected: &[(&str, bool)]) {
        for &(step, succeeded) in expected {
            let outcome = if succeeded { "success" } else { "failure" };
            assert_eq!(self.steps[step]["outcome"], outcome, "{step}:\n{}", self.log);
        }
    }

    #[track_caller]
    pub fn assert_says(&self, text: &str) {
        assert!(self.log.contains(text), "expected {text:?}:\n{}", self.log);
    }
}
