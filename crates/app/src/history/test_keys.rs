//! Finds a failed test in the store, and never a namesake of it.
//!
//! A test's failure is stored under a key: its fingerprint, then the digest of its [`Identity`]. A log and a report
//! spell that identity differently, so a test takes over a stored key that agrees with its own.
//!
//! A key that is a bare fingerprint comes from a release that did not tell namesakes apart. It is taken over only
//! if the ids stored with it show that every such failure was this test's.

use std::collections::{HashMap, HashSet};
use std::env;

use hound_engine::{Identity, TestName};
use hound_history::store::{Store, StoreError};
use hound_model::{FailedTest, KnownTest, SHARED_DIGITS, TestCase, TestId};

use super::trace::{TestIds, spelled};

pub struct TestKeys<'a> {
    own: &'a TestIds,
    /// The stored tests that may be spellings of the run's failed ones.
    stored: TestIds,
    names: HashMap<TestId, Identity>,
    /// By the start of their fingerprint: each key with the tests that have failed under it.
    keys: HashMap<String, HashMap<String, Vec<Option<TestId>>>>,
    /// The run's failed tests, by the start of their fingerprint.
    failed: HashMap<&'a str, HashSet<String>>,
    checkout: String,
}

impl<'a> TestKeys<'a> {
    /// `own` has the ids that the run's reports give to `tests`.
    pub fn read(store: &Store, tests: &[&'a FailedTest], own: &'a TestIds) -> Result<Self, StoreError> {
        let (stored, names, keys, failed) = Default::default();
        let mut found = Self { own, stored, names, keys, failed, checkout: String::new() };
        if tests.is_empty() {
            return Ok(found);
        }
        found.checkout = checkout();
        for known in store.tests_like(tests.iter().map(|test| &*test.name))? {
            let KnownTest { id, suite, name, file } = known;
            let test = spelled(TestName::of_case(&TestCase { suite, name, file, ..TestCase::default() }));
            found.names.insert(id, found.identity(&test));
            found.stored.insert(&test, id);
        }
        for test in tests {
            let digest = found.identity(test).digest().to_string();
            found.failed.entry(start(&test.fingerprint)).or_default().insert(digest);
        }
        let starts: Vec<_> = found.failed.keys().copied().collect();
        for (key, test) in store.keys_starting_with(&starts)? {
            found.keys.entry(start(&key).to_owned()).or_default().entry(key).or_default().push(test);
        }
        Ok(found)
    }

    fn identity(&self, test: &FailedTest) -> Identity {
        Identity::of_failed(test).within(&self.checkout)
    }

    /// The ids under which the test's results count. The first is the one to record it under.
    pub fn ids(&self, test: &FailedTest) -> Vec<TestId> {
        let identity = self.identity(test);
        let is_own = |id: &TestId| self.names.get(id).is_none_or(|stored| stored.agrees(&identity));
        let mut ids = self.own.of(test);
        if ids.is_empty() {
            let mut stored = self.stored.of(test);
            stored.retain(is_own);
            // Several tests of one name are namesakes, and another's pass must not count for this one.
            ids.extend(stored.first().filter(|_| stored.len() == 1));
            ids.push(self.logged_id(test));
        }
        // An id leaves the file out, so another report's results under it may be those of a namesake.
        if !ids.iter().all(|id| is_own(id) || self.own.is_shared(*id)) {
            return vec![TestId::of("", &identity.digest().to_string())];
        }
        ids
    }

    /// For a test that no report has: the id of its suite or file and its name, unless a namesake would share that.
    fn logged_id(&self, test: &FailedTest) -> TestId {
        let identity = self.identity(test);
        let is_only_own = test.project.is_empty() && test.group.is_empty();
        let plain = self.plain_ids(test).next().filter(|_| is_only_own);
        plain.unwrap_or_else(|| TestId::of("", &identity.digest().to_string()))
    }

    /// The ids that a log's suite or file gives the test, if that alone says which test it is.
    fn plain_ids(&self, test: &FailedTest) -> impl Iterator<Item = TestId> {
        let (identity, name) = (self.identity(test), &test.name);
        let by_suite = FailedTest { name: name.clone(), suite: test.suite.clone(), ..FailedTest::default() };
        let by_file = FailedTest { name: name.clone(), file: test.file.clone(), ..FailedTest::default() };
        let spellings = [(!test.suite.is_empty()).then_some(by_suite), Some(by_file)].into_iter().flatten();
        let exact = spellings.filter(move |plain| self.identity(plain).pins_down(&identity));
        exact.map(|plain| TestId::of(&(plain.suite + &plain.file), &plain.name))
    }

    /// The key of `test` failing in the way that `fingerprint` stands for.
    pub fn key(&self, test: &FailedTest, fingerprint: &str) -> String {
        let digest = self.identity(test).digest();
        let fresh = format!("{fingerprint}.{digest}");
        // The ending of a test's own fingerprint depends on which namesakes failed with it.
        let ending =
            fingerprint.get(SHARED_DIGITS..).filter(|_| fingerprint != test.fingerprint).unwrap_or_default();
        let stored = |fingerprint: &str| {
            let keys = self.keys.get(start(fingerprint)).into_iter().flatten();
            keys.filter(|(key, _)| key[start(key).len()..].starts_with(ending))
        };
        let (mut same, mut alike) = (Vec::new(), Vec::new());
        for (key, _) in stored(fingerprint) {
            match key.split_once('.').and_then(|(_, digest)| Identity::parse(digest)) {
                Some(other) if other == digest => same.push(key),
                Some(other) if other.agrees(&digest) && self.fits_one(test, &other) => alike.push(key),
                _ => {}
            }
        }
        let is_own = |id: &Option<TestId>| id.is_some_and(|id| self.proves(test, id));
        let bare = || stored(fingerprint).find(|(key, ids)| !key.contains('.') && ids.iter().all(is_own));
        let known = same.into_iter().min().or(alike.first().copied().filter(|_| alike.len() == 1));
        known.or_else(|| Some(bare()?.0)).cloned().unwrap_or(fresh)
    }

    /// No namesake in this run could claim the stored identity as well.
    fn fits_one(&self, test: &FailedTest, stored: &Identity) -> bool {
        let failed = self.failed.get(start(&test.fingerprint)).into_iter().flatten();
        failed.filter_map(|digest| Identity::parse(digest)).filter(|other| other.agrees(stored)).count() <= 1
    }

    /// A failure that was recorded under `id` was this test's.
    fn proves(&self, test: &FailedTest, id: TestId) -> bool {
        let identity = self.identity(test);
        let is_known = self.ids(test).contains(&id);
        match self.names.get(&id) {
            _ if self.own.is_shared(id) => false,
            // A report that names no file cannot be more exact.
            Some(stored) if is_known => stored.agrees(&identity),
            _ => is_known || self.plain_ids(test).any(|plain| plain == id),
        }
    }
}

fn start(fingerprint: &str) -> &str {
    fingerprint.get(..SHARED_DIGITS).unwrap_or(fingerprint)
}

/// The top of the repository that Hound runs in, or else its working directory.
fn checkout() -> String {
    let directory = env::current_dir().unwrap_or_default();
    let top = directory.ancestors().find(|folder| folder.join(".git").exists());
    top.unwrap_or(&directory).to_string_lossy().into_owned()
}
