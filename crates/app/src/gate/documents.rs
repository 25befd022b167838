//! Finds the policy and the quarantine that are in force.

use std::path::Path;

use anyhow::{Context, ensure};
use hound_history::gate::{Policy, Quarantine};
use hound_ingest::read_text;

use super::Gate;
use super::base::Document;

const MAX_POLICY_MIB: u64 = 1;

impl Gate<'_> {
    pub(super) fn policy(&mut self, environment: &str) -> anyhow::Result<(Policy, String)> {
        let Document { source, text } = match &self.request.policy {
            Some(path) => {
                let given = from_disk(path)?;
                let at_base = self.in_checkout(path).and_then(|path| self.base.file(&path).ok()?);
                let edited = at_base.filter(|at_base| !at_base.text.lines().eq(given.text.lines()));
                self.notes.extend(edited.map(|edited| {
                    format!("the policy in force, {}, differs from {}", given.source, edited.source)
                }));
                given
            }
            None => self
                .base
                .first_of(&self.base.places("gate"))?
                .or_else(|| self.fallback_policy())
                .with_context(|| {
                    format!(
                        "{} has no .hound/gate.yml; commit a policy there, or name one with --policy",
                        self.base.name
                    )
                })?,
        };
        let policy = Policy::parse(&text, environment).context(source.clone())?;
        let named = &policy.environments;
        if !environment.is_empty()
            && !named.is_empty()
            && !named.iter().any(|it| it.eq_ignore_ascii_case(environment))
        {
            self.notes.push(format!(
                "the policy has no overrides for {environment}, only for {}",
                named.join(", ")
            ));
        }
        Ok((policy, source))
    }

    fn fallback_policy(&mut self) -> Option<Document> {
        let text = self.request.fallback_policy?;
        self.notes.push(format!("{} has no .hound/gate.yml, so the policy is {text}", self.base.name));
        Some(Document { source: "the built-in policy".to_owned(), text: text.to_owned() })
    }

    /// A file inside the repository is read as the baseline has it.
    pub(super) fn quarantine(&mut self) -> anyhow::Result<Quarantine> {
        let places = match &self.request.quarantine {
            None => self.base.places("quarantine"),
            Some(path) => match self.in_checkout(path) {
                Some(inside) => vec![inside],
                None => return parse_quarantine(from_disk(path)?),
            },
        };
        let found = self.base.first_of(&places)?;
        let repository = self.base.repository;
        let is_there = |path: &&String| repository.working_file(path).is_some_and(|it| it.is_ok());
        let text = |path| read_text(&repository.root().join(path), MAX_POLICY_MIB).unwrap_or_default();
        let on_disk = places.iter().find(is_there).map(|path| (path, text(path)));
        if let Some(path) = &self.request.quarantine {
            ensure!(
                found.is_some() || on_disk.is_some(),
                "--quarantine {}: there is no such file",
                path.display()
            );
        }
        let is_same = |text: &str| found.as_ref().is_some_and(|found| found.text.lines().eq(text.lines()));
        if let Some((path, _)) = on_disk.filter(|(_, text)| !is_same(text)) {
            self.notes.push(format!("{path} counts as {} has it, not as it is here", self.base.name));
        }
        found.map_or_else(|| Ok(Quarantine::default()), parse_quarantine)
    }
}

fn from_disk(path: &Path) -> anyhow::Result<Document> {
    let source = path.display().to_string();
    Ok(Document { text: read_text(path, MAX_POLICY_MIB).context(source.clone())?, source })
}

fn parse_quarantine(Document { source, text }: Document) -> anyhow::Result<Quarantine> {
    Quarantine::parse(source.clone(), &text).context(source)
}
