//! The command line: a file per command, each of which parses, calls and prints.

mod accept;
mod check;
mod context;
mod doctor;
mod embed;
mod git_hooks;
mod guard;
mod handoff;
mod history;
mod install;
mod list;
mod manual;
mod next;
mod pane;
mod report;
mod rules;
mod segment;
mod steps;
mod trailer;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{FromArgMatches, Parser, Subcommand};

use crate::error::Hinted;
use crate::event::SessionId;
use crate::host::Host;
use crate::record::alert;
use crate::render::cells::escaped;
use context::Context;

/// See which skills your coding agent ran and which files it changed afterwards
#[derive(Parser)]
#[command(name = "skill-audit", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// With no command: print the status as JSON
    #[arg(long, hide = true)]
    json: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Open or close the live pane beside this tmux or zellij pane
    Pane(pane::Args),
    /// Show the live pane in this terminal
    Watch(watch::Args),
    /// Play a made-up session in the pane; needs no set-up
    Demo,
    /// Go to the pane of the agent that has waited longest for you
    Next,
    /// Show the end of a session's timeline (the default command)
    Status(report::Session),
    /// Show a session's whole timeline, or a branch's
    Report(report::Args),
    /// List the recorded sessions, newest first
    List(list::Args),
    /// Print a session's counts for a status line
    Segment(segment::Args),
    /// Check a session, a branch or commits against .skill-audit.toml; exit 1 if it fails
    Check(check::Args),
    /// Clear a flag that you have looked at, and record why
    Accept(accept::Args),
    /// List the steps of a skill or of this project, or name a mistake in them
    Steps(steps::Args),
    /// Write a first .skill-audit.toml, from the project's history
    #[command(subcommand)]
    Rules(rules::Command),
    #[command(flatten)]
    History(history::Command),
    /// Limit what agents may do in this repository, for a time
    Guard(guard::Args),
    /// Give a task to opencode
    Handoff(handoff::Args),
    /// Set up recording in each host that is found, or in those named
    Install(install::Args),
    /// Remove what install set up; the logs stay
    Uninstall(install::Args),
    /// Find out why nothing is showing
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(manual::CompletionArgs),
    /// Print the man page
    Man(manual::ManArgs),
    /// Print the pane's rows once, for embedding
    Frame(embed::FrameArgs),
    /// Wait until a frame would differ
    Wait(embed::WaitArgs),
    /// Put verdicts and acceptances in commit messages, for CI
    #[command(subcommand)]
    Trailer(trailer::Command),
    /// Show a file's diff or edit it; the pane runs this in its popups
    #[command(hide = true)]
    #[command(subcommand)]
    Open(crate::pane::input::Opening),
    /// Tell the user of a session's new state; the hook starts this
    #[command(hide = true)]
    Alert { session: String },
    /// Record one payload from stdin; hosts call this
    Hook {
        /// The host that sends it
        host: Host,
    },
}

/// Runs the command line.
pub fn main() -> ExitCode {
    // Before clap: every tool call waits for the hook, and clap's exit 2 would block the agent.
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|command| command == "hook") {
        let host = args.next();
        if !host.as_ref().is_some_and(|host| host == "--help" || host == "-h") {
            crate::hook::run(host.as_deref());
        }
    }
    // Laying out the grouped help would cost every command some of its start-up.
    let cli = Cli::try_parse().unwrap_or_else(|_| {
        Cli::from_arg_matches(&manual::command().get_matches()).unwrap_or_else(|error| error.exit())
    });
    run(cli).unwrap_or_else(|error| fail(&error))
}

fn run(cli: Cli) -> Result<ExitCode> {
    let command =
        cli.command.unwrap_or(Command::Status(report::Session { id: None, json: cli.json }));
    let context = &Context::load();
    // If this fails, hooks keep the earlier version, and `doctor` says so.
    let _ = crate::hosts::install::binary::follow_upgrade(&context.settings);
    // A mistake in the settings must not keep anyone from finding it, or from turning things off.
    let is_revoke = matches!(&command, Command::Guard(args) if args.is_revoke());
    if !is_revoke && !matches!(command, Command::Doctor(_) | Command::Uninstall(_)) {
        context.check_settings()?;
    }
    if matches!(
        command,
        Command::Status(_) | Command::Report(_) | Command::List(_) | Command::Check(_)
    ) && let Some(trouble) = context.store.trouble()
    {
        // Returning the error of a closed pipe would make `check` exit 0 before it has checked.
        let _ = writeln!(io::stderr(), "warning: {}", escaped(&trouble));
    }
    match command {
        Command::Pane(args) => pane::run(&args, context),
        Command::Watch(args) => watch::run(&args, context),
        Command::Demo => watch::demo(context),
        Command::Next => next::run(context),
        Command::Alert { session } => {
            let Context { store, settings, .. } = context;
            // Nobody reads this process's output, so `doctor` has to show a failure.
            alert::run(store, &SessionId::new(&session), settings)
                .inspect_err(|error| drop(store.note_failure(&format!("{error:#}"))))
                .map(|()| ExitCode::SUCCESS)
        }
        Command::Frame(args) => embed::frame(args, context),
        Command::Wait(args) => embed::wait(&args, context),
        Command::Open(opening) => opening.run(&context.settings).map(|()| ExitCode::SUCCESS),
        Command::Status(args) => report::status(&args, context),
        Command::Report(args) => report::run(&args, context),
        Command::List(args) => list::run(&args, context),
        Command::Segment(args) => segment::run(&args, context),
        Command::Check(args) => check::run(&args, context),
        Command::Accept(args) => accept::run(&args, context),
        Command::Trailer(command) => trailer::run(&command, context),
        Command::Steps(args) => steps::run(&args, context),
        Command::Rules(command) => rules::run(&command, context),
        Command::History(command) => history::run(command, context),
        Command::Guard(args) => guard::run(args, context),
        Command::Handoff(args) => handoff::run(args, context),
        Command::Install(args) => install::install(&args, context),
        Command::Uninstall(args) => install::uninstall(&args, context),
        Command::Doctor(args) => doctor::run(&args, context),
        Command::Completions(args) => manual::completions(&args, context),
        Command::Man(args) => manual::man(&args, context),
        Command::Hook { host } => crate::hook::run(Some(host.name().as_ref())),
    }
}

fn fail(error: &anyhow::Error) -> ExitCode {
    let closed_pipe = error.chain().any(|cause| {
        let json = cause.downcast_ref().and_then(serde_json::Error::io_error_kind);
        cause.downcast_ref().map(io::Error::kind).or(json) == Some(io::ErrorKind::BrokenPipe)
    });
    if closed_pipe {
        return ExitCode::SUCCESS;
    }
    let mut stderr = io::stderr().lock();
    // With stderr closed as well, the exit code is all that can be said.
    let _ = writeln!(stderr, "error: {}", escaped(&format!("{error:#}")));
    if let Some(Hinted { hint, .. }) = error.downcast_ref() {
        let _ = writeln!(stderr, "hint: {}", escaped(hint));
    }
    ExitCode::FAILURE
}
