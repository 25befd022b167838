use std::collections::BTreeMap;

use hound_model::{Origin, RunOutcome, RunRecord, TestCase, TestId, TestOutcome, TestStatus};
use hound_redact::{Policy, Redactor};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn record(store: &Store, id: &str, reports: &[&[TestCase]]) -> bool {
    let mut recorder = Recorder::default();
    for cases in reports {
        let mut report = Recorder::default();
        cases.iter().for_each(|case| report.add(case));
        recorder.merge(report);
    }
    let origin = Origin { id: id.to_owned(), recorded_at: now(), ..Origin::default() };
    let run = RunRecord { origin, outcome: RunOutcome::Passed, failures: Vec::new(), tests_run: 0 };
    store.record(&Redactor::new(&Policy::standard()).seal(run), recorder, &Policy::standard()).unwrap()
}

#[test]
fn ids_never_change() {
    assert_eq!(String::from(TestId::of("shop.CartTest", "total")), "4cdc43aac9f89e75");
    assert_ne!(TestId::of("ab", "c"), TestId::of("a", "bc"));
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_result_comes_back_once_with_its_name(
        tests in prop::collection::vec((0..1500u32, any::<bool>(), prop::option::of(0..1u64 << 40)), 1..1500),
    ) {
        let case = |&(number, failed, micros): &(u32, bool, Option<u64>)| TestCase {
            suite: "a suite with a name that is long enough to fill the buffer ".repeat(2),
            name: format!("case {number}"),
            outcome: if failed { TestOutcome::Failed } else { TestOutcome::Passed },
            duration: micros.map(Duration::from_micros),
            ..TestCase::default()
        };
        let cases: Vec<_> = tests.iter().map(case).collect();
        let mut expected = BTreeMap::new();
        for case in &cases {
            let status = if case.outcome.is_failure() { TestStatus::Failed } else { TestStatus::Passed };
            let worst = expected.entry(TestId::of(&case.suite, &case.name)).or_insert((status, case.duration));
            *worst = (status, case.duration).max(*worst);
        }
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(&Location::under(directory.path()), Access::Write, Duration::ZERO).unwrap();
        let (some, rest) = cases.split_at(cases.len() / 4);
        prop_assert!(record(&store, "part", &[some]));
        prop_assert!(record(&store, "all", &[some, rest]) && !record(&store, "all", &[&cases]));

        let runs = [store.run("all").unwrap().unwrap()];
        let ids: Vec<_> = expected.keys().copied().collect();
        let (mut scanned, mut sought, mut named) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        store.each_result(&runs, |_, it| assert!(scanned.insert(it.test, (it.status, it.duration)).is_none())).unwrap();
        store.each_result_of(&runs, &ids, &mut |_, it| _ = sought.insert(it.test, (it.status, it.duration))).unwrap();
        store.each_test(|test| named.push(TestId::of(&test.suite, &test.name))).unwrap();
        prop_assert_eq!([&scanned, &sought], [&expected; 2]);
        prop_assert_eq!(named, ids.clone());

        // One test fares differently in a run that is otherwise the same.
        let mut changed = cases.clone();
        changed.retain(|case| case.name != cases[0].name);
        changed.push(TestCase { outcome: TestOutcome::Skipped, ..cases[0].clone() });
        record(&store, "changed", &[&changed]);
        let runs = store.runs(&RunFilter::default()).unwrap();
        let (mut statuses, mut results) = (BTreeMap::new(), BTreeMap::new());
        store.each_status_of(&runs, &ids, |run, test, status| _ = statuses.insert((run.number, test), status)).unwrap();
        store.each_result(&runs, |run, it| _ = results.insert((run.number, it.test), it.status)).unwrap();
        prop_assert_eq!(statuses, results);
    }
}
