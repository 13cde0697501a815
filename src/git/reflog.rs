//! Reads HEAD's reflog: the commits and checkouts that were made in a worktree.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};

use super::{Checkout, records};

/// One move of HEAD.
pub struct Entry {
    /// The commit that HEAD was on before; `None` for the oldest entry.
    pub from: Option<String>,
    from_parent: Option<String>,
    pub to: String,
    /// The first parent of `to`, and when `to` was committed.
    parent: Option<String>,
    committed: i64,
    /// In seconds since 1970.
    pub second: u32,
    /// Such as `commit (amend): fix it`, or `checkout: moving from a to b`.
    pub message: String,
}

impl Checkout<'_> {
    /// Where the reflog ends now, for [`Checkout::reflog_since`]; `None` if there is no reflog.
    /// That is its size in bytes or, in a reftable repository, its number of entries.
    pub fn reflog_end(self) -> Option<u64> {
        match fs::metadata(self.git_dir?.join("logs/HEAD")) {
            Ok(file) => Some(file.len()),
            Err(_) => self.reftable_entries(),
        }
    }

    fn reftable_entries(self) -> Option<u64> {
        self.git_dir.filter(|dir| dir.join("reftable").is_dir())?;
        self.text(&["rev-list", "-g", "--count", "HEAD"])?.parse().ok().filter(|&count| count > 0)
    }

    /// The entries after an earlier end, oldest first; `None` if there is no reflog.
    pub fn reflog_since(self, end: u64) -> Option<Vec<Entry>> {
        let count = match File::open(self.git_dir?.join("logs/HEAD")) {
            Ok(file) => lines_after(file, end)?,
            Err(_) => self.reftable_entries()?.saturating_sub(end) as usize,
        };
        let entries = if count == 0 { Vec::new() } else { self.reflog(count)? };
        Some(entries.into_iter().rev().collect())
    }

    fn reflog(self, count: usize) -> Option<Vec<Entry>> {
        // One more, to learn where the oldest of them moved from.
        let (limit, format) = (format!("-{}", count + 1), "--format=%x01%H %ct %P %gd %gs");
        let plain = ["-z", "--no-show-signature", "--date=unix"];
        let args = [["log", "-g", &limit, format, "--no-patch"].as_slice(), &plain].concat();
        let mut entries: Vec<Entry> = Vec::new();
        for entry in records(&self.output(&args, &[])?).filter_map(Entry::parse) {
            if let Some(newer) = entries.last_mut() {
                (newer.from, newer.from_parent) = (Some(entry.to.clone()), entry.parent.clone());
            }
            entries.push(entry);
        }
        entries.truncate(count);
        Some(entries)
    }
}

fn lines_after(mut log: File, offset: u64) -> Option<usize> {
    let mut added = Vec::new();
    log.seek(SeekFrom::Start(offset)).and_then(|_| log.read_to_end(&mut added)).ok()?;
    // Renaming the branch also logs a move to the null commit, which `git log` leaves out.
    let null = format!(" {:040}", 0);
    Some(String::from_utf8_lossy(&added).lines().filter(|line| !line.contains(&null)).count())
}

impl Entry {
    fn parse(record: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(record.strip_prefix(b"\x01")?);
        let (commit, rest) = text.split_once(" HEAD@{")?;
        let (second, message) = rest.split_once("} ")?;
        let mut words = commit.split_whitespace().map(str::to_owned);
        Some(Entry {
            from: None,
            from_parent: None,
            to: words.next()?,
            committed: words.next()?.parse().ok()?,
            parent: words.next(),
            second: second.parse().ok()?,
            message: message.into(),
        })
    }

    /// Whether it committed changes from the working tree, as opposed to moving to a commit or
    /// merging one. `since` is a time before the entry, in seconds.
    pub fn is_commit(&self, since: i64) -> bool {
        match self.message.split(':').next() {
            // jj gives every move this message. Its commit is a new one, on top of HEAD or in its place.
            Some("export from jj") => {
                self.committed >= since && [&self.from, &self.from_parent].contains(&&self.parent)
            }
            action => {
                matches!(action, Some("commit" | "commit (amend)" | "commit (initial)" | "am"))
            }
        }
    }

    /// Whether its commit has no parent, and does not amend another.
    pub fn is_initial(&self) -> bool {
        self.parent.is_none() && !self.message.starts_with("commit (amend):")
    }
}
