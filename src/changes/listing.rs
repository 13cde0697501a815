//! The names and stamps of a tree's files, packed by folder so that equal folders compare at once.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use memchr::memchr;

use super::stamp::Stamp;

/// For each folder: its path, NUL, the length of its files, then each file's name, NUL and stamp.
#[derive(Clone, Copy)]
pub struct Listing<'l>(pub &'l [u8]);

/// A file whose stamp differs between two listings.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: PathBuf,
    pub before: Option<Stamp>,
    pub after: Option<Stamp>,
    /// How many of the folders above it are new. A folder that is moved keeps its files' times.
    pub new_folders: usize,
}

/// Packs one folder. Packed folders, joined in any order, are a listing.
pub fn pack<N: AsRef<OsStr>>(folder: &Path, files: impl Iterator<Item = (N, Stamp)>) -> Vec<u8> {
    let mut bytes = [folder.as_os_str().as_bytes(), &[0; 9]].concat();
    let start = bytes.len();
    bytes.reserve(files.size_hint().1.unwrap_or(0) * 2 * Stamp::BYTES);
    for (name, stamp) in files {
        bytes.extend_from_slice(name.as_ref().as_bytes());
        bytes.push(0);
        stamp.write(&mut bytes);
    }
    let length = (bytes.len() - start) as u64;
    bytes[start - 8..start].copy_from_slice(&length.to_le_bytes());
    bytes
}

fn name(bytes: &[u8]) -> Option<(&OsStr, &[u8])> {
    let end = memchr(0, bytes)?;
    Some((OsStr::from_bytes(&bytes[..end]), &bytes[end + 1..]))
}

/// The files of one packed folder.
pub fn files(mut bytes: &[u8]) -> impl Iterator<Item = (&OsStr, Stamp)> {
    std::iter::from_fn(move || {
        let (name, rest) = name(bytes)?;
        let (stamp, rest) = rest.split_first_chunk()?;
        bytes = rest;
        Some((name, Stamp::read(stamp)))
    })
}

impl<'l> Listing<'l> {
    /// Each folder, with its packed files.
    pub fn folders(mut self) -> impl Iterator<Item = (&'l OsStr, &'l [u8])> {
        std::iter::from_fn(move || {
            let (folder, rest) = name(self.0)?;
            let (length, rest) = rest.split_first_chunk()?;
            let (files, rest) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
            self.0 = rest;
            Some((folder, files))
        })
    }

    /// Each file's folder, name and stamp.
    pub fn files(self) -> impl Iterator<Item = (&'l OsStr, &'l OsStr, Stamp)> {
        let each = |(folder, bytes)| files(bytes).map(move |(name, stamp)| (folder, name, stamp));
        self.folders().flat_map(each)
    }

    pub fn differences(self, later: Listing<'_>) -> Vec<Difference> {
        let (earlier, later): (HashMap<_, _>, HashMap<_, _>) =
            (self.folders().collect(), later.folders().collect());
        let mut found = Vec::new();
        let gone = earlier.keys().filter(|folder| !later.contains_key(*folder));
        for folder in later.keys().chain(gone) {
            let (before, after) = (earlier.get(folder), later.get(folder));
            if before == after {
                continue;
            }
            let folder = Path::new(folder);
            let is_new = |folder: &&Path| !earlier.contains_key(folder.as_os_str());
            let new_folders = folder.ancestors().take_while(is_new).count();
            let mut differs = |name, before, after| {
                found.push(Difference { path: folder.join(name), before, after, new_folders });
            };
            let mut before: HashMap<_, _> = files(before.copied().unwrap_or_default()).collect();
            for (name, stamp) in files(after.copied().unwrap_or_default()) {
                let was = before.remove(name);
                if was != Some(stamp) {
                    differs(name, was, Some(stamp));
                }
            }
            before.into_iter().for_each(|(name, stamp)| differs(name, Some(stamp), None));
        }
        found
    }
}
