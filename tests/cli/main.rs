//! The real binary, run in a scratch home. Nothing here needs a host or a multiplexer.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/docs.rs"]
mod docs;
#[path = "../support/mod.rs"]
mod support;

mod examples;
mod frame;
mod growth;
mod guard;
mod handoff;
mod history;
mod hosts;
mod library;
mod notifications;
mod package;
mod record;
mod rules;
mod secrets;
mod settings;
mod shell;
mod states;
mod steps;
mod stress;
mod upgrade;
mod viewers;
