//! `frame` and `wait`.

use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::value_parser;

use super::Context;
use crate::event::SessionId;
use crate::mux::WaitFile;
use crate::pane::input::Input;
use crate::pane::state::{Size, State};
use crate::pane::{Pane, embed, wait};

#[derive(clap::Args)]
pub struct FrameArgs {
    #[command(flatten)]
    session: super::report::Session,
    /// The width, in cells
    #[arg(long, value_parser = value_parser!(u16).range(1..))]
    width: u16,
    /// The height, in rows [default: all of them]
    #[arg(long, value_parser = value_parser!(u16).range(1..))]
    height: Option<u16>,
    /// Start on the board of all sessions, unless there is a state
    #[arg(long, conflicts_with = "bare")]
    all: bool,
    /// For a surface that takes no keys: no hints, no selection, no blank rows
    #[arg(long)]
    bare: bool,
    /// ID is a whole id, of a session that may not have been recorded yet
    #[arg(long, requires = "id")]
    exact: bool,
    /// Give no rows while a side pane shows session ID beside its agent
    #[arg(long, requires = "id")]
    unless_side_pane: bool,
    /// The state that the last frame returned
    #[arg(long)]
    state: Option<String>,
    /// An input since the last frame, such as {"key":"j"} or {"click":3}; may be repeated
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Input>(text))]
    input: Vec<Input>,
}

#[derive(clap::Args)]
pub struct WaitArgs {
    /// The cursor that the last frame returned [default: wait for any change to the logs]
    #[arg(long, value_name = "CURSOR")]
    since: Option<String>,
    #[command(flatten)]
    wait_file: WaitFile,
}

pub fn frame(args: FrameArgs, context: &Context) -> Result<ExitCode> {
    let mut state = match args.state.as_deref().filter(|state| !state.is_empty()) {
        Some(state) => embed::decode(state).context("--state is not a frame's state")?,
        None => {
            let mut state = State::default();
            if !args.input.iter().any(|input| matches!(input, Input::Focus(_))) {
                (state.pinned, state.focus) = (context.enclosing_session(), context.focus());
            }
            if args.all {
                state.start_on_board();
            }
            state
        }
    };
    if let Some(id) = &args.session.id {
        state.pinned =
            Some(if args.exact { SessionId::new(id) } else { context.store.find(id)? });
    }
    state.size =
        Size { width: args.width.into(), height: args.height.map(Into::into), bare: args.bare };
    let frame = embed::frame(
        Pane::new(state, context.settings.clone(), context.clock()),
        args.input,
        args.unless_side_pane,
    )?;
    if args.session.json {
        return context.json(&frame);
    }
    context.print(frame.rows)?;
    Ok(ExitCode::SUCCESS)
}

pub fn wait(args: &WaitArgs, context: &Context) -> Result<ExitCode> {
    let (cursor, settings) = (args.since.as_deref(), context.settings.clone());
    wait::wait(cursor, args.wait_file.path(&context.settings)?, settings, context.clock())?;
    Ok(ExitCode::SUCCESS)
}
