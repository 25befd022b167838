//! `--format`, `--max-bytes`, `--explain` and `--output`.

use std::io;
use std::path::PathBuf;

use anyhow::ensure;
use hound_app::logs::surroundings::Surroundings;
use hound_app::render::{self, MIN_DIGEST_BYTES, Run};
use hound_app::why::Overview;
use hound_context::git::checkout_around;

use super::console;
use super::options::at_least;

const DEFAULT_DIGEST_BYTES: usize = 8000;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The answer, for a terminal
    Text,
    /// The full reports
    Json,
    /// For a pull request or a job summary
    #[value(alias = "md")]
    Markdown,
    /// One page that needs no network, to keep as an artifact
    Html,
    /// The evidence within --max-bytes, for a model or a coding agent
    Digest,
    /// SARIF 2.1.0, of the failures that have a place in the code
    Sarif,
    /// The same failures as GitLab's Code Quality report
    GitlabCodeQuality,
}

#[derive(clap::Args)]
pub struct FormatArgs {
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// The most that a digest may take [default: 8000]
    #[arg(long, value_name = "N", value_parser = at_least(MIN_DIGEST_BYTES))]
    max_bytes: Option<usize>,

    /// Also print the lines that could be the cause, with the signals that ranked them
    #[arg(long)]
    explain: bool,

    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl FormatArgs {
    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(
            self.max_bytes.is_none() || self.format == Format::Digest,
            "--max-bytes needs --format digest"
        );
        ensure!(
            !self.explain || self.format == Format::Text,
            "--explain is for --format text; JSON has analysis.candidates"
        );
        Ok(())
    }

    pub fn is_page(&self) -> bool {
        self.format == Format::Html
    }

    /// `json` gives the subcommand's own JSON document, which is printed even when there are no runs.
    /// `surroundings` is asked only for a page.
    pub fn emit(
        &self,
        runs: &[Run],
        overview: Option<&Overview>,
        surroundings: impl FnOnce() -> Surroundings,
        json: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        let file = self.output.as_ref().filter(|path| path.as_os_str() != "-");
        let columns = file.is_none().then(columns).flatten();
        let text = match self.format {
            Format::Json => json(),
            Format::Html if overview.is_some() || !runs.is_empty() => {
                render::html::runs(runs, &surroundings(), overview)
            }
            Format::Text if let Some(overview) = overview => render::why::terminal(overview, runs, columns),
            Format::Markdown if let Some(overview) = overview => render::why::markdown(overview, runs),
            Format::Sarif => render::sarif(runs, &checkout()),
            Format::GitlabCodeQuality => render::code_quality(runs, &checkout()),
            _ if runs.is_empty() => String::new(),
            Format::Text | Format::Html => render::terminal(runs, columns),
            Format::Markdown => render::markdown(runs),
            Format::Digest => render::digest(runs, self.max_bytes.unwrap_or(DEFAULT_DIGEST_BYTES)),
        };
        let text = if self.explain { text + &render::ranking(runs) } else { text };
        file.map_or_else(
            || console::print(&text),
            |path| {
                console::write_file(
                    path,
                    &if self.format == Format::Text { console::without_colour(&text) } else { text.clone() },
                )
            },
        )
    }
}

/// The top of the repository around the working directory, or else that directory.
fn checkout() -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    checkout_around(&here).unwrap_or(here)
}

pub fn columns() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into())
}
