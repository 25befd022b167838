//! What is sent, and when nothing may be.

use serde_json::Value;

use super::api::{ALL, Kind, credential};
use super::service::{Mishap, Stored};
use super::{Desk, leaked};
use crate::support::{GREEN_LOG, Ran};

const LIVE: [&str; 7] =
    ["@all", "#12", "<!channel>", "[~admin]", "{noformat}", "https://evil.example", "/close"];

fn hostile(kind: Kind) -> Desk {
    let desk = Desk::new(kind);
    let message = format!("{} ``` ##[error]x {} {}", LIVE.join(" "), leaked(), credential());
    desk.memory.sandbox.write("input", format!("/close\nsrc/cart.c:41:12: error: {message}\n/close\n"));
    desk
}

/// The strings of a document tree, apart from those in nodes of the type `quote`.
fn outside(node: &Value, quote: &str) -> String {
    match node {
        Value::Object(fields) if node["type"] != quote => {
            fields.values().map(|it| outside(it, quote)).collect()
        }
        Value::Array(items) => items.iter().map(|item| outside(item, quote)).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

#[test]
fn log_text_stays_text_and_no_secret_leaves_even_with_redaction_off() {
    let code = regex::Regex::new(r"(?s)````.*?````|`[^`]+`").unwrap();
    for kind in ALL {
        let desk = hostile(kind);
        let ran = desk.send("--allow-unredacted");
        assert!(ran.code == 1 && ran.stdout.contains(&leaked()), "{ran:?}");
        let [ticket] = desk.filed().try_into().unwrap();
        let all = format!("{ticket:?}");
        assert!(
            all.contains("@all") && !all.contains(&leaked()[..12]) && !all.contains(&credential()),
            "{all}"
        );
        assert!(
            ["@all", "#12", "<!channel", "://"].iter().all(|it| !ticket.title.contains(it)),
            "{}",
            ticket.title
        );
        let text = ticket.body.as_str().unwrap_or_default();
        let live = match kind {
            Kind::GitHub | Kind::GitLab => {
                assert!(!text.contains("\n/"), "{text}");
                code.replace_all(text, "").into_owned()
            }
            Kind::JiraDataCenter => {
                assert!(!text.contains("[~"), "{text}");
                text.split("{noformat}").step_by(2).collect()
            }
            Kind::JiraCloud => outside(&ticket.body, "codeBlock"),
            Kind::Slack => {
                assert!(["mrkdwn", "unfurl_links", "unfurl_media"].iter().all(|it| ticket.body[it] == false));
                assert!(!ticket.title.contains('<'));
                outside(&ticket.body["blocks"], "rich_text")
            }
        };
        assert!(LIVE.iter().all(|it| !live.contains(it)), "{kind:?}: {live}");
    }
}

#[test]
fn a_dry_run_shows_what_would_be_sent_and_needs_no_credential() {
    for kind in ALL {
        let desk = hostile(kind);
        let mut command = desk.aimed("--dry-run --format json");
        for name in ["GH_TOKEN", "GITLAB_TOKEN", "JIRA_TOKEN", "SLACK_WEBHOOK_URL"] {
            command.env_remove(name);
        }
        command.env("OTHER_TOKEN", credential());
        let ran = Ran::of(command, b"");
        assert!(ran.code == 1 && ran.json()["count"] == 1 && !ran.stderr.contains("##["), "{ran:?}");
        assert!(desk.service.mock.received().is_empty() && desk.ledger().is_empty());
        desk.send("");
        let sent = desk.service.mock.received().into_iter().find(|it| it.method == "POST").unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(ran.stderr.split_once('\n').unwrap().1).unwrap(),
            sent.json()
        );
    }
}

#[test]
fn a_fork_a_green_run_and_a_discovered_file_send_nothing() {
    let desk = Desk::new(Kind::Slack);
    desk.send("--source-class fork_pr --gh --jira").assert_fails(1, "nothing is delivered");
    desk.memory
        .sandbox
        .write(".hound.yml", format!("slack: {{webhook_url: '{}/1/x'}}", desk.service.mock.url()));
    Ran::of(desk.command("--slack-webhook"), b"").assert_fails(2, "SLACK_WEBHOOK_URL must be set");
    let unset = Ran::of(desk.command("--jira --dry-run --exit-zero"), b"");
    unset.assert_fails(2, "JIRA_URL must be set");
    assert!(unset.stdout.contains("report.md"), "{unset:?}");
    Ran::of(desk.command("--dry-run"), b"").assert_fails(2, "--gh");
    desk.memory.sandbox.write("input", GREEN_LOG);
    desk.send("--jira").assert_fails(0, "warning: jira: jira.url or JIRA_URL must be set");
    assert!(desk.service.mock.received().is_empty() && desk.ledger().is_empty());
}

#[test]
fn ci_and_batch_deliver_too() {
    let desk = Desk::new(Kind::Slack);
    desk.service.spoil_creation(Mishap::Status(403), Stored::Never);
    for (words, code, said) in [
        ("ci input", 3, "answered 403"),
        ("batch --logs input", 1, ": posted\n"),
        ("ci input", 0, "posted before"),
    ] {
        let mut command = desk.memory.command(words);
        desk.service.aim(&mut command);
        Ran::of(command, b"").assert_fails(code, said);
    }
}

#[test]
fn a_wrong_setting_is_named_and_not_quoted() {
    for (kind, name, value, complaint) in [
        (Kind::Slack, "SLACK_WEBHOOK_URL", "ftp://localhost/opensesame", "must start with https://"),
        (Kind::JiraCloud, "JIRA_PROJECT", "opensesame\" OR 1", "must be a project's key"),
        (Kind::JiraDataCenter, "JIRA_TOKEN", " ", "JIRA_TOKEN must be set"),
        (Kind::GitHub, "GH_REPO", "opensesame", "like shop/cart"),
    ] {
        let desk = Desk::new(kind);
        let mut command = desk.aimed("");
        command.env(name, value);
        let ran = Ran::of(command, b"");
        ran.assert_fails(2, complaint);
        assert!(!ran.stderr.contains("opensesame") && desk.service.mock.received().is_empty());
    }
}
