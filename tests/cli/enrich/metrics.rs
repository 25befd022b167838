//! Prometheus: a recorded answer, and the real server.

use std::fmt::Write;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::{FIXTURES, PATIENT, Scene, assert_says, column};
use crate::mock::{Answer, Mock};

/// 2025-06-01T12:00:00Z. A minute later, 60% of the requests begin to fail.
const START: i64 = 1_748_779_200;

fn scene(url: &str, settings: &str) -> Scene {
    let scene = Scene::of_rollout("cart");
    scene.0.write("trusted.yml", format!("{PATIENT}  prometheus_url: {url}\n{settings}"));
    deployed(&scene, "12:00", "12:05", "");
    scene
}

fn deployed<'a>(scene: &'a Scene, from: &str, to: &str, impact: &str) -> &'a Scene {
    let at = |time| format!("2025-06-01T{time}:00Z");
    scene.describe(json!({"environment": "production", "started_at": at(from), "finished_at": at(to), "customer_impact": impact}))
}

fn replay() -> Mock {
    Mock::start(|request| match request.query["query"].contains("5..") {
        true => Answer::bytes(200, std::fs::read(format!("{FIXTURES}/prometheus-error-rate.json")).unwrap()),
        false => Answer::json(
            200,
            &json!({"status": "success", "data": {"result": [{"values": [[START, "NaN"]]}]}}),
        ),
    })
}

#[track_caller]
fn assert_outage(report: &Value) {
    assert_eq!(json!([report["triage"]["severity"], report["triage"]["priority"]]), json!(["critical", 1]));
    assert_eq!(report["timeline"]["customer_impact"], "outage");
    assert_says(&report["devops"]["severity_reasons"], "failed requests rose from 0.0% to 60.0%");
}

#[test]
fn a_surge_of_failed_requests_raises_the_severity() {
    let server = replay();
    let scene = scene(&server.url(), "");
    let report = scene.report();
    assert_outage(&report);
    assert_says(
        &report["analysis"]["missing_information"],
        "no samples of latency_p95_seconds, memory_bytes, restarts",
    );
    let query = &server.received()[0].query;
    assert!(query["query"].contains(r#"{service="cart",namespace=~"shop|",code=~"5.."}"#), "{query:?}");
    assert_eq!([&query["start"], &query["end"]], [&(START - 900).to_string(), &(START + 1200).to_string()]);

    // Not one that began before or after, nor against the context file's or the configuration's word.
    for (from, to, impact) in [("12:06", "12:10", ""), ("11:50", "11:55", ""), ("12:00", "12:05", "none")] {
        assert_eq!(deployed(&scene, from, to, impact).report()["triage"]["severity"], "high", "{from}");
    }
    let fixed = self::scene(
        &server.url(),
        "policy:\n  severity_overrides:\n    production:\n      readiness_timeout: low\n",
    );
    assert_eq!(fixed.report()["triage"]["severity"], "low");
}

#[test]
fn the_token_is_sent_and_never_shown() {
    let server = Mock::start(|request| {
        Answer::bytes(401, format!("who is {}?", &request.header("authorization").unwrap()[7..]))
    });
    let report = scene(&server.url(), "  prometheus_token: sesame-street-open\n").report();
    assert_eq!(server.received()[0].header("authorization"), Some("Bearer sesame-street-open"));
    assert_says(&report["context"]["connector_audits"][0]["error"], "status 401 who is");
    assert!(!report.to_string().contains("sesame"));
}

struct Prometheus(Child);

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The service in trouble, beside a namesake in another namespace and a pod of another workload.
fn history() -> String {
    let mut text = String::new();
    let mut series = |name: &str, value: &dyn Fn(i64) -> i64| {
        for second in (-1200..=1500).step_by(15) {
            writeln!(text, "{name} {} {}", value(second), START + second).unwrap();
        }
    };
    let (all, failed) = (|second: i64| 10 * (second + 1200), |second: i64| 6 * (second - 60).max(0));
    series(r#"http_requests_total{service="cart",namespace="shop",code="200"}"#, &|at| all(at) - failed(at));
    series(r#"http_requests_total{service="cart",namespace="shop",code="503"}"#, &failed);
    series(r#"http_requests_total{service="cart",namespace="staging",code="500"}"#, &all);
    series(r#"http_request_duration_seconds_bucket{service="cart",le="1"}"#, &all);
    series(r#"http_request_duration_seconds_bucket{service="cart",le="+Inf"}"#, &all);
    for (pod, value) in [("cart-79f8b4f6cd-c5mgd", 64), ("cart-admin-79f8b4f6cd-c5mgd", 999)] {
        for name in ["container_memory_working_set_bytes", "kube_pod_container_status_restarts_total"] {
            series(&format!(r#"{name}{{namespace="shop",pod="{pod}",container="web"}}"#), &|_| value);
        }
    }
    text + "# EOF\n"
}

#[test]
#[ignore = "needs prometheus and promtool"]
fn a_real_prometheus_answers_every_query() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let scene = scene(
        &format!("http://{address}"),
        "  queries:\n    broken: 'sum('\n    own: 'count by (code) (http_requests_total{service=\"$service\"})'\n",
    );
    scene.0.write("history.txt", history()).write("prometheus.yml", "{}");
    let tool = |name: &str, args: &[&str]| {
        let mut command = Command::new(name);
        command.args(args).current_dir(scene.0.path("")).stdout(Stdio::null());
        command
    };
    assert!(
        tool("promtool", &["tsdb", "create-blocks-from", "openmetrics", "history.txt", "data"])
            .status()
            .unwrap()
            .success()
    );
    let listen = format!("--web.listen-address={address}");
    let flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error", &listen];
    let mut server = Prometheus(tool("prometheus", &flags).spawn().unwrap());
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    while !client.get(format!("http://{address}/-/ready")).send().is_ok_and(|it| it.status().is_success()) {
        assert_eq!(server.0.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(100));
    }

    let report = scene.report();
    assert_outage(&report);
    let audits = &report["context"]["connector_audits"];
    assert_eq!(column(audits, "returncode"), json!([400, 200, 200, 200, 200, 200]));
    assert_says(&audits[0]["error"], "parse error");
    let samples = report["devops"]["metric_samples"].as_array().unwrap();
    for (metric, value) in
        [("own", 1.0), ("latency_p95_seconds", 0.95), ("memory_bytes", 64.0), ("restarts", 64.0)]
    {
        let last = samples.iter().rfind(|sample| sample["metric"] == metric).unwrap();
        assert!((last["value"].as_f64().unwrap() - value).abs() < 1e-6, "{last}");
    }
}
