//! Real Git repositories in a sandbox, and the logs of commands that really fail in them.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{Ran, Sandbox};

pub struct Repository<'a> {
    sandbox: &'a Sandbox,
    pub root: PathBuf,
    /// Gives each command a later date than the last.
    clock: Cell<u64>,
}

impl<'a> Repository<'a> {
    /// An empty repository on `main`, in the sandbox's folder `name`. `flags` go to `git init`.
    pub fn init(sandbox: &'a Sandbox, name: &str, flags: &[&str]) -> Self {
        let repository = Self::at(sandbox, name);
        repository.git(&[&["init", "--initial-branch=main"], flags].concat());
        repository
    }

    /// A folder of the sandbox that is a checkout, or is about to be one.
    pub fn at(sandbox: &'a Sandbox, name: &str) -> Self {
        fs::create_dir_all(sandbox.path(name)).unwrap();
        Self { sandbox, root: sandbox.path(name), clock: Cell::new(1_700_000_000) }
    }

    /// `flags` go to `git clone`, which works as it would over a network.
    pub fn clone_to(&self, name: &str, flags: &[&str]) -> Self {
        self.git(&["config", "uploadpack.allowFilter", "true"]);
        let (clone, url) = (Self::at(self.sandbox, name), format!("file://{}", self.root.display()));
        clone.git(&[&["clone"], flags, &[&url, "."]].concat());
        clone.clock.set(self.clock.get());
        clone
    }

    /// Runs Git with none of the machine's settings, and returns what it printed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut command = Command::new("git");
        command.args(args).current_dir(&self.root).env_clear().env("PATH", env!("PATH"));
        let date = format!("{} +0000", self.clock.replace(self.clock.get() + 60));
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [("NAME", "Test"), ("EMAIL", "test@example.com"), ("DATE", &date)] {
                command.env(format!("GIT_{role}_{field}"), value);
            }
        }
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        let ran = Ran::of(command, b"");
        assert_eq!(ran.code, 0, "git {args:?}: {ran:?}");
        ran.stdout.trim().to_owned()
    }

    pub fn write(&self, path: &str, content: &str) -> &Self {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.root.join(path), content).unwrap();
        self
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = fs::read_to_string(self.root.join(path)).unwrap();
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, &text.replace(old, new))
    }

    /// Commits every change, and returns the hash.
    pub fn commit(&self, summary: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message", summary]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn branch(&self, name: &str) {
        self.git(&["switch", "--create", name]);
    }

    /// Runs a shell command that must fail. Its output becomes the sandbox's `job.log`.
    #[track_caller]
    pub fn fail(&self, script: &str) {
        let log = File::create(self.sandbox.path("job.log")).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.root).stdout(log.try_clone().unwrap()).stderr(log);
        command
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("RUST_BACKTRACE", "0")
            .env("OUT", self.sandbox.path(""));
        assert!(!command.status().unwrap().success(), "{script} passed");
    }

    /// `hound analyze job.log FLAGS`, run in the checkout.
    pub fn hound(&self, flags: &[&str]) -> Command {
        let mut command = self.sandbox.command(&["analyze", "--offline", "--no-dedup"]);
        command.arg(self.sandbox.path("job.log")).arg("--output-dir").arg(self.sandbox.path("runs"));
        command.args(flags).current_dir(&self.root).env("PATH", env!("PATH"));
        command
    }

    /// `hound ARGS` in the checkout, with the tools that the tests themselves find. `$OUT` is the sandbox.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(args);
        let is_tools = |name: &str| {
            name == "PATH"
                || ["RUSTUP_", "CARGO_HOME", "HOUND_TEST_"].iter().any(|start| name.starts_with(start))
        };
        command
            .envs(std::env::vars().filter(|(name, _)| is_tools(name)))
            .env("OUT", self.sandbox.path(""))
            .current_dir(&self.root);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(args), b"")
    }

    /// The report of the last analysis in the checkout.
    pub fn last_report(&self) -> Value {
        self.run(&["report", "--format", "json"]).json()
    }

    pub fn report(&self, flags: &[&str]) -> Value {
        Ran::of(self.hound(&[&["--format", "json"], flags].concat()), b"").report()
    }
}

/// A project whose branch `feature` has a commit in its middle that makes `command` fail.
pub struct Broken<'a> {
    pub repository: Repository<'a>,
    pub culprit: String,
    pub command: &'static str,
}

const PYTHON_CART: &str = "\
from shop import tax


def subtotal(prices):
    return sum(prices)


def total(prices):
    amount = subtotal(prices)
    return amount + tax.due(amount)


def label(prices):
    return f\"{len(prices)} items\"
";
const PYTHON_TEST: &str = "\
import unittest

from shop import cart


class CartTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(cart.total([60, 40]), 120)
";
const RUST_MAIN: &str = "\
mod cart;

fn main() {
    println!(\"{}\", cart::label(2));
}

#[test]
fn adds_tax() {
    assert_eq!(cart::total(&[60, 40]), 120);
}
";
const RUST_CART: &str = "\
const RATE: u32 = 20;

pub fn total(prices: &[u32]) -> u32 {
    let amount: u32 = prices.iter().sum();
    amount + amount * RATE / 100
}

pub fn label(count: usize) -> String {
    format!(\"{count} items\")
}
";
const C_MAIN: &str = "\
#include <stdio.h>
#include \"cart.h\"

int main(void)
{
    printf(\"%d items\\n\", 2);
    return cart_total(60, 40) != 100;
}
";

impl<'a> Broken<'a> {
    pub const UNITTEST: &'static str = "python3 -m unittest tests.test_cart";

    /// A passing Python project on `main`.
    pub fn python_project(repository: &Repository) {
        repository.write("shop/__init__.py", "").write("shop/cart.py", PYTHON_CART);
        repository.write("shop/tax.py", "def due(amount):\n    return amount * 20 // 100\n");
        repository.write("tests/test_cart.py", PYTHON_TEST).write("docs/guide.md", "# Shop\n");
        repository.write(".github/CODEOWNERS", "* @shop/all\n/shop/ @shop/billing\n/tests/ @shop/qa\n");
        repository.commit("Start the shop");
    }

    /// An assertion fails, two calls away from the change.
    pub fn python(repository: Repository<'a>) -> Self {
        Self::python_project(&repository);
        let before = |it: &Repository| _ = it.replace("shop/cart.py", " items", " articles");
        let breaking = |it: &Repository| _ = it.replace("shop/tax.py", "20", "25");
        let after = |it: &Repository| _ = it.replace("shop/cart.py", "def total", "# With tax.\ndef total");
        Self::with(repository, [before, breaking, after], Self::UNITTEST)
    }

    /// A test panics, since a constant changed.
    pub fn rust(repository: Repository<'a>) -> Self {
        repository.write("src/main.rs", RUST_MAIN).write("src/cart.rs", RUST_CART).commit("Start the shop");
        let before = |it: &Repository| _ = it.replace("src/main.rs", "label(2)", "label(3)");
        let breaking = |it: &Repository| _ = it.replace("src/cart.rs", "= 20", "= 25");
        let after = |it: &Repository| _ = it.replace("src/cart.rs", " items", " articles");
        Self::with(
            repository,
            [before, breaking, after],
            "rustc --test src/main.rs -o \"$OUT/shop-test\" && \"$OUT/shop-test\"",
        )
    }

    /// A caller no longer compiles, since its function was renamed.
    pub fn c(repository: Repository<'a>) -> Self {
        repository.write("src/main.c", C_MAIN).write("src/cart.h", "int cart_total(int a, int b);\n");
        repository.write(
            "src/cart.c",
            "#include \"cart.h\"\n\nint cart_total(int a, int b)\n{\n    return a + b;\n}\n",
        );
        repository.commit("Start the shop");
        let before = |it: &Repository| _ = it.replace("src/main.c", "(60, 40)", "(70, 30)");
        let breaking = |it: &Repository| {
            it.replace("src/cart.c", "cart_total", "cart_sum").replace(
                "src/cart.h",
                "cart_total",
                "cart_sum",
            );
        };
        let after = |it: &Repository| _ = it.replace("src/main.c", " items", " articles");
        let command = "cc -Werror=implicit-function-declaration src/main.c src/cart.c -o \"$OUT/shop-c\" && \"$OUT/shop-c\"";
        Self::with(repository, [before, breaking, after], command)
    }

    fn with(repository: Repository<'a>, edits: [fn(&Repository); 3], command: &'static str) -> Self {
        repository.branch("feature");
        let mut commits = edits.into_iter().zip(["Prepare", "Break it", "Polish"]).map(|(edit, summary)| {
            edit(&repository);
            repository.commit(summary)
        });
        let (culprit, _) = (commits.nth(1).unwrap(), commits.next());
        repository.write("NEWS", "Better.\n").commit("Announce it");
        repository.fail(command);
        Self { repository, culprit, command }
    }
}
