//! `install` and `uninstall`.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::Context;

#[derive(clap::Args)]
pub struct Args {}

pub fn install(_args: &Args, _context: &Context) -> Result<ExitCode> {
    bail!("install is not built yet")
}

pub fn uninstall(_args: &Args, _context: &Context) -> Result<ExitCode> {
    bail!("uninstall is not built yet")
}
