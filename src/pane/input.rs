//! What goes into the pane and what it asks for. Embedders exchange both as JSON.

use anyhow::Context;
use serde::Deserialize;

use crate::event::{Millis, SessionId};
use crate::mux::Location;
use crate::store::focus::Focus;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    Key(Key),
    /// On this row of the last frame, from 0.
    Click(usize),
    /// By this many rows; negative is up.
    Wheel(isize),
    Focus(Focus),
    Locations(Vec<Location>),
}

impl Input {
    /// Whether it comes from the user, and so applies to what is on screen.
    pub fn is_users(&self) -> bool {
        !matches!(self, Input::Focus(_) | Input::Locations(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Key {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Home,
    End,
    Enter,
    Esc,
    Backspace,
    #[serde(untagged)]
    Char(char),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Quit,
    Open(Opening),
    /// To the session's terminal pane, or else as [`Effect::Show`].
    GoTo(SessionId),
    /// The session's timeline.
    Show(SessionId),
}

/// Something to show outside the pane.
#[derive(Clone, Debug, PartialEq, clap::Subcommand)]
pub enum Opening {
    /// What some edits of a session changed
    Changes {
        /// Ranges of the edits' places in the log, such as 3-7,12-12
        #[arg(long, value_delimiter = ',', value_parser = parse_range)]
        edits: Vec<(u32, u32)>,
        session: String,
    },
    /// Git's diff of a file
    Diff {
        /// Show what changed since this time, in milliseconds
        #[arg(long, allow_negative_numbers = true)]
        since: Millis,
        path: String,
    },
    /// A file in the user's editor
    Edit {
        #[arg(long, default_value_t = 1)]
        line: u32,
        path: String,
    },
}

fn parse_range(text: &str) -> anyhow::Result<(u32, u32)> {
    let (first, last) = text.split_once('-').context("a range is FIRST-LAST")?;
    Ok((first.parse()?, last.parse()?))
}
