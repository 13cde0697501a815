//! What tells one version of a file from the next, without keeping its content.

use std::fs::{self, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::event::Millis;
use crate::store::files::open_to_read;

const READ_ONLY: u64 = 1 << 2;

/// Differs after any write, even one that puts the modification time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    /// The inode's change time, in nanoseconds.
    pub touched: u64,
    /// The size, then a bit each for "read-only", "executable" and "symlink".
    shape: u64,
    /// The inode and the modification time, mixed.
    version: u64,
}

impl Stamp {
    pub const BYTES: usize = 24;

    /// `None` for anything but a file or a symlink.
    pub fn of(file: &Metadata) -> Option<Self> {
        let executable = u64::from(file.mode() & 0o100 != 0);
        let read_only = u64::from(file.mode() & 0o222 == 0);
        (file.is_file() || file.is_symlink()).then(|| Stamp {
            touched: touched(file),
            shape: file.len() << 3
                | read_only << 2
                | executable << 1
                | u64::from(file.is_symlink()),
            version: nanoseconds(file.mtime(), file.mtime_nsec()) ^ file.ino().rotate_left(32),
        })
    }

    pub fn at(path: &Path) -> Option<Self> {
        Stamp::of(&fs::symlink_metadata(path).ok()?)
    }

    pub fn touched_at(self) -> Millis {
        (self.touched / 1_000_000).cast_signed()
    }

    pub fn size(self) -> u64 {
        self.shape >> 3
    }

    /// Whether the two versions could have the same content.
    pub fn resembles(self, other: Stamp) -> bool {
        self.shape | READ_ONLY == other.shape | READ_ONLY
    }

    /// Whether it is empty and read-only. To keep a command from creating a file, a Linux sandbox
    /// puts such a file in its place for as long as the command runs.
    pub fn is_placeholder(self) -> bool {
        self.shape == READ_ONLY
    }

    /// The bytes of the file that has this stamp, or a symlink's target.
    pub fn content(self, path: &Path) -> Option<Vec<u8>> {
        if self.shape & 1 == 1 {
            return Some(fs::read_link(path).ok()?.into_os_string().into_encoded_bytes());
        }
        let mut bytes = vec![0; self.size() as usize];
        open_to_read(path).ok()?.0.read_exact(&mut bytes).ok().map(|()| bytes)
    }

    pub fn write(self, bytes: &mut Vec<u8>) {
        let words = [self.touched, self.shape, self.version];
        bytes.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
    }

    pub fn read(bytes: &[u8; Self::BYTES]) -> Self {
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        Stamp { touched: word(0), shape: word(1), version: word(2) }
    }
}

fn touched(file: &Metadata) -> u64 {
    nanoseconds(file.ctime(), file.ctime_nsec())
}

fn nanoseconds(seconds: i64, fraction: i64) -> u64 {
    seconds.wrapping_mul(1_000_000_000).wrapping_add(fraction).cast_unsigned()
}

/// When a file was last written or renamed, or a folder last gained or lost an entry.
pub fn touched_at(path: &Path) -> Option<Millis> {
    Some((touched(&fs::symlink_metadata(path).ok()?) / 1_000_000).cast_signed())
}

/// A quick hash. It is stable only within one build, so never keep it for longer than a call.
pub fn digest(bytes: impl AsRef<[u8]>) -> u64 {
    crate::digest::digest(bytes.as_ref())
}

pub fn path_digest(path: &Path) -> u64 {
    digest(path.as_os_str().as_encoded_bytes())
}
