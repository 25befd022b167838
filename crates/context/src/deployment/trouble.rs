//! Reads from the pods of a revision, and from their events, what kept them from becoming ready.

use hound_model::Kind;
use jiff::{SignedDuration, Timestamp};

use super::Window;
use super::objects::{ContainerStatus, Event, Object, Terminated};
use super::revision::Revision;
use super::target::WorkloadKind;

/// Each of these leads to, or outweighs, those after it.
const CAUSES: [Kind; 10] = [
    Kind::OomKilled,
    Kind::RegistryAuthFailure,
    Kind::ImagePullError,
    Kind::ConfigMissing,
    Kind::LivenessProbeFailed,
    Kind::CrashLoop,
    Kind::DeploymentFailed,
    Kind::QuotaExceeded,
    Kind::SchedulingFailed,
    Kind::ReadinessProbeFailed,
];
/// A state that is read later than this after the failure may have been another one then.
const FRESH: SignedDuration = SignedDuration::from_mins(10);
/// Most pods fail a readiness probe or two while they start.
const LASTING_PROBES: u64 = 3;
/// Any other text of a failed probe is the output of a command, which may print anything.
const KUBELET_WORDS: [&str; 6] = [
    "HTTP probe failed with statuscode",
    "Get \"",
    "dial tcp ",
    "command timed out",
    "service unhealthy",
    "timeout: ",
];
const REFUSALS: [&str; 4] =
    ["401 unauthorized", "unauthorized:", "no basic auth credentials", "403 forbidden"];

const LATE: &str = "the pod was read long after the failure, and may have had another trouble then";
const GONE: &str = "the pod is gone, and only its events are left";
const RESTARTED: &str = "the container was killed only once, and is running again";
const SYMPTOM: &str = "a failed readiness probe does not say why the process is not ready";

/// Not yet redacted.
pub struct Sign {
    pub kind: Kind,
    pub pod: String,
    pub container: String,
    pub what: String,
    pub since: Timestamp,
    pub doubt: Option<&'static str>,
    pub is_gone: bool,
}

/// Lower is likelier to be the cause.
pub fn rank(kind: Kind) -> Option<usize> {
    CAUSES.iter().position(|it| *it == kind)
}

/// At most one for each pod, and one for a revision that cannot create pods.
pub fn signs(revision: &Revision, events: &[Event], window: Window) -> Vec<Sign> {
    let about =
        |uid: &str| events.iter().filter(|event| event.involved_object.uid == uid).collect::<Vec<_>>();
    let mut signs = Vec::new();
    for &pod in &revision.pods {
        signs.extend(Pod { pod, events: about(&pod.metadata.uid), window, kind: revision.kind }.sign());
    }
    let objects = events.iter().map(|event| &event.involved_object);
    let mut lost: Vec<_> =
        objects.filter(|it| it.kind == "Pod" && revision.has_lost(&it.name)).map(|it| &it.uid).collect();
    lost.sort();
    lost.dedup();
    for uid in lost {
        let sign = likeliest(told(&about(uid), window));
        signs.extend(sign.map(|sign| Sign { doubt: Some(GONE), is_gone: true, ..sign }));
    }
    let refused = likeliest(told(&about(&revision.owner.metadata.uid), window));
    signs.extend(refused.map(|sign| Sign { pod: String::new(), ..sign }));
    signs
}

fn likeliest(signs: impl IntoIterator<Item = Sign>) -> Option<Sign> {
    signs.into_iter().min_by_key(|sign| (rank(sign.kind), sign.doubt.is_some()))
}

struct Pod<'a> {
    pod: &'a Object,
    events: Vec<&'a Event>,
    window: Window,
    kind: WorkloadKind,
}

impl Pod<'_> {
    fn sign(&self) -> Option<Sign> {
        let status = &self.pod.status;
        let ready = self.pod.condition("Ready", true);
        let was_ready =
            ready.is_some_and(|ready| ready.last_transition_time.is_none_or(|at| at <= self.window.end));
        if was_ready || status.phase == "Succeeded" {
            return None;
        }
        let containers = status.init_container_statuses.iter().chain(&status.container_statuses);
        // If the pod became ready too late, any of its containers may have been the reason.
        let held_back: Vec<_> = containers.filter(|it| !it.ready || ready.is_some()).collect();
        let is_held_back =
            |sign: &Sign| sign.container.is_empty() || held_back.iter().any(|it| it.name == sign.container);
        // Events come first, since they say more than a state of the same kind.
        let told = told(&self.events, self.window).into_iter().filter(is_held_back);
        let told = told.filter(|sign| sign.kind != Kind::CrashLoop);
        let shown = held_back.iter().flat_map(|it| [self.ending(it), self.wait(it)]).flatten();
        likeliest(told.chain(shown).chain(self.unscheduled()))
    }

    fn unready_since(&self) -> Option<Timestamp> {
        let Some(unready) = self.pod.condition("Ready", false) else {
            return self.pod.condition("Ready", true).is_none().then(|| self.pod.created());
        };
        Some(unready.last_transition_time.unwrap_or(self.pod.created()))
    }

    /// For a state that the pod is in now, and that has no time of its own.
    fn standing(&self, kind: Kind, container: &str, what: String) -> Option<Sign> {
        let since = self.unready_since().filter(|since| self.window.is_over_after(*since))?;
        let doubt = (Timestamp::now() > self.window.end + FRESH).then_some(LATE);
        Some(self.sign_of(kind, container, what, since, doubt))
    }

    fn sign_of(
        &self,
        kind: Kind,
        container: &str,
        what: String,
        since: Timestamp,
        doubt: Option<&'static str>,
    ) -> Sign {
        let pod = self.pod.metadata.name.clone();
        Sign { kind, pod, container: container.to_owned(), what, since, doubt, is_gone: false }
    }

    fn wait(&self, container: &ContainerStatus) -> Option<Sign> {
        let waiting = container.state.waiting.as_ref()?;
        let (kind, what) = match waiting.reason.as_str() {
            "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
                let image = &self.pod.container(&container.name)?.image;
                pull(image, &waiting.message)
            }
            "CreateContainerConfigError" => missing_config(&waiting.message)?,
            _ => return None,
        };
        self.standing(kind, &container.name, what)
    }

    fn unscheduled(&self) -> Option<Sign> {
        let condition =
            self.pod.condition("PodScheduled", false).filter(|it| it.reason == "Unschedulable")?;
        self.standing(Kind::SchedulingFailed, "", unschedulable(&condition.message))
    }

    /// How the container last ended, if that was a failure of its own.
    fn ending(&self, container: &ContainerStatus) -> Option<Sign> {
        // Deleting a pod ends its containers too.
        let is_own =
            |it: &&Terminated| self.pod.metadata.deletion_timestamp.is_none() || it.reason == "OOMKilled";
        let latest = container.state.terminated.as_ref().filter(is_own);
        let ended =
            latest.filter(|latest| latest.exit_code != 0).or(container.last_state.terminated.as_ref())?;
        let is_backing_off =
            container.state.waiting.as_ref().is_some_and(|waiting| waiting.reason == "CrashLoopBackOff");
        let (restarts, code) = (container.restart_count, ended.exit_code);
        let repeats = is_backing_off || restarts > 1;
        let times = if restarts > 1 { format!(" ({restarts} restarts)") } else { String::new() };
        let (kind, what) = if ended.reason == "OOMKilled" {
            let limit = self.pod.container(&container.name).map_or("", |it| it.memory_limit());
            let at = if limit.is_empty() {
                "with no memory limit".into()
            } else {
                format!("at its {limit} memory limit")
            };
            (Kind::OomKilled, format!("was OOM-killed {at}{times}"))
        } else if is_backing_off || (repeats && code != 0 && !container.ready) {
            (Kind::CrashLoop, format!("keeps exiting with code {code}{times}"))
        } else if self.kind == WorkloadKind::Job && latest.is_some() && code != 0 {
            (Kind::DeploymentFailed, format!("exited with code {code}"))
        } else {
            return None;
        };
        let at = ended.finished_at?;
        // Each turn of a loop overwrites the one before, so a later one stands for those in the window.
        let loops_since = self.unready_since().filter(|_| repeats).map_or(at, |since| since.min(at));
        let doubt = match () {
            () if at > self.window.end + FRESH => Some(LATE),
            () if !repeats && latest.is_none() => Some(RESTARTED),
            () => None,
        };
        let since = if self.window.holds(at) { at } else { loops_since };
        self.window.overlaps(loops_since, at).then(|| self.sign_of(kind, &container.name, what, since, doubt))
    }
}

/// What one object's events in the window say, apart from troubles that a later event ends.
fn told(events: &[&Event], window: Window) -> Vec<Sign> {
    let sign = |event: &&Event| {
        let (kind, what, ended_by) = read(event, events)?;
        let ends = |later: &&Event| {
            later.reason == ended_by
                && later.last() >= event.last()
                && later.last() <= window.end
                && (event.container().is_empty() || later.container() == event.container())
        };
        // One burst of creations may both succeed and fail within a second.
        let is_over =
            |later: &&Event| ends(later) && (kind != Kind::QuotaExceeded || later.last() > event.last());
        (window.overlaps(event.first(), event.last()) && !events.iter().any(is_over)).then(|| Sign {
            kind,
            pod: event.involved_object.name.clone(),
            container: event.container().to_owned(),
            what,
            since: event.first(),
            doubt: (kind == Kind::ReadinessProbeFailed).then_some(SYMPTOM),
            is_gone: false,
        })
    };
    events.iter().filter_map(sign).collect()
}

/// The kind, the words, and the reason of an event that would end it. Other events are never quoted.
fn read(event: &Event, siblings: &[&Event]) -> Option<(Kind, String, &'static str)> {
    let message = event.message.as_str();
    let ((kind, what), ended_by) = match event.reason.as_str() {
        "Failed" if message.starts_with("Failed to pull image") => {
            (pull(message.split('"').nth(1)?, message), "Pulled")
        }
        "Failed" => (missing_config(message.strip_prefix("Error: ")?)?, "Started"),
        "FailedMount" => (missing_config(message)?, "Started"),
        "FailedScheduling" if !message.starts_with("skip schedule") => {
            ((Kind::SchedulingFailed, unschedulable(message)), "Scheduled")
        }
        "FailedCreate" => {
            let (_, why) =
                message.split_once("is forbidden: ").filter(|(_, why)| why.contains(" quota: "))?;
            ((Kind::QuotaExceeded, format!("cannot create a pod: {why}")), "SuccessfulCreate")
        }
        "BackOff" if message.starts_with("Back-off restarting") => {
            ((Kind::CrashLoop, "kept crashing".into()), "-")
        }
        "Killing" => {
            let probe = ["Liveness", "Startup"]
                .into_iter()
                .find(|probe| message.contains(&format!("failed {} probe", probe.to_lowercase())))?;
            let of_container = siblings.iter().filter(|sibling| sibling.container() == event.container());
            let why = of_container.filter_map(|it| probe_result(it, probe)).max().unwrap_or_default();
            let what = format!("was restarted for failing its {} probe{why}", probe.to_lowercase());
            ((Kind::LivenessProbeFailed, what), "-")
        }
        "Unhealthy" if event.times() >= LASTING_PROBES => {
            let why = probe_result(event, "Readiness")?;
            ((Kind::ReadinessProbeFailed, format!("keeps failing its readiness probe{why}")), "-")
        }
        _ => return None,
    };
    Some((kind, what, ended_by))
}

/// The kubelet's own words after a colon, or else nothing. `None` for any other event.
fn probe_result(event: &Event, probe: &str) -> Option<String> {
    let result = event.message.strip_prefix(probe)?.strip_prefix(" probe failed:")?.trim();
    let is_kubelets = KUBELET_WORDS.iter().any(|words| result.starts_with(words));
    Some(result.lines().next().filter(|_| is_kubelets).map(|line| format!(": {line}")).unwrap_or_default())
}

fn pull(image: &str, message: &str) -> (Kind, String) {
    let message = message.to_lowercase();
    let (kind, why) = match () {
        () if REFUSALS.iter().any(|it| message.contains(it)) => {
            (Kind::RegistryAuthFailure, ": the registry refuses access")
        }
        () if message.contains("not found") || message.contains("manifest unknown") => {
            (Kind::ImagePullError, ": not found")
        }
        () => (Kind::ImagePullError, ""),
    };
    (kind, format!("cannot pull {image}{why}"))
}

/// The kubelet names the Secret or ConfigMap and the key, never a value.
fn missing_config(message: &str) -> Option<(Kind, String)> {
    let names_one = message.contains("secret \"") || message.contains("configmap \"");
    let is_missing =
        (names_one && message.ends_with("not found")) || message.starts_with("couldn't find key");
    is_missing.then(|| (Kind::ConfigMissing, format!("cannot start: {message}")))
}

fn unschedulable(message: &str) -> String {
    let reasons = [" no new claims", " preemption: "]
        .iter()
        .fold(message, |text, end| text.split(end).next().unwrap_or(text));
    format!("fits no node: {}", reasons.trim_end_matches(['.', ',']))
}
