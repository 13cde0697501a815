//! Waits for the effect of a command: zellij's client returns before its server has acted.

use std::time::{Duration, Instant};

use anyhow::Result;

/// How long zellij gets to carry out a command.
pub const TIMEOUT: Duration = Duration::from_secs(10);

/// Calls `check` again and again until it returns something, or the time is up.
pub fn within<T>(timeout: Duration, mut check: impl FnMut() -> Option<T>) -> Option<T> {
    const SHORTEST: Duration = Duration::from_millis(2);
    const LONGEST: Duration = Duration::from_millis(50);
    let start = Instant::now();
    loop {
        let found = check();
        if found.is_some() || start.elapsed() > timeout {
            return found;
        }
        std::thread::sleep((start.elapsed() / 20).clamp(SHORTEST, LONGEST));
    }
}

/// Asks until the answer is no longer `before`. If nothing changes soon, returns the last answer.
pub fn changed<T: PartialEq>(before: &T, ask: impl Fn() -> Result<T>) -> Result<T> {
    const TIME_TO_CHANGE: Duration = Duration::from_secs(2);
    let news = || Some(ask()).filter(|now| !now.as_ref().is_ok_and(|now| now == before));
    within(TIME_TO_CHANGE, news).unwrap_or_else(ask)
}
