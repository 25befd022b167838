//! The change under test, which is read from Git only when a verdict asks about it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use hound_context::base_branch::BaseBranch;
use hound_context::checkout::{Diff, RemovedTests};
use hound_context::ci::CiJob;
use hound_history::triage::{Bearing, Change};
use hound_model::{KnownTest, RunContext, Subject, TestPlace};

/// Finds the change of each run.
pub enum Changes {
    /// The same for all, such as the one that a gate is given.
    Given(Rc<dyn Change>),
    InCheckout(Box<CheckoutChanges>),
}

pub struct CheckoutChanges {
    pub source: Rc<Source>,
    /// By the commits that a run names.
    pub known: RefCell<HashMap<[String; 3], Rc<dyn Change>>>,
}

pub struct Source {
    pub directory: PathBuf,
    pub baseline_ref: Option<String>,
    pub job: CiJob,
    pub branch: BaseBranch,
}

impl Changes {
    pub fn in_checkout(source: Source) -> Self {
        Self::InCheckout(Box::new(CheckoutChanges { source: source.into(), known: RefCell::default() }))
    }

    pub fn of(&self, run: &RunContext) -> Rc<dyn Change> {
        let checkout = match self {
            Self::Given(change) => return change.clone(),
            Self::InCheckout(checkout) => checkout,
        };
        let commits = [&run.commit_sha, &run.head_sha, &run.base_sha].map(String::clone);
        let make = || {
            let (source, run) = (checkout.source.clone(), run.clone());
            GitChange::lazy(move || {
                Diff::of_run(
                    &source.directory,
                    &run,
                    source.baseline_ref.as_deref(),
                    &source.job,
                    &source.branch,
                )
            })
        };
        checkout.known.borrow_mut().entry(commits).or_insert_with(make).clone()
    }
}

pub struct GitChange {
    read: Box<dyn Fn() -> Option<Diff>>,
    diff: OnceCell<Option<Diff>>,
    removed: OnceCell<RemovedTests>,
    bearings: RefCell<HashMap<Option<TestPlace>, Bearing>>,
}

impl GitChange {
    pub fn lazy(read: impl Fn() -> Option<Diff> + 'static) -> Rc<dyn Change> {
        let (diff, removed, bearings) = Default::default();
        Rc::new(Self { read: Box::new(read), diff, removed, bearings })
    }

    fn diff(&self) -> Option<&Diff> {
        self.diff.get_or_init(&self.read).as_ref()
    }

    fn removed(&self) -> &RemovedTests {
        self.removed.get_or_init(|| self.diff().map(Diff::removed_tests).unwrap_or_default())
    }
}

impl Change for GitChange {
    fn bearing_on(&self, subject: &Subject) -> Bearing {
        let Some(diff) = self.diff() else { return Bearing::NotExamined };
        // The tests of one file reach the same code.
        let key = subject.place.clone().map(|place| match place.file.is_empty() {
            true => place,
            false => TestPlace { name: String::new(), ..place },
        });
        let examine = || match diff.file_under(subject.place.as_ref()) {
            Some(file) => Bearing::Touches(file.to_owned()),
            None => Bearing::Unrelated,
        };
        self.bearings.borrow_mut().entry(key).or_insert_with(examine).clone()
    }

    fn starts_from(&self, commit: &str) -> bool {
        self.diff().is_some_and(|diff| diff.starts_from(commit))
    }

    fn file_that_adds(&self, host: &str) -> Option<String> {
        self.diff()?.file_that_adds(host).map(str::to_owned)
    }

    fn removes(&self, test: &KnownTest) -> bool {
        self.removed().includes(test)
    }

    fn removed_tests(&self) -> u64 {
        self.removed().count
    }
}
