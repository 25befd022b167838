//! Tempo, as a mock.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{PATIENT, Scene, assert_says, column};
use crate::mock::{Answer, Mock};

const TRACE: &str = "00f92f3577b34da6a3ce929d0e0e4736";

/// One span, from and to a millisecond, in a batch of its own.
fn batch(service: &str, [id, parent]: [u64; 2], [from, to]: [u64; 2], failed: bool) -> Value {
    let encoded = |id: u64| if id == 0 { String::new() } else { STANDARD.encode(id.to_be_bytes()) };
    let time = |milliseconds: u64| (1_798_217_410_000_000_000 + milliseconds * 1_000_000).to_string();
    let attribute = |key: &str, value: &str| json!({"key": key, "value": {"stringValue": value}});
    json!({
        "resource": {"attributes": [attribute("service.name", service), attribute("service.version", "2.1")]},
        "scopeSpans": [{"spans": [{
            "spanId": encoded(id), "parentSpanId": encoded(parent), "name": format!("call {service}"),
            "startTimeUnixNano": time(from), "endTimeUnixNano": time(to),
            "attributes": [attribute("db.statement", "an-attribute-value")],
            "status": if failed { json!({"code": "STATUS_CODE_ERROR"}) } else { json!({}) },
        }]}],
    })
}

fn checkout() -> Vec<Value> {
    vec![
        batch("cart", [1, 0], [0, 900], true),
        batch("stock", [2, 1], [10, 100], false),
        batch("cache", [3, 2], [20, 30], true),
        batch("payments", [4, 1], [110, 880], true),
        batch("fraud", [5, 4], [120, 200], false),
    ]
}

fn report(log: &str, batches: Vec<Value>) -> (Value, Mock) {
    let tempo = Mock::start(move |request| match request.path.as_str() {
        _ if request.header("x-scope-orgid") != Some("shop") => Answer::bytes(401, "no org id"),
        "/api/search" => Answer::json(
            200,
            &json!({"traces": [{"traceID": &TRACE[2..]}, {"traceID": "../x"}, {"traceID": "1"}]}),
        ),
        path if path == format!("/api/traces/{TRACE}") => Answer::json(200, &json!({"batches": batches})),
        _ => Answer::bytes(404, ""),
    });
    let scene = Scene::new(log);
    scene.0.write("trusted.yml", format!("{PATIENT}  tempo_url: {}\n  tempo_tenant: shop\n", tempo.url()));
    (scene.describe(json!({"service": "cart"})).report(), tempo)
}

#[test]
fn a_search_gives_the_critical_path_and_leaves_the_answer_alone() {
    let (report, tempo) = report("ERROR: health check failed after 30 tries\n", checkout());
    assert_eq!(tempo.received()[0].query["q"], r#"{ resource.service.name = "cart" && status = error }"#);
    assert_eq!(column(&report["context"]["connector_audits"], "returncode"), json!([200, 200, 404]));
    let (devops, path) = (&report["devops"], &report["devops"]["critical_path"]);
    assert_eq!(
        json!([path["services"], path["duration_ns"]]),
        json!([["cart", "payments", "fraud"], 900_000_000])
    );
    assert_eq!(path["span_ids"][1], "0000000000000004");
    assert_eq!(devops["service_boundaries"], json!(["cart", "stock", "cache", "payments", "fraud"]));
    assert_eq!(devops["service_versions"]["payments"], "2.1");
    assert_says(&report["timeline"]["entries"], "fails in payments");
    assert!(
        !report["failure"].to_string().contains("payments")
            && !report.to_string().contains("an-attribute-value")
    );
}

#[test]
fn a_trace_that_the_failure_names_says_where_it_failed() {
    let (report, tempo) = report(&format!("ERROR: health check failed, trace_id={TRACE}\n"), checkout());
    assert_eq!(tempo.received().len(), 1);
    assert_says(&report["failure"]["summary"], "fails in payments, at call payments");
    assert_says(&report["failure"]["fix"], "Read the log of payments");
}

#[test]
fn circles_and_crowds_of_spans_are_told() {
    let mut batches = vec![batch("a", [7, 8], [0, 1], true), batch("b", [8, 7], [0, 1], true)];
    batches.extend((10..260).map(|id| batch("stock", [id, 2], [11, 12], false)).chain(checkout()));
    let (report, _tempo) = report("ERROR: health check failed after 30 tries\n", batches);
    assert_eq!(report["timeline"]["has_cycles"], true);
    assert_says(&report["analysis"]["missing_information"], "Only 200 of 257 spans");
    assert_says(&report["devops"]["trace_spans"], "fraud");
}
