//! The one table of what speaks for and against a candidate. Its sum ranks them, and its margin gives the confidence.
//!
//! The points are set by hand from what each signal means. Weights fitted to logs do not carry over to other
//! projects. `--explain` prints the names and the reasons.

macro_rules! signals {
    ($($signal:ident = $name:literal, $points:literal, $reason:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Signal { $($signal,)* }

        impl Signal {
            const TABLE: &[(Self, &str, i32, &str)] = &[$((Self::$signal, $name, $points, $reason),)*];
        }
    };
}

signals! {
    // What the message is. Each candidate has one of these.
    Certain = "certain", 100, "the tool always fails when it prints this";
    FailedTest = "failed_test", 80, "it tells of a failed test";
    Likely = "likely", 66, "this usually ends a command, though programs also log it and carry on";
    Possible = "possible", 42, "it reads like an error, but no rule knows the message";
    AboveVerdict = "above_verdict", 36, "a tool printed it just above its own count of failures";
    Faint = "faint", 25, "it is only a warning, only shown in red, or says only that a child process failed";
    LastOutput = "last_output", 22, "nothing here reads like an error; this is the last output before the failure";

    KnownTool = "known_tool", 3, "a rule knows this tool's message";
    BrokenMachine = "broken_machine", 20, "it tells of a fault of the machine, which breaks whatever runs on it";
    Flagged = "flagged", 8, "the runner marked it as an error";
    Red = "red", 4, "the tool printed it in red";
    Stack = "stack", 7, "a stack trace goes with it";

    // Where it stands, from the announcement of the failure or the end of its stream.
    Confirmed = "confirmed", 15, "the announcement of the failure agrees with it";
    VerdictAgrees = "verdict_agrees", 6, "the tool's closing verdict is of its kind";
    LastWords = "last_words", 24, "the failure follows at once";
    Within4 = "within_4_lines", 20, "the failure follows within 4 lines";
    Within10 = "within_10_lines", 14, "the failure follows within 10 lines";
    Within25 = "within_25_lines", 8, "the failure follows within 25 lines";
    Beyond80 = "beyond_80_lines", -6, "the command went on for more than 80 lines";
    Beyond400 = "beyond_400_lines", -12, "the command went on for more than 400 lines";
    Aftermath = "aftermath", -16, "it follows the announcement of an earlier failure";

    // What shows that it did no harm.
    InPassingRun = "in_passing_run", -60, "a passing run has this line too";
    SuitePassed = "suite_passed", -45, "a whole suite or build passed after it";
    PassFollows = "pass_follows", -30, "a passing verdict follows it";
    WorkWentOn = "work_went_on", -10, "other work went on after it";
    Tolerated = "tolerated", -40, "the next lines say that it was expected, or that the work goes on";
    Survived = "survived", -16, "the script let this command fail, and later work passed";

    // Its stream.
    StreamFailed = "stream_failed", 10, "its task, package or service announces a failure";
    QuietStream = "quiet_stream", -35, "its task, package or service passed, or ended without failing";
    AfterFailedChild = "after_failed_child", -30, "a program that this one ran had failed before it";

    // Its step.
    StepAllowedToFail = "step_allowed_to_fail", -45, "the job went on after its step";
    LaterStep = "later_step", -30, "an earlier step had failed";
    CleanUp = "clean_up", -80, "its step only cleans up";
    StepPassed = "step_passed", -60, "it is in a step that did not itself fail";
    StageBeforeLast = "stage_before_last", -10, "the job went on to another stage";
    EarlyStage = "early_stage", -25, "the job went on through several stages";
    CancelledForSibling = "cancelled_for_sibling", -70, "its job was cancelled, and another job failed";

    // Links, which hand the score of a notice on to what explains it.
    CapturedOutput = "captured_output", 0, "a child process printed it, and a test failed because that did";
    EarlierOutput = "earlier_output", 0, "it is the last error before a notice that a child process failed";
    Description = "description", 0, "it describes a failure that another line only names";
    OutageBefore = "outage_before", 0, "it is why a package could not be found";
    FirstOfItsSort = "first_of_its_sort", 0, "a tool's first error causes those after it";
}

impl Signal {
    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    pub fn points(self) -> i32 {
        Self::TABLE[self as usize].2
    }

    pub fn reason(self) -> &'static str {
        Self::TABLE[self as usize].3
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Signals(u64);

impl Signals {
    pub fn has(self, signal: Signal) -> bool {
        self.0 >> signal as u32 & 1 == 1
    }

    /// In the order of the table.
    pub fn iter(self) -> impl Iterator<Item = Signal> {
        Signal::TABLE.iter().map(|row| row.0).filter(move |&signal| self.has(signal))
    }

    pub fn points(self) -> i32 {
        self.iter().map(Signal::points).sum()
    }
}

impl Extend<Signal> for Signals {
    fn extend<I: IntoIterator<Item = Signal>>(&mut self, signals: I) {
        signals.into_iter().for_each(|signal| self.0 |= 1 << signal as u32);
    }
}
