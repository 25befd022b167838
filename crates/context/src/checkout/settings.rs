//! Links a failure to changes that no call or import leads to: data that the code reads, and the set-up of its tests.
//!
//! Code names its data in strings. A test reaches `bundle.getString("date.pattern")`, and a commit changed the line
//! `date.pattern=…` of a resource file. That is weaker than a changed function, since the string may be a namesake.

use std::collections::BTreeMap;

use super::bearing::is_prose;
use super::evidence::{CommitLink, Touch, weight};
use super::history::{ChangedFile, History};
use super::imports::Language;
use super::places::{Place, Role};
use super::reach::Reach;
use super::snapshot::{Snapshot, directory, stem};

/// Stems of the files that test runners load before the tests in their folder.
pub const TEST_SUPPORT: [&str; 4] = ["conftest", "test_helper", "spec_helper", "setupTests"];
/// A shorter string is in many files by chance.
const MIN_KEY_BYTES: usize = 5;

pub struct Settings<'a> {
    snapshot: &'a Snapshot,
    history: &'a History,
    places: &'a [Place],
    /// Each name that the reached code has in quotes, with the definition that has it.
    keys: BTreeMap<String, &'a str>,
}

impl<'a> Settings<'a> {
    pub fn new(snapshot: &'a Snapshot, history: &'a History, places: &'a [Place], reach: &'a Reach) -> Self {
        let mut keys = BTreeMap::new();
        for used in reach.uses.iter().filter(|used| !used.definition.is_type) {
            let (text, lines) = (snapshot.text(&used.path).unwrap_or_default(), &used.definition.lines);
            // The line above may be an attribute, such as `#[cfg(feature = "unicode")]`.
            let lines = text.lines(lines.start().saturating_sub(1).max(1)..lines.end() + 1);
            let quoted = lines.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
            for key in quoted.filter(|key| key.len() >= MIN_KEY_BYTES && key.chars().all(is_in_key)) {
                keys.entry(key.to_owned()).or_insert(used.definition.name.as_str());
            }
        }
        Self { snapshot, history, places, keys }
    }

    pub fn link(&self, file: &ChangedFile) -> Option<CommitLink> {
        let path = file.change.path.as_str();
        let is_support = TEST_SUPPORT.contains(&stem(path)) && self.has_test_under(directory(path));
        let is_data = Language::of(path).is_none() && !is_prose(path) && !path.starts_with('.');
        if file.change.old.is_none() || !(is_support || is_data && !self.keys.is_empty()) {
            return None;
        }
        let (edit, now) = (self.history.edit(self.snapshot, file)?, self.snapshot.text(path)?);
        let touch = Touch::new(path, edit, &now, false);
        let line = touch.first_line()?;
        let reason = if is_support {
            (!touch.only_adds_definitions(path))
                .then(|| format!("changed {path}:{line}, which sets the failing test up"))?
        } else {
            // A line that is only added leaves what the code already read as it was.
            let replaced = edit.hunks().iter().flat_map(|hunk| edit.old.lines(hunk.old.clone()));
            let mut names = replaced.flat_map(|line| line.split(|char| !is_in_key(char)));
            let (key, user) = names.find_map(|name| self.keys.get_key_value(name))?;
            format!("changed a line with `{key}` in {path}, which `{user}` has in quotes")
        };
        Some(CommitLink::new(weight::SETTING, reason).at(path, line))
    }

    fn has_test_under(&self, folder: &str) -> bool {
        let mut tests = self.places.iter().filter(|place| place.role != Role::Named);
        tests.any(|place| std::path::Path::new(&place.path).starts_with(folder))
    }
}

fn is_in_key(char: char) -> bool {
    char.is_alphanumeric() || "._-".contains(char)
}
