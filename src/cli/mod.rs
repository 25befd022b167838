//! The command line: one file for each subcommand, each a thin adapter.

mod analysis_args;
mod analyze;
mod backfill;
mod batch;
mod ci;
mod clean;
#[cfg(feature = "server")]
mod client;
mod completions;
mod config;
mod console;
mod delivery;
mod doctor;
mod eval;
mod exit;
mod feedback;
mod format;
mod gate;
#[cfg(all(test, feature = "keyring", feature = "mcp", feature = "server", feature = "tui"))]
mod generated_docs;
mod github_output;
mod help;
mod incidents;
mod init;
mod insights;
#[cfg(feature = "mcp")]
mod integrations;
mod investigate;
#[cfg(feature = "tui")]
mod launcher;
mod log;
#[cfg(feature = "mcp")]
mod mcp;
mod model_args;
mod models;
mod options;
mod progress;
#[cfg(feature = "tui")]
mod prompt;
mod proof_job;
mod providers;
mod quarantine;
mod redact;
mod report;
mod rules;
mod run;
mod runs;
mod schema;
mod send;
#[cfg(feature = "server")]
mod serve;
mod state;
mod state_args;
#[cfg(feature = "tui")]
mod tui;
mod verbose;
mod verify;
mod why;

use std::process::ExitCode;
#[cfg(unix)]
use std::sync::{Arc, atomic::AtomicBool};

use clap::{Parser, Subcommand};

use exit::{Exit, Internal};

/// Says why a CI job is red: what failed, why, and what to do next.
#[derive(Parser)]
#[command(name = "hound", version, max_term_width = 110)]
struct Cli {
    /// Say on standard error what each stage read, decided and skipped; twice for more [env: HOUND_LOG]
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Say why a pull request, a branch or a run on GitHub or GitLab is red
    Why(why::Args),
    /// Find the cause of a failure in logs and test reports
    Analyze(analyze::Args),
    /// Analyze in GitHub Actions or GitLab CI, and publish the answer there
    Ci(ci::Args),
    /// Analyze the files of one directory, and write a summary and the usage of models
    Batch(batch::Args),
    /// Run a command and keep its log; with --prove, show whose fault a failure is
    Log(log::Args),
    /// Run the project's test, build or lint command, as `log` would
    Run(run::Args),
    /// Prove which commit caused a stored run's failure, or that a patch mends it
    Verify(verify::Args),
    /// Trace a hard failure from its symptom to its cause, with or without models
    Investigate(Box<investigate::Args>),
    /// Browse the failures, their logs and the history on a full screen
    #[cfg(feature = "tui")]
    Console(tui::Args),
    /// Type commands at a prompt, with completion and history
    #[cfg(feature = "tui")]
    Cli,
    /// List the stored runs, newest first
    #[command(visible_alias = "results")]
    Runs(runs::Args),
    /// Print a stored run again
    Report(report::Args),
    /// Remove the stored runs, and nothing else
    Clean(clean::Args),
    /// List, inspect and invalidate the failures that Hound remembers
    #[command(subcommand)]
    Incidents(incidents::Command),
    /// List and settle what was sent to trackers and chat
    #[command(subcommand)]
    Delivery(delivery::Command),
    /// Record and export what people say of a diagnosis
    #[command(subcommand)]
    Feedback(feedback::Command),
    /// Export, merge and prune the store
    #[command(subcommand)]
    State(state::Command),
    /// Pass, warn or block a change by its tests, coverage and findings
    Gate(Box<gate::Args>),
    /// Show which tests are flaky, failing or slow, and fill the history
    Insights(Box<insights::Args>),
    /// Set a flaky test aside for a while, so that the gate lets it through
    #[command(subcommand)]
    Quarantine(quarantine::Command),
    /// Analyze logs and reports that arrive over HTTP
    #[cfg(feature = "server")]
    Serve(Box<serve::Args>),
    /// Submit a log or report to a server, and follow the job
    #[cfg(feature = "server")]
    #[command(subcommand)]
    Client(client::Command),
    /// Copy a file or standard input to standard output, without its secrets
    Redact(redact::Args),
    /// Serve a coding agent over the Model Context Protocol, on standard input and output
    #[cfg(feature = "mcp")]
    Mcp(mcp::Args),
    /// Find coding agents, and add Hound's server and skill to them
    #[cfg(feature = "mcp")]
    #[command(subcommand)]
    Integrations(integrations::Command),
    /// Create .hound.yml, and offer a policy and a CI workflow
    Init(init::Args),
    /// Show, check or change the configuration
    #[command(subcommand)]
    Config(config::Command),
    /// List, show and test the rules, built in and your own
    Rules(rules::Args),
    /// List the providers of language models, and keep their keys
    Providers(providers::Args),
    /// List a provider's models
    Models(models::Args),
    /// Score the diagnosis on labelled logs
    Eval(eval::Args),
    /// Check that Hound can work here
    Doctor(doctor::Args),
    /// Print the JSON Schema of report.json
    Schema,
    /// Print the completion script for a shell
    Completions(completions::Args),
}

impl Command {
    /// An error means bad usage or input, unless it is marked [`Internal`].
    fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Why(args) => why::run(args),
            Self::Analyze(args) => analyze::run(args),
            Self::Ci(args) => ci::run(args),
            Self::Batch(args) => batch::run(args),
            Self::Log(args) => log::run(args),
            Self::Run(args) => run::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Investigate(args) => investigate::run(*args),
            #[cfg(feature = "tui")]
            Self::Console(args) => tui::run(args),
            #[cfg(feature = "tui")]
            Self::Cli => prompt::run(),
            Self::Runs(args) => runs::run(args),
            Self::Report(args) => report::run(args),
            Self::Clean(args) => clean::run(args),
            Self::Incidents(command) => incidents::run(command),
            Self::Delivery(command) => delivery::run(command),
            Self::Feedback(command) => feedback::run(command),
            Self::State(command) => state::run(command),
            Self::Gate(args) => gate::run(*args),
            Self::Insights(args) => insights::run(*args),
            Self::Quarantine(command) => quarantine::run(command),
            #[cfg(feature = "server")]
            Self::Serve(args) => serve::run(*args),
            #[cfg(feature = "server")]
            Self::Client(command) => client::run(command),
            Self::Redact(args) => redact::run(args),
            #[cfg(feature = "mcp")]
            Self::Mcp(args) => mcp::run(args),
            #[cfg(feature = "mcp")]
            Self::Integrations(command) => integrations::run(command),
            Self::Init(args) => init::run(args),
            Self::Config(command) => config::run(command),
            Self::Rules(args) => rules::run(args),
            Self::Providers(args) => providers::run(args),
            Self::Models(args) => models::run(args),
            Self::Eval(args) => eval::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Schema => schema::run(),
            Self::Completions(args) => completions::run(args),
        }
    }
}

fn start() -> anyhow::Result<Exit> {
    #[cfg(feature = "tui")]
    if launcher::is_wanted() {
        return launcher::run();
    }
    let Cli { verbose, command } = exit::parse_arguments()?;
    verbose::start(verbose)?;
    command.run()
}

/// Runs `hound` with the arguments of this process.
pub fn main() -> ExitCode {
    // With a handler, a limit on the size of files is an error in writing, and not the end of the process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::<AtomicBool>::default());
    std::panic::set_hook(Box::new(exit::report_panic));
    // Beside the parsing of the arguments, which takes as long.
    if std::env::args_os().nth(1).is_some_and(|command| command == "analyze") {
        let _ = std::thread::Builder::new().spawn(hound_engine::rules::RuleSet::warm_up);
    }
    match std::panic::catch_unwind(start) {
        Ok(result) => result.unwrap_or_else(|error| exit::report(&error)).into(),
        Err(_) => Exit::Internal.into(),
    }
}
