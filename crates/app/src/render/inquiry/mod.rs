//! The report of `hound investigate`, and the wording that its formats share.

mod markdown;
mod mermaid;
mod terminal;

use hound_model::inquiry::{
    Card, CardKind, Cost, Detection, Hypothesis, Inquiry, ModelAccount, Opinion, Progress, Stance,
    add_missing,
};
use hound_redact::Redacted;
use serde::Serialize;

pub use markdown::{markdown, node_markdown};
pub use mermaid::mermaid;
pub use terminal::{node_text, text};

use super::change::short_commit;
use super::count;

pub fn json(inquiry: &Redacted<Inquiry>) -> String {
    #[derive(Serialize)]
    struct Document<'a> {
        #[serde(flatten)]
        inquiry: &'a Inquiry,
        mermaid: String,
    }
    super::json(&Document { inquiry, mermaid: mermaid(inquiry) })
}

/// `src/cart.py:10-14 at a1b2c3d`
pub fn card_title(card: &Card) -> String {
    let word = if card.kind == CardKind::Diff { "as changed by" } else { "at" };
    short_commit(&card.commit)
        .map_or_else(|| card.place(), |commit| format!("{} {word} {commit}", card.place()))
}

pub fn numbered(card: &Card) -> String {
    let width = card.lines[1].to_string().len();
    let line =
        |(number, text)| if number == 0 { format!("| {text}") } else { format!("{number:>width$} | {text}") };
    card.numbered().map(line).collect::<Vec<_>>().join("\n")
}

fn progress(inquiry: &Inquiry) -> String {
    let at = short_commit(&inquiry.commit).map(|commit| format!(" of commit {commit}")).unwrap_or_default();
    match inquiry.progress {
        Progress::Offline => format!("An inquiry{at}; this run asked no model."),
        Progress::Complete => format!("A complete inquiry{at}."),
        Progress::Partial => format!("A partial inquiry{at}: {}. Run it again to go on.", inquiry.stopped),
    }
}

fn heading(hypothesis: &Hypothesis) -> String {
    let age = if hypothesis.outdated { ", at an earlier commit" } else { "" };
    format!("{}{age}, {} confidence", hypothesis.status, hypothesis.confidence)
}

fn finder(detection: &Detection) -> String {
    match detection.lane {
        Some(lane) => format!("{} ({lane}, round {})", detection.by, detection.round),
        None => detection.by.clone(),
    }
}

fn finders(hypothesis: &Hypothesis) -> String {
    let mut names = Vec::new();
    add_missing(&mut names, hypothesis.detections.iter().map(finder));
    names.join(", ")
}

fn opinion(opinion: &Opinion) -> String {
    let reason = if opinion.reason.is_empty() { String::new() } else { format!(": {}", opinion.reason) };
    let says = match opinion.stance {
        Stance::For => "supports it",
        Stance::Against => "contradicts it",
        Stance::Undecided => "leaves it open",
    };
    format!("{} {says}{reason}", opinion.by)
}

/// The three kinds, each by its name.
fn standing(hypothesis: &Hypothesis) -> [(&'static str, Option<String>); 3] {
    let it = &hypothesis.standing;
    [("reasoned", &it.reasoned), ("reproduced", &it.reproduced), ("accepted", &it.accepted)]
        .map(|(name, own)| (name, own.as_ref().map(opinion)))
}

fn cost(cost: &Cost) -> String {
    let tokens = cost.prompt_tokens.saturating_add(cost.completion_tokens);
    let price = match cost.unpriced_calls {
        0 => format!("${:.4}", cost.usd),
        unpriced if unpriced >= cost.calls => "price unknown".to_owned(),
        unpriced => format!("${:.4} and {unpriced} of unknown price", cost.usd),
    };
    format!("{}, {tokens} tokens, {price}", count(cost.calls as usize, "request"))
}

fn account(model: &ModelAccount) -> String {
    let (read, unread) = (count(model.read_refs.len(), "card"), model.unread_refs.len());
    let dropped = count(model.dropped_citations as usize, "invented citation");
    format!("read {read}, left {unread} unread; {dropped} dropped; {}", cost(&model.cost))
}

/// Said when every hypothesis has fallen.
const NO_LEAD: &str = "No hypothesis stands, so the cause is unknown.";
