//! Keeps an answer within an agent's context, and says what that cost.

use hound_app::render::escape::clip;
use hound_util::sort::Order;
use serde_json::{Map, Value, json};

/// Of an answer's JSON, apart from the fields that have a budget of their own.
const MAX_BYTES: usize = 20_000;
const OWN_BUDGET: [&str; 2] = ["digest", "text"];
/// Items of a list and characters of a string, tried in turn.
const LADDER: [(usize, usize); 7] =
    [(100, 4000), (50, 4000), (25, 2000), (12, 1000), (6, 500), (3, 200), (1, 80)];
const NAMED_CUTS: usize = 20;

/// Shortens lists and strings until the answer fits. Its field `shortened` then names the cuts.
pub fn fit(answer: Value) -> Value {
    let Value::Object(fields) = answer else { return answer };
    let size = |fields: &Map<_, _>| -> usize {
        fields.iter().filter(|(name, _)| is_counted(name)).map(|(_, value)| value.to_string().len()).sum()
    };
    let mut fitted = fields.clone();
    for (items, chars) in LADDER {
        if size(&fitted) <= MAX_BYTES {
            break;
        }
        let mut cutter = Cutter { items, chars, cuts: Vec::new() };
        fitted = fields.clone();
        fitted.iter_mut().filter(|(name, _)| is_counted(name)).for_each(|(name, it)| cutter.cut(name, it));
        fitted.insert("shortened".to_owned(), json!(cutter.summary()));
    }
    fitted.into()
}

fn is_counted(name: &str) -> bool {
    !OWN_BUDGET.contains(&name)
}

struct Cutter {
    items: usize,
    chars: usize,
    cuts: Vec<String>,
}

impl Cutter {
    fn cut(&mut self, path: &str, value: &mut Value) {
        match value {
            Value::String(text) if text.chars().count() > self.chars => {
                self.cuts.push(format!("{path}: {} of {} characters", self.chars, text.chars().count()));
                *text = clip(text, self.chars).into_owned();
            }
            Value::Array(items) => {
                if items.len() > self.items {
                    self.cuts.push(format!("{path}: {} of {} items", self.items, items.len()));
                    items.truncate(self.items);
                }
                items.iter_mut().enumerate().for_each(|(at, item)| self.cut(&format!("{path}.{at}"), item));
            }
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(name, it)| self.cut(&format!("{path}.{name}"), it))
            }
            _ => {}
        }
    }

    /// The cuts nearest to the top lose the most, and come first.
    fn summary(mut self) -> Vec<String> {
        self.cuts.order_by_key(|cut| cut.matches('.').count());
        let rest = self.cuts.len().saturating_sub(NAMED_CUTS);
        self.cuts.truncate(NAMED_CUTS);
        self.cuts.extend((rest > 0).then(|| format!("and {rest} more")));
        self.cuts
    }
}
