//! `install` and `uninstall`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::Context;
use crate::event::Host;
use crate::hosts::install::{Feature, Site};

#[derive(clap::Args)]
pub struct Args {
    hosts: Vec<Host>,
    #[arg(long, value_delimiter = ',')]
    with: Vec<Feature>,
}

pub fn install(args: &Args, context: &Context) -> Result<ExitCode> {
    for host in &args.hosts {
        Site::user(*host, &context.settings).install(args.with.clone())?;
        writeln!(context.out(), "{}: installed", host.name())?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall(args: &Args, context: &Context) -> Result<ExitCode> {
    for host in &args.hosts {
        Site::user(*host, &context.settings).uninstall()?;
    }
    Ok(ExitCode::SUCCESS)
}
