//! The hook's last failures, which it cannot tell the agent about.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use jiff::Timestamp;
use rustix::fs::{Access, access, statvfs};
use rustix::process::geteuid;

use super::Store;
use super::files::{open_locked, open_to_read};
use crate::mask::masked;

const KEPT: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub at: Timestamp,
    pub cause: String,
}

impl Store {
    pub(crate) fn failures_path(&self) -> PathBuf {
        self.state_dir().join("failures.log")
    }

    pub(crate) fn note_failure(&self, cause: &str) -> io::Result<()> {
        let options = &mut File::options();
        let (mut file, _) = open_locked(&self.failures_path(), options.read(true).write(true))?;
        let before = read(&mut file)?;
        let latest = format!("{:.0} {}\n", Timestamp::now(), masked(cause, 400).replace('\n', " "));
        let mut lines: Vec<&str> = before.split_inclusive('\n').collect();
        lines.push(&latest);
        let text = lines[lines.len().saturating_sub(KEPT)..].concat();
        file.write_all_at(text.as_bytes(), 0)?;
        file.set_len(text.len() as u64)
    }

    /// Why hooks cannot write here just now. They could not even file that as a failure.
    pub(crate) fn trouble(&self) -> Option<String> {
        let existing = self.dir().ancestors().find(|dir| dir.is_dir())?;
        let cause = match access(existing, Access::WRITE_OK) {
            Err(error) => io::Error::from(error).to_string(),
            Ok(()) => {
                let disk = statvfs(existing).ok()?;
                let free = if geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
                (free == 0 && disk.f_blocks > 0).then_some("the disk is full")?.into()
            }
        };
        Some(format!("nothing can be recorded in {}: {cause}", self.dir().display()))
    }

    /// Oldest first.
    pub(crate) fn failures(&self) -> Vec<Failure> {
        let text = open_to_read(&self.failures_path()).and_then(|(mut file, _)| read(&mut file));
        let failure = |line: &str| {
            let (at, cause) = line.split_once(' ')?;
            Some(Failure { at: at.parse().ok()?, cause: masked(cause, usize::MAX) })
        };
        text.unwrap_or_default().lines().filter_map(failure).collect()
    }
}

fn read(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
