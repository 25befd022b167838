//! A full disk, a read-only folder and a kill leave every file as it was, or whole.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io, thread};

use serde_json::Value;

use crate::memory::junit;
use crate::repository::Repository;
use crate::support::{GREEN_LOG, RED_LOG, Ran, Sandbox};

const HOUND: &str = env!("CARGO_BIN_EXE_hound");
const NOBODY: u32 = 65534;
/// The unit of `ulimit -f`.
const BLOCK: u64 = 512;
/// Room for SQLite's shared memory, and not for an export.
const STORE_BLOCKS: u64 = 80;

/// A project with one stored run, and files for every command to replace. Its store lies elsewhere.
struct Project {
    sandbox: Sandbox,
    elsewhere: Sandbox,
    run: String,
}

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let repository = Repository::init(&sandbox, "", &[]);
        repository.write("check.sh", "true\n").commit("Start");
        repository.branch("topic");
        repository.write("check.sh", "cat job.log; exit 1\n").write("job.log", RED_LOG).commit("Break it");
        let names: Vec<_> = (0..600).map(|number| format!("case_{number}")).collect();
        let padding = "x".repeat(BLOCK as usize);
        sandbox
            .write("long.log", GREEN_LOG.repeat(1000) + RED_LOG)
            .write("junit.xml", junit(&names.iter().map(|name| (&**name, None)).collect::<Vec<_>>()))
            .write("policy.yml", "version: '1.0'\nrules: {new_failure: block}\n")
            .write("settings.yml", format!("# {padding}\nversion: 1\n"))
            .write(".claude.json", format!(r#"{{"history": "{padding}"}}"#))
            .write("old", "the last answer");
        symlink("old", sandbox.path("link")).unwrap();
        symlink("settings.yml", sandbox.path("linked.yml")).unwrap();
        let mut project = Self { sandbox, elsewhere: Sandbox::new(), run: String::new() };
        project.run = project.run("analyze long.log --format json").json()["runs"][0]["run_id"].to_string();
        for words in [
            "investigate RUN",
            "insights import junit.xml",
            &format!("feedback record --run-id RUN --kind-correct correct --notes {}", padding.repeat(100)),
        ] {
            project.run(words).assert_fails(0, "");
        }
        project
    }

    fn command(&self, program: &Path, before: &[&str], words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(before).args(shlex::split(&words.replace("RUN", &self.run)).unwrap());
        command.current_dir(self.sandbox.path("")).env_clear().env("PATH", env::var("PATH").unwrap());
        command.env("HOME", self.sandbox.path("")).env("HOUND_STATE", self.elsewhere.path("state.db"));
        command
    }

    fn run(&self, words: &str) -> Ran {
        Ran::of(self.command(HOUND.as_ref(), &[], words), b"")
    }

    fn limited(&self, blocks: u64, words: &str) -> Command {
        self.command("sh".as_ref(), &["-c", &format!("ulimit -f {blocks}; exec \"$0\" \"$@\""), HOUND], words)
    }

    /// Each command that writes, a size limit that lets it begin, and what it must name.
    fn writers(&self) -> Vec<(&'static str, u64, &'static str)> {
        // The files that are written along with this one still fit.
        let just_below = |name: &str| {
            let path = self.sandbox.path("hound-output").join(self.run.trim_matches('"')).join(name);
            path.metadata().unwrap().len() / BLOCK - 1
        };
        let mut writers = vec![
            ("analyze job.log --no-dedup", 1, "hound-output"),
            ("analyze job.log --no-dedup --output-dir new", 0, "new"),
            ("ci job.log --no-dedup", 1, "hound-output"),
            ("batch --logs job.log --no-dedup", 1, "hound-output"),
            ("report --format json --output old", 1, "old"),
            ("report --format json --output link", 1, "link"),
            ("report --format json --output absent", 1, "absent"),
            ("gate junit.xml --baseline-ref main --policy policy.yml --state none --output old", 0, "old"),
            ("investigate RUN --no-dedup --note again", just_below("inquiry.json"), "inquiry."),
            ("verify RUN --repeat 2 -- sh check.sh", just_below("report.json"), ""),
            ("state export --output old", STORE_BLOCKS, "old"),
            ("insights export --output old", STORE_BLOCKS, "old"),
            ("feedback export --output old", STORE_BLOCKS, "old"),
            ("feedback export --candidate-fixtures --output cases", STORE_BLOCKS, "cases"),
            ("config set state.max_runs 5 --config settings.yml", 1, "settings.yml"),
            ("config set state.max_runs 5 --config linked.yml", 1, "linked.yml"),
            ("init", 0, ".hound"),
        ];
        writers.extend(cfg!(feature = "mcp").then_some((
            "integrations install claude --yes",
            1,
            ".claude.json",
        )));
        writers
    }

    fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        self.sandbox.files().into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    #[track_caller]
    fn assert_refused(&self, command: Command, name: &str, cause: &str) {
        let (before, words) = (self.contents(), format!("{:?}", command.get_args()));
        let ran = Ran::of(command, b"");
        let says_why =
            |line: &str| line.starts_with("error: ") && line.contains(name) && line.contains(cause);
        assert!(ran.code == 3 && ran.stderr.lines().any(says_why), "{words}: {ran:?}");
        let after = self.contents();
        let changed: Vec<_> =
            before.keys().chain(after.keys()).filter(|it| before.get(*it) != after.get(*it)).collect();
        assert!(changed.is_empty(), "{words} changed {changed:?}");
    }
}

fn everything_in(sandbox: &Sandbox) -> impl Iterator<Item = PathBuf> {
    ignore::WalkBuilder::new(sandbox.path(""))
        .standard_filters(false)
        .build()
        .map(|it| it.unwrap().into_path())
}

fn set_folders(sandbox: &Sandbox, mode: u32) {
    for folder in everything_in(sandbox).filter(|path| path.is_dir()) {
        fs::set_permissions(folder, Permissions::from_mode(mode)).unwrap();
    }
}

#[test]
fn a_file_that_cannot_grow_is_an_error_and_changes_nothing() {
    let project = Project::new();
    for (words, blocks, name) in project.writers() {
        project.assert_refused(project.limited(blocks, words), name, "too large");
    }
    project.sandbox.write("outputs", "x".repeat(BLOCK as usize - 20));
    let mut in_actions = project.limited(1, "analyze job.log --no-dedup");
    in_actions.env("GITHUB_OUTPUT", "outputs");
    project.assert_refused(in_actions, "GITHUB_OUTPUT", "too large");

    // The store must not make the output directory, unmarked, where its marker did not fit.
    let mut with_own_store = project.limited(0, "analyze job.log --output-dir new");
    with_own_store.env_remove("HOUND_STATE");
    project.assert_refused(with_own_store, "hound.sqlite3", "too large");

    let stored = project.run("state export").stdout;
    for words in ["insights import junit.xml --run-id 2", "feedback record --run-id RUN"] {
        project.assert_refused(project.limited(STORE_BLOCKS, words), "state.db", "full");
    }
    let is_whole = |line: &str| line.contains("case_") || stored.contains(line);
    assert!(project.run("state export").stdout.lines().all(is_whole));
}

#[test]
fn a_read_only_folder_is_an_error_and_changes_nothing() {
    let project = Project::new();
    // Root may write anywhere, so it hands over to a user, who may not be able to reach the build.
    let is_root = project.sandbox.path("old").metadata().unwrap().uid() == 0;
    let copy = Sandbox::new();
    let hound = if is_root { copy.path("hound") } else { HOUND.into() };
    if is_root {
        fs::hard_link(HOUND, &hound).or_else(|_| fs::copy(HOUND, &hound).map(drop)).unwrap();
        set_folders(&copy, 0o755);
        for path in everything_in(&project.sandbox).chain(everything_in(&project.elsewhere)) {
            lchown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }
    set_folders(&project.sandbox, 0o555);
    let store = ("insights import junit.xml --state new/state.db", 0, "state.db");
    for (words, _, name) in project.writers().into_iter().chain([store]) {
        let mut command = project.command(&hound, &[], words);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        project.assert_refused(command, name, "Permission denied");
    }
    set_folders(&project.sandbox, 0o755);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_device_is_an_error() {
    let project = Project::new();
    let printing = ["analyze job.log", "report", "state export", "insights export", "feedback export"];
    for words in printing {
        project.run(&format!("{words} --output /dev/full")).assert_fails(3, "/dev/full: No space left");
    }
    for words in printing.into_iter().chain(["ci job.log", "batch --logs job.log", "investigate RUN", "runs"])
    {
        let full = File::create("/dev/full").unwrap();
        let output = project.command(HOUND.as_ref(), &[], words).stdout(full).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(3) && said.contains("standard output: No space"),
            "{words}: {said}"
        );
    }
}

#[test]
fn an_output_that_is_a_closed_pipe_leaves_a_red_run_red_and_a_link_stays_a_link() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG).write("real/answer", "old");
    let closed = io::pipe().unwrap().1;
    let mut command = sandbox.command(&["analyze", "job.log", "--no-dedup", "--output", "/dev/stdout"]);
    assert_eq!(command.stdout(closed).status().unwrap().code(), Some(1));

    symlink("real/answer", sandbox.path("link")).unwrap();
    sandbox.run(&["report", "--output", "link"]).assert_fails(0, "");
    assert!(sandbox.path("link").is_symlink());
    assert!(fs::read_to_string(sandbox.path("real/answer")).unwrap().contains("discount"));
}

/// Kills it as soon as `folder` has that many entries, unless it ends first.
fn kill_at(mut command: Command, folder: &Path, entries: usize) {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while fs::read_dir(folder).map_or(0, Iterator::count) < entries && child.try_wait().unwrap().is_none() {
        thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_kill_leaves_whole_runs_and_clean_removes_the_rest() {
    let sandbox = Sandbox::new();
    (0..20).for_each(|number| _ = sandbox.write(&format!("logs/{number}.log"), RED_LOG));
    for entries in [1, 3, 4, 9] {
        let folder = format!("out-{entries}");
        let command = sandbox.command(&["batch", "--logs", "logs", "--no-dedup", "--output-dir", &folder]);
        kill_at(command, &sandbox.path(&folder), entries);
        let names = || {
            fs::read_dir(sandbox.path(&folder))
                .unwrap()
                .map(|it| it.unwrap().file_name().display().to_string())
        };
        let runs: Vec<_> = names().filter(|name| name.starts_with("run-")).collect();
        for run in &runs {
            let read = |name| fs::read_to_string(sandbox.path(&folder).join(run).join(name)).unwrap();
            assert!(
                ["report.json", "report.md", "ticket.md"]
                    .into_iter()
                    .all(|name| read(name).contains("discount"))
            );
        }
        let listed = sandbox.run(&["runs", "--json", "--output-dir", &folder]);
        assert_eq!((listed.json().as_array().unwrap().len(), &*listed.stderr), (runs.len(), ""));

        // As a kill of `verify` leaves it, and one between making a run's folder and marking it.
        runs.iter().for_each(|run| _ = sandbox.write(&format!("{folder}/{run}/.report.json-a.partial"), "{"));
        fs::create_dir(sandbox.path(&folder).join(".run-1-0000-a.partial")).unwrap();
        assert_eq!(sandbox.run(&["clean", "--yes", "--output-dir", &folder]).stderr, "");
        assert!(names().all(|name| !name.contains("run-")));
        assert_eq!(fs::read_to_string(sandbox.path(&folder).join(".gitignore")).unwrap(), "*\n");
    }
}

#[test]
fn a_kill_leaves_an_export_absent_or_whole_and_its_draft_is_no_input() {
    let project = Project::new();
    let command = project.command(HOUND.as_ref(), &[], "insights export --output exports/results.json");
    fs::create_dir(project.sandbox.path("exports")).unwrap();
    kill_at(command, &project.sandbox.path("exports"), 1);
    let exported = fs::read(project.sandbox.path("exports/results.json")).ok();
    assert!(exported.is_none_or(|exported| serde_json::from_slice::<Value>(&exported).is_ok()));

    project.sandbox.write("logs/.a.log-a.partial", RED_LOG).write("logs/a.log", GREEN_LOG);
    assert_eq!(project.sandbox.analyze(&["logs"]).logs(), ["logs/a.log"]);
}
