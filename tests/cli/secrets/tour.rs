//! Every command, in an order in which each finds what it needs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::process::{Child, Command};

use serde_json::{Value, json};

use super::watch::{UNREDACTED, Watch};
use crate::ci::forge::{Forge, HEAD, token};
use crate::deliver::api::Kind;
use crate::deliver::service::{Mishap, Service, Stored};
use crate::mcp;
use crate::mock::{Answer, Mock};
use crate::server::eventually;
use crate::support::Sandbox;

const MODEL: &str = "--model openai:small";
const STORE: &str = "hound-output/.hound/hound.sqlite3";

pub struct Tour<'a> {
    pub sandbox: &'a Sandbox,
    pub watch: Watch<'a>,
    pub services: [Service; 5],
    pub forges: [Forge; 2],
    /// Secrets for a command's arguments.
    pub typed: Vec<String>,
    /// The id of the run of `job.log`.
    pub run: String,
}

/// Ends with the test, however that ends.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Tour<'_> {
    pub fn go(&mut self) {
        self.prove_that_inputs_hold_the_secrets();
        // While it runs, the store keeps its write-ahead log.
        let (server, url) = self.serve();
        self.analyze();
        self.without_redaction();
        self.enrich();
        self.wrap_commands();
        self.investigate();
        self.work_in_ci();
        self.deliver();
        self.remember();
        self.submit(&url);
        self.answer_an_agent();
        self.complain();
        self.keep_house();
        drop(server);
    }

    fn secret(&mut self) -> String {
        self.typed.pop().unwrap()
    }

    fn prove_that_inputs_hold_the_secrets(&self) {
        let search = &self.watch.search;
        let mut found = BTreeSet::from(["an argument", "a model's answer", "a job's name", "a fetched log"]);
        for path in self.sandbox.files() {
            found.extend(search.places_in(path.as_os_str().as_encoded_bytes()));
            found.extend(search.places_in(&fs::read(path).unwrap()));
        }
        assert_eq!(found, search.all_places());
    }

    fn serve(&mut self) -> (Server, String) {
        let mut command = self
            .watch
            .command("serve --log-root . --port 0 --log-format json --log-level debug --rate-limit 100000");
        let log = File::create(self.sandbox.path("server.jsonl")).unwrap();
        let server = Server(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        let url = eventually(|| {
            let log = fs::read_to_string(self.sandbox.path("server.jsonl")).unwrap();
            log.lines()
                .find_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["url"].as_str()?.to_owned()))
        });
        (server, url)
    }

    fn analyze(&mut self) {
        let (key, label) = (self.secret(), self.secret());
        let watch = &mut self.watch;
        let flags = "--source-context --baseline-log green.log --baseline-ref main --format json";
        let ran = watch.run(1, &format!("analyze job.log {flags} {MODEL} --require-llm"));
        self.run = ran.json()["runs"][0]["run_id"].as_str().unwrap().to_owned();
        let context = &ran.report()["context"];
        assert!(context["source_evidence"][0].is_object() && context["suspects"][0].is_object(), "{context}");
        for format in ["text", "markdown", "digest", "sarif", "gitlab-code-quality"] {
            watch.run(0, &format!("report {} --format {format} --output report.{format}", self.run));
        }
        let ran = watch.run(1, &format!("analyze logs logs.zip reports --format json --job-name {label}"));
        assert_eq!(ran.logs().len(), 12);
        let piped = fs::read(self.sandbox.path("logs.zip")).unwrap();
        watch.run_with(1, "analyze - --context context.json --llm-preview", &piped, |_| {});
        // The provider repeats a key that it refuses.
        watch.run(1, &format!("analyze key.log {MODEL} --api-key {key}")).assert_fails(1, "authentication");
        watch.run(1, &format!("analyze key.log --offline --api-key {key}"));
        watch.run(1, &format!("batch --logs reports {MODEL}"));
        let gate = "reports/junit.xml --baseline-ref main --policy policy.yml";
        watch.run(
            1,
            &format!("gate {gate} --sarif reports/lint.sarif --coverage reports/coverage.lcov -o gate.json"),
        );
        watch.run(1, &format!("insights gate {gate} --format markdown"));
        watch.run_with(0, "redact", &fs::read(self.sandbox.path("logs/little.log")).unwrap(), |_| {});
    }

    /// The user sees the secrets, and the store, the model and the trackers still do not.
    fn without_redaction(&mut self) {
        let flags = format!("--allow-unredacted --output-dir {UNREDACTED} --state {STORE}");
        let words = format!("analyze raw.log {flags} {MODEL} --source-context --format json");
        let ran = self.watch.run_with(1, &words, b"", |command| {
            self.services
                .iter()
                .filter(|service| service.kind != Kind::JiraDataCenter)
                .for_each(|service| _ = service.aim(command));
        });
        let run = ran.json()["runs"][0].take();
        let stored = fs::read(self.sandbox.path(run["report"].as_str().unwrap())).unwrap();
        for shown in [ran.stdout.as_bytes(), &stored] {
            let places = self.watch.search.places_in(shown);
            assert!(
                places.is_superset(&["a log read without redaction", "source", "a variable"].into()),
                "{places:?}"
            );
        }
        assert_eq!(run["analysis"]["meta"]["redacted"], false);
        let ran = self.watch.run(0, &format!("investigate raw.log {flags} --format json"));
        assert!(self.watch.search.places_in(ran.stdout.as_bytes()).contains("source"));
        self.watch.run(0, &format!("investigate {} {flags} {MODEL} --rounds 1", run["run_id"]));
        let words = format!("ci raw.log {flags} --comment");
        self.watch.run_with(0, &words, b"", |command| in_ci(&self.forges[1], command));
        self.watch.run_with(0, "insights import reports/go.json --run-id 7", b"", |command| {
            command.env("HOUND_ALLOW_UNREDACTED", "1");
        });
    }

    fn enrich(&mut self) {
        let said = self.secret();
        let careless = Mock::start(move |request| {
            Answer::json(400, &json!({"status": "error", "error": format!("{said} {:?}", request.headers)}))
        });
        let ran = self.watch.run_with(1, "analyze deploy.log --enrich --format json", b"", |command| {
            command.env("PROMETHEUS_URL", careless.url()).env("TEMPO_URL", careless.url());
        });
        assert!(ran.report()["devops"].is_object() && self.sandbox.path("calls").exists());
        self.watch.look_at_requests("Prometheus and Tempo", &careless);
    }

    fn wrap_commands(&mut self) {
        let (argument, name, other) = (self.secret(), self.secret(), self.secret());
        self.watch.run(1, &format!("log --analyze --name {name} -- sh check.sh {argument}"));
        self.watch.run(127, &format!("log -- ./{argument}"));
        self.watch.run_with(
            0,
            "log --output piped.log",
            &fs::read(self.sandbox.path("job.log")).unwrap(),
            |_| {},
        );
        self.watch.run(1, "run test --analyze");
        self.watch.run(0, &format!("verify {} --repeat 2 -- sh check.sh {other}", self.run));
    }

    fn investigate(&mut self) {
        let (run, note) = (self.run.clone(), self.secret());
        self.watch.run(0, &format!("investigate {run} {MODEL} --rounds 1 --note {note} --format markdown"));
        self.watch.run(0, "investigate reports/junit.xml --format mermaid");
    }

    fn work_in_ci(&mut self) {
        let event = json!({"pull_request": {"number": 12, "head": {"sha": HEAD, "repo": {"id": 7}}, "base": {"repo": {"id": 7}}}});
        self.sandbox.write("event", event.to_string());
        for forge in &self.forges {
            self.watch.run_with(0, "ci --comment", b"", |command| in_ci(forge, command));
            let words = "ci job.log reports --comment --policy policy.yml --baseline-ref main";
            self.watch.run_with(1, words, b"", |command| in_ci(forge, command));
            assert!(forge.comment().contains("undeclared"));
        }
        let github = &self.forges[0];
        let why = format!("why {}/shop/cart/actions/runs/100 --format html", github.api.url());
        self.watch.run_with(1, &why, b"", |command| in_ci(github, command));
        let run = github.state().documents["/actions/runs/100"].clone();
        github.list("/actions/runs", vec![run]);
        self.watch.run_with(0, "insights backfill --state backfilled.sqlite3", b"", |command| {
            in_ci(github, command)
        });
    }

    fn deliver(&mut self) {
        let (error, id) = (self.secret(), self.secret());
        let [.., jira, slack] = &self.services;
        self.watch.run_with(1, "analyze reports --dry-run", b"", |command| _ = jira.aim(command));
        // The tracker repeats the credential.
        jira.spoil_creation(Mishap::Status(400), Stored::Never);
        self.watch.run_with(3, "analyze job.log", b"", |command| _ = jira.aim(command));
        slack.spoil_creation(Mishap::HangUp, Stored::Never);
        self.watch.run_with(3, "analyze job.log", b"", |command| _ = slack.aim(command));
        let key =
            self.watch.run(0, &format!("report {} --format json", self.run)).json()["triage"]["dedup_key"]
                .take();
        let entry = format!("--incident-key {key} --destination slack");
        self.watch.run(0, &format!("delivery mark-failed {entry} --confirm-absent --error {error}"));
        self.watch.run(0, &format!("delivery inspect {entry}"));
        self.watch.run(0, &format!("delivery retry-failed {entry}"));
        self.watch.run(0, &format!("delivery reconcile {entry} --external-id {id}"));
        self.watch.run(0, "delivery list --json");
        self.watch.run(0, &format!("incidents inspect --key {key}"));
    }

    fn remember(&mut self) {
        let said =
            ["--notes", "--root-cause-correction", "--reviewer"].map(|it| format!("{it} {}", self.secret()));
        let confirmed = "--actual-outcome root_cause_confirmed --review-status reviewed";
        self.watch.run(0, &format!("feedback record --run-id {} {confirmed} {}", self.run, said.join(" ")));
        for words in [
            "feedback export",
            "feedback export --candidate-fixtures --output cases",
            "eval cases --misses",
            "incidents list --json",
            "insights import reports/junit.xml --run-id 8",
            "insights analyze reports/junit.xml --json",
            "insights stats --json",
            "insights history total",
            "insights tests",
            "insights stats --format html",
            "quarantine add TestTax --owner @shop/qa",
            "quarantine list",
            "quarantine suggest",
            "quarantine remove TestTax",
            "insights export --output results.json",
            "state export --output export.jsonl",
            "state import export.jsonl --state copy.sqlite3",
            "state prune",
        ] {
            self.watch.run(0, words);
        }
    }

    /// The upload itself is not searched: it is the server that redacts it.
    fn submit(&mut self, url: &str) {
        let (server, label) = (format!("--url {url} --timeout 180"), self.secret());
        let words = format!("client submit upload.log {server} --branch {label} --idempotency-key {label}");
        let id = self.watch.run(0, &words).stdout.trim().to_owned();
        for words in ["poll", "inspect", "report"] {
            self.watch.run(0, &format!("client {words} {id} {server}"));
        }
        self.watch.run(3, &format!("client cancel {id} {server}"));
        for source in ["upload.zip", "reports/junit.xml", "--log logs/big.log"] {
            self.watch.run(0, &format!("client submit {source} --wait {server}"));
        }
        self.watch.run(3, &format!("client submit --log {label} {server}"));
        self.watch.run(0, &format!("client list --json {server}"));
    }

    fn answer_an_agent(&mut self) {
        let (argument, note) = (self.secret(), self.secret());
        let calls = [
            ("analyze", json!({"artifact_path": "logs", "source_context": true})),
            ("read_log", json!({"log_path": "job.log", "start_line": 2})),
            ("read_report", json!({"run_id": self.run, "section": "failure"})),
            ("load_node", json!({"run_id": self.run})),
            ("log_command", json!({"command": ["sh", "check.sh", argument]})),
            ("check_gate", json!({"source_path": "reports/junit.xml"})),
            ("get_insights", json!({"action": "tests"})),
            ("list_incidents", json!({})),
            ("record_feedback", json!({"run_id": self.run, "notes": note})),
            ("doctor", json!({})),
        ];
        let opening = [
            mcp::initialize("2025-06-18"),
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            mcp::request(1, "tools/list", json!({})),
        ];
        let asked = (2..).zip(&calls).map(|(id, (tool, arguments))| mcp::call(id, tool, arguments.clone()));
        let input: String = opening.into_iter().chain(asked).map(|message| format!("{message}\n")).collect();
        let ran =
            self.watch.run_with(0, "mcp", input.as_bytes(), |command| _ = command.env(mcp::EXECUTION, "1"));
        let answers: Vec<Value> =
            ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(answers.len(), calls.len() + 2);
        for answer in answers {
            let is_sound = answer["result"].is_object() && answer["result"]["isError"] != true;
            self.watch.faults.extend((!is_sound).then(|| answer.to_string()));
            // `hound_why` needs a forge, and has its test beside the command's.
            let tools = answer["result"]["tools"].as_array();
            assert!(tools.is_none_or(|it| it.len() == calls.len() + 1), "call every tool in this test");
        }
    }

    fn complain(&mut self) {
        let name = self.secret();
        for words in [
            "analyze damaged/cut.xml",
            "state import damaged/export.jsonl",
            "gate reports/junit.xml --baseline-ref main --policy damaged/policy.yml",
            "rules list --rules damaged/rules.toml",
            "rules test --rules damaged/rules.toml",
            "doctor --config damaged/settings.yml --json",
            "config validate --config damaged/config.yml",
            "config validate --config damaged/config.yml --json",
            "report damaged/report.json",
            &format!("analyze job.log --context {name}"),
            &format!("insights history {name}"),
            &format!("analyze --format {name}"),
        ] {
            self.watch.run(2, words);
        }
    }

    fn keep_house(&mut self) {
        for words in [
            "runs",
            "init",
            "config set state.max_runs 500",
            "config show --json",
            "rules show clang-tidy.finding",
            "providers",
            "models --provider openai --refresh",
            "doctor --json",
            "integrations install claude --yes",
            "integrations detect",
            "schema",
            "completions bash",
        ] {
            self.watch.run(0, words);
        }
        let lines = format!("analyze job.log\n{}\n", self.secret());
        self.watch.run_with(0, "cli", lines.as_bytes(), |_| {});
        let key = self.watch.run(0, "runs --json").json()[0]["dedup_key"].take();
        self.watch.run(0, &format!("incidents invalidate --key {key} --yes"));
        self.watch.run(0, "clean --yes");
    }
}

/// Makes it a job of pull or merge request 12, in run 100.
fn in_ci(forge: &Forge, command: &mut Command) {
    let (url, token) = (forge.api.url(), token());
    match forge.is_gitlab {
        true => command.envs([
            ("GITLAB_CI", "true"),
            ("GITLAB_URL", &url),
            ("GITLAB_TOKEN", &token),
            ("CI_PROJECT_ID", "7"),
            ("CI_PIPELINE_ID", "100"),
            ("CI_JOB_ID", "9"),
            ("CI_COMMIT_SHA", HEAD),
            ("CI_MERGE_REQUEST_IID", "12"),
        ]),
        false => command.envs([
            ("GITHUB_ACTIONS", "true"),
            ("GH_API_BASE", &url),
            ("GITHUB_REPOSITORY", "shop/cart"),
            ("GITHUB_RUN_ID", "100"),
            ("GITHUB_RUN_ATTEMPT", "1"),
            ("GITHUB_EVENT_NAME", "pull_request"),
            ("GITHUB_EVENT_PATH", "event"),
            ("GITHUB_STEP_SUMMARY", "summary"),
        ]),
    };
}
