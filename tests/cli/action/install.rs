//! Where the binary comes from: the cache, a release that `.ci/package` made, or Cargo.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::json;

use super::runner::{HOUND, Job, Runner, hound};
use crate::mock::{Answer, Mock};
use crate::support::RED_LOG;

const RELEASE: &str = concat!("/OWNER/hound/releases/download/v", env!("CARGO_PKG_VERSION"), "/");

/// Has the Rust that the file `rust` names, and installs the binary under test in place of compiling one.
const CARGO: &str = r#"
if [ "$1" = --version ]; then echo "cargo ${RUSTUP_TOOLCHAIN:-$(cat "$HOME/rust")} (0000000 2026-01-01)"; exit; fi
echo "cargo $1 with toolchain ${RUSTUP_TOOLCHAIN-default}, token ${GH_TOKEN-none}, flags ${RUSTFLAGS-none}"
test -f "$3/Cargo.lock"
while [ "$1" != --root ]; do shift; done
install -D "$HOME/binaries/hound" "$2/bin/hound""#;

/// Its server offers what is in `dist` as the release.
fn runner() -> Runner {
    let dist = Arc::new(OnceLock::<PathBuf>::new());
    let served = dist.clone();
    let runner = Runner::with(Mock::start(move |request| {
        let file = request.path.strip_prefix(RELEASE).and_then(|it| fs::read(served.wait().join(it)).ok());
        file.map_or_else(|| Answer::bytes(404, ""), |bytes| Answer::bytes(200, bytes))
    }));
    dist.set(runner.sandbox.path("dist")).unwrap();
    let files = "Cargo.toml Cargo.lock LICENSE README.md crates integrations rules schema src .ci/package";
    runner.add_to_action(&files.split(' ').collect::<Vec<_>>());
    // Quicker to pack than the binary itself.
    runner.program("binaries/hound", &format!("exec '{HOUND}' \"$@\""));
    runner.program("binaries/hound-mcp", "");
    runner.program("bin/cargo", CARGO);
    runner.program("bin/rustup", "echo \"rustup $*\"");
    runner.sandbox.write("rust", "1.200.0");
    runner.write("red.log", RED_LOG);
    runner
}

fn release(runner: &Runner) {
    runner.shell(
        "for arch in X64 ARM64; do action/.ci/package archive dist binaries Linux $arch; done
         action/.ci/package index dist",
    );
}

fn install(runner: &Runner) -> Job {
    let mut step = hound("hound", json!({"log": "red.log", "binary": "", "fail": true}));
    step["env"] = json!({"RUSTFLAGS": "-Dwarnings"});
    runner.push(&[step])
}

#[track_caller]
fn assert_installs(runner: &Runner, saying: &str) -> Job {
    let job = install(runner);
    job.assert_says(saying);
    assert_eq!(job.output("hound", "kind"), "compilation_error");
    job
}

#[test]
#[ignore = "needs act"]
fn takes_the_release_and_then_the_cache() {
    let runner = runner();
    release(&runner);
    let listing =
        runner.shell("cd dist && sha256sum --check --quiet SHA256SUMS && tar -tf *-linux-x64.tar.gz");
    assert!(listing.contains("/hound-mcp\n") && listing.contains("/LICENSE\n"), "{listing}");

    assert_installs(&runner, "whose checksum matches");
    assert_installs(&runner, "from the cache");
    let requests = runner.github.received();
    let downloads: Vec<_> = requests.iter().filter(|request| request.path.starts_with(RELEASE)).collect();
    assert!(
        downloads.len() == 3 && downloads.iter().all(|request| request.header("authorization").is_none())
    );
}

#[test]
#[ignore = "needs act"]
fn stops_at_a_wrong_or_missing_checksum() {
    for damage in ["for file in dist/*.tar.gz; do echo >>$file; done", ": >dist/SHA256SUMS"] {
        let runner = runner();
        release(&runner);
        runner.shell(damage);
        let job = install(&runner);
        job.assert_outcomes(&[("hound", false)]);
        job.assert_says("does not match its checksum");
        assert!(!job.log.contains("cargo install") && runner.cached("hound-").is_empty(), "{}", job.log);
    }
}

#[test]
#[ignore = "needs act"]
fn builds_once_before_any_release() {
    let runner = runner();
    let job = assert_installs(&runner, "could not be fetched");
    job.assert_says("cargo install with toolchain default, token none, flags none");
    assert_installs(&runner, "from the cache");
}

#[test]
#[ignore = "needs act"]
fn builds_a_source_that_has_changed_since_the_release() {
    let runner = runner();
    release(&runner);
    assert_installs(&runner, "whose checksum matches");
    runner.sandbox.write("action/rules/new.toml", "");
    assert_installs(&runner, "since the action's source is not that of release");
}

#[test]
#[ignore = "needs act"]
fn builds_with_a_newer_rust_when_the_release_does_not_run() {
    let runner = runner();
    runner.shell("mv binaries/hound working && cp /bin/false binaries/hound");
    release(&runner);
    runner.shell("mv working binaries/hound && echo 1.9.0 >rust");
    let job = assert_installs(&runner, "since the released binary does not run on this system");
    job.assert_says(concat!("rustup toolchain install ", env!("CARGO_PKG_RUST_VERSION")));
    job.assert_says(concat!("cargo install with toolchain ", env!("CARGO_PKG_RUST_VERSION")));
}

/// Only the plan is made, so nothing is fetched from where it points.
#[test]
#[ignore = "needs act"]
fn an_enterprise_server_without_the_actions_owner_leaves_the_release_to_github_com() {
    let runner = runner();
    let server = Mock::start(|request| match request.path.as_str() {
        "/api/v3/users/inside" => Answer::bytes(200, "{}"),
        "/api/v3/users/outside" => Answer::bytes(404, "{}"),
        _ => Answer::bytes(500, ""),
    });
    let url = server.url();
    for (owner, host) in [("inside", &*url), ("outside", "https://github.com"), ("unanswered", &url)] {
        let planned = runner.shell(&format!(
            r#"for name in $(grep -oE 'INPUT_[A-Z_]+' action/action.yml); do export "$name="; done
            export GITHUB_ACTION_PATH=$HOME/action GITHUB_WORKSPACE=$HOME/shop GITHUB_OUTPUT=$HOME/{owner} RUNNER_TEMP=$HOME/temp
            export GITHUB_SERVER_URL={url} GITHUB_API_URL={url}/api/v3 ACTION_REPOSITORY={owner}/hound HOUND_GITHUB_TOKEN=token
            RUNNER_OS=Linux RUNNER_ARCH=X64 INPUT_STATE=store bash action/action/plan.sh && cat {owner}"#
        ));
        assert!(planned.contains(&format!("releases={host}/{owner}/hound/releases/download\n")), "{planned}");
    }
}

#[test]
#[ignore = "needs act"]
fn cargo_binstall_is_told_the_names_that_the_archives_have() {
    let runner = runner();
    let manifest: toml::Value = toml::from_str(include_str!("../../../Cargo.toml")).unwrap();
    runner.shell(
        "touch binaries/hound.exe binaries/hound-mcp.exe
         for system in 'Linux X64' 'Linux ARM64' 'macOS X64' 'macOS ARM64' 'Windows X64'; do
           action/.ci/package archive dist binaries $system
         done",
    );
    for (target, names) in manifest["package"]["metadata"]["binstall"]["overrides"].as_table().unwrap() {
        let filled = |key: &str| {
            let name = names[key].as_str().unwrap().replace("{ version }", env!("CARGO_PKG_VERSION"));
            let suffix = if target.contains("windows") { ".exe" } else { "" };
            name.replace("{ repo }", "/OWNER/hound")
                .replace("{ bin }", "hound")
                .replace("{ binary-ext }", suffix)
        };
        runner.shell(&format!(
            "tar -tf {} {}",
            filled("pkg-url").replace(RELEASE, "dist/"),
            filled("bin-dir")
        ));
    }
}
