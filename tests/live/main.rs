//! The real hosts and multiplexers, against a scripted model. `.ci/live` fetches them and runs this.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/docs.rs"]
mod docs;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/tmux.rs"]
mod tmux;

mod board;
mod evidence;
mod guard;
mod guide;
mod handoff;
mod history;
mod hosts;
mod in_app;
mod new_user;
mod push;
mod rig;
mod scenario;
mod shell;
mod side_pane;
mod states;
mod stress;
mod upgrade;
mod watch;
mod zellij;
