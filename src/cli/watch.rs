//! `watch` and `demo`.

use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::Result;

use super::Context;
use crate::mux;
use crate::pane::state::State;
use crate::pane::{Pane, demo, watch};
use crate::project::resolve;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A session's id, or any unique start of it [default: follow this project's latest]
    id: Option<String>,
    /// Start on the board of all sessions
    #[arg(long)]
    all: bool,
    /// Be the side pane of a multiplexer; `pane` passes this
    #[arg(long, hide = true)]
    side_pane: Option<String>,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let mut state = State::default();
    state.pinned = args.id.as_deref().map(|id| context.store.find(id)).transpose()?;
    state.focus = context.focus();
    if args.all {
        state.start_on_board();
    }
    let side = args.side_pane.as_deref().and_then(|side| mux::side_pane(side, &context.settings));
    watch::run(
        Pane::new(state, context.settings.clone(), context.clock()),
        side,
        context.colour(),
    )?;
    Ok(ExitCode::SUCCESS)
}

pub fn demo(context: &Context) -> Result<ExitCode> {
    let folder = tempfile::Builder::new().prefix("skill-audit-demo-").tempdir()?;
    let (project, settings) = demo::prepare(resolve(folder.path()), &context.settings)?;
    let store = Store::new(&settings.dir);
    let mut state = State::default();
    state.focus.dir = Some(project.to_string_lossy().into_owned());
    state.locations = demo::locations();
    let pane = Pane::new(state, settings, context.clock());
    let (playing, stop) = mpsc::channel();
    // The thread is joined before the folder is removed, or its next event would create it again.
    let player = std::thread::spawn(move || demo::play(&store, &project, &stop));
    let watched = watch::run(pane, None, context.colour());
    drop(playing);
    let played = player.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    watched.and(played).map(|()| ExitCode::SUCCESS)
}
