//! Clover XML, as OpenClover, PHPUnit and Istanbul write it.

use super::collector::Collector;
use super::text;
use super::xml::{End, Tag, XmlReader};

#[derive(Default)]
pub struct Clover {
    /// Inside the coverage of the tests' own code.
    in_tests: bool,
    package: String,
    has_lines: bool,
    metrics: Option<(u64, u64)>,
}

impl XmlReader for Clover {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        match tag.name {
            "testproject" => self.in_tests = true,
            _ if self.in_tests => {}
            "package" => self.package = tag.text("name"),
            "file" => {
                (self.has_lines, self.metrics) = (false, None);
                // Without a path, two packages may each have a file of one name.
                let module = if tag.parent == "package" { self.package.as_str() } else { "" };
                out.lines.select_in(module, &tag.any_text(&["path", "name"]));
            }
            "metrics" if tag.parent == "file" => {
                self.metrics = tag.count("statements").zip(tag.count("coveredstatements"))
            }
            // A method's signature is not a statement, and Clover's own totals leave it out.
            "line" if tag.text("type") != "method" => {
                let branches = || Some(tag.number("truecount")? + tag.number("falsecount")?);
                if let Some(line) = text::position(tag.number("num")) {
                    self.has_lines = true;
                    out.lines.hit(line, tag.number("count").or_else(branches));
                }
            }
            _ => {}
        }
        false
    }

    fn close(&mut self, end: End, out: &mut Collector) {
        match (end.name, self.metrics) {
            ("testproject", _) => self.in_tests = false,
            ("file", Some((total, covered))) if !self.has_lines && !self.in_tests => {
                out.lines.summarise(total, covered)
            }
            _ => {}
        }
    }
}
