//! A ticket's life, and each way in which filing it can go wrong.

use serde_json::json;

use super::Desk;
use super::api::{Kind, TRACKERS, Ticket, credential};
use super::service::{Mishap, Stored, creates};
use crate::memory::junit;
use crate::support::Ran;

#[test]
fn a_recurrence_updates_or_reopens_and_keeps_what_people_wrote() {
    for kind in TRACKERS {
        let desk = Desk::new(kind);
        desk.send("--commit c0ffee1").assert_fails(1, ": filed http");
        assert_eq!(desk.filed()[0].title, "[test_failure] CartTest.total: off by 10");
        desk.send("--commit c0ffee1").assert_fails(1, "already filed as");
        desk.edit(|ticket| match ticket.body["content"].as_array().is_some() {
            true => {
                ticket.body["content"].as_array_mut().unwrap().push(json!({ "type": "rule", "note": "mine" }))
            }
            false => ticket.body = format!("{}\r\nmine", ticket.body.as_str().unwrap()).into(),
        });
        desk.send("--commit c0ffee2").assert_fails(1, ": updated");
        desk.edit(|ticket| ticket.closed = true);
        desk.send("--commit c0ffee3 --no-dedup").assert_fails(1, ": reopened");
        let [ticket] = desk.filed().try_into().unwrap();
        let body = ticket.body.to_string();
        assert!(
            !ticket.closed && body.contains("mine") && body.contains("c0ffee3") && !body.contains("c0ffee2"),
            "{body}"
        );

        desk.edit(|ticket| (ticket.closed, ticket.dismissed) = (true, true));
        desk.send("").assert_fails(1, "left closed");
        desk.edit(|ticket| ticket.deleted = true);
        desk.pass_time();
        desk.send("").assert_fails(1, ": filed");
        assert!(desk.entry()["external_id"].as_str().unwrap().ends_with('5'), "{kind:?}");
    }
}

#[test]
fn a_lost_reply_is_made_up_for_by_looking() {
    for (kind, mishap) in
        TRACKERS.into_iter().zip([Mishap::Status(502), Mishap::HangUp, Mishap::Garbage, Mishap::Status(500)])
    {
        let desk = Desk::new(kind);
        desk.service.spoil_creation(mishap, Stored::AtOnce);
        desk.send("").assert_fails(1, ": filed");
        assert_eq!((desk.filed().len(), &desk.entry()["state"]), (1, &json!("confirmed")));
    }
}

#[test]
fn after_an_unknown_outcome_nothing_is_filed_until_time_has_told() {
    for (kind, stored, deed) in
        [(Kind::GitHub, Stored::Late(u32::MAX), "already filed"), (Kind::JiraCloud, Stored::Never, ": filed")]
    {
        let desk = Desk::new(kind);
        desk.memory.sandbox.write("own.yml", "delivery: {timeout_seconds: 10}");
        desk.service.spoil_creation(Mishap::Status(504), stored);
        let ran = desk.send("--config own.yml");
        ran.assert_fails(3, "it may have arrived");
        assert!(
            ran.stdout.contains("report.md") && !format!("{ran:?} {}", desk.entry()).contains(&credential())
        );
        desk.send("").assert_fails(3, "an earlier attempt may have arrived");
        assert_eq!((desk.filed().len(), &desk.entry()["state"]), (0, &json!("unknown")));
        desk.pass_time();
        desk.send("").assert_fails(1, deed);
        assert_eq!(desk.filed().len(), 1);
    }
}

#[cfg(unix)]
#[test]
fn a_sender_that_dies_at_any_request_leaves_an_entry_and_no_duplicate() {
    for stored in [Stored::Never, Stored::AtOnce] {
        for fatal in 1.. {
            let (desk, mut count) = (Desk::new(Kind::GitLab), 0);
            desk.service.misbehave(move |_| {
                count += 1;
                (count == fatal).then_some((Mishap::Kill, stored))
            });
            if desk.service.wait(desk.service.spawn(desk.command(""))) {
                assert!(fatal > 6);
                break;
            }
            assert!(desk.entry()["state"] == "pending" || desk.filed().len() == 1);
            desk.pass_time();
            assert_eq!((desk.send("").code, desk.filed().len()), (1, 1), "{stored:?} {fatal}");
        }
    }
}

#[test]
fn a_refusal_fails_a_rate_limit_is_waited_out_and_an_unreadable_list_files_nothing() {
    for kind in TRACKERS {
        let desk = Desk::new(kind);
        desk.service.misbehave(|request| (!creates(request)).then_some((Mishap::Garbage, Stored::Never)));
        desk.send("").assert_fails(3, "the reply from");
        desk.service.spoil_creation(Mishap::Status(400), Stored::Never);
        desk.send("--exit-zero").assert_fails(3, "answered 400: trouble with");
        assert_eq!((desk.filed().len(), &desk.entry()["state"]), (0, &json!("failed")));
        desk.service.spoil_creation(Mishap::RateLimit, Stored::Never);
        desk.send("--exit-zero").assert_fails(0, ": filed");
        assert_eq!((desk.filed().len(), &desk.entry()["attempts"]), (1, &json!(2)));
    }
}

#[test]
fn a_runner_without_state_finds_the_ticket_though_labels_vanish_or_the_search_lags() {
    for kind in [Kind::GitHub, Kind::JiraCloud, Kind::JiraDataCenter] {
        let desk = Desk::new(kind);
        let mut world = desk.service.world();
        (world.tickets.drops_labels, world.tickets.is_workflow) =
            (kind == Kind::GitHub, kind == Kind::GitHub);
        world.tickets.plant(Ticket { deleted: true, ..Ticket::default() });
        drop(world);
        desk.send("--no-dedup").assert_fails(1, ": filed");
        desk.send("--no-dedup").assert_fails(1, "already filed");
        assert!(desk.filed().len() == 1 && desk.ledger().is_empty());
    }
}

#[test]
fn duplicates_are_closed_and_a_strangers_marker_counts_for_nothing() {
    for kind in TRACKERS {
        let desk = Desk::new(kind);
        desk.send("");
        let original = desk.filed().remove(0);
        let mut world = desk.service.world();
        world.tickets.plant(original.clone());
        world.tickets.plant(original.clone());
        world.tickets.plant(Ticket { author: "stranger".into(), labels: Vec::new(), ..original });
        world.tickets.index();
        drop(world);
        desk.send("").assert_fails(1, "closed its duplicate");
        let all = desk.service.world().tickets.all.split_off(3);
        assert_eq!(
            all.iter().map(|it| it.closed).collect::<Vec<_>>(),
            [false, true, true, false],
            "{kind:?}"
        );
        assert!(all[1].body.to_string().contains("Duplicate of "));
    }
}

#[test]
fn a_sign_in_page_is_not_taken_for_a_closed_duplicate() {
    for kind in TRACKERS {
        let desk = Desk::new(kind);
        desk.send("");
        let original = desk.filed().remove(0);
        desk.service.world().tickets.plant(original);
        desk.service.world().tickets.index();
        let mut fault = Some((Mishap::Garbage, Stored::Never));
        desk.service.misbehave(move |request| fault.take_if(|_| request.method != "GET"));
        desk.send("").assert_fails(3, "the reply from");
        desk.send("").assert_fails(1, "closed its duplicate");
        assert!(desk.service.world().tickets.all[4].closed, "{kind:?}");
    }
}

#[test]
fn a_number_from_another_repository_is_not_used() {
    let desk = Desk::new(Kind::GitHub);
    desk.send("");
    let other = Desk { memory: desk.memory, service: super::Service::new(Kind::GitHub) };
    other.service.world().tickets.plant(Ticket { closed: true, ..Ticket::default() });
    other.send("").assert_fails(1, ": filed");
    assert!(other.service.world().tickets.all[3].closed);
}

#[test]
fn one_destinations_trouble_keeps_no_other_from_any_incident() {
    let (desk, broken) = (Desk::new(Kind::Slack), super::Service::new(Kind::GitLab));
    broken.misbehave(|_| Some((Mishap::Status(401), Stored::Never)));
    let names = ["tax", "fee", "tip", "sum"];
    for name in names {
        desk.memory.sandbox.write(&format!("{name}.xml"), junit(&[(name, Some(name))]));
    }
    let mut command = desk.aimed("tax.xml fee.xml tip.xml sum.xml --jira");
    broken.aim(&mut command);
    let ran = Ran::of(command, b"");
    ran.assert_fails(3, "jira: jira.url or JIRA_URL must be set");
    let incidents = desk.memory.counts().len();
    assert!(incidents > 3 && desk.filed().len() == incidents && ran.stderr.contains("not tried"), "{ran:?}");
    assert_eq!(desk.ledger().iter().filter(|it| it["state"] == "failed").count(), incidents);
    assert_eq!(broken.mock.received().len(), 3);
}

#[test]
fn a_frozen_ticket_is_found_again() {
    let desk = Desk::new(Kind::GitHub);
    let (body, labels) = (crate::frozen::sample("ticket-1.md").into(), vec!["hound".into()]);
    desk.service.world().tickets.plant(Ticket { body, labels, closed: true, ..Ticket::default() });
    desk.send("").assert_fails(1, ": reopened");
    assert!(desk.filed().is_empty());
}
