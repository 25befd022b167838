//! `hound providers`

use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::{Context, ensure};
use hound_app::llm::key;
use hound_app::llm::provider::{self, Provider};
use hound_app::render;
use serde_json::json;

use super::{Exit, Internal, console};

const MAX_KEY_BYTES: u64 = 8192;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Read an API key from standard input, and keep it in the system's keyring
    SetKey {
        /// As `hound providers` lists it
        provider: String,
    },
    /// Remove an API key from the system's keyring
    RemoveKey {
        /// As `hound providers` lists it
        provider: String,
    },
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let providers = provider::all()?;
    match args.command {
        None => list(&providers, args.json)?,
        Some(Command::SetKey { provider }) => set_key(provider::find(&providers, &provider)?)?,
        Some(Command::RemoveKey { provider }) => {
            let name = &provider::find(&providers, &provider)?.name;
            let removed = key::remove(name).context(Internal(format!("cannot remove the key of {name}")))?;
            ensure!(removed, "the keyring has no key for {name}");
            console::say(format_args!("removed the key of {name} from the keyring"))?;
        }
    }
    Ok(Exit::Success)
}

fn list(providers: &[Provider], json: bool) -> anyhow::Result<()> {
    if json {
        let row = |it: &Provider| {
            json!({
                "name": it.name,
                "base_url": it.base_url,
                "built_in": it.built_in,
                "env_api_key": it.key_variable(),
            "env_model": format!("{}_MODEL", it.prefix),
                "key_source": it.key().source(),
            })
        };
        return console::print(&render::json(&providers.iter().map(row).collect::<Vec<_>>()));
    }
    let row = |it: &Provider| {
        let url = it.base_url.clone().unwrap_or_else(|| format!("${}_BASE_URL", it.prefix));
        let key = match it.key().source() {
            Some(source) => format!("set, in {source}"),
            None => format!("none in {}", it.key_variable()),
        };
        [it.name.clone(), url, key]
    };
    console::print(&render::table(["PROVIDER", "BASE URL", "KEY"], providers.iter().map(row)))
}

fn set_key(provider: &Provider) -> anyhow::Result<()> {
    let name = &provider.name;
    let typed = if io::stdin().is_terminal() {
        write!(io::stderr(), "API key of {name}: ")?;
        without_echo(read_line)?
    } else {
        read_line()?
    };
    ensure!(typed.len() < MAX_KEY_BYTES as usize, "the key is longer than {MAX_KEY_BYTES} bytes");
    ensure!(key::is_well_formed(typed.trim()), "standard input must hold the key: one word of ASCII");
    let advice = format!("cannot keep the key, so set {} instead", provider.key_variable());
    key::store(name, typed.trim()).context(Internal(advice))?;
    console::say(format_args!("the key of {name} is in the keyring"))
}

fn read_line() -> io::Result<String> {
    let mut line = String::new();
    io::stdin().lock().take(MAX_KEY_BYTES).read_line(&mut line).map(|_| line)
}

#[cfg(unix)]
fn without_echo(read: fn() -> io::Result<String>) -> io::Result<String> {
    use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

    let usual = tcgetattr(io::stdin())?;
    let mut silent = usual.clone();
    silent.local_flags.remove(LocalFlags::ECHO);
    silent.local_flags.insert(LocalFlags::ECHONL);
    tcsetattr(io::stdin(), SetArg::TCSANOW, &silent)?;
    let line = read();
    tcsetattr(io::stdin(), SetArg::TCSANOW, &usual)?;
    line
}

#[cfg(not(unix))]
fn without_echo(_: fn() -> io::Result<String>) -> io::Result<String> {
    Err(io::Error::other("pipe the key in, since this terminal would show it"))
}
