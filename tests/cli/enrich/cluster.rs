//! What the cluster explains, and what it must not.

use serde_json::{Value, json};

use super::{Scene, assert_says, column, recorded};

/// The one pod of a recorded list that runs the new version.
fn new_pod(items: &mut [Value]) -> &mut Value {
    let is_new = |it: &&mut Value| {
        it["spec"]["containers"][0]["image"].as_str().is_some_and(|it| it.ends_with("1.5.0"))
    };
    items.iter_mut().find(is_new).unwrap()
}

fn set_ready(pod: &mut Value, status: &str, since: &str) {
    pod["status"]["conditions"] = json!([{"type": "Ready", "status": status, "lastTransitionTime": since}]);
}

#[test]
fn a_rollout_timeout_whose_pod_was_oom_killed_is_oom_killed() {
    let scene = Scene::of_rollout("cart");
    let (plain, report) = (scene.analyze(&["--format", "json"]).report(), scene.report());
    let (failure, analysis) = (&report["failure"], &report["analysis"]);
    assert_eq!(
        json!([failure["kind"], failure["stage"], report["root_cause"]["confidence"]]),
        json!(["oom_killed", "deploy", "high"])
    );
    assert_says(
        &failure["summary"],
        "of pod cart-79f8b4f6cd-c5mgd was OOM-killed at its 64Mi memory limit (3 restarts)",
    );
    assert_says(&failure["fix"], "changed the limit from 512Mi to 64Mi");
    assert_eq!(failure["message"], plain["failure"]["message"]);
    assert_ne!(report["triage"]["dedup_key"], plain["triage"]["dedup_key"]);
    assert_eq!(analysis["hypotheses"][1]["statement"], plain["failure"]["summary"]);
    let cited = &analysis["hypotheses"][0]["supporting_evidence_refs"][0];
    let evidence = analysis["evidence"].as_array().unwrap().iter().find(|it| it["id"] == *cited).unwrap();
    assert_eq!(evidence["provenance"]["collector"], "kubernetes");
    assert_eq!(
        column(&report["timeline"]["entries"], "role"),
        json!(["context", "primary", "downstream", "context"])
    );
    assert_eq!(
        column(&report["context"]["connector_audits"], "status"),
        json!(["succeeded", "succeeded", "succeeded"])
    );
    let get = "kubectl get --context=trial --namespace=shop --output=json";
    let asked = ["-- deployments/cart", "-- events", "--selector=app=cart -- replicasets,pods"];
    assert_eq!(scene.calls(), asked.map(|rest| format!("{get} {rest}")));

    let schema = serde_json::from_str(include_str!("../../../schema/report.schema.json")).unwrap();
    jsonschema::validator_for(&schema).unwrap().validate(&report).unwrap();
}

#[test]
fn each_trouble_gives_its_own_kind() {
    for (name, kind, words) in [
        ("search", "image_pull_error", "cannot pull registry.example.com/shop/search:1.5.0: not found"),
        ("orders", "crash_loop", "keeps exiting with code 3 (4 restarts)"),
        ("ledger", "scheduling_failed", "fits no node: 0/1 nodes are available: 1 Insufficient cpu"),
        ("gateway", "liveness_probe_failed", "liveness probe: HTTP probe failed with statuscode: 500"),
        ("profile", "readiness_probe_failed", "keeps failing its readiness probe"),
        ("mailer", "config_missing", "secret \"mailer-smtp\" not found"),
        ("reports", "quota_exceeded", "cannot create a pod: exceeded quota: compute"),
    ] {
        let report = Scene::of_rollout(name).report();
        assert_eq!(report["failure"]["kind"], kind, "{name}");
        assert_says(&report["failure"]["summary"], words);
        assert!(!report.to_string().contains("an-environment-value"), "{name}");
    }
}

#[test]
fn a_job_and_a_daemon_set_are_read_too() {
    for (log, words) in
        [("migrate.txt", "job/migrate did not complete"), ("agent.txt", "was OOM-killed at its 512Mi")]
    {
        let scene = Scene::new(&recorded(log));
        scene.describe(json!({"started_at": "2026-12-25T17:18:00Z", "finished_at": "2026-12-25T17:20:00Z"}));
        assert_says(&scene.report()["failure"]["summary"], words);
    }
}

#[test]
fn the_log_names_the_workload_and_the_context_file_fills_in() {
    let named = Scene::new(&recorded("reports.txt"));
    assert_eq!(named.describe(json!({"workload": "cart"})).kind(), "quota_exceeded");
    let earlier = "Waiting for deployment \"search\" rollout to finish: 0 of 1 updated replicas are available...\n\
        deployment \"search\" successfully rolled out\n";
    let unnamed = Scene::new(&format!("{earlier}{}", recorded("queue.txt")));
    assert_says(&unnamed.report()["analysis"]["missing_information"], "give deployment.workload");
    assert_eq!(unnamed.describe(json!({"workload": "sts/queue"})).kind(), "oom_killed");
}

#[test]
fn a_release_that_helm_rolled_back_is_explained_by_the_events_of_its_lost_pod() {
    let by_release = recorded("billing.txt")
        .replace("resource Deployment/shop/billing not ready", "timed out waiting for the condition");
    for log in [recorded("billing.txt"), by_release] {
        let scene = Scene::new(&log);
        let report = scene.describe(json!({"release": "billing"})).report();
        assert_eq!(
            json!([report["failure"]["kind"], report["root_cause"]["confidence"]]),
            json!(["image_pull_error", "medium"])
        );
        assert_says(&report["failure"]["summary"], "deployment/billing was rolled back");
        assert_eq!(report["timeline"]["recovery_event_ids"], json!(["helm-002"]));
        assert_eq!(
            report["timeline"]["release_changed_fields"],
            json!(["billing.image", "chart", "app_version"])
        );
        let history = "helm history --kube-context=trial --namespace=shop --max=20 --output=json -- billing";
        assert_eq!(scene.calls().last().unwrap(), history);
        assert!(
            recorded("billing-pods.json").contains("a-helm-value")
                && !report.to_string().contains("a-helm-value")
        );
    }
}

#[test]
fn an_old_revisions_pod_and_a_neighbour_explain_nothing() {
    let scene = Scene::of_rollout("slow");
    assert_eq!(recorded("slow-pods.json").matches("OOMKilled").count(), 2);
    assert_eq!(scene.kind(), "readiness_timeout");
    // Nor once a rollback has made that revision the newest again.
    scene.edit("slow-pods.json", |items| {
        let old = items.iter_mut().find(|item| item["metadata"]["name"] == "slow-546d9c9765").unwrap();
        old["metadata"]["annotations"]["deployment.kubernetes.io/revision"] = json!("3");
    });
    assert_eq!(scene.kind(), "readiness_timeout");
    assert_eq!(scene.describe(json!({"started_at": ""})).kind(), "readiness_timeout");
}

#[test]
fn trouble_from_another_time_explains_nothing() {
    let scene = Scene::of_rollout("cart");
    for (started, finished) in [("15:00:00", "15:05:00"), ("16:49:10", "16:49:45"), ("18:00:00", "18:05:00")]
    {
        let at = |time| format!("2026-12-25T{time}Z");
        assert_eq!(
            scene.describe(json!({"started_at": at(started), "finished_at": at(finished)})).kind(),
            "readiness_timeout"
        );
    }
    // A runner's timestamps say when a log that was fetched today was written.
    scene.describe(json!({"started_at": "", "finished_at": ""}));
    for (time, kind) in [
        ("2026-11-02T09:00:00.1234567Z", "readiness_timeout"),
        ("2026-12-25T16:50:53.1234567Z", "oom_killed"),
    ] {
        scene.0.write("deploy.log", format!("{time} {}", recorded("cart.txt")));
        assert_eq!(scene.kind(), kind);
    }
}

#[test]
fn a_time_that_is_only_assumed_lowers_the_confidence() {
    let scene = Scene::of_rollout("cart");
    scene.describe(json!({"started_at": "", "finished_at": ""}));
    let second = super::FINISHED.parse::<jiff::Timestamp>().unwrap().as_second();
    let written = std::time::UNIX_EPOCH + std::time::Duration::from_secs(second as u64);
    std::fs::File::open(scene.0.path("deploy.log")).unwrap().set_modified(written).unwrap();
    let report = scene.report();
    assert_eq!(
        json!([report["failure"]["kind"], report["root_cause"]["confidence"]]),
        json!(["oom_killed", "medium"])
    );
}

#[test]
fn trouble_that_ended_in_time_explains_nothing() {
    let recovered = Scene::of_rollout("cart");
    recovered.edit("cart-pods.json", |items| set_ready(new_pod(items), "True", "2026-12-25T16:50:20Z"));
    assert_eq!(recovered.kind(), "readiness_timeout");

    let pulled = Scene::of_rollout("search");
    pulled.edit("search-pods.json", |items| {
        new_pod(items)["status"]["containerStatuses"][0]["state"] = json!({"running": {}});
    });
    pulled.edit("events.json", |events| {
        let of_pod = |it: &&Value| {
            it["reason"] == "Failed" && it["involvedObject"]["name"] == "search-588744554f-72mpb"
        };
        let mut event = events.iter().find(of_pod).unwrap().clone();
        (event["reason"], event["lastTimestamp"]) = (json!("Pulled"), json!("2026-12-25T16:50:20Z"));
        events.push(event);
    });
    assert_eq!(pulled.kind(), "readiness_timeout");
}

#[test]
fn a_loop_that_went_on_after_the_failure_still_explains_it() {
    let scene = Scene::of_rollout("cart");
    scene.edit("cart-pods.json", |items| {
        new_pod(items)["status"]["containerStatuses"][0]["lastState"]["terminated"]["finishedAt"] =
            json!("2026-12-25T19:00:00Z");
    });
    let report = scene.report();
    assert_eq!(
        json!([report["failure"]["kind"], report["root_cause"]["confidence"]]),
        json!(["oom_killed", "medium"])
    );
}

#[test]
fn a_log_with_a_cause_of_its_own_keeps_it() {
    for log in [
        crate::support::RED_LOG,
        "Error: UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress\n",
        "Error: UPGRADE FAILED: pre-upgrade hooks failed: timed out waiting for the condition\n",
        "Error: Timed out waiting for: http://localhost:3000\n",
        "error: timed out waiting for the condition on certificates/cart\n",
    ] {
        let scene = Scene::new(log);
        let plain = scene.describe(json!({"workload": "cart"})).analyze(&["--format", "json"]).report();
        assert_eq!(scene.report()["failure"], plain["failure"], "{log}");
    }
}
