//! Records the files that a shell command changed.

use super::Recording;

/// Called with every step that was not denied, outside the session's lock.
pub fn observe(_recording: &mut Recording<'_>) {}
