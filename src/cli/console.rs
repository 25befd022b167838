//! Standard output and error. Unlike `println!`, nothing here panics when a pipe is closed.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, ensure};
use hound_app::pipeline::Analyzed;
use hound_app::render::escape;
use hound_redact::Redactor;
use hound_util::atomic::{self, Draft};

use super::Internal;

/// Prints results that are already escaped. Colour codes are dropped unless a terminal wants them.
pub fn print(text: &str) -> anyhow::Result<()> {
    let colour =
        !text.contains('\x1b') || anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let written = match colour {
        true if cfg!(windows) => anstream::stdout().write_all(text.as_bytes()),
        true => io::stdout().write_all(text.as_bytes()),
        false => io::stdout().write_all(without_colour(text).as_bytes()),
    };
    unless_closed(written.and_then(|()| io::stdout().flush()))
        .context(Internal("cannot write to standard output".to_owned()))
}

/// Prints text that may name a user's files or quote their contents.
pub fn say(text: impl Display) -> anyhow::Result<()> {
    print(&(escape::lines(&text.to_string()) + "\n"))
}

pub fn without_colour(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// A line on standard error about work that goes on.
pub fn progress(text: &str) {
    let _ = writeln!(io::stderr(), "{}", escape::line(text));
}

pub fn note(message: impl Display) {
    complain("note", Style::new().bold(), message);
}

pub fn warn(message: impl Display) {
    complain("warning", AnsiColor::Yellow.on_default().bold(), message);
}

pub fn error(message: impl Display) {
    complain("error", AnsiColor::Red.on_default().bold(), message);
}

/// What an analysis has to say besides its answer and its errors.
pub fn remarks(analyzed: &Analyzed) {
    analyzed.warnings.iter().for_each(warn);
    analyzed.notes.iter().for_each(note);
}

fn complain(label: &str, style: Style, message: impl Display) {
    let message = Redactor::complaint(&message.to_string());
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", escape::lines(&message));
}

/// Asks on a terminal, and is an error elsewhere.
pub fn confirm(verb: &str, what: &str) -> anyhow::Result<bool> {
    ensure!(io::stdin().is_terminal(), "this would {verb} {what}; add --yes to do so");
    ask(&format!("Really {verb} {what}?"))
}

/// False where nobody is there to ask.
pub fn ask(question: &str) -> anyhow::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    write!(io::stderr(), "{} [y/N] ", escape::line(question))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn write_file(path: &Path, text: &str) -> anyhow::Result<()> {
    write_files(&[(path.to_owned(), text.to_owned())])
}

/// Replaces the files in order, and none of them unless there was room for all.
pub fn write_files(files: &[(PathBuf, String)]) -> anyhow::Result<()> {
    let mut drafts = Vec::new();
    for (path, text) in files {
        let fill = |file: &mut dyn Write| {
            unless_closed(file.write_all(text.as_bytes())).with_context(|| cannot_write(path))
        };
        drafts.push((path, draft(path, fill)?.1));
    }
    drafts.into_iter().try_for_each(|(path, draft)| commit(path, draft))
}

/// Replaces a file, or the one that a link names, whole or not at all. Devices and pipes are written through.
pub fn write_with<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let (written, draft) = draft(path, write)?;
    commit(path, draft).map(|()| written)
}

fn draft<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<(T, Option<Draft>)> {
    let failed = || cannot_write(path);
    let target = atomic::target(path).with_context(failed)?;
    if !atomic::is_replaceable(&target) {
        return Ok((write(&mut File::create(path).with_context(failed)?)?, None));
    }
    let draft = Draft::of(&target).with_context(failed)?;
    let written = write(&mut draft.file())?;
    match draft.inherit() {
        // Only root can give a file away, and a container may have no number for its owner.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidInput) => {}
        inherited => inherited.with_context(failed)?,
    }
    Ok((written, Some(draft)))
}

fn commit(path: &Path, draft: Option<Draft>) -> anyhow::Result<()> {
    draft.map(Draft::commit).transpose().map(drop).with_context(|| cannot_write(path))
}

/// A closed pipe is no error, so that the exit code still tells red from green.
fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn cannot_write(path: &Path) -> Internal {
    Internal(format!("cannot write {}", path.display()))
}
