//! LCOV tracefiles. Only `DA` records count: the `LF` and `LH` totals are often missing or wrong.

use super::Stop;
use super::collector::Collector;
use super::lines::LineReader;
use super::text;

#[derive(Default)]
pub struct Lcov {
    in_record: bool,
    has_record: bool,
}

/// `KEYWORD:…`, a comment, or nothing.
fn is_record(line: &str) -> bool {
    let is_keyword = |(word, _): (&str, &str)| word.bytes().all(|byte| byte.is_ascii_uppercase());
    line.is_empty() || line.starts_with('#') || line.split_once(':').is_some_and(is_keyword)
}

impl LineReader for Lcov {
    fn line(&mut self, line: &str, out: &mut Collector) -> Result<(), Stop> {
        let line = line.trim_start();
        if let Some(record) = line.strip_prefix("DA:").filter(|_| self.in_record) {
            let mut fields = record.split(',').map(|field| field.trim().parse().ok());
            match text::position(fields.next().flatten()) {
                Some(number) => out.lines.hit(number, fields.next().flatten()),
                None => out.warn("DA records without a valid line number were skipped"),
            }
        } else if let Some(rest) = line.strip_prefix("end_of_record") {
            self.in_record = false;
            // Joined files may lack the newline between them.
            if let Some(path) = rest.strip_prefix("SF:") {
                self.open(path, out);
            }
        } else if let Some(path) = line.strip_prefix("SF:") {
            self.open(path, out);
        } else if !self.in_record && !is_record(line) {
            out.stopped(Stop::Corrupt("other text stands between its records".to_owned()));
        }
        out.lines.exceeded().map_or(Ok(()), Err)
    }

    fn finish(&mut self, _: &mut Collector) -> Result<(), Stop> {
        if self.in_record || !self.has_record {
            Err(Stop::CutOff("before end_of_record".to_owned()))
        } else {
            Ok(())
        }
    }
}

impl Lcov {
    fn open(&mut self, path: &str, out: &mut Collector) {
        (self.in_record, self.has_record) = (true, true);
        out.lines.select(&text::bounded(path));
    }
}
