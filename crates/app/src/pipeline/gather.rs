//! The stage that reads every input, several at a time, and accounts for those that give no reading.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use hound_context::forge::is_url;
use hound_context::sidecar;
use hound_engine::{Log, Part, reconcile_reports};
use hound_ingest::{self as ingest, Input, InputError, Rejected, Skip};
use hound_util::sort::Order;
use hound_util::sync::lock;
use tracing::debug;

use super::setup::{Pipeline, ReadingSettings};
use super::{Request, captured, read};
use crate::history::Trace;
use crate::logs::surroundings::Surroundings;
use crate::render::some_of;

/// Skipped files that a warning names.
const LISTED_SKIPS: usize = 20;

/// How far the reading has come, for another thread to show.
#[derive(Default)]
pub struct Progress {
    pub(crate) read: Arc<AtomicU64>,
    total: OnceLock<u64>,
    pub(super) asks_model: OnceLock<()>,
}

impl Progress {
    pub fn bytes_read(&self) -> u64 {
        self.read.load(Ordering::Relaxed)
    }

    /// The reading is over, and the work waits for a model.
    pub fn is_asking_model(&self) -> bool {
        self.asks_model.get().is_some()
    }

    /// Unknown until the inputs are found, and whenever one is a pipe.
    pub fn bytes_total(&self) -> Option<u64> {
        self.total.get().copied()
    }
}

#[derive(Default)]
pub struct Gathered {
    /// In the order of the inputs.
    pub(crate) parts: Vec<Part>,
    /// The context file beside an input, by the input's name.
    pub(super) sidecars: HashMap<String, PathBuf>,
    /// What the store needs of an input, by its name.
    pub(crate) traces: HashMap<String, Trace>,
    pub(super) settings: ReadingSettings,
    pub(crate) problems: Problems,
}

/// What has gone wrong so far, which is not redacted, and what else travels beside the runs.
#[derive(Clone, Default)]
pub struct Problems {
    pub warnings: Vec<String>,
    pub bad_inputs: Vec<String>,
    pub internal_errors: Vec<String>,
    pub surroundings: Surroundings,
}

impl Pipeline<'_> {
    pub(super) fn gather(&self, progress: &Progress) -> Gathered {
        let (request, engine, baseline) = (self.request, &self.engine, self.baseline.as_ref());
        let mut gathered = gather_local(self, progress);
        self.remote.read(request, engine, baseline, progress, &mut gathered);
        Gathered { settings: self.settings.clone(), ..gathered }
    }
}

fn gather_local(pipeline: &Pipeline, progress: &Progress) -> Gathered {
    let (request, engine, baseline) = (pipeline.request, &pipeline.engine, pipeline.baseline.as_ref());
    let is_traced = pipeline.settings.is_traced;
    let local: Vec<_> = request.paths.iter().filter(|path| !is_url(path)).cloned().collect();
    let mut discoveries = ingest::discover_within(&local, !request.is_batch);
    if let Some(root) = &request.unnamed_root {
        discoveries.iter_mut().for_each(|found| found.name_from(root));
    }
    let inputs = discoveries
        .iter_mut()
        .enumerate()
        .flat_map(|(at, it)| it.inputs.drain(..).map(move |input| (at, input)));
    let inputs: Vec<_> = inputs.collect();
    if let Some(total) = inputs.iter().map(|(_, input)| input.size()).sum()
        && local.len() == request.paths.len()
        && !request.own_run
        && request.selected.is_empty()
    {
        progress.total.get_or_init(|| total);
    }

    let results = in_parallel(inputs, request.jobs, |(at, input): (usize, Input)| {
        let (name, path) = (input.name.clone(), input.path().map(PathBuf::from));
        let mut trace = is_traced.then(Trace::default);
        let read = || {
            let (opened, exit) = captured::open(input, &progress.read, trace.as_mut())?;
            read::read(opened, Log { name: &name, exit: exit.as_ref(), baseline }, engine, trace.as_mut())
        };
        let result = panic::catch_unwind(AssertUnwindSafe(read));
        (at, name, path, result, trace)
    });

    let (mut gathered, mut fruitful) = (Gathered::default(), HashSet::new());
    for (at, name, path, result, trace) in results {
        match result {
            Ok(Ok(reading)) => {
                gathered.traces.extend(trace.map(|trace| (name.clone(), trace)));
                gathered.sidecars.extend(path.and_then(|path| sidecar::beside(&path)).map(|it| (name, it)));
                gathered.parts.push(reading);
            }
            Ok(Err(error)) => {
                discoveries[at].rejected.push(Rejected { name, error });
                continue;
            }
            Err(_) => gathered.note_bug(&name),
        }
        fruitful.insert(at);
    }
    let mut rejected = Vec::new();
    for (at, found) in discoveries.into_iter().enumerate() {
        let explains = |it: &Rejected| it.name == found.name || !matches!(it.error, InputError::Skipped(_));
        let barren = !fruitful.contains(&at) && !found.overlaps && !found.rejected.iter().any(explains);
        rejected.extend(found.rejected);
        rejected.extend(barren.then_some(Rejected { name: found.name, error: InputError::NothingInside }));
    }
    let redundant = reconcile_reports(&mut gathered.parts);
    gathered.account_for(rejected, redundant, request);
    gathered
}

impl Gathered {
    pub(super) fn copy_for_gate(&self) -> Self {
        Self {
            parts: self.parts.clone(),
            sidecars: self.sidecars.clone(),
            traces: self.traces.iter().map(|(name, trace)| (name.clone(), trace.for_comparing())).collect(),
            settings: self.settings.clone(),
            problems: self.problems.clone(),
        }
    }

    pub(crate) fn note_bug(&mut self, input: &str) {
        self.problems
            .internal_errors
            .push(format!("{input}: reading it hit a bug in Hound; please report it"));
    }

    fn account_for(&mut self, rejected: Vec<Rejected>, mut summaries: Vec<String>, request: &Request) {
        let context_files = self.sidecars.values().chain(&request.context);
        let context_files: HashSet<_> =
            context_files.map(|it| it.strip_prefix(".").unwrap_or(it).to_owned()).collect();
        let (mut documents, mut links) = (Vec::new(), Vec::new());
        for Rejected { name, error } in rejected {
            debug!(input = name, "skipped: {error}");
            match error {
                InputError::Skipped(Skip::Unrelated) => {}
                InputError::Skipped(_) if context_files.contains(&PathBuf::from(&name)) => {}
                InputError::Skipped(Skip::Symlink) => links.push(name),
                InputError::Skipped(Skip::NotAReport) => documents.push(name),
                error => self.problems.bad_inputs.push(format!("{name}: {error}")),
            }
        }
        if self.parts.is_empty() && self.problems.bad_inputs.is_empty() {
            self.problems
                .bad_inputs
                .extend(documents.drain(..).map(|name| format!("{name}: {}", Skip::NotAReport)));
            let alone =
                |name| format!("{name}: only sums up a run; pass the reports that list its tests too");
            self.problems.bad_inputs.extend(summaries.drain(..).map(alone));
        }
        for (names, why) in [
            (documents, "neither a log nor a known report"),
            (summaries, "only sums up a run, and adds no failure"),
            (links, "links are not followed"),
        ] {
            self.problems.warnings.extend(
                (!names.is_empty()).then(|| format!("skipped {}: {why}", some_of(&names, LISTED_SKIPS))),
            );
        }
    }
}

/// Maps `work` over the items and keeps their order. A single item costs no thread.
pub fn in_parallel<T: Send, U: Send>(
    items: Vec<T>,
    jobs: Option<NonZeroUsize>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    if items.len() <= 1 {
        return items.into_iter().map(work).collect();
    }
    let jobs =
        jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get).min(items.len());
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || lock(&queue).next();
    let drain = || std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>();
    let mut results = thread::scope(|scope| {
        // If the system grants fewer threads, the rest do their share.
        let helpers: Vec<_> =
            (1..jobs).map_while(|_| thread::Builder::new().spawn_scoped(scope, drain).ok()).collect();
        let mut results = drain();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        results
    });
    results.order_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
