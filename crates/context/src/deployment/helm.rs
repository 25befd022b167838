//! Reads a release's revisions with `helm history`. `helm status` and `helm get` would print its values.

use hound_model::ReleaseChange;
use hound_util::sort::Order;
use jiff::Timestamp;
use serde::Deserialize;

use super::calls::{Call, Session};
use super::target::Target;
use super::{Window, window};

const MAX_REVISIONS: usize = 20;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    revision: u64,
    updated: String,
    status: String,
    chart: String,
    app_version: String,
    /// Never quoted: for a failure it holds the server's complaint, which may repeat a whole manifest.
    description: String,
}

impl Row {
    fn rolled_back_to(&self) -> Option<u64> {
        self.description.strip_prefix("Rollback to ")?.parse().ok()
    }
}

/// A revision that was made while the deployment ran.
pub struct Revision {
    pub at: Timestamp,
    pub sentence: String,
    pub is_recovery: bool,
}

pub fn collect(session: &mut Session, target: &Target, window: Window) -> Option<()> {
    let settings = session.settings();
    let (context, namespace) = (settings.context.as_ref()?, target.allowed_namespace(settings)?);
    let release = target.release.as_ref()?;
    let args = [
        "history".to_owned(),
        format!("--kube-context={context}"),
        format!("--namespace={namespace}"),
        format!("--max={MAX_REVISIONS}"),
        "--output=json".to_owned(),
        "--".to_owned(),
        release.to_string(),
    ];
    let call = Call {
        connector: "helm",
        operation: "history",
        resource: release.as_str(),
        namespace: Some(namespace),
    };
    let mut rows: Vec<Row> = session.run(call, "helm", &args)?;
    rows.order_by_key(|row| row.revision);
    let made_at = |row: &Row| window::parse(&row.updated).filter(|at| window.holds(*at));
    for (at, row) in rows.iter().rev().take(MAX_REVISIONS).rev().filter_map(|row| Some((made_at(row)?, row)))
    {
        let Row { revision, status, chart, .. } = row;
        let sentence = match row.rolled_back_to() {
            Some(to) => format!("Helm rolled {release} back to revision {to}"),
            None => format!("Helm made revision {revision} of {release} from {chart}; it is {status}"),
        };
        let (sentence, is_recovery) = (session.quote(&sentence), row.rolled_back_to().is_some());
        session.found.revisions.push(Revision { at, sentence, is_recovery });
    }
    let attempt = rows.iter().rposition(|row| made_at(row).is_some() && row.rolled_back_to().is_none())?;
    let (now, before) = (&rows[attempt], rows[..attempt].iter().rfind(|row| row.status != "failed")?);
    let changes = &mut session.found.devops.release_changes;
    changes.extend(ReleaseChange::between("chart", &before.chart, &now.chart));
    changes.extend(ReleaseChange::between("app_version", &before.app_version, &now.app_version));
    Some(())
}
