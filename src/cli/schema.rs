//! `hound schema`

use hound_app::render;

use super::{Exit, console};

pub fn run() -> anyhow::Result<Exit> {
    console::print(render::SCHEMA)?;
    Ok(Exit::Success)
}
