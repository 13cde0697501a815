//! Where the side pane goes in its window, and how wide it is.

use std::fmt;
use std::str::FromStr;

/// What is not given comes from the multiplexer's options, or else from the defaults.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub width: Option<Width>,
    pub side: Option<Side>,
    /// Whether it starts on the board of all sessions.
    pub all: bool,
    /// Whether the pane is opened because a session started, not because the user asked.
    pub auto: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Side {
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Width {
    Columns(u16),
    Percent(u16),
}

impl Width {
    pub const DEFAULT: Width = Width::Columns(40);

    /// The columns to take of a window. The other panes keep ten, or half of a narrow window.
    pub(super) fn columns(self, window: u16) -> u16 {
        let wanted = match self {
            Width::Columns(columns) => columns,
            Width::Percent(percent) => (u32::from(window) * u32::from(percent) / 100) as u16,
        };
        wanted.min(window.saturating_sub(11).max(window / 2)).max(1)
    }
}

impl FromStr for Width {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let width = match text.trim().strip_suffix('%') {
            Some(percent) => {
                percent.parse().ok().filter(|p| (1..100).contains(p)).map(Width::Percent)
            }
            None => text.trim().parse().ok().filter(|&columns| columns > 0).map(Width::Columns),
        };
        width.ok_or_else(|| {
            format!("{text:?} is not a number of columns or a percentage such as 25%")
        })
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Width::Columns(columns) => write!(f, "{columns}"),
            Width::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}
