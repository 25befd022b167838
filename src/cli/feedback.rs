//! `hound feedback`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use hound_app::eval::Case;
use hound_app::feedback::{about, case_of, summary};
use hound_app::investigate::run::check_ruling;
use hound_app::render::{self, count, escape};
use hound_history::store::{Access, Answer, Feedback, FeedbackOutcome, Review, Usefulness};
use hound_model::{Kind, Severity};
use hound_redact::Redactor;
use serde_json::json;

use super::options::{at_least, word};
use super::state::refuse_to_overwrite;
use super::state_args::StateArgs;
use super::{Exit, Internal, console, report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say how good a stored run's diagnosis was, or correct it
    Record(Box<Record>),
    /// Print the feedback, or make labelled cases of it for `hound eval`
    Export(Export),
}

#[derive(clap::Args)]
pub struct Record {
    /// A run's id as `hound runs` lists it, or the path of its directory
    #[arg(long, value_name = "RUN")]
    run_id: PathBuf,

    /// How much the diagnosis helped
    #[arg(long, value_enum, default_value_t)]
    usefulness: Usefulness,

    /// Whether the kind was right
    #[arg(long, value_enum, default_value_t, value_name = "ANSWER")]
    kind_correct: Answer,

    /// Whether the severity was right
    #[arg(long, value_enum, default_value_t, value_name = "ANSWER")]
    severity_correct: Answer,

    /// Whether the owner was right
    #[arg(long, value_enum, default_value_t, value_name = "ANSWER")]
    owner_correct: Answer,

    /// Whether it was rightly taken for a repeat, or not
    #[arg(long, value_enum, default_value_t, value_name = "ANSWER")]
    duplicate_correct: Answer,

    /// What came of it
    #[arg(long, value_enum, default_value_t, value_name = "OUTCOME")]
    actual_outcome: FeedbackOutcome,

    /// The hypothesis of `hound investigate` that the outcome is about
    #[arg(long, value_name = "ID")]
    hypothesis: Option<String>,

    /// The right kind
    #[arg(long, value_name = "KIND", value_parser = word::<Kind>)]
    actual_kind: Option<Kind>,

    /// The right severity
    #[arg(long, value_name = "SEVERITY", value_parser = severity)]
    actual_severity: Option<Severity>,

    /// The right owner
    #[arg(long, value_name = "OWNER")]
    actual_owner: Option<String>,

    /// The real cause, in your words
    #[arg(long, value_name = "TEXT")]
    root_cause_correction: Option<String>,

    /// A line of the log that shows the real cause; may be repeated
    #[arg(long, value_name = "N", value_parser = at_least::<u64>(1))]
    cause_line: Vec<u64>,

    /// Only a reviewed correction is shown when the failure recurs
    #[arg(long, value_enum, default_value_t, value_name = "STATUS")]
    review_status: Review,

    /// Who reviewed it
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,

    /// A ticket or run that confirms it
    #[arg(long, value_name = "ID")]
    validation_id: Option<String>,

    /// Anything else
    #[arg(long, value_name = "TEXT")]
    notes: Option<String>,

    #[command(flatten)]
    state: StateArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Json,
    Jsonl,
}

#[derive(clap::Args)]
pub struct Export {
    /// Write to this file instead of standard output; with --candidate-fixtures, to this directory unless it ends in .json or .jsonl
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// One list, or a record on each line
    #[arg(long, value_enum, default_value = "json")]
    format: Format,

    /// Leave out pending and rejected feedback
    #[arg(long)]
    reviewed_only: bool,

    /// Make a case for `hound eval` of each run whose feedback gives or confirms a cause or a kind
    #[arg(long)]
    candidate_fixtures: bool,

    #[command(flatten)]
    state: StateArgs,
}

fn severity(text: &str) -> anyhow::Result<Severity> {
    serde_json::from_value(text.into()).map_err(|_| anyhow!("expected critical, high, medium or low"))
}

pub fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Record(args) => record(*args)?,
        Command::Export(args) => export(&args)?,
    }
    Ok(Exit::Success)
}

fn record(args: Record) -> anyhow::Result<()> {
    let run = report::find(&args.state.runs.run_roots(), &args.run_id)?;
    let said = Feedback {
        usefulness: args.usefulness,
        kind_correct: args.kind_correct,
        severity_correct: args.severity_correct,
        owner_correct: args.owner_correct,
        duplicate_correct: args.duplicate_correct,
        actual_outcome: args.actual_outcome,
        actual_kind: args.actual_kind,
        actual_severity: args.actual_severity,
        actual_owner: args.actual_owner.unwrap_or_default(),
        root_cause_correction: args.root_cause_correction.unwrap_or_default(),
        review_status: args.review_status,
        reviewer: args.reviewer.unwrap_or_default(),
        validation_id: args.validation_id.unwrap_or_default(),
        hypothesis_id: args.hypothesis.unwrap_or_default(),
        notes: args.notes.unwrap_or_default(),
        cause_lines: args.cause_line,
        ..Feedback::default()
    };
    let (feedback, warning) = about(&run, said, |_| true)?;
    warning.iter().for_each(console::warn);
    let (store, state) = args.state.open(Access::Write)?;
    check_ruling(&store, &feedback)?;
    let feedback = Redactor::new(&state.policy).seal(feedback);
    store.add_feedback(&feedback)?;
    console::print(&render::json(&summary(feedback.into_inner())))
}

fn export(args: &Export) -> anyhow::Result<()> {
    let (store, state) = args.state.open(Access::Read)?;
    let (mut records, mut cases) = (Vec::new(), Vec::<(String, Option<Case>)>::new());
    store.each_feedback(|feedback| {
        let wanted = !args.reviewed_only || feedback.review_status == Review::Reviewed;
        if args.candidate_fixtures && (wanted || feedback.review_status == Review::Rejected) {
            // The last word on a run stands.
            let case = case_of(&feedback);
            let earlier = cases.iter().position(|(run, _)| *run == feedback.run_id);
            match earlier {
                Some(at) if case.is_some() || feedback.review_status == Review::Rejected => {
                    cases[at].1 = case
                }
                Some(_) => {}
                None => cases.push((feedback.run_id, case)),
            }
        } else if wanted {
            records.push(summary(feedback));
        }
        anyhow::Ok(())
    })?;
    let unlabelled = cases.iter().filter(|(_, case)| case.is_none()).count();
    if unlabelled > 0 {
        let why = "the feedback is rejected, gives no cause or kind, or is not about a log";
        console::warn(format_args!("no case for {}: {why}", count(unlabelled, "run")));
    }
    let cases: Vec<_> = cases.into_iter().filter_map(|(_, case)| case).collect();
    let is_document =
        |path: &Path| path.extension().is_some_and(|extension| extension == "json" || extension == "jsonl");
    if let Some(directory) = args.output.as_ref().filter(|path| args.candidate_fixtures && !is_document(path))
    {
        let written = fs::create_dir_all(directory)
            .and_then(|()| cases.iter().try_for_each(|case| case.write(directory)));
        written.with_context(|| Internal(format!("cannot write the cases to {}", directory.display())))?;
        return console::say(format_args!("wrote {} to {}", count(cases.len(), "case"), directory.display()));
    }
    records.extend(cases.iter().map(|case| json!(case)));
    let text = match args.format {
        Format::Json => render::json(&records),
        Format::Jsonl => records.iter().map(|record| escape::json(record.to_string()) + "\n").collect(),
    };
    match &args.output {
        Some(path) => refuse_to_overwrite(&state, path).and_then(|()| console::write_file(path, &text)),
        None => console::print(&text),
    }
}
