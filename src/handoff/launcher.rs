//! Runs the hand-off in a child process, the worker.
//!
//! Hosts end a slow command with SIGKILL, which allows no clean-up. So the process that the caller
//! starts, the launcher, only waits. If it is killed, the worker still ends opencode and logs the run.

use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::iterator::Signals;

use super::process::STOP_SIGNALS;

/// In the worker's environment: the process id of its launcher.
pub const VARIABLE: &str = "SKILL_AUDIT_HANDOFF_LAUNCHER";

/// Runs this command line again with `prompt` on stdin, passes signals on, and returns its exit code.
pub fn run_worker(prompt: &[u8]) -> Result<u8> {
    let mut signals = Signals::new(STOP_SIGNALS)?;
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
    // The write fails only if the worker has ended, and then it has printed its own error.
    let _ = worker.stdin.take().map(|mut stdin| stdin.write_all(prompt));
    let status = worker.wait()?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
