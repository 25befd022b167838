//! A test's name, which each tool spells in its own way.

use std::collections::HashMap;

use hound_ingest::is_file_name;
use hound_model::{FailedTest, TestCase};

use super::fingerprint::base_name;
use super::identity::Identity;
use crate::rules::template::Values;

/// Languages whose tests are named by nested descriptions rather than by identifiers.
const DESCRIBED: [&str; 10] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "rb", "dart"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TestName {
    pub name: String,
    pub suite: String,
    pub file: String,
    /// See [`FailedTest`].
    pub project: String,
    pub group: String,
    /// The suite, where other lines of a log name it than the test's own.
    pub outer: String,
    /// What a log prints after the name to say which data set or subtest failed.
    pub parameters: String,
}

impl TestName {
    pub fn from_values(values: &Values) -> Option<Self> {
        let value = |name: &str| values.get(name).cloned().unwrap_or_default();
        values.contains_key("test").then(|| Self {
            name: value("test"),
            suite: value("suite"),
            file: value("file"),
            group: ["group", "project", "package"].map(value).concat(),
            parameters: value("parameters"),
            ..Self::default()
        })
    }

    /// Reports must fill in a class, so they repeat the name there, or give the file.
    pub fn of_case(case: &TestCase) -> Self {
        let mut test = Self { name: case.name.clone(), file: case.file.clone(), ..Self::default() };
        let (files, suites): (Vec<_>, Vec<_>) = case.suite.split(" > ").partition(|it| is_described_file(it));
        if test.file.is_empty() {
            test.file = files.first().map(|&file| file.to_owned()).unwrap_or_default();
        }
        if case.suite.trim() != case.name.trim() {
            test.suite = suites.join(" › ");
        }
        test
    }

    pub fn of_failed(test: &FailedTest) -> Self {
        let FailedTest { name, suite, file, project, group, .. } = test;
        let [name, suite, file, project, group] = [name, suite, file, project, group].map(String::clone);
        Self { name, suite, file, project, group, ..Self::default() }
    }

    /// With its suite and its parameters where a report has them.
    pub fn complete(&self) -> Self {
        let mut test = self.clone();
        let (outer, parameters) = (std::mem::take(&mut test.outer), std::mem::take(&mut test.parameters));
        if !parameters.is_empty() {
            test.name = format!("{} {parameters}", test.name);
        }
        // A function at the top of a Go package or a Rust crate belongs to that.
        let is_at_top = !self.is_described() && !self.name.contains("::") && self.group != ".";
        if test.suite.is_empty() {
            test.suite = if outer.is_empty() && is_at_top { self.group.clone() } else { outer };
        }
        test
    }

    /// Where it lies, for telling it from a namesake.
    pub fn whereabouts(&self) -> String {
        let test = self.complete();
        let owner =
            if test.file.contains(['/', '\\']) || test.suite.is_empty() { &test.file } else { &test.suite };
        let group = if *owner == test.group { "" } else { &test.group };
        let parts: Vec<_> =
            [&*test.project, group, owner].into_iter().filter(|part| !part.is_empty()).collect();
        parts.join(" ")
    }

    /// For people: `Cart › adds tax` for sentences, `CartTest.addsTax` for identifiers.
    pub fn title(&self) -> String {
        match self.suite.as_str() {
            _ if self.is_go() => self.name.clone(),
            "" if !self.outer.is_empty() => format!("{} › {}", self.outer, self.name),
            "" => self.name.clone(),
            suite if self.is_sentence() || self.name.contains("::") => format!("{suite} › {}", self.name),
            suite if self.file.ends_with(".py") && !suite.starts_with(char::is_uppercase) => self.node_id(),
            // Linters give the file that they checked as the class.
            suite if is_file_name(suite) => format!("{suite} › {}", self.name),
            suite => format!("{}.{}", suite.rsplit('.').next().unwrap_or(suite), self.name),
        }
    }

    /// What every spelling of the test has, which its fingerprint hashes. Namesakes may share it; see [`Identity`].
    ///
    /// Some reports of described tests name no file, so there only `file_in_stack` counts.
    pub fn common_words(&self, file_in_stack: &str) -> String {
        let (stem, extension) = stem_and_extension(&self.file);
        let owner = match self.suite.as_str() {
            _ if DESCRIBED.contains(&extension) || self.is_sentence() => {
                return self.described_words(file_in_stack);
            }
            _ if extension == "py" => [stem].into_iter().chain(self.classes()).collect::<Vec<_>>().join(" "),
            // Only reports know the package, and only a test's own lines its file.
            _ if self.is_go() => stem.to_owned(),
            // The name holds its class or its modules already.
            _ if self.bare_name().contains(['.', ':']) => return words(self.without_package()).join(" "),
            "" if extension == "rs" => String::new(),
            "" => stem.to_owned(),
            suite if suite.contains("::") || is_file_name(suite) => suite.to_owned(),
            suite => suite.rsplit(['.', '\\', '/']).next().unwrap_or(suite).to_owned(),
        };
        words(&format!("{owner} {}", self.name)).join(" ")
    }

    fn described_words(&self, file_in_stack: &str) -> String {
        words(&format!("{} {}", stem_and_extension(file_in_stack).0, self.titles().1.join(" "))).join(" ")
    }

    /// The project in brackets that leads a described test's path, and the titles after that and the file.
    pub(super) fn titles(&self) -> (String, Vec<String>) {
        let path = format!("{} › {}", self.suite, self.name).replace(" > ", " › ");
        let project = |part: &str| Some(part.strip_prefix('[')?.strip_suffix(']')?.to_owned());
        let mut parts: Vec<_> =
            path.split(" › ").filter(|part| !part.is_empty()).map(str::to_owned).collect();
        let lead = parts[..parts.len().saturating_sub(1)].iter();
        let lead = lead.take_while(|part| project(part).is_some() || is_described_file(part)).count();
        let titles = parts.split_off(lead);
        (parts.iter().find_map(|part| project(part)).unwrap_or_default(), titles)
    }

    /// It is named by nested descriptions rather than by a class or a module and a function.
    pub(super) fn is_described(&self) -> bool {
        let has_code_owner = !self.file.is_empty() || self.suite.contains(['.', '\\']);
        DESCRIBED.contains(&stem_and_extension(&self.file).1)
            || self.suite.contains(' ')
            || (self.is_sentence() && (self.suite.is_empty() || !has_code_owner))
    }

    /// Tools name a failed test in several places, and say more in some than in others.
    pub fn may_be(&self, other: &Self) -> bool {
        let ends_alike = |one: &str, other: &str| {
            let (one, other) = (words(one), words(other));
            one.ends_with(&other) || other.ends_with(&one)
        };
        let same_name = words(&self.name) == words(&other.name) && ends_alike(&self.suite, &other.suite);
        (same_name || words(&self.title()) == words(&other.title())) && ends_alike(&self.file, &other.file)
    }

    /// As pytest names it.
    pub fn node_id(&self) -> String {
        [&*self.file].into_iter().chain(self.classes()).chain([&*self.name]).collect::<Vec<_>>().join("::")
    }

    fn classes(&self) -> impl Iterator<Item = &str> {
        self.suite.split(['.', ':']).filter(|part| part.starts_with(char::is_uppercase))
    }

    pub(super) fn is_go(&self) -> bool {
        let named = ["Test", "Benchmark", "Example", "Fuzz"].iter().any(|start| self.name.starts_with(start));
        named && (self.file.ends_with(".go") || (self.file.is_empty() && self.suite.contains('/')))
    }

    fn is_sentence(&self) -> bool {
        self.bare_name().contains(' ') || self.suite.contains(' ')
    }

    fn bare_name(&self) -> &str {
        self.name.split(['[', '(', '"']).next().unwrap_or_default().trim_end_matches(" with data set ").trim()
    }

    /// `com.shop.CartTest.adds(1.5)` from its class on.
    fn without_package(&self) -> &str {
        let class = self.bare_name().rmatch_indices(['.', '\\']).map(|(at, _)| at + 1);
        let skip = usize::from(!self.bare_name().contains("::"));
        &self.name[class.skip(skip).max().unwrap_or(0)..]
    }
}

/// Tests, each with a value, to be found under any spelling.
pub struct TestIndex<T>(HashMap<String, Vec<(TestName, Identity, T)>>);

impl<T> Default for TestIndex<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> TestIndex<T> {
    pub fn insert(&mut self, test: &FailedTest, value: T) {
        let entry = (TestName::of_failed(test), Identity::of_failed(test), value);
        self.0.entry(last_word(&test.name)).or_default().push(entry);
    }

    /// The tests that agree with it in all that is known of both, or else those that it resembles.
    pub fn find(&self, test: &FailedTest) -> impl Iterator<Item = &T> {
        let name = TestName::of_failed(test);
        let (identity, common_words) = (Identity::of(&name), name.common_words(""));
        let same_words = |(other, ..): &&(TestName, Identity, T)| {
            let in_two_files = [&other.file, &name.file].iter().all(|file| is_test_file(file))
                && base_name(&other.file) != base_name(&name.file);
            other.may_be(&name) || (!in_two_files && other.common_words("") == common_words)
        };
        let indexed = self.0.get(&last_word(&test.name)).into_iter().flatten();
        let mut found: Vec<_> =
            indexed.filter(|(_, other, _)| other.resembles(&identity)).filter(same_words).collect();
        if found.iter().any(|(_, other, _)| other.agrees(&identity)) {
            found.retain(|(_, other, _)| other.agrees(&identity));
        }
        found.into_iter().map(|(.., value)| value)
    }

    pub fn contains(&self, test: &FailedTest) -> bool {
        self.find(test).next().is_some()
    }
}

impl<'a> FromIterator<&'a FailedTest> for TestIndex<&'a FailedTest> {
    fn from_iter<I: IntoIterator<Item = &'a FailedTest>>(tests: I) -> Self {
        let mut index = Self::default();
        tests.into_iter().for_each(|test| index.insert(test, test));
        index
    }
}

fn last_word(name: &str) -> String {
    words(name).last().map(|&word| word.to_owned()).unwrap_or_default()
}

pub fn words(text: &str) -> Vec<&str> {
    text.split(|char: char| !char.is_alphanumeric() && char != '_' && char != '-')
        .filter(|word| !word.is_empty())
        .collect()
}

/// `cart` and `js` of `test/cart.test.js:8:1`.
pub fn stem_and_extension(path: &str) -> (&str, &str) {
    let name = base_name(path).split(':').next().unwrap_or_default();
    (name.split('.').next().unwrap_or(name), name.rsplit_once('.').map_or("", |(_, extension)| extension))
}

fn is_described_file(text: &str) -> bool {
    !text.contains(' ') && DESCRIBED.contains(&stem_and_extension(text).1) && is_test_file(text)
}

pub fn is_test_file(path: &str) -> bool {
    let path = path.replace('\\', "/");
    let name = base_name(&path);
    let stem = name.split('.').next().unwrap_or(name);
    let in_folder = ["test", "tests", "spec", "__tests__"]
        .iter()
        .any(|folder| path.split('/').any(|part| part == *folder));
    (in_folder && !matches!(stem, "conftest" | "__init__"))
        || stem.starts_with("test_")
        || ["_test", "_spec", "Test", "Tests", "Spec", "IT"].iter().any(|ending| stem.ends_with(ending))
        || name.contains(".test.")
        || name.contains(".spec.")
}

#[cfg(test)]
mod tests {
    use super::TestName;

    fn common_words([suite, name, file]: [&str; 3]) -> String {
        TestName { suite: suite.into(), name: name.into(), file: file.into(), ..TestName::default() }
            .common_words(file)
    }

    #[test]
    fn spellings_of_one_test_have_the_same_words() {
        for (one, other) in [
            (["TestCart", "test_sum", "t/test_a.py"], ["t.test_a.TestCart", "test_sum", "t/test_a.py"]),
            (["cart", "sums", "a.test.js"], ["", "cart sums", "/w/a.test.js"]),
            (["[webkit] › cart", "sums", "a.spec.ts"], ["", "a.spec.ts:8:1 › cart › sums", "a.spec.ts"]),
            (["CartTest", "sums()", "CartTest.java"], ["com.shop.CartTest", "sums", ""]),
            (["", "Shop.Tests.CartTest.Sums", ""], ["Shop.Tests.CartTest", "Sums", ""]),
            (["", "TestSum/none", "a_test.go"], ["shop/cart", "TestSum/none", "a_test.go"]),
            (["cart::tests", "sums", ""], ["shop", "cart::tests::sums", ""]),
        ] {
            assert_eq!(common_words(one), common_words(other));
        }
    }

    #[test]
    fn other_tests_have_other_words() {
        for (one, other) in [
            (["TestCart", "test_sum", "test_a.py"], ["TestCart", "test_sum", "test_b.py"]),
            (["", "test_sum[1]", "test_a.py"], ["", "test_sum[-1]", "test_a.py"]),
            (["cart", "sums up", "a.test.js"], ["cart", "sums up", "b.test.js"]),
            (["cart", "sums up", "a.test.js"], ["tax", "sums up", "a.test.js"]),
            (["shop.CartTest", "sums", ""], ["shop.TaxTest", "sums", ""]),
            (["cart::tests", "sums", ""], ["tax::tests", "sums", ""]),
        ] {
            assert_ne!(common_words(one), common_words(other));
        }
    }
}
