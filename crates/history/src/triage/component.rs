//! The part of the project that a failure belongs to.

use globset::{Glob, GlobMatcher};
use hound_model::{Failure, in_checkout};

/// Path globs with their components. The first that fits wins.
#[derive(Default)]
pub struct Components(Vec<(GlobMatcher, String)>);

impl Components {
    pub fn new(globs: Vec<(String, String)>) -> Result<Self, globset::Error> {
        let compile = |(glob, name): (String, String)| {
            let glob = glob.trim_start_matches("./").trim_matches('/');
            Ok((Glob::new(glob)?.compile_matcher(), name))
        };
        globs.into_iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    /// The component of the first project file that has one, or else the first file's top directory.
    pub fn of(&self, failure: &Failure) -> Option<String> {
        let frames = failure.stacktrace.iter().filter(|it| !it.library).map(|it| (&it.repo_path, &it.file));
        let places = failure.location.iter().map(|it| (&it.repo_path, &it.file)).chain(frames);
        let places = places.chain(failure.failed_tests.iter().map(|test| (&test.repo_path, &test.file)));
        let files =
            places.flat_map(|(tracked, printed)| tracked.clone().into_iter().chain([in_checkout(printed)]));
        let files: Vec<_> = files.filter(|file| !file.is_empty()).collect();
        files.iter().find_map(|file| self.configured(file)).or_else(|| top_directory(files.first()?))
    }

    fn configured(&self, file: &str) -> Option<String> {
        let slashes = || file.match_indices('/').map(|(at, _)| at);
        // Where an absolute path's checkout begins is unknown, so every tail is tried.
        let starts: Vec<_> = if is_outside(file) { slashes().map(|at| at + 1).collect() } else { vec![0] };
        // A glob that names a directory covers the files in it.
        let ends: Vec<_> = slashes().chain([file.len()]).collect();
        let fits = |glob: &GlobMatcher| {
            starts
                .iter()
                .any(|&start| ends.iter().any(|&end| start < end && glob.is_match(&file[start..end])))
        };
        self.0.iter().find(|(glob, _)| fits(glob)).map(|(_, name)| name.clone())
    }
}

fn is_outside(file: &str) -> bool {
    file.starts_with(['/', '~']) || file.starts_with("..") || file.contains(":/")
}

fn top_directory(file: &str) -> Option<String> {
    file.split_once('/').filter(|_| !is_outside(file)).map(|(top, _)| top.to_owned())
}

#[cfg(test)]
mod tests {
    use hound_model::Location;

    use super::*;

    #[test]
    fn files_map_to_components_however_the_tool_wrote_their_paths() {
        let globs = [("src/billing/", "billing"), ("*.tf", "platform"), ("src/**", "core")];
        let components =
            Components::new(globs.map(|(glob, name)| (glob.into(), name.into())).into()).unwrap();
        let cases = [
            ("./src/billing/tax.py", Some("billing")),
            (r"D:\a\shop\shop\src\billing\tax.cs", Some("billing")),
            ("/builds/acme/shop/src/cart.py", Some("core")),
            ("infra/main.tf", Some("platform")),
            ("web/src/cart.ts", Some("web")),
            ("/home/runner/work/shop/shop/tests/test_cart.py", Some("tests")),
            ("/opt/tool/run.py", None),
            ("setup.py", None),
        ];
        for (file, expected) in cases {
            let location = Some(Location { file: file.into(), ..Location::default() });
            assert_eq!(
                components.of(&Failure { location, ..Failure::default() }).as_deref(),
                expected,
                "{file}"
            );
        }
    }
}
