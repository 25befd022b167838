//! CODEOWNERS files, as GitHub and GitLab each read them.
//!
//! The two look alike, and give different owners for the same line:
//!
//! ```text
//!                      GitHub                             GitLab
//! internal/a.py @x     only at the top                    at any depth
//! /docs @x             a file, or all in a folder         only a file
//! /pages/[id]/ @x      a folder of that name              a folder named `i` or `d`
//! a.py @x # or @y      @x                                 @x and @y
//! [Docs] @x            a pattern                          a section, with its default owner
//! !a.py                not valid, so skipped              has no owner in this section
//! ```

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    GitHub,
    GitLab,
}

impl Dialect {
    /// Where the forge looks, in its order.
    pub fn places(self) -> [&'static str; 3] {
        match self {
            Self::GitHub => [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"],
            Self::GitLab => ["CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"],
        }
    }
}

pub struct CodeOwners {
    dialect: Dialect,
    /// GitHub's file is one section.
    sections: Vec<Vec<Rule>>,
}

struct Rule {
    /// One for each folder or file of a path from the top. `**` stands for any number of them.
    pattern: Vec<String>,
    /// Shared, since a section's default owners stand for any number of rules.
    owners: Arc<[String]>,
    /// GitLab's `!pattern`, which only a later rule with the very same pattern undoes.
    excludes: bool,
}

impl CodeOwners {
    pub fn parse(text: &str, dialect: Dialect) -> Self {
        let sections = match dialect {
            Dialect::GitHub => vec![lines(text).filter_map(github_rule).collect()],
            Dialect::GitLab => gitlab_sections(text),
        };
        Self { dialect, sections }
    }

    /// The owners that the last matching rule of each section gives.
    pub fn of(&self, path: &str) -> Vec<String> {
        let path: Vec<_> = path.split('/').collect();
        let covers = |rule: &&Rule| {
            wildcard(&rule.pattern, &path, |part| part == "**", |part, name| fits(part, name, self.dialect))
        };
        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        for section in &self.sections {
            let mut patterns = HashSet::new();
            let latest_first = section.iter().rev().filter(covers);
            let matching: Vec<_> = latest_first.filter(|rule| patterns.insert(&rule.pattern)).collect();
            let last = matching.first().filter(|_| !matching.iter().any(|rule| rule.excludes));
            let owners = last.into_iter().flat_map(|rule| rule.owners.iter());
            all.extend(owners.filter(|owner| seen.insert(*owner)).cloned());
        }
        all
    }
}

/// Whether the file has a section's heading or an exclusion, which mean nothing on GitHub.
pub fn has_gitlab_syntax(text: &str) -> bool {
    let is_heading =
        |line| heading(line).is_some_and(|(_, rest)| rest.is_empty() || rest.starts_with([' ', '\t']));
    lines(text).any(|line| is_heading(line) || line.starts_with('!'))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn split_pattern(line: &str) -> (&str, &str) {
    let mut escaped = false;
    let ends = |c: char| {
        let ends = c.is_whitespace() && !escaped;
        escaped = c == '\\' && !escaped;
        ends
    };
    line.split_at(line.find(ends).unwrap_or(line.len()))
}

fn is_email(word: &str) -> bool {
    word.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
}

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '/')
}

/// As in `.gitignore`, except that `docs/*` does not reach into subfolders. GitHub skips a line that is not valid.
fn github_rule(line: &str) -> Option<Rule> {
    let (pattern, rest) = split_pattern(line);
    let owners: Vec<_> = rest.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
    let is_name = |name: &str| !name.is_empty() && name.chars().all(is_name_character);
    let is_owner = |word: &&str| word.strip_prefix('@').map_or_else(|| is_email(word), is_name);
    if pattern.starts_with('!') || pattern.starts_with("\\#") || !owners.iter().all(is_owner) {
        return None;
    }
    let anchored = pattern.trim_end_matches('/').contains('/') || pattern == "/";
    let mut parts: Vec<_> = pattern.split('/').filter(|part| !part.is_empty()).collect();
    let only_children = anchored && parts.last() == Some(&"*");
    if !anchored {
        parts.insert(0, "**");
    }
    if pattern.ends_with('/') || parts.last() == Some(&"**") {
        parts.push("*");
    }
    if !only_children || pattern.ends_with('/') {
        parts.push("**");
    }
    let pattern = parts.into_iter().map(str::to_owned).collect();
    Some(Rule { pattern, owners: owners.into_iter().map(str::to_owned).collect(), excludes: false })
}

fn gitlab_sections(text: &str) -> Vec<Vec<Rule>> {
    let (mut sections, mut current, mut defaults) = (vec![Vec::new()], 0, Arc::default());
    // GitLab's own name for the rules before the first heading.
    let mut by_name = HashMap::from([("codeowners".to_owned(), 0)]);
    for line in lines(text) {
        if let Some((name, rest)) = heading(line) {
            current = *by_name.entry(name.to_lowercase()).or_insert_with(|| {
                sections.push(Vec::new());
                sections.len() - 1
            });
            let end = rest.find(|c: char| !is_name_character(c) && c != '@' && !c.is_whitespace());
            defaults = gitlab_owners(&rest[..end.unwrap_or(rest.len())]);
        } else if !line.starts_with('[') && !line.starts_with("^[") {
            let (pattern, rest) = split_pattern(line.strip_prefix('!').unwrap_or(line));
            let owners = if rest.is_empty() { Arc::clone(&defaults) } else { gitlab_owners(rest) };
            sections[current].push(Rule {
                pattern: gitlab_pattern(pattern),
                owners,
                excludes: line.starts_with('!'),
            });
        }
    }
    sections
}

/// `[Name]`, `^[Optional]` or `[Name][2]`, and what follows it. GitLab takes `[Dd]ocs/` for a heading too.
fn heading(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.strip_prefix('^').unwrap_or(line).strip_prefix('[')?.split_once(']')?;
    let approvals = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let is_count = |(count, _): &(&str, &str)| count.chars().all(|c| c.is_ascii_digit() || c.is_whitespace());
    Some((name, approvals.filter(is_count).map_or(rest, |(_, after)| after)))
}

/// Every mention and address in the text, whatever stands between them.
fn gitlab_owners(text: &str) -> Arc<[String]> {
    let words = text.split(|c: char| !is_name_character(c) && c != '@' && c != '+');
    let is_owner = |word: &&str| match word.strip_prefix("@@") {
        Some(role) => {
            matches!(role.to_lowercase().trim_end_matches('s'), "developer" | "maintainer" | "owner")
        }
        None => (word.len() > 1 && word.starts_with('@')) || is_email(word),
    };
    words.map(|word| word.trim_end_matches(['.', '/'])).filter(is_owner).map(str::to_owned).collect()
}

/// A shell's glob over the whole path, in which `**` reaches across folders only before a slash.
fn gitlab_pattern(pattern: &str) -> Vec<String> {
    let mut glob = pattern.strip_prefix('/').map_or_else(|| format!("**/{pattern}"), str::to_owned);
    if pattern.ends_with('/') {
        glob += "**/*";
    }
    let mut parts: Vec<_> = glob.split('/').map(str::to_owned).collect();
    if let Some(last) = parts.last_mut().filter(|last| *last == "**") {
        last.pop();
    }
    parts
}

enum Token {
    Star,
    Any,
    Literal(char),
    Class { members: Vec<char>, negated: bool },
}

fn fits(part: &str, name: &str, dialect: Dialect) -> bool {
    if !part.contains(['*', '?', '[', '\\']) {
        return part == name;
    }
    let (mut chars, mut tokens) = (part.chars(), Vec::new());
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' => Token::Star,
            '?' => Token::Any,
            '\\' => Token::Literal(chars.next().unwrap_or(c)),
            '[' if dialect == Dialect::GitLab => {
                let Some((class, rest)) = chars.as_str().split_once(']') else { return false };
                let negation = class.strip_prefix(['!', '^']);
                chars = rest.chars();
                Token::Class {
                    members: negation.unwrap_or(class).chars().collect(),
                    negated: negation.is_some(),
                }
            }
            c => Token::Literal(c),
        });
    }
    let accepts = |token: &Token, c: &char| match token {
        Token::Star | Token::Any => true,
        Token::Literal(literal) => literal == c,
        Token::Class { members, negated } => is_member(members, *c) != *negated,
    };
    wildcard(&tokens, &name.chars().collect::<Vec<_>>(), |token| matches!(token, Token::Star), accepts)
}

fn is_member(mut class: &[char], c: char) -> bool {
    loop {
        class = match *class {
            [low, '-', high, ..] if (low..=high).contains(&c) => return true,
            [_, '-', _, ref rest @ ..] => rest,
            [member, ..] if member == c => return true,
            [_, ref rest @ ..] => rest,
            [] => return false,
        };
    }
}

/// Goes back only to the latest star, so that no pattern takes exponential time.
fn wildcard<P, T>(
    pattern: &[P],
    text: &[T],
    is_star: impl Fn(&P) -> bool,
    fits: impl Fn(&P, &T) -> bool,
) -> bool {
    let (mut next, mut at, mut retry) = (0, 0, None);
    while at < text.len() {
        match (pattern.get(next), retry) {
            (Some(part), _) if is_star(part) => (retry, next) = (Some((next + 1, at + 1)), next + 1),
            (Some(part), _) if fits(part, &text[at]) => (next, at) = (next + 1, at + 1),
            (_, Some((after_star, from))) => {
                (next, at, retry) = (after_star, from, Some((after_star, from + 1)))
            }
            (_, None) => return false,
        }
    }
    pattern[next..].iter().all(is_star)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(dialect: Dialect, file: &str, cases: &[(&str, &str)]) {
        let owners = CodeOwners::parse(file, dialect);
        for (path, expected) in cases {
            assert_eq!(owners.of(path).join(" "), *expected, "{path}");
        }
    }

    #[test]
    fn on_github_the_last_match_wins() {
        let file = "\u{feff}* @all\r\n*.js @web # not @them\n/build/logs/ @ops\ndocs/* @docs\napps/ @apps\n\
                    **/cache @perf\n/apps/free\n/lib/** @lib\nmy\\ file.txt @space\n\\#notes @hash\n";
        let cases = [
            ("a/b.py", "@all"),
            ("a/b.js", "@web"),
            ("build/logs/x/y.js", "@ops"),
            ("x/build/logs/y", "@all"),
            ("docs/a.md", "@docs"),
            ("docs/deep/a.md", "@all"),
            ("x/apps/a.c", "@apps"),
            ("x/apps", "@all"),
            ("x/y/cache/a.c", "@perf"),
            ("apps/free/a.c", ""),
            ("lib/a/b.c", "@lib"),
            ("a/my file.txt", "@space"),
            ("#notes", "@all"),
        ];
        check(Dialect::GitHub, file, &cases);
    }

    #[test]
    fn on_github_brackets_are_literal_and_a_line_that_is_not_valid_is_skipped() {
        let file = "* @all\n/app/[slug]/ @web\n/app/\\[id\\]/ @ids\n!*.lock\n*.c team\n*.h @a, @b\n*.md a@example.com\n";
        let cases = [
            ("app/[slug]/page.tsx", "@web"),
            ("app/s/page.tsx", "@all"),
            ("app/[id]/page.tsx", "@ids"),
            ("Cargo.lock", "@all"),
            ("a.c", "@all"),
            ("a.h", "@all"),
            ("a.md", "a@example.com"),
        ];
        check(Dialect::GitHub, file, &cases);
    }

    #[test]
    fn on_gitlab_a_pattern_is_a_glob_over_the_whole_path() {
        let file = "* @all\nlib/money.rb @money\n/docs @file\n/api/** @api\ndb/ @db\n/v[0-9]/ @old\n/x[!a].c @x\n\
                    \\#notes @hash\nmy\\ file @space\n*.go @go # and @lead, or a@example.com.\n/odd[ @odd\n";
        let cases = [
            ("gems/pay/lib/money.rb", "@money"),
            ("docs", "@file"),
            ("docs/a.md", "@all"),
            ("api/a.rb", "@api"),
            ("api/v1/a.rb", "@all"),
            ("ee/db/migrate/.a", "@db"),
            ("v2/a", "@old"),
            ("v-/a", "@all"),
            ("xb.c", "@x"),
            ("xa.c", "@all"),
            ("a/#notes", "@hash"),
            ("my file", "@space"),
            ("a.go", "@go @lead a@example.com"),
            ("odd[", "@all"),
        ];
        check(Dialect::GitLab, file, &cases);
    }

    #[test]
    fn carriage_returns_alone_end_lines() {
        for dialect in [Dialect::GitHub, Dialect::GitLab] {
            check(dialect, "# Owners\r* @all\r*.js @web\r", &[("a.c", "@all"), ("a.js", "@web")]);
        }
    }

    #[test]
    fn a_large_file_is_not_multiplied() {
        let sections: String = (0..20_000).map(|number| format!("[{number}] @{number} @all\n*\n")).collect();
        let file = CodeOwners::parse(&(sections + "[0] @default\na\nb\n"), Dialect::GitLab);
        assert_eq!(file.of("c").len(), 20_001);
        let [_, a, b] = file.sections[1].as_slice() else { panic!("the section is not continued") };
        assert!(Arc::ptr_eq(&a.owners, &b.owners));
    }

    #[test]
    fn on_gitlab_each_section_has_its_say() {
        let file = "* @all\n[Docs Team][2] @docs\n*.md\n!/vendor/\nREADME.md @lead\n^[Data] @dba\ndb/\n*.sql # no one\n[Broken\n!*.csv\n*.csv\n\
                    [docs team]\n*.rst @@maintainer\n";
        let cases = [
            ("guide/a.md", "@all @docs"),
            ("README.md", "@all @lead"),
            ("vendor/README.md", "@all"),
            ("db/a.md", "@all @docs @dba"),
            ("a.rst", "@all @@maintainer"),
            ("db/a.sql", "@all"),
            ("a.csv", "@all @dba"),
        ];
        check(Dialect::GitLab, file, &cases);
    }
}
