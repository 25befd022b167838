//! The graph as a Mermaid flowchart.

use std::fmt::Write;

use hound_model::inquiry::Inquiry;
use hound_redact::Redacted;

use crate::render::escape::clip;

const LABEL_CHARS: usize = 60;
/// Mermaid refuses more than 500 edges or 50,000 characters.
const MAX_EDGES: usize = 200;
const MAX_BYTES: usize = 45_000;

pub fn mermaid(inquiry: &Redacted<Inquiry>) -> String {
    let (graph, mut out) = (&inquiry.graph, String::from("flowchart LR\n"));
    let mut drawn = vec![false; graph.nodes.len()];
    let mut shape = |id: &str| {
        let at = graph.nodes.iter().position(|node| node.id == id)?;
        let (node, is_drawn) = (&graph.nodes[at], std::mem::replace(&mut drawn[at], true));
        Some(if is_drawn {
            format!("n{at}")
        } else {
            format!("n{at}[\"{}<br>{}\"]", node.kind, label(&node.label))
        })
    };
    if let Some(first) = graph.nodes.first().and_then(|node| shape(&node.id)) {
        let _ = writeln!(out, "  {first}");
    }
    for (done, edge) in graph.edges.iter().enumerate() {
        if done == MAX_EDGES || out.len() > MAX_BYTES {
            let _ = writeln!(out, "  more[\"{} more edges are in the JSON\"]", graph.edges.len() - done);
            break;
        }
        let Some((from, to)) = shape(&edge.from_id).zip(shape(&edge.to_id)) else { continue };
        let _ = match edge.aspect.as_str() {
            "" => writeln!(out, "  {from} -->|\"{}\"| {to}", label(&edge.relation)),
            aspect => {
                writeln!(out, "  {from} -.->|\"{}\"| {to}", label(&format!("{aspect}: {}", edge.relation)))
            }
        };
    }
    out
}

/// Only letters, digits and a few marks stand for themselves; all else is a numeric entity, which is always text.
fn label(text: &str) -> String {
    let mut out = String::new();
    for c in clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), LABEL_CHARS).chars() {
        // Mermaid reads `direction TB` anywhere in a line, and a list's mark at the start of a label.
        let is_plain = c.is_alphabetic() || (!out.is_empty() && (c.is_ascii_digit() || " .,/-".contains(c)));
        match c {
            _ if is_plain && !(c == ' ' && out.ends_with("direction")) => out.push(c),
            _ if c.is_control() || ('\u{2028}'..='\u{206f}').contains(&c) => out.push_str("#32;"),
            _ => _ = write!(out, "#{};", u32::from(c)),
        }
    }
    if out.is_empty() { "#32;".to_owned() } else { out }
}
