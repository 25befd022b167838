//! Gives a failure's location, frames and tests their tracked files.

use hound_model::{FailedTest, Failure};

use super::clues;
use super::outline::Definition;
use super::paths::{Mapper, Mention, is_same_code};
use super::snapshot::{Snapshot, Text, file_name};

/// Failed tests whose code is followed.
const MAX_TESTS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Where the failure points.
    Failing,
    Frame,
    Test,
    /// A file that the cause's lines name in passing.
    Named,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub path: String,
    /// In the file as it is now.
    pub line: Option<u32>,
    pub role: Role,
}

/// Whether the failure points at any file that could be the project's.
pub fn points_at_files(failure: &Failure) -> bool {
    let location = failure.location.iter().filter(|it| !hound_engine::frames::is_library_path(&it.file));
    location.count() > 0 || failure.stacktrace.iter().any(|frame| !frame.library)
}

/// Whether the log and the files share more than a name, as any two projects with a `src/lib.rs` do.
pub fn is_confirmed(failure: &Failure, snapshot: &Snapshot, places: &[Place]) -> bool {
    let root = snapshot.repository.root().to_string_lossy();
    let excerpt: Vec<_> = failure.excerpt.iter().map(|line| line.text.as_str()).collect();
    let functions =
        failure.stacktrace.iter().filter(|it| it.repo_path.is_some()).filter_map(|it| it.function.as_deref());
    let names: Vec<_> = functions.chain(failure.failed_tests.iter().map(|test| test.name.as_str())).collect();
    let agrees = |place: &Place| {
        let text = snapshot.text(&place.path).unwrap_or_default();
        let code = place.line.and_then(|line| text.line(line)).and_then(usable);
        code.is_some_and(|code| excerpt.iter().any(|line| line.contains(code)))
            || names.iter().any(|name| definition_of(name, &text).is_some())
    };
    excerpt.iter().any(|line| line.contains(&*root)) || places.iter().any(agrees)
}

/// Fills in `repo_path`, and returns the places that have one, most telling first.
pub fn locate(failure: &mut Failure, snapshot: &Snapshot, start: &str) -> Vec<Place> {
    complete_spaced_path(failure, snapshot, start);
    let excerpt: Vec<_> = failure.excerpt.iter().map(|line| line.text.as_str()).collect();
    let around =
        failure.step.iter().chain(&failure.rerun).chain(failure.failed_tests.iter().map(|test| &test.suite));
    let surroundings =
        around.map(String::as_str).chain(excerpt.iter().copied()).collect::<Vec<_>>().join("\n");
    let stream = failure.stream.clone().unwrap_or_default();
    let mapper = Mapper { snapshot, start, surroundings: &surroundings.replace('\\', "/"), stream: &stream };
    let place = |path: &str, mention: Mention, role| Place {
        path: path.to_owned(),
        line: current_line(snapshot, path, mention),
        role,
    };

    let mut places = Vec::new();
    let first_test = failure.failed_tests.first().map(|test| test.name.as_str());
    let location = failure.location.as_ref().map(|location| (location.file.as_str(), location.line));
    let mut of_location = None;
    for frame in &mut failure.stacktrace {
        let line = Some(frame.line).filter(|&line| line > 0);
        let is_location = location == Some((&frame.file, line));
        let code = usable(&frame.code).or_else(|| quoted_line(&excerpt, line.filter(|_| is_location)?));
        let mention =
            Mention { file: &frame.file, line, function: frame.function.as_deref().or(first_test), code };
        let path = if frame.library { mapper.map_installed(mention) } else { mapper.map(mention) };
        let found = path.map(|path| place(path, mention, Role::Frame));
        if is_location {
            of_location.get_or_insert(found.clone());
        }
        frame.repo_path = path.map(str::to_owned);
        frame.library &= path.is_none();
        places.extend(found);
    }
    if let Some(location) = &mut failure.location {
        let code = location.line.and_then(|line| quoted_line(&excerpt, line));
        let mention = Mention { file: &location.file, line: location.line, function: first_test, code };
        let found = of_location.unwrap_or_else(|| Some(place(mapper.map(mention)?, mention, Role::Failing)));
        location.repo_path = found.as_ref().map(|found| found.path.clone());
        if let Some(path) = location.repo_path.as_ref().filter(|path| location.file.ends_with(*path)) {
            failure.fix = failure.fix.replace(&format!("{}:", location.file), &format!("{path}:"));
        }
        places.splice(..0, found.map(|found| Place { role: Role::Failing, ..found }));
    }
    for (index, test) in failure.failed_tests.iter_mut().enumerate() {
        test.repo_path = match failure.location.as_ref().filter(|location| location.file == test.file) {
            Some(location) => location.repo_path.clone(),
            None => test_file(test, &mapper).map(str::to_owned),
        };
        let path = test.repo_path.clone().filter(|_| index < MAX_TESTS);
        places.extend(path.map(|path| Place {
            line: test_line(test, snapshot, &path),
            path,
            role: Role::Test,
        }));
    }
    // A file that was refused above must not come back without the line that ruled it out.
    let printed =
        failure.stacktrace.iter().map(|it| &it.file).chain(failure.location.iter().map(|it| &it.file));
    let judged: Vec<_> = printed.map(|file| file.replace('\\', "/")).collect();
    for file in
        clues::paths_in(&failure.message).into_iter().chain(excerpt.iter().flat_map(|it| clues::paths_in(it)))
    {
        let is_judged = judged.iter().any(|it| file_name(it) == file_name(&file.replace('\\', "/")));
        let mention = Mention { file, ..Mention::default() };
        let path = (!is_judged && !hound_engine::frames::is_library_path(file)).then(|| mapper.map(mention));
        places.extend(path.flatten().map(|path| place(path, mention, Role::Named)));
    }
    let mut seen = std::collections::HashSet::new();
    places.retain(|place| seen.insert((place.path.clone(), place.line)));
    places
}

/// In `my cart.c:3: error`, only the repository can say whether `my` is part of the path.
fn complete_spaced_path(failure: &mut Failure, snapshot: &Snapshot, start: &str) {
    const MAX_WORDS: usize = 3;
    let mapper = Mapper { snapshot, start, surroundings: "", stream: "" };
    let is_tracked = |file: &&str| mapper.map(Mention { file, ..Mention::default() }).is_some();
    let Some(location) = failure.location.as_mut().filter(|location| !location.file.is_empty()) else {
        return;
    };
    let whole = failure.excerpt.iter().find_map(|line| {
        let space = line.text.find(&format!(" {}", location.file))?;
        let starts = line.text[..space].rmatch_indices(' ').map(|(at, _)| at + 1).chain([0]).take(MAX_WORDS);
        starts
            .map(|start| &line.text[start..space + 1 + location.file.len()])
            .find(|file| !file.starts_with(' ') && is_tracked(file))
    });
    let Some(whole) = whole else { return };
    let printed = std::mem::replace(&mut location.file, whole.to_owned());
    for frame in failure.stacktrace.iter_mut().filter(|frame| frame.file == printed) {
        whole.clone_into(&mut frame.file);
    }
    for text in [&mut failure.summary, &mut failure.fix].into_iter().filter(|text| !text.contains(whole)) {
        *text = text.replace(&format!("{printed}:"), &format!("{whole}:"));
    }
}

/// Printed code can be compared with a file only if nothing was cut from it or hidden in it.
fn usable(code: &str) -> Option<&str> {
    let is_whole = !["...", "…", "REDACTED", "\u{fffd}"].iter().any(|mark| code.contains(mark));
    Some(code.trim()).filter(|code| is_whole && code.is_ascii() && code.contains(char::is_alphanumeric))
}

/// The source in a snippet's `41 | total += tax`.
fn quoted_line<'a>(excerpt: &[&'a str], line: u32) -> Option<&'a str> {
    excerpt.iter().find_map(|text| {
        let (number, code) = text.split_once('|')?;
        (number.trim_matches([' ', '>']).parse() == Ok(line)).then(|| usable(code))?
    })
}

/// The printed number, unless the printed code shows that the file has shifted since.
fn current_line(snapshot: &Snapshot, path: &str, mention: Mention) -> Option<u32> {
    let (line, Some((code, text))) = (mention.line?, mention.code.zip(snapshot.text(path))) else {
        return mention.line;
    };
    let same = (1..).zip(text.content.lines()).filter(|(_, own)| is_same_code(own, code));
    same.map(|(number, _): (u32, _)| number).min_by_key(|number| number.abs_diff(line))
}

/// Where no file is printed, a Python module or a JVM class names it.
fn test_file<'a>(test: &FailedTest, mapper: &Mapper<'a>) -> Option<&'a str> {
    let map = |file: &str| mapper.map(Mention { file, function: Some(&test.name), ..Mention::default() });
    if !test.file.is_empty() {
        return map(&test.file);
    }
    let class = test.suite.split('$').next()?.replace('.', "/");
    let module = class.rsplit_once('/').map(|(module, _)| format!("{module}.py"));
    let files = ["java", "kt", "scala", "py"].map(|extension| format!("{class}.{extension}"));
    files.iter().chain(&module).filter(|_| !class.is_empty()).find_map(|file| map(file))
}

fn test_line(test: &FailedTest, snapshot: &Snapshot, path: &str) -> Option<u32> {
    definition_of(&test.name, &*snapshot.text(path)?).map(|it| *it.lines.start()).or(test.line)
}

/// A printed name may have its module in front and its parameters behind.
pub fn definition_of<'a>(name: &str, text: &'a Text) -> Option<&'a Definition> {
    let last = name.split(['[', '(', '/']).next()?.rsplit([':', '.', '›', '>']).next()?.trim();
    text.definition(name).or_else(|| text.definition(last))
}
