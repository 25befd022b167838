//! One self-contained page, for a run or for the history.
//!
//! Maud escapes whatever it is given. The page's own style and script are the only raw text, and its content security
//! policy names their hashes, so the browser would run nothing else and loads nothing.

mod charts;
mod insights;
mod run;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

pub use insights::insights;
pub use run::runs;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

fn page(title: &str, subtitle: &str, body: &Markup) -> String {
    let [style, script] = [STYLE, SCRIPT].map(|text| text.replace('\r', ""));
    let hash = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; base-uri 'none'; style-src {}; script-src {}",
        hash(&style),
        hash(&script)
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(policy);
                title { (title) " · Hound" }
                style { (PreEscaped(style)) }
            }
            body {
                header {
                    div { h1 { (title) } p.dim { (subtitle) } }
                    div #tools hidden {
                        input #search type="search" placeholder="Search (press /)" aria-label="Search the log lines and the tests";
                        output #found aria-live="polite" {}
                        button #theme type="button" { "Theme" }
                    }
                }
                main { (body) }
                script { (PreEscaped(script)) }
            }
        }
    };
    // A page that is printed in a job must give its runner no command.
    page.into_string().replace("##", "#&#35;") + "\n"
}

/// Text from a log, on one line and without the characters that would reorder it.
fn text(text: &str) -> String {
    super::escape::line(text).replace(r"##\[", "##[")
}

/// A link only if the address is one of the web's.
fn link(label: &str, url: &str) -> Markup {
    html! {
        @if url.starts_with("https://") || url.starts_with("http://") { a href=(text(url)) rel="noreferrer" { (text(label)) } }
        @else { (text(label)) }
    }
}
