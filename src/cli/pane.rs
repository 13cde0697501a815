//! `pane`.

use std::process::ExitCode;

use anyhow::Result;

use super::Context;
use crate::mux::{self, Edge, Placement, Switch, Width};

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = "toggle")]
    action: Switch,
    /// Columns, or a percentage such as 25% [default: 40]
    #[arg(long)]
    width: Option<Width>,
    /// Which side of the window [default: right]
    #[arg(long, ignore_case = true)]
    side: Option<Edge>,
    /// Only if tmux's @skill-audit-auto-open is on; the hook runs this
    #[arg(long, hide = true)]
    auto: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let placement = Placement { width: args.width, edge: args.side, auto: args.auto };
    mux::switch(args.action, placement, &context.settings)?;
    Ok(ExitCode::SUCCESS)
}
