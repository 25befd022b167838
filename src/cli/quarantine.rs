//! `hound quarantine`

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use hound_app::quarantine::{self, File, Listed};
use hound_app::render::{self, count, escape};
use hound_app::runs::stored_runs;
use hound_history::gate::{QuarantineEntry, SHORT_FINGERPRINT};
use hound_history::store::{self, Access, DAY, RunFilter, TestFailures};
use jiff::Span;
use jiff::civil::Date;

use super::options::between;
use super::state_args::StateArgs;
use super::{Exit, Internal, console};

/// As far back as verdicts look.
const HISTORY_DAYS: i64 = 30;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Quarantine a test as it failed in the latest run, or renew its entry
    Add {
        /// The name as the test runner prints it, or its end
        test: String,
        /// Who will mend it, such as @shop/billing
        #[arg(long)]
        owner: String,
        /// Why, or a ticket
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Let it count for this many days
        #[arg(long, value_name = "N", default_value_t = 30, value_parser = between::<i32>(1, 365))]
        days: i32,
        /// Its last day instead, such as 2027-03-31
        #[arg(long, value_name = "DATE", conflicts_with = "days")]
        expires: Option<Date>,
        #[command(flatten)]
        place: Place,
    },
    /// List the entries, and say which have expired or recovered
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        place: Place,
    },
    /// Take a test out of the quarantine
    Remove {
        /// The test's name, or an entry's fingerprint
        test: String,
        #[command(flatten)]
        place: Place,
    },
    /// Rank the flaky tests by the runs that they turned red in the last 30 days
    Suggest {
        /// List at most this many
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(clap::Args)]
pub struct Place {
    /// The quarantine file [default: .hound/quarantine.yml]
    #[arg(long, value_name = "FILE")]
    quarantine: Option<PathBuf>,

    #[command(flatten)]
    state: StateArgs,
}

impl Place {
    fn file(&self) -> anyhow::Result<File> {
        File::open(
            self.quarantine.as_deref(),
            self.state.config.repo_dir.as_deref().unwrap_or(Path::new(".")),
        )
    }

    fn history(&self, days: i64) -> anyhow::Result<Vec<TestFailures>> {
        let filter = RunFilter { since: (store::now() - days * DAY).max(0), ..RunFilter::default() };
        Ok(self.state.open(Access::Read)?.0.test_failures(&filter)?)
    }
}

pub fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Add { test, owner, reason, days, expires, place } => {
            let expires =
                expires.unwrap_or_else(|| quarantine::today().saturating_add(Span::new().days(days)));
            ensure!(expires >= quarantine::today(), "--expires {expires} has passed");
            ensure!(!owner.trim().is_empty(), "--owner is empty; name who will mend the test");
            add(&place, QuarantineEntry { test, fingerprint: String::new(), owner, expires, reason })
        }
        Command::List { json, place } => list(&place, json),
        Command::Remove { test, place } => {
            let file = place.file()?;
            let (text, removed) = file.without(&test)?;
            console::write_file(&file.path, &text)?;
            console::say(format_args!("removed {} from {}", removed[0].test, file.path.display()))
        }
        Command::Suggest { limit, json, place } => suggest(&place, limit, json),
    }
    .map(|()| Exit::Success)
}

fn add(place: &Place, entry: QuarantineEntry) -> anyhow::Result<()> {
    let (file, runs) =
        (place.file()?, stored_runs::newest_first(&place.state.runs.run_roots(), console::warn)?);
    let (test, mut fingerprint) =
        quarantine::find_failure(entry.test.trim(), &runs, &place.history(HISTORY_DAYS)?)?;
    fingerprint.truncate(SHORT_FINGERPRINT);
    let entry = QuarantineEntry { test, fingerprint, ..entry };
    let (text, folder) = (file.with(&entry)?, file.path.parent().unwrap_or(Path::new("")));
    std::fs::create_dir_all(folder)
        .with_context(|| Internal(format!("cannot create {}", folder.display())))?;
    console::write_file(&file.path, &text)?;
    console::say(format_args!(
        "quarantined {} until {}, in {}\nThe gate counts it once that file is on the base branch.",
        entry.test,
        entry.expires,
        file.path.display()
    ))
}

fn list(place: &Place, json: bool) -> anyhow::Result<()> {
    let file = place.file()?;
    let listed = file.list(&place.history(i64::from(u16::MAX))?);
    let row = |Listed { entry, is_expired, has_recovered, passes_since_failure }: &Listed| {
        let recovered = passes_since_failure
            .filter(|_| *has_recovered)
            .map(|passes| format!("recovered: passed {passes} times since"));
        let states: Vec<_> = is_expired.then(|| "expired".to_owned()).into_iter().chain(recovered).collect();
        [
            entry.test.clone(),
            entry.owner.clone(),
            entry.expires.to_string(),
            if states.is_empty() { "active".to_owned() } else { states.join(", ") },
        ]
    };
    console::print(&match json {
        true => render::json(&listed),
        false if listed.is_empty() => {
            "nothing is quarantined; `hound quarantine suggest` ranks the flaky tests\n".to_owned()
        }
        false => render::table(["TEST", "OWNER", "EXPIRES", "STATE"], listed.iter().map(row)),
    })
}

fn suggest(place: &Place, limit: usize, json: bool) -> anyhow::Result<()> {
    let mut flakes = place.file()?.suggest(place.history(HISTORY_DAYS)?);
    let more = flakes.split_off(limit.min(flakes.len())).len();
    let row = |flake: &TestFailures| {
        let name = if flake.test.is_empty() {
            format!("a test that says {}", escape::clip(&flake.message, 80))
        } else {
            flake.test.clone()
        };
        [
            flake.red_runs.to_string(),
            flake.retried_runs.to_string(),
            flake.last_failed_at.chars().take(10).collect(),
            name,
        ]
    };
    let rest = if more > 0 {
        format!("and {}; raise --limit to see them\n", count(more, "more test"))
    } else {
        String::new()
    };
    console::print(&match json {
        true => render::json(&flakes),
        false if flakes.is_empty() => {
            "the history shows no flaky test outside the quarantine; `hound insights backfill` fills it\n"
                .to_owned()
        }
        false => {
            render::table(["RED RUNS", "RETRIED", "LAST", "TEST"], flakes.iter().map(row))
                + &rest
                + "\nTo add one: hound quarantine add TEST --owner OWNER\n"
        }
    })
}
