//! Keeps `audit.log` small, by moving its rows to the folder `audit` beside it.
//!
//! A full log is renamed to `audit/<time>.log`, and compressed to `<time>.log.zst` at the rotation
//! after that. The delay lets a process that still has the file open finish its row.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::project::resolve;
use crate::store::files::{create_private_dir, paths_in, read_whole, replace_with};

/// The size at which the log is rotated.
pub const FULL: u64 = 1 << 20;

/// If the log is a symlink, the folder is beside the file that it leads to.
fn folder(log: &Path) -> PathBuf {
    resolve(log).with_file_name("audit")
}

fn compressed(file: &Path) -> PathBuf {
    file.with_added_extension("zst")
}

/// Moves the log away. The caller holds its lock.
pub fn rotate(log: &Path) -> io::Result<()> {
    create_private_dir(&folder(log))?;
    let name = Timestamp::now().strftime("%Y%m%dT%H%M%S.%9fZ.log").to_string();
    fs::rename(resolve(log), folder(log).join(name))
}

/// Compresses every rotated file but the newest.
pub fn compress_older(log: &Path) -> io::Result<()> {
    for file in rotated(log).iter().skip(1).filter(|file| file.exists()) {
        let bytes = zstd::encode_all(fs::File::open(file)?, 3)?;
        replace_with(&compressed(file), &bytes, fs::File::sync_all)?;
        fs::remove_file(file)?;
    }
    Ok(())
}

/// The rotated files, newest first, each by the name that it had before it was compressed.
pub fn rotated(log: &Path) -> Vec<PathBuf> {
    let has_extension = |path: &Path, wanted| path.extension().is_some_and(|found| found == wanted);
    let mut files: Vec<PathBuf> = paths_in(folder(log))
        .map(|path| if has_extension(&path, "zst") { path.with_extension("") } else { path })
        .filter(|path| has_extension(path, "log"))
        .collect();
    files.sort_unstable_by(|a, b| b.cmp(a));
    files.dedup();
    files
}

/// The content of the log or of a rotated file, compressed or not. A missing file is empty.
pub fn read(file: &Path) -> io::Result<Vec<u8>> {
    match read_whole(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => match read_whole(&compressed(file)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            bytes => zstd::decode_all(&bytes?[..]),
        },
        bytes => bytes,
    }
}
