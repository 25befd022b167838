//! `hound doctor`

use hound_app::doctor::{Check, examine};
use hound_app::render;

use super::options::DEFAULT_OUTPUT_DIR;
use super::state_args::StateArgs;
use super::{Exit, console};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    state: StateArgs,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let StateArgs { runs, config, .. } = &args.state;
    let output_dir = runs.output_dir.as_deref().unwrap_or(DEFAULT_OUTPUT_DIR.as_ref());
    let report = examine(config.load().map(|(config, _)| config), config.project(), output_dir, |config| {
        args.state.resolve(config)
    });
    if args.json {
        console::print(&render::json(&report))?;
    } else {
        for Check { name, ok, detail } in &report.checks {
            console::say(format_args!("{} {name:8}{detail}", if *ok { '✓' } else { '✗' }))?;
        }
    }
    Ok(if report.ok { Exit::Success } else { Exit::BadInput })
}
