//! Plants secrets in every kind of input, runs every command, and searches all that Hound put out.

mod inputs;
mod search;
mod tour;
mod watch;

use std::{env, fs, thread};

use serde_json::json;

use crate::ci::forge::Forge;
use crate::deliver::api::ALL;
use crate::deliver::service::Service;
use crate::enrich::FIXTURES;
use crate::investigate::script::{self, Role};
use crate::llm;
use crate::provider::{Asked, Provider, Turn};
use crate::support::Sandbox;
use inputs::Planter;
use search::Search;
use tour::Tour;
use watch::Watch;

const EXCUSED: [(&str, &str); 3] = [
    ("console", "it needs a terminal; the tests in src/tui search its screens"),
    ("providers set-key", "it would change the keyring of whoever runs the tests"),
    ("providers remove-key", "likewise"),
];

#[test]
fn no_command_prints_stores_or_sends_a_secret() {
    let sandbox = Sandbox::new();
    let mut planter = Planter::plant(&sandbox);
    let forges = [Forge::github(), Forge::gitlab()];
    for (forge, failed) in forges.iter().zip(["failure", "failed"]) {
        let (name, log) = (planter.secrets.token("a job's name"), planter.log("a fetched log", "fetched"));
        forge.run(100, json!(failed), &[(2, &name, json!(failed), &log)]);
    }
    let key = planter.secrets.bare("--api-key");
    sandbox
        .write("key.log", planter.log("a log", "keyed").replace("undeclared", &format!("undeclared {key}")));
    let answered = planter.secrets.token("a model's answer");
    let provider = Provider::start("openai", move |asked| answer(asked, &answered));
    let mut typed: Vec<_> = (0..24).map(|_| planter.secrets.token("an argument")).collect();
    typed.push(key);

    let Planter { secrets, mut variables, .. } = planter;
    fs::create_dir(sandbox.path("tmp")).unwrap();
    variables.extend([
        ("PATH", format!("{}:{FIXTURES}/bin:{}", sandbox.path("bin").display(), env::var("PATH").unwrap())),
        ("TMPDIR", sandbox.path("tmp").display().to_string()),
        ("OPENAI_BASE_URL", provider.url()),
        ("GITHUB_OUTPUT", "outputs".to_owned()),
    ]);
    let watch = Watch::new(&sandbox, Search::new(&secrets), variables);
    let services = ALL.map(Service::new);
    let mut tour = Tour { sandbox: &sandbox, watch, services, forges, typed, run: String::new() };
    tour.go();

    let Tour { mut watch, services, forges, .. } = tour;
    watch.look_at_files();
    watch.look_at_requests("the model", &provider.mock);
    services.iter().for_each(|service| watch.look_at_requests(&format!("{:?}", service.kind), &service.mock));
    for forge in &forges {
        watch.look_at_requests("a forge", &forge.api);
        watch.look_at_requests("a forge's storage", &forge.storage);
    }
    assert!(watch.faults.is_empty(), "{:#?}", watch.faults);
    for name in
        ["hound.sqlite3", "hound.sqlite3-wal", "inquiry.json", "llm-preview.json", "fail.log", "summary"]
    {
        assert!(watch.searched.contains(name), "no {name} among {:?}", watch.searched);
    }
    let is_covered = |name: &String| watch.commands.contains(name) || EXCUSED.iter().any(|it| it.0 == name);
    let missed: Vec<_> = all_commands(&sandbox).into_iter().filter(|name| !is_covered(name)).collect();
    assert!(missed.is_empty(), "run these in this test, or excuse them: {missed:?}");
}

/// Each command of `hound --help`, and each of its own.
fn all_commands(sandbox: &Sandbox) -> Vec<String> {
    let listed = |words: &[&str]| -> Vec<String> {
        let help = sandbox.run(&[words, &["--help"]].concat()).stdout;
        let is_before = |line: &&str| !["Commands:", "Everyday:"].contains(line);
        let is_after = |line: &&str| ["Arguments:", "Options:"].contains(line);
        let rows = help.lines().skip_while(is_before).take_while(|line| !is_after(line));
        let names = rows.filter_map(|row| row.strip_prefix("  ")?.split(' ').next());
        names
            .filter(|name| !["", "help"].contains(name))
            .map(|name| [words, &[name]].concat().join(" "))
            .collect()
    };
    let top = listed(&[]);
    assert!(top.iter().any(|name| name == "analyze"), "{top:?}");
    let inner: Vec<_> = thread::scope(|scope| {
        let asked: Vec<_> = top.iter().map(|name| scope.spawn(move || listed(&[name]))).collect();
        asked.into_iter().flat_map(|it| it.join().unwrap()).collect()
    });
    [top, inner].concat()
}

/// Gives second opinions that let a secret slip, and in an inquiry searches the source.
fn answer(asked: &Asked, secret: &str) -> Turn {
    if asked.system.contains("Give one to three hypotheses") {
        let agreed = asked.user.contains("> src/cart.c").then(|| llm::agree(asked));
        let Some(Turn::Json(mut opinion)) = agreed else { return Turn::Error(400, "no opinion") };
        opinion["hypotheses"][0]["fix"] = json!(format!("Use {secret} instead."));
        return Turn::Json(opinion);
    }
    if script::role(asked) == Role::Scout && !asked.user.contains("- search") {
        let searches = ["//", "KEY", "discount"].map(|text| json!({"action": "search", "text": text}));
        return Turn::Json(json!({ "actions": searches }));
    }
    script::diligent(asked)
}
