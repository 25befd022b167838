//! Tells a fault that no change can cause from one that merely tends to pass on a rerun.
//!
//! `503 Service Unavailable` is an outage when npm's registry says it. From the project's own server it may be
//! the very bug, and so may a refused connection, a time-out or a full disk. So a rule has to vouch for a failure
//! with `infrastructure = true`, or else the failure has to be a network's and name a registry.

use hound_model::{Failure, Kind, Outage};

use crate::rules::Rule;

/// Public registries and forges, with their subdomains.
const DOMAINS: &str = "alpinelinux.org anaconda.com anaconda.org apache.org cocoapods.org crates.io debian.org \
    docker.com docker.io gcr.io ghcr.io github.com githubusercontent.com gitlab.com golang.org gradle.org hex.pm \
    jitpack.io maven.org nodejs.org npmjs.com npmjs.org nuget.org packagist.org pub.dev pypi.org \
    pythonhosted.org quay.io rubygems.org rust-lang.org ubuntu.com yarnpkg.com";
/// What private registries have in their names.
const LABELS: &str = "artifactory ecr goproxy jfrog maven mirror mirrors nexus npm packages pypi registry";
/// The host answered, and what it said is about the request.
const REFUSALS: [&str; 5] = ["404 ", " 404", "401 Unauthorized", "403 Forbidden", "No such image"];

/// `rule` is the one that recognised the failure.
pub fn outage(failure: &Failure, rule: Option<&Rule>) -> Option<Outage> {
    let lines = || failure.excerpt.iter().map(|line| line.text.as_str()).chain([&*failure.message]);
    let mut hosts: Vec<_> = hosts_in(&failure.message).collect();
    if hosts.is_empty() {
        hosts = lines().filter(|line| line.contains("://")).flat_map(hosts_in).collect();
    }
    hosts.sort();
    hosts.dedup();
    let is_network =
        matches!(failure.kind, Kind::NetworkFailure | Kind::ApiRateLimited | Kind::ImagePullError);
    let is_outage = match rule {
        // What a test connects to is up to the code.
        _ if names_own_test(failure) => false,
        _ if REFUSALS.iter().any(|words| failure.message.contains(words)) => false,
        _ if ["localhost", "127.0.0.1", "[::1]"].iter().any(|own| failure.message.contains(own)) => false,
        // GitLab calls an image that the job misnames a system failure too.
        _ if failure.kind == Kind::RunnerLost && failure.message.contains("image") => false,
        Some(rule) if rule.infrastructure => true,
        Some(rule) => rule.retry && is_network && hosts.iter().any(|host| is_registry(host)),
        None => failure.kind == Kind::RunnerLost,
    };
    is_outage.then(|| Outage { summary: failure.summary.clone(), hosts })
}

/// A main failure also lists the tests of its `others`, after its own.
fn names_own_test(failure: &Failure) -> bool {
    let of_others = || failure.others.iter().flat_map(|other| &other.failed_tests);
    failure.failed_tests.first().is_some_and(|first| of_others().all(|test| test != first))
}

fn hosts_in(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|char: char| !char.is_ascii_alphanumeric() && !"-./".contains(char));
    // What follows the first slash is a path, whose dots are a file's. A class's name has capitals.
    let names = words.filter_map(|word| word.trim_start_matches("//").split('/').next());
    let is_host = |name: &&str| {
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        ending.len() > 1
            && ending.bytes().all(|byte| byte.is_ascii_lowercase())
            && !name.contains(char::is_uppercase)
    };
    names.map(|name| name.trim_matches('.')).filter(is_host).map(str::to_owned)
}

fn is_registry(host: &str) -> bool {
    let is_under =
        |domain| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let has_label = |label| host.matches('.').count() > 1 && host.split(['.', '-']).any(|own| own == label);
    DOMAINS.split_whitespace().any(is_under) || LABELS.split(' ').any(has_label)
}
