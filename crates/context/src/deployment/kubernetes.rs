//! Reads workloads, pods and events with `kubectl get`.

use hound_model::{Kind, Trouble};
use hound_util::sort::Order;
use serde::de::DeserializeOwned;

use super::Window;
use super::calls::{Call, Session};
use super::objects::{Event, List, Object};
use super::revision::Revision;
use super::target::{Name, Target, WorkloadKind, Workloads};
use super::trouble::{self, Sign};

const MAX_WORKLOADS: usize = 8;
const MAX_TROUBLES: usize = 10;

/// Everything that kubectl is ever asked.
enum Query<'a> {
    Workload(WorkloadKind, &'a Name),
    WorkloadsOfHelm,
    PodsOf(&'a Object),
    Events,
}

impl Query<'_> {
    /// The resources, and the label selector.
    fn parts(&self) -> (String, String) {
        match self {
            Self::Workload(kind, name) => (format!("{}s/{name}", kind.as_str()), String::new()),
            Self::WorkloadsOfHelm => {
                ("deployments,statefulsets,daemonsets".into(), "app.kubernetes.io/managed-by=Helm".into())
            }
            Self::PodsOf(workload) => ("replicasets,pods".into(), selector(workload)),
            Self::Events => ("events".into(), String::new()),
        }
    }
}

/// It only narrows the answer: ownership decides which pods are the workload's.
fn selector(workload: &Object) -> String {
    let is_plain = |text: &str| text.split('/').all(|part| Name::parse(part).is_some());
    let labels =
        workload.spec.selector.match_labels.iter().filter(|(key, value)| is_plain(key) && is_plain(value));
    labels.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

struct Cluster<'a> {
    context: &'a str,
    namespace: &'a Name,
    window: Window,
}

pub fn collect(session: &mut Session, target: &Target, window: Window) {
    let settings = session.settings();
    let Some(context) = &settings.context else { return };
    let Some(namespace) = target.allowed_namespace(settings) else {
        let why = match &target.namespace {
            Some(name) => format!("kubernetes.namespaces does not list {name}"),
            None => "give deployment.namespace in the context file".to_owned(),
        };
        return session.skip("kubernetes", &why);
    };
    let Some(wanted) = &target.workloads else {
        return session.skip(
            "kubernetes",
            "no workload is known; give deployment.workload or release in the context file",
        );
    };
    let cluster = Cluster { context, namespace, window };
    let workloads = cluster.workloads(session, wanted);
    if workloads.is_empty() {
        return;
    }
    let events = cluster.get::<List<Event>>(session, Query::Events).map(|it| it.items).unwrap_or_default();
    workloads.iter().for_each(|workload| _ = cluster.examine(session, workload, &events));
    let troubles = &mut session.found.troubles;
    troubles.order_by_key(|it| (it.doubt.is_some(), trouble::rank(it.kind), it.since));
    let total = troubles.len();
    troubles.truncate(MAX_TROUBLES);
    if total > MAX_TROUBLES {
        session.miss(format!("Only {MAX_TROUBLES} of {total} pods in trouble are listed."));
    }
}

impl Cluster<'_> {
    fn get<T: DeserializeOwned>(&self, session: &mut Session, query: Query) -> Option<T> {
        let (resource, selector) = query.parts();
        let mut args = vec![
            "get".to_owned(),
            format!("--context={}", self.context),
            format!("--namespace={}", self.namespace),
            "--output=json".to_owned(),
        ];
        args.extend((!selector.is_empty()).then(|| format!("--selector={selector}")));
        args.extend(["--".to_owned(), resource.clone()]);
        let call = Call {
            connector: "kubernetes",
            operation: "get",
            resource: &resource,
            namespace: Some(self.namespace),
        };
        session.run(call, "kubectl", &args)
    }

    fn workloads(&self, session: &mut Session, wanted: &Workloads) -> Vec<Object> {
        let release = match wanted {
            Workloads::One(kind, name) => {
                return Vec::from_iter(self.get::<Object>(session, Query::Workload(*kind, name)));
            }
            Workloads::OfRelease(release) => release,
        };
        let Some(List::<Object> { mut items }) = self.get(session, Query::WorkloadsOfHelm) else {
            return Vec::new();
        };
        items.retain(|item| item.metadata.annotations.release == release.as_str());
        if items.is_empty() {
            session.miss(format!("The cluster has no workload of the release {release}."));
        } else if items.len() > MAX_WORKLOADS {
            session.miss(format!(
                "Only {MAX_WORKLOADS} of the {} workloads of {release} were read.",
                items.len()
            ));
        }
        items.order_by_key(|item| item.status.ready_replicas >= item.spec.replicas);
        items.truncate(MAX_WORKLOADS);
        items
    }

    fn examine(&self, session: &mut Session, workload: &Object, events: &[Event]) -> Option<()> {
        let kind = WorkloadKind::parse(&workload.kind)?;
        let name = format!("{}/{}", kind.as_str(), workload.metadata.name);
        let related: List<Object> = self.get(session, Query::PodsOf(workload))?;
        let Some(revision) = Revision::find(kind, workload, &related.items, self.window) else {
            session.miss(format!("The cluster does not show which revision of {name} the job rolled out."));
            return None;
        };
        session.found.devops.release_changes.extend(revision.changes());
        for sign in trouble::signs(&revision, events, self.window) {
            let change = changed_limit(&revision, &sign);
            let Sign { kind, pod, container, what, since, doubt, is_gone } = sign;
            let (namespace, workload, what) =
                (self.namespace.to_string(), name.clone(), session.quote(&what));
            let trouble =
                Trouble { kind, namespace, workload, pod, container, what, change, since, doubt, is_gone };
            session.found.troubles.push(trouble);
        }
        Some(())
    }
}

fn changed_limit(revision: &Revision, sign: &Sign) -> Option<String> {
    let before = revision.previous?.container(&sign.container)?.memory_limit();
    let now = revision.owner.container(&sign.container)?.memory_limit();
    let before = if before.is_empty() { "none" } else { before };
    (sign.kind == Kind::OomKilled && !now.is_empty() && before != now)
        .then(|| format!("This rollout changed the limit from {before} to {now}."))
}
