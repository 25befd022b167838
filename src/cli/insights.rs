//! `hound insights`

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use hound_app::insights::{self, Window};
use hound_app::pipeline::{Request, results};
use hound_app::render::{self, count, escape};
use hound_context::checkout;
use hound_context::config::Config;
use hound_history::insights::{Order, ResultRow, TestList};
use hound_history::store::{self, Access, DAY, Location, RunFilter};
use hound_redact::Redacted;
use serde::Serialize;

use super::options::at_least;
use super::progress::with_progress;
use super::state::SQLITE_MAGIC;
use super::state_args::{RunArgs, StateArgs};
use super::{Exit, Internal, backfill, console, gate};

const RANKED: usize = 10;
const TESTS_ON_A_PAGE: usize = 2000;
const EXPORT_VERSION: &str = "1.0";

/// Without a subcommand it is `stats`.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, about = None, long_about = None)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    view: View,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Fill the history with the base branch's recent runs on GitHub or GitLab
    Backfill(backfill::Args),
    /// Record test reports in the history
    Import {
        /// Forget the runs that are older; 0 keeps them [default: state.retention_days, or 90]
        #[arg(long, value_name = "N")]
        retention_days: Option<u32>,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Say which failures in a report are new, known or flaky, and which tests got slower; records nothing
    Analyze {
        /// The branch to compare with
        #[arg(long, value_name = "REF")]
        baseline_ref: Option<String>,
        /// Compare with this many days of history, up to 30 [default: 30]
        #[arg(long, value_name = "N", value_parser = at_least::<u32>(1))]
        window_days: Option<u32>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Show one test's rates and durations; without a test, the flakiest and the slowest
    Stats {
        /// The name as the test runner prints it, or SUITE TEST
        #[arg(value_name = "TEST", num_args = 0..=2)]
        test: Vec<String>,
        #[command(flatten)]
        view: View,
    },
    /// List one test's results, newest first
    History {
        /// The name as the test runner prints it, or SUITE TEST
        #[arg(value_name = "TEST", required = true, num_args = 1..=2)]
        test: Vec<String>,
        /// List at most this many results
        #[arg(long, value_name = "N", default_value_t = 200)]
        limit: usize,
        #[command(flatten)]
        view: View,
    },
    /// Rank the tests
    Tests {
        /// Only the suites whose name starts like this
        #[arg(long, value_name = "TEXT")]
        suite_prefix: Option<String>,
        /// What comes first
        #[arg(long, value_enum, default_value = "flakiest")]
        sort: Sort,
        /// List at most this many tests
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
        #[command(flatten)]
        view: View,
    },
    /// Write every test result as JSON, for other tools; `hound state export` moves a store
    Export {
        #[command(flatten)]
        view: View,
    },
    /// The same as `hound gate`
    Gate(Box<gate::Args>),
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Sort {
    Flakiest,
    Failing,
    Slowest,
    Name,
}

#[derive(clap::Args)]
pub struct Inputs {
    /// Test reports and logs: files, directories or archives
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// Has no effect: a report's format is told from its content
    #[arg(long, hide = true)]
    test_runner: Option<String>,

    #[command(flatten)]
    state: StateArgs,

    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
pub struct View {
    /// Only the runs of the last N days [default: all that are kept]
    #[arg(long, value_name = "N", value_parser = at_least::<u32>(1))]
    window_days: Option<u32>,

    /// Only the runs on this branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// Only the runs in this environment
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,

    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,

    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    state: StateArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// One page with charts, which needs no network
    Html,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    match args.command.unwrap_or(Command::Stats { test: Vec::new(), view: args.view }) {
        Command::Backfill(args) => backfill::run(args),
        Command::Stats { test, view } | Command::History { test, view, .. }
            if view.format == Format::Html =>
        {
            view.page(|window| match test.is_empty() {
                true => Ok(window.tests("", Order::Flakiest, TESTS_ON_A_PAGE)?.into_inner()),
                false => {
                    Ok(TestList { total: 1, tests: vec![window.stats(&window.find(&test)?)?.into_inner()] })
                }
            })
        }
        Command::Gate(args) => gate::run(*args),
        Command::Import { retention_days, inputs } => import(inputs, retention_days),
        Command::Analyze { baseline_ref, window_days, json, inputs } => {
            analyze(inputs, baseline_ref, window_days, json)
        }
        Command::Stats { test, view } if test.is_empty() => {
            view.show(|it| it.overview(RANKED), render::insights::overview)
        }
        Command::Stats { test, view } => view.show(|it| it.stats(&it.find(&test)?), render::insights::stats),
        Command::History { test, limit, view } => {
            view.show(|it| it.history(&it.find(&test)?, limit), render::insights::history)
        }
        Command::Tests { suite_prefix, sort, limit, view } => {
            let order = match sort {
                Sort::Flakiest => Order::Flakiest,
                Sort::Failing => Order::Failing,
                Sort::Slowest => Order::Slowest,
                Sort::Name => Order::Name,
            };
            let list =
                |window: &Window| window.tests(suite_prefix.as_deref().unwrap_or_default(), order, limit);
            match view.format {
                Format::Html => view.page(|window| list(window).map(Redacted::into_inner)),
                _ => view.show(list, render::insights::tests),
            }
        }
        Command::Export { view } => {
            ensure!(
                view.format != Format::Html,
                "an export is JSON; `hound insights --format html` writes the page"
            );
            view.with_window(|window| export(window, view.file()?))
        }
    }
}

impl Inputs {
    fn request(self, baseline_ref: Option<String>) -> anyhow::Result<(Request, Config)> {
        let (config, project) = self.state.config.load_quietly()?;
        let checkout = checkout::Options {
            repo_dir: self.state.config.repo_dir.clone(),
            baseline_ref,
            ..Default::default()
        };
        Ok((
            results::request(self.paths, project, checkout, self.state.resolve(&config)?, self.run.into()),
            config,
        ))
    }
}

fn import(inputs: Inputs, retention_days: Option<u32>) -> anyhow::Result<Exit> {
    let (store, state) = inputs.state.open(Access::Write)?;
    let (mut request, config) = inputs.request(None)?;
    if let Some((state, days)) = request.state.as_mut().zip(retention_days) {
        state.retention.days = days;
    }
    let started = store::now();
    let answer = with_progress(|progress| insights::import(&request, &config, progress))?;
    answer.warnings.iter().for_each(console::warn);
    let (imported, location) = (answer.value, &state.location);
    let what =
        format!("{} of {}", count(imported.results as usize, "test result"), count(imported.runs, "run"));
    if store.runs(&RunFilter { since: started, ..RunFilter::default() })?.is_empty() {
        console::say(format_args!(
            "{location} already has these {what}; another run of the same files needs its own --run-id"
        ))?;
    } else {
        console::say(format_args!("recorded {what} in {location}"))?;
    }
    ensure!(!imported.incomplete, "an input is not whole, so its run is recorded as unfinished");
    Ok(Exit::Success)
}

fn analyze(
    inputs: Inputs,
    baseline_ref: Option<String>,
    days: Option<u32>,
    json: bool,
) -> anyhow::Result<Exit> {
    let (request, config) = inputs.request(baseline_ref)?;
    config.warnings().iter().for_each(console::warn);
    let answer = with_progress(|progress| insights::assess(&request, &config, days, progress))?;
    answer.warnings.iter().for_each(console::warn);
    let run = &answer.value;
    console::print(&if json { render::json(run) } else { render::insights::assessment(run) })?;
    if let Some((store, error)) = run.history_store.as_ref().zip(run.history_error.as_ref()) {
        bail!(Internal(format!("the store {store} {error}")));
    }
    Ok(Exit::Success)
}

impl View {
    fn with_window(&self, work: impl FnOnce(&Window) -> anyhow::Result<()>) -> anyhow::Result<Exit> {
        let (store, state) = self.state.open(Access::Read)?;
        if matches!(&state.location, Location::File(path) if !path.exists()) {
            console::warn(format_args!("there is no store at {} yet", state.location));
        }
        let since =
            self.window_days.map_or(0, |days| store::now().saturating_sub(DAY.saturating_mul(days.into())));
        let filter = RunFilter { since, branch: self.branch.clone(), environment: self.environment.clone() };
        let window = Window::open(&store, &filter, &state.policy)?;
        work(&window)?;
        window.emptiness().iter().for_each(console::note);
        Ok(Exit::Success)
    }

    fn show<T: Serialize>(
        self,
        ask: impl FnOnce(&Window) -> anyhow::Result<Redacted<T>>,
        text: fn(&Redacted<T>) -> String,
    ) -> anyhow::Result<Exit> {
        self.with_window(|window| {
            let answer = ask(window)?;
            self.write(&if self.json || self.format == Format::Json {
                render::json(&answer)
            } else {
                text(&answer)
            })
        })
    }

    fn page(&self, tests: impl FnOnce(&Window) -> anyhow::Result<TestList>) -> anyhow::Result<Exit> {
        self.with_window(|window| {
            self.write(&render::html::insights(&*window.trends(tests(window)?, RANKED)?))
        })
    }

    fn write(&self, text: &str) -> anyhow::Result<()> {
        self.file()?.map_or_else(
            || console::print(text),
            |path| console::write_file(path, &console::without_colour(text)),
        )
    }

    /// `None` for standard output.
    fn file(&self) -> anyhow::Result<Option<&Path>> {
        let path = self.output.as_deref().filter(|path| path.as_os_str() != "-");
        match path.filter(|path| is_database(path)) {
            Some(path) => bail!("{}: --output would overwrite a database", path.display()),
            None => Ok(path),
        }
    }
}

#[derive(Serialize)]
struct Exported<'a> {
    suite: &'a str,
    name: &'a str,
    file: &'a str,
    #[serde(flatten)]
    result: &'a ResultRow,
}

/// One document, with a result on each line, written as the store is read.
fn export(window: &Window, file: Option<&Path>) -> anyhow::Result<()> {
    let Some(path) = file else {
        return write_export(window, &mut io::stdout().lock(), "standard output");
    };
    let name = path.display().to_string();
    console::write_with(path, |file| write_export(window, file, &name))
}

fn write_export(window: &Window, out: &mut dyn Write, name: &str) -> anyhow::Result<()> {
    let (mut out, unwritable) = (BufWriter::new(out), || Internal(format!("cannot write {name}")));
    write!(out, "{{\"schema_version\": \"{EXPORT_VERSION}\", \"results\": [").with_context(unwritable)?;
    let mut separator = "";
    window.each_row(|test, result| {
        let row = serde_json::to_string(&Exported {
            suite: &test.suite,
            name: &test.name,
            file: &test.file,
            result,
        })?;
        write!(out, "{}\n{}", std::mem::replace(&mut separator, ","), escape::json(row))
            .with_context(unwritable)
    })?;
    writeln!(out, "\n]}}").and_then(|()| out.flush()).with_context(unwritable)
}

fn is_database(path: &Path) -> bool {
    let mut head = [0; SQLITE_MAGIC.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && head == SQLITE_MAGIC
}
