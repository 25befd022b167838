//! Which report files are parts of one test run, and whether any test ran in it.
//!
//! A report in which no test ran is no pass. But many runners write a file for each class, project or spec,
//! and one of those is often empty or all skipped. So the question is put to the run, not to the file.

use std::collections::{HashMap, HashSet};

use hound_model::Completion;

use super::report_file::ReportPart;
use crate::Part;

/// Ways of writing one run as many files.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Layout<'a> {
    /// Surefire, Gradle and Ant: a folder for each module, with a file for each class.
    Classes,
    /// `dotnet test`: a file for each project.
    Projects,
    /// Cypress, through mocha-junit-reporter's `[hash]`: a file for each spec, in this folder.
    Specs(&'a str),
}

pub fn folder_and_name(path: &str) -> (&str, &str) {
    path.rsplit_once(['/', '\\']).unwrap_or(("", path))
}

/// The folder of a `TEST-class.xml` file.
pub fn class_folder(path: &str) -> Option<&str> {
    let (folder, name) = folder_and_name(path);
    name.starts_with("TEST-").then_some(folder)
}

fn layout(report: &ReportPart) -> Option<Layout<'_>> {
    const HASH_DIGITS: usize = 32;
    let (folder, name) = folder_and_name(&report.source.path);
    let has_hash = name.split(|c: char| !c.is_ascii_hexdigit()).any(|digits| digits.len() == HASH_DIGITS);
    match report.file.format {
        _ if class_folder(&report.source.path).is_some() => Some(Layout::Classes),
        "trx" => Some(Layout::Projects),
        _ => has_hash.then_some(Layout::Specs(folder)),
    }
}

/// A whole test report that has neither a result nor a failure.
fn is_idle(report: &ReportPart) -> bool {
    report.completion == Completion::Unknown
        && report.file.tests.as_ref().is_some_and(|tests| tests.failures() == 0)
}

pub fn reports(parts: &[Part]) -> impl Iterator<Item = &ReportPart> + Clone {
    parts.iter().filter_map(|part| match part {
        Part::Report(report) => Some(&**report),
        Part::Log(..) => None,
    })
}

/// Makes a module, project or spec in which no test ran part of one in which some did.
pub fn attach_idle_parts(parts: &mut [Part]) {
    let busy = reports(parts).filter(|report| report.file.tests.is_some() && !is_idle(report));
    let busy_bundles: HashSet<_> = busy.clone().map(|report| &report.bundle).collect();
    let mut hosts = HashMap::new();
    for report in busy {
        hosts.entry(layout(report)).or_insert(&report.bundle);
    }
    let idle = reports(parts).filter(|report| is_idle(report) && !busy_bundles.contains(&report.bundle));
    let moves: HashMap<String, String> = idle
        .filter_map(|report| Some((report.bundle.clone(), hosts.get(&Some(layout(report)?))?.to_string())))
        .collect();
    for part in parts {
        if let Part::Report(report) = part
            && let Some(host) = moves.get(&report.bundle)
        {
            report.bundle.clone_from(host);
        }
    }
}

/// Marks the reports of a run as unfinished if they are of tests, and none of those ran.
pub fn check_that_tests_ran(reports: &mut [ReportPart]) {
    let mut of_tests: Vec<_> = reports.iter_mut().filter(|report| report.file.tests.is_some()).collect();
    if of_tests.iter().all(|report| is_idle(report))
        && let Some(first) = of_tests.first_mut()
    {
        first.completion = Completion::Unfinished;
        first.source.warnings.insert(0, "no test ran".to_owned());
    }
}
