//! An inquiry for a terminal: the likeliest hypothesis in full, then the others.

use anstyle::{AnsiColor, Style};
use hound_model::inquiry::{Framing, Hypothesis, Inquiry, LoadedNode};
use hound_redact::Redacted;

use super::{NO_LEAD, account, card_title, cost, finders, heading, numbered, progress, standing};
use crate::render::count;
use crate::render::escape::{self, clip};

const RED: Style = AnsiColor::Red.on_default().bold();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const LONGEST_TEXT: usize = 400;
const LONGEST_QUOTE: usize = 120;
const LISTED_HYPOTHESES: usize = 6;
const LISTED_FAILURES: usize = 3;

/// With colour codes. `file` is where the whole report is.
pub fn text(inquiry: &Redacted<Inquiry>, file: Option<&str>) -> String {
    let mut out =
        vec![format!("{RED}✗{RED:#} {}", line(&inquiry.symptom)), format!("  {}", line(&progress(inquiry)))];
    if inquiry.lead().is_none() {
        out.push(format!("\n  {NO_LEAD}"));
    }
    for (rank, it) in inquiry.hypotheses.iter().enumerate().take(LISTED_HYPOTHESES) {
        hypothesis(&mut out, it, rank == 0 && it.stands());
    }
    out.push(String::new());
    let more = inquiry.hypotheses.len().saturating_sub(LISTED_HYPOTHESES);
    out.extend((more > 0).then(|| field("more", &format!("{more} less likely, in the report"))));
    for intent in inquiry.intent.iter().filter(|it| it.framing != Framing::Team) {
        let overruled = intent
            .overruled_by
            .as_ref()
            .map(|overruled_by| format!("; overruled by {}", overruled_by.place()));
        out.push(field(
            "intent",
            &format!("{} ({}{})", intent.statement, intent.citation.place(), overruled.unwrap_or_default()),
        ));
    }
    out.extend(inquiry.disagreements.iter().map(|disagreement| {
        field("disputed", &format!("{}: {}", disagreement.about_refs.join(", "), disagreement.text))
    }));
    for model in &inquiry.models {
        out.push(field("model", &format!("{} {}", model.model, account(model))));
        out.extend(model.failed.iter().take(LISTED_FAILURES).map(|it| field("  failed", it)));
        let more = model.failed.len().saturating_sub(LISTED_FAILURES);
        out.extend((more > 0).then(|| field("  failed", &format!("{more} more, in the report"))));
    }
    out.extend((inquiry.cost.calls > 0).then(|| field("cost", &cost(&inquiry.cost))));
    out.extend(inquiry.notes.iter().map(|note| field("note", note)));
    let (nodes, cards) = (count(inquiry.graph.nodes.len(), "node"), count(inquiry.graph.cards.len(), "card"));
    out.push(field(
        "graph",
        &format!("{nodes} and {cards}; draw it with --format mermaid, or read a node with --node"),
    ));
    out.extend(file.map(|file| field("report", file)));
    out.join("\n") + "\n"
}

fn hypothesis(out: &mut Vec<String>, it: &Hypothesis, is_lead: bool) {
    let about = format!("{} · found by {}", it.id, finders(it));
    out.push(format!("\n  {BOLD}Hypothesis: {}{BOLD:#} {DIM}· {}{DIM:#}", heading(it), line(&about)));
    out.push(format!("  {}", line(&it.statement)));
    if is_lead {
        out.push(String::new());
        for link in &it.chain {
            out.push(format!("    {}  {DIM}{}{DIM:#}", line(&link.place()), line(&link.note)));
            out.push(format!("      │ {}", escape::line(&clip(&link.quote, LONGEST_QUOTE))));
        }
        out.push(String::new());
        out.extend((!it.fix.is_empty()).then(|| field("fix", &it.fix)));
    }
    for (name, said) in standing(it) {
        out.extend(said.or_else(|| is_lead.then(|| "not yet".to_owned())).map(|said| field(name, &said)));
    }
    if it.is_open() {
        out.extend([field("true if", &it.would_confirm), field("false if", &it.would_refute)]);
    }
}

fn line(text: &str) -> String {
    escape::line(&clip(text, LONGEST_TEXT))
}

fn field(name: &str, text: &str) -> String {
    format!("  {DIM}{name:11}{DIM:#}{}", line(text))
}

pub fn node_text(loaded: &Redacted<LoadedNode>) -> String {
    let mut out = vec![format!("{BOLD}{}{BOLD:#} {}", line(&loaded.node.id), line(&loaded.node.label))];
    out.extend(
        loaded
            .edges
            .iter()
            .map(|edge| format!("  {}", line(&format!("{} {} {}", edge.from_id, edge.relation, edge.to_id)))),
    );
    for card in &loaded.cards {
        out.push(format!("\n{BOLD}{}{BOLD:#} {DIM}{}{DIM:#}", line(&card_title(card)), line(&card.id)));
        out.push(escape::lines(&numbered(card)));
    }
    out.join("\n") + "\n"
}
