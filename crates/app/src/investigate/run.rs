//! From a run to its inquiry, and from a stored inquiry to one of its nodes.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_history::store::{Access, Feedback, FeedbackOutcome, Store};
use hound_ingest as ingest;
use hound_model::inquiry::{EvidenceGraph, Inquiry, LoadedNode, Progress};
use hound_model::inquiry_journal::{Entry, Event};
use hound_model::{Report, SourceClass, Verification};
use hound_redact::{Redacted, Redactor};
use hound_util::sort::Order;

use crate::investigate::{CardSet, Case, Journal, Member, Panel, Session, SourceTree, Stop, log_cards};
use crate::llm::{Client, Model, Settings};
use crate::pipeline::Request;
use crate::render::{self, Run};
use crate::runs::stored_runs;
use crate::trust::TrustPolicy;

const FROM_FORK: &str =
    "the input comes from a fork, so no source was read, no model was asked and no history was used";
const SOURCE_IS_CLOSED: &str = "source.send_to_llm is off: models see the log and the names in the graph, but no source, \
    so they derive no intent and rule on nothing. Turn it on in your own configuration or with --config";

pub struct InquiryRequest<'a> {
    pub run: &'a Run,
    /// Where the incident's earlier runs may be.
    pub run_roots: &'a [PathBuf],
    /// What the user knows, which makes the models plan again.
    pub notes: &'a [String],
    /// Acts for every model, in place of the model itself.
    pub scout_model: Option<&'a str>,
    pub rounds: u32,
    /// Takes the report whenever it has grown, so that an inquiry that is killed leaves one.
    pub checkpoint: &'a dyn Fn(&Redacted<Inquiry>) -> anyhow::Result<()>,
    /// Is told what is going on.
    pub progress: &'a dyn Fn(&str),
}

/// `request` says where the repository and the store are, and which models to ask.
pub fn investigate(
    brief: &InquiryRequest,
    request: &Request,
    config: &Config,
) -> anyhow::Result<Redacted<Inquiry>> {
    let (job, report) = (CiJob::detect(), &*brief.run.report);
    ensure!(report.failed(), "{}: nothing failed, so there is nothing to investigate", report.meta.log_file);
    ensure!(!report.triage.dedup_key.is_empty(), "{} names no incident; analyze its log again", brief.run.id);
    let from_fork = Some(report.meta.trust.source_class).filter(|it| *it == SourceClass::ForkPr);
    let trust =
        TrustPolicy::resolve(from_fork.or(request.source_class), request.allow_unredacted, config, &job)?;
    let is_trusted = trust.source_class != SourceClass::ForkPr;
    let panel = if is_trusted { panel(brief, request, config)? } else { None };
    // What a model may read is always redacted.
    let policy = if panel.is_some() { config.redaction_policy()? } else { trust.working_policy(config)? };
    let policy = policy.with_values(&request.secrets);
    let mut redactor = Redactor::new(&policy);
    // This also keeps the numbers of the report's own placeholders from being given out again.
    let report = &*redactor.seal(report.clone());

    let directory = request.checkout.repo_dir.as_deref().unwrap_or(Path::new("."));
    let baseline_ref = request.checkout.baseline_ref.as_deref();
    let library = match is_trusted {
        true => SourceTree::open(
            directory,
            baseline_ref,
            report,
            &job,
            &request.labels.base(config),
            redactor.clone(),
        )
        .map_err(|why| format!("no source was read: {why}")),
        false => Err(FROM_FORK.to_owned()),
    };
    let log = log_cards(report, reopen(report, &request.paths), &mut redactor);
    let mut card_set = CardSet::new(report, log, library.as_ref().ok());
    card_set.notes.extend(library.as_ref().map_or_else(|why| vec![why.clone()], SourceTree::notes));
    let library = library.as_ref().ok();

    // What a trusted run has read of the source is not for a fork's job to print.
    let state = request.state.as_ref().filter(|_| is_trusted);
    let store = state.map(|state| state.open(Access::Write)).transpose()?;
    let (store, key) = (store.as_ref().map(|store| (store, &policy)), &report.triage.dedup_key);
    let commit = library.map_or(&*report.context.run.commit_sha, SourceTree::commit);
    let mut feedback = Vec::new();
    if let Some((store, policy)) = store {
        if library.is_some() || store.graph(key)?.is_none() {
            store.save_graph(key, commit, &Redactor::new(policy).seal(card_set.graph.clone()))?;
        }
        feedback = store.feedback_on(key)?;
    }
    let journal = Journal::open(key, commit, store)?;
    let verifications = verifications(brief.run, &journal, brief.run_roots);
    let mut case = Case { run_id: &brief.run.id, report, library, card_set, journal, feedback };
    let notes: Vec<_> = brief.notes.iter().map(|note| redactor.scrub(note)).collect();
    case.open(verifications, &notes)?;
    let inquiry = match &panel {
        Some(panel) => consult(&mut case, panel, brief, &redactor)?,
        None => case.report(Progress::Offline, "", &[]),
    };
    let inquiry = redactor.seal(inquiry);
    let inquiry = if policy.is_reversible() { redactor.reveal(&inquiry) } else { inquiry };
    (brief.checkpoint)(&inquiry)?;
    Ok(inquiry)
}

/// `None` when no model is to be asked.
fn panel(brief: &InquiryRequest, request: &Request, config: &Config) -> anyhow::Result<Option<Panel>> {
    let Some(settings) = Settings::resolve(&request.llm, config)? else {
        ensure!(
            request.llm.offline || brief.scout_model.is_none(),
            "--scout-model needs a strategist: add --model"
        );
        return Ok(None);
    };
    let (budget, mut redactor) = (request.budget(config)?, Redactor::new(&config.redaction_policy()?));
    let mut member = |model: Model| {
        anyhow::Ok(Member { name: redactor.scrub(&model.id()), client: Client::new(model, budget.clone())? })
    };
    let (mut models, mut seen) = (settings.models()?, HashSet::new());
    models.retain(|model| seen.insert(model.id()));
    Ok(Some(Panel {
        members: models.into_iter().map(&mut member).collect::<Result<_, _>>()?,
        scout: brief.scout_model.map(|name| member(settings.model(name)?)).transpose()?,
        rounds: brief.rounds,
        may_read_source: config.flag("source.send_to_llm").unwrap_or(false),
    }))
}

fn consult(
    case: &mut Case,
    panel: &Panel,
    brief: &InquiryRequest,
    redactor: &Redactor,
) -> anyhow::Result<Inquiry> {
    if !panel.may_read_source {
        (brief.progress)(SOURCE_IS_CLOSED);
        case.card_set.notes.push(SOURCE_IS_CLOSED.to_owned());
    }
    let names: Vec<_> = panel.members.iter().chain(&panel.scout).map(|member| member.name.clone()).collect();
    let before_asking = |case: &Case, model: &str, task: &str| {
        (brief.progress)(&format!("{model}: {task}"));
        // The last checkpoint says what is wrong, if anything is.
        let _ = (brief.checkpoint)(&redactor.clone().seal(case.report(
            Progress::Partial,
            "it was interrupted, or is still running",
            &names,
        )));
    };
    let mut session = Session {
        case: &mut *case,
        panel,
        redactor: redactor.clone(),
        before_asking: &before_asking,
        failures: 0,
    };
    let (progress, stopped) = match (session.run(), session.failures) {
        (Err(Stop::Store(error)), _) => return Err(error.into()),
        (Err(stop), _) => (Progress::Partial, stop.to_string()),
        (Ok(()), 0) => (Progress::Complete, String::new()),
        (Ok(()), failures) => {
            (Progress::Partial, format!("{} got no usable answer", render::count(failures, "question")))
        }
    };
    Ok(case.report(progress, &stopped, &names))
}

/// The log, if it can be read a second time.
fn reopen(report: &Report, given: &[PathBuf]) -> Option<impl Read> {
    let name = &report.meta.log_file;
    let mut paths = [PathBuf::from(name)].into_iter().chain(given.iter().cloned()).filter(|it| it.is_file());
    let input = paths.find_map(|path| {
        ingest::discover(&[path]).pop()?.inputs.into_iter().find(|input| input.name == *name)
    })?;
    Some(input.open(&Arc::default()).ok()?.reader)
}

/// Oldest first, of this run and of earlier ones of the same commit.
fn verifications(run: &Run, journal: &Journal, roots: &[PathBuf]) -> Vec<Verification> {
    let earlier = journal.current().filter_map(|entry| match &entry.event {
        Event::Began { run_id } if *run_id != run.id => {
            stored_runs::locate(roots, Path::new(run_id)).and_then(|file| stored_runs::load(&file)).ok()
        }
        _ => None,
    });
    let same = earlier.filter(|earlier| earlier.triage.dedup_key == run.report.triage.dedup_key);
    let mut found: Vec<_> =
        same.filter_map(|it| it.verification).chain(run.report.verification.clone()).collect();
    found.order_by(|a, b| a.verified_at.cmp(&b.verified_at));
    found
}

/// Feedback that names a hypothesis must name one of its incident's, and be for it or against it.
pub fn check_ruling(store: &Store, feedback: &Feedback) -> anyhow::Result<()> {
    use FeedbackOutcome::*;
    let id = &feedback.hypothesis_id;
    if id.is_empty() {
        return Ok(());
    }
    ensure!(
        matches!(feedback.actual_outcome, RootCauseConfirmed | AlternativeCause | FalsePositive),
        "--hypothesis needs --actual-outcome root_cause_confirmed, alternative_cause or false_positive"
    );
    let is_it = |entry: &Entry| matches!(&entry.event, Event::Found(claim) if claim.hypothesis_id == *id);
    ensure!(
        store.journal(&feedback.dedup_key)?.iter().any(is_it),
        "the inquiry into {} has no hypothesis {id}",
        feedback.run_id
    );
    Ok(())
}

/// The graph and cards of the last inquiry into an incident, with what models have added.
pub fn stored_graph(
    store: &Store,
    policy: &hound_redact::Policy,
    dedup_key: &str,
) -> anyhow::Result<Redacted<EvidenceGraph>> {
    let missing = || "this failure has no stored inquiry; run `hound investigate` on it first";
    let (commit, mut graph) = store.graph(dedup_key)?.with_context(missing)?;
    let journal = store.journal(dedup_key)?;
    crate::investigate::extend(&mut graph, journal.iter().filter(|it| it.commit == commit), |_, _| true);
    Ok(Redactor::new(policy).seal(graph))
}

/// A node by its id or its label. The error for an unknown one lists them all.
pub fn node_of(graph: &Redacted<EvidenceGraph>, name: &str) -> anyhow::Result<Redacted<LoadedNode>> {
    let mut labelled = graph.nodes.iter().filter(|node| node.label == name);
    let node = graph.node(name).or_else(|| labelled.next().filter(|_| labelled.next().is_none()));
    let listing = || {
        let rows = graph.nodes.iter().map(|node| [node.id.clone(), node.label.clone()]);
        format!(
            "no single node is called {name}; these are the nodes:\n{}",
            render::table(["ID", "LABEL"], rows)
        )
    };
    let loaded = node.and_then(|node| graph.load(&node.id)).with_context(listing)?;
    Ok(graph.map(|_| loaded))
}
