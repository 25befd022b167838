//! `hound models`

use anyhow::Context;
use hound_app::llm::{Choice, Settings, SettingsError, catalog};
use hound_app::render;
use serde_json::json;

use super::model_args::ProviderArgs;
use super::options::ConfigArgs;
use super::{Exit, Internal, console};

#[derive(clap::Args)]
pub struct Args {
    /// Ask the provider, and keep its list
    #[arg(long)]
    refresh: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    provider: ProviderArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let ((config, _), choice) = (args.config.load()?, Choice::from(args.provider));
    let settings = Settings::resolve(&choice, &config)?.ok_or(SettingsError::NoProvider("`hound models`"))?;
    let endpoint = settings.endpoint()?;
    let name = &endpoint.provider.name;
    let catalog = if args.refresh {
        let catalog =
            catalog::fetch(&endpoint).context(Internal(format!("cannot list the models of {name}")))?;
        if let Err(error) = catalog::save(&endpoint, &catalog) {
            console::warn(format_args!("the list is not kept: {error}"));
        }
        Some(catalog)
    } else {
        catalog::cached(&endpoint)
    };
    if catalog.is_none() {
        console::warn(format_args!("no list of the models of {name} is kept; add --refresh to fetch it"));
    }
    let (fetched_at, models) =
        catalog.map(|catalog| (Some(catalog.fetched_at), catalog.models)).unwrap_or_default();
    if args.json {
        console::print(&render::json(
            &json!({"provider": name, "fetched_at": fetched_at, "models": models}),
        ))?;
    } else {
        models.iter().try_for_each(console::say)?;
    }
    Ok(Exit::Success)
}
