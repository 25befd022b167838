//! Finds a test by its name as a runner prints it, which is rarely how its report spells it.

use hound_model::{FailedTest, KnownTest, in_checkout};
use hound_util::sort::Order;

const SUGGESTIONS: usize = 5;
const LIKE_ENOUGH: f64 = 0.4;
const EXTENSIONS: [&str; 16] = [
    "py", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "rb", "go", "rs", "php", "dart", "exs",
    "java",
];

/// In these languages, a test's suite says where it is.
const NAMED_BY_PACKAGE: [&str; 5] = ["go", "rs", "php", "exs", "java"];

/// The ways in which one test can be named, as lists of words.
pub struct Spellings<'a> {
    suite: &'a str,
    name: &'a str,
    path: &'a str,
    own: Vec<&'a str>,
    with_suite: Vec<&'a str>,
    file: Vec<&'a str>,
}

impl<'a> Spellings<'a> {
    pub fn new(suite: &'a str, name: &'a str, file: &'a str) -> Self {
        let own = words(name);
        let suite = if suite.trim() == name.trim() { "" } else { suite };
        Self {
            suite,
            name: name.trim(),
            path: file,
            with_suite: [words(suite), own.clone()].concat(),
            own,
            file: words(file),
        }
    }

    fn of(test: &'a KnownTest) -> Self {
        Self::new(&test.suite, &test.name, &test.file)
    }

    /// A quick test that most other tests' names fail.
    pub fn has_end_of(&self, text: &str) -> bool {
        self.own.last().is_some_and(|word| text.contains(word))
    }
}

/// How well a query names a test, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The query has a file or a project in front that the report lacks.
    Longer,
    /// The query leaves out the leading part.
    Shorter,
    Whole,
}

/// A name that a user gave.
pub struct Query<'a> {
    text: &'a str,
    words: Vec<&'a str>,
}

/// What a query finds.
pub enum Found<'a> {
    One(&'a KnownTest),
    Several(Vec<&'a KnownTest>),
    /// The closest names, best first.
    Nothing(Vec<&'a KnownTest>),
}

impl<'a> Query<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: text.trim(), words: words(text) }
    }

    pub fn fits(&self, test: &Spellings) -> bool {
        self.fit(test).is_some()
    }

    /// Like [`Self::fits`], but not for a namesake in another project or folder, or with other punctuation.
    /// `projects` are the test's project and group, as far as they are known.
    pub fn names(&self, test: &Spellings, projects: &[String]) -> bool {
        let tagged = self.text.strip_prefix('{').and_then(|rest| rest.split_once("} "));
        let (tags, name) = tagged.map_or((None, self.text), |(tags, name)| (Some(tags), name));
        let query = Query::new(name);
        let in_project = projects.is_empty() || tags.is_none_or(|tags| tags == projects.join(" "));
        in_project && query.fits(test) && query.has_folders_of(test) && query.has_marks_of(test)
    }

    fn has_folders_of(&self, test: &Spellings) -> bool {
        let parts = |path: &str| -> Vec<String> {
            path.split(['/', '\\', '.']).filter(|part| !part.is_empty()).map(str::to_owned).collect()
        };
        let lead =
            ["::", " › ", " > "].iter().fold(self.text, |text, mark| text.split(mark).next().unwrap_or(text));
        if test.path.is_empty() || lead == self.text || without_extension(lead) == lead {
            return true;
        }
        let (given, own) = (parts(lead), parts(test.path));
        given == own
            || (is_absolute(test.path) && own.ends_with(&given))
            || (is_absolute(lead) && given.ends_with(&own))
    }

    /// Compares the two from their ends, as far as both go.
    fn has_marks_of(&self, test: &Spellings) -> bool {
        // unittest and older JUnit put the class last.
        if !self.words.ends_with(&test.own) && !test.own.ends_with(&self.words) {
            return true;
        }
        let mut own = tokens(test.suite);
        own.extend(tokens(test.name));
        let given = tokens(self.text);
        let same_words = self
            .words
            .iter()
            .rev()
            .zip(test.with_suite.iter().rev())
            .take_while(|(one, other)| one == other)
            .count();
        let is_word = |token: &&str| token.starts_with(in_word) && !EXTENSIONS.contains(token);
        let end = |tokens: &[&str]| {
            let from = (0..tokens.len()).rev().filter(|&at| is_word(&tokens[at])).take(same_words).last();
            tokens[from.unwrap_or(0)..]
                .iter()
                .filter(|token| !EXTENSIONS.contains(token))
                .copied()
                .collect::<Vec<_>>()
                .join(" ")
        };
        end(&given) == end(&own)
    }

    fn fit(&self, test: &Spellings) -> Option<Fit> {
        let (query, Spellings { own, with_suite, file, .. }) = (&self.words[..], test);
        if own.is_empty() || query.is_empty() {
            return (self.text == test.name).then_some(Fit::Whole);
        }
        let suite = &with_suite[..with_suite.len() - own.len()];
        // unittest and older JUnit put the class last: `test_sum (shop.CartTest.test_sum)`.
        if query == with_suite
            || query
                .strip_prefix(&own[..])
                .is_some_and(|rest| rest == with_suite || (rest == suite && !suite.is_empty()))
        {
            return Some(Fit::Whole);
        }
        if with_suite.ends_with(query) && (query.len() >= own.len() || self.is_last_part_of(test.name)) {
            return Some(Fit::Shorter);
        }
        let lead = query.strip_suffix(&own[..])?;
        // pytest's `file::Class::name` has the classes, but not the modules, of the suite.
        let after_file = |from: usize| file.ends_with(&lead[..from]) && suite.ends_with(&lead[from..]);
        if (1..=lead.len()).any(after_file) {
            return Some(Fit::Whole);
        }
        let names_other_file =
            !file.is_empty() && has_extension(self.text) && !lead.windows(file.len()).any(|it| it == file);
        (lead.ends_with(suite) && !names_other_file).then_some(Fit::Longer)
    }

    /// `sums` of `cart::tests::sums` or `shop.CartTest.sums`, but not of the sentence `the cart sums`.
    fn is_last_part_of(&self, name: &str) -> bool {
        name.strip_suffix(self.text).is_some_and(|lead| lead.trim_end().ends_with([':', '.', '>', '›']))
    }

    pub fn find<'t>(&self, tests: &'t [KnownTest]) -> Found<'t> {
        // Words do not tell `test_add[1+1]` from `test_add[1*1]`.
        let grade = |test: &'t KnownTest| {
            Some(((self.fit(&Spellings::of(test))?, self.text.ends_with(test.name.trim())), test))
        };
        let graded: Vec<_> = tests.iter().filter_map(grade).collect();
        let Some(best) = graded.iter().map(|(grade, _)| *grade).max() else {
            return Found::Nothing(self.closest(tests));
        };
        let mut found: Vec<_> =
            graded.into_iter().filter(|(grade, _)| *grade == best).map(|(_, test)| test).collect();
        found.order_by_key(|test| (&test.suite, &test.name));
        if found.len() == 1 { Found::One(found[0]) } else { Found::Several(found) }
    }

    fn closest<'t>(&self, tests: &'t [KnownTest]) -> Vec<&'t KnownTest> {
        let whole = self.words.join(" ").to_lowercase();
        let score = |test: &KnownTest| {
            let Spellings { own, with_suite, .. } = Spellings::of(test);
            let end = self.words[self.words.len().saturating_sub(own.len())..].join(" ").to_lowercase();
            let (own, with_suite) = (own.join(" ").to_lowercase(), with_suite.join(" ").to_lowercase());
            let contains = if !whole.is_empty() && with_suite.contains(&whole) { LIKE_ENOUGH } else { 0.0 };
            contains
                + (2.0 * strsim::sorensen_dice(&end, &own) + strsim::sorensen_dice(&whole, &with_suite)) / 3.0
        };
        let mut scored: Vec<_> =
            tests.iter().map(|test| (score(test), test)).filter(|it| it.0 >= LIKE_ENOUGH).collect();
        scored.order_by(|one, other| other.0.total_cmp(&one.0).then_with(|| one.1.name.cmp(&other.1.name)));
        scored.into_iter().take(SUGGESTIONS).map(|(_, test)| test).collect()
    }
}

/// Like [`title`], with the file and the project where a namesake could differ in those.
pub fn full_title(test: &FailedTest) -> String {
    let FailedTest { suite, name, file, .. } = test;
    let file = in_checkout(file);
    let is_script = file
        .rsplit('.')
        .next()
        .is_some_and(|ending| !NAMED_BY_PACKAGE.contains(&ending) && EXTENSIONS.contains(&ending));
    let suite_has_file =
        file.ends_with(".py") && !suite.starts_with(char::is_uppercase) || has_extension(suite);
    let title = match title(suite, name) {
        _ if suite.is_empty() => title(&test.file, name),
        title if !is_script || suite_has_file || is_absolute(&file) => title,
        title if file.ends_with(".py") => format!("{file}::{title}"),
        title => format!("{file} › {title}"),
    };
    let projects = test.projects();
    if projects.is_empty() { title } else { format!("{{{}}} {title}", projects.join(" ")) }
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.get(1..2) == Some(":")
}

/// One line that names the test, and that a [`Query`] finds it by.
pub fn title(suite: &str, name: &str) -> String {
    let (suite, name) = (suite.trim(), name.trim());
    let is_sentence =
        suite.contains(' ') || name.split(['[', '(']).next().is_some_and(|bare| bare.contains(' '));
    match () {
        () if suite.is_empty()
            || name
                .strip_prefix(suite)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '.', ':'])) =>
        {
            name.to_owned()
        }
        () if is_sentence => format!("{suite} › {name}"),
        () => format!("{suite}::{name}"),
    }
}

fn in_word(char: char) -> bool {
    char.is_alphanumeric() || "_-".contains(char)
}

/// The words and the marks of a name, without those that only join its parts. In brackets every mark counts.
fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest, mut depth) = (Vec::new(), text.trim().trim_end_matches("()"), 0_usize);
    while let Some(first) = rest.chars().next() {
        let length = if in_word(first) {
            rest.find(|char| !in_word(char)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        let (token, after) = rest.split_at(length);
        let joins = match first {
            ' ' | '›' => true,
            '>' => after.starts_with(' '),
            '.' | ':' | '/' | '\\' | '#' => !after.is_empty(),
            _ => false,
        };
        if depth > 0 || !joins {
            tokens.push(token);
        }
        depth = (depth + usize::from("[(".contains(first))).saturating_sub(usize::from("])".contains(first)));
        rest = after;
    }
    tokens
}

/// Without the extensions of file names, which reports drop.
fn words(text: &str) -> Vec<&str> {
    let pieces = text.split(|char| !in_word(char) && char != '.');
    pieces.flat_map(|piece| without_extension(piece).split('.')).filter(|word| !word.is_empty()).collect()
}

fn without_extension(piece: &str) -> &str {
    piece
        .rsplit_once('.')
        .filter(|(_, extension)| EXTENSIONS.contains(extension))
        .map_or(piece, |(stem, _)| stem)
}

fn has_extension(text: &str) -> bool {
    text.split([' ', ':']).any(|piece| without_extension(piece) != piece)
}

#[cfg(test)]
mod tests {
    use hound_model::TestId;

    use super::*;

    fn known() -> Vec<KnownTest> {
        let tests = [
            ("tests.test_cart", "test_total", ""),
            ("tests.test_tax", "test_total", ""),
            ("tests.test_cart.TestCart", "test_add[1+1]", ""),
            ("tests.test_cart.TestCart", "test_add[1*1]", ""),
            ("cart applies a discount", "cart applies a discount", ""),
            ("com.shop.CartTest", "addsTax()", ""),
            ("example.test/shop/cart", "TestSum/empty_cart", ""),
            ("shop", "cart::tests::sums", ""),
            ("test/tax.test.ts", "tax > rounds up", ""),
            ("TestOrder", "test_ship", "tests/test_order.py"),
        ];
        let test = |(suite, name, file): (&str, &str, &str)| KnownTest {
            id: TestId::of(suite, name),
            suite: suite.into(),
            name: name.into(),
            file: file.into(),
        };
        tests.map(test).into()
    }

    #[test]
    fn a_test_is_found_as_its_runner_prints_it() {
        let tests = known();
        let printed = [
            ("tests/test_cart.py::test_total", 0),
            ("test_total (tests.test_tax.test_total)", 1),
            ("tests/test_cart.py::TestCart::test_add[1+1]", 2),
            ("test_add[1*1]", 3),
            ("cart › applies a discount", 4),
            ("src/cart.test.js > cart > applies a discount", 4),
            ("CartTest > addsTax()", 5),
            ("com.shop.CartTest#addsTax", 5),
            ("TestSum/empty_cart", 6),
            ("cart::tests::sums", 7),
            ("sums", 7),
            ("test/tax.test.ts > tax > rounds up", 8),
            ("tests/test_order.py::TestOrder::test_ship", 9),
        ];
        let titles: Vec<_> = tests.iter().map(|test| title(&test.suite, &test.name)).collect();
        for (text, at) in printed.into_iter().chain(titles.iter().map(String::as_str).zip(0..)) {
            assert!(
                matches!(Query::new(text).find(&tests), Found::One(test) if *test == tests[at]),
                "{text}"
            );
        }
    }

    #[test]
    fn a_name_does_not_cover_a_namesake() {
        for (text, [suite, name, file], covers) in [
            ("t.py::test_op[<]", ["t", "test_op[<]", "t.py"], true),
            ("t.py::test_op[<]", ["t", "test_op[>]", "t.py"], false),
            ("t.py::test_op", ["", "test_op[>]", "t.py"], false),
            ("t.py::test_op[a.b]", ["", "test_op[a/b]", "t.py"], false),
            ("tests/t.py::test_op", ["", "test_op", "svc/tests/t.py"], false),
            ("svc/t.py::test_op", ["", "test_op", "t.py"], false),
            ("test_op", ["", "test_op", "svc/t.py"], true),
            ("a < b › sums", ["a <= b", "sums", ""], false),
            ("app/[id]/a.test.js › a < b › sums", ["a < b", "sums", "/w/app/[id]/a.test.js"], true),
            ("com.shop.CartTest#sums", ["com.shop.CartTest", "sums()", ""], true),
        ] {
            assert_eq!(
                Query::new(text).names(&Spellings::new(suite, name, file), &[]),
                covers,
                "{text} {name}"
            );
        }
    }

    #[test]
    fn no_other_test_is_taken_for_it() {
        let tests = known();
        assert!(matches!(Query::new("test_total").find(&tests), Found::Several(both) if both.len() == 2));
        for text in
            ["tests/test_user.py::test_total", "tests/test_x.py::TestOrder::test_ship", "discount", ""]
        {
            assert!(matches!(Query::new(text).find(&tests), Found::Nothing(_)), "{text}");
        }
        let typo = Query::new("tests/test_tax.py::test_totl").find(&tests);
        assert!(matches!(typo, Found::Nothing(close) if *close[0] == tests[1]));
    }
}
