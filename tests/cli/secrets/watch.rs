//! Runs commands, and searches all that each has printed, written or sent.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use super::search::Search;
use crate::mock::Mock;
use crate::support::{Ran, Sandbox};

/// The output directory of commands that were told not to redact.
pub const UNREDACTED: &str = "unredacted";

pub struct Watch<'a> {
    sandbox: &'a Sandbox,
    pub search: Search,
    pub variables: Vec<(&'static str, String)>,
    /// The time and the length at which each file was searched or planted.
    seen: HashMap<PathBuf, (SystemTime, u64)>,
    /// The first word of each command that was run, and its first two.
    pub commands: BTreeSet<String>,
    /// The name of each file that was searched and not empty.
    pub searched: BTreeSet<String>,
    /// Each leak, and each command that ended with another code than it should.
    pub faults: BTreeSet<String>,
}

impl<'a> Watch<'a> {
    /// What the sandbox holds now is input, and must hold the secrets.
    pub fn new(sandbox: &'a Sandbox, search: Search, variables: Vec<(&'static str, String)>) -> Self {
        let (seen, commands, searched, faults) = Default::default();
        let mut watch = Self { sandbox, search, variables, seen, commands, searched, faults };
        watch.changed_files();
        watch
    }

    pub fn command(&mut self, words: &str) -> Command {
        let words = shlex::split(words).unwrap();
        self.commands.extend([words[0].clone(), words[..words.len().min(2)].join(" ")]);
        let mut command = self.sandbox.command(&[]);
        command.args(words).envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&mut self, code: i32, words: &str) -> Ran {
        self.run_with(code, words, b"", |_| {})
    }

    /// The code shows that the command came as far as it was meant to.
    pub fn run_with(
        &mut self,
        code: i32,
        words: &str,
        stdin: &[u8],
        set_up: impl FnOnce(&mut Command),
    ) -> Ran {
        let mut command = self.command(words);
        set_up(&mut command);
        let ran = Ran::of(command, stdin);
        let name: String = words.chars().take(60).collect();
        self.faults
            .extend((ran.code != code).then(|| format!("`{name}` ended with {}: {}", ran.code, ran.stderr)));
        if !words.contains("--allow-unredacted") {
            self.look(&format!("the output of `{name}`"), ran.stdout.as_bytes());
            self.look(&format!("the errors of `{name}`"), ran.stderr.as_bytes());
        }
        self.look_at_files();
        ran
    }

    pub fn look(&mut self, what: &str, bytes: &[u8]) {
        let places = self.search.places_in(bytes);
        self.faults.extend((!places.is_empty()).then(|| format!("{what} holds {places:?}")));
    }

    /// After every command, since a later one may remove a file or fold a write-ahead log into its database.
    pub fn look_at_files(&mut self) {
        for path in self.changed_files() {
            let name = path.strip_prefix(self.sandbox.path("")).unwrap();
            let bytes = fs::read(&path).unwrap_or_default();
            if !bytes.is_empty() && !name.starts_with(UNREDACTED) {
                self.searched.insert(name.file_name().unwrap().display().to_string());
                self.look(
                    &name.display().to_string(),
                    &[name.as_os_str().as_encoded_bytes(), &bytes].join(&b' '),
                );
            }
        }
    }

    /// All but the credential that the service is owed.
    pub fn look_at_requests(&mut self, service: &str, mock: &Mock) {
        let received = mock.received();
        assert!(!received.is_empty(), "{service} was never asked");
        for mut request in received {
            request.headers.retain(|name, _| !["authorization", "private-token"].contains(&name.as_str()));
            request.path.truncate(request.path.find("/services/").unwrap_or(request.path.len()));
            self.look(&format!("a request to {service}"), format!("{request:?}").as_bytes());
        }
    }

    fn changed_files(&mut self) -> Vec<PathBuf> {
        let mut files = self.sandbox.files();
        files.retain(|path| {
            let stamp = path.metadata().ok().map(|metadata| (metadata.modified().unwrap(), metadata.len()));
            stamp.is_some_and(|stamp| self.seen.insert(path.clone(), stamp) != Some(stamp))
        });
        files
    }
}
