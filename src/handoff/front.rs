//! The process that the caller starts only stands in for the one that does the hand-off. Hosts end
//! a slow command with SIGKILL, and the other is then left to end opencode and log the run.

use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::iterator::Signals;

use super::process::STOPPING;

/// In the worker's environment: the id of the process that stands in for it.
pub const VARIABLE: &str = "SKILL_AUDIT_HANDOFF_FRONT";

/// Runs this command line again with `prompt` on stdin, passes signals on, and returns its exit code.
pub fn stand_in(prompt: &[u8]) -> Result<u8> {
    let mut signals = Signals::new(STOPPING)?;
    let mut worker = Command::new(std::env::current_exe()?);
    worker.args(std::env::args_os().skip(1)).env(VARIABLE, std::process::id().to_string());
    let mut worker = worker
        .stdin(Stdio::piped())
        .process_group(0)
        .spawn()
        .context("cannot start the hand-off")?;
    let pid = Pid::from_child(&worker);
    std::thread::spawn(move || {
        // It may have ended by itself.
        signals.forever().filter_map(Signal::from_named_raw).try_for_each(|s| kill_process(pid, s))
    });
    // A worker that ends without reading says why.
    let _ = worker.stdin.take().map(|mut stdin| stdin.write_all(prompt));
    let status = worker.wait()?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
