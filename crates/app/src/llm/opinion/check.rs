//! Holds a model's hypotheses against the evidence that they cite.

use hound_model::{Confidence, Kind};
use hound_redact::Redacted;
use serde::{Deserialize, Serialize};

use super::Prompt;
use super::evidence::{CODE, Item, LOG, QuotableItems, RULES, squeeze};
use super::mentions::{invented_place, invented_quotation};
use crate::llm::{Failure, Reason};

const MOST_HYPOTHESES: usize = 3;
const MOST_CITATIONS: usize = 12;
const LONGEST_TEXT: usize = 1000;
/// Anything holds a shorter quotation, unless that is a whole line.
const SHORTEST_QUOTE: usize = 4;

/// An answer, as the schema asks for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reply {
    hypotheses: Vec<Claim>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Claim {
    evidence: Vec<Quote>,
    statement: String,
    kind: Kind,
    confidence: Confidence,
    fix: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Quote {
    id: String,
    quote: String,
}

/// What is left of an answer: at least one hypothesis.
#[derive(Debug, Clone)]
pub struct Checked {
    pub(super) kept: Vec<Kept>,
    /// Why each other was dropped.
    pub(super) dropped: Vec<String>,
    /// The log that the citations' lines are in.
    pub(super) log_file: String,
}

#[derive(Debug, Clone)]
pub(super) struct Kept {
    pub statement: String,
    pub kind: Kind,
    pub confidence: Confidence,
    pub fix: String,
    pub citations: Vec<Citation>,
    pub agrees: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Citation {
    /// The kind of the piece of evidence.
    pub kind: String,
    pub quote: String,
    pub line: Option<u64>,
    /// Set for the project's source.
    pub file: Option<String>,
}

pub fn check(reply: &Redacted<Reply>, prompt: &Prompt) -> Result<Checked, Failure> {
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    for claim in reply.hypotheses.iter().take(MOST_HYPOTHESES) {
        match examine(claim, prompt) {
            Ok(hypothesis) => kept.push(hypothesis),
            Err(why) => dropped.push(why.to_owned()),
        }
    }
    if kept.is_empty() {
        let why = dropped.first().map(|why| format!("every hypothesis was dropped; the first {why}"));
        return Err(Failure::new(
            Reason::UnsupportedClaims,
            why.as_deref().unwrap_or("it gave no hypothesis"),
        ));
    }
    let surplus = reply.hypotheses.len().saturating_sub(MOST_HYPOTHESES);
    dropped.extend((surplus > 0).then(|| format!("{surplus} came after the first {MOST_HYPOTHESES}")));
    Ok(Checked { kept, dropped, log_file: prompt.log_file.clone() })
}

/// The error completes "the hypothesis …", and never repeats what the model made up.
fn examine(claim: &Claim, prompt: &Prompt) -> Result<Kept, &'static str> {
    let evidence: &QuotableItems = &prompt.evidence;
    let statement = squeeze(&claim.statement);
    if statement.is_empty() || claim.kind == Kind::None {
        return Err("states no cause");
    }
    if statement.chars().count() > LONGEST_TEXT || claim.evidence.len() > MOST_CITATIONS {
        return Err("is too long");
    }
    let cited = claim.evidence.iter().map(|quote| cite(quote, evidence));
    let (items, citations): (Vec<_>, Vec<_>) = cited.collect::<Result<_, _>>()?;
    let has_log = evidence.0.iter().any(|item| item.kind == LOG);
    if !items.iter().any(|item| item.kind != RULES || !has_log) {
        return Err("cites no evidence");
    }
    if invented_place(&statement, &items) {
        return Err("names a file or line that the cited evidence does not");
    }
    let mut urls = statement.split(' ').filter(|word| word.contains("://"));
    let is_cited = |url: &str| {
        items.iter().any(|item| item.find(url.trim_matches(|c: char| !c.is_alphanumeric())).is_some())
    };
    if invented_quotation(&statement, &items) || !urls.all(is_cited) {
        return Err("quotes text that is not in the cited evidence");
    }
    // A fix may well suggest a command that no log shows.
    let (fix, all) = (squeeze(&claim.fix), evidence.0.iter().collect::<Vec<_>>());
    let is_sound = !fix.contains("://") && fix.chars().count() <= LONGEST_TEXT && !invented_place(&fix, &all);
    let first_log = items.iter().find(|item| item.kind == LOG);
    Ok(Kept {
        agrees: claim.kind == prompt.kind && first_log.is_none_or(|item| item.id == format!("{LOG}-1")),
        fix: if is_sound { fix } else { String::new() },
        kind: claim.kind,
        confidence: claim.confidence,
        statement,
        citations,
    })
}

fn cite<'a>(
    Quote { id, quote }: &Quote,
    evidence: &'a QuotableItems,
) -> Result<(&'a Item, Citation), &'static str> {
    let item = evidence.get(id).ok_or("cites an id that does not exist")?;
    let quote = quote.trim().trim_end_matches("...").trim_end_matches('…');
    let is_line = item.texts().any(|text| !quote.is_empty() && text.trim() == quote);
    if quote.chars().count() < SHORTEST_QUOTE && !is_line {
        return Err("quotes too little to check");
    }
    let line = item.find(quote).ok_or("quotes text that is not in the cited evidence")?;
    let file = (item.kind == CODE).then(|| item.heading.clone());
    Ok((item, Citation { kind: item.kind.clone(), quote: squeeze(quote), line, file }))
}
