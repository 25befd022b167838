//! Paths through the spans of one trace.

use std::collections::{HashMap, HashSet};

use hound_model::{CriticalPath, TraceSpan};

const MAX_DEPTH: usize = 100;

/// The spans by their parent's id. One whose parent is absent counts as a root, under the empty id.
struct Tree<'a>(HashMap<&'a str, Vec<&'a TraceSpan>>);

impl<'a> Tree<'a> {
    fn of(spans: &'a [TraceSpan]) -> Self {
        let ids: HashSet<_> = spans.iter().map(|span| span.span_id.as_str()).collect();
        let mut children = HashMap::<_, Vec<_>>::new();
        for span in spans {
            let parent = ids.get(span.parent_span_id.as_str()).copied().unwrap_or_default();
            children.entry(parent).or_default().push(span);
        }
        Self(children)
    }

    fn children(&self, id: &str) -> Vec<&'a TraceSpan> {
        self.0.get(id).cloned().unwrap_or_default()
    }

    /// Every span that a root leads to, parents before their children.
    fn reached(&self) -> Vec<&'a TraceSpan> {
        let (mut reached, mut seen, mut next) = (self.children(""), HashSet::new(), 0);
        while let Some(&span) = reached.get(next) {
            if seen.insert(&span.span_id) {
                reached.extend(self.children(&span.span_id));
            }
            next += 1;
        }
        reached
    }

    /// From `first` on, each time to the child that ends last of those that `fit`.
    fn descend(&self, first: Option<&'a TraceSpan>, fits: fn(&&TraceSpan) -> bool) -> Vec<&'a TraceSpan> {
        let next = |span: &&'a TraceSpan| {
            self.children(&span.span_id).into_iter().filter(fits).max_by_key(|it| it.end_ns)
        };
        let mut seen = HashSet::new();
        std::iter::successors(first, next)
            .take_while(|&span| seen.insert(&span.span_id))
            .take(MAX_DEPTH)
            .collect()
    }
}

pub fn critical_path(spans: &[TraceSpan]) -> CriticalPath {
    let tree = Tree::of(spans);
    let root = tree.children("").into_iter().max_by_key(|span| span.duration_ns);
    let path = tree.descend(root, |_| true);
    let end = path.iter().map(|span| span.end_ns).max().unwrap_or_default();
    let is_partial = tree.children("").iter().any(|span| !span.parent_span_id.is_empty());
    let uncertainty = match () {
        () if path.len() == MAX_DEPTH => format!("cut after {MAX_DEPTH} spans"),
        () if is_partial => "the trace lacks some spans, so the true path may be another".to_owned(),
        () => String::new(),
    };
    CriticalPath {
        span_ids: path.iter().map(|span| span.span_id.clone()).collect(),
        services: services(path.iter().copied()),
        duration_ns: root.map_or(0, |root| (end - root.start_ns).max(0)),
        cycle_detected: tree.reached().len() < spans.len(),
        uncertainty,
    }
}

/// Follows the outermost failure inwards. A failure under a span that succeeded was handled.
pub fn innermost_failure(spans: &[TraceSpan]) -> Option<&TraceSpan> {
    let tree = Tree::of(spans);
    let failed: fn(&&TraceSpan) -> bool = |span| span.status == "error";
    tree.descend(tree.reached().into_iter().find(failed), failed).pop()
}

/// Each once, in order.
pub fn services<'a>(spans: impl IntoIterator<Item = &'a TraceSpan>) -> Vec<String> {
    let mut seen = HashSet::new();
    let names = spans.into_iter().map(|span| &span.service);
    names.filter(|&name| !name.is_empty() && seen.insert(name)).cloned().collect()
}
