//! `segment`.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Context;
use crate::render::icons::Icons;
use crate::render::segment::segment;
use crate::settings::IconSet;
use crate::store::catalog::Catalog;
use crate::store::live::{Live, in_pane};
use crate::{hosts, mux};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: super::report::Session,
    /// Take the session from a host's status-line JSON on stdin
    #[arg(long, conflicts_with = "id")]
    stdin: bool,
    /// Take the session from this tmux pane, such as %3; with --state, several may be given
    #[arg(long, num_args = 1.., conflicts_with_all = ["id", "stdin"])]
    pane: Vec<String>,
    /// Print only a glyph for the state of the agent that most needs you
    #[arg(long, conflicts_with = "json")]
    state: bool,
    /// Escape the text for a tmux format
    #[arg(long)]
    tmux: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    if args.state && !args.pane.is_empty() {
        let live = hosts::live_sessions(&context.store, &context.settings);
        let panes = mux::panes_here(&args.pane, &context.settings)?;
        let here = panes.iter().filter_map(|pane| in_pane(&live, pane));
        return print_state(here.min_by_key(|it| it.status.activity.rank()), context);
    }
    ensure!(args.pane.len() < 2, "only --state takes several panes");
    let id = if args.stdin {
        let mut payload = Vec::new();
        io::stdin().read_to_end(&mut payload)?;
        Some(hosts::status_line_session(&payload)?).filter(|id| context.store.knows(id))
    } else if let Some(pane) = args.pane.first() {
        let focus = mux::describe_id(pane, &context.settings)?.unwrap_or_default();
        Catalog::new(context.store.clone(), context.settings.idle).choose(&focus)?
    } else {
        context.session(args.session.id.as_deref())?
    };
    if args.state {
        let live = hosts::live_sessions(&context.store, &context.settings);
        return print_state(live.iter().find(|it| Some(&it.id) == id.as_ref()), context);
    }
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

/// No glyph has a `#`, so none needs escaping. The empty line replaces tmux's last text.
fn print_state(live: Option<&Live>, context: &Context) -> Result<ExitCode> {
    let icons = Icons::of(context.settings.icons);
    writeln!(io::stdout(), "{}", live.map_or("", |live| icons.activity(live.status.activity).0))?;
    Ok(ExitCode::SUCCESS)
}
