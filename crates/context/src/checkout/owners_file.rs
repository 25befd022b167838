//! Which CODEOWNERS file counts, and by which forge's rules.

use super::codeowners::{self, CodeOwners, Dialect};
use super::snapshot::Snapshot;
use crate::ci;

/// `provider` is the run's CI service, or empty.
pub fn read(snapshot: &Snapshot, provider: &str) -> CodeOwners {
    let (path, dialect) = find(snapshot, provider).unwrap_or(("", Dialect::GitHub));
    CodeOwners::parse(&snapshot.text(path).unwrap_or_default().content, dialect)
}

/// The file that the project's forge reads. Failing that, the other forge's, as in a mirror that only runs CI.
pub fn find(snapshot: &Snapshot, provider: &str) -> Option<(&'static str, Dialect)> {
    let file_of =
        |dialect: Dialect| Some((dialect.places().into_iter().find(|path| snapshot.tracks(path))?, dialect));
    match (file_of(Dialect::GitHub), file_of(Dialect::GitLab)) {
        (Some(github), Some(gitlab)) => {
            Some(if is_on_gitlab(snapshot, provider, gitlab.0) { gitlab } else { github })
        }
        (github, gitlab) => github.or(gitlab),
    }
}

/// By the CI service, then the remote's host, then the files of the repository.
fn is_on_gitlab(snapshot: &Snapshot, provider: &str, gitlab_file: &str) -> bool {
    if [ci::GITHUB, ci::GITLAB].contains(&provider) {
        return provider == ci::GITLAB;
    }
    let origin = snapshot.repository.origin().unwrap_or_default().to_lowercase();
    let host = host_of(&origin);
    if host.contains("github") || host.contains("gitlab") {
        return host.contains("gitlab");
    }
    let has_folder = |folder| snapshot.files().any(|path| path.starts_with(folder));
    let has_syntax =
        || snapshot.text(gitlab_file).is_some_and(|text| codeowners::has_gitlab_syntax(&text.content));
    !snapshot.tracks(".github/CODEOWNERS")
        && (has_syntax()
            || ((snapshot.tracks(".gitlab-ci.yml") || has_folder(".gitlab/"))
                && !has_folder(".github/workflows/")))
}

/// Of `https://user:token@host/path` or `git@host:path`.
fn host_of(url: &str) -> &str {
    let authority = url.split_once("://").map_or(url, |(_, rest)| rest).split('/').next().unwrap_or_default();
    authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default()
}
