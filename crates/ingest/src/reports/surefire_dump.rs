//! The `.dump` and `.dumpstream` files of Maven Surefire and Failsafe.
//!
//! A forked JVM that dies writes no report for the class that it was running, so these files may be the only
//! sign of it. Builds that pass leave them too, as when a native library prints a line. So only the entries
//! that tell of the JVM's end count.

use hound_model::{Problem, RunSummary, SummaryRunner};

use super::Stop;
use super::collector::{Collector, problem};
use super::lines::LineReader;
use super::text::{self, Bounded};

/// What Surefire, the JVM or the shell says when the fork dies.
const DEATHS: [&str; 9] = [
    "The forked VM terminated without properly saying goodbye",
    "A fatal error has been detected by the Java Runtime Environment",
    "There is insufficient memory for the Java Runtime Environment",
    "Terminating due to java.lang.OutOfMemoryError",
    "Error occurred during initialization of VM",
    "Could not create the Java Virtual Machine",
    "Could not find or load main class org.apache.maven.surefire",
    "(core dumped)",
    "Segmentation fault",
];

#[derive(Default)]
pub struct SurefireDump {
    entry: Bounded,
}

/// `# Created at 2026-01-31T09:00:00.000`
pub fn starts_entry(line: &str) -> bool {
    let time = line.strip_prefix("# Created at ").or_else(|| line.strip_prefix("# Created on "));
    time.is_some_and(|time| time.as_bytes().get(10) == Some(&b'T') && !time.contains(' '))
}

/// An exception that got as far as the fork's `main`.
fn is_uncaught(entry: &str) -> bool {
    let class = text::first_line(entry).split(':').next().unwrap_or_default();
    let is_exception = !class.contains(' ') && (class.ends_with("Exception") || class.ends_with("Error"));
    is_exception && entry.contains("surefire.booter.ForkedBooter.main(")
}

impl SurefireDump {
    fn end_entry(&mut self, out: &mut Collector) {
        let entry = std::mem::take(&mut self.entry).finish();
        let death = entry.lines().find(|line| DEATHS.iter().any(|words| line.contains(words)));
        // What the JVM itself printed comes quoted: `Corrupted STDOUT by … Stream '# A fatal error …'.`
        let said = death.map(|line| match line.split_once("Stream '") {
            Some((_, quoted)) => quoted.trim_end_matches("'.").trim_start_matches(['#', ' ']),
            None => line.trim_start_matches(['#', ' ']),
        });
        let failure = match said {
            Some(said) => Some(Problem { message: said.to_owned(), ..Problem::default() }),
            None => is_uncaught(&entry).then(|| problem(entry.clone())),
        };
        if let Some(failure) = failure.filter(|_| out.failures() == 0) {
            out.suite_failure("", failure);
            out.stopped_early("Surefire's forked JVM died");
        } else if entry.starts_with("Killing self fork JVM") {
            out.stopped_early("Surefire's forked JVM was killed");
        }
    }
}

impl LineReader for SurefireDump {
    fn line(&mut self, line: &str, out: &mut Collector) -> Result<(), Stop> {
        if starts_entry(line) {
            self.end_entry(out);
        } else {
            self.entry.push_line(line);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Collector) -> Result<(), Stop> {
        self.end_entry(out);
        out.summary = Some(RunSummary { runner: SummaryRunner::Maven, failed: 0 });
        Ok(())
    }
}
