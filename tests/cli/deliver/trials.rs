//! Eight senders at once, against a service that fails in every way and kills them. The seed fixes the run of
//! mishaps; which sender meets each is up to the scheduler.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;

use super::api::{ALL, Kind, TRACKERS, credential};
use super::service::{Fault, Mishap, Stored, creates};
use super::{Desk, leaked};
use crate::memory::junit;
use crate::mock::Received;

const SENDERS: usize = 8;

/// How often each thing happened.
#[derive(Clone, Default)]
struct Tally(Arc<Mutex<BTreeMap<String, usize>>>);

impl Tally {
    fn add(&self, what: impl ToString, count: usize) {
        *self.0.lock().unwrap().entry(what.to_string()).or_default() += count;
    }
}

fn fault(random: &mut Rng, request: &Received) -> Fault {
    if random.u8(..100) >= if creates(request) { 75 } else { 8 } {
        return None;
    }
    let stored = [Stored::Never, Stored::AtOnce, Stored::Late(random.u32(..60))][random.usize(..3)];
    Some(match random.u8(..12) {
        0 | 1 => (Mishap::RateLimit, Stored::Never),
        2 => (Mishap::Status(if creates(request) { 422 } else { 401 }), Stored::Never),
        3 | 4 => (Mishap::Status([500, 502, 504][random.usize(..3)]), stored),
        5 => (Mishap::HangUp, stored),
        6 => (Mishap::Stall, stored),
        7 => (Mishap::Garbage, stored),
        8 | 9 => (Mishap::Kill, stored),
        _ => (Mishap::KillSoon(random.u64(..4000)), Stored::AtOnce),
    })
}

/// Starts the senders together, kills one at a random moment, and waits for the rest.
fn wave(desk: &Desk, senders: usize, flags: &str, random: &mut Rng, tally: &Tally) {
    let (mut own, counted) = (random.fork(), tally.clone());
    desk.service.misbehave(move |request| {
        let fault = fault(&mut own, request);
        counted.add("requests", 1);
        if let Some((mishap, stored)) = fault {
            let name = |of: String| of.split('(').next().unwrap().to_owned();
            counted.add(format!("mishap {}", name(format!("{mishap:?}"))), 1);
            counted.add(
                format!("spoiled creations stored {}", name(format!("{stored:?}"))),
                creates(request).into(),
            );
        }
        fault
    });
    let start = |_| desk.service.spawn(desk.command(&format!("--config hasty.yml {flags}")));
    let started: Vec<_> = (0..senders).map(start).collect();
    thread::sleep(Duration::from_millis(random.u64(..400)));
    desk.service.kill(started[random.usize(..senders)]);
    tally.add("senders", senders);
    tally.add("senders killed", started.into_iter().filter(|&sender| !desk.service.wait(sender)).count());
    desk.service.misbehave(|_| None);
}

fn prepare(kind: Kind) -> Desk {
    let desk = Desk::new(kind);
    let message = format!("refused {} and {}", leaked(), credential());
    desk.memory.sandbox.write("input", junit(&[("login", Some(&message))]));
    desk.memory.sandbox.write("hasty.yml", "delivery: {timeout_seconds: 1.5}");
    desk
}

fn assert_no_secret(desk: &Desk) {
    let bodies = desk.service.mock.received().into_iter().map(|it| format!("{} {:?}", it.body, it.query));
    for text in bodies.chain([format!("{:?}", desk.ledger())]) {
        assert!(!text.contains(&leaked()) && !text.contains(&credential()), "{text}");
    }
}

fn on_one_store(seed: u64, tally: &Tally) {
    let (desk, mut random) = (prepare(ALL[seed as usize % ALL.len()]), Rng::with_seed(seed));
    for senders in [SENDERS, 3] {
        wave(&desk, senders, "", &mut random, tally);
        desk.pass_time();
        let (filed, ledger) = (desk.filed(), desk.ledger());
        assert!(filed.len() <= 1, "a duplicate: {filed:?}");
        let [entry] = &ledger[..] else { panic!("lost without a trace: {ledger:?}") };
        assert!(entry["state"] != "confirmed" || filed.len() == 1, "lost, and called confirmed: {entry}");
        if senders == SENDERS {
            tally.add(format!("after the first wave: {} with {} filed", entry["state"], filed.len()), 1);
        }
    }
    let mut last = desk.send("");
    if desk.service.kind == Kind::Slack && desk.entry()["state"] == "unknown" {
        last.assert_fails(3, "it is not sent again");
        let absent = desk.filed().is_empty();
        let ruling = if absent {
            "mark-failed --error absent --confirm-absent"
        } else {
            "reconcile --external-id seen"
        };
        assert_eq!(desk.rule(ruling).code, 0);
        tally.add("settled by a person", 1);
        last = desk.send("");
    }
    let (filed, entry) = (desk.filed(), desk.entry());
    assert!(
        last.code == 1 && filed.len() == 1 && entry["state"] == "confirmed",
        "{last:?} {filed:?} {entry}"
    );
    let id = entry["external_id"].as_str().unwrap().trim_start_matches("SHOP-");
    assert!(desk.service.kind == Kind::Slack || id == filed[0].number.to_string(), "{entry}");
    assert_no_secret(&desk);
}

fn without_state(seed: u64, tally: &Tally) {
    let (desk, mut random) = (prepare(TRACKERS[seed as usize % TRACKERS.len()]), Rng::with_seed(seed));
    wave(&desk, SENDERS, "--no-dedup", &mut random, tally);
    desk.service.pass_time();
    let open = || desk.filed().iter().filter(|it| !it.closed).count();
    let before = desk.filed().len();
    assert!(before == 0 || open() > 0, "all were closed");
    tally.add("races that left several open until the next run", usize::from(open() > 1));
    let last = desk.send("--no-dedup");
    assert!(
        last.code == 1 && open() == 1 && desk.filed().len() == before.max(1),
        "{last:?} {:?}",
        desk.filed()
    );
    tally.add("duplicates closed", desk.filed().len() - 1);
    assert_no_secret(&desk);
}

/// Several at once, since a trial mostly waits. A thread's name gives the seed that failed.
fn run(seeds: Range<u64>, at_once: usize, trial: fn(u64, &Tally)) {
    let (next, tally) = (AtomicU64::new(seeds.start), Tally::default());
    let work = || {
        let mut mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::SeqCst))
            .take_while(|it| seeds.contains(it));
        mine.try_for_each(|seed| {
            thread::scope(|scope| {
                let named = thread::Builder::new().name(format!("seed {seed}"));
                named.spawn_scoped(scope, || trial(seed, &tally)).unwrap().join()
            })
            .map(|()| tally.add("trials passed", 1))
        })
        .is_ok()
    };
    let passed = thread::scope(|scope| {
        let workers: Vec<_> = (0..at_once).map(|_| scope.spawn(work)).collect();
        workers.into_iter().filter_map(|worker| worker.join().ok()).filter(|&passed| passed).count()
    });
    println!("{:#?}", tally.0.lock().unwrap());
    assert_eq!(passed, at_once);
}

#[test]
fn senders_on_one_store_file_exactly_once() {
    run(0..10, 5, on_one_store);
}

#[test]
fn senders_without_state_end_with_one_open_ticket() {
    run(0..4, 4, without_state);
}

fn many() -> Range<u64> {
    0..env::var("HOUND_TEST_TRIALS").map_or(1000, |count| count.parse().unwrap())
}

#[test]
#[ignore = "needs many minutes"]
fn many_trials_on_one_store() {
    run(many(), 12, on_one_store);
}

#[test]
#[ignore = "needs many minutes"]
fn many_trials_without_state() {
    run(many(), 12, without_state);
}
