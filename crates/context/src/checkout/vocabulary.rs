//! How much a commit and a failure speak of the same things.
//!
//! A test seldom names the code that broke it, but both are about one subject. `test_strip_comments` fails, and of ten
//! commits one touches `StripCommentsFilter` and says "Preserve line breaks when removing comments". A word counts the
//! more, the fewer of the change's commits have it.

use std::collections::{BTreeMap, BTreeSet};

use hound_model::Failure;
use hound_util::sort::Order;

use super::outline::{enclosing, words};
use super::places::{Place, Role};
use super::snapshot::Snapshot;

/// Words of every test, commit and language, as [`terms`] spells them.
const COMMON: &str = "test tests self assert error assertion should be to the is in not of and or for with def return if \
    else true fals none null var const function equal deep strictly equivalent expect actual operator fix merg pull \
    request from branch an as it that this rais did fail str let fn func new py js ts rs go java class import";
const MAX_TESTS: usize = 10;
/// Lines of a test above its failing one that say what it tries.
const LINES_ABOVE: u32 = 5;

/// A failure's terms, each with its weight and the word that it comes from.
#[derive(Default)]
pub struct Vocabulary(BTreeMap<String, (f64, String)>);

/// What a commit has in common with a failure.
#[derive(Default, Clone)]
pub struct Likeness {
    pub score: f64,
    /// The words that count most.
    pub words: Vec<String>,
}

impl Vocabulary {
    pub fn of(failure: &Failure, snapshot: &Snapshot, places: &[Place]) -> Self {
        let mut vocabulary = Self::default();
        let tests = || failure.failed_tests.iter().take(MAX_TESTS);
        tests().flat_map(|test| [&test.name, &test.suite]).for_each(|name| vocabulary.add(name, 3.0));
        tests()
            .map(|test| &test.assertion)
            .chain([&failure.message])
            .for_each(|said| vocabulary.add(said, 2.0));
        let lines =
            [failure].into_iter().chain(failure.others.iter().take(3)).flat_map(|failure| &failure.excerpt);
        lines.filter(|line| !line.text.contains('/')).for_each(|line| vocabulary.add(&line.text, 1.0));
        for place in places.iter().filter(|place| matches!(place.role, Role::Test | Role::Failing)) {
            let Some((text, line)) = snapshot.text(&place.path).zip(place.line) else { continue };
            let function = enclosing(text.definitions(), line).filter(|it| !it.is_type);
            let top = function.map_or(1, |function| *function.lines.start());
            text.lines(line.saturating_sub(LINES_ABOVE).max(top)..line + 2)
                .for_each(|code| vocabulary.add(code, 1.0));
        }
        vocabulary
    }

    fn add(&mut self, text: &str, weight: f64) {
        let is_telling = |term: &String| !COMMON.split_whitespace().any(|common| common == term);
        for (term, word) in
            words(text).flat_map(|word| terms(word).filter(is_telling).map(move |term| (term, word)))
        {
            let known = self.0.entry(term).or_insert_with(|| (weight, word.to_owned()));
            known.0 = known.0.max(weight);
        }
    }

    /// For each commit's terms. A large commit has many words by chance, so its score is damped.
    pub fn likeness(&self, commits: &[BTreeSet<String>]) -> Vec<Likeness> {
        let total = commits.iter().filter(|terms| !terms.is_empty()).count() as f64;
        let rarity = |term: &String| {
            ((total + 1.0) / commits.iter().filter(|terms| terms.contains(term)).count() as f64).ln()
        };
        let of_commit = |terms: &BTreeSet<String>| {
            let mut shared: Vec<_> = self
                .0
                .iter()
                .filter(|(term, _)| terms.contains(*term))
                .map(|(term, (weight, word))| (weight * rarity(term), word))
                .collect();
            shared.order_by(|one, other| other.0.total_cmp(&one.0));
            let damping = (50.0 / (20.0 + terms.len() as f64)).powf(0.25);
            let mut listed = BTreeSet::new();
            let words = shared
                .iter()
                .map(|&(_, word)| word)
                .filter(|&word| listed.insert(word))
                .take(3)
                .cloned()
                .collect();
            Likeness { score: shared.iter().map(|(score, _)| score).sum::<f64>() * damping, words }
        };
        commits.iter().map(of_commit).collect()
    }
}

/// `strip`, `comment` and `stripcomment` for both `StripComments` and `strip_comment`.
pub fn terms(text: &str) -> impl Iterator<Item = String> {
    words(text).flat_map(|word| {
        let is_hump = |one: u8, next: u8| one.is_ascii_lowercase() && next.is_ascii_uppercase();
        let pieces = word
            .as_bytes()
            .split(|byte| !byte.is_ascii_alphabetic())
            .flat_map(|piece| piece.chunk_by(move |&one, &next| !is_hump(one, next)));
        let mut parts: Vec<_> =
            pieces.map(|part| stem(&String::from_utf8_lossy(part).to_lowercase()).to_owned()).collect();
        parts.extend((parts.len() > 1).then(|| parts.concat()));
        parts.into_iter().filter(|part| part.len() > 1)
    })
}

fn stem(word: &str) -> &str {
    let bare = ["ing", "ed", "es", "s", "e"].iter().find_map(|ending| word.strip_suffix(ending));
    bare.filter(|_| word.len() > 4).unwrap_or(word)
}
