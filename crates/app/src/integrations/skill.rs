//! The skill's file. Its last line tells whether the user has edited it, so that an update never costs their words.

use super::Edit;
use crate::history::digest;

const TEXT: &str = include_str!("../../../../integrations/skills/hound/SKILL.md");
const STAMP: &str = "\n<!-- `hound integrations install` updates this file unless you edit it. ";

pub(super) fn edit(before: Option<&str>) -> Edit {
    // Git may have changed the line endings, here or in the user's project.
    let [text, before] = [Some(TEXT), before].map(|it| it.map(|it| it.replace("\r\n", "\n")));
    let text = text.unwrap_or_default();
    let is_unedited = |it: &str| it.rsplit_once(STAMP).is_some_and(|(body, _)| stamped(body) == it);
    match before {
        Some(before) if before == text || before == stamped(&text) => Edit::Unchanged,
        Some(before) if !is_unedited(&before) => Edit::Keep,
        _ => Edit::Write(stamped(&text)),
    }
}

fn stamped(body: &str) -> String {
    format!("{body}{STAMP}{} -->\n", digest(&[body]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_skill_is_replaced_unless_it_was_edited() {
        let older = stamped("Call hound_analyze.\n");
        assert!(matches!(edit(Some(&older)), Edit::Write(text) if text.contains("hound_read_log")));
        assert!(matches!(edit(Some(&older.replace("Call", "Always call"))), Edit::Keep));
    }
}
