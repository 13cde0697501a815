//! Gives a task to opencode, and shows its work in the caller's session.

use crate::action::{Reply, Step};
use crate::record::Recording;
use crate::settings::Settings;

/// Makes a step of a handed-off agent one of a subagent of the calling session.
pub fn adopt(_step: &mut Step, _settings: &Settings) {}

/// Answers the typed toggles, and adds auto mode's context to a prompt.
pub fn respond(_recording: &mut Recording<'_>, _reply: &mut Reply) {}
