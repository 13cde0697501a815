//! Chooses the logs that a check has to read, from a short summary of each that the index keeps.
//!
//! A log is left out only if `by_lines` and `by_time` would find none of its edits in the commits.
//! Its age alone says nothing, because an old edit can arrive by a stash or a cherry-pick.

use std::hash::Hasher;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::selection::Span;
use super::{by_time, sessions};
use crate::event::Millis;
use crate::fingerprint::{Fingerprint, Fingerprints, Key};
use crate::git::Checkout;
use crate::rules::FILE_NAME;
use crate::store::{Log, Store};
use crate::timeline::Timeline;

#[derive(Serialize, Deserialize)]
struct Summary<'s> {
    /// The time of the last event.
    last: Millis,
    /// The hashes of the commits that its commands made, as git abbreviated them.
    #[serde(borrow)]
    commits: Vec<&'s str>,
    edits: Vec<Edit<'s>>,
}

#[derive(Serialize, Deserialize)]
struct Edit<'s> {
    #[serde(with = "postcard::fixint::le")]
    at: Millis,
    path: PathHash,
    in_worktree: PathHash,
    /// The name of the key, and the fingerprints of added and of removed lines.
    #[serde(borrow)]
    prints: Option<[&'s [u8]; 3]>,
}

/// A hash that is the same in every run.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct PathHash(#[serde(with = "postcard::fixint::le")] u64);

impl PathHash {
    fn of(path: &str) -> Self {
        let mut hasher = SipHasher13::new();
        hasher.write(path.as_bytes());
        PathHash(hasher.finish())
    }
}

/// `None` for a log that every check reads: one that is damaged, or that changed a rules file.
pub fn of(timeline: &Timeline) -> Option<Vec<u8>> {
    let edits = Vec::from_iter(timeline.edits().map(|(_, entry, edit)| {
        let prints = Fingerprints::parse(&timeline[edit.fingerprints]);
        (entry.at, sessions::changed_file(timeline, edit), prints)
    }));
    if timeline.damaged > 0 || edits.iter().any(|(_, (path, _), _)| path.ends_with(FILE_NAME)) {
        return None;
    }
    let edits = edits.iter().map(|(at, (path, in_worktree), prints)| Edit {
        at: *at,
        path: PathHash::of(path),
        in_worktree: PathHash::of(in_worktree.unwrap_or_default()),
        prints: prints
            .as_ref()
            .map(|(key, it)| [key.as_bytes(), it.added.as_flattened(), it.removed.as_flattened()]),
    });
    let commands = timeline.entries().iter().filter_map(|entry| entry.what.command());
    let summary = Summary {
        last: timeline.entries().iter().map(|entry| entry.at).max().unwrap_or(Millis::MIN),
        commits: commands.map(|it| &timeline[it.commit]).filter(|it| !it.is_empty()).collect(),
        edits: edits.collect(),
    };
    postcard::to_stdvec(&summary).ok()
}

/// Those of `logs` that may have a part in the commits, or have an event since `notes_since`.
pub fn needed(
    git: Checkout<'_>,
    span: &Span,
    logs: &[Log],
    notes_since: Millis,
    key: Option<&Key>,
    store: &Store,
) -> Result<Vec<Log>> {
    let changes = std::cell::LazyCell::new(|| Changes::of(git, span, key));
    // The edits that go by time are decided last, because that takes asking git.
    let (mut is_needed, mut by_time) = (vec![true; logs.len()], Vec::new());
    store.summaries(logs, |log, bytes| {
        let Ok(Summary { last, commits, edits }) = postcard::from_bytes(bytes) else { return };
        let is_checked = |hash: &&str| span.commits.iter().any(|it| it.hash.starts_with(hash));
        let known = by_time.len();
        let may_count = |edit: &Edit<'_>| match changes.finds(edit) {
            Match::No => false,
            Match::Possible => true,
            Match::ByTime(file) => {
                by_time.push((log as u32, file, edit.at));
                false
            }
        };
        is_needed[log] =
            last >= notes_since || commits.iter().any(is_checked) || edits.iter().any(may_count);
        if is_needed[log] {
            by_time.truncate(known);
        }
    });
    if let Some(oldest) = by_time.iter().map(|&(.., at)| at).min() {
        let mut is_edited = vec![false; changes.files.len()];
        by_time.iter().for_each(|&(_, file, _)| is_edited[file as usize] = true);
        let paths = changes.files.iter().zip(is_edited).filter(|it| it.1).map(|it| it.0.0);
        let until = by_time::committed_until(git, span, oldest, &paths.collect())?;
        let until: Vec<_> = changes.files.iter().map(|(path, _)| until.get(path)).collect();
        for (log, file, at) in by_time {
            is_needed[log as usize] |= until[file as usize].is_none_or(|&until| at > until);
        }
    }
    Ok(logs.iter().zip(is_needed).filter(|it| it.1).map(|it| it.0.clone()).collect())
}

/// What the commits changed, in the terms of a summary.
#[derive(Default)]
struct Changes<'c> {
    /// Each path, and whether its lines are unknown in any of the commits.
    files: Vec<(&'c str, bool)>,
    /// The indexes of those, by the whole path and by the path in the repository.
    by_path: HashMap<PathHash, u32>,
    key: Option<String>,
    prints: HashSet<Fingerprint>,
}

enum Match {
    No,
    Possible,
    /// It depends on when the file with this index was committed before.
    ByTime(u32),
}

impl<'c> Changes<'c> {
    fn of(git: Checkout<'_>, span: &'c Span, key: Option<&Key>) -> Self {
        let mut changes = Changes { key: key.map(Key::name), ..Changes::default() };
        let Changes { files, by_path, prints, .. } = &mut changes;
        for file in span.commits.iter().flat_map(|commit| &commit.files) {
            for path in file.paths() {
                let index = *by_path.entry(PathHash::of(path)).or_insert_with(|| {
                    files.push((path, false));
                    files.len() as u32 - 1
                });
                by_path.insert(PathHash::of(&git.root.join(path).to_string_lossy()), index);
                files[index as usize].1 |= file.is_opaque;
            }
            let Some(key) = key else { continue };
            let added = (0..file.added.len()).map(|line| &file.added[line..]);
            prints.extend(added.chain(file.removed.chunks(1)).flat_map(|it| key.of_wrapped(it)));
        }
        changes
    }

    fn finds(&self, edit: &Edit<'_>) -> Match {
        let here = self.by_path.get(&edit.path).copied();
        let file = here.or_else(|| self.by_path.get(&edit.in_worktree).copied());
        let key = self.key.as_ref().map(String::as_bytes);
        let prints = edit.prints.filter(|[its_key, ..]| key == Some(its_key));
        if let Some([_, added, removed]) = prints {
            let [added, removed]: [&[Fingerprint]; 2] = [added, removed].map(|it| it.as_chunks().0);
            let is_found = |print: &&Fingerprint| self.prints.contains(*print);
            let found = added.iter().filter(is_found).count();
            let is_possible = match file {
                Some(_) => found > 0 || removed.iter().any(|print| is_found(&print)),
                // Its file may have been renamed.
                None => found > 0 && found * 2 >= added.len(),
            };
            if is_possible {
                return Match::Possible;
            }
        }
        match file.filter(|&file| prints.is_none() || self.files[file as usize].1) {
            None => Match::No,
            Some(file) if here.is_some() => Match::ByTime(file),
            // Another worktree has its own branch, so this one's earlier commits say nothing.
            Some(_) => Match::Possible,
        }
    }
}
