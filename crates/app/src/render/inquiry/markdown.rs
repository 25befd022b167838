//! An inquiry as Markdown.

use hound_model::inquiry::{Card, Citation, Hypothesis, Inquiry, LoadedNode, ModelAccount};
use hound_redact::Redacted;

use super::{
    NO_LEAD, account, card_title, cost, finder, heading, mermaid, numbered, opinion, progress, standing,
};
use crate::render::escape::{code, fenced, prose};

pub fn markdown(inquiry: &Redacted<Inquiry>) -> String {
    let mut out = vec![format!("# Inquiry: {}", prose(&inquiry.symptom)), prose(&progress(inquiry))];
    out.extend(inquiry.lead().is_none().then(|| NO_LEAD.to_owned()));
    list(&mut out, "Not examined", inquiry.notes.iter().map(|note| prose(note)));
    out.push("## Hypotheses".to_owned());
    inquiry.hypotheses.iter().for_each(|it| hypothesis(&mut out, it));
    let intent = inquiry.intent.iter().map(|it| {
        let overruled = it.overruled_by.as_ref().map(|by| format!(" **Overruled** by {}", citation(by)));
        let source = format!("{}, from the {}, {}", code(&it.id), it.framing, code(&it.citation.place()));
        format!("{} ({source}){}", prose(&it.statement), overruled.unwrap_or_default())
    });
    list(&mut out, "Intent", intent);
    let disagreements = inquiry.disagreements.iter().map(|disagreement| {
        format!("{}: {}", code(&disagreement.about_refs.join(" ")), prose(&disagreement.text))
    });
    list(&mut out, "Disagreements", disagreements);
    out.extend(["## Graph".to_owned(), fenced("mermaid", &mermaid(inquiry))]);
    list(
        &mut out,
        "Nodes",
        inquiry.graph.nodes.iter().map(|node| format!("{} {}", code(&node.id), code(&node.label))),
    );
    let plans = inquiry.plans.iter().map(|plan| {
        let outcome = plan.outcome.as_deref().map_or("Still open.".to_owned(), prose);
        format!(
            "{}, {}, {}: {} **Outcome:** {outcome}",
            code(&plan.model),
            plan.lane,
            plan.phase,
            prose(&plan.question)
        )
    });
    list(&mut out, "Plans", plans);
    let remarks = inquiry.remarks.iter().map(|remark| {
        format!(
            "{} of {}: {}{}",
            remark.kind,
            code(&remark.model),
            prose(&remark.text),
            cited(&remark.citations)
        )
    });
    list(&mut out, "Observations and assumptions", remarks);
    list(&mut out, "Models", inquiry.models.iter().map(|it| model(it, inquiry)));
    out.extend(
        (inquiry.cost.calls > 0)
            .then(|| format!("All runs of this inquiry together: {}.", cost(&inquiry.cost))),
    );
    out.push("## Cards".to_owned());
    out.extend(inquiry.graph.cards.iter().map(card));
    out.join("\n\n") + "\n"
}

pub fn node_markdown(loaded: &Redacted<LoadedNode>) -> String {
    let mut out = vec![format!("# {} {}", code(&loaded.node.id), code(&loaded.node.label))];
    let edges = loaded
        .edges
        .iter()
        .map(|edge| format!("{} {} {}", code(&edge.from_id), prose(&edge.relation), code(&edge.to_id)));
    list(&mut out, "Edges", edges);
    out.extend(loaded.cards.iter().map(card));
    out.join("\n\n") + "\n"
}

fn list(out: &mut Vec<String>, title: &str, items: impl Iterator<Item = String>) {
    let items: Vec<_> = items.map(|item| format!("- {item}")).collect();
    out.extend((!items.is_empty()).then(|| format!("## {title}\n\n{}", items.join("\n"))));
}

fn hypothesis(out: &mut Vec<String>, it: &Hypothesis) {
    out.extend([format!("### {}: {}", code(&it.id), heading(it)), prose(&it.statement)]);
    let chain = (1..)
        .zip(&it.chain)
        .map(|(number, link)| format!("{number}. {} {}", citation(link), prose(&link.note)));
    out.push(chain.collect::<Vec<_>>().join("\n"));
    let mut facts: Vec<_> = (!it.fix.is_empty()).then(|| ("fix", prose(&it.fix))).into_iter().collect();
    facts.extend(
        standing(it).map(|(name, said)| (name, said.map_or("not yet".to_owned(), |said| prose(&said)))),
    );
    if it.is_open() {
        facts.extend([("true if", prose(&it.would_confirm)), ("false if", prose(&it.would_refute))]);
    }
    for found in &it.detections {
        let own = (found.statement != it.statement).then_some(found.statement.as_str());
        facts.push((
            "found by",
            prose(&format!("{}. {} {}", finder(found), own.unwrap_or_default(), found.reasoning)),
        ));
    }
    facts.extend(
        it.reviews.iter().map(|review| {
            (review.role.as_str(), prose(&opinion(&review.opinion)) + &cited(&review.citations))
        }),
    );
    out.push(facts.iter().map(|(name, text)| format!("- **{name}:** {text}")).collect::<Vec<_>>().join("\n"));
}

fn citation(it: &Citation) -> String {
    format!("{} {}", code(&it.place()), code(&it.quote))
}

fn cited(citations: &[Citation]) -> String {
    citations.iter().map(|it| format!("\n  - {}", citation(it))).collect()
}

fn model(it: &ModelAccount, inquiry: &Inquiry) -> String {
    let mut lines = vec![format!("{} {}", code(&it.model), account(it))];
    for (name, ids) in [("read", &it.read_refs), ("unread", &it.unread_refs)] {
        let places: Vec<_> =
            ids.iter().filter_map(|id| inquiry.graph.card(id)).map(|it| code(&it.place())).collect();
        lines.extend((!places.is_empty()).then(|| format!("{name}: {}", places.join(", "))));
    }
    lines.extend(it.failed.iter().map(|it| format!("failed: {}", prose(it))));
    lines.join("\n  - ")
}

fn card(card: &Card) -> String {
    let bytes = card.bytes.map(|[start, end]| format!(", bytes {start} to {end}")).unwrap_or_default();
    format!("{} {}{bytes}\n\n{}", code(&card.id), code(&card_title(card)), fenced("text", &numbered(card)))
}
