//! Takes the old selection out of a tool's arguments.

/// Their value may be a folder or a file of the tests, and selects nothing.
const TAKE_A_PATH: [&str; 20] = [
    "--cov",
    "--rootdir",
    "--confcutdir",
    "--basetemp",
    "--ignore",
    "--ignore-glob",
    "--deselect",
    "-c",
    "--config",
    "--root",
    "--roots",
    "--rootDir",
    "--dir",
    "--require",
    "--import",
    "-r",
    "-I",
    "--exclude",
    "--extend-exclude",
    "--default-path",
];

/// Without the files, folders and test ids that say what to run. `files` are those that are wanted instead.
///
/// A word after a flag may be that flag's value. It goes only if it leads to one of `files`, or if the flag is a
/// common switch such as `-q`.
pub fn without_paths(arguments: &[String], files: &[&str]) -> Vec<String> {
    let leads_there = |word: &str| {
        let start =
            word.split(['*', ':']).next().unwrap_or_default().trim_start_matches("./").trim_end_matches('/');
        let holds = |file: &&str| {
            file.trim_start_matches("./")
                .strip_prefix(start)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        ["", "."].contains(&start) || word.contains("::") || files.iter().any(holds)
    };
    let is_switch =
        |flag: &str| flag.contains('=') || flag[1..].chars().all(|letter| "qvxs".contains(letter));
    let selects = |at: usize| {
        let flag = at
            .checked_sub(1)
            .map(|before| arguments[before].as_str())
            .filter(|before| before.starts_with('-'));
        !arguments[at].starts_with('-')
            && flag.is_none_or(|flag| {
                !TAKE_A_PATH.contains(&flag) && (is_switch(flag) || leads_there(&arguments[at]))
            })
    };
    (0..arguments.len()).filter(|&at| !selects(at)).map(|at| arguments[at].clone()).collect()
}

/// Without these flags and their values.
pub fn without_flags(arguments: &[String], flags: &[&str]) -> Vec<String> {
    let is_one = |word: &str| flags.contains(&word.split('=').next().unwrap_or_default());
    let is_value = |at: usize| at > 0 && flags.contains(&arguments[at - 1].as_str());
    (0..arguments.len())
        .filter(|&at| !is_one(&arguments[at]) && !is_value(at))
        .map(|at| arguments[at].clone())
        .collect()
}
