//! The small files in a host's plugin folder that load our unpacked plugin. Each starts with a
//! mark, which tells it from a file of the user's.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::error::hinted;

pub fn starts_with(file: &Path, start: &str) -> bool {
    fs::read_to_string(file).is_ok_and(|text| text.starts_with(start))
}

/// Fails if writing `file` would replace one of the user's. `kind` is the host's word for a plugin.
pub fn check_is_free(file: &Path, mark: &str, kind: &str) -> Result<()> {
    if file.exists() && !starts_with(file, mark) {
        let cause = format!("{} is another {kind} of the same name", file.display());
        return Err(hinted(cause, "move it out of that folder, then install again"));
    }
    Ok(())
}
