//! Which skills a coding agent ran, and which files it changed afterwards.
//!
//! A [`Store`] is a folder of session logs: read, append and delete [`Event`]s there, and fold
//! them into a [`Timeline`] of runs. [`history`] backfills and summarises a whole store.
//!
//! `docs/architecture.md` maps the modules. Each uses only those above it there.

// Words.
mod action;
mod error;
mod event;
mod git;
mod host;
mod mask;
mod process;
mod project;
mod settings;
mod shell;
mod text;
mod when;

// Pure.
mod render;
mod rules;
mod timeline;

// Edges.
mod changes;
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
pub use event::{Change, Event, Kind, Millis, SessionId, Source};
pub use history::api::*;
pub use host::Host;
pub use store::{Log, Stamp, Store};
pub use text::Text;
pub use timeline::{Counts, Edit, Entry, Note, Run, Skill, Sym, Timeline, What};
