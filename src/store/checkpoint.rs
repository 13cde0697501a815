//! A large log's timeline, kept for the next process: status lines and embedded panes start one
//! for every event and key. It counts only while the bytes that it was made from are the same.

use std::hash::{BuildHasher, Hash, Hasher};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::files::{FileStamp, file_id, open_to_read, read_whole, replace, stamp};
use super::{Follower, Store};
use crate::event::{Millis, SessionId};
use crate::timeline::Timeline;

/// Less of a log than this is read in less time than a checkpoint is written.
const WORTH_KEEPING: u64 = 64 * 1024;

/// Another build may read logs otherwise, or lay a timeline out otherwise.
pub(super) static BUILD: LazyLock<FileStamp> =
    LazyLock::new(|| stamp(&std::env::current_exe().ok()?));

impl Store {
    pub(super) fn checkpoints_dir(&self) -> PathBuf {
        self.state_dir().join("checkpoints")
    }

    pub(super) fn checkpoint_path(&self, id: &SessionId) -> PathBuf {
        self.checkpoints_dir().join(id.as_str())
    }

    /// A session's timeline, and a follower from there on, which reports any failure to read.
    pub(crate) fn catch_up(&self, id: &SessionId, idle: Millis) -> (Follower, Timeline) {
        let (log, file) = (self.log_path(id), self.checkpoint_path(id));
        let (mut follower, mut timeline) = load(&file, &log, idle)
            .unwrap_or_else(|| (Follower::new(log.clone()), Timeline::new(idle)));
        let from = follower.offset();
        if follower.fold_into(&mut timeline).is_ok()
            && follower.offset().saturating_sub(from) >= WORTH_KEEPING.max(from / 32)
        {
            // Without one, the next process takes longer.
            save(&file, &log, &follower, &timeline);
        }
        (follower, timeline)
    }
}

/// The file is the follower and the timeline, then how much of the log they cover, then the seal.
fn save(file: &Path, log: &Path, follower: &Follower, timeline: &Timeline) -> Option<()> {
    let mut bytes = postcard::to_stdvec(&(follower, timeline.contents())).ok()?;
    let seal = seal(&bytes, log, follower.offset())?;
    bytes.extend([follower.offset(), seal].map(u64::to_le_bytes).as_flattened());
    replace(file, &bytes).ok()
}

fn load(file: &Path, log: &Path, idle: Millis) -> Option<(Follower, Timeline)> {
    let bytes = read_whole(file).ok()?;
    let (rest, sealed) = bytes.split_last_chunk()?;
    let (kept, covered) = rest.split_last_chunk()?;
    if seal(kept, log, u64::from_le_bytes(*covered)) != Some(u64::from_le_bytes(*sealed)) {
        let _ = std::fs::remove_file(file);
        return None;
    }
    let (follower, contents) = postcard::from_bytes(kept).ok()?;
    Some((follower, Timeline::with_contents(contents, idle)))
}

/// A digest of what is kept, of this build, and of the log's first bytes.
fn seal(kept: &[u8], log: &Path, covered: u64) -> Option<u64> {
    const BLOCK: u64 = 32 * 1024;
    let (file, metadata) = open_to_read(log).ok()?;
    let mut digest = foldhash::quality::FixedState::default().build_hasher();
    (kept, (*BUILD)?, log, file_id(&metadata)).hash(&mut digest);
    let mut block = vec![0; BLOCK as usize];
    for offset in (0..covered).step_by(block.len()) {
        let block = &mut block[..BLOCK.min(covered - offset) as usize];
        file.read_exact_at(block, offset).ok()?;
        digest.write(block);
    }
    Some(digest.finish())
}
