//! Opens and locks files that other processes share, without ever hanging.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::fs::OFlags;

/// How long a writer waits for a lock before it goes on without.
const PATIENCE: Duration = Duration::from_millis(50);
pub(super) const DAY: Duration = Duration::from_hours(24);

/// Creates a folder and its parents, for this user only.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Opens a regular file to read. A FIFO or a folder is an error, not a wait.
pub fn open_to_read(path: &Path) -> io::Result<(File, Metadata)> {
    open_regular(path, File::options().read(true))
}

/// What is in a folder, in no order. One that cannot be listed is empty.
pub fn paths_in(dir: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The names of the same, apart from those that are not UTF-8.
pub fn names_in(dir: impl AsRef<Path>) -> impl Iterator<Item = String> {
    paths_in(dir).filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()))
}

/// All of a regular file.
pub fn read_whole(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_to_read(path)?.0.read_to_end(&mut bytes).map(|_| bytes)
}

/// Writes a file for this user only: all of it or, should we be killed, none.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_with(path, bytes, |_| Ok(()))
}

/// [`replace`], with `finish` run on the new file before it takes the old one's place.
pub fn replace_with(
    path: &Path,
    bytes: &[u8],
    finish: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    create_private_dir(dir)?;
    let mut draft = tempfile::NamedTempFile::new_in(dir)?;
    draft.write_all(bytes)?;
    finish(draft.as_file())?;
    draft.persist(path).map(drop).map_err(Into::into)
}

/// Appends whole lines in one write, ending first a last line that is torn. `size` is the file's.
pub fn append_lines(mut file: &File, size: u64, lines: &[u8]) -> io::Result<()> {
    let mut last = [b'\n'];
    file.read_at(&mut last, size.saturating_sub(1))?;
    file.write_all(&[if last == [b'\n'] { &[][..] } else { b"\n" }, lines].concat())
}

/// Removes a file or folder of ours, and returns whether it was there.
pub fn remove(path: &Path) -> Result<bool> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        other => other.map(|()| true).with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Removes the files of a folder that have not been written for a day.
pub fn sweep(dir: &Path) {
    paths_in(dir).filter(|path| age(path) > DAY).for_each(|path| drop(fs::remove_file(path)));
}

/// How long ago a file was written.
pub fn age(path: &Path) -> Duration {
    path.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok()).unwrap_or_default()
}

/// Opens a regular file, creating it and its folders for this user only.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<(File, Metadata)> {
    options.create(true).mode(0o600);
    match (open_regular(path, options), path.parent()) {
        (Err(error), Some(dir)) if error.kind() == ErrorKind::NotFound => {
            create_private_dir(dir)?;
            open_regular(path, options)
        }
        (opened, _) => opened,
    }
}

fn open_regular(path: &Path, options: &mut OpenOptions) -> io::Result<(File, Metadata)> {
    let file = options.custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok((file, metadata))
}

/// [`open_private`], then the file's lock, making sure that `path` still names that file.
///
/// A holder that never lets go costs [`PATIENCE`]; the file is then returned unlocked.
/// The metadata is as of holding the lock, which ends when the file is dropped.
pub fn open_locked(path: &Path, options: &mut OpenOptions) -> io::Result<(File, Metadata)> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let (file, opened) = open_private(path, options)?;
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_micros(200));
        }
        match fs::metadata(path) {
            Ok(named) if file_id(&named) == file_id(&opened) => return Ok((file, named)),
            _ if Instant::now() > deadline + PATIENCE => return Ok((file, opened)),
            _ => {} // Deleted or replaced while we waited.
        }
    }
}

/// Tells one file from another that took its name.
pub fn file_id(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Enough of a file's metadata to tell that it changed; `None` if it is missing.
pub type FileStamp = Option<(u64, u64, i64, i64)>;

pub fn stamp(file: &Path) -> FileStamp {
    file.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
