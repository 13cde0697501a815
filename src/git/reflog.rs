//! Reads HEAD's reflog: the commits and checkouts that were made in a worktree.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::{Checkout, path, records};

const MOST_ENTRIES: usize = 1000;

/// One move of HEAD.
pub struct Entry {
    /// The commit that HEAD was on before; `None` for the oldest entry.
    pub from: Option<String>,
    pub to: String,
    /// In seconds since 1970.
    pub second: u32,
    /// Such as `commit (amend): fix it`, or `checkout: moving from a to b`.
    pub message: String,
    /// The files that the commit `to` changed. Only [`Checkout::reflog_with_files`] fills this.
    pub files: Vec<PathBuf>,
}

impl Checkout<'_> {
    /// Where the reflog ends now, for [`Checkout::reflog_since`]. This starts no process.
    pub fn reflog_end(self) -> u64 {
        let file = self.git_dir.and_then(|dir| fs::metadata(dir.join("logs/HEAD")).ok());
        file.map_or(0, |file| file.len())
    }

    /// The entries after an earlier end, oldest first; `None` if there is no reflog.
    pub fn reflog_since(self, end: u64) -> Option<Vec<Entry>> {
        let (mut file, mut added) = (File::open(self.git_dir?.join("logs/HEAD")).ok()?, Vec::new());
        file.seek(SeekFrom::Start(end)).and_then(|_| file.read_to_end(&mut added)).ok()?;
        // Renaming the branch also logs a move to the null commit, which `git log` leaves out.
        let null = format!(" {:040}", 0);
        let count = String::from_utf8_lossy(&added).lines().filter(|l| !l.contains(&null)).count();
        let entries = if count == 0 { Vec::new() } else { self.reflog(count, "--no-patch")? };
        Some(entries.into_iter().rev().collect())
    }

    /// The latest entries, newest first.
    pub fn reflog_with_files(self) -> Vec<Entry> {
        self.reflog(MOST_ENTRIES, "--name-only").unwrap_or_default()
    }

    fn reflog(self, count: usize, detail: &str) -> Option<Vec<Entry>> {
        // One more, to learn where the oldest of them moved from.
        let (limit, format) = (format!("-{}", count + 1), "--format=%x01%H %gd %gs");
        let plain = ["-z", "--no-renames", "--no-show-signature", "--date=unix"];
        let args = [["log", "-g", &limit, format, detail].as_slice(), &plain].concat();
        let mut entries: Vec<Entry> = Vec::new();
        for record in records(&self.output(&args, &[])?) {
            if let Some(entry) = Entry::parse(record) {
                entries
                    .last_mut()
                    .into_iter()
                    .for_each(|newer| newer.from = Some(entry.to.clone()));
                entries.push(entry);
            } else if let Some(entry) = entries.last_mut() {
                entry.files.push(path(record.trim_ascii_start()));
            }
        }
        entries.truncate(count);
        Some(entries)
    }
}

impl Entry {
    /// `None` for a record that names a file.
    fn parse(record: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(record.strip_prefix(b"\x01")?);
        let (to, rest) = text.split_once(" HEAD@{")?;
        let (second, message) = rest.split_once("} ")?;
        let (to, second, message) = (to.into(), second.parse().ok()?, message.into());
        Some(Entry { from: None, to, second, message, files: Vec::new() })
    }

    /// Whether it made a commit that has no parent.
    pub fn is_initial(&self) -> bool {
        self.from.is_none() || self.message.starts_with("commit (initial):")
    }
}
