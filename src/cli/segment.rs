//! `segment`.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::Context;
use crate::render::icons::Icons;
use crate::render::segment::segment;
use crate::settings::IconSet;
use crate::store::catalog::Catalog;
use crate::{hosts, mux};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: super::report::Session,
    /// Take the session from Claude Code's status-line JSON on stdin
    #[arg(long, conflicts_with = "id")]
    stdin: bool,
    /// Take the session from this tmux pane, such as %3
    #[arg(long, conflicts_with_all = ["id", "stdin"])]
    pane: Option<String>,
    /// Escape the text for a tmux format
    #[arg(long)]
    tmux: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let id = if args.stdin {
        let mut payload = Vec::new();
        io::stdin().read_to_end(&mut payload)?;
        Some(hosts::status_line_session(&payload)?).filter(|id| context.store.knows(id))
    } else if let Some(pane) = &args.pane {
        let focus = mux::describe_id(pane, &context.settings)?.unwrap_or_default();
        Catalog::new(context.store.clone(), context.settings.idle).choose(&focus)?
    } else {
        context.session(args.session.id.as_deref())?
    };
    let Some(id) = id else {
        return if args.session.json { context.json(&()) } else { Ok(ExitCode::SUCCESS) };
    };
    let review = context.review(id)?;
    let audit = review.audit();
    // Nothing lines up in a status line, so wide icons do no harm there.
    let set =
        if context.settings.icons == IconSet::Ascii { IconSet::Ascii } else { IconSet::Emoji };
    let text = segment(&audit, Icons::of(set)).text();
    if args.session.json {
        return context
            .json(&json!({"session": review.id, "text": text, "counts": audit.counts()}));
    }
    writeln!(io::stdout(), "{}", if args.tmux { mux::escape_format(&text) } else { text })?;
    Ok(ExitCode::SUCCESS)
}
