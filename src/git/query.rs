//! Runs git's commands about files and branches, and parses their output.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::{Checkout, path, records};

/// A file's two letters in `git status --porcelain`: for the index, then for the working tree.
pub type Status = [u8; 2];

pub fn has_conflict(status: Status) -> bool {
    matches!(&status, [b'U', _] | [_, b'U'] | b"AA" | b"DD")
}

impl Checkout<'_> {
    /// The status of each file that is not clean.
    pub fn status(self, paths: &[&Path]) -> Option<HashMap<PathBuf, Status>> {
        let args = ["status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules"];
        let entry = |record: &[u8]| Some((path(record.get(3..)?), *record.first_chunk()?));
        Some(records(&self.output(&args, paths)?).filter_map(entry).collect())
    }

    /// The files that a command such as `["diff", "HEAD"]` lists.
    pub fn diff_names(self, command: &[&str], paths: &[&Path]) -> Option<HashSet<PathBuf>> {
        let args = [&command[..1], &["-z", "--name-only", "--no-renames"], &command[1..]].concat();
        Some(records(&self.output(&args, paths)?).map(path).collect())
    }

    /// The lines added to and removed from text files since a commit.
    pub fn line_counts(self, commit: &str, paths: &[&Path]) -> Vec<(PathBuf, (u32, u32))> {
        let output = self.output(&["diff-index", "--numstat", "-z", "--no-renames", commit], paths);
        let entry = |record: &[u8]| {
            let mut fields = record.splitn(3, |&byte| byte == b'\t');
            let mut count = || str::from_utf8(fields.next()?).ok()?.parse().ok();
            let lines = (count()?, count()?);
            Some((path(fields.next()?), lines))
        };
        records(&output.unwrap_or_default()).filter_map(entry).collect()
    }

    /// The files of a commit, with their sizes.
    pub fn sizes(self, commit: &str, paths: &[&Path]) -> HashMap<PathBuf, u64> {
        let entry = |record: &[u8]| {
            let (about, name) = record.split_at(memchr::memchr(b'\t', record)?);
            Some((path(&name[1..]), str::from_utf8(about).ok()?.rsplit(' ').next()?.parse().ok()?))
        };
        let output = self.output(&["ls-tree", "-rlz", commit], paths);
        records(&output.unwrap_or_default()).filter_map(entry).collect()
    }

    /// A file's content in a commit, as a checkout would write it: with CRLF, for example.
    pub fn content(self, commit: &str, file: &Path) -> Option<Vec<u8>> {
        let name = [commit.as_ref(), file.as_os_str()].join(OsStr::new(":"));
        self.output(&["cat-file".as_ref(), "--filters".as_ref(), name.as_os_str()], &[])
    }

    /// The content of each `COMMIT:PATH` that is a file, from one run of git.
    pub fn blobs(self, mut names: Vec<String>) -> Option<Vec<(String, Vec<u8>)>> {
        names.retain(|name| !name.contains('\n'));
        if names.is_empty() {
            return None;
        }
        // With a pipe, git and we could each wait for the other to read.
        let mut input = tempfile::tempfile().ok()?;
        input.write_all((names.join("\n") + "\n").as_bytes()).and_then(|()| input.rewind()).ok()?;
        let args = ["cat-file", "--batch=%(objectsize)"];
        let output = self.command().args(args).stdin(input).output().ok()?.stdout;
        let (mut rest, mut blobs) = (&output[..], Vec::new());
        for name in names {
            let (header, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
            rest = after;
            // For a name that it does not know, git prints `NAME missing` and no content.
            if let Ok(size) = String::from_utf8_lossy(header).trim_end().parse::<usize>() {
                blobs.push((name, after.get(..size)?.to_vec()));
                rest = after.get(size + 1..)?;
            }
        }
        Some(blobs)
    }

    /// The paths in the index, sorted, each ending in NUL.
    pub fn tracked(self) -> Option<Vec<u8>> {
        self.output(&["ls-files", "-z"], &[])
    }

    /// The commit that HEAD is on.
    pub fn head(self) -> Option<String> {
        self.text(&["rev-parse", "-q", "--verify", "HEAD"])
    }

    /// The commit of each stash, newest first.
    pub fn stashes(self) -> Vec<String> {
        let listed = self.text(&["rev-list", "-g", "refs/stash"]).unwrap_or_default();
        listed.lines().map(str::to_owned).collect()
    }

    /// The untracked files that `git stash -u` put in a stash.
    pub fn stashed_untracked(self, stash: &str) -> impl Iterator<Item = PathBuf> {
        self.sizes(&format!("{stash}^3"), &[]).into_keys()
    }

    /// The full name of each local branch, one to a line.
    pub fn branches(self) -> Option<String> {
        self.text(&["for-each-ref", "--format=%(refname)", "refs/heads"])
    }
}
