//! `handoff`.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::Context;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args, _context: &Context) -> Result<ExitCode> {
    bail!("handoff is not built yet")
}
