//! Reads a block: its kind, its place, its test and what it says. Nothing unredacted passes this point.

use hound_model::{ExcerptLine, Frame, Kind, Location, in_checkout};
use hound_redact::Redactor;
use hound_util::sort::Order;

use super::fingerprint::{base_name, hash};
use super::gist::{self, Edition};
use super::test_name::{TestName, is_test_file};
use super::wording::{self, Wording};
use crate::rules::template::{self, Values};
use crate::rules::{Role, Rule, Shape};
use crate::scan::{Block, Row, frames, is_about_source, is_assertion};

const MIGRATION_FOLDERS: [&str; 3] = ["migrations/", "alembic/versions/", "db/migrate/"];

pub struct Cause<'a> {
    pub block: &'a Block<'a>,
    /// The block's lines, redacted.
    pub lines: Vec<ExcerptLine>,
    /// The rule that explains it, if one does.
    pub speaker: Option<&'a Rule>,
    pub kind: Kind,
    /// The headline, with the lines that complete it.
    pub detail: String,
    pub values: Values,
    pub frames: Vec<Frame>,
    pub location: Option<Location>,
    pub test: Option<TestName>,
    /// Set where a namesake of its test has failed in the same words before it.
    pub distinct: Option<Distinct>,
}

/// What stands in for the fingerprints that a cause would share with a namesake's.
pub struct Distinct {
    pub fingerprint: String,
    pub incident: String,
}

impl<'a> Cause<'a> {
    pub fn read(block: &'a Block<'a>, redactor: &mut Redactor) -> Self {
        let lines = redacted(&block.lines, redactor);
        let (is_test, speaker) = (block.role == Role::Test, speaker(block));
        let mut values = anchor_values(block, &lines);
        let mut test = TestName::from_values(&values).filter(|_| is_test);
        let on_anchor = block.headline == block.anchor;
        let said = values.remove("message").filter(|_| on_anchor);
        let wording = match test {
            Some(_) if on_anchor => {
                Wording { headline: said.clone().unwrap_or_default(), ..Wording::default() }
            }
            _ => wording::of(&lines, block.headline),
        };
        let detail = format!("{}{}", wording.headline, wording.particulars);

        let mut inner = captures(block.detail, &lines, block.headline);
        inner.extend(captures(block.condition, &lines, block.headline));
        let frames = frames_of(&lines, block.headline);
        let location = place(location(&inner).or_else(|| location(&values)), &frames, is_test && !on_anchor);
        let message = inner.remove("message").or(said).unwrap_or(wording.headline);
        values.insert("message".into(), message + &wording.particulars);
        for (name, value) in inner {
            // The test's own file and name outrank whatever its error mentions.
            if speaker != block.rule && !["file", "line", "test", "suite"].contains(&name.as_str()) {
                values.insert(name, value);
            } else {
                values.entry(name).or_insert(value);
            }
        }
        let kind = kind(block, speaker, &frames);
        if let Some(test) = &mut test {
            name_from_headings(block, test, &mut values, redactor);
        }
        let mut cause =
            Self { block, lines, speaker, kind, detail, values, frames, location, test, distinct: None };
        cause.complete_values();
        cause
    }

    /// Gives templates and the test what the block as a whole says about its place.
    pub fn complete_values(&mut self) {
        let in_test = self.frames.iter().rev().find(|frame| !frame.library && is_test_file(&frame.file));
        if let Some(test) = self.test.as_mut().filter(|test| test.file.is_empty()) {
            let place = self.location.as_ref().map(|place| &place.file).filter(|file| is_test_file(file));
            test.file = in_test.map(|frame| &frame.file).or(place).cloned().unwrap_or_default();
            self.values.extend((!test.file.is_empty()).then(|| ("file".to_owned(), test.file.clone())));
        }
        if let Some(Location { file, line, .. }) = self.location.clone() {
            let place = line.map_or(file.clone(), |line| format!("{file}:{line}"));
            self.values.insert("where".into(), place);
            if self.test.is_none() {
                self.values.entry("file".into()).or_insert(file);
                self.values.extend(line.map(|line| ("line".to_owned(), line.to_string())));
            }
        }
        // The reader's checkout is not where the runner's was.
        for name in ["file", "where"] {
            self.values.entry(name.into()).and_modify(|path| *path = in_checkout(path));
        }
    }

    /// Makes this the cause of the test that `mention` only names.
    pub fn adopt_test(&mut self, mention: Self) {
        self.test = mention.test;
        if self.kind == Kind::RuntimeError {
            self.kind = Kind::TestFailure;
        }
        self.complete_values();
    }

    pub fn message(&self) -> &str {
        self.lines.iter().find(|line| line.line == self.block.headline).map_or("", |line| line.text.trim())
    }

    /// [`Self::detail`], and what else the test said that may be why it failed.
    pub fn messages(&self) -> String {
        [&*self.detail].into_iter().chain(gist::further_messages(self)).collect::<Vec<_>>().join("; ")
    }

    /// One line that says what happened, in the rule's words if it has any.
    pub fn statement(&self) -> String {
        let explain = |rule: &Rule| template::render(rule.explain.as_ref()?, &self.values);
        let names_test = |rule: &&Rule| rule.role == Role::Test;
        let inner = self
            .block
            .detail
            .filter(|rule| self.speaker.is_none_or(|speaker| names_test(&speaker)) && !rule.generic);
        let said = inner.or(self.speaker).filter(|rule| !names_test(rule)).and_then(explain);
        match (&self.test, said.unwrap_or_else(|| self.messages())) {
            (None, said) => said,
            (Some(test), said) => {
                let title =
                    self.block.rule.filter(names_test).and_then(explain).unwrap_or_else(|| test.title());
                let title = if self.distinct.is_some() { with_whereabouts(&title, test) } else { title };
                if said.is_empty() { format!("{title} failed") } else { format!("{title}: {said}") }
            }
        }
    }

    pub fn fix(&self) -> Option<String> {
        let rules = [self.speaker, self.block.detail, self.block.rule];
        rules.into_iter().flatten().find_map(|rule| template::render(rule.fix.as_ref()?, &self.values))
    }

    pub fn rerun(&self) -> Option<String> {
        let rules = [self.block.rule, self.speaker];
        rules
            .into_iter()
            .flatten()
            .find_map(|rule| template::render_command(rule.rerun.as_ref()?, &self.values))
    }

    /// Identifies this cause in this test, or at this place.
    pub fn fingerprint(&self) -> String {
        match (&self.distinct, &self.test) {
            (Some(distinct), _) => distinct.fingerprint.clone(),
            (_, Some(test)) => gist::of_test(self, test, Edition::Test),
            _ => self.incident(),
        }
    }

    /// Like [`Self::fingerprint`], but the same for all tests that one cause took down.
    pub fn incident(&self) -> String {
        let own = self.distinct.as_ref().map(|distinct| distinct.incident.clone());
        own.unwrap_or_else(|| self.incident_in(Edition::Incident))
    }

    /// What the first release called the incident, if that differs.
    pub fn former_incident(&self) -> Option<String> {
        Some(self.incident_in(Edition::Former))
            .filter(|former| *former != self.incident_in(Edition::Incident))
    }

    fn incident_in(&self, edition: Edition) -> String {
        if let Some(test) = self.test.as_ref().filter(|_| !self.is_shared()) {
            return gist::of_test(self, test, edition);
        }
        let located = is_about_source(self.kind)
            || matches!(self.kind, Kind::TestFailure | Kind::RuntimeError | Kind::Crash);
        let file = self.location.as_ref().filter(|_| located).map_or("", |place| base_name(&place.file));
        hash(&[&gist::of_detail(&self.detail, edition), file])
    }

    /// The cause lies outside the test: in the environment, or in code that any test could have called.
    pub fn is_shared(&self) -> bool {
        let asserts = is_assertion(&Row::new(self.detail.as_bytes()));
        let outside =
            self.frames.iter().find(|frame| !frame.library).is_some_and(|frame| !is_test_file(&frame.file));
        let raised = self.block.detail.is_some_and(|rule| rule.kind == Kind::RuntimeError && !rule.heading);
        match self.kind {
            Kind::Timeout | Kind::Crash | Kind::Flaky => false,
            Kind::TestFailure => raised && outside && !asserts,
            _ => true,
        }
    }
}

/// The rule that knows most about why the block is a failure.
fn speaker<'a>(block: &Block<'a>) -> Option<&'a Rule> {
    let is_test = block.role == Role::Test;
    let telling = |rule: &Rule| match rule.kind {
        Kind::Unknown => false,
        Kind::TestFailure if is_test => rule.explain.is_some() && !rule.generic,
        Kind::RuntimeError => !is_test,
        _ => true,
    };
    // A tool's rule for the whole block knows more than a shape on one of its lines.
    let overruled = block.rule.is_some_and(|rule| !is_test && !rule.generic && telling(rule));
    let detail = block.detail.filter(|rule| telling(rule) && !(overruled && rule.generic));
    block.condition.or(detail).or(block.rule)
}

fn kind(block: &Block, speaker: Option<&Rule>, frames: &[Frame]) -> Kind {
    let of = |rule: Option<&Rule>| rule.map_or(Kind::Unknown, |rule| rule.kind);
    let migrates =
        |frame: &Frame| !frame.library && MIGRATION_FOLDERS.iter().any(|it| frame.file.contains(it));
    let is_plain_error = || {
        speaker.is_some_and(|rule| rule.generic)
            && block.text(block.headline).trim_start().starts_with("Error:")
    };
    match (of(speaker), of(block.rule)) {
        // A failed pull or health check stays that, whatever was wrong with the network.
        (Kind::NetworkFailure, own @ (Kind::ImagePullError | Kind::HealthCheckFailed)) => own,
        (Kind::Unknown, _) if block.role == Role::Test => Kind::TestFailure,
        (Kind::RuntimeError, _) if frames.iter().any(migrates) => Kind::MigrationFailed,
        // Scripts and actions say `Error:` too. Only a stack shows that a program raised it.
        (Kind::RuntimeError, _) if frames.is_empty() && is_plain_error() => Kind::Unknown,
        (kind, _) => kind,
    }
}

/// What the anchor's rule captures, with the test's title or the file that heads a list of findings.
fn anchor_values(block: &Block, lines: &[ExcerptLine]) -> Values {
    let mut values = captures(block.rule, lines, block.anchor);
    if block.role == Role::Test {
        name_from_title(block, lines, &mut values);
    }
    let heads_list =
        |first: &&ExcerptLine| first.line < block.anchor && block.rule.is_some_and(|rule| rule.before == 0);
    if let Some(heading) = lines.first().filter(heads_list).filter(|_| values.contains_key("line")) {
        values.entry("file".into()).or_insert_with(|| without_place(&heading.text).to_owned());
    }
    values
}

/// Adds what the lines that the rule's `under` found say of the test.
fn name_from_headings(block: &Block, test: &mut TestName, values: &mut Values, redactor: &mut Redactor) {
    let Some(rule) = block.rule else { return };
    let mut suites = Vec::new();
    for heading in redacted(&block.headings, redactor) {
        let mut named = rule.heading_captures(Row::new(heading.text.as_bytes()).subject());
        suites.extend(named.remove("suite"));
        for (name, part) in
            [("file", &mut test.file), ("project", &mut test.project), ("group", &mut test.group)]
        {
            if let Some(value) = named.remove(name) {
                values.insert(name.to_owned(), value.clone());
                *part = value;
            }
        }
    }
    test.outer = suites.join(" › ");
}

/// `TestParse in shop/b`, unless the title says that much already.
pub fn with_whereabouts(title: &str, test: &TestName) -> String {
    let place = test.whereabouts();
    if title.contains(&place) { title.to_owned() } else { format!("{title} in {place}") }
}

/// `cart.py` of `cart.py:` or `cart.py:3:1`.
fn without_place(heading: &str) -> &str {
    let heading = heading.trim();
    let bare = heading.trim_end_matches(|char: char| char == ':' || char.is_ascii_digit());
    &heading[..heading[bare.len()..].find(':').map_or(heading.len(), |colon| bare.len() + colon)]
}

/// The place that a rule captured, unless the project's innermost frame says more.
fn place(captured: Option<Location>, frames: &[Frame], prefer_stack: bool) -> Option<Location> {
    let in_project = frames.iter().find(|frame| !frame.library).map(|frame| Location {
        file: frame.file.clone(),
        line: Some(frame.line),
        ..Location::default()
    });
    let precise = captured
        .as_ref()
        .is_some_and(|captured| captured.line.is_some() && !frames::is_library_path(&captured.file));
    if precise && !prefer_stack { captured } else { in_project.or(captured) }
}

pub fn redacted(lines: &[ExcerptLine], redactor: &mut Redactor) -> Vec<ExcerptLine> {
    lines.iter().map(|line| ExcerptLine { line: line.line, text: redactor.scrub(&line.text) }).collect()
}

/// Matching again, on redacted text, keeps secrets out of the captures.
pub fn captures(rule: Option<&Rule>, lines: &[ExcerptLine], number: u64) -> Values {
    let mut rows = lines
        .iter()
        .skip_while(|line| line.line != number)
        .map(|line| Row::new(line.text.as_bytes()).subject());
    rule.zip(rows.next()).map(|(rule, line)| rule.captures(line, rows.next())).unwrap_or_default()
}

fn location(values: &Values) -> Option<Location> {
    let number = |name: &str| values.get(name)?.parse().ok().filter(|&number| number > 0);
    Some(Location {
        file: values.get("file")?.clone(),
        line: number("line"),
        column: number("column"),
        repo_path: None,
    })
}

/// The last row of a title that steps down is the test; those above it are its suites.
fn name_from_title(block: &Block, lines: &[ExcerptLine], values: &mut Values) {
    if block.rule.is_none_or(|rule| rule.block != Shape::NestedTitle) {
        return;
    }
    let below = lines.iter().filter(|line| line.line > block.anchor && line.line <= block.title_end);
    let mut parts: Vec<String> =
        values.remove("test").into_iter().chain(below.map(|line| line.text.trim().to_owned())).collect();
    values.extend(parts.pop().map(|name| ("test".to_owned(), name.trim_end_matches(':').to_owned())));
    values.extend((!parts.is_empty()).then(|| ("suite".to_owned(), parts.join(" › "))));
}

/// The stack of the exception on the headline, if the block holds a chain of them; else every frame.
fn frames_of(lines: &[ExcerptLine], headline: u64) -> Vec<Frame> {
    const LINKS: [&str; 3] = ["Caused by", "During handling of", "The above exception was"];
    let is_link = |line: &ExcerptLine| Row::new(line.text.as_bytes()).starts_with_any(&LINKS);
    let parse = |lines: &[ExcerptLine]| {
        frames::parse(&lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>())
    };
    let mut links: Vec<&[ExcerptLine]> = lines.chunk_by(|_, next| !is_link(next)).collect();
    links.order_by_key(|link| !link.iter().any(|line| line.line == headline));
    links.into_iter().flat_map(parse).collect()
}
