//! Reads the traces that the failure names, or else those in which the service failed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hound_engine::rules::pattern::Lazy;
use hound_model::{FailedSpan, Failure, TraceSpan};
use hound_util::sort::Order;
use serde::Deserialize;
use serde_json::Value;

use super::calls::{Call, Session};
use super::settings::Server;
use super::target::Target;
use super::window::SKEW;
use super::{Window, spans};
use crate::http::encode;

const MAX_TRACES: usize = 5;
const MAX_SPANS: usize = 200;
const TRACE_DIGITS: usize = 32;
const SPAN_DIGITS: usize = 16;
const NAMED_TRACE: &str =
    r#"(?i)(?:trace[ _.-]?id["']?[=: ]+["']?|traceparent["']?[=: ]+["']?00-)([0-9a-f]{32})\b"#;

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    traces: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    #[serde(rename = "traceID")]
    id: String,
}

#[derive(Deserialize)]
struct Trace {
    #[serde(alias = "resourceSpans")]
    batches: Vec<Batch>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Batch {
    resource: Resource,
    #[serde(alias = "instrumentationLibrarySpans")]
    scope_spans: Vec<Scope>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    attributes: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scope {
    spans: Vec<Span>,
}

/// Without its attributes and events, which hold requests and users.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Span {
    span_id: String,
    parent_span_id: String,
    name: String,
    start_time_unix_nano: Value,
    end_time_unix_nano: Value,
    status: Value,
}

pub fn collect(session: &mut Session, target: &Target, window: Window, failure: &Failure) {
    let Some(server) = &session.settings().tempo else { return };
    let named = named_in(failure);
    let is_named = !named.is_empty();
    let ids = if is_named { named } else { search(session, server, target, window).unwrap_or_default() };
    let traces = ids.iter().take(MAX_TRACES).filter_map(|id| fetch(session, server, id));
    let mut traces: Vec<_> = traces.filter(|spans| !spans.is_empty()).collect();
    let Some(first) = traces.first_mut() else { return };
    let (path, failed) = (spans::critical_path(first), spans::innermost_failure(first).cloned());
    // So that a cut keeps them.
    first.order_by_key(|span| (!path.span_ids.contains(&span.span_id), span.status != "error"));
    let mut kept = traces.concat();
    if kept.len() > MAX_SPANS {
        session.miss(format!("Only {MAX_SPANS} of {} spans are listed.", kept.len()));
    }
    kept.truncate(MAX_SPANS);
    kept.order_by_key(|span| span.start_ns);
    let devops = &mut session.found.devops;
    devops.service_boundaries = spans::services(&kept);
    let versioned = kept.iter().filter(|span| !span.version.is_empty());
    devops.service_versions = versioned.map(|span| (span.service.clone(), span.version.clone())).collect();
    (devops.critical_path, devops.trace_spans) = (path, kept);
    session.found.failed_span = failed.map(|span| FailedSpan { span, is_named });
}

/// The cause's own line first.
fn named_in(failure: &Failure) -> Vec<String> {
    static COMPILED: Lazy = Lazy::new();
    let mut ids = Vec::new();
    for line in std::iter::once(&failure.message).chain(failure.excerpt.iter().map(|line| &line.text)) {
        let span = COMPILED.captures(NAMED_TRACE, line.as_bytes()).and_then(|found| found.get_group(1));
        let id = span.map(|span| line[span.range()].to_ascii_lowercase());
        ids.extend(id.filter(|id| !ids.contains(id) && id.bytes().any(|digit| digit != b'0')));
    }
    ids
}

fn search(session: &mut Session, server: &Server, target: &Target, window: Window) -> Option<Vec<String>> {
    let Some(service) = &target.service else {
        session.skip("tempo", "give deployment.service in the context file");
        return None;
    };
    let query = encode(&format!(r#"{{ resource.service.name = "{service}" && status = error }}"#));
    let (start, end) = (window.start.as_second(), (window.end + SKEW).as_second());
    let call = Call { connector: "tempo", operation: "search", resource: service.as_str(), namespace: None };
    let found: Search = session.get(
        call,
        server,
        &format!("api/search?q={query}&start={start}&end={end}&limit={MAX_TRACES}"),
    )?;
    // Tempo drops an id's leading zeros.
    let is_id = |hit: &&Hit| (1..=TRACE_DIGITS).contains(&hit.id.len()) && is_hex(&hit.id);
    Some(found.traces.iter().filter(is_id).map(|hit| format!("{:0>TRACE_DIGITS$}", hit.id)).collect())
}

fn fetch(session: &mut Session, server: &Server, id: &str) -> Option<Vec<TraceSpan>> {
    let call = Call { connector: "tempo", operation: "trace", resource: id, namespace: None };
    let trace: Trace = session.get(call, server, &format!("api/traces/{id}"))?;
    let mut spans = Vec::new();
    for batch in &trace.batches {
        let mut attribute = |key: &str| {
            let found = batch.resource.attributes.iter().find(|attribute| attribute["key"] == key);
            session.quote(found.and_then(|found| found["value"]["stringValue"].as_str()).unwrap_or_default())
        };
        let (service, version) = (attribute("service.name"), attribute("service.version"));
        for span in batch.scope_spans.iter().flat_map(|scope| &scope.spans) {
            let (start_ns, end_ns) =
                (nanoseconds(&span.start_time_unix_nano), nanoseconds(&span.end_time_unix_nano));
            spans.push(TraceSpan {
                trace_id: id.to_owned(),
                span_id: span_id(&span.span_id),
                parent_span_id: span_id(&span.parent_span_id),
                service: service.clone(),
                name: session.quote(&span.name),
                status: status(&span.status["code"]).into(),
                version: version.clone(),
                source: "tempo".into(),
                uncertainty: String::new(),
                start_ns,
                end_ns,
                duration_ns: (end_ns - start_ns).max(0),
            });
        }
    }
    spans.retain(|span| !span.span_id.is_empty());
    Some(spans)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Hexadecimal, from that or from Base64; empty for anything else.
fn span_id(text: &str) -> String {
    if text.len() == SPAN_DIGITS && is_hex(text) {
        return text.to_ascii_lowercase();
    }
    let bytes = STANDARD.decode(text).ok().and_then(|bytes| <[u8; 8]>::try_from(bytes).ok());
    bytes.map(|bytes| format!("{:016x}", u64::from_be_bytes(bytes))).unwrap_or_default()
}

fn nanoseconds(value: &Value) -> i64 {
    value.as_i64().or_else(|| value.as_str()?.parse().ok()).unwrap_or_default().max(0)
}

fn status(code: &Value) -> &'static str {
    match (code.as_str(), code.as_u64()) {
        (Some("STATUS_CODE_ERROR"), _) | (_, Some(2)) => "error",
        (Some("STATUS_CODE_OK"), _) | (_, Some(1)) => "ok",
        _ => "unset",
    }
}
