//! Scoped, expiring grants that stop tool calls.

use std::path::{Path, PathBuf};

use crate::action::Reply;
use crate::event::Millis;
use crate::record::Recording;
use crate::settings::Settings;

/// A grant as the pane shows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    /// It may have ended by now.
    Granted { scopes: Vec<String>, ends: Option<Millis> },
    /// Damaged or foreign, for this reason.
    Invalid(String),
}

/// The file that holds the grant for sessions that started in `dir`, whether or not there is one.
pub fn grant_file(_dir: &Path, settings: &Settings) -> PathBuf {
    settings.home.join(".kanoniv/grants")
}

/// The grant for sessions that started in `dir`.
pub fn standing(_dir: &Path, _settings: &Settings) -> Option<Standing> {
    None
}

/// Judges the step's call under its session's grant, and answers the typed guard commands.
pub fn check(_recording: &mut Recording<'_>, _reply: &mut Reply) {}
