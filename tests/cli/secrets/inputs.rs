//! A project, its logs and reports, and an environment, with other secrets in each place.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::search::{PATTERN, Secrets};
use crate::ci::forge;
use crate::deliver::api::credential;
use crate::enrich::recorded;
use crate::input::{gzip, utf16, zip};
use crate::memory::junit;
use crate::provider;
use crate::repository::Repository;
use crate::support::{GREEN_LOG, Sandbox};

pub struct Planter<'a> {
    pub sandbox: &'a Sandbox,
    pub secrets: Secrets,
    pub variables: Vec<(&'static str, String)>,
    /// The credentials that Hound itself holds, as a careless script would print them.
    held: String,
}

impl<'a> Planter<'a> {
    pub fn plant(sandbox: &'a Sandbox) -> Self {
        let mut planter =
            Self { sandbox, secrets: Secrets::default(), variables: Vec::new(), held: String::new() };
        planter.credentials();
        planter.project();
        planter.logs();
        planter.reports();
        planter.cluster();
        planter.damaged_files();
        planter
    }

    fn credentials(&mut self) {
        let secrets = &mut self.secrets;
        let forge = secrets.add("the forge's token", forge::token());
        self.variables = vec![
            ("DEPLOY_TOKEN", secrets.bare("a variable")),
            ("HOUND_SERVER_TOKEN", secrets.bare("the server's token")),
            ("OPENAI_API_KEY", secrets.add("the provider's key", provider::key("openai"))),
            ("GITHUB_TOKEN", forge),
        ];
        let (password, tempo) = (secrets.bare("a variable's URL"), secrets.bare("a configured token"));
        let tracker = secrets.add("the tracker's token", credential());
        let values = self.variables.iter().map(|(_, value)| value.as_str());
        self.held = values.chain([&*password, &tempo, &tracker]).collect::<Vec<_>>().join(" ");
        self.variables.push(("DATABASE_URL", format!("postgres://app:{password}@localhost/shop")));
        let settings = json!({
            "redact": {"patterns": [PATTERN]}, "source": {"send_to_llm": true}, "llm": {"max_retries": 0},
            "jira": {"token": tracker}, "observability": {"tempo_token": tempo, "timeout_seconds": 120},
            "kubernetes": {"context": "trial"},
        });
        self.sandbox.write(".config/hound/config.yml", settings.to_string());
    }

    /// A failure of its own, about `name`.
    pub fn log(&mut self, place: &str, name: &str) -> String {
        let (secrets, held) = (&mut self.secrets, &self.held);
        let (key, password) = (secrets.private_key(place), secrets.bare(place));
        let (token, long) = (secrets.token(place), secrets.long_line(place));
        format!(
            "{key}\ncc -c src/cart.c -o cart.o DB_PASSWORD={password}\n\
             src/cart.c:4:12: error: '{name}' undeclared {held} {token} {long}\n"
        )
    }

    /// The branch's one commit makes `check.sh` print `job.log` and fail.
    fn project(&mut self) {
        let log = self.log("a log", "discount");
        let (secrets, held) = (&mut self.secrets, &self.held);
        let (key, long) = (secrets.private_key("source"), secrets.long_line("source"));
        let source =
            format!("int total(void) {{\n  // {long}\n  // {held}\n  return 0;\n}}\n/*\n{key}\n*/\n");
        let repository = Repository::init(self.sandbox, "", &[]);
        let script = "if grep -q discount src/cart.c; then cat \"$HOME/job.log\"; echo \"$@\" $DEPLOY_TOKEN >&2; exit 1; fi\n";
        repository.write("src/cart.c", &source).write("check.sh", script).write(".gitignore", "/.config\n");
        repository.write("Makefile", "test:\n\tsh check.sh\n");
        repository.commit(&format!("Start with {}", secrets.token("a commit message")));
        repository.branch(&format!("fix-{}", secrets.token("a branch's name")));
        repository.replace(
            "src/cart.c",
            "return 0;",
            &format!("return discount; // {}", secrets.token("a diff")),
        );
        repository.commit(&format!("Use {}", secrets.long_line("a commit message")));
        self.sandbox.write("job.log", log).write("bin/make", "#!/bin/sh\nexec sh check.sh\n");
        fs::set_permissions(self.sandbox.path("bin/make"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn logs(&mut self) {
        let marked = |log: String| format!("\u{feff}{log}");
        let coloured = self.log("a coloured log", "tint").replace("ghp_", "\x1b[31mghp_\x1b[0m");
        let named = format!("logs/{}.log", self.secrets.token("a file's name"));
        let member = format!("{}.log", self.secrets.token("a member's name"));
        let sandbox = self.sandbox;
        sandbox
            .write("logs/marked.log", marked(self.log("a log with a BOM", "mark")))
            .write("logs/little.log", utf16(&marked(self.log("a UTF-16 log", "little")), u16::to_le_bytes))
            .write("logs/big.log", utf16(&marked(self.log("a UTF-16 log", "big")), u16::to_be_bytes))
            .write("logs/latin.log", [b"caf\xe9\n", self.log("a Latin-1 log", "latin").as_bytes()].concat())
            .write("logs/coloured.log", coloured.replace('\n', "\r\n"))
            .write("logs/packed.log.gz", gzip(self.log("a gzip file", "packed")))
            .write(&named, self.log("a log", "named"))
            .write("logs.zip", zip(&[(&member, &self.log("a zip file", "zipped"))]))
            .write("raw.log", self.log("a log read without redaction", "rebate"))
            .write("upload.log", self.log("an upload", "uploaded"))
            .write("upload.zip", zip(&[("a.log", &self.log("an upload", "sent"))]))
            .write("green.log", format!("{GREEN_LOG}using {}\n", self.secrets.token("a baseline log")));
        for name in ["logs/marked.json", "upload.json", "context.json"] {
            let mut token = || self.secrets.token("a sidecar");
            let sidecar = json!({
                "command": ["deploy", "--with", token()], "exit_code": 1,
                "run": {"job_name": token(), "run_url": format!("https://ci.example/1?token={}", token())},
                "deployment": {"service": token()},
            });
            sandbox.write(name, sidecar.to_string());
        }
    }

    fn reports(&mut self) {
        let (secrets, held) = (&mut self.secrets, &self.held);
        let mut message =
            |place| format!("refused {} {held} {}", secrets.token(place), secrets.long_line(place));
        let (failure, event, finding) = (message("JUnit"), message("a test stream"), message("SARIF"));
        let mut name = || format!("login[{} {held}]", secrets.token("a test's name"));
        let cases = junit(&[(&name(), Some(&failure)), (&name(), None), ("total", None)]);
        let end = json!({"Action": "fail", "Package": "shop"});
        let stream = [("run", ""), ("output", &*format!("    a_test.go:9: {event}\n")), ("fail", "")].map(
            |(action, output)| json!({"Action": action, "Package": "shop", "Test": "TestTax", "Output": output}),
        );
        let place = json!({"artifactLocation": {"uri": "src/cart.c"}, "region": {"startLine": 4}});
        let result = json!({"ruleId": secrets.token("SARIF"), "level": "error", "message": {"text": finding},
            "locations": [{"physicalLocation": place}]});
        let sarif = json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": [result]}]});
        let covered = |file: &str| format!("SF:{file}\nDA:4,0\nend_of_record\n");
        let coverage = covered("src/cart.c") + &covered(&format!("src/{}.c", secrets.token("coverage")));
        self.sandbox
            .write("reports/junit.xml", cases)
            .write(
                "reports/go.json",
                stream.map(|stream| format!("{stream}\n")).concat() + &format!("{end}\n"),
            )
            .write("reports/lint.sarif", sarif.to_string())
            .write("reports/coverage.lcov", coverage)
            .write("policy.yml", "version: '1.0'\nrules: {new_failure: block, sarif_error: block}\n");
    }

    fn cluster(&mut self) {
        let said = format!("{} {}", self.held, self.secrets.long_line("a cluster"));
        let pods = recorded("cart-pods.json").replace("back-off", &said).replace("OOMKilled", "Error");
        let deployment = json!({"namespace": "shop", "service": "cart",
            "started_at": "2026-12-25T16:49:52Z", "finished_at": "2026-12-25T16:50:53Z"});
        self.sandbox
            .write("cluster/cart-pods.json", pods.replace("1.5.0", &self.secrets.token("a cluster")))
            .write("deploy.log", recorded("cart.txt"))
            .write("deploy.json", json!({ "deployment": deployment }).to_string());
    }

    /// A parser's complaint tends to quote what it refuses.
    fn damaged_files(&mut self) {
        let mut token = || self.secrets.token("a damaged file");
        self.sandbox
            .write("damaged/cut.xml", format!("<testsuite><testcase name=\"a\"></{}>", token()))
            .write("damaged/export.jsonl", json!({"type": token()}).to_string())
            .write("damaged/policy.yml", format!("version: '1.0'\nrules: {{new_failure: {}}}\n", token()))
            .write("damaged/rules.toml", format!("[[rule]]\nid = {}\n", token()))
            .write("damaged/settings.yml", format!("redact: {{patterns: ['({}']}}\n", token()))
            .write("damaged/config.yml", format!("{}: 1\n", token()))
            .write(
                "damaged/report.json",
                json!({"schema_version": "2.0", "failure": {"line": token()}}).to_string(),
            );
    }
}
