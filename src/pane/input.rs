//! What goes into the pane and what it asks for. Embedders exchange both as JSON.

use serde::{Deserialize, Serialize};

use crate::event::Millis;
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
}

/// A file to show outside the pane.
#[derive(Clone, Debug, PartialEq, clap::Args)]
pub struct Opening {
    pub how: How,
    /// The line to edit at
    #[arg(long, default_value_t = 1)]
    pub line: u32,
    /// Show what changed since this time, in milliseconds
    #[arg(long, allow_negative_numbers = true)]
    pub since: Millis,
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
pub enum How {
    Diff,
    Edit,
}
