//! The harnesses, and where each keeps its servers and skills.

use std::path::{Path, PathBuf};
use std::{env, fmt};

use anyhow::Context;
use hound_context::git;
use serde::Serialize;
use serde_json::{Value, json};

use super::merge::Syntax;
use super::{Content, Item};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Harness {
    Antigravity,
    Claude,
    Codex,
    Cursor,
    Hermes,
    Opencode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// For you, in every project
    Global,
    /// For everyone who checks out this repository
    Project,
}

pub struct Machine {
    home: PathBuf,
    /// The top of the repository, or else the working directory.
    project: PathBuf,
    /// This program, by a path that needs no `PATH`.
    hound: String,
}

impl Machine {
    pub fn detect() -> anyhow::Result<Self> {
        let home = env::home_dir().filter(|it| it.is_absolute()).context("cannot find the home directory")?;
        let here = env::current_dir().context("cannot find the working directory")?;
        let running =
            env::current_exe().and_then(|it| it.canonicalize()).context("cannot find this program")?;
        // A package manager's link outlasts the version that it leads to.
        let link = on_path("hound").filter(|it| it.canonicalize().is_ok_and(|it| it == running));
        let hound = link.unwrap_or(running).into_os_string().into_string().ok();
        let hound = hound.context("the path of this program is not UTF-8")?;
        Ok(Self { home, project: git::checkout_around(&here).unwrap_or(here), hound })
    }
}

impl Harness {
    /// The program or the folder that shows that it is installed.
    pub fn evidence(self, machine: &Machine) -> Option<PathBuf> {
        let programs: &[_] = match self {
            Self::Antigravity => &["antigravity", "agy"],
            Self::Claude => &["claude"],
            Self::Codex => &["codex"],
            Self::Cursor => &["cursor", "cursor-agent"],
            Self::Hermes => &["hermes"],
            Self::Opencode => &["opencode"],
        };
        let folder = || Some(self.folder(&machine.home)).filter(|it| it.is_dir());
        programs.iter().find_map(|name| on_path(name)).or_else(folder)
    }

    /// The user's own settings.
    fn folder(self, home: &Path) -> PathBuf {
        let moved = |variable, usual| directory_from(variable).unwrap_or_else(|| home.join(usual));
        match self {
            Self::Antigravity => {
                let (current, earlier) = (home.join(".gemini/config"), home.join(".gemini/antigravity"));
                if !current.is_dir() && earlier.is_dir() { earlier } else { current }
            }
            Self::Claude => moved("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => moved("CODEX_HOME", ".codex"),
            Self::Cursor => home.join(".cursor"),
            Self::Hermes => moved("HERMES_HOME", ".hermes"),
            Self::Opencode => moved("XDG_CONFIG_HOME", ".config").join("opencode"),
        }
    }

    /// The configuration file and the folder that holds `skills`.
    fn places(self, scope: Scope, Machine { home, project, .. }: &Machine) -> Option<(PathBuf, PathBuf)> {
        let own = self.folder(home);
        let opencode = |folder: &Path| {
            Some(folder.join("opencode.jsonc"))
                .filter(|it| it.exists())
                .unwrap_or_else(|| folder.join("opencode.json"))
        };
        Some(match (self, scope) {
            (Self::Antigravity, Scope::Global) => (own.join("mcp_config.json"), own),
            (Self::Antigravity, Scope::Project) => {
                (project.join(".agents/mcp_config.json"), project.join(".agents"))
            }
            (Self::Claude, Scope::Global) => {
                (directory_from("CLAUDE_CONFIG_DIR").as_ref().unwrap_or(home).join(".claude.json"), own)
            }
            (Self::Claude, Scope::Project) => (project.join(".mcp.json"), project.join(".claude")),
            (Self::Codex, Scope::Global) => (own.join("config.toml"), home.join(".agents")),
            (Self::Codex, Scope::Project) => (project.join(".codex/config.toml"), project.join(".agents")),
            (Self::Cursor, Scope::Global) => (own.join("mcp.json"), own),
            (Self::Cursor, Scope::Project) => (project.join(".cursor/mcp.json"), project.join(".cursor")),
            (Self::Hermes, Scope::Global) => (own.join("config.yaml"), own),
            (Self::Hermes, Scope::Project) => return None,
            (Self::Opencode, Scope::Global) => (opencode(&own), own),
            (Self::Opencode, Scope::Project) => (opencode(project), project.join(".opencode")),
        })
    }

    fn server(self, program: &str) -> (Syntax, &'static str, Value) {
        let plain = json!({ "command": program, "args": ["mcp"] });
        match self {
            Self::Antigravity => (Syntax::Json, "mcpServers", plain),
            Self::Claude => {
                (Syntax::Json, "mcpServers", json!({ "type": "stdio", "command": program, "args": ["mcp"] }))
            }
            Self::Codex => (Syntax::Toml, "mcp_servers", plain),
            Self::Cursor => {
                // Cursor need not start a server in the project, but it fills this in.
                let env = json!({ "HOUND_MCP_ROOTS": "${workspaceFolder}" });
                (
                    Syntax::Json,
                    "mcpServers",
                    json!({ "type": "stdio", "command": program, "args": ["mcp"], "env": env }),
                )
            }
            Self::Hermes => (Syntax::Yaml, "mcp_servers", plain),
            Self::Opencode => (Syntax::Json, "mcp", json!({ "type": "local", "command": [program, "mcp"] })),
        }
    }

    /// The server, then the skill. `None` if the harness has no such scope.
    pub fn items(self, scope: Scope, machine: &Machine) -> Option<[Item; 2]> {
        let (config, folder) = self.places(scope, machine)?;
        let is_global = scope == Scope::Global;
        // A project's file is for other machines too.
        let (syntax, key, entry) = self.server(if is_global { &machine.hound } else { "hound" });
        Some([
            Item { path: config, content: Content::Server { syntax, key, entry }, is_private: is_global },
            Item { path: folder.join("skills/hound/SKILL.md"), content: Content::Skill, is_private: false },
        ])
    }
}

impl fmt::Display for Harness {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

fn directory_from(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn on_path(program: &str) -> Option<PathBuf> {
    which::which_global(program).ok()
}
