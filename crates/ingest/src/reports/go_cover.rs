//! Go coverage profiles. A profile records blocks; every line that a block spans is counted.

use super::Stop;
use super::collector::Collector;
use super::limits::{BLOCK_LINES, SPARE_BLOCK_LINES};
use super::lines::LineReader;

#[derive(Default)]
pub struct GoCover {
    number: u64,
    /// By all blocks so far. A few bytes can name a million lines, and each takes time and memory.
    spanned: u64,
}

/// `path:line.column,line.column statements count`
pub fn block(line: &str) -> Option<(&str, u32, u32, f64)> {
    let (path, rest) = line.rsplit_once(':')?;
    let mut fields = rest.split_ascii_whitespace();
    let (from, to) = fields.next()?.split_once(',')?;
    let line_of = |position: &str| position.split_once('.')?.0.parse().ok();
    Some((path, line_of(from)?, line_of(to)?, fields.nth(1)?.parse().ok()?))
}

impl LineReader for GoCover {
    fn line(&mut self, line: &str, out: &mut Collector) -> Result<(), Stop> {
        self.number += 1;
        match block(line) {
            Some((path, from, to, count)) => {
                self.spanned += u64::from(to.saturating_sub(from));
                if self.spanned > SPARE_BLOCK_LINES + self.number * BLOCK_LINES {
                    return Err(Stop::Limit(format!(
                        "its blocks span more than {BLOCK_LINES} lines on average"
                    )));
                }
                out.lines.select(path);
                (from.max(1)..=to).for_each(|number| out.lines.hit(number, Some(count)));
            }
            None if line.is_empty() || line.starts_with("mode:") => {}
            None => out.stopped(Stop::Corrupt(format!("line {} is not a coverage block", self.number))),
        }
        out.lines.exceeded().map_or(Ok(()), Err)
    }

    fn finish(&mut self, out: &mut Collector) -> Result<(), Stop> {
        out.warn("lines are counted, so the figure differs from `go tool cover`, which counts statements");
        Ok(())
    }
}
