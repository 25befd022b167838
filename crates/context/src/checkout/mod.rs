//! What the project's Git checkout says about a failure: its files, their owners, and the commits to suspect.

mod base;
mod bearing;
mod clues;
pub mod codeowners;
mod diff;
mod evidence;
pub mod history;
mod impact;
pub mod imports;
pub mod manifests;
pub mod outline;
pub mod owners_file;
mod paths;
pub mod places;
pub mod reach;
mod removed_tests;
mod settings;
pub mod snapshot;
mod source;
mod suspects;
mod vocabulary;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hound_model::{Context, Diagnosis, Failure, GitContext, Kind, RunContext, TestImpact};
use hound_redact::Redactor;

pub use base::{Search, tested};
pub use bearing::is_prose;
pub use diff::Diff;
pub use removed_tests::RemovedTests;
pub use settings::TEST_SUPPORT;

use super::base_branch::BaseBranch;
use super::ci::CiJob;
use super::git::{self, Absent, Id, MAX_FILE_MIB, Repository};
use clues::Clues;
use codeowners::CodeOwners;
use history::History;
use places::{Place, Role};
use reach::Reach;
use snapshot::Snapshot;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// `None` is the current directory.
    pub repo_dir: Option<PathBuf>,
    pub baseline_ref: Option<String>,
    /// Source lines may go into the report.
    pub source_context: bool,
    /// Nothing of the repository may go into the report.
    pub is_off_limits: bool,
}

/// Opens the repository for the first red run that names something to look for, and keeps what it has read.
pub struct Checkout<'a> {
    options: Options,
    job: &'a CiJob,
    branch: BaseBranch,
    root: OnceCell<Option<PathBuf>>,
    repository: OnceCell<Result<Rc<Repository>, String>>,
    /// By the commit that was tested.
    views: RefCell<HashMap<Id, Rc<View>>>,
}

struct View {
    snapshot: Snapshot,
    owners: OnceCell<CodeOwners>,
    /// By the run's `base_sha`.
    histories: RefCell<HashMap<String, Rc<History>>>,
}

impl<'a> Checkout<'a> {
    /// `job` is the CI job that Hound runs in.
    pub fn new(options: Options, job: &'a CiJob, branch: BaseBranch) -> Self {
        Self {
            options,
            job,
            branch,
            root: OnceCell::new(),
            repository: OnceCell::new(),
            views: RefCell::default(),
        }
    }

    /// Adds to the failure and its context. A repository that has nothing to do with the log adds nothing.
    pub fn describe(
        &self,
        diagnosis: &mut Diagnosis,
        context: &mut Context,
        redactor: &mut Redactor,
    ) -> Option<TestImpact> {
        if self.options.is_off_limits
            || diagnosis.failure.kind == Kind::None
            || !names_anything(&diagnosis.failure)
        {
            return None;
        }
        let (view, missing) = match self.view(&context.run) {
            Ok(found) => found,
            Err(note) => {
                let matters = self.was_asked_for() || self.seems_related(&diagnosis.failure);
                context.git = matters.then(|| GitContext { notes: vec![note], ..GitContext::default() });
                return None;
            }
        };
        let (snapshot, start) = (&view.snapshot, self.start(view.snapshot.repository.root()));
        let blameless = is_blameless(diagnosis);
        let failure = &mut diagnosis.failure;
        snapshot.take_unread();
        for other in &mut failure.others {
            places::locate(other, snapshot, &start);
        }
        let places = places::locate(failure, snapshot, &start);
        let code =
            places.first().and_then(|place| Some(snapshot.text(&place.path)?.line(place.line?)?.to_owned()));
        let clues = Clues::of(failure, &code.unwrap_or_default());
        // With no file in common, only a commit that touched what the error names shows a connection.
        let may_be_related =
            !blameless && missing.is_none() && !places::points_at_files(failure) && names_dependency(&clues);
        if places.is_empty() && !may_be_related {
            return None;
        }

        let history = self.history(&view, &context.run);
        let reach = reach_of(failure.kind, snapshot, &places);
        if !blameless && missing.is_none() {
            let is_named =
                self.options.repo_dir.is_some() || self.was_asked_for() || !context.run.commit_sha.is_empty();
            let is_confirmed = is_named || places::is_confirmed(failure, snapshot, &places);
            let (kind, places, history) = (failure.kind, &places, &history);
            context.suspects = suspects::SuspectSearch {
                snapshot,
                history,
                kind,
                places,
                reach: &reach,
                clues: &clues,
                vocabulary: &vocabulary::Vocabulary::of(failure, snapshot, places),
                is_confirmed,
            }
            .suspects();
        }
        if places.is_empty() && context.suspects.is_empty() && !self.was_asked_for() {
            return None;
        }
        context.owners = owners(view.owners(&context.run), &places);
        let impact = self
            .options
            .source_context
            .then(|| add_source(&view, &history, &places, &reach, context, redactor));
        let mut git = summary(snapshot, &history, &places);
        if !blameless {
            git.notes = notes(snapshot, &history, &reach, missing);
        }
        context.git = Some(git);
        impact
    }

    fn was_asked_for(&self) -> bool {
        self.options.baseline_ref.is_some() || self.options.source_context
    }

    fn directory(&self) -> &Path {
        self.options.repo_dir.as_deref().unwrap_or(Path::new("."))
    }

    fn root(&self) -> Option<&Path> {
        self.root.get_or_init(|| git::checkout_around(self.directory())).as_deref()
    }

    /// Where Hound was pointed, from the top of the checkout.
    fn start(&self, root: &Path) -> String {
        let directory = self.directory().canonicalize().unwrap_or_default();
        directory.strip_prefix(root).map(|it| it.to_string_lossy().replace('\\', "/")).unwrap_or_default()
    }

    /// For a repository that cannot be opened: whether some tail of a path in the failure exists in it.
    fn seems_related(&self, failure: &Failure) -> bool {
        let frames = failure.stacktrace.iter().filter(|it| !it.library).map(|it| &it.file);
        let mut files = frames.chain(failure.location.iter().map(|it| &it.file));
        let exists_in = |root: &Path, file: &str| {
            let parts: Vec<_> =
                file.split(['/', '\\', ':']).filter(|part| !["", ".", ".."].contains(part)).collect();
            (0..parts.len()).any(|from| root.join(parts[from..].join("/")).symlink_metadata().is_ok())
        };
        self.root().is_some_and(|root| files.any(|file| exists_in(root, file)))
    }

    /// The files that the run saw, with the name of its commit if that is missing. The error is a note.
    fn view(&self, run: &RunContext) -> Result<(Rc<View>, Option<String>), String> {
        let open = || {
            let root = self.root().ok_or("there is no Git repository here; name one with --repo-dir")?;
            Repository::open(root).map(Rc::new).map_err(|error| error.to_string())
        };
        let repository = self.repository.get_or_init(open).clone()?;
        let checked_out = repository.resolve("HEAD").ok_or("the repository has no commit yet")?;
        let tested = base::tested(&repository, &checked_out, run);
        let missing = tested.as_ref().err().map(|name| name.to_string());
        let head = tested.unwrap_or_else(|_| checked_out.clone());
        if let Some(view) = self.views.borrow().get(&head.id) {
            return Ok((view.clone(), missing));
        }
        let snapshot = Snapshot::new(repository, head.clone(), head.id == checked_out.id)
            .map_err(|_| history::PARTIAL)?;
        let view = Rc::new(View { snapshot, owners: OnceCell::new(), histories: RefCell::default() });
        self.views.borrow_mut().insert(head.id.clone(), view.clone());
        Ok((view, missing))
    }

    fn history(&self, view: &View, run: &RunContext) -> Rc<History> {
        let read = || {
            let (snapshot, mut notes) = (&view.snapshot, Vec::new());
            let mut search = base::Search {
                repository: &snapshot.repository,
                head: &snapshot.head,
                job: self.job,
                branch: &self.branch,
                notes: &mut notes,
            };
            let base = search.base(self.options.baseline_ref.as_deref(), run);
            Rc::new(History::read(snapshot, base, notes))
        };
        view.histories.borrow_mut().entry(run.base_sha.clone()).or_insert_with(read).clone()
    }
}

impl View {
    fn owners(&self, run: &RunContext) -> &CodeOwners {
        self.owners.get_or_init(|| owners_file::read(&self.snapshot, &run.provider))
    }
}

fn names_anything(failure: &Failure) -> bool {
    places::points_at_files(failure)
        || !failure.failed_tests.is_empty()
        || failure.others.iter().any(places::points_at_files)
        || failure.excerpt.iter().any(|line| !clues::paths_in(&line.text).is_empty())
        || names_dependency(&Clues::of(failure, ""))
}

fn names_dependency(clues: &Clues) -> bool {
    !clues.packages.is_empty() || !clues.modules.is_empty() || clues.thrower.is_some()
}

/// These show no place in the code that a commit could be tied to.
pub(super) fn is_blameless(diagnosis: &Diagnosis) -> bool {
    use Kind::*;
    diagnosis.retry_advised
        || matches!(
            diagnosis.failure.kind,
            Flaky | Cancelled | RunnerLost | DiskFull | ApiRateLimited | QuotaExceeded
        )
}

fn reach_of(kind: Kind, snapshot: &Snapshot, places: &[Place]) -> Reach {
    use Kind::*;
    match kind {
        LintFailure | FormatFailure | BrokenLink | SecurityFinding => Reach::default(),
        CompilationError | TypeError | ImportError | BuildFailure => reach::reach(snapshot, places, false),
        _ => reach::reach(snapshot, places, true),
    }
}

/// Those of the most telling file that has any.
fn owners(codeowners: &CodeOwners, places: &[Place]) -> Vec<String> {
    let has_own = places.iter().any(|place| place.role != Role::Named);
    let telling = places.iter().filter(|place| place.role != Role::Named || !has_own);
    telling.map(|place| codeowners.of(&place.path)).find(|owners| !owners.is_empty()).unwrap_or_default()
}

fn add_source(
    view: &View,
    history: &History,
    places: &[Place],
    reach: &Reach,
    context: &mut Context,
    redactor: &mut Redactor,
) -> TestImpact {
    let (snapshot, impact) = (&view.snapshot, impact::impact(&view.snapshot, places, reach));
    let reader = source::Reader { snapshot, history, owners: view.owners(&context.run) };
    let with_lines: Vec<_> = places.iter().filter(|place| place.line.is_some()).collect();
    for place in with_lines.iter().take(source::MAX_PLACES) {
        let Some(mut evidence) = reader.evidence(place, redactor) else { continue };
        evidence.related_tests = impact.tests_of(&place.path);
        context.source_evidence.push(evidence);
    }
    if let Some(last) = context.source_evidence.last_mut().filter(|_| with_lines.len() > source::MAX_PLACES) {
        let more = format!("{} more places are not shown", with_lines.len() - source::MAX_PLACES);
        last.uncertainty = format!("{}; {more}", last.uncertainty).trim_start_matches("; ").to_owned();
    }
    impact.report(snapshot, history, places, reach)
}

fn summary(snapshot: &Snapshot, history: &History, places: &[Place]) -> GitContext {
    let own = places.iter().filter(|place| place.role != Role::Named);
    let mut changed_files: Vec<_> = own.map(|place| place.path.clone()).collect();
    changed_files.sort();
    changed_files.dedup();
    changed_files.retain(|path| history.has_changed(snapshot, path));
    GitContext {
        head_sha: snapshot.head.id.clone(),
        base_sha: history.base.commit.id.clone(),
        base_source: Some(history.base.source),
        changed_files,
        notes: Vec::new(),
    }
}

/// What could not be examined, and how to get it.
fn notes(snapshot: &Snapshot, history: &History, reach: &Reach, missing: Option<String>) -> Vec<String> {
    if let Some(name) = missing {
        return vec![format!(
            "the run tested {name}, which is not in this repository, so no commit is suspected; \
             fetch it with `git fetch origin {name}`"
        )];
    }
    let mut notes = history.notes();
    for (path, why) in snapshot.take_unread() {
        let note = match why {
            Absent::NotFetched => history::PARTIAL.to_owned(),
            Absent::TooLarge => format!("{path} is above {MAX_FILE_MIB} MiB and was not read"),
        };
        notes.extend((!notes.contains(&note)).then_some(note));
    }
    let cut = || {
        format!("only the nearest {} definitions that the failing code uses were compared", reach.uses.len())
    };
    notes.extend(reach.is_cut_short.then(cut));
    notes
}
