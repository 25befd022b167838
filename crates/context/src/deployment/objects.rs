//! The fields of Kubernetes objects that Hound reads. The rest is skipped while parsing, so environment
//! values, commands, termination messages and other annotations cannot reach a report.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct List<T> {
    pub items: Vec<T>,
}

/// A workload, a ReplicaSet or a pod.
#[derive(Deserialize)]
pub struct Object {
    pub kind: String,
    pub metadata: Metadata,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub uid: String,
    pub creation_timestamp: Timestamp,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
    pub annotations: Annotations,
    pub owner_references: Vec<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Annotations {
    #[serde(rename = "deployment.kubernetes.io/revision")]
    pub revision: String,
    #[serde(rename = "deprecated.daemonset.template.generation")]
    pub template_generation: String,
    #[serde(rename = "meta.helm.sh/release-name")]
    pub release: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub kind: String,
    pub name: String,
    pub uid: String,
    /// `spec.containers{cart}`
    pub field_path: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub replicas: u64,
    pub selector: Selector,
    pub template: Option<Box<Template>>,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    pub match_labels: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Template {
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Container {
    pub name: String,
    pub image: String,
    resources: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    limits: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: String,
    pub ready_replicas: u64,
    pub update_revision: String,
    conditions: Vec<Condition>,
    pub container_statuses: Vec<ContainerStatus>,
    pub init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    r#type: String,
    status: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: String,
    pub ready: bool,
    pub restart_count: u64,
    pub state: State,
    pub last_state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State {
    pub waiting: Option<Waiting>,
    pub terminated: Option<Terminated>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Waiting {
    pub reason: String,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Terminated {
    pub reason: String,
    pub exit_code: i64,
    pub finished_at: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    metadata: Metadata,
    pub involved_object: Reference,
    pub reason: String,
    pub message: String,
    count: u64,
    first_timestamp: Option<Timestamp>,
    last_timestamp: Option<Timestamp>,
    /// Components on the newer events API give these two in place of the three above.
    event_time: Option<Timestamp>,
    series: Option<Series>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Series {
    count: u64,
    last_observed_time: Option<Timestamp>,
}

impl Object {
    pub fn created(&self) -> Timestamp {
        self.metadata.creation_timestamp
    }

    pub fn is_owned_by(&self, owner: &Self) -> bool {
        self.metadata.owner_references.iter().any(|reference| reference.uid == owner.metadata.uid)
    }

    pub fn condition(&self, name: &str, holds: bool) -> Option<&Condition> {
        self.status
            .conditions
            .iter()
            .find(|condition| condition.r#type == name && (condition.status == "True") == holds)
    }

    /// A pod's own, or those of a template.
    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        let spec = self.spec.template.as_ref().map_or(&self.spec, |template| &template.spec);
        spec.containers.iter().chain(&spec.init_containers)
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.containers().find(|container| container.name == name)
    }
}

impl Container {
    /// Empty if it has none.
    pub fn memory_limit(&self) -> &str {
        self.resources.limits.get("memory").map_or("", String::as_str)
    }
}

impl Event {
    pub fn first(&self) -> Timestamp {
        self.first_timestamp.or(self.event_time).unwrap_or(self.metadata.creation_timestamp)
    }

    pub fn last(&self) -> Timestamp {
        self.series
            .as_ref()
            .and_then(|it| it.last_observed_time)
            .or(self.last_timestamp)
            .unwrap_or(self.first())
    }

    pub fn times(&self) -> u64 {
        self.series.as_ref().map_or(self.count, |series| series.count)
    }

    /// Empty for an event of the whole pod.
    pub fn container(&self) -> &str {
        self.involved_object.field_path.split(['{', '}']).nth(1).unwrap_or_default()
    }
}
