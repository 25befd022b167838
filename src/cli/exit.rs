//! The exit codes, and how an error becomes one.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io;
use std::panic::PanicHookInfo;
use std::process::ExitCode;

use clap::error::ErrorKind;
use hound_redact::Redactor;

/// Where several apply, the greatest stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success = 0,
    FailureFound = 1,
    BadInput = 2,
    Internal = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Context that marks an error as Hound's or the machine's rather than the user's:
/// `.context(Internal("cannot write x".into()))`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Internal(pub String);

/// Prints the error and gives its exit code. A closed pipe is no error.
pub fn report(error: &anyhow::Error) -> Exit {
    let mut io_errors = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if io_errors.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return Exit::Success;
    }
    super::console::error(format_args!("{error:#}"));
    if error.is::<Internal>() || error.is::<hound_history::store::StoreError>() {
        Exit::Internal
    } else {
        Exit::BadInput
    }
}

/// Like `Parser::parse`, whose message repeats the argument that it refuses, secret or not.
pub fn parse_arguments<T: clap::Parser>() -> anyhow::Result<T> {
    T::try_parse().map_err(|error| {
        if matches!(
            error.kind(),
            ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
        ) {
            // Only now is it worth arranging.
            super::help::arranged(T::command()).get_matches();
        }
        let said = error.to_string();
        match Redactor::complaint(&said) {
            redacted if error.use_stderr() && redacted != said => {
                anyhow::anyhow!("{}", redacted.trim_start_matches("error: ").trim_end())
            }
            _ => error.exit(),
        }
    })
}

/// A panic's message may quote an input: that of a bad index into a string does.
pub fn report_panic(panic: &PanicHookInfo) {
    let backtrace = Backtrace::capture();
    let frames = if backtrace.status() == BacktraceStatus::Captured {
        format!("\n{backtrace}")
    } else {
        String::new()
    };
    super::console::error(format_args!("this is a bug in Hound; please report it. It {panic}{frames}"));
}
