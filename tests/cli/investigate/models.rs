//! What models are shown, and what is believed of their answers.

use serde_json::json;

use super::script::*;
use super::{Project, STORY, hypothesis, list, text};
use crate::mock::Answer;
use crate::provider::{Provider, Turn};
use crate::support::{Ran, Sandbox};

const ONE: [&str; 2] = ["--model=alpha", "--rounds=1"];
const TWO: [&str; 3] = ["--model=alpha", "--model=beta", "--rounds=1"];

#[test]
fn lanes_and_validators_never_see_each_others_text() {
    let sandbox = Sandbox::new();
    let (project, provider) = (Project::new(&sandbox, STORY), models(diligent));
    let inquiry = project.ask(&provider, &TWO[..2], 0);
    let marks = regex::Regex::new(r"(PRIVATE|CLAIM|VOTE)-([a-z-]+)").unwrap();
    let mut own_marks = 0;
    for asked in provider.asked() {
        let is_hunter = matches!(role(&asked), Role::Strategist | Role::Scout);
        for mark in marks.captures_iter(&asked.user) {
            let is_allowed = if is_hunter { mark[2] == lane(&asked) } else { &mark[1] == "CLAIM" };
            assert!(is_allowed, "{} saw {}: {}", lane(&asked), &mark[0], asked.user);
            own_marks += usize::from(is_hunter);
        }
        if is_hunter {
            let is_informed = lane(&asked).ends_with("informed");
            assert_eq!(asked.user.contains("The cause is"), is_informed);
        }
        assert!(
            role(&asked) != Role::Strategist || !asked.user.contains("quantize"),
            "the strategist saw code"
        );
    }
    assert!(own_marks > 0);

    let lead = &inquiry["hypotheses"][0];
    assert_eq!(
        [&inquiry["progress"], &lead["status"], &lead["confidence"]],
        ["complete", "supported", "medium"]
    );
    assert_eq!(lead["commit"], project.culprit);
    // Three approvals add nothing to the four findings.
    let finders: Vec<_> = list(&lead["detections"])
        .iter()
        .map(|it| format!("{} {}", text(&it["by"]), text(&it["lane"])))
        .collect();
    assert_eq!(
        finders,
        ["openai:alpha blind", "openai:alpha informed", "openai:beta blind", "openai:beta informed"]
    );
    assert_eq!(list(&lead["reviews"]).len(), 3);
    assert!(lead["standing"]["reproduced"].is_null() && lead["standing"]["accepted"].is_null());
    assert!(text(&inquiry["mermaid"]).contains("-.->|\"configuration flow#58; sets\"|"));
    assert!(asked_as(&provider, Role::Finalizer)[0].user.contains("def interest("), "the whole file");

    let (cost, (prompt, completion)) = (&inquiry["cost"], provider.billed());
    assert_eq!(
        [&cost["calls"], &cost["prompt_tokens"], &cost["completion_tokens"]],
        [provider.asked().len() as u64, prompt, completion]
    );
    let beta = &inquiry["models"][1];
    assert!(list(&beta["read_refs"]).len() > 10 && list(&beta["unread_refs"]).len() < 3, "{beta}");
}

#[test]
fn invented_citations_are_dropped() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    sandbox.write("app/untracked.py", "PLANTED = 1\n").write("outside.py", "PLANTED = 1\n");
    let provider = models(|asked| match role(asked) {
        Role::Intent => {
            Turn::Json(json!({"statements": [{"statement": "LIE", "file": "x.py", "line": 1, "quote": "x"}]}))
        }
        Role::Scout if lane(asked) == "alpha-blind" => {
            let mut half_true = propose(asked, "Half true", (CAUSE.0, 5, CAUSE.2));
            half_true["chain"].as_array_mut().unwrap().insert(0, cite(INVENTED));
            act(vec![
                propose(asked, "LIE", INVENTED),
                propose(asked, "LIE", (CAUSE.0, 9, CAUSE.2)),
                half_true,
            ])
        }
        Role::Scout => act(vec![
            propose(asked, "LIE", ("untracked.py", 1, "PLANTED = 1")),
            propose(asked, "LIE", ("../outside.py", 1, "PLANTED = 1")),
            propose(asked, "LIE", (CAUSE.0, 4, "(")),
            json!({"action": "observe", "text": "LIE", "nodes": [], "citations": [cite(INVENTED)]}),
        ]),
        Role::Challenger => vote(asked, "refuted", INVENTED),
        _ => diligent(asked),
    });
    let inquiry = project.ask(&provider, &ONE, 0);
    assert!(!inquiry.to_string().contains("LIE") && !inquiry.to_string().contains(INVENTED.2));
    let kept = hypothesis(&inquiry, "Half true");
    assert_eq!((list(&kept["chain"]).len(), &kept["chain"][1]["line"]), (2, &json!(4)));
    assert_eq!(kept["status"], "investigating");
    assert_eq!(
        inquiry["models"][0]["dropped_citations"],
        2 + 3 + 4 + asked_as(&provider, Role::Challenger).len()
    );
}

#[test]
fn a_scout_reads_tracked_files_only_and_redacted() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let token = format!("ghp_{}", "aB3xY7".repeat(6));
    sandbox.write("outside.py", "PLANTED = 1\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../outside.py", sandbox.path("app/link.py")).unwrap();
    project.repository.write("deploy.sh", &format!("push --with {token}\n")).commit("Deploy");
    sandbox.write("app/untracked.py", "PLANTED = 1\n");
    let provider = models(|asked| match role(asked) {
        Role::Scout if !asked.user.contains("- read_file") => {
            let files = ["deploy.sh", "untracked.py", "../outside.py", "link.py", ".git/config"];
            Turn::Json(
                json!({"actions": files.map(|file| json!({"action": "read_file", "file": file, "line": 1}))}),
            )
        }
        Role::Scout if !asked.user.contains("- search") => Turn::Json(
            json!({"actions": (["PLANTED =", "ghp_aB3", "def gross"].map(|it| json!({"action": "search", "text": it})))}),
        ),
        Role::Scout => act(Vec::new()),
        _ => diligent(asked),
    });
    project.ask(&provider, &["--model=alpha", "--scout-model=cheap", "--allow-unredacted"], 0);
    assert!(provider.asked().iter().all(|it| (it.model == "cheap") == (role(it) == Role::Scout)));
    let last = &asked_as(&provider, Role::Scout)[2].user;
    assert!(
        last.contains("push --with [REDACTED") && last.contains("billing/lines.py:4: def gross"),
        "{last}"
    );
    assert_eq!(
        [last.matches("refused: the commit has no").count(), last.matches("no match").count()],
        [4, 2],
        "{last}"
    );
    assert!(provider.asked().iter().all(|it| !it.user.contains(&token) && !it.user.contains("PLANTED = 1")));
}

#[test]
fn one_refutation_outweighs_approvals_and_is_not_tried_again() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let provider = models(|asked| match role(asked) {
        Role::Scout => act(vec![propose(asked, "The rate is wrong. CLAIM-", RATE)]),
        Role::Challenger if asked.model == "gamma" && asked.user.contains("The rate is") => {
            vote(asked, "refuted", RATE)
        }
        _ => diligent(asked),
    });
    let flags = ["--model=alpha", "--model=beta", "--model=gamma", "--rounds=1"];
    let inquiry = project.ask(&provider, &flags, 0);
    let refuted = hypothesis(&inquiry, "The rate is wrong");
    assert_eq!([&refuted["status"], &refuted["standing"]["reasoned"]["by"]], ["refuted", "openai:gamma"]);
    assert_eq!(
        inquiry["disagreements"][0]["text"],
        "for it: openai:alpha, openai:beta; against it: openai:gamma"
    );

    let before = provider.asked().len();
    project.ask(&provider, &flags, 0);
    assert_eq!(provider.asked().len(), before, "a finished inquiry asks nothing");

    // On a later commit the line has moved, and the scout proposes it again.
    project
        .repository
        .replace("billing/tax.py", "\nRATES", "\n# By category.\nRATES")
        .commit("Explain the rates");
    let later = project.ask(&provider, &ONE, 0);
    assert_eq!(hypothesis(&later, "The rate is wrong"), refuted);
    let judged = provider.asked().split_off(before).into_iter().filter(|it| role(it) == Role::Challenger);
    assert!(judged.map(|judged| judged.user.contains("The rate is")).eq([false; 3]));

    // The refutation goes with the line that it rests on.
    project.repository.replace("billing/tax.py", "0.20", "0.21").commit("Raise a rate");
    assert_eq!(hypothesis(&project.inquiry("job.log"), "The rate is wrong")["outdated"], true);
}

#[test]
fn a_timeout_is_no_vote() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let provider = models(|asked| match role(asked) {
        Role::Challenger if asked.user.contains("CLAIM-") => Turn::Raw(Answer::Stall),
        _ => diligent(asked),
    });
    let mut command = project.with_source(&provider, &ONE);
    command.env("HOUND_TIMEOUT", "4");
    let ran = Ran::of(command, b"");
    let inquiry = ran.json();
    let found = hypothesis(&inquiry, "rounds to even");
    assert!(ran.code == 1 && inquiry["progress"] == "partial" && found["status"] == "proposed", "{ran:?}");
    assert!(list(&found["reviews"]).is_empty());
    assert!(
        text(&inquiry["models"][0]["failed"][0])
            .starts_with(&format!("challenge of {}: timeout", text(&found["id"])))
    );

    let again = project.ask(&models(diligent), &ONE, 0);
    assert_eq!(
        (&again["hypotheses"][0]["status"], &again["models"][0]["failed"]),
        (&json!("supported"), &json!([]))
    );
}

#[test]
fn candidates_that_one_fix_resolves_are_merged_and_later_rounds_look_elsewhere() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let provider = models(|asked| match (role(asked), asked.user.contains("dealt with")) {
        (Role::Strategist, true) => Turn::Json(json!({"plans": [plan("What else?", &[])]})),
        (Role::Scout, true) => {
            act(vec![propose(asked, "Again", CAUSE), propose(asked, "The rate is wrong", RATE)])
        }
        (Role::Scout, false) if lane(asked) == "alpha-informed" => act(vec![propose(
            asked,
            "It passes no rounding",
            ("billing/tax.py", 9, "return to_cents(amount"),
        )]),
        (Role::Merger, _) if !asked.user.contains("The rate") => {
            Turn::Json(json!({"groups": [{"ids": ids(asked, "hyp-")}]}))
        }
        _ => diligent(asked),
    });
    let inquiry = project.ask(&provider, &["--model=alpha"], 0);
    let merged: Vec<_> = list(&hypothesis(&inquiry, "rounds to even")["detections"])
        .iter()
        .map(|it| text(&it["statement"]))
        .collect();
    assert_eq!(merged, ["The default rounds to even. CLAIM-alpha-blind", "It passes no rounding"]);
    assert_eq!(hypothesis(&inquiry, "The rate is wrong")["detections"][0]["round"], 2);
}

#[test]
fn intent_is_derived_twice_and_the_teams_word_outranks_it() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    sandbox.run(&["init"]);
    project
        .repository
        .write(".hound/.gitignore", &std::fs::read_to_string(sandbox.path(".hound/.gitignore")).unwrap());
    project
        .repository
        .write(".hound/context.md", "# Money\n\n- Invoices round half up.\n")
        .commit("Say what we mean");
    let provider = models(|asked| match (role(asked), &ids(asked, "intent-")[..]) {
        (Role::Comparer, &[team, test, code]) => Turn::Json(json!({
            "disagreements": [{"ids": [test, code], "explanation": "up or even"}, {"ids": [test, "intent-0"], "explanation": "no"}],
            "overruled": [{"id": code, "by_id": team}, {"id": test, "by_id": code}, {"id": team, "by_id": team}],
        })),
        _ => diligent(asked),
    });
    let inquiry = project.ask(&provider, &TWO, 0);
    let readers = asked_as(&provider, Role::Intent);
    let saw = |at: usize| {
        (
            &*readers[at].model,
            readers[at].user.contains("def test_footer"),
            readers[at].user.contains("quantize"),
        )
    };
    assert_eq!([saw(0), saw(1)], [("alpha", true, false), ("beta", false, true)]);
    let intent: Vec<_> = list(&inquiry["intent"])
        .iter()
        .map(|it| (text(&it["framing"]), it["overruled_by"]["line"].as_u64()))
        .collect();
    assert_eq!(intent, [("team", None), ("test", None), ("code", Some(3))]);
    assert_eq!(
        (list(&inquiry["disagreements"]).len(), text(&inquiry["disagreements"][0]["text"])),
        (1, "up or even")
    );
    let told = &asked_as(&provider, Role::Strategist)[0].user;
    assert!(
        told.contains("Invoices round half up")
            && told.contains("Halves go up")
            && !told.contains("go to even")
    );
}

#[test]
fn plans_aim_at_coverage_and_then_at_contradictions_and_a_note_starts_them_again() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let provider = models(|asked| match role(asked) {
        Role::Strategist if asked.user.contains("see the bank") => {
            Turn::Json(json!({"plans": [plan("Which bank?", &[])]}))
        }
        Role::Strategist if !asked.user.contains("Ledger") => {
            let first = &ids(asked, "failure-")[..1];
            Turn::Json(
                json!({"plans": [plan("What failed?", first), plan("what FAILED", &[]), plan("And here?", first)]}),
            )
        }
        _ => diligent(asked),
    });
    let inquiry = project.ask(&provider, &ONE, 0);
    let planning = asked_as(&provider, Role::Strategist);
    let aims: Vec<_> = planning[..3]
        .iter()
        .map(|it| (it.system.contains("at coverage"), it.user.contains("100% read")))
        .collect();
    assert_eq!(aims, [(true, false), (true, false), (false, true)]);
    assert!(
        planning[2].user.contains("assumption: PRIVATE") && planning[2].user.contains("observation: PRIVATE")
    );
    assert_eq!(list(&inquiry["plans"]).len(), 2 * 2, "repeats are dropped");

    let noted = project.ask(&provider, &["--model=alpha", "--rounds=1", "--note", "see the bank"], 0);
    assert_eq!((list(&noted["plans"]).len(), text(&noted["plans"][5]["question"])), (6, "Which bank?"));
}

#[test]
fn old_history_is_compressed_and_the_last_five_actions_stay() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let rows: String = (1..=600).map(|row| format!("row {row} of the table\n")).collect();
    project.repository.write("table.md", &rows).commit("Add the table");
    sandbox.write("open.yml", "source: {send_to_llm: true}\nllm: {context_tokens: 7000, max_tokens: 500}\n");
    let provider = models(|asked| match (role(asked), asked.user.matches("- read_file").count()) {
        (Role::Strategist, _) => Turn::Json(json!({"plans": [plan("What is in the table?", &[])]})),
        (Role::Scout, done @ 0..9) => {
            let read = |at| json!({"action": "read_file", "file": "table.md", "line": at * 60 + 1});
            Turn::Json(json!({"actions": (done..done + 3).map(read).collect::<Vec<_>>()}))
        }
        (Role::Scout, _) => act(Vec::new()),
        _ => diligent(asked),
    });
    project.ask(&provider, &ONE, 0);
    let turns = asked_as(&provider, Role::Scout);
    let shown = |turn: usize| {
        (0..9).filter(|at| turns[turn].user.contains(&format!("| row {} ", at * 60 + 1))).collect::<Vec<_>>()
    };
    assert_eq!((shown(2), shown(3)), (vec![0, 1, 2, 3, 4, 5], vec![4, 5, 6, 7, 8]));
    assert!(turns[3].user.contains("- read_file table.md from line 1\n"));
}

#[test]
fn source_reaches_no_model_without_leave_even_from_an_earlier_run() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    project
        .repository
        .write(".hound/context.md", "Invoices round half up.\n")
        .write(".hound.yml", "source: {send_to_llm: true}\n");
    project.repository.commit("Ask for it in the pull request");
    project.ask(&models(diligent), &ONE, 0);
    let provider = models(|asked| match role(asked) {
        Role::Scout if !asked.user.contains("- search") => Turn::Json(json!({"actions": [
            {"action": "read_file", "file": CAUSE.0, "line": 1},
            {"action": "search", "text": "def to"},
            propose(asked, "A lucky guess", CAUSE),
            propose(asked, "A cent is lost", ("job.log", 8, "'Total: 2.62' == 'Total: 2.63'")),
        ]})),
        Role::Scout => act(Vec::new()),
        _ => diligent(asked),
    });
    let ran = Ran::of(project.consult(&provider, &ONE), b"");
    for asked in provider.asked() {
        let leaks = ["ROUND_HALF", "quantize", "Invoices round", "Halves go", "rounds to even", "VOTE"];
        assert!(!leaks.iter().any(|leak| asked.user.contains(leak)), "{}", asked.user);
    }
    let inquiry = ran.json();
    assert!(
        ran.stderr.contains("source.send_to_llm is off")
            && inquiry["notes"].to_string().contains("source.send_to_llm is off")
    );
    assert!(!inquiry.to_string().contains("A lucky guess"));
    assert_eq!(hypothesis(&inquiry, "A cent is lost")["status"], "investigating");
}

#[test]
fn a_fork_and_offline_ask_no_model() {
    let sandbox = Sandbox::new();
    let (project, provider) = (Project::new(&sandbox, STORY), models(diligent));
    let of_fork = project.ask(&provider, &["--model=alpha", "--source-class=fork_pr"], 0);
    assert!(
        list(&of_fork["cards"]).iter().all(|card| card["kind"] == "log")
            && !sandbox.path("hound-output/.hound").exists()
    );
    let mut stored = project.hound(&[
        "investigate",
        text(&of_fork["run_id"]),
        "--model=openai:alpha",
        "--config=open.yml",
    ]);
    provider.serve(&mut stored);
    assert!(Ran::of(stored, b"").stdout.contains("comes from a fork"));
    assert_eq!(project.ask(&provider, &["--model=alpha", "--offline"], 0)["progress"], "offline");
    Ran::of(project.with_source(&provider, &["--model=alpha", "--llm-preview"]), b"")
        .assert_fails(2, "--llm-preview");
    assert!(provider.mock.received().is_empty());
}

#[test]
fn the_finalizer_can_reject_what_every_challenger_upheld() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let provider =
        models(
            |asked| {
                if role(asked) == Role::Finalizer { vote(asked, "refuted", CAUSE) } else { diligent(asked) }
            },
        );
    let inquiry = project.ask(&provider, &ONE, 0);
    assert!(list(&inquiry["hypotheses"]).iter().all(|it| it["status"] == "rejected"));
    assert!(project.run(&["job.log"]).stdout.contains("No hypothesis stands"));
}

#[test]
fn every_question_fits_a_small_context() {
    let sandbox = Sandbox::new();
    let (project, provider) = (Project::build(&sandbox, STORY, true), Provider::start("ollama", diligent));
    sandbox.write("open.yml", "source: {send_to_llm: true}\n");
    let mut command =
        project.hound(&["investigate", "job.log", "--config=open.yml", "--model=ollama:small", "--rounds=1"]);
    provider.serve(&mut command);
    let ran = Ran::of(command, b"");
    assert!(ran.code == 0 && ran.stdout.contains("Hypothesis: supported"), "{ran:?}");
    assert!(provider.asked().iter().any(|it| it.user.contains("not fit")));
}
