//! Finds the test runner or the linter in a command, behind its launcher, a shell or a package's script.

use std::path::Path;

use hound_model::FailedTest;

use super::selection::Tool;
use super::{arguments, listing};
use crate::capture::CommandLine;

const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// With these, a package manager runs the scripts of other packages than the one here.
const ELSEWHERE: [&str; 10] =
    ["-w", "--workspace", "--workspaces", "-r", "--recursive", "-F", "--filter", "-C", "--prefix", "--cwd"];
const MAX_MANIFEST_MIB: u64 = 8;

pub struct Invocation {
    tool: Tool,
    /// Up to the tool's name and subcommand, or up to where a package manager takes the script's arguments.
    launcher: Vec<String>,
    /// What the tool got from the command. A script's own arguments come before these, and cannot be changed.
    arguments: Vec<String>,
    is_script: bool,
    /// The shell that runs it, and what the shell does first.
    shell: Option<(Vec<String>, String)>,
}

impl Invocation {
    /// `folder` is where it runs.
    pub fn of(words: &[String], folder: Option<&Path>) -> Option<Self> {
        if let [shell @ .., flag, script] = words
            && shell.first().is_some_and(|program| SHELLS.contains(&name(program)))
            && flag.starts_with('-')
            && flag.ends_with('c')
        {
            let (before, last) = last_command(script)?;
            let inner = Self::plain(&last, folder.filter(|_| !before.contains("cd ")))?;
            return Some(Self {
                shell: Some((words[..words.len() - 1].to_vec(), before.to_owned())),
                ..inner
            });
        }
        Self::plain(words, folder)
    }

    /// For a step's script, which is only shown. Of what comes before the tool, only changes of folder are kept.
    /// The last of the words that it gives is the whole command line.
    pub(super) fn of_script(script: &str, folder: Option<&Path>) -> Option<Self> {
        let script = script.replace("\\\n", " ");
        let lines: Vec<_> = script.lines().map(str::trim).collect();
        let moves = |end: usize| {
            lines[..end].iter().filter(|line| line.starts_with("cd ")).map(|line| format!("{line} && "))
        };
        let mut found = (0..lines.len()).filter_map(|at| {
            let line = moves(at).collect::<String>() + lines[at];
            Self::of(&["sh".into(), "-c".into(), line], folder)
        });
        found.next().filter(|_| found.next().is_none())
    }

    fn plain(words: &[String], folder: Option<&Path>) -> Option<Self> {
        if let Some((tool, start)) = Tool::find(words) {
            let (launcher, arguments) = (words[..start].to_vec(), words[start..].to_vec());
            return Some(Self { tool, launcher, arguments, is_script: false, shell: None });
        }
        let (manager, rest) = words
            .split_first()
            .filter(|(manager, _)| ["npm", "pnpm", "yarn", "bun"].contains(&name(manager)))?;
        let own = rest.iter().take_while(|word| *word != "--");
        if own.clone().any(|word| ELSEWHERE.contains(&word.split('=').next().unwrap_or_default())) {
            return None;
        }
        let at = own
            .clone()
            .position(|word| !word.starts_with('-') && !["run", "run-script"].contains(&word.as_str()))?;
        let (tool, _) = Tool::find(&last_command(&script(folder?, &rest[at])?)?.1)?;
        // npm takes what stands before `--` for itself.
        let start = 1 + if name(manager) == "npm" { own.count() } else { at + 1 };
        let launcher =
            words[..start].iter().cloned().chain((name(manager) == "npm").then(|| "--".to_owned())).collect();
        let arguments = words[start..].iter().filter(|word| *word != "--").cloned().collect();
        Some(Self { tool, launcher, arguments, is_script: true, shell: None })
    }

    /// The command for these tests alone, in this order where the runner takes one.
    pub fn of_tests(&self, tests: &[FailedTest]) -> Option<Vec<String>> {
        let fits = !tests.is_empty() && (!self.is_script || self.tool.filters_by_name());
        Some(self.with(self.tool.select(self.arguments.clone(), tests).filter(|_| fits)?))
    }

    /// A linter's command for this file alone.
    pub(super) fn of_file(&self, file: &str) -> Option<Vec<String>> {
        let fits = self.tool == Tool::Linter && !self.is_script && !file.starts_with('-');
        fits.then(|| {
            self.with([arguments::without_paths(&self.arguments, &[file]), vec![file.to_owned()]].concat())
        })
    }

    /// A command whose output names every test in the order of the run, for [`Self::listed_in`].
    pub fn listing(&self) -> Option<Vec<String>> {
        Some(self.with(listing::arguments(self.tool, self.arguments.clone())?))
    }

    pub fn listed_in(&self, output: &str) -> Vec<FailedTest> {
        listing::read(self.tool, output)
    }

    fn with(&self, arguments: Vec<String>) -> Vec<String> {
        let words = [self.launcher.clone(), arguments].concat();
        match &self.shell {
            Some((shell, before)) => {
                shell.iter().cloned().chain([format!("{before}{}", CommandLine(words))]).collect()
            }
            None => words,
        }
    }
}

/// A program without its folder and extension.
pub fn name(program: &str) -> &str {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
    [".exe", ".cmd", ".bat", ".js", ".mjs", ".phar"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name)
}

/// A script's last command, and all that comes before it. None unless a shell would take its words as they stand.
fn last_command(script: &str) -> Option<(&str, Vec<String>)> {
    let script = script.trim_end();
    let start = [script.rfind("&& ").map(|at| at + 3), script.rfind('\n').map(|at| at + 1)]
        .into_iter()
        .flatten()
        .max();
    let (before, last) = script.split_at(start.unwrap_or(0));
    let unquoted: String = last.split(['\'', '"']).step_by(2).collect();
    let is_plain = !last.contains(['$', '`'])
        && !unquoted.contains(['|', ';', '&', '<', '>', '(', '~'])
        && !before.ends_with("\\\n");
    Some((before, shlex::split(last).filter(|_| is_plain)?))
}

fn script(folder: &Path, name: &str) -> Option<String> {
    let text = hound_ingest::read_text(&folder.join("package.json"), MAX_MANIFEST_MIB).ok()?;
    let manifest: serde_json::Value = serde_json::from_str(&text).ok()?;
    manifest["scripts"][if name == "t" { "test" } else { name }].as_str().map(str::to_owned)
}
