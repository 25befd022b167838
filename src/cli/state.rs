//! `hound state`

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use hound_app::history::State;
use hound_app::render::count;
use hound_history::store::{self, Access, Location, Store, Tally, TransferError};

use super::state_args::StateArgs;
use super::{Exit, Internal, console};

pub const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the whole store as JSON lines
    Export {
        /// Write to this file instead of standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,

        #[command(flatten)]
        state: StateArgs,
    },
    /// Merge exports or other stores' files into the store; doing so twice changes nothing
    Import {
        /// Exports or SQLite stores, or - for standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,

        #[command(flatten)]
        state: StateArgs,
    },
    /// Remove the runs that are past the retention, as analyze does by itself
    Prune {
        #[command(flatten)]
        state: StateArgs,
    },
}

pub fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Export { output, state } => export(&state, output.as_deref()),
        Command::Import { files, state } => import(&state, &files),
        Command::Prune { state } => {
            let (store, state) = state.open(Access::Write)?;
            let removed = store.prune(state.retention, store::now())?;
            console::say(format_args!("removed {} from {}", count(removed, "run"), state.location))?;
            Ok(Exit::Success)
        }
    }
}

fn export(args: &StateArgs, output: Option<&Path>) -> anyhow::Result<Exit> {
    let (store, state) = args.open(Access::Read)?;
    let name = output.map_or("standard output".to_owned(), |path| path.display().to_string());
    let write = |out: &mut dyn Write| match store.export(&mut BufWriter::new(out)) {
        Err(TransferError::Store(error)) => Err(anyhow!(error)),
        Err(TransferError::Io(error)) => {
            Err(anyhow!(error).context(Internal(format!("cannot write the export to {name}"))))
        }
        done => Ok(done?),
    };
    let Some(path) = output else { return write(&mut io::stdout().lock()).map(|_| Exit::Success) };
    refuse_to_overwrite(&state, path)?;
    let tally = console::write_with(path, write)?;
    console::say(format_args!("exported {} to {}", describe(tally), path.display()))?;
    Ok(Exit::Success)
}

pub fn refuse_to_overwrite(state: &State, output: &Path) -> anyhow::Result<()> {
    ensure!(!is_the_store(state, output), "{}: --output would overwrite the store", output.display());
    Ok(())
}

fn is_the_store(state: &State, path: &Path) -> bool {
    let Location::File(store) = &state.location else { return false };
    path.canonicalize().is_ok_and(|path| store.canonicalize().is_ok_and(|store| store == path))
}

/// One bad file does not keep the others out.
fn import(args: &StateArgs, files: &[PathBuf]) -> anyhow::Result<Exit> {
    let (store, state) = args.open(Access::Write)?;
    let (mut tally, mut exit) = (Tally::default(), Exit::Success);
    for file in files {
        match import_file(&store, &state, file, &mut tally) {
            Ok(()) => {}
            Err(TransferError::Store(error)) if error.store == state.location.to_string() => {
                return Err(error.into());
            }
            Err(error) => {
                console::error(format_args!("{}: {error}", file.display()));
                exit = Exit::BadInput;
            }
        }
    }
    let known =
        (tally.known_runs > 0).then(|| format!("; it had {} already", count(tally.known_runs, "run")));
    console::say(format_args!(
        "added {} to {}{}",
        describe(tally),
        state.location,
        known.unwrap_or_default()
    ))?;
    Ok(exit)
}

fn import_file(store: &Store, state: &State, file: &Path, tally: &mut Tally) -> Result<(), TransferError> {
    // Windows PowerShell's `>` writes UTF-16.
    let mut import = |export: &mut dyn Read| {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(export);
        store.import(&mut BufReader::new(decoded), &state.policy, tally)
    };
    if file == Path::new("-") {
        return import(&mut io::stdin().lock());
    }
    // It has nothing to add, and closing a second handle on the file would drop SQLite's locks.
    if is_the_store(state, file) {
        return Ok(());
    }
    let mut reader = BufReader::new(File::open(file)?);
    if !reader.fill_buf()?.starts_with(SQLITE_MAGIC) {
        return import(&mut reader);
    }
    drop(reader);
    store.merge(
        &Store::open(&Location::File(file.to_owned()), Access::Read, state.wait)?,
        &state.policy,
        tally,
    )
}

fn describe(Tally { runs, results, feedback, deliveries, .. }: Tally) -> String {
    let ledger = (deliveries > 0).then(|| format!(", {}", count(deliveries, "delivery record")));
    format!(
        "{}, {}{} and {}",
        count(runs, "run"),
        count(results, "test result"),
        ledger.unwrap_or_default(),
        count(feedback, "feedback record")
    )
}
