//! Finds the quotations, files and lines in a model's sentence, and looks for them in evidence.

use std::sync::LazyLock;

use regex::Regex;

use super::evidence::{CODE, Item};

/// Without a folder before it, `cart.total` is no file, and `cart.py` is one.
const EXTENSIONS: &str = "\
    c cc cpp cxx h hpp rs go py pyi rb php pl lua java kt kts scala sbt groovy gradle cs fs swift dart ex exs erl hs \
    ml zig js jsx mjs cjs ts tsx vue svelte sh ps1 bat sql tf proto cmake mk yml yaml toml ini cfg conf properties \
    lock json xml csproj md rst txt html css scss log";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

/// An apostrophe opens a quotation only at the start of a word.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"`([^`]+)`|"([^"]+)"|“([^”]+)”|‘([^’]+)’|(?:^|[ (])'([^']+)'(?:$|[ ).,;:])"#));
static FILE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[\w@.\\/-]*\w\.([A-Za-z][A-Za-z0-9]{0,9})|\b(?:Dockerfile|Makefile|Gemfile|Jenkinsfile)";
    regex(&format!(r"({name})\b[`'\x22]?(?:(?::|,? (?:at |on )?line )([0-9]+))?"))
});
static LINE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)\blines? ([0-9]+)"));

/// Whether it has a quotation that none of the items holds.
pub fn invented_quotation(text: &str, items: &[&Item]) -> bool {
    QUOTED.captures_iter(text).any(|found| {
        let quotation = found.iter().skip(1).flatten().next().map_or("", |it| it.as_str());
        let quotation = quotation.trim_end_matches(['.', ',', '…']).trim_end_matches("()");
        // A place is checked as one, however the evidence spells it.
        let is_place =
            FILE.captures(quotation).is_some_and(|it| it[0].len() == quotation.len() && is_file(&it));
        !is_place && !quotation.trim().is_empty() && !items.iter().any(|item| item.find(quotation).is_some())
    })
}

/// Whether it names a file, or a line, that none of the items does.
pub fn invented_place(text: &str, items: &[&Item]) -> bool {
    let wrong_file = FILE.captures_iter(text).filter(is_file).any(|found| {
        let (file, line) = (found[1].trim_start_matches("./"), found.get(3).map(|it| it.as_str()));
        !items.iter().any(|item| has_place(item, file, line))
    });
    let has_line =
        |item: &Item, line: &str| has_numbered(item, line) || item.texts().any(|it| has_word(it, line));
    wrong_file || LINE.captures_iter(text).any(|found| !items.iter().any(|item| has_line(item, &found[1])))
}

fn is_file(found: &regex::Captures) -> bool {
    let (name, Some(extension)) = (&found[1], found.get(2).map(|it| it.as_str())) else { return true };
    let is_product = ["Node.js", "Next.js", "Vue.js", "Nuxt.js", "React.js"].contains(&name);
    name.contains(['/', '\\']) || (!is_product && EXTENSIONS.split(' ').any(|known| known == extension))
}

fn has_place(item: &Item, file: &str, line: Option<&str>) -> bool {
    let file = file.replace('\\', "/");
    let mut naming = item.texts().filter(|text| has_word(&text.replace('\\', "/"), &file)).peekable();
    let Some(line) = line else { return naming.peek().is_some() };
    // Linters print a file's name once, above its findings.
    let heads_list = |text: &str| {
        text.trim().ends_with(&file)
            && item.texts().any(|it| it.trim_start().starts_with(&format!("{line}:")))
    };
    naming.any(|text| {
        has_word(text, line) || heads_list(text) || (item.kind == CODE && has_numbered(item, line))
    })
}

fn has_numbered(item: &Item, line: &str) -> bool {
    item.lines.iter().any(|it| it.number.is_some() && it.number == line.parse().ok())
}

/// `cart.py` is not in `test_cart.py`, nor `4` in `41`.
fn has_word(text: &str, word: &str) -> bool {
    let is_inner = |next: Option<char>| next.is_some_and(|next| next.is_alphanumeric() || next == '_');
    text.match_indices(word).any(|(at, _)| {
        let joins_before = !word.starts_with('/') && is_inner(text[..at].chars().next_back());
        !joins_before && !is_inner(text[at + word.len()..].chars().next())
    })
}
