//! `next`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::Context;
use crate::error::hinted;
use crate::status::Activity;
use crate::{hosts, mux};

pub fn run(context: &Context) -> Result<ExitCode> {
    let mut waiting = hosts::live_sessions(&context.store, &context.settings);
    waiting.retain(|live| matches!(live.status.activity, Activity::Waiting(_)));
    for live in &waiting {
        if let Some(pane) = &live.presence.pane
            && mux::go_to(pane, &context.settings)?
        {
            return Ok(ExitCode::SUCCESS);
        }
    }
    let Some(first) = waiting.first() else {
        writeln!(io::stdout(), "No agent is waiting.")?;
        return Ok(ExitCode::SUCCESS);
    };
    let cause = format!("session {} waits, but there is no pane to go to", first.id.short());
    Err(hinted(cause, "skill-audit list shows its folder"))
}
