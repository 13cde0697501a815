//! Which skills a coding agent ran, and which files it changed afterwards.
//!
//! Start with [`History`]: it scans transcripts, folds a session into a [`Timeline`] of runs with
//! their verdicts, and sums up all sessions. Its [`Store`] reads and appends single [`Event`]s.
//!
//! `docs/architecture.md` maps the modules. Each uses only those above it there.

// Basics.
mod action;
mod commands;
mod digest;
mod error;
mod event;
mod fingerprint;
mod git;
mod globs;
mod handwritten;
mod host;
mod mask;
mod process;
mod project;
mod settings;
mod shell;
mod split;
mod status;
mod text;
mod when;

// Pure.
mod render;
mod rules;
mod steps;
mod timeline;

// Files and other programs.
mod changes;
mod commits;
mod hosts;
mod mux;
mod review;
mod store;

// Features.
mod guard;
mod handoff;
mod history;
mod pane;
mod record;

// Entry.
mod cli;
#[cfg(any(test, feature = "fuzz"))]
#[doc(hidden)]
pub mod fuzz;
mod hook;

#[doc(hidden)]
pub use cli::main;
pub use event::{
    Change, Command, CommandKind, CommandResult, Compaction, Edit, Event, Fork, Handoff, Millis,
    Note, Place, Rewind, Seen, SessionId, Skill, Source, Stop, Subagent, What,
};
pub use history::api::*;
pub use host::Host;
pub use rules::Tests;
pub use steps::{JudgedStep, Verdict};
pub use store::{Log, Stamp, Store};
pub use text::Text;
pub use timeline::Counts;
