//! The names to ask about. They come from a log or a context file, so only checked ones pass.

use std::fmt;

use super::{Settings, Subject};

const MAX_NAME_BYTES: usize = 253;

/// Letters, digits, `.`, `_` and `-`, starting with a letter or digit: never a flag, a path or query syntax.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Name(String);

impl Name {
    pub fn parse(text: &str) -> Option<Self> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
        let starts_well = text.starts_with(|first: char| first.is_ascii_alphanumeric());
        (is_plain && starts_well && text.len() <= MAX_NAME_BYTES).then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The only kinds of object that a name can ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkloadKind {
    Deployment,
    StatefulSet,
    DaemonSet,
    Job,
}

impl WorkloadKind {
    /// In any of kubectl's spellings, such as `deploy` or `Deployments.apps`.
    pub fn parse(text: &str) -> Option<Self> {
        match text.split('.').next()?.to_ascii_lowercase().as_str() {
            "deployment" | "deployments" | "deploy" => Some(Self::Deployment),
            "statefulset" | "statefulsets" | "sts" => Some(Self::StatefulSet),
            "daemonset" | "daemonsets" | "ds" => Some(Self::DaemonSet),
            "job" | "jobs" => Some(Self::Job),
            _ => None,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deployment => "deployment",
            Self::StatefulSet => "statefulset",
            Self::DaemonSet => "daemonset",
            Self::Job => "job",
        }
    }
}

pub enum Workloads {
    One(WorkloadKind, Name),
    OfRelease(Name),
}

pub struct Target {
    pub namespace: Option<Name>,
    pub workloads: Option<Workloads>,
    pub release: Option<Name>,
    pub service: Option<Name>,
}

impl Target {
    /// Says in `missing` which names it refuses.
    pub fn of(subject: &Subject, settings: &Settings, missing: &mut Vec<String>) -> Self {
        let deployment = subject.deployment;
        let mut checked = |field: &str, text: &str| {
            let name = Name::parse(text);
            if name.is_none() && !text.is_empty() {
                missing
                    .push(format!("deployment.{field} is not a plain name, so nothing was asked about it."));
            }
            name
        };
        let namespace = match (deployment.namespace.as_str(), settings.namespaces.as_deref()) {
            ("", Some([only])) => Name::parse(only),
            (given, _) => checked("namespace", given),
        };
        let (release, service) =
            (checked("release", &deployment.release), checked("service", &deployment.service));
        // A job may deploy several workloads, and only its log says which one failed.
        let named = [subject.awaited.unwrap_or_default(), &deployment.workload, &deployment.target];
        let workloads = match named.into_iter().find(|text| !text.is_empty()) {
            Some(text) => workload(text).or_else(|| {
                missing.push(format!(
                    "{text} is not the name of a Deployment, StatefulSet, DaemonSet or Job, so its pods were not read."
                ));
                None
            }),
            None => release
                .clone()
                .map(Workloads::OfRelease)
                .or_else(|| Some(Workloads::One(WorkloadKind::Deployment, service.clone()?))),
        };
        let service =
            service.or_else(|| match workloads.as_ref().filter(|_| deployment.service.is_empty())? {
                Workloads::One(_, name) | Workloads::OfRelease(name) => Some(name.clone()),
            });
        Self { namespace, workloads, release, service }
    }

    /// The namespace, if the configuration lets the cluster be read there.
    pub fn allowed_namespace(&self, settings: &Settings) -> Option<&Name> {
        let allows =
            |name: &&Name| settings.namespaces.as_ref().is_none_or(|allowed| allowed.contains(&name.0));
        self.namespace.as_ref().filter(allows)
    }
}

fn workload(text: &str) -> Option<Workloads> {
    let (kind, name) = text.split_once('/').unwrap_or(("deployment", text));
    Some(Workloads::One(WorkloadKind::parse(kind)?, Name::parse(name)?))
}
