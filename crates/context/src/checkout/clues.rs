//! The names in an error message that a commit could have touched: symbols, files and packages.

use hound_model::{Failure, Kind};

use super::manifests;
use super::outline::words;
use super::snapshot::{extension, file_name};

/// How tools say that a name leads nowhere.
const MISSING: [&str; 20] = [
    "undefined",
    "undeclared",
    "not defined",
    "not declared",
    "cannot find",
    "can't find",
    "could not find",
    "not found",
    "unresolved",
    "has no ",
    "no module",
    "no such",
    "cannot import",
    "does not exist",
    "not a function",
    "implicit declaration",
    "keyerror",
    " named ",
    "no field",
    "no rule to make",
];
const QUOTES: [char; 7] = ['\'', '"', '`', '‘', '’', '“', '”'];

#[derive(Debug, Default)]
pub struct Clues {
    /// The error says that something is not there.
    pub says_missing: bool,
    pub symbols: Vec<String>,
    /// The last parts of the paths in the message.
    pub file_names: Vec<String>,
    /// Files and modules that are said to be missing, with `/` between their parts.
    pub modules: Vec<String>,
    /// In the spelling of [`manifests::names`].
    pub packages: Vec<String>,
    /// The dependency in whose code the error arose.
    pub thrower: Option<String>,
}

impl Clues {
    /// A plain word of the message counts as a symbol if `failing_code` has it too.
    pub fn of(failure: &Failure, failing_code: &str) -> Self {
        let mut said = vec![failure.message.as_str()];
        let lines = failure.excerpt.iter().map(|line| line.text.as_str());
        // javac names the symbol below its message, and resolvers list their conflicts there.
        said.extend(
            lines.filter(|line| failure.kind == Kind::DependencyResolution || line.contains(" symbol:")),
        );
        let said = said.join("\n");
        let lower = said.to_lowercase();
        let says_missing = matches!(failure.kind, Kind::ImportError | Kind::FileNotFound)
            || MISSING.iter().any(|phrase| lower.contains(phrase));
        let quoted = quoted(&said);
        let packages = match failure.kind {
            Kind::DependencyResolution | Kind::SecurityFinding | Kind::CommandNotFound => {
                manifests::names(&said)
            }
            _ if says_missing => quoted.iter().flat_map(|text| packages_of(text)).collect(),
            _ => Vec::new(),
        };
        let names = quoted.iter().copied().chain(paths_in(&said)).filter(|_| says_missing);
        Self {
            says_missing,
            symbols: symbols(&said, &quoted, failing_code, failure),
            file_names: paths_in(&said)
                .iter()
                .map(|it| file_name(&it.replace('\\', "/")).to_owned())
                .collect(),
            modules: names.filter(|name| !name.contains(' ')).flat_map(spellings).collect(),
            packages,
            thrower: failure.stacktrace.first().and_then(|frame| manifests::installed_package(&frame.file)),
        }
    }
}

/// The words of `text` that look like files.
pub fn paths_in(text: &str) -> Vec<&str> {
    let tokens = text.split(|c: char| !c.is_alphanumeric() && !"/\\._-@+~".contains(c));
    let is_file = |token: &&str| {
        let ending = extension(token);
        (1..=6).contains(&ending.len()) && ending.starts_with(|c: char| c.is_ascii_lowercase())
    };
    tokens.map(|token| token.trim_end_matches('.')).filter(is_file).collect()
}

fn quoted(text: &str) -> Vec<&str> {
    let (mut found, mut open, mut previous) = (Vec::new(), None, ' ');
    for (at, c) in text.char_indices() {
        match open {
            _ if c == '\n' => open = None,
            Some(start) if QUOTES.contains(&c) => {
                found.push(&text[start..at]);
                open = None;
            }
            // The apostrophe in "can't" opens nothing.
            None if QUOTES.contains(&c) && !previous.is_alphanumeric() => open = Some(at + c.len_utf8()),
            _ => {}
        }
        previous = c;
    }
    found
}

fn symbols(said: &str, quoted: &[&str], failing_code: &str, failure: &Failure) -> Vec<String> {
    let is_path = |token: &&str| token.contains(['/', '\\']);
    let is_test = |word| failure.failed_tests.iter().any(|test| words(&test.name).last() == Some(word));
    let is_symbol = |word: &&str| {
        let looks_like_code = word.contains('_') || word.chars().skip(1).any(char::is_uppercase);
        let is_exception = word.ends_with("Error") || word.ends_with("Exception");
        let is_quoted = quoted.iter().any(|text| !text.contains(' ') && words(text).last() == Some(word));
        is_quoted || (!is_exception && (looks_like_code || words(failing_code).any(|own| own == *word)))
    };
    let all = said.split_whitespace().filter(|token| !is_path(token)).flat_map(words).filter(is_symbol);
    let is_keyword =
        |word: &str| ["assert", "self", "this", "import", "from", "return", "not", "let"].contains(&word);
    let mut symbols: Vec<_> = all
        .filter(|word| word.len() > 2 && !is_test(*word) && !is_keyword(word))
        .map(str::to_owned)
        .collect();
    symbols.sort();
    symbols.dedup();
    symbols
}

/// `shop.tax` may be a module or a file's name.
fn spellings(name: &str) -> Vec<String> {
    let path = name.replace('\\', "/").trim_start_matches(['.', '/']).to_owned();
    let module = (!path.contains('/'))
        .then(|| path.trim_start_matches("crate::").replace("::", "/").replace('.', "/"));
    module.into_iter().chain([path]).filter(|it| !it.is_empty()).collect()
}

/// An import names a package by its first part: `yaml.loader`, `lodash/fp`, `serde::de`.
fn packages_of(import: &str) -> Vec<String> {
    if import.starts_with(['.', '/']) || import.contains(' ') {
        return Vec::new();
    }
    let top = import.split(['.', '/', ':']).next().unwrap_or(import);
    [manifests::names(import), manifests::names(top)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_the_words_that_are_quoted_or_are_code() {
        for (message, code, expected) in [
            ("AttributeError: module 'shop.tax' has no attribute 'rate'", "", "rate tax"),
            ("src/cart.c:4:9: error: ‘discount’ undeclared (first use in this function)", "", "discount"),
            ("main.c:(.text+0x5): undefined reference to `cart_total'", "", "cart_total"),
            ("./cart.go:9:2: undefined: Total", "return Total(items)", "Total"),
            ("can't add 1 and 2, so it won't pass", "", ""),
        ] {
            let clues = Clues::of(&Failure { message: message.into(), ..Failure::default() }, code);
            assert_eq!(clues.symbols.join(" "), expected, "{message}");
        }
    }
}
