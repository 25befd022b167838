//! What the gate holds a CI job's change against.

use std::path::Path;

use hound_context::base_branch::BaseBranch;
use hound_context::ci::CiJob;
use hound_context::git::{self, Repository};

/// The first name for the base that the checkout has; if it has none, the branch to fetch.
pub fn gate_base(job: &CiJob, branch: &BaseBranch, directory: &Path) -> String {
    let repository = git::checkout_around(directory).and_then(|root| Repository::open(&root).ok());
    let find = |name: &str| repository.as_ref()?.resolve(name);
    let branch = branch.find(job, Some(directory));
    // The remote's comes first: a local branch of that name may be the change itself.
    let mut names = vec![format!("origin/{branch}"), branch.clone()];
    let is_proposed = !job.run.pr_number.is_empty() || job.target_branch.is_some();
    if is_proposed {
        let merge = find("HEAD").filter(|head| head.parents.get(1) == Some(&job.run.head_sha));
        names.extend(merge.map(|merge| merge.parents[0].clone()));
        names.push(job.run.base_sha.clone());
    } else if job.run.branch == branch {
        // On the base branch itself, the change is what was pushed. On any other, the commit before the push
        // is the change's own, and must not supply the policy.
        names.insert(0, job.run.base_sha.clone());
    }
    names.into_iter().find(|name| find(name).is_some()).unwrap_or(branch)
}
