//! A Slack message. Its blocks are rich text, in which Slack looks for no markup, mention or link.

use hound_model::Report;
use hound_redact::Redacted;
use serde_json::{Value, json};

use super::brief;

pub fn message(report: &Redacted<Report>) -> Value {
    let title = brief::inert_title(report);
    let bold = |text: &str| {
        let text = json!({ "type": "text", "text": text, "style": { "bold": true } });
        json!({ "type": "rich_text_section", "elements": [text] })
    };
    let block = |elements: &[Value]| json!({ "type": "rich_text", "elements": elements });
    let parts = brief::parts(report).into_iter().map(|(heading, text)| {
        let quoted =
            json!({ "type": "rich_text_preformatted", "elements": [{ "type": "text", "text": text }] });
        block(&[bold(heading), quoted])
    });
    json!({
        // Shown in notifications.
        "text": title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
        "blocks": Value::from_iter([block(&[bold(&title)])].into_iter().chain(parts)),
    })
}
