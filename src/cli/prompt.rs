//! `hound cli`: a prompt for Hound's commands. Each runs as a process of its own, as it would in a shell.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use anyhow::Context;
use clap::CommandFactory;
use hound_context::config::user_directory;
use hound_redact::{Policy, Redactor};
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::{ColorMode, CompletionType, Editor};

use super::{Cli, Exit, Internal, console, tui};

const KEPT_LINES: usize = 1000;
const OWN_COMMANDS: [&str; 2] = ["cd", "exit"];
/// Their values are secret whatever they look like.
const SECRET_FLAGS: [&str; 2] = ["--api-key", "--token"];

pub fn run() -> anyhow::Result<Exit> {
    let program = env::current_exe().context(Internal("cannot find Hound's own program".to_owned()))?;
    // Ctrl-C is for the command that runs.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())?;
    #[cfg(unix)]
    restore_terminal_on_sigterm()?;
    let config = rustyline::Config::builder().max_history_size(KEPT_LINES)?.history_ignore_space(true);
    let config = config.completion_type(CompletionType::List).color_mode(ColorMode::Disabled).build();
    let mut editor = Editor::with_config(config)?;
    editor.set_helper(Some(Completion::new()));
    let mut history = history_file().filter(|_| tui::has_terminal());
    if let Some(Err(error)) =
        history.as_ref().filter(|history| history.exists()).map(|history| editor.load_history(history))
    {
        console::warn(format_args!("cannot read the history: {error}"));
    }
    if tui::has_terminal() {
        console::say(
            "Type a command, such as `analyze ci.log` or `help`. Tab completes, and Ctrl-D leaves.",
        )?;
    }
    let (policy, mut code) = (Policy::of_environment(), 0);
    loop {
        let prompt = if code == 0 { "hound> ".to_owned() } else { format!("hound [{code}]> ") };
        let line = match editor.readline(&prompt) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(Exit::Success),
            Err(error) => return Err(error).context(Internal("cannot read the terminal".to_owned())),
        };
        if !holds_secret(&line, &policy) && editor.add_history_entry(&line)? {
            let saved =
                history.as_deref().map(|path| make_folder(path).and_then(|()| editor.append_history(path)));
            if let Some(Err(error)) = saved {
                console::warn(format_args!("cannot keep the history: {error}"));
                history = None;
            }
        }
        match execute(&line, &program) {
            Ok(Some(ended)) => code = ended,
            Ok(None) => return Ok(Exit::Success),
            Err(error) => code = super::exit::report(&error) as i32,
        }
    }
}

fn history_file() -> Option<PathBuf> {
    Some(user_directory()?.join("prompt-history"))
}

fn make_folder(file: &Path) -> rustyline::Result<()> {
    Ok(file.parent().map_or(Ok(()), fs::create_dir_all)?)
}

fn holds_secret(line: &str, policy: &Policy) -> bool {
    SECRET_FLAGS.iter().any(|flag| line.contains(flag)) || Redactor::new(policy).scrub(line) != line
}

/// Gives the exit code, or `None` to leave.
fn execute(line: &str, program: &Path) -> anyhow::Result<Option<i32>> {
    let words = shlex::split(line).context("a quote is not closed")?;
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    match words.strip_prefix(&["hound"]).unwrap_or(&words) {
        [] => {}
        ["exit" | "quit"] => return Ok(None),
        ["cd", directory] => {
            env::set_current_dir(directory).with_context(|| format!("cannot go to {directory}"))?
        }
        ["cd", ..] => anyhow::bail!("cd takes one directory"),
        words => {
            let status = Command::new(program).args(words).status().context("cannot start Hound")?;
            #[cfg(unix)]
            if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
                console::print("\n")?;
                return Ok(Some(128 + signal));
            }
            return Ok(Some(status.code().unwrap_or(Exit::Internal as i32)));
        }
    }
    Ok(Some(0))
}

/// The editor leaves the terminal raw if it is killed while it reads.
#[cfg(unix)]
fn restore_terminal_on_sigterm() -> std::io::Result<()> {
    use nix::sys::termios::{SetArg, tcgetattr, tcsetattr};
    use signal_hook::consts::SIGTERM;

    const NO_BRACKETED_PASTE: &str = "\x1b[?2004l\n";
    let Ok(modes) = tcgetattr(std::io::stdin()) else { return Ok(()) };
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM])?;
    let restore = move || {
        signals.forever().next();
        let _ = tcsetattr(std::io::stdin(), SetArg::TCSANOW, &modes);
        let _ = std::io::Write::write_all(&mut std::io::stderr(), NO_BRACKETED_PASTE.as_bytes());
        signal_hook::low_level::emulate_default_handler(SIGTERM)
    };
    std::thread::Builder::new().spawn(restore).map(drop)
}

/// Completes commands, flags and their values from the command line's own definition, and otherwise paths.
struct Completion {
    root: clap::Command,
    files: FilenameCompleter,
}

impl Completion {
    fn new() -> Self {
        let mut root = Cli::command();
        root.build();
        Self { root, files: FilenameCompleter::new() }
    }

    /// What may stand for `word` after the words `before`. `None` is any path.
    fn words(&self, before: &[&str], word: &str) -> Option<Vec<String>> {
        let before = before.strip_prefix(&["hound"]).unwrap_or(before);
        let (mut command, mut rest) = (&self.root, before);
        while let Some(inner) = rest.first().and_then(|name| command.find_subcommand(name)) {
            (command, rest) = (inner, &rest[1..]);
        }
        let flags = || command.get_arguments().filter(|flag| !flag.is_hide_set());
        let last = rest.last().and_then(|word| word.strip_prefix("--"));
        let open_flag =
            flags().find(|it| last.is_some() && it.get_long() == last && it.get_action().takes_values());
        let values = |argument: &clap::Arg| {
            let values = argument.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
            Some(values.map(|value| value.get_name().to_owned()).collect::<Vec<_>>())
                .filter(|it| !it.is_empty())
        };
        let mut words: Vec<_> = match open_flag {
            _ if rest.contains(&"--") => return None,
            Some(flag) => values(flag)?,
            None if word.starts_with('-') => {
                flags().filter_map(|it| Some(format!("--{}", it.get_long()?))).collect()
            }
            None if rest.is_empty() && command.has_subcommands() => {
                let own = OWN_COMMANDS.into_iter().filter(|_| before.is_empty());
                let inner =
                    command.get_subcommands().filter(|it| !it.is_hide_set()).map(clap::Command::get_name);
                inner.chain(own).map(str::to_owned).collect()
            }
            None => values(command.get_positionals().next()?)?,
        };
        words.retain(|it| it.starts_with(word));
        words.sort();
        Some(words)
    }
}

impl Completer for Completion {
    type Candidate = Pair;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        let start = line[..at].rfind(' ').map_or(0, |space| space + 1);
        let before: Vec<_> = line[..start].split_whitespace().collect();
        let pair = |word: String| Pair { replacement: format!("{word} "), display: word };
        if let Some(words) = self.words(&before, &line[start..at]) {
            return Ok((start, words.into_iter().map(pair).collect()));
        }
        let (start, mut paths) = self.files.complete_path(line, at)?;
        // A file's name may hold codes that the terminal would obey.
        paths.retain(|path| !path.replacement.contains(char::is_control));
        Ok((start, paths))
    }
}

impl rustyline::hint::Hinter for Completion {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completion {}
impl rustyline::validate::Validator for Completion {}
impl rustyline::Helper for Completion {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_flags_and_values_are_completed_and_the_rest_are_paths() {
        let completion = Completion::new();
        let complete = |line: &str| {
            let (before, word) = line.rsplit_once(' ').unwrap_or(("", line));
            completion
                .words(&before.split_whitespace().collect::<Vec<_>>(), word)
                .map(|words| words.join(" "))
        };
        let cases = [
            ("ana", Some("analyze")),
            ("ex", Some("exit")),
            ("hound insights hi", Some("history")),
            ("analyze a.log --exit", Some("--exit-zero")),
            ("analyze --format ma", Some("markdown")),
            ("completions z", Some("zsh")),
            ("analyze --context ", None),
            ("analyze --offline ", None),
            ("log -- make --ke", None),
            ("cd ", None),
        ];
        for (line, expected) in cases {
            assert_eq!(complete(line).as_deref(), expected, "{line}");
        }
    }
}
