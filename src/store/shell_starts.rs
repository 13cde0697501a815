//! Reports that a shell may have started. A host that has no hook for a granted permission shows
//! it only by starting the command.

use std::fs;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

/// Linux tells when a shell's program file is opened, so nothing wakes until then. Other systems
/// do not, and get a report every second.
const PATIENCE: Duration =
    if cfg!(target_os = "linux") { Duration::MAX } else { Duration::from_secs(1) };
/// The file is opened a moment before the new process can be told from its parent. The second
/// report is for a busy machine.
const DELAYS: [Duration; 2] = [Duration::from_millis(5), Duration::from_millis(200)];

/// Calls `report` from another thread, until the result is dropped.
pub fn watch(report: impl Fn() + Send + 'static) -> Option<RecommendedWatcher> {
    let (sender, opened) = mpsc::sync_channel(1);
    let config = Config::default().with_event_kinds(EventKindMask::ACCESS_OPEN);
    let mut watcher = RecommendedWatcher::new(move |_| _ = sender.try_send(()), config).ok()?;
    let listed = fs::read_to_string("/etc/shells").unwrap_or_default();
    for shell in listed.lines().filter(|line| line.starts_with('/')).chain(["/bin/sh"]) {
        // The list may name shells that are not installed.
        let _ = watcher.watch(Path::new(shell), RecursiveMode::NonRecursive);
    }
    let follow = move || {
        // The first round covers a command that started before the watch did.
        loop {
            for delay in DELAYS {
                std::thread::sleep(delay);
                report();
            }
            if opened.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Disconnected) {
                return;
            }
        }
    };
    std::thread::Builder::new().spawn(follow).ok().map(|_| watcher)
}
