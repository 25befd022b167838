//! Finds the definitions in source text of any language, from keywords and indentation.

use std::ops::RangeInclusive;

const FUNCTION_WORDS: [&str; 9] =
    ["def", "defp", "fn", "func", "function", "fun", "sub", "macro_rules", "define"];
const TYPE_WORDS: [&str; 11] =
    ["class", "struct", "enum", "trait", "interface", "type", "module", "mod", "record", "object", "union"];
const VALUE_WORDS: [&str; 6] = ["const", "static", "let", "var", "val", "final"];
const TEST_WORDS: [&str; 3] = ["it", "test", "scenario"];
const STATEMENT_WORDS: [&str; 29] = [
    "if", "else", "elif", "elsif", "for", "foreach", "while", "switch", "match", "case", "catch", "except",
    "return", "throw", "raise", "await", "yield", "new", "assert", "with", "import", "from", "use", "using",
    "go", "defer", "try", "impl", "not",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    /// Counted from 1.
    pub lines: RangeInclusive<u32>,
    /// A class, module or other type, whose members are definitions of their own.
    pub is_type: bool,
}

/// The identifiers in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    parts.filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}

pub fn is_comment(line: &str) -> bool {
    let line = line.trim();
    ["//", "/*", "*/", "* ", "# ", "-- ", "<!--"].iter().any(|mark| line.starts_with(mark))
        || ["", "#", "*"].contains(&line)
}

/// In the order in which they begin.
pub fn definitions(text: &str) -> Vec<Definition> {
    let lines: Vec<_> = text.lines().collect();
    let define = |(at, line): (usize, &&str)| {
        let (name, is_type) = defined_by(line)?;
        Some(Definition {
            name: name.to_owned(),
            lines: at as u32 + 1..=last_line(&lines, at) as u32 + 1,
            is_type,
        })
    };
    lines.iter().enumerate().filter_map(define).collect()
}

/// The lines of each string in Python that stands by itself, unless it holds a doctest.
pub fn docstrings(text: &str) -> Vec<RangeInclusive<u32>> {
    let (mut found, mut open, mut previous) = (Vec::new(), None, ":");
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        let quotes = line.matches("\"\"\"").count() + line.matches("'''").count();
        let stands_alone = line.trim_start_matches(['r', 'u']).starts_with(['"', '\''])
            && !previous.ends_with(['(', ',', '[', '=', '\\']);
        let (start, is_prose) = open.unwrap_or((number, stands_alone));
        let is_prose = is_prose && !line.starts_with(">>>");
        let is_inside = open.is_some() != (quotes % 2 == 1);
        found.extend((quotes > 0 && !is_inside && is_prose).then_some(start..=number));
        open = is_inside.then_some((start, is_prose));
        previous = if line.is_empty() { previous } else { line };
    }
    found
}

/// The innermost definition that holds `line`.
pub fn enclosing(definitions: &[Definition], line: u32) -> Option<&Definition> {
    definitions.iter().rev().find(|definition| definition.lines.contains(&line))
}

/// The name that a line defines, and whether it is a type.
pub fn defined_by(line: &str) -> Option<(&str, bool)> {
    let code = line.trim();
    let first = words(code).next().filter(|first| !STATEMENT_WORDS.contains(first) && !is_comment(code))?;
    if !code.starts_with(first) && !code.starts_with("#define") {
        return None;
    }
    if TEST_WORDS.contains(&first)
        && let Some(title) = title(&code[first.len()..])
    {
        return Some((title, false));
    }
    // A Go method's receiver, and the `(crate)` of Rust's `pub`, stand before the name.
    let aside = ["func (", "pub("].iter().find_map(|start| code.strip_prefix(start)?.split_once(')'));
    let code = aside.map_or(code, |(_, rest)| rest);
    let (head, rest) = code.split_at(code.find(['(', '=', '{', '"', '\'', ';']).unwrap_or(code.len()));
    let names: Vec<_> = words(head).filter(|word| !["self", "mut"].contains(word)).collect();
    let after = |keywords: &[&str]| names.windows(2).find(|it| keywords.contains(&it[0])).map(|it| it[1]);
    if let Some(name) = after(&FUNCTION_WORDS).or_else(|| (first == "func").then_some(*names.first()?)) {
        return Some((name, false));
    }
    if rest.starts_with('=') && !rest.starts_with("==") {
        let name = words(head.split(':').next()?).last()?;
        let is_constant = name.len() > 1 && !name.contains(char::is_lowercase);
        let is_function = VALUE_WORDS.contains(&first) && rest.contains("=>") && !rest.contains("match ");
        let is_export = head.contains("exports.") || head.contains(".prototype.");
        let is_plain =
            (!head.contains(['.', '[']) || head.contains(':') || is_export) && !rest.contains("require(");
        return (is_plain && (indent(line) == 0 || is_constant || is_function)).then_some((name, false));
    }
    // `struct cart *cart_new(void)` is a function, and `class Cart(Base)` is not.
    let returns_struct = names.windows(3).any(|it| ["struct", "enum", "union"].contains(&it[0]));
    let is_typed_function = returns_struct && rest.starts_with('(') && !head.contains('<');
    if let Some(name) = after(&TYPE_WORDS).filter(|_| !is_typed_function) {
        return (!code.ends_with([';', ','])).then_some((name, true));
    }
    let opens_body = code.ends_with('{') || (code.ends_with('}') && code.contains(") {"));
    let is_signature =
        rest.starts_with('(') && !head.contains('.') && !code.ends_with(';') && !head.contains(": ");
    let is_method =
        opens_body && !rest.contains(['"', '\'']) && !rest.contains("=>") && !rest.contains("function");
    let is_typed = names.len() > 1 && (opens_body || indent(line) == 0 || code.ends_with([')', ',']));
    (is_signature && (is_typed || is_method)).then_some((*names.last()?, false))
}

/// The name in `it("adds tax", …`.
fn title(rest: &str) -> Option<&str> {
    let rest = rest.trim_start_matches(['(', ' ']);
    let quote = rest.chars().next().filter(|c| ['"', '\'', '`'].contains(c))?;
    rest[1..].split(quote).next()
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn last_line(lines: &[&str], first: usize) -> usize {
    let (own, mut last) = (indent(lines[first]), first);
    for (at, line) in lines.iter().enumerate().skip(first + 1) {
        let code = line.trim();
        let is_aside = ["#if", "#el", "#endif", "public:", "private:", "protected:"]
            .iter()
            .any(|it| code.starts_with(it));
        if is_comment(code) || is_aside {
            continue;
        }
        let continues = code.starts_with(['{', ')']) || ["where", "rescue", "ensure"].contains(&code);
        if indent(line) > own || (indent(line) == own && continues) {
            last = at;
        } else {
            let closes = indent(line) == own && (code.starts_with(['}', ']']) || code == "end");
            return if closes { at } else { last };
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_told_from_uses() {
        for (line, expected) in [
            ("    async def total(self):", Some("total")),
            ("class Cart(Base):", Some("Cart")),
            ("TAX_RATE: float = 0.2", Some("TAX_RATE")),
            ("pub(crate) const fn total<T>(x: T) -> u32 {", Some("total")),
            ("pub const RATE: u32 = 5;", Some("RATE")),
            ("func (c *Cart) Total() int {", Some("Total")),
            ("static struct cart *cart_new(void)", Some("cart_new")),
            ("struct cart *cart_new(void) {", Some("cart_new")),
            ("#define RATE 5", Some("RATE")),
            ("  public int total(int n) throws Oops {", Some("total")),
            ("  total(items) {", Some("total")),
            ("export const total = (items) => {", Some("total")),
            ("  it('adds tax', () => {", Some("adds tax")),
            ("exports.due = (amount) => {", Some("due")),
            ("const tax = require('./tax');", None),
            ("int total(int n);", None),
            ("    let sum = total(items);", None),
            ("    if (total(items)) {", None),
            ("    return total(items)", None),
            ("    self.assertEqual(total(), 1)", None),
            ("# def total():", None),
        ] {
            assert_eq!(defined_by(line).map(|it| it.0), expected, "{line}");
        }
    }

    #[test]
    fn a_definition_ends_where_its_body_does() {
        let spans = |text| definitions(text).into_iter().map(|it| it.lines).collect::<Vec<_>>();
        assert_eq!(
            spans("class A:\n    def f(\n        x,\n    ):\n        g()\n\nB = 1\n"),
            [1..=5, 2..=5, 7..=7]
        );
        assert_eq!(
            spans("int f(void)\n{\n#if A\n  g();\n#endif\n}\n\nint h(void) { return 1; }\n"),
            [1..=6, 8..=8]
        );
    }
}
