//! The versions of dependencies, tool chains, actions and images that a log mentions.

use std::collections::{BTreeMap, BTreeSet};

use super::prefix::{self, Prefix, Style};
use crate::rules::pattern::Lazy;

const MAX_NAMES: usize = 20_000;
const MAX_VERSIONS_OF_ONE: usize = 8;

/// Each captures `name` and `version`, as often as it matches a line that holds the text beside it.
const PACKAGES: [(&str, &str); 12] = [
    ("Successfully installed ", r" (?<name>[A-Za-z][\w.-]*)-(?<version>\d[\w.!+]*)"),
    ("Requirement already", r"^Requirement already satisfied: (?<name>[\w.-]+).* \((?<version>\d[\w.+]*)\)$"),
    // uv, pnpm and Bun; then Poetry, Composer and Bundler.
    ("+ ", r"^\+ (?<name>@?[\w./-]+)(?:==|@| )(?<version>\d+\.\d[\w.+-]*)(?: \(.*\))?$"),
    (
        "ing ",
        r"^(?:- |• )(?:Installing|Locking|Updating|Upgrading) (?<name>[\w./-]+) \((?:\S+ [-=]> )?v?(?<version>\d[^ )]*)\)",
    ),
    ("ing ", r"^(?:Using|Installing) (?<name>[a-z][\w.-]*) (?<version>\d+\.\d[\w.]*)(?: with native| \(|$)"),
    // The trees of Yarn and `npm ls`, and pytest's header.
    ("─", r"(?:─|┬) (?<name>@?[\w./-]+)@(?<version>\d+\.\d[\w.+-]*)(?: deduped)?$"),
    (", pytest-", r", (?<name>pytest|pluggy)-(?<version>\d[\w.]*)"),
    // Cargo, Go, Maven, then apt and apk.
    (" v", r"^(?:Compiling|Checking|Downloaded) (?<name>[\w-]+) v(?<version>\d\S*)$"),
    ("go: downloading ", r"^go: downloading (?<name>\S+) v(?<version>\d\S*)"),
    ("Download", r"Download(?:ed|ing)?[: ].*/(?<name>[\w.-]+)/(?<version>\d[\w.-]*)/[\w.-]+\.jar\b"),
    ("Setting up ", r"^Setting up (?<name>[a-z][\w.+-]*)(?::\w+)? \((?<version>[^)]+)\)"),
    (") Installing ", r"^\(\d+/\d+\) Installing (?<name>\S+) \((?<version>[^)]+)\)"),
];

/// Like [`PACKAGES`], for what the job runs on.
const PLATFORM: [(&str, &str); 12] = [
    // Actions, images and the runner.
    ("Download action", r"^Download action repository '(?<name>[^@']+)@[^']*' \(SHA:(?<version>\w{7})"),
    ("@sha256:", r"FROM (?<name>[^\s@]+)@sha256:(?<version>\w{12})"),
    (
        "Image Release: ",
        r"^Image Release: \S+/actions/(?<name>runner-images)/releases/tag/\w[\w-]*(?:%2F|/)(?<version>[\d.]+)",
    ),
    ("Image: ", r"^Image: (?<name>ubuntu|macos|windows)-(?<version>[\w.-]+)$"),
    ("Running with ", r"^Running with (?<name>gitlab-runner) (?<version>\d\S*)"),
    // Tool chains, as they and their set-up actions report themselves.
    ("Successfully set up ", r"^Successfully set up C?(?<name>\w+)(?: version)? \(?(?<version>\d[\w.]*)"),
    (
        ".",
        r"^(?:platform \w+ -- )?(?<name>Python|PHP|rustc|cargo|ruby|node|npm|yarn|pnpm|cmake|Gradle|Apache Maven|Terraform|Xcode|Elixir)(?::| version)? v?(?<version>\d+\.\d[\w.]*)",
    ),
    ("version ", r#"^(?<name>go|openjdk|java|git|Docker) version (?:go|")?(?<version>\d[\w.]*)"#),
    ("version ", r"^(?:\w+ )?(?<name>clang|Bundler|Composer) version (?<version>\d+\.\d[\w.]*)"),
    (") ", r"^(?<name>gcc|g\+\+|cc) \(.*\) (?<version>\d+\.\d[\w.]*)"),
    (".", r"^(?<name>pip|uv) (?<version>\d+\.\d[\w.]*)(?: from /| \(|$)"),
    ("compiler identification", r"compiler identification is (?<name>\w+) (?<version>\d[\w.]*)"),
];

#[derive(Debug, Clone, Default)]
pub struct Versions {
    /// By lower-case name, with `-` for `_`. A build may hold several versions of one package.
    pub by_name: BTreeMap<String, BTreeSet<String>>,
    /// The names of tool chains, actions and images.
    pub platform: BTreeSet<String>,
}

impl Versions {
    pub(super) fn read(&mut self, line: &[u8]) {
        const FORMS: usize = PACKAGES.len() + PLATFORM.len();
        static COMPILED: [Lazy; FORMS] = [const { Lazy::new() }; FORMS];
        let line = line.trim_ascii_start();
        let is_unnamed = |it: &Prefix| matches!(it.style, Style::Stamp | Style::Seconds | Style::Number(_));
        let bare =
            std::iter::successors(Some(line), |line| prefix::of(line).filter(is_unnamed).map(|it| it.rest));
        let line = bare.last().unwrap_or(line).trim_ascii_start();
        if !line.iter().any(u8::is_ascii_digit) {
            return;
        }
        for (index, ((hint, pattern), compiled)) in
            PACKAGES.iter().chain(&PLATFORM).zip(&COMPILED).enumerate()
        {
            let hinted = memchr::memmem::find(line, hint.as_bytes()).is_some();
            let Some(regex) = hinted.then(|| compiled.regex(pattern, line)).flatten() else { continue };
            for captures in regex.captures_iter(line) {
                let text = |name| Some(String::from_utf8_lossy(&line[captures.get_group_by_name(name)?]));
                if let Some((name, version)) = text("name").zip(text("version")) {
                    self.add(name.to_lowercase().replace('_', "-"), &version, index >= PACKAGES.len());
                }
            }
        }
    }

    fn add(&mut self, name: String, version: &str, is_platform: bool) {
        if self.by_name.len() < MAX_NAMES || self.by_name.contains_key(&name) {
            self.platform.extend(is_platform.then(|| name.clone()));
            let versions = self.by_name.entry(name).or_default();
            versions.extend((versions.len() < MAX_VERSIONS_OF_ONE).then(|| version.to_owned()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Versions;

    #[test]
    fn reads_each_installers_wording() {
        for (line, expected) in [
            (
                "Successfully installed typing-extensions-4.9.0 urllib3-2.2.1",
                "typing-extensions 4.9.0, urllib3 2.2.1",
            ),
            ("Requirement already satisfied: idna<4 in ./venv (from requests) (3.6)", "idna 3.6"),
            (" + urllib3==2.2.1", "urllib3 2.2.1"),
            ("+ @shop/ui 1.4.0 (2.0.0 is available)", "@shop/ui 1.4.0"),
            ("  - Upgrading psr/log (1.1.4 => 3.0.0): Extracting archive", "psr/log 3.0.0"),
            ("├─ debug@4.3.4", "debug 4.3.4"),
            ("│ └── ms@2.1.2", "ms 2.1.2"),
            (
                "platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0",
                "pluggy 1.7.0, pytest 9.2.0, python 3.11.7",
            ),
            ("gcc (Debian 12.2.0-14+deb12u1) 12.2.0", "gcc 12.2.0"),
            ("Debian clang version 14.0.6", "clang 14.0.6"),
            ("Composer version 2.5.5 2023-03-21 11:50:05", "composer 2.5.5"),
            ("uv 0.13.15 (x86_64-unknown-linux-gnu)", "uv 0.13.15"),
            ("Installing rack 3.0.8", "rack 3.0.8"),
            ("#9 4.12    Compiling serde v1.0.196", "serde 1.0.196"),
            ("go: downloading golang.org/x/net v0.21.0", "golang.org/x/net 0.21.0"),
            ("[INFO] Downloaded from central: https://m.example.com/a/gson/2.10/gson-2.10.jar", "gson 2.10"),
            ("Setting up libssl3:amd64 (3.0.2-0ubuntu1) ...", "libssl3 3.0.2-0ubuntu1"),
            ("(2/9) Installing musl (1.2.4-r2)", "musl 1.2.4-r2"),
            ("Download action repository 'actions/cache@v4' (SHA:0123abcd99)", "actions/cache 0123abc"),
            ("#4 [1/3] FROM example.com/node:20@sha256:0123456789abcdef", "example.com/node:20 0123456789ab"),
            (
                "Image Release: https://example.com/actions/runner-images/releases/tag/ubuntu24%2F20260105.1",
                "runner-images 20260105.1",
            ),
            ("Image: ubuntu-24.04", "ubuntu 24.04"),
            ("Running with gitlab-runner 17.1.0 (fe451d5a)", "gitlab-runner 17.1.0"),
            ("Successfully set up CPython (3.12.2)", "python 3.12.2"),
            ("rustc 1.77.0 (aedd173a2 2024-03-17)", "rustc 1.77.0"),
            ("go version go1.22.1 linux/amd64", "go 1.22.1"),
            ("-- The C compiler identification is GNU 12.2.0", "gnu 12.2.0"),
        ] {
            let mut versions = Versions::default();
            versions.read(line.as_bytes());
            let found = versions.by_name.iter().map(|(name, all)| format!("{name} {}", all.first().unwrap()));
            assert_eq!(found.collect::<Vec<_>>().join(", "), expected);
        }
    }
}
