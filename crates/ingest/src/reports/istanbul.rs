//! Istanbul's `coverage-final.json` and `coverage-summary.json`, from nyc, c8, Jest and Vitest.

use std::collections::HashMap;

use super::collector::Collector;
use super::json::{JsonReader, Place, Route};
use super::json_value::Json;
use super::text;

pub const UNUSED: &[&str] = &["fnMap", "branchMap", "inputSourceMap", "b", "f", "end"];

#[derive(Default)]
pub struct Istanbul {
    key: String,
    has_files: bool,
    total: Json,
}

/// A line counts if a statement starts on it, as in Istanbul's own figures.
pub fn add_file(key: &str, file: &Json, out: &mut Collector) {
    let file = file["data"].or(file);
    let path = file["path"].text();
    out.lines.select(&if path.is_empty() { text::bounded(key) } else { path });
    let counts: HashMap<_, _> = file["s"].fields().iter().map(|(id, count)| (id, count.number())).collect();
    for (id, statement) in file["statementMap"].fields() {
        if let Some(line) = statement["start"]["line"].position() {
            out.lines.hit(line, counts.get(id).copied().flatten());
        }
    }
    if let Some((total, covered)) = file["lines"]["total"].count().zip(file["lines"]["covered"].count()) {
        out.lines.summarise(total, covered);
    }
}

impl JsonReader for Istanbul {
    fn route(&mut self, _: Place, key: &str) -> Route {
        key.clone_into(&mut self.key);
        Route::Take(if key == "total" { "total" } else { "file" })
    }

    fn take(&mut self, place: Place, value: Json, out: &mut Collector) {
        if place == "total" {
            self.total = value;
        } else if !value.fields().is_empty() {
            self.has_files = true;
            add_file(&self.key, &value, out);
        }
    }

    fn leave(&mut self, _: Place, out: &mut Collector) {
        if !self.has_files && !self.total.is_null() {
            add_file("", &self.total, out);
        }
    }

    fn unused(&self) -> &'static [&'static str] {
        UNUSED
    }
}
