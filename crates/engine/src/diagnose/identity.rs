//! Which test a failure belongs to, exactly enough to tell it from its namesakes.
//!
//! A fingerprint hashes only what every output of a runner has: the words of a name, and its class or the stem of
//! its file. So `svc/a/test_api.py::test_op[<]` and `svc/b/test_api.py::test_op[>]` can share one. An identity has
//! the rest: the folders, the package, the project and the punctuation.
//!
//! That rest cannot go into a hash, because each output knows a different share of it. Jest's log says
//! `src/cart.test.js` where its report says `/ci/shop/src/cart.test.js`, and Gradle's log leaves the package out.
//! So identities are compared part by part, and a part that one side lacks contradicts nothing.

use std::collections::HashMap;
use std::fmt;

use hound_model::{FailedTest, Failure, SHARED_DIGITS, runner_checkout};
use hound_redact::without_placeholders;

use super::fingerprint::hash;
use super::test_name::TestName;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identity {
    /// A function with its parameters, or a sentence from the outermost `describe` on.
    name: String,
    is_sentence: bool,
    group: String,
    project: String,
    /// A report's folder names a module, though not always as the build's log does.
    module: String,
    /// Packages, modules and classes.
    owner: Path,
    file: Path,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Path {
    start: Start,
    parts: Vec<String>,
}

/// Where a path begins, innermost first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Start {
    /// Wherever the runner was.
    #[default]
    Relative,
    Checkout,
    Root,
}

const STARTS: [Start; 3] = [Start::Relative, Start::Checkout, Start::Root];

impl Path {
    fn of_file(file: &str) -> Self {
        let mut parts = split(file.trim_start_matches("file://"), &['/', '\\']);
        let has_drive = parts.first().is_some_and(|first| first.len() == 2 && first.ends_with(':'));
        parts.drain(..usize::from(has_drive));
        if !has_drive && !file.starts_with(['/', '\\']) && !file.starts_with("file://") {
            return Self { start: Start::Relative, parts };
        }
        Self { start: Start::Root, parts }
    }

    /// Drops the folders that belong to the machine: those of `checkout`, or of a CI service's workspace.
    fn enter(&mut self, checkout: &Self) {
        let is_inside = !checkout.parts.is_empty() && self.parts.starts_with(&checkout.parts);
        let parts: Vec<_> = self.parts.iter().map(String::as_str).collect();
        let length = is_inside.then_some(checkout.parts.len()).or_else(|| runner_checkout(&parts));
        if let Some(length) = length.filter(|_| self.start == Start::Root) {
            self.parts.drain(..length);
            self.start = Start::Checkout;
        }
    }

    /// A path may be the end of one that begins further out.
    fn agrees(&self, other: &Self) -> bool {
        let (inner, outer) = if self.start <= other.start { (self, other) } else { (other, self) };
        let is_unknown = inner.parts.is_empty() || outer.parts.is_empty();
        is_unknown
            || self.parts == other.parts
            || (inner.start < outer.start && outer.parts.ends_with(&inner.parts))
    }

    fn ends_alike(&self, other: &Self) -> bool {
        self.parts.ends_with(&other.parts) || other.parts.ends_with(&self.parts)
    }
}

fn split(text: &str, separators: &[char]) -> Vec<String> {
    text.split(separators).filter(|part| !["", ".", ".."].contains(part)).map(str::to_owned).collect()
}

impl Identity {
    pub fn of_failed(test: &FailedTest) -> Self {
        Self::of(&TestName::of_failed(test))
    }

    pub(super) fn of(test: &TestName) -> Self {
        let test = test.complete();
        let mut identity =
            if test.is_described() { Self::of_sentence(&test) } else { Self::of_function(&test) };
        // Surefire has written both `sums{int}[1]` and `sums(int)[1]`.
        let name = without_placeholders(&identity.name).replace("}[", ")[");
        identity.name = if name.contains(")[") { name.replacen('{', "(", 1) } else { name };
        identity.name.truncate(identity.name.trim_end_matches("()").len());
        if identity.group.is_empty() {
            identity.group = test.group;
        }
        let named = if test.project.ends_with('/') { &mut identity.module } else { &mut identity.project };
        *named = test.project;
        identity
    }

    fn of_sentence(test: &TestName) -> Self {
        let (project, titles) = test.titles();
        // Runners join the titles with `›`, `>` or a space, and RSpec with nothing before a method's name.
        let sentence = titles.join(" ");
        let words: Vec<_> = sentence.split(' ').filter(|word| ![">", "›"].contains(word)).collect();
        let name = words.join(" ").trim().replace(" #", "#").replace(" .", ".").replace(" ::", "::");
        Self { name, is_sentence: true, group: project, file: Path::of_file(&test.file), ..Self::default() }
    }

    fn of_function(test: &TestName) -> Self {
        const SEPARATORS: [char; 5] = ['.', ':', '/', '\\', '#'];
        let qualified =
            &test.name[..test.name.find(['[', '(', '"', '/', ' ', '<']).unwrap_or(test.name.len())];
        let own = qualified.rfind(['.', ':', '\\', '#']).map_or(0, |at| at + 1);
        let (mut file, is_python) = (Path::of_file(&test.file), test.file.ends_with(".py"));
        // The suite of a Rust test that has its modules in its name is the crate.
        let (group, suite) =
            if qualified.contains("::") && !is_python { (&*test.suite, "") } else { ("", &*test.suite) };
        let mut owner = [
            split(&suite.trim_end_matches(".py").replace(".py::", "::"), &SEPARATORS),
            split(&test.name[..own], &SEPARATORS),
        ]
        .concat();
        let is_class = |part: &String| part.starts_with(char::is_uppercase);
        let is_whole = if is_python {
            // A report derives the file from the module, where a dot in a folder's name looks like a slash.
            file.parts = file.parts.iter().flat_map(|part| split(part, &['.'])).collect();
            file.parts.pop();
            if file.start == Start::Relative && owner.iter().all(is_class) {
                owner.splice(..0, file.parts.clone());
            }
            !owner.iter().all(is_class)
        } else if test.is_go() {
            // gotestsum prints a package without its module.
            suite.split('/').next().is_some_and(|host| host.contains('.'))
        } else {
            owner.len() > 1 || !owner.iter().all(is_class)
        };
        // Go and the JVM print a file's name without its folders.
        if !is_python && file.parts.len() == 1 {
            file.parts.clear();
        }
        let owner = Path { start: if is_whole { Start::Root } else { Start::Relative }, parts: owner };
        Self { name: test.name[own..].to_owned(), group: group.to_owned(), owner, file, ..Self::default() }
    }

    /// The same test wherever `checkout`, an absolute path, lies on the next machine.
    pub fn within(mut self, checkout: &str) -> Self {
        self.file.enter(&Path::of_file(checkout));
        self
    }

    /// Nothing that both know tells the two apart. Whoever asks has compared the words of their names.
    pub fn agrees(&self, other: &Self) -> bool {
        let same_name =
            self.name == other.name || (self.is_sentence != other.is_sentence && self.ends_alike(other));
        same_name
            && self.same_project(other)
            && self.owner.agrees(&other.owner)
            && self.file.agrees(&other.file)
    }

    /// Like [`Self::agrees`], for two mentions in one run, of which either may leave out the start of a path or a name.
    pub(super) fn resembles(&self, other: &Self) -> bool {
        let in_two_checkouts = self.file.start == Start::Root && other.file.start == Start::Root;
        let same_file = self.file.ends_alike(&other.file)
            || (in_two_checkouts && self.clone().within("").file == other.clone().within("").file);
        self.ends_alike(other) && self.same_project(other) && self.owner.ends_alike(&other.owner) && same_file
    }

    fn ends_alike(&self, other: &Self) -> bool {
        self.name.ends_with(&other.name) || other.name.ends_with(&self.name)
    }

    fn same_project(&self, other: &Self) -> bool {
        let pairs =
            [(&self.group, &other.group), (&self.project, &other.project), (&self.module, &other.module)];
        pairs.iter().all(|(one, other)| one.is_empty() || other.is_empty() || one == other)
    }

    /// Whether this agrees with `other`, and leaves no room for a namesake of it in another folder, package or group.
    pub fn pins_down(&self, other: &Self) -> bool {
        let is_placed = |test: &Self| {
            !test.file.parts.is_empty()
                || (!test.is_sentence && test.owner.start == Start::Root && !test.owner.parts.is_empty())
        };
        self.agrees(other)
            && (is_placed(self) || !is_placed(other))
            && (self.group == other.group || other.group.is_empty())
    }

    /// With a short hash for each part, so that it can be stored and still be compared with other digests.
    pub fn digest(&self) -> Self {
        let short =
            |text: &String| if text.is_empty() { String::new() } else { hash(&[text])[..8].to_owned() };
        let path = |path: &Path| Path { start: path.start, parts: path.parts.iter().map(short).collect() };
        Self {
            name: short(&self.name),
            is_sentence: false,
            group: short(&self.group),
            project: short(&self.project),
            module: short(&self.module),
            owner: path(&self.owner),
            file: path(&self.file),
        }
    }

    /// Reads a digest as `Display` writes it.
    pub fn parse(text: &str) -> Option<Self> {
        let [name, group, project, module, owner, file] = *text.split('.').collect::<Vec<_>>() else {
            return None;
        };
        let path = |text: &str| {
            let (start, parts) = text.split_once('-').unwrap_or((text, ""));
            Some(Path { start: *STARTS.get(start.parse::<usize>().ok()?)?, parts: split(parts, &['-']) })
        };
        let [name, group, project, module] = [name, group, project, module].map(str::to_owned);
        Some(Self {
            name,
            is_sentence: false,
            group,
            project,
            module,
            owner: path(owner)?,
            file: path(file)?,
        })
    }
}

/// The stored form of a digest.
impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}.{}.{}", self.name, self.group, self.project, self.module)?;
        for path in [&self.owner, &self.file] {
            write!(out, ".{}", path.start as u8)?;
            path.parts.iter().try_for_each(|part| write!(out, "-{part}"))?;
        }
        Ok(())
    }
}

/// Each is the failure of one test alone, and those are two tests.
pub(super) fn are_namesakes(one: &Failure, other: &Failure) -> bool {
    let own = |failure: &Failure| {
        let test = failure.failed_tests.first()?;
        let own = test.former_fingerprint.as_ref().unwrap_or(&test.fingerprint);
        let incident = failure.former_fingerprint.as_ref().unwrap_or(&failure.fingerprint);
        (own.get(..SHARED_DIGITS) == incident.get(..SHARED_DIGITS)).then(|| Identity::of_failed(test))
    };
    own(one).zip(own(other)).is_some_and(|(one, other)| !one.resembles(&other))
}

/// Keeps the fingerprints of one run apart where namesakes fail in the same words.
#[derive(Default)]
pub(super) struct Namesakes(HashMap<String, Vec<Identity>>);

impl Namesakes {
    /// The first test keeps `fingerprint`, and each namesake gets another ending for it.
    pub fn own_fingerprint(&mut self, fingerprint: &str, test: &Identity) -> String {
        /// Bounds the search. Any further ones count as different without being compared.
        const COMPARED: usize = 100;
        let earlier = self.0.entry(fingerprint.to_owned()).or_default();
        let position =
            earlier.iter().take(COMPARED).position(|other| other.agrees(test)).unwrap_or_else(|| {
                earlier.push(test.clone());
                earlier.len() - 1
            });
        match fingerprint.get(..SHARED_DIGITS) {
            Some(start) if position > 0 => {
                format!("{start}{}", &hash(&[fingerprint, &position.to_string()])[SHARED_DIGITS..])
            }
            _ => fingerprint.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity([suite, name, file]: [&str; 3]) -> Identity {
        let test =
            TestName { suite: suite.into(), name: name.into(), file: file.into(), ..TestName::default() };
        Identity::of(&test).within("/ci/job-7")
    }

    fn stored(test: [&str; 3]) -> Identity {
        Identity::parse(&identity(test).digest().to_string()).unwrap()
    }

    #[test]
    fn spellings_of_one_test_agree_also_when_stored() {
        for (one, other) in [
            (["TestCart", "test_sum[<]", "t/test_a.py"], ["t.test_a.TestCart", "test_sum[<]", ""]),
            (["", "test_sum", r"v1.2\test_a.py"], ["v1.2/test_a.py", "test_sum", "v1.2/test_a.py"]),
            (
                ["t.test_a.CartTest", "test_sum", "/w/t/test_a.py"],
                ["t.test_a.CartTest", "test_sum", "t/test_a.py"],
            ),
            (["cart › a < b", "sums", "src/a.test.js"], ["", "cart a < b sums", r"D:\w\src\a.test.js"]),
            (
                ["cart", "sums", "/ci/job-7/a.test.js"],
                ["cart", "sums", "/home/runner/work/shop/shop/a.test.js"],
            ),
            (["Cart", "#total sums", "./spec/a_spec.rb"], ["", "Cart#total sums", "spec/a_spec.rb"]),
            (["CartTest", "sums", "CartTest.java"], ["com.shop.CartTest", "sums()", ""]),
            (["", "Shop.CartTest.Sums(a: 1.5)", ""], ["Shop.CartTest", "Sums(a: 1.5)", ""]),
            (
                [r"Shop\CartTest", "testSum with data set #1", "/w/CartTest.php"],
                ["Shop.CartTest", "testSum with data set #1", ""],
            ),
            (["cart", "TestSum/a.b", "a_test.go"], ["example.com/shop/cart", "TestSum/a.b", ""]),
            (["", "cart::tests::sums", ""], ["cart::tests", "sums", ""]),
        ] {
            assert!(identity(one).agrees(&identity(other)), "{one:?}");
            assert!(stored(one).agrees(&stored(other)), "{one:?}");
        }
    }

    #[test]
    fn namesakes_differ_also_when_stored() {
        for (one, other) in [
            (["", "test_sum", "tests/test_a.py"], ["", "test_sum", "svc/tests/test_a.py"]),
            (["", "test_sum", "svc/test_a.py"], ["test_a", "test_sum", ""]),
            (["", "test_sum[ ]", "test_a.py"], ["", "test_sum[]", "test_a.py"]),
            (["", "test_sum[€]", "test_a.py"], ["", "test_sum[£]", "test_a.py"]),
            (["cart", "sums", "a.test.js"], ["cart", "sums", "old/a.test.js"]),
            (["cart", "sums", "/ci/job-7/a.test.js"], ["cart", "sums", "/ci/job-7/old/a.test.js"]),
            (["[webkit] › cart", "sums", "a.spec.ts"], ["[firefox] › cart", "sums", "a.spec.ts"]),
            (["a.CartTest", "sums", ""], ["b.a.CartTest", "sums", ""]),
            (["", "Shop.A.CartTest.Sums", ""], ["Shop.B.CartTest", "Sums", ""]),
            (["shop/a", "TestSum", "a_test.go"], ["shop/b/a", "TestSum", "a_test.go"]),
            (["a", "tests::sums", ""], ["b", "tests::sums", ""]),
        ] {
            assert!(!identity(one).agrees(&identity(other)), "{one:?}");
            assert!(!stored(one).agrees(&stored(other)), "{one:?}");
        }
    }
}
