//! Runs a multiplexer's client, and builds the commands that it should run for us.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::multiplexer::SIDE_PANE_OPTION;
use super::placement::Placement;
use crate::hosts;
use crate::settings::Settings;

/// The variables that a new pane or popup takes from its caller, besides `SKILL_AUDIT_*`.
/// Otherwise it would get the values that the multiplexer's server started with.
const PASSED_ON: [&str; 10] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "TZ",
    "NO_COLOR",
    "VISUAL",
    "EDITOR",
    "PAGER",
    "GIT_PAGER",
    "LESS",
];

/// The command line `env NAME=value.. skill-audit ARGS`, which passes on the caller's variables.
pub fn own_command(args: &[&str], settings: &Settings) -> Result<Vec<String>> {
    let program = std::env::current_exe().context("cannot tell where this program is")?;
    // After an upgrade, Linux adds " (deleted)" to our path. The new binary is at the old path.
    let program = program.to_string_lossy().trim_end_matches(" (deleted)").to_owned();
    let dir = settings.dir.to_string_lossy();
    let own = settings
        .own_vars()
        .map(|(name, value)| (name, if name == "SKILL_AUDIT_DIR" { &dir } else { value }));
    // Diffs are read from the transcripts.
    let of_hosts = hosts::listed_by_any(|host| host.transcript_variables);
    let passed =
        PASSED_ON.into_iter().chain(of_hosts).filter_map(|name| Some((name, settings.var(name)?)));
    let variables = own.chain(passed).map(|(name, value)| format!("{name}={value}"));
    let args = args.iter().map(|&arg| arg.to_owned());
    Ok(std::iter::once("env".into()).chain(variables).chain([program]).chain(args).collect())
}

/// [`own_command`] for a side pane. `argument` is the value of [`SIDE_PANE_OPTION`], and comes last.
pub fn watch_command(
    argument: &str,
    placement: Placement,
    settings: &Settings,
) -> Result<Vec<String>> {
    let all: &[&str] = if placement.all { &["--all"] } else { &[] };
    own_command(&[&["watch"], all, &[SIDE_PANE_OPTION, argument]].concat(), settings)
}

/// Runs a multiplexer's client, and returns what it printed.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program}: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
