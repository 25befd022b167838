//! Works out a run's leg from the CI job, the start of its log or report, and its path.

use hound_model::Leg;

/// Words that name a system, in a runner's image, a test runner's header or a file's name.
const SYSTEMS: [(&str, &[&str]); 3] = [
    ("linux", &["linux", "ubuntu"]),
    ("macos", &["macos", "mac", "osx", "darwin"]),
    ("windows", &["windows", "win32", "win64", "win"]),
];

/// What the start of an input says of where it was made.
pub fn of_header(start: &str) -> Leg {
    let after = |mark: &str| start.split_once(mark).map(|(_, rest)| rest.split_inclusive('\n'));
    let rest_of_line = |mark| Some(after(mark)?.next().filter(|line| line.ends_with('\n'))?.trim());
    let of_github = || system_in(after("##[group]Operating System")?.nth(1)?);
    let of_surefire = || system_in(rest_of_line("name=\"os.name\" value=\"")?.split('"').next()?);
    // `platform linux -- Python 3.12.1, pytest-8.3.2`
    let of_pytest = start.split_once(" -- Python ").and_then(|(before, after)| {
        let version: Vec<_> = after.split(['.', ',']).take(2).collect();
        Some((system_in(before.rsplit_once("platform ")?.1)?, format!("Python {}", version.join("."))))
    });
    let (of_pytest, runtime) = of_pytest.filter(|(_, runtime)| runtime.len() < 16).unzip();
    Leg {
        variables: String::new(),
        system: of_github().or(of_pytest).or_else(of_surefire).unwrap_or_default().to_owned(),
        title: rest_of_line("Complete job name: ").unwrap_or_default().to_owned(),
        runtime: runtime.unwrap_or_default(),
    }
}

/// The input's own word on its system comes first, since one job may gather the results of all legs.
pub fn of_run(header: Leg, path: &str, variables: &str) -> Leg {
    // Surefire names a file after its class.
    let mut names = path.rsplit(['/', '\\']).take(2).filter(|name| !name.starts_with("TEST-"));
    let system = system_in(&header.system)
        .or_else(|| names.find_map(system_in))
        .or_else(|| system_in(variables.split(' ').next()?));
    let system = system.unwrap_or_default().to_owned();
    Leg { variables: variables.to_owned(), system, ..header }
}

fn system_in(text: &str) -> Option<&'static str> {
    let mut words = text.split(|char: char| !char.is_ascii_alphanumeric()).map(str::to_ascii_lowercase);
    words
        .find_map(|word| SYSTEMS.iter().find(|(_, names)| names.contains(&&*word)).map(|(system, _)| *system))
}
