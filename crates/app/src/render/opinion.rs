//! A model's second opinion, in the words that every format shares.

use hound_model::{Report, SecondOpinion};

/// `openai:small differs from the rules (network_failure at line 12, medium confidence)`, and the opinion.
pub fn stance(report: &Report) -> Option<(String, &SecondOpinion)> {
    let opinion = report.second_opinion.as_ref()?;
    let (model, confidence) = (report.meta.model.as_deref().unwrap_or("a model"), opinion.confidence);
    let line = opinion.line.map(|line| format!(" at line {line}")).unwrap_or_default();
    let stance = if opinion.agrees {
        format!("{model} also finds {}{line} ({confidence} confidence)", opinion.kind)
    } else {
        format!("{model} differs from the rules ({}{line}, {confidence} confidence)", opinion.kind)
    };
    Some((stance, opinion))
}
