//! The host's backups of the files that it edits. They show whether a rewind put those files back.
//!
//! At each prompt, a row names a backup of each file that has been edited so far. The first edit
//! of another file adds the backup from just before it. The host does not wait for a prompt's
//! backups, so their row may come after the model's first call.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use memchr::memmem;
use serde_json::Value;

use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::stem;
use crate::store::files::read_whole;

/// By a file's path, the name of its backup. `None` means that there was no such file.
type Snapshot = HashMap<String, Option<String>>;

pub struct Backups {
    folder: PathBuf,
    /// By the id of a prompt's row.
    snapshots: HashMap<String, Snapshot>,
}

impl Backups {
    /// Reads the snapshots of these prompts.
    pub fn read<'p>(
        transcript: &Path,
        from: u64,
        prompts: impl Iterator<Item = &'p str>,
    ) -> io::Result<Self> {
        let (prompts, mut snapshots) = (HashSet::from_iter(prompts), HashMap::default());
        lines::each_from(transcript, from, |row| {
            let is_backup = memmem::find(&row[..row.len().min(40)], b"\"file-history-").is_some();
            let row = is_backup.then(|| serde_json::from_slice::<Value>(row).ok()).flatten();
            if let Some(row) = row {
                add(&row, &prompts, &mut snapshots);
            }
            true
        })?;
        // The transcript is `<home>/projects/<project>/<session>.jsonl`.
        let home = transcript.ancestors().nth(3).unwrap_or(transcript);
        Ok(Backups { folder: home.join("file-history").join(stem(transcript)), snapshots })
    }

    /// Whether the files at the prompt `next` are as they were before the `undone` ones. Returns
    /// false where that cannot be known, and `None` while the row for `next` is missing.
    pub fn are_same<'p>(&self, undone: impl Iterator<Item = &'p str>, next: &str) -> Option<bool> {
        let mut before = HashMap::default();
        for (file, backup) in undone.filter_map(|prompt| self.snapshots.get(prompt)).flatten() {
            before.entry(file).or_insert(backup);
        }
        if before.is_empty() {
            return Some(false);
        }
        let now = self.snapshots.get(next)?;
        let content = |name: &String| read_whole(&self.folder.join(name)).ok();
        let is_same = |(file, old): (&&String, &&Option<String>)| match (old, now.get(*file)) {
            (old, Some(new)) if *old == new => true,
            (Some(old), Some(Some(new))) => content(old).is_some_and(|it| Some(it) == content(new)),
            _ => false,
        };
        Some(before.iter().all(is_same))
    }
}

fn add(
    row: &Value,
    prompts: &HashSet<&str>,
    snapshots: &mut HashMap<String, Snapshot>,
) -> Option<()> {
    let prompt = row["snapshotMessageId"].as_str().or(row["snapshot"]["messageId"].as_str())?;
    let snapshot = snapshots.entry(prompts.get(prompt)?.to_string()).or_default();
    let all = row["snapshot"]["trackedFileBackups"].as_object().into_iter().flatten();
    let one = row["trackingPath"].as_str().map(|file| (file, &row["backup"]));
    for (file, backup) in all.map(|(file, backup)| (file.as_str(), backup)).chain(one) {
        snapshot.entry(file.into()).or_insert(backup["backupFileName"].as_str().map(Into::into));
    }
    Some(())
}
