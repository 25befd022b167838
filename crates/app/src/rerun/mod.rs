//! Narrows the command that really ran to the failure. It never invents one.
//!
//! The launcher, the flags and the folder stay, and only the selection of tests or files is replaced:
//!
//! ```text
//! uv run pytest -q --cov src tests     uv run pytest -q --cov src tests/test_cart.py::test_total
//! npm test    (its script is `jest`)   npm test -- -t '^(cart adds tax)$' 'src/cart\.test\.js'
//! make check                           make check, since nothing shows what that runs
//! ```

mod arguments;
mod invocation;
mod listing;
mod selection;

use std::path::Path;

use hound_model::{FailedTest, Failure};

pub use invocation::Invocation;

use crate::capture::CommandLine;

/// With more, a command is too long to read.
const MOST_SHOWN_TESTS: usize = 5;

/// Gives the failure, and each of its others, a command that repeats it. `wrapped` is the command line that
/// `hound log` stored, and `folder` is where the package's scripts are looked up.
pub fn suggest(failure: &mut Failure, wrapped: Option<&str>, folder: Option<&Path>) {
    let elsewhere: Vec<_> = failure.others.iter().flat_map(|other| other.failed_tests.clone()).collect();
    let own: Vec<_> = failure.failed_tests.iter().filter(|test| !elsewhere.contains(test)).cloned().collect();
    for other in &mut failure.others {
        other.rerun = of(other, &other.failed_tests, wrapped, folder).or(other.rerun.take());
    }
    failure.rerun = of(failure, &own, wrapped, folder).or(failure.rerun.take());
}

/// None if it is not known what ran.
fn of(
    failure: &Failure,
    tests: &[FailedTest],
    wrapped: Option<&str>,
    folder: Option<&Path>,
) -> Option<String> {
    let script = wrapped.or(failure.command.as_deref())?;
    let invocation = match wrapped {
        Some(line) => Invocation::of(&shlex::split(line)?, folder),
        None => Invocation::of_script(script, folder),
    };
    let narrowed = invocation.and_then(|invocation| {
        let words = match &failure.location {
            Some(place) if tests.is_empty() => invocation.of_file(&place.file),
            _ => invocation.of_tests(&tests[..tests.len().min(MOST_SHOWN_TESTS)]),
        }?;
        Some(if wrapped.is_some() { CommandLine(words).to_string() } else { words.last()?.clone() })
    });
    narrowed.or_else(|| (!script.contains('\n')).then(|| script.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(file: &str, suite: &str, name: &str) -> FailedTest {
        FailedTest { file: file.into(), suite: suite.into(), name: name.into(), ..FailedTest::default() }
    }

    #[test]
    fn the_launcher_and_the_flags_stay() {
        let python = test("tests/test_cart.py", "TestCart", "test_total[a b]");
        let script = test("src/cart.test.js", "cart › total", "adds (20%)");
        let class = test("", "shop.CartTest", "addsTax");
        for (command, test, expected) in [
            (
                "uv run pytest -q --cov tests other tests",
                &python,
                "uv run pytest -q --cov tests 'tests/test_cart.py::TestCart::test_total[a b]'",
            ),
            (
                "npx jest --ci src",
                &script,
                r"npx jest --ci -t '^(cart total adds \(20%\))$' 'src/cart\.test\.js'",
            ),
            (
                "go test -race -run Old ./...",
                &test("cart_test.go", "", "TestTotal/a+b"),
                r"go test -v -count=1 -run '^TestTotal$/^a\+b$' -race ./...",
            ),
            (
                "cargo test --all-features -- --nocapture",
                &test("", "", "eu::fee"),
                "cargo test --all-features -- --nocapture --exact eu::fee",
            ),
            (
                "./mvnw -B verify -Pci",
                &class,
                "./mvnw -B verify -Pci '-Dtest=shop.CartTest#addsTax' -Dsurefire.failIfNoSpecifiedTests=false",
            ),
            (
                "./gradlew :cart:test --info",
                &class,
                "./gradlew :cart:test --tests shop.CartTest.addsTax --info",
            ),
            (
                "dotnet test -c Release",
                &class,
                "dotnet test -c Release --filter FullyQualifiedName=shop.CartTest.addsTax",
            ),
            (
                "bash -ec 'cd api && pytest'",
                &python,
                r"bash -ec 'cd api && pytest '\''tests/test_cart.py::TestCart::test_total[a b]'\'''",
            ),
            ("make check", &python, "make check"),
            ("sh -c 'pytest | tee log'", &python, "sh -c 'pytest | tee log'"),
        ] {
            let mut failure = Failure { failed_tests: vec![test.clone()], ..Failure::default() };
            suggest(&mut failure, Some(command), None);
            assert_eq!(failure.rerun.unwrap(), expected);
        }
    }

    #[test]
    fn a_linter_keeps_the_flags_that_stop_it_from_editing() {
        let location = Some(hound_model::Location { file: "shop/cart.py".into(), ..Default::default() });
        let command = Some("pip install ruff\ncd api\nruff check --no-fix .".to_owned());
        let mut failure = Failure { location, command, ..Failure::default() };
        suggest(&mut failure, None, None);
        assert_eq!(failure.rerun.unwrap(), "cd api && ruff check --no-fix shop/cart.py");
    }
}
