//! The flags that choose a model and cap its use.

use anyhow::ensure;
use hound_app::llm::{Choice, Usd};

use super::options::between;

pub const HEADING: &str = "Language model";

/// Where a provider is. An empty value counts as none, since scripts pass unset variables so.
#[derive(clap::Args)]
pub struct ProviderArgs {
    /// The model's provider; `hound providers` lists them [default: llm.provider, $HOUND_API_PROVIDER, or none]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    provider: Option<String>,

    /// The provider's address, in place of its usual one
    #[arg(long, value_name = "URL", help_heading = HEADING)]
    base_url: Option<String>,

    /// The provider's key; other users of the machine can see a flag, so prefer a variable or the keyring
    #[arg(long, value_name = "KEY", help_heading = HEADING)]
    api_key: Option<String>,
}

impl From<ProviderArgs> for Choice {
    fn from(ProviderArgs { provider, base_url, api_key }: ProviderArgs) -> Self {
        Self { provider, base_url, api_key, ..Self::default() }
    }
}

/// Which models to ask, and how much to spend.
#[derive(clap::Args)]
pub struct ModelArgs {
    /// Call no model, whatever else is set
    #[arg(long, help_heading = HEADING)]
    offline: bool,

    #[command(flatten)]
    provider: ProviderArgs,

    /// The model to ask, as NAME or PROVIDER:NAME
    #[arg(long, value_name = "MODEL", help_heading = HEADING)]
    model: Vec<String>,

    /// Repeat a request this often after a passing fault [default: 3]
    #[arg(long, value_name = "N", value_parser = between::<u32>(0, 10), help_heading = HEADING)]
    max_retries: Option<u32>,

    /// Send at most this many requests, retries included
    #[arg(long, value_name = "N", help_heading = HEADING)]
    max_llm_calls: Option<u64>,

    /// Spend at most this much, at the prices in llm.pricing
    #[arg(long, value_name = "USD", value_parser = dollars, help_heading = HEADING)]
    max_cost_usd: Option<Usd>,
}

impl From<ModelArgs> for Choice {
    fn from(args: ModelArgs) -> Self {
        Self {
            offline: args.offline,
            models: args.model.into_iter().filter(|model| !model.trim().is_empty()).collect(),
            max_retries: args.max_retries,
            max_calls: args.max_llm_calls,
            max_cost: args.max_cost_usd,
            ..args.provider.into()
        }
    }
}

fn dollars(text: &str) -> anyhow::Result<Usd> {
    let dollars: f64 = text.parse()?;
    ensure!((0.0..=1e6).contains(&dollars), "must be from 0 to 1000000");
    Ok(Usd::from_dollars(dollars))
}
