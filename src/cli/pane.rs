//! `pane`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::Context;
use crate::error::hinted;
use crate::mux::{self, Placement, Side, Switch, Width};

#[derive(clap::Args)]
pub struct Args {
    /// What to do with this window's side pane
    #[arg(default_value = "toggle")]
    action: Action,
    /// Columns, or a percentage such as 25% [default: 40]
    #[arg(long)]
    width: Option<Width>,
    /// Which side of the window [default: right]
    #[arg(long, ignore_case = true)]
    side: Option<Side>,
    /// Start on the board of all sessions
    #[arg(long)]
    all: bool,
    /// Only if tmux's @skill-audit-auto-open is on; the hook runs this
    #[arg(long, hide = true)]
    auto: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    Open,
    Close,
    Toggle,
    /// Say whether it is open; exit 1 if not
    Status,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let (settings, mux) = (&context.settings, mux::current(&context.settings));
    let switch = match args.action {
        Action::Open => Switch::Open,
        Action::Close => Switch::Close,
        Action::Toggle => Switch::Toggle,
        Action::Status => {
            let open = mux.is_some_and(|mux| mux.is_open(settings));
            writeln!(io::stdout(), "{}", if open { "open" } else { "closed" })?;
            return Ok(if open { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
    };
    let placement =
        Placement { width: args.width, side: args.side, all: args.all, auto: args.auto };
    let hint = "run skill-audit watch in a terminal of its own";
    mux.ok_or_else(|| hinted(mux::not_in_one(), hint))?.switch(switch, placement, settings)?;
    Ok(ExitCode::SUCCESS)
}
