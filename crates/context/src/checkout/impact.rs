//! The tests that are likely to be affected by the code behind a failure: `test_impact`.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hound_engine::is_test_file;
use hound_model::{Call, Recommendation, TestImpact};
use hound_util::sort::Order;

use super::history::History;
use super::imports::{Language, imports};
use super::places::Place;
use super::reach::{MAX_DEPTH, Reach};
use super::snapshot::{Snapshot, directory, extension, stem};

const MAX_TEST_FILES: usize = 300;
const MAX_RECOMMENDATIONS: usize = 20;

/// A test file, and the involved files that it imports or is named after.
pub struct Link {
    pub test: String,
    pub imported: Vec<String>,
    pub namesakes: Vec<String>,
}

pub struct Impact {
    pub links: Vec<Link>,
    /// Test files that were not read.
    unread: usize,
}

pub fn impact(snapshot: &Snapshot, places: &[Place], reach: &Reach) -> Impact {
    let involved =
        places.iter().map(|place| place.path.as_str()).chain(reach.uses.iter().map(|it| it.path.as_str()));
    let sources: BTreeSet<_> =
        involved.filter(|path| !is_test_file(path) && Language::of(path).is_some()).collect();
    let is_kin = |test: &str, source: &str| Language::of(source) == Language::of(test);
    let namesakes = |test: &str| -> Vec<String> {
        sources
            .iter()
            .filter(|source| is_kin(test, source) && is_named_after(test, source))
            .map(|source| source.to_string())
            .collect()
    };
    let nearness = |test: &str| {
        let shared =
            |source: &&str| source.split('/').zip(test.split('/')).take_while(|(a, b)| a == b).count();
        (
            places.iter().any(|place| place.path == test),
            !namesakes(test).is_empty(),
            sources.iter().map(shared).max(),
        )
    };
    let mut tests: Vec<_> = snapshot
        .files()
        .filter(|file| sources.iter().any(|source| is_kin(file, source)) && is_test_file(file))
        .collect();
    tests.sort_by_cached_key(|test| Reverse(nearness(test)));
    let link = |test: &&str| {
        let mut used = imports(snapshot, test);
        used.extend(
            sources.iter().filter(|source| extension(source) == "go" && directory(source) == directory(test)),
        );
        let imported = used.into_iter().filter(|file| sources.contains(file)).map(str::to_owned).collect();
        Link { test: test.to_string(), imported, namesakes: namesakes(test) }
    };
    let links = tests.iter().take(MAX_TEST_FILES).map(link);
    Impact {
        links: links.filter(|link| !link.imported.is_empty() || !link.namesakes.is_empty()).collect(),
        unread: tests.len().saturating_sub(MAX_TEST_FILES),
    }
}

fn is_named_after(test: &str, source: &str) -> bool {
    let name = stem(test).trim_start_matches("test_");
    let name = ["_test", "_spec", "Tests", "Test", "Spec"]
        .iter()
        .find_map(|it| name.strip_suffix(it))
        .unwrap_or(name);
    name == stem(source) && !name.starts_with("__")
}

impl Impact {
    pub fn tests_of(&self, path: &str) -> Vec<String> {
        let covers = |link: &&Link| link.imported.iter().chain(&link.namesakes).any(|file| file == path);
        self.links.iter().filter(covers).take(MAX_RECOMMENDATIONS).map(|link| link.test.clone()).collect()
    }

    pub fn report(
        &self,
        snapshot: &Snapshot,
        history: &History,
        places: &[Place],
        reach: &Reach,
    ) -> TestImpact {
        let recommend = |link: &Link| {
            let imported = link.imported.iter().map(|file| match history.has_changed(snapshot, file) {
                true => (4, format!("imports {file}, which changed")),
                false => (2, format!("imports {file}")),
            });
            let named = link.namesakes.iter().map(|file| (1, format!("is named after {file}")));
            let (scores, reasons): (Vec<u32>, _) = imported.chain(named).unzip();
            Recommendation { test: link.test.clone(), score: scores.iter().sum(), reasons }
        };
        let mut recommendations: Vec<_> = self.links.iter().map(recommend).collect();
        recommendations.order_by_key(|recommendation| Reverse(recommendation.score));
        let more = recommendations.len().saturating_sub(MAX_RECOMMENDATIONS);
        recommendations.truncate(MAX_RECOMMENDATIONS);
        let mut doubts = vec!["Read from imports and names, not from coverage".to_owned()];
        doubts.extend((more > 0).then(|| format!("{more} more test files are not listed")));
        doubts.extend((self.unread > 0).then(|| format!("{} test files were not read", self.unread)));
        let call = |used: &super::reach::Use| Call {
            from: used.user.clone(),
            to: used.definition.name.clone(),
            file: used.path.clone(),
            depth: used.depth,
            label: "by_name".to_owned(),
        };
        TestImpact {
            advisory: true,
            language: places.first().map(|place| language_name(&place.path)).unwrap_or_default().to_owned(),
            max_depth: MAX_DEPTH,
            missing_coverage: true,
            call_graph: reach.uses.iter().map(call).collect(),
            recommendations,
            uncertainty: doubts.join("; ") + ".",
            ..TestImpact::default()
        }
    }
}

fn language_name(path: &str) -> &str {
    match Language::of(path) {
        Some(Language::Python) => "python",
        Some(Language::JavaScript) => "javascript",
        Some(Language::Rust) => "rust",
        Some(Language::Ruby) => "ruby",
        _ => extension(path),
    }
}
