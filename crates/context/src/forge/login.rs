//! The logins that `gh` and `glab` already have.
//!
//! Both programs answer with a token from the environment for whatever host they are asked about. A remote can name
//! any host, so they are asked without those variables, and give only what the user has stored for that host.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use hound_util::yaml;
use serde_json::Value;

use super::Forge;
use crate::config::variable;

const TOKEN_VARIABLES: [&str; 7] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "GITLAB_ACCESS_TOKEN",
    "OAUTH_TOKEN",
];

/// Not `Debug`: it holds the token.
pub struct Login {
    pub token: String,
    pub is_oauth: bool,
    /// Where `glab` was told that the API is.
    pub address: Option<String>,
}

/// `is_known` says that the host is this forge's for sure.
pub fn find(forge: Forge, host: &str, is_known: bool) -> Option<Login> {
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    if forge == Forge::GitHub {
        let stored =
            || text(&settings("GH_CONFIG_DIR", ["gh", "GitHub CLI"], "hosts.yml")?[host]["oauth_token"]);
        return Some(Login {
            token: ask("gh", &["auth", "token", "--hostname", host]).or_else(stored)?,
            is_oauth: false,
            address: None,
        });
    }
    let entry = || {
        settings("GLAB_CONFIG_DIR", ["glab-cli"; 2], "config.yml")
            .map_or(Value::Null, |mut all| all["hosts"][host].take())
    };
    let is_oauth = entry()["is_oauth2"] == true || entry()["is_oauth2"] == "true";
    if is_oauth {
        // Such a token lasts two hours, and `glab` renews it whenever it is used.
        ask("glab", &["auth", "status", "--hostname", host]);
    }
    let entry = entry();
    // For a host that it does not know, `glab` falls back on a token that is for all hosts.
    let in_keyring = || {
        (is_known || entry.is_object()).then(|| ask("glab", &["config", "get", "token", "--host", host]))?
    };
    let address = text(&entry["api_host"])
        .map(|api| format!("{}://{api}", entry["api_protocol"].as_str().unwrap_or("https")));
    Some(Login { token: text(&entry["token"]).or_else(in_keyring)?, is_oauth, address })
}

fn ask(program: &str, args: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    TOKEN_VARIABLES
        .iter()
        .fold(command.args(args).stdin(Stdio::null()), |command, name| command.env_remove(name));
    let output = command.output().ok().filter(|output| output.status.success())?;
    let answer = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    (!answer.is_empty() && answer.bytes().all(|byte| byte.is_ascii_graphic())).then_some(answer)
}

/// `folders` has the program's folder as Unix and as Windows name it.
fn settings(own_variable: &str, folders: [&str; 2], file: &str) -> Option<Value> {
    let under = |name: &str, path: &[&str]| {
        Some(path.iter().fold(PathBuf::from(variable(name)?), |all, part| all.join(part)))
    };
    let places = [
        under(own_variable, &[]),
        under("XDG_CONFIG_HOME", &[folders[0]]),
        under("HOME", &[".config", folders[0]]),
        under("HOME", &["Library", "Application Support", folders[0]]),
        under("APPDATA", &[folders[1]]),
        under("LOCALAPPDATA", &[folders[1]]),
    ];
    let text = places
        .into_iter()
        .flatten()
        .find_map(|folder| hound_ingest::read_text(&folder.join(file), 1).ok())?;
    // `glab` writes this tag before some tokens.
    yaml::parse::<Value>(&text.replace("!!null ", ""))
        .ok()
        .filter(|all| all.is_object() && !all["hosts"].is_string() && !all["hosts"].is_array())
}
