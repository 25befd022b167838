//! The one comment on a pull or merge request. No line of it starts with a log's text, so none is a quick action.

use hound_redact::Redacted;

use super::{Board, Cause, Entry, job_link};
use crate::render::change::short_commit;
use crate::render::decision::decision;
use crate::render::escape::{code, fenced, prose};
use crate::render::markdown::Page;
use crate::render::{count, some_of};

/// Begins the comment. The number is the version of the board that follows.
pub const MARKER: &str = "<!-- hound-ci:1 ";
/// Below GitHub's 65,536 characters, with room for the closing lines.
const MAX_BYTES: usize = 58_000;
const DETAILED_CAUSES: usize = 5;
const LISTED_JOBS: usize = 8;
const SHARED_SCREEN_LINES: usize = 3;

/// What a comment carries. `None` if an edit has damaged it.
pub fn board(body: &str) -> Option<Board> {
    Board::unpacked(body.strip_prefix(MARKER)?.split_once(" -->")?.0)
}

pub fn body(board: &Redacted<Board>) -> Redacted {
    board.map(|board| {
        let (causes, commit) = (board.causes(), commit(&board.commit));
        let (current, earlier): (Vec<_>, Vec<_>) =
            board.entries.iter().partition(|entry| entry.reporter.commit == board.commit);
        let (unread, explained): (Vec<_>, Vec<_>) =
            causes.iter().partition(|(cause, _)| cause.is_unexplained());
        let actions: Vec<_> = explained.iter().map(|(cause, jobs)| (cause.action(), jobs.len())).collect();
        let heading = match (current.len(), earlier.len()) {
            (0, 0) => format!("✓ Hound: resolved{commit}"),
            (0, _) => format!("Hound: no failure so far{commit}"),
            (jobs, _) => {
                let decision = decision(&actions, unread.iter().map(|(_, jobs)| jobs.len()).sum());
                format!(
                    "{decision}\n\nHound: {} in {}{commit}",
                    count(causes.len(), "cause"),
                    count(jobs, "job")
                )
            }
        };
        let mut text = format!("{MARKER}{} -->\n\n## {heading}\n", board.packed());
        let is_alone = explained.iter().filter(|(cause, _)| !cause.excused).count() == 1;
        for (at, (cause, jobs)) in causes.iter().enumerate() {
            let listed = self::jobs(board, jobs);
            let section = match cause.excused {
                true => folded(cause, jobs.len(), &listed),
                false if at < DETAILED_CAUSES && !(cause.is_unexplained() && at > 0) => {
                    format!("### {}\n\n{}", title(cause), details(cause, &listed, is_alone))
                }
                false => format!("- {}, in {listed}\n", title(cause)),
            };
            if text.len() + section.len() > MAX_BYTES {
                text += &format!("\nThe jobs' summaries have {}.\n", count(causes.len() - at, "more cause"));
                break;
            }
            text += &format!("\n{section}");
        }
        if !earlier.is_empty() {
            text += &format!(
                "\nFailed on an earlier commit, and not heard from since: {}\n",
                jobs(board, &earlier)
            );
        }
        text
    })
}

fn commit(sha: &str) -> String {
    short_commit(sha).map(|short| format!(" at {}", code(short))).unwrap_or_default()
}

fn title(cause: &Cause) -> String {
    format!("{}: {}", code(&cause.kind), prose(&cause.statement))
}

fn folded(cause: &Cause, jobs: usize, listed: &str) -> String {
    super::folded(cause.action(), jobs, &cause.statement, &details(cause, listed, false))
}

/// A cause that shares the screen has fewer lines and facts. The job's summary has them all.
fn details(cause: &Cause, jobs: &str, is_alone: bool) -> String {
    let mut page = Page::default();
    page.extend([format!("In {jobs}")]);
    page.extend(cause.doubtful.then(|| "> The evidence is thin, so this may not be the cause.".to_owned()));
    let most = if is_alone { cause.lines.len() } else { SHARED_SCREEN_LINES.min(cause.lines.len()) };
    let marked = cause.lines.iter().position(|line| {
        line.trim_start_matches(|char: char| char.is_ascii_digit() || char == ' ').starts_with('┃')
    });
    let start = marked.unwrap_or(cause.lines.len()).saturating_sub(most / 2).min(cause.lines.len() - most);
    page.extend((most > 0).then(|| fenced("text", &cause.lines[start..start + most].join("\n"))));
    let remarks = cause.remarks.iter().map(|(label, text)| (label.as_str(), prose(text)));
    let links = Some(("Grounds", super::run_links(&cause.links)))
        .filter(|_| cause.excused && !cause.links.is_empty());
    let quotes = cause
        .quotes
        .iter()
        .filter(|(label, _)| is_alone || label == "Rerun")
        .map(|(label, text)| (label.as_str(), code(text)));
    page.list(
        "",
        remarks.chain(links).chain(quotes).map(|(label, text)| format!("**{}:** {text}", prose(label))),
    );
    page.finish()
}

/// With their workflows, where the board has several.
fn jobs(board: &Board, entries: &[&Entry]) -> String {
    let is_mixed =
        board.entries.windows(2).any(|pair| pair[0].reporter.workflow != pair[1].reporter.workflow);
    let link = |Entry { reporter, url, .. }: &&Entry| match reporter.label() {
        label if is_mixed && label != reporter.workflow => {
            job_link(&format!("{} / {label}", reporter.workflow), url)
        }
        label => job_link(&label, url),
    };
    some_of(&entries.iter().map(link).collect::<Vec<_>>(), LISTED_JOBS)
}

#[cfg(test)]
mod tests {
    use hound_redact::{Policy, Redactor};

    use super::*;
    use crate::render::ci::{Reporter, Update, causes};
    use crate::render::samples::failed;

    #[test]
    fn the_largest_matrix_fits_a_comment_and_keeps_every_job() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |length| String::from_iter((0..length).map(|_| random.alphanumeric()));
        let entry = |leg| {
            let mut report = failed("job.log", &noise(200), 30);
            report.failure.fingerprint = noise(16);
            let reporter = Reporter { name: format!("test ({leg})"), ..Reporter::default() };
            Entry { reporter, url: format!("https://example.com/job/{leg}"), causes: causes(&report) }
        };
        let red = (0..256).map(entry).collect();
        let update = Update { reporter: Reporter::default(), red, jobs: None };
        let text = body(&Redactor::new(&Policy::pass_through()).seal(Board::merged([], &update)));
        assert!(text.len() < 65_536 && text.contains("256 causes in 256 jobs"), "{}", text.len());
        assert_eq!(board(&text).unwrap().entries.len(), 256);
    }
}
