//! Opens and locks files that other processes share, without ever hanging.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::OFlags;

/// How long a writer waits for a lock before it goes on without.
const PATIENCE: Duration = Duration::from_millis(50);

/// Creates a folder and its parents, for this user only.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Opens a regular file to read. A FIFO or a folder is an error, not a wait.
pub fn open_to_read(path: &Path) -> io::Result<(File, Metadata)> {
    open_regular(path, File::options().read(true))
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
