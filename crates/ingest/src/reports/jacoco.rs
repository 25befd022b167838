//! JaCoCo XML, which Kover writes too.

use super::collector::Collector;
use super::text;
use super::xml::{End, Tag, XmlReader};

#[derive(Default)]
pub struct Jacoco {
    groups: Vec<String>,
    package: String,
    package_has_files: bool,
    file_has_lines: bool,
}

fn line_counter(tag: &Tag) -> Option<(u64, u64)> {
    (tag.text("type") == "LINE").then(|| tag.sum(&["missed", "covered"]).zip(tag.count("covered")))?
}

impl XmlReader for Jacoco {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        match (tag.name, tag.parent) {
            ("group", _) => self.groups.push(tag.text("name")),
            ("package", _) => (self.package, self.package_has_files) = (tag.text("name"), false),
            ("sourcefile", _) => {
                (self.package_has_files, self.file_has_lines) = (true, false);
                let path = format!("{}/{}", self.package, tag.text("name"));
                out.lines.select_in(&self.groups.join("/"), path.trim_start_matches('/'));
            }
            ("line", "sourcefile") => {
                if let Some(line) = text::position(tag.number("nr")) {
                    self.file_has_lines = true;
                    // `ci` counts the line's covered instructions, not how often it ran.
                    out.lines.hit(line, tag.number("ci").map(|covered| covered.min(1.0)));
                }
            }
            ("counter", "sourcefile") if !self.file_has_lines => {
                if let Some((total, covered)) = line_counter(tag) {
                    out.lines.summarise(total, covered);
                }
            }
            ("counter", "package") if !self.package_has_files => {
                if let Some((total, covered)) = line_counter(tag) {
                    out.lines.select_in(&self.groups.join("/"), &self.package);
                    out.lines.summarise(total, covered);
                }
            }
            _ => {}
        }
        false
    }

    fn close(&mut self, end: End, _: &mut Collector) {
        if end.name == "group" {
            self.groups.pop();
        }
    }
}
