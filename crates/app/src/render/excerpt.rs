//! The parts of a failure that every format shows.

use hound_model::{Comparison, ExcerptLine, FailedTest, Failure, Frame, Location};

/// A failure's excerpt, cut down to the lines around the cause.
pub struct Window {
    pub lines: Vec<ExcerptLine>,
    /// How many of the excerpt's lines are left out.
    pub omitted: usize,
    /// The width of the largest line number.
    pub digits: usize,
}

pub fn window(failure: &Failure, most: usize) -> Window {
    let only_message = failure.line.map(|line| ExcerptLine { line, text: failure.message.clone() });
    let all = if failure.excerpt.is_empty() { only_message.as_slice() } else { &failure.excerpt };
    // With no line to blame, the end of the step says most.
    let cause = all.iter().position(|it| is_cause(failure, it)).unwrap_or(all.len());
    let start = cause.saturating_sub(most / 2).min(all.len().saturating_sub(most));
    let lines = all[start..all.len().min(start + most)].to_vec();
    let digits = lines.iter().map(|line| number(line).len()).max().unwrap_or(0);
    Window { omitted: all.len() - lines.len(), lines, digits }
}

pub fn is_cause(failure: &Failure, line: &ExcerptLine) -> bool {
    match failure.line {
        Some(number) => number == line.line,
        None => line.line == ExcerptLine::UNNUMBERED && line.text.trim() == failure.message,
    }
}

/// Empty for a line of a report's message.
pub fn number(line: &ExcerptLine) -> String {
    if line.line == ExcerptLine::UNNUMBERED { String::new() } else { line.line.to_string() }
}

/// The input that the failure's lines come from, in the run that `log` names.
pub fn origin<'a>(failure: &'a Failure, log: &'a str) -> &'a str {
    failure.source.as_deref().filter(|_| failure.line.is_none()).unwrap_or(log)
}

/// The diff, under a line that says which side is which.
pub fn diff(comparison: &Comparison) -> Vec<String> {
    let [minus, plus] = &comparison.labels;
    [format!("- {minus}, + {plus}")].into_iter().chain(comparison.diff.iter().cloned()).collect()
}

/// The one line that says what went wrong.
pub fn statement(failure: &Failure) -> &str {
    let choices = [failure.summary.trim(), failure.message.trim()];
    choices.into_iter().find(|text| !text.is_empty()).unwrap_or("the log does not say what failed")
}

/// The notices that passed the failure on, from the innermost, cut down to fit on a line.
pub fn consequences(failure: &Failure) -> Option<String> {
    const SHOWN: usize = 3;
    const WIDTH: usize = 48;
    let words = |link: &ExcerptLine| link.text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut notices: Vec<_> = failure
        .chain
        .iter()
        .skip(1)
        .map(|link| words(link).trim_matches(['=', '!', ' ']).to_owned())
        .collect();
    // That a failed test makes its runner fail goes without saying.
    if notices.len() == 1 && !failure.failed_tests.is_empty() {
        return None;
    }
    if notices.len() > SHOWN {
        notices.splice(SHOWN - 1..notices.len() - 1, ["…".to_owned()]);
    }
    let notices: Vec<_> = notices.iter().map(|notice| super::escape::clip(notice, WIDTH)).collect();
    (!notices.is_empty()).then(|| notices.join(" → "))
}

pub fn place(failure: &Failure) -> Option<String> {
    failure.location.as_ref().map(location)
}

pub fn location(location: &Location) -> String {
    let file = location.repo_path.as_ref().unwrap_or(&location.file);
    location.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}"))
}

pub fn test_name(test: &FailedTest) -> String {
    if test.name.contains(&test.suite) {
        test.name.clone()
    } else {
        format!("{} › {}", test.suite, test.name)
    }
}

pub fn frame(frame: &Frame) -> String {
    let line = if frame.line > 0 { format!(":{}", frame.line) } else { String::new() };
    let function = frame.function.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    format!("{}{line}{function}", frame.repo_path.as_ref().unwrap_or(&frame.file))
}
