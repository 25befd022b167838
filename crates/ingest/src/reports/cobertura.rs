//! Cobertura XML, as coverage.py, Coverlet, gcovr, Istanbul and others write it.

use super::collector::Collector;
use super::limits::{BLOCK_LINES, KEPT_CASES};
use super::text;
use super::xml::{End, Tag, XmlReader};

#[derive(Default)]
pub struct Cobertura {
    in_class: bool,
    in_method: bool,
    class_has_lines: bool,
    /// Used only if the class lists no lines itself: Istanbul gives each method its signature's line,
    /// which is no statement.
    method_lines: Vec<(u32, Option<f64>)>,
}

impl XmlReader for Cobertura {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        match tag.name {
            "class" => {
                (self.in_class, self.class_has_lines) = (true, false);
                out.lines.select(&tag.any_text(&["filename", "name"]));
            }
            "method" => self.in_method = true,
            "line" if self.in_class => {
                let Some(line) = text::position(tag.number("number")) else { return false };
                self.class_has_lines |= !self.in_method;
                if self.in_method && self.method_lines.len() < BLOCK_LINES as usize {
                    self.method_lines.push((line, tag.number("hits")));
                } else {
                    out.lines.hit(line, tag.number("hits"));
                }
            }
            _ => {}
        }
        tag.name == "source"
    }

    fn close(&mut self, end: End, out: &mut Collector) {
        match end.name {
            "method" => self.in_method = false,
            "class" => {
                self.in_class = false;
                let lines = self.method_lines.drain(..).filter(|_| !self.class_has_lines);
                lines.for_each(|(line, hits)| out.lines.hit(line, hits));
            }
            "source" if out.lines.roots.len() == KEPT_CASES => {
                out.warn(format!("only the first {KEPT_CASES} source folders are kept"));
            }
            "source" if !end.text.is_empty() => out.lines.roots.push(end.text),
            _ => {}
        }
    }
}
