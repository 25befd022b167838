//! `hound redact`: a file or standard input to standard output, without the secrets.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use hound_ingest::is_compressed;
use hound_redact::{CopyError, Policy, Redactor, Stream};

use super::exit::{Exit, Internal};
use super::options::ConfigArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The file to read, which is left as it is [default: standard input]
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// Mask the values of this environment's secret-looking variables, plain or encoded [default]
    #[arg(long, overrides_with = "no_env")]
    env: bool,
    /// Do not look at the environment, so that the output depends on the input alone
    #[arg(long)]
    no_env: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let (config, _) = args.config.load()?;
    let policy =
        config.redaction_over(if args.no_env { Policy::standard() } else { Policy::of_environment() })?;
    let file = args.file.filter(|path| path != "-");
    let name = file.as_ref().map_or("standard input".into(), |path| path.display().to_string());
    let cannot_read = || format!("cannot read {name}");
    let raw: Box<dyn Read + Send> = match file {
        Some(path) => Box::new(File::open(path).with_context(cannot_read)?),
        None => Box::new(io::stdin()),
    };
    let mut raw = BufReader::new(raw);
    let head = raw.fill_buf().with_context(cannot_read)?;
    // It would pass through with its secrets.
    ensure!(!is_compressed(head), "{name} is compressed; unpack it first");
    // UTF-16 with a byte-order mark becomes UTF-8. Any other input passes through as the bytes that it is.
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(raw);
    let mut stream = Stream::new(Redactor::new(&policy), io::stdout());
    let cannot_write = || Internal("cannot write to standard output".into());
    match stream.copy(input) {
        Ok(()) => stream.finish().map(|_| Exit::Success).with_context(cannot_write),
        Err(CopyError::Read(error)) => Err(error).with_context(cannot_read),
        Err(CopyError::Write(error)) => Err(error).with_context(cannot_write),
    }
}
