//! `--explain`: the lines that could be the cause, each with the signals behind its score.

use std::fmt::Write;

use super::Run;
use super::escape::{self, clip};

pub fn ranking(runs: &[Run]) -> String {
    let mut out = String::new();
    for report in runs.iter().map(|run| &run.report).filter(|report| report.failed()) {
        let _ = writeln!(out, "\nCandidates in {}, best first:", escape::line(&report.meta.log_file));
        if report.analysis.candidates.is_empty() {
            out += "  None. The answer comes from a report, an exit code or the CI service.\n";
        }
        for candidate in &report.analysis.candidates {
            let origin: Vec<_> = [("rule", &candidate.rule), ("stream", &candidate.stream)]
                .into_iter()
                .filter_map(|(label, name)| Some(format!(" · {label} {}", escape::line(name.as_ref()?))))
                .collect();
            let _ = writeln!(out, "\n{:>5}  line {}{}", candidate.score, candidate.line, origin.concat());
            let _ = writeln!(out, "       │ {}", escape::line(&clip(&candidate.text, 110)));
            for signal in &candidate.signals {
                let _ = writeln!(
                    out,
                    "{:>+11}  {}: {}",
                    signal.points,
                    escape::line(&signal.name),
                    escape::line(&signal.reason)
                );
            }
        }
        let Some(leading) = report.analysis.hypotheses.first() else { continue };
        let signals = report.analysis.candidates.first().map_or(&[][..], |best| &best.signals);
        let doubts = leading
            .confidence
            .reasons
            .iter()
            .filter(|reason| signals.iter().all(|signal| signal.reason != **reason));
        let doubts: String = doubts.map(|doubt| format!("; {}", escape::line(doubt))).collect();
        let _ = writeln!(out, "\nConfidence: {}{doubts}.", leading.confidence.band);
    }
    out
}
