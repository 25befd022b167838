//! Settings from `.hound.yml` and the user's own file. See `docs/cli.md#configuration`.

mod edit;
mod file;
mod keys;
mod locate;
pub mod rule_files;
mod variables;

use hound_model::{Kind, Severity, SourceClass};
use hound_redact::{PatternError, Policy, SHORTEST_CREDENTIAL, secret_values};
use serde_json::{Value, json};

pub use edit::put as put_in_yaml;
pub use edit::set;
pub use file::{ConfigError, ConfigFile, Origin};
pub use locate::{FILE_NAME, Project, WORKSPACE, user_directory};
pub use variables::{own_variable, variable};

use file::Setting;
use keys::Shape;

/// What `hound init` writes.
pub const TEMPLATE: &str = include_str!("template.yml");

#[derive(Debug, Default)]
pub struct Config {
    /// The one that wins comes first.
    pub files: Vec<ConfigFile>,
}

impl Config {
    /// Reads `explicit`, or else the project's file, and beneath it the user's own.
    pub fn load(explicit: Option<&std::path::Path>, project: &Project) -> Result<Self, ConfigError> {
        let first = match explicit {
            Some(path) => Some((path.to_owned(), Origin::Explicit)),
            None => project.config_file().map(|path| (path, Origin::Discovered)),
        };
        Self::over_user_file(first)
    }

    /// Reads `path` with no more trust than a project's own file gets.
    pub fn load_untrusted(path: &std::path::Path) -> Result<Self, ConfigError> {
        Self::over_user_file(Some((path.to_owned(), Origin::Discovered)))
    }

    fn over_user_file(first: Option<(std::path::PathBuf, Origin)>) -> Result<Self, ConfigError> {
        let user = locate::user_file().filter(|path| path.exists()).map(|path| (path, Origin::User));
        let files = first.into_iter().chain(user).map(|(path, origin)| ConfigFile::load(&path, origin));
        Ok(Self { files: files.collect::<Result<_, _>>()? })
    }

    /// Everything that the user should hear about, unknown keys first.
    pub fn warnings(&self) -> Vec<String> {
        self.files.iter().flat_map(|file| file.unknown.iter().cloned().chain(file.notes())).collect()
    }

    /// `None` when no file says.
    pub fn redact(&self) -> Option<bool> {
        self.flag("redact.enabled")
    }

    /// Masks all that [`Self::redaction_over`] does, and the secrets in the environment.
    pub fn redaction_policy(&self) -> Result<Policy, PatternError> {
        self.redaction_over(Policy::of_environment())
    }

    /// Adds the patterns of every file, and the credentials that the files hold.
    pub fn redaction_over(&self, base: Policy) -> Result<Policy, PatternError> {
        let hidden = self.settings().filter(|it| it.key.shape == Shape::Secret);
        let credentials = hidden.flat_map(|it| match it.text() {
            location if it.key.path == "state.location" => secret_values([("URL", location)]),
            address if address.contains("://") => secret_values([(it.key.path, address)]),
            text => Vec::from_iter(Some(text).filter(|it| it.len() >= SHORTEST_CREDENTIAL)),
        });
        base.with_values(credentials).with_patterns(self.patterns())
    }

    /// Every file's choice, the one that wins first.
    pub fn source_classes(&self) -> impl Iterator<Item = SourceClass> {
        self.all("trust.source_class").filter_map(|it| serde_json::from_value(it.value.clone()).ok())
    }

    /// Path globs and the component that each names, in the order in which they are tried.
    pub fn components(&self) -> Vec<(String, String)> {
        self.all("components.*").map(|it| (it.path[1].clone(), it.text())).collect()
    }

    /// The severity that `policy.severity_overrides` gives a kind in an environment, or under `default`.
    pub fn severity_override(&self, environment: &str, kind: Kind) -> Option<Severity> {
        let find = |environment: &str| {
            self.all("policy.severity_overrides.*.*")
                .find(|it| it.path[2].eq_ignore_ascii_case(environment) && it.path[3] == kind.as_str())
        };
        serde_json::from_value(find(environment).or_else(|| find("default"))?.value.clone()).ok()
    }

    /// A path or a URL.
    pub fn state_location(&self) -> Option<String> {
        let keys = ["state.location", "dedup.state_file", "dedup.path"];
        self.settings().find(|it| keys.contains(&it.key.path)).map(Setting::text)
    }

    pub fn base_branch(&self) -> Option<String> {
        self.text("state.base_branch")
    }

    pub fn number(&self, key: &'static str) -> Option<f64> {
        self.all(key).find_map(|it| it.value.as_f64())
    }

    pub fn text(&self, key: &'static str) -> Option<String> {
        self.all(key).next().map(Setting::text)
    }

    /// The first of these keys and variables that is set to something, with its name. Only a key has a dot.
    pub fn first_of(&self, names: &[&'static str]) -> Option<(&'static str, String)> {
        let value = |name: &'static str| match name.contains('.') {
            true => self.text(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()),
            false => variable(name),
        };
        names.iter().find_map(|&name| Some((name, value(name)?)))
    }

    pub fn flag(&self, key: &'static str) -> Option<bool> {
        self.all(key).find_map(|it| it.value.as_bool())
    }

    pub fn list(&self, key: &'static str) -> Option<Vec<String>> {
        self.all(key).find_map(|it| serde_json::from_value(it.value.clone()).ok())
    }

    /// The value of a key such as `runbooks.*`, with `name` in place of the star.
    pub fn named(&self, key: &'static str, name: &str) -> Option<&Value> {
        let star = key.split('.').position(|part| part == "*")?;
        self.all(key).find(|it| it.path[star] == name).map(|it| &it.value)
    }

    /// Each name under a key that ends in a star, with the text that wins.
    pub fn entries(&self, key: &'static str) -> Vec<(String, String)> {
        let mut seen = std::collections::HashSet::new();
        let named = self.all(key).filter_map(|it| Some((it.path.last()?.clone(), it.text())));
        named.filter(|(name, _)| seen.insert(name.clone())).collect()
    }

    /// The files merged into one document, with secrets hidden.
    pub fn shown(&self) -> Value {
        let mut document = json!({
            "version": keys::VERSION,
            "redact": { "enabled": true, "patterns": self.patterns().collect::<Vec<_>>() },
        });
        let settings: Vec<_> =
            self.settings().filter(|it| !matches!(it.key.shape, Shape::Patterns | Shape::Version)).collect();
        for setting in &settings {
            let winner = settings.iter().find(|other| other.path == setting.path).unwrap_or(setting);
            let hidden = winner.key.shape == Shape::Secret;
            *slot(&mut document, &setting.path) = if hidden { json!("(set)") } else { winner.value.clone() };
        }
        document
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.all("redact.patterns").filter_map(|it| it.value.as_array()).flatten().filter_map(Value::as_str)
    }

    fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.files.iter().flat_map(|file| &file.settings)
    }

    fn all(&self, key: &'static str) -> impl Iterator<Item = &Setting> {
        self.settings().filter(move |setting| setting.key.path == key)
    }
}

/// The value at `path`, with mappings made on the way there.
fn slot<'a>(document: &'a mut Value, path: &[String]) -> &'a mut Value {
    path.iter().fold(document, |node, name| {
        if !node.is_object() {
            *node = json!({});
        }
        &mut node[name]
    })
}
