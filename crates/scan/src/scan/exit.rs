//! The exit code of the command that wrote a log, which outranks anything that the log says.

use hound_model::Kind;

use super::{Scan, Step, Stream, Verdict};
use crate::rules::{Role, Strength};

/// A timeout, SIGINT, SIGKILL, SIGSEGV and SIGTERM: the command did not choose to end.
const CUT_DOWN: [i32; 5] = [124, 130, 137, 139, 143];
/// A command that printed more lines than this after an error had got over it.
const OUTLIVED: u64 = 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandExit {
    pub command: String,
    pub code: i32,
}

impl Scan<'_> {
    /// Makes the log green for code 0. Otherwise its last step is the command, and has failed.
    pub fn conclude(&mut self, exit: &CommandExit) {
        // Any marks of a runner were only printed by the command.
        (self.runner, self.is_cut) = (None, false);
        if exit.code == 0 {
            self.verdict = Some(Verdict::Passed);
            return;
        }
        self.verdict = Some(Verdict::Failed);
        if self.steps.is_empty() {
            self.steps.push(Step::default());
        }
        let marked = self.steps.iter().rposition(|step| step.failed && !step.cleanup);
        let index = marked.unwrap_or(self.steps.len() - 1);
        let step = &mut self.steps[index];
        (step.failed, step.cleanup, step.exit_code) = (true, false, Some(exit.code));
        step.name.clone_from(&exit.command);
        if CUT_DOWN.contains(&exit.code) {
            step.streams.iter_mut().for_each(Stream::doubt_errors);
        }
    }
}

impl Stream<'_> {
    /// An error that programs also log and survive says less than such a code, unless it is a known one
    /// and came last.
    fn doubt_errors(&mut self) {
        let length = self.length + self.outlived_by;
        self.blocks.retain_mut(|block| {
            if block.role != Role::Cause || block.strength == Strength::Certain || block.condition.is_some() {
                return true;
            }
            if [block.rule, block.detail].into_iter().flatten().all(|rule| rule.kind == Kind::Unknown) {
                block.strength = block.strength.min(Strength::Possible);
            }
            length.saturating_sub(block.span.end) <= OUTLIVED
        });
    }
}
