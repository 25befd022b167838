//! The GitHub Actions or GitLab CI job that Hound is running in.

use std::env;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use hound_ingest::read_text;
use hound_model::RunContext;
use serde_json::Value;

use super::base_branch::branch_name;
use super::leg;

/// GitHub's own limit for an event's payload.
const MAX_EVENT_MIB: u64 = 25;
/// A run's `provider`.
pub const GITHUB: &str = "github-actions";
pub const GITLAB: &str = "gitlab-ci";
/// Its changes bring in code that nobody has reviewed, so GitHub treats them as a fork's too.
const DEPENDABOT: &str = "dependabot[bot]";
/// The branch that a pull request is to be merged into, on each service.
const TARGET_VARIABLES: [&str; 6] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "CHANGE_TARGET",
];
/// The repository's default branch on GitLab, Buildkite, Drone and Woodpecker.
const DEFAULT_BRANCH_VARIABLES: [&str; 4] =
    ["CI_DEFAULT_BRANCH", "BUILDKITE_PIPELINE_DEFAULT_BRANCH", "DRONE_REPO_BRANCH", "CI_REPO_DEFAULT_BRANCH"];

static IS_IGNORED: AtomicBool = AtomicBool::new(false);

/// From now on, this process is in no CI job. For a server, whose inputs come from other jobs than its own.
pub fn ignore_environment() {
    IS_IGNORED.store(true, Ordering::Relaxed);
}

/// A variable of the CI job, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|it| !it.is_empty() && !IS_IGNORED.load(Ordering::Relaxed))
}

fn target_branch() -> Option<String> {
    TARGET_VARIABLES.into_iter().find_map(variable)
}

fn default_branch() -> Option<String> {
    // Jenkins tells only the default branch's own builds which branch that is.
    let on_jenkins = || variable("BRANCH_NAME").filter(|_| var("BRANCH_IS_PRIMARY") == "true");
    DEFAULT_BRANCH_VARIABLES.into_iter().find_map(variable).or_else(on_jenkins)
}

#[derive(Debug, Clone, Default)]
pub struct CiJob {
    pub run: RunContext,
    /// What tells this job from others of its name, such as `Linux X64 node=22`. A report has it as
    /// `context.run.leg`, unless its log was fetched or belongs to another run; compare that one.
    pub leg: String,
    pub environment: String,
    /// The job was started by code from a fork, by Dependabot, or by code whose origin cannot be established.
    pub from_fork: bool,
    /// Dependabot started it, from a branch of this repository. The workflow may have let its token write.
    pub is_dependabots: bool,
    /// `run` is the one that triggered the job's own, through `workflow_run`.
    pub is_follow_up: bool,
    /// What started the run, such as `push`.
    pub event: String,
    /// The branch that the run's pull request, or its merge queue, merges into.
    pub target_branch: Option<String>,
    /// The repository's, if the service names it.
    pub default_branch: Option<String>,
    /// The tip of the branch under test, where the run may test a merge of it.
    pub proposed_sha: String,
    /// On GitHub, who owns the repository of that branch.
    pub head_owner: String,
}

impl CiJob {
    /// Empty outside CI.
    pub fn detect() -> Self {
        let job = if !var("GITHUB_ACTIONS").is_empty() || !var("GITHUB_EVENT_NAME").is_empty() {
            github()
        } else if !var("GITLAB_CI").is_empty() || !var("CI_MERGE_REQUEST_SOURCE_PROJECT_ID").is_empty() {
            gitlab()
        } else {
            Self { target_branch: target_branch(), default_branch: default_branch(), ..Self::default() }
        };
        Self { leg: if job.is_follow_up { leg::of_follow_up() } else { leg::of_own_job() }, ..job }
    }

    /// From a run as GitHub's API and its `workflow_run` event describe it.
    pub fn of_workflow_run(run: &Value) -> Self {
        // The list also holds other repositories' pull requests from this branch.
        let is_here = |request: &&Value| {
            let base = &request["base"]["repo"]["id"];
            base.is_null() || *base == run["repository"]["id"]
        };
        let request = run["pull_requests"].as_array().and_then(|all| all.iter().find(is_here));
        let request = request.unwrap_or(&Value::Null);
        let of_run = |field: &str| text_at(run, &format!("/{field}"));
        let context = RunContext {
            provider: GITHUB.to_owned(),
            run_id: of_run("id"),
            run_url: of_run("html_url"),
            // Its `name` holds the `run-name`, which may differ each time.
            workflow: first([of_run("path"), of_run("name")]),
            branch: of_run("head_branch"),
            commit_sha: of_run("head_sha"),
            conclusion: of_run("conclusion"),
            pr_number: text_at(request, "/number"),
            base_sha: text_at(request, "/base/sha"),
            head_sha: of_run("head_sha"),
            attempt: of_run("run_attempt").parse().ok(),
            ..RunContext::default()
        };
        Self {
            run: context,
            from_fork: differ(run, "/head_repository", "/repository") || of_run("actor/login") == DEPENDABOT,
            event: of_run("event"),
            target_branch: branch_at(request, "/base/ref").or_else(|| queued_for(&of_run("head_branch"))),
            proposed_sha: of_run("head_sha"),
            head_owner: owner(&of_run("head_repository/full_name")),
            ..Self::default()
        }
    }
}

fn text_at(document: &Value, pointer: &str) -> String {
    match document.pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Number(number)) => number.to_string(),
        _ => String::new(),
    }
}

fn branch_at(document: &Value, pointer: &str) -> Option<String> {
    Some(branch_name(&text_at(document, pointer)).to_owned()).filter(|name| !name.is_empty())
}

/// A merge queue tests on a branch named `gh-readonly-queue/BASE/pr-12-SHA`, and a listed run says no more of its base.
fn queued_for(branch: &str) -> Option<String> {
    Some(branch.strip_prefix("gh-readonly-queue/")?.rsplit_once("/pr-")?.0.to_owned())
}

/// Whether two repositories in the document cannot be shown to be the same.
fn differ(document: &Value, head: &str, base: &str) -> bool {
    let same = |field| {
        let [head, base] = [head, base].map(|repository| text_at(document, &format!("{repository}/{field}")));
        (!head.is_empty() && !base.is_empty()).then(|| head.eq_ignore_ascii_case(&base))
    };
    same("id").or_else(|| same("full_name")) != Some(true)
}

fn owner(repository: &str) -> String {
    repository.split('/').next().unwrap_or_default().to_owned()
}

/// Empty if it is not set.
pub fn var(name: &str) -> String {
    variable(name).unwrap_or_default()
}

fn first<const N: usize>(choices: [String; N]) -> String {
    choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or_default()
}

fn github() -> CiJob {
    let payload = read_text(Path::new(&var("GITHUB_EVENT_PATH")), MAX_EVENT_MIB).unwrap_or_default();
    let event: Value = serde_json::from_str(&payload).unwrap_or_default();
    let at = |pointer: &str| text_at(&event, pointer);
    let event_name = var("GITHUB_EVENT_NAME");
    let default_branch = branch_at(&event, "/repository/default_branch");
    // The logs at hand are those of the run that triggered this one.
    if event_name == "workflow_run" {
        let mut job = CiJob::of_workflow_run(&event["workflow_run"]);
        job.run.workflow = first([at("/workflow/name"), job.run.workflow]);
        return CiJob { is_follow_up: true, default_branch, ..job };
    }
    let (repository, run_id) = (var("GITHUB_REPOSITORY"), var("GITHUB_RUN_ID"));
    let server = first([var("GITHUB_SERVER_URL"), "https://github.com".to_owned()]);
    let known = !repository.is_empty() && !run_id.is_empty();
    let run = RunContext {
        provider: GITHUB.to_owned(),
        run_url: if known { format!("{server}/{repository}/actions/runs/{run_id}") } else { String::new() },
        run_id,
        job_name: var("GITHUB_JOB"),
        workflow: var("GITHUB_WORKFLOW"),
        branch: first([var("GITHUB_HEAD_REF"), var("GITHUB_REF_NAME")]),
        commit_sha: var("GITHUB_SHA"),
        pr_number: at("/pull_request/number"),
        base_sha: first([at("/pull_request/base/sha"), at("/merge_group/base_sha"), commit(at("/before"))]),
        head_sha: first([at("/pull_request/head/sha"), var("GITHUB_SHA")]),
        attempt: var("GITHUB_RUN_ATTEMPT").parse().ok(),
        ..RunContext::default()
    };
    let from_fork = event_name.starts_with("pull_request")
        && differ(&event, "/pull_request/head/repo", "/pull_request/base/repo");
    let by_dependabot = at("/pull_request/user/login") == DEPENDABOT || var("GITHUB_ACTOR") == DEPENDABOT;
    CiJob {
        from_fork: from_fork || by_dependabot,
        is_dependabots: by_dependabot && !from_fork,
        environment: at("/deployment/environment"),
        event: event_name,
        // `GITHUB_BASE_REF` is not set for a review or a merge queue.
        target_branch: target_branch()
            .or_else(|| branch_at(&event, "/pull_request/base/ref"))
            .or_else(|| branch_at(&event, "/merge_group/base_ref")),
        default_branch,
        proposed_sha: run.head_sha.clone(),
        head_owner: owner(&repository),
        run,
        ..CiJob::default()
    }
}

fn gitlab() -> CiJob {
    let run = RunContext {
        provider: GITLAB.to_owned(),
        run_id: var("CI_PIPELINE_ID"),
        run_url: first([var("CI_JOB_URL"), var("CI_PIPELINE_URL")]),
        job_id: var("CI_JOB_ID"),
        job_name: var("CI_JOB_NAME"),
        workflow: var("CI_PIPELINE_NAME"),
        branch: var("CI_COMMIT_REF_NAME"),
        commit_sha: var("CI_COMMIT_SHA"),
        pr_number: var("CI_MERGE_REQUEST_IID"),
        base_sha: first([var("CI_MERGE_REQUEST_DIFF_BASE_SHA"), commit(var("CI_COMMIT_BEFORE_SHA"))]),
        head_sha: var("CI_COMMIT_SHA"),
        // Known in `after_script`.
        conclusion: Some(var("CI_JOB_STATUS")).filter(|status| status != "running").unwrap_or_default(),
        ..RunContext::default()
    };
    // A fork's pipeline can run in the fork itself, where only the merge request's project differs.
    let source = var("CI_MERGE_REQUEST_SOURCE_PROJECT_ID");
    let target = first([var("CI_MERGE_REQUEST_PROJECT_ID"), source.clone()]);
    let from_fork = !source.is_empty() && (source != var("CI_PROJECT_ID") || source != target);
    CiJob {
        run,
        from_fork,
        environment: var("CI_ENVIRONMENT_NAME"),
        event: var("CI_PIPELINE_SOURCE"),
        target_branch: target_branch().or_else(|| variable("CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME")),
        default_branch: default_branch(),
        proposed_sha: first([var("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), var("CI_COMMIT_SHA")]),
        ..CiJob::default()
    }
}

/// Both services write zeros where there is no earlier commit.
fn commit(sha: String) -> String {
    if sha.bytes().all(|digit| digit == b'0') { String::new() } else { sha }
}
