//! The JSON of Jest and Vitest.

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::{Collector, problem, weight};
use super::istanbul;
use super::json::{ELEMENT, JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::limits::{PROBLEMS_PER_CASE, WAITING_BYTES};
use super::text;

const FILE_ERROR: &str = "Test suite failed to run";

#[derive(Default)]
pub struct Jest {
    file: File,
    unsuccessful: bool,
    interrupted: bool,
    /// Test files in all, and the counts of those that passed, failed and were skipped.
    files: u64,
    ended_files: Vec<u64>,
}

#[derive(Default)]
struct File {
    path: String,
    message: String,
    failed: bool,
    has_failed_case: bool,
    is_vitest: bool,
    /// The file's name comes after its tests.
    waiting: Vec<TestCase>,
    waiting_bytes: usize,
}

fn case_of(test: &Json) -> TestCase {
    let problems_in = |list: &str| test[list].items().iter().map(|message| problem(message.text())).collect();
    let mut problems: Vec<Problem> = problems_in("failureMessages");
    for (problem, details) in problems.iter_mut().zip(test["failureDetails"].items()) {
        let values = details["matcherResult"].or(details);
        (problem.expected, problem.actual) = (values["expected"].shown(), values["actual"].shown());
    }
    let outcome = match test["status"].str() {
        "passed" | "focused" => TestOutcome::Passed,
        "failed" => TestOutcome::Failed,
        "pending" | "skipped" | "todo" | "disabled" => TestOutcome::Skipped,
        _ => TestOutcome::Inconclusive,
    };
    let mut retries: Vec<Problem> = problems_in("retryReasons");
    if outcome == TestOutcome::Passed {
        // Vitest leaves the errors of earlier attempts on a test that passed in the end.
        retries.append(&mut problems);
    }
    let repeats = test["invocations"].count().unwrap_or(1).saturating_sub(1) as usize;
    retries.resize(retries.len().max(repeats.min(PROBLEMS_PER_CASE + 1)), Problem::default());
    TestCase {
        suite: test["ancestorTitles"].joined(" > "),
        name: test["title"].or(&test["fullName"]).text(),
        line: test["location"]["line"].position(),
        outcome,
        duration: text::millis(test["duration"].number()),
        problems,
        retries,
        ..TestCase::default()
    }
}

impl File {
    fn add(&mut self, case: TestCase, out: &mut Collector) {
        let failed = case.outcome.is_failure();
        self.has_failed_case |= failed;
        // Failed tests may use the last quarter of the room, since their names matter most.
        if self.waiting_bytes < if failed { WAITING_BYTES } else { WAITING_BYTES / 4 * 3 } {
            self.waiting_bytes += weight(&case);
            self.waiting.push(case);
        } else {
            out.warn("one file has too many tests to give each its file name");
            out.case(case);
        }
    }

    fn finish(self, out: &mut Collector) {
        for case in self.waiting {
            out.case(TestCase { file: self.path.clone(), ..case });
        }
        // Jest's message repeats the failed tests, and then gives an error of the file's own. Vitest's is only that.
        let own_error = match self.message.rfind(FILE_ERROR) {
            _ if !self.has_failed_case => Some(&*self.message),
            Some(at) => Some(&self.message[at..]),
            None => Some(&*self.message).filter(|message| self.is_vitest && !message.is_empty()),
        };
        if let Some(error) = own_error.filter(|_| self.failed) {
            let mut problem = problem(error.to_owned());
            if let Some((_, cause)) = problem.details.split_once(FILE_ERROR) {
                problem.message = text::first_line(cause).to_owned();
            }
            problem.location = text::location(self.path.clone(), None, None);
            out.suite_failure(&self.path, problem);
        }
    }
}

impl JsonReader for Jest {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        match (parent, key) {
            (ROOT, "testResults") => Route::Enter("files"),
            (ROOT, "numTotalTests") => Route::Take("total"),
            (ROOT, "numFailedTests") => Route::Take("failed"),
            (ROOT, "success") => Route::Take("success"),
            (ROOT, "wasInterrupted") => Route::Take("interrupted"),
            (ROOT, "numTotalTestSuites") => Route::Take("all files"),
            (ROOT, "numPassedTestSuites" | "numPendingTestSuites") => Route::Take("ended files"),
            (ROOT, "numFailedTestSuites") => Route::Take("failed files"),
            (ROOT, "numRuntimeErrorTestSuites") => Route::Take("broken files"),
            (ROOT, "coverageMap") => Route::Enter("coverage"),
            ("coverage", _) => Route::Take("covered file"),
            ("files", ELEMENT) => Route::Enter("file"),
            // The second of each pair is the name that a results processor sees.
            ("file", "assertionResults" | "testResults") => Route::Enter("tests"),
            ("file", "name" | "testFilePath") => Route::Take("path"),
            ("file", "message" | "failureMessage") => Route::Take("message"),
            ("file", "status" | "testExecError") => Route::Take("status"),
            ("tests", ELEMENT) => Route::Take("test"),
            _ => Route::Skip,
        }
    }

    fn take(&mut self, place: Place, value: Json, out: &mut Collector) {
        match place {
            "total" => out.declare(value.count(), None),
            "failed" => out.declare(None, value.count()),
            "success" => self.unsuccessful = value.is_false(),
            "interrupted" => self.interrupted = value.is_true(),
            "all files" => self.files = value.count().unwrap_or(0),
            "ended files" | "failed files" | "broken files" => {
                let count = value.count().unwrap_or(0);
                if place != "ended files" && count > 0 {
                    out.ended_badly("the runner counts failed test files");
                }
                if place != "broken files" {
                    self.ended_files.push(count);
                }
            }
            "covered file" => istanbul::add_file("", &value, out),
            "path" => self.file.path = value.text(),
            "message" => self.file.message = value.text(),
            "status" => self.file.failed |= value.str() == "failed" || !value.fields().is_empty(),
            _ => {
                // Only Vitest writes `meta`. Its "pending" test never got its turn, while Jest's was skipped.
                self.file.is_vitest = !value["meta"].is_null();
                if self.file.is_vitest && value["status"].str() == "pending" {
                    out.stopped_early("some tests did not run");
                }
                self.file.add(case_of(&value), out);
            }
        }
    }

    fn leave(&mut self, place: Place, out: &mut Collector) {
        match place {
            "file" => std::mem::take(&mut self.file).finish(out),
            ROOT => {
                if self.interrupted {
                    out.stopped_early("it was interrupted");
                } else if self.unsuccessful {
                    out.ended_badly("the runner reports that the run failed");
                }
                if let [passed, failed, skipped] = self.ended_files[..] {
                    let ended = passed.saturating_add(failed).saturating_add(skipped);
                    if ended < self.files {
                        out.stopped_early(&format!("{ended} of {} test files ran", self.files));
                    }
                }
            }
            _ => {}
        }
    }

    fn unused(&self) -> &'static [&'static str] {
        &["fnMap", "branchMap", "inputSourceMap"]
    }
}
