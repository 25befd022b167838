//! Ranks the commits of a change by what links each to the failure.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use hound_engine::is_test_file;
use hound_model::{BaseSource, Confidence, Kind, Suspect};
use hound_util::sort::Order;

use super::clues::Clues;
use super::evidence::{self, CommitLink, Touch, weight};
use super::history::{ChangedFile, History, Step};
use super::imports::{FACADES, Language};
use super::manifests::is_manifest;
use super::outline::enclosing;
use super::places::{Place, Role};
use super::reach::Reach;
use super::settings::Settings;
use super::snapshot::{Snapshot, file_name, stem};
use super::vocabulary::{Likeness, Vocabulary, terms};

const MAX_SUSPECTS: usize = 5;
const MAX_REASONS: usize = 4;
/// A suspect with a direct link is sure if no other has one, or if it has this many times the score of the next.
const SURE_MARGIN: f64 = 1.6;
/// One without rests on shared words, and needs this score and this margin. A few words are shared by chance.
const UNLINKED_SCORE: f64 = 12.0;
const UNLINKED_MARGIN: f64 = 2.5;

pub struct SuspectSearch<'a> {
    pub snapshot: &'a Snapshot,
    pub history: &'a History,
    pub kind: Kind,
    pub places: &'a [Place],
    pub reach: &'a Reach,
    pub clues: &'a Clues,
    pub vocabulary: &'a Vocabulary,
    /// More than a file's name shows that the log is this repository's.
    pub is_confirmed: bool,
}

impl SuspectSearch<'_> {
    /// Likeliest first; among equals, newest first.
    pub fn suspects(&self) -> Vec<Suspect> {
        // The failure's own files come first, so that the limit on reading cuts the wider search instead.
        let mut found = self.in_involved_files();
        let settings =
            self.runs().then(|| Settings::new(self.snapshot, self.history, self.places, self.reach));
        for (step, evidence) in
            self.history.steps.iter().zip(&mut found).filter(|(step, _)| self.counts(step))
        {
            evidence.extend(step.files.iter().flat_map(|file| self.by_name(file)));
            evidence.extend(step.files.iter().filter_map(|file| settings.as_ref()?.link(file)));
        }
        let (code, likeness) = self.in_code();
        let (mut ranked, mut superseded) = (Vec::new(), false);
        for (((step, mut evidence), code), likeness) in
            self.history.steps.iter().zip(found).zip(&code).zip(likeness)
        {
            for it in evidence.iter_mut().filter(|it| it.introduces && superseded) {
                it.weight = it.weight.min(weight::SUPERSEDED);
            }
            evidence.order_by_key(|it| Reverse(it.weight));
            let best = evidence.first().map_or(0, |it| it.weight);
            superseded |= best >= weight::DIRECT;
            // Among commits that merely are recent, having touched a file says too little.
            let is_guess = self.history.base.source == BaseSource::RecentCommits;
            let is_latest = step.commit.as_ref().is_none_or(|commit| commit.id == self.snapshot.head.id);
            let is_candidate = self.is_confirmed && (!is_guess || is_latest) && (best > 0 || code.is_some());
            if best > weight::FILE || is_candidate {
                ranked.push(Ranked::new(step, evidence, code.as_ref(), likeness));
            }
        }
        ranked.order_by(|one, other| other.score.total_cmp(&one.score));
        tracing::debug!(ranked = ?ranked.iter().take(MAX_SUSPECTS).map(|it| (it.weight, it.score.round())).collect::<Vec<_>>(), "suspects");
        let is_sure = self.is_sure(&ranked);
        if let Some(best) = ranked.first().filter(|_| is_sure).map(|first| first.score) {
            // Beside a sure suspect, one that merely changed a file needs half its score to be listed.
            let needed_share = |it: &Ranked| if it.weight > weight::FILE { 0.25 } else { 0.5 };
            ranked.retain(|it| it.score >= best * needed_share(it));
        }
        let confidence = |at: usize, it: &Ranked| match at {
            0 if is_sure => Confidence::High,
            _ if it.weight > weight::FILE => Confidence::Medium,
            _ => Confidence::Low,
        };
        let rated = ranked.into_iter().take(MAX_SUSPECTS).enumerate();
        rated.map(|(at, it)| Suspect { confidence: confidence(at, &it), ..it.suspect }).collect()
    }

    fn is_sure(&self, ranked: &[Ranked]) -> bool {
        let Some((first, others)) = ranked.split_first() else { return false };
        let (next_weight, next_score) = others.first().map_or((0, 0.0), |next| (next.weight, next.score));
        let has_rival = |weight: u32| others.iter().any(|other| other.weight >= weight);
        if first.weight < next_weight || (!self.is_confirmed && first.weight < weight::FAILING_LINE) {
            false
        } else if first.weight >= weight::DIRECT {
            !has_rival(weight::DIRECT) || first.score >= SURE_MARGIN * next_score
        } else {
            // Among commits that merely are recent, being the only candidate says too little.
            let may_rest_on_words = match others {
                [] => self.history.base.source != BaseSource::RecentCommits,
                _ => first.weight > 0 && !has_rival(weight::SETTING),
            };
            may_rest_on_words && first.score >= UNLINKED_SCORE.max(UNLINKED_MARGIN * next_score)
        }
    }

    /// The failure came from running the code, not from reading it.
    fn runs(&self) -> bool {
        matches!(self.kind, Kind::TestFailure | Kind::RuntimeError | Kind::Crash | Kind::Timeout)
    }

    /// For each step: its likeliest change to code that could have a part in the failure, and how alike its words are.
    fn in_code(&self) -> (Vec<Option<(String, u32)>>, Vec<Likeness>) {
        let is_kin = |path: &str| {
            Language::of(path).is_some()
                && self.places.iter().any(|place| Language::of(&place.path) == Language::of(path))
        };
        let is_relevant = |path: &str| {
            let is_aside = is_test_file(path)
                || ["docs/", "doc/", "examples/", "benches/", "dist/"]
                    .iter()
                    .any(|folder| path.starts_with(folder));
            self.places.iter().any(|place| place.path == path)
                || (self.runs() && is_kin(path) && !is_aside && !is_manifest(path))
        };
        let of_step = |step: &Step| {
            let (mut files, mut alters) = (Vec::new(), false);
            for file in step.files.iter().filter(|file| self.counts(step) && is_relevant(&file.change.path)) {
                let path = &file.change.path;
                let Some((edit, now)) = self.history.edit(self.snapshot, file).zip(self.snapshot.text(path))
                else {
                    continue;
                };
                let touch = Touch::new(path, edit, &now, self.is_about_layout());
                // A release changes only the number.
                let code: Vec<_> = touch
                    .code(path)
                    .into_iter()
                    .filter(|line| !line.to_lowercase().contains("version"))
                    .collect();
                alters |= !code.is_empty() && !touch.only_adds_definitions(path);
                // `test_cart.py` imports `cart.py`: that link is weighed already, and the shared name adds nothing.
                let is_telling = !FACADES.contains(&stem(path)) && !self.involved().any(|own| own == path);
                let name = is_telling.then(|| file_name(path));
                let terms: BTreeSet<_> = code.iter().copied().chain(name).flat_map(terms).collect();
                files.extend(
                    touch.first_line().filter(|_| !code.is_empty()).map(|line| ((path.clone(), line), terms)),
                );
            }
            files.retain(|_| alters);
            let alone: Vec<_> = files.iter().map(|(_, terms)| terms.clone()).collect();
            let scores = self.vocabulary.likeness(&alone);
            let best =
                (0..files.len()).max_by(|&one, &other| scores[one].score.total_cmp(&scores[other].score));
            let message =
                step.commit.iter().filter(|_| best.is_some()).flat_map(|commit| terms(&commit.summary));
            (
                best.map(|at| files[at].0.clone()),
                alone.into_iter().flatten().chain(message).collect::<BTreeSet<_>>(),
            )
        };
        let (places, terms): (Vec<_>, Vec<_>) = self.history.steps.iter().map(of_step).unzip();
        (places, self.vocabulary.likeness(&terms))
    }

    fn counts(&self, step: &Step) -> bool {
        step.commit.as_ref().is_none_or(|commit| !self.history.ignored.contains(commit))
    }

    fn involved(&self) -> impl Iterator<Item = &str> {
        let places = self.places.iter().map(|place| place.path.as_str());
        let used = self.reach.uses.iter().map(|it| it.path.as_str());
        places.chain(used).chain(self.reach.imported.iter().map(|(path, _)| path.as_str()))
    }

    /// For each step, what it did to the files that the failure involves.
    fn in_involved_files(&self) -> Vec<Vec<CommitLink>> {
        // From each file's name at the step that is being read to its name now.
        let mut names: BTreeMap<&str, &str> = self.involved().map(|path| (path, path)).collect();
        let (mut claimed, mut found) = (HashSet::new(), Vec::new());
        for step in &self.history.steps {
            let mut evidence = Vec::new();
            for file in &step.files {
                let Some(path) = names.remove(file.change.path.as_str()) else { continue };
                names.insert(&file.change.old_path, path);
                if self.counts(step) {
                    evidence.extend(self.in_file(path, file, &mut claimed));
                }
            }
            found.push(evidence);
        }
        found
    }

    /// `claimed` holds the places whose line a newer commit has written.
    fn in_file(&self, path: &str, file: &ChangedFile, claimed: &mut HashSet<usize>) -> Vec<CommitLink> {
        let Some((edit, now)) = self.history.edit(self.snapshot, file).zip(self.snapshot.text(path)) else {
            return self
                .of_whole_file(path)
                .filter(|_| file.change.old != file.change.new)
                .into_iter()
                .collect();
        };
        let touch = Touch::new(path, edit, &now, self.is_about_layout());
        if touch.is_empty() {
            return Vec::new();
        }
        let (mut evidence, mut functions) = (Vec::new(), HashSet::new());
        for (index, place) in self.places.iter().enumerate().filter(|(_, place)| place.path == path) {
            let Some(line) = place.line else { continue };
            let function = enclosing(now.definitions(), line).filter(|it| !it.is_type);
            let is_test = place.role == Role::Test || (self.kind == Kind::TestFailure && is_test_file(path));
            if let Some(added) =
                touch.wrote(line).filter(|_| place.role != Role::Test && claimed.insert(index))
            {
                functions.extend(function.map(|function| function.lines.clone()));
                evidence.push(CommitLink {
                    introduces: added || is_test,
                    ..of_line(place, line, added, is_test)
                });
            } else if let Some(function) =
                function.filter(|function| functions.insert(function.lines.clone()))
                && let Some((at, added)) = touch.changed(function)
            {
                let (weight, which) = match place.role {
                    _ if is_test => (weight::FRAME_FUNCTION, "the failing test"),
                    Role::Failing => (weight::FAILING_FUNCTION, "where it fails"),
                    _ => (weight::FRAME_FUNCTION, "which is on the stack"),
                };
                let reason = format!("changed {path}:{at} in `{}`, {which}", function.name);
                evidence.push(CommitLink {
                    introduces: added || is_test,
                    ..CommitLink::new(weight, reason).at(path, at)
                });
            }
        }
        for used in self
            .reach
            .uses
            .iter()
            .filter(|it| it.path == path && functions.insert(it.definition.lines.clone()))
        {
            evidence.extend(touch.changed(&used.definition).map(|(at, added)| {
                let (name, user) = (&used.definition.name, &used.user);
                let reason = format!("changed {path}:{at} in `{name}`, which `{user}` uses");
                let weight = weight::CALLED - weight::PER_CALL * (used.depth - 1);
                CommitLink { introduces: added, ..CommitLink::new(weight, reason).at(path, at) }
            }));
        }
        if evidence.is_empty() {
            evidence.extend(self.of_whole_file(path));
        }
        evidence
    }

    fn is_about_layout(&self) -> bool {
        matches!(self.kind, Kind::LintFailure | Kind::FormatFailure | Kind::BrokenLink | Kind::ConfigInvalid)
    }

    fn of_whole_file(&self, path: &str) -> Option<CommitLink> {
        // A command line near the error names files that have no part in it.
        let is_in_message = self.clues.file_names.iter().any(|name| name == file_name(path));
        let mut places = self.places.iter().filter(|place| place.role != Role::Named || is_in_message);
        if let Some(place) = places.find(|place| place.path == path) {
            let which = match place.role {
                Role::Failing => "where it fails",
                Role::Frame => "which is on the stack",
                Role::Test => "which holds the failing test",
                Role::Named => "which the error names",
            };
            return Some(CommitLink::new(weight::FILE, format!("changed {path}, {which}")));
        }
        if let Some(used) = self.reach.uses.iter().find(|used| used.path == path) {
            let reason =
                format!("changed {path}, from which `{}` uses `{}`", used.user, used.definition.name);
            return Some(CommitLink::new(weight::IMPORTED_FILE, reason));
        }
        let (_, importer) = self.reach.imported.iter().find(|(file, _)| file == path)?;
        Some(CommitLink::new(weight::IMPORTED_FILE, format!("changed {path}, which {importer} imports")))
    }

    /// Evidence in any file, from the names in the error.
    fn by_name(&self, file: &ChangedFile) -> Vec<CommitLink> {
        let (change, clues) = (&file.change, self.clues);
        let (path, mut found) = (change.path.as_str(), Vec::new());
        let is_gone = change.new.is_none() || change.old_path != change.path;
        if is_gone && !self.is_back(&change.old_path) {
            found.extend(evidence::of_missing_file(change, clues));
        }
        let edit = || self.history.edit(self.snapshot, file);
        if is_manifest(path) && (!clues.packages.is_empty() || clues.thrower.is_some()) {
            found.extend(edit().and_then(|edit| evidence::of_manifest(path, edit, clues)));
        }
        let is_involved = self.involved().any(|own| own == path);
        let is_kin = Language::of(path).is_some()
            && self.places.iter().any(|place| Language::of(&place.path) == Language::of(path));
        let may_define = change.old.is_some() && (is_involved || (is_kin && clues.says_missing));
        if let Some(edit) = (may_define && !clues.symbols.is_empty()).then(edit).flatten() {
            let symbols = clues.symbols.iter().filter(|symbol| edit.old.content.contains(symbol.as_str()));
            found.extend(symbols.filter_map(|symbol| {
                let now = self.snapshot.text(path).filter(|_| change.new.is_some()).unwrap_or_default();
                evidence::of_symbol(symbol, path, edit, &now, clues, is_involved)
            }));
        }
        found
    }

    /// Whether a file that some step removed exists now.
    fn is_back(&self, path: &str) -> bool {
        let uncommitted = self.history.steps.iter().filter(|step| step.commit.is_none());
        let mut deleted = uncommitted.flat_map(|step| &step.files).filter(|file| file.change.new.is_none());
        self.snapshot.tracks(path) && !deleted.any(|file| file.change.path == path)
    }
}

fn of_line(place: &Place, line: u32, added: bool, is_test: bool) -> CommitLink {
    let (weight, which) = match place.role {
        Role::Failing if is_test => (weight::TEST_LINE, "the failing line"),
        Role::Failing => (weight::FAILING_LINE, "the failing line"),
        _ => (weight::FRAME_LINE, "a line on the stack"),
    };
    CommitLink::new(
        weight,
        format!("{} {}:{line}, {which}", if added { "added" } else { "changed" }, place.path),
    )
    .at(&place.path, line)
}

struct Ranked {
    suspect: Suspect,
    /// Of its strongest link in the code.
    weight: u32,
    score: f64,
}

impl Ranked {
    /// `evidence` has the strongest first, and `code` is the commit's change that is most like the failure.
    fn new(
        step: &Step,
        mut evidence: Vec<CommitLink>,
        code: Option<&(String, u32)>,
        likeness: Likeness,
    ) -> Self {
        let weight = evidence.first().map_or(0, |it| it.weight);
        // Any code that the test reaches may be innocent, but hardly the very line or name that the error is about.
        let by_link = f64::from(weight) / 12.0 + f64::from(weight.saturating_sub(weight::CALLED)) * 0.6;
        if let Some((path, line)) = code {
            let words: Vec<_> = likeness.words.iter().map(|word| format!("`{word}`")).collect();
            let shared = if words.is_empty() {
                String::new()
            } else {
                format!(", and has {} in common with the failure", words.join(", "))
            };
            let link =
                CommitLink::new(weight::FILE, format!("changed {path}:{line}{shared}")).at(path, *line);
            match weight {
                _ if words.is_empty() && weight > 0 => {}
                ..weight::FILE => evidence.insert(0, link),
                _ => evidence.push(link),
            }
        }
        evidence.truncate(MAX_REASONS);
        let location = evidence.first().and_then(|strongest| strongest.location.clone());
        let (commit, summary) = match &step.commit {
            Some(commit) => (commit.id.clone(), commit.summary.clone()),
            None => (String::new(), "Uncommitted changes".to_owned()),
        };
        let reasons = evidence.into_iter().map(|evidence| evidence.reason).collect();
        let suspect = Suspect { commit, summary, reasons, location, confidence: Confidence::Low };
        // One shared word is often chance, and must not outrank a direct link.
        let is_thin = weight < weight::DIRECT && likeness.words.len() == 1;
        let by_words = if is_thin { likeness.score / 2.0 } else { likeness.score };
        Self { suspect, weight, score: by_link + by_words }
    }
}
