//! What the caller asks a hand-off to do.

use std::path::PathBuf;
use std::time::Duration;

pub struct Task {
    /// Absolute, with symlinks resolved.
    pub dir: PathBuf,
    pub prompt: Vec<u8>,
    pub timeout: Duration,
    pub model: Option<String>,
    pub approve_all: bool,
    /// The id of the process that the caller started; see [`super::launcher`].
    pub launcher: u32,
}
