//! The tests that a change deletes or turns off in plain sight, which explains why they did not run.

use std::collections::{HashMap, HashSet};

use hound_engine::is_test_file;
use hound_model::KnownTest;

use super::diff::Diff;
use super::imports::Language;
use super::outline::words;
use super::snapshot::{directory, extension, file_name, stem};

/// How the line that opens a test begins.
const OPENINGS: &str = "def test|async def test|func Test|#[test|#[tokio::test|#[rstest|@Test|@ParameterizedTest|\
    [Fact|[Theory|[Test|it(|it '|it \"|it.each|test(|test '|test \"|test.each|public function test|func test|TEST(|TEST_F(";
const SKIPS: [&str; 7] = ["skip", "Skip", "#[ignore", "@Disabled", "@Ignore", "xit(", "xdescribe("];
/// A described test's name starts with its groups', whose lines may stay.
const OWN_WORDS: usize = 3;

#[derive(Default)]
pub struct RemovedTests {
    /// How many fewer tests the changed files define.
    pub count: u64,
    /// Words that the changed files have less often than before.
    words: HashSet<String>,
    /// The names of test files that are deleted, or have gained a mark to skip.
    files: HashSet<String>,
    /// The names of test files that lost lines, and of deleted data files: either may have fed parameters.
    parameter_sources: HashSet<String>,
}

impl Diff {
    pub fn removed_tests(&self) -> RemovedTests {
        let (mut removed, mut lost_words, mut lost_tests) = (RemovedTests::default(), HashMap::new(), 0);
        for path in self.paths.iter().filter(|path| !super::bearing::is_prose(path)) {
            let is_gone = self.deletes(path) && !self.moved.contains(path);
            let is_source = Language::of(path).is_some();
            if !is_test_file(path) && extension(path) != "rs" && !self.moved.contains(path) {
                continue;
            }
            let (old, new) = self.texts(path);
            for (text, sign) in [(&old, 1), (&new, -1)].into_iter().filter(|_| is_source) {
                words(&text.content).for_each(|word| *lost_words.entry(word.to_owned()).or_insert(0) += sign);
                lost_tests += sign * count_tests(&text.content);
            }
            let skips = |text: &str| SKIPS.iter().map(|mark| text.matches(mark).count()).sum::<usize>();
            let skips_more = !old.content.is_empty() && skips(&new.content) > skips(&old.content);
            let name =
                if extension(path) == "go" && is_gone { file_name(directory(path)) } else { stem(path) };
            if skips_more {
                lost_tests += count_tests(&new.content);
            }
            if (is_gone && extension(path) != "go" && is_source) || skips_more {
                removed.files.insert(name.to_owned());
            } else if new.content.len() < old.content.len() {
                removed.parameter_sources.insert(name.to_owned());
            }
        }
        removed.count = lost_tests.max(0).unsigned_abs();
        removed.words = lost_words.into_iter().filter(|(_, lost)| *lost > 0).map(|(word, _)| word).collect();
        removed
    }
}

fn count_tests(text: &str) -> i64 {
    let opens = |line: &&str| OPENINGS.split('|').any(|opening| line.trim_start().starts_with(opening));
    text.lines().filter(opens).count() as i64
}

impl RemovedTests {
    pub fn includes(&self, test: &KnownTest) -> bool {
        let (name, parameters) = test.name.split_once(['[', '(', '/']).unwrap_or((&test.name, ""));
        let own_words: Vec<_> = words(name.rsplit([':', '.']).next().unwrap_or(name)).collect();
        let mut own_words = own_words.iter().rev().take(OWN_WORDS).peekable();
        let places =
            || words(&test.suite).chain(words(&test.name)).chain([stem(&test.file), stem(&test.suite)]);
        (own_words.peek().is_some() && own_words.all(|word| self.words.contains(*word)))
            || places().any(|place| self.files.contains(place))
            || (parameters.len() > 1 && places().any(|place| self.parameter_sources.contains(place)))
    }
}
