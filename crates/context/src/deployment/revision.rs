//! Which revision of a workload the job was rolling out, and so which pods are its own.

use hound_model::ReleaseChange;
use hound_util::sort::Order;

use super::Window;
use super::objects::Object;
use super::target::WorkloadKind;

/// The random ending of the name of a ReplicaSet's pod.
const POD_SUFFIX_BYTES: usize = 5;

pub struct Revision<'a> {
    pub kind: WorkloadKind,
    /// What creates the pods: a ReplicaSet, or else the workload itself.
    pub owner: &'a Object,
    /// The ReplicaSet that it was to replace.
    pub previous: Option<&'a Object>,
    pub pods: Vec<&'a Object>,
}

impl<'a> Revision<'a> {
    /// `related` holds ReplicaSets and pods. `None` if no revision can be told to be the job's.
    pub fn find(
        kind: WorkloadKind,
        workload: &'a Object,
        related: &'a [Object],
        window: Window,
    ) -> Option<Self> {
        let existed = |object: &&Object| object.created() <= window.end;
        let (owner, previous) = match kind {
            WorkloadKind::Deployment => {
                let sets = related.iter().filter(|it| it.kind == "ReplicaSet" && it.is_owned_by(workload));
                replica_sets(sets.filter(existed).collect(), window)?
            }
            _ => (Some(workload).filter(existed)?, None),
        };
        let is_current = |pod: &&Object| {
            let has = |label: &str, value: &String| pod.metadata.labels.get(label) == Some(value);
            match kind {
                WorkloadKind::StatefulSet => {
                    has("controller-revision-hash", &workload.status.update_revision)
                }
                WorkloadKind::DaemonSet => {
                    has("pod-template-generation", &workload.metadata.annotations.template_generation)
                }
                WorkloadKind::Deployment | WorkloadKind::Job => true,
            }
        };
        let pods = related.iter().filter(|it| it.kind == "Pod" && it.is_owned_by(owner));
        Some(Self { kind, owner, previous, pods: pods.filter(existed).filter(is_current).collect() })
    }

    /// Whether this names a pod that went when the revision was rolled back or replaced.
    pub fn has_lost(&self, pod: &str) -> bool {
        let suffix = pod.strip_prefix(&self.owner.metadata.name).and_then(|rest| rest.strip_prefix('-'));
        self.kind == WorkloadKind::Deployment
            && self.owner.spec.replicas == 0
            && suffix.is_some_and(|suffix| suffix.len() == POD_SUFFIX_BYTES && !suffix.contains('-'))
            && self.pods.iter().all(|it| it.metadata.name != pod)
    }

    /// The images and memory limits, beside those of the revision before.
    pub fn changes(&self) -> Vec<ReleaseChange> {
        let mut changes = Vec::new();
        for now in self.owner.containers() {
            let Some(before) = self.previous.and_then(|previous| previous.container(&now.name)) else {
                continue;
            };
            let field = |name: &str| format!("{}.{name}", now.name);
            changes.extend(ReleaseChange::between(&field("image"), &before.image, &now.image));
            changes.extend(ReleaseChange::between(
                &field("memory_limit"),
                before.memory_limit(),
                now.memory_limit(),
            ));
        }
        changes
    }
}

/// The set that was being rolled out, and the one before it if this rollout made the new one.
fn replica_sets(mut sets: Vec<&Object>, window: Window) -> Option<(&Object, Option<&Object>)> {
    sets.order_by_key(|set| set.metadata.annotations.revision.parse::<u64>().unwrap_or_default());
    let (latest, before) = (sets.pop()?, sets.pop());
    // A rollback gives the old set the highest number again.
    let Some(undone) =
        before.filter(|before| window.holds(before.created()) && latest.created() < before.created())
    else {
        return Some((latest, before.filter(|_| window.holds(latest.created()))));
    };
    // Otherwise an earlier job may have made that set, and going back may be what failed.
    let is_own = window.knows_start || latest.status.ready_replicas >= latest.spec.replicas;
    is_own.then_some((undone, Some(latest)))
}
