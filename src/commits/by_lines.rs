//! Finds edits in commits by their fingerprints. The latest edit to write a line owns it.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::diff::{self, Commit, File};
use super::selection::Span;
use super::sessions::Recorded;
use crate::event::Change;
use crate::fingerprint::{Fingerprint, Fingerprints, Key, MOST, SHORTEST};
use crate::git::Checkout;

/// The indexes of a commit, and of a file in it.
pub type FileId = (usize, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Added,
    Removed,
}

/// For each changed line of a file that has an owner, the index of that edit.
pub type Owners = HashMap<(Side, usize), usize>;

/// Where each fingerprint is in the commits, with the index of its line.
type Places = HashMap<(Side, Fingerprint), Vec<(FileId, usize)>>;

pub fn owners(
    git: Checkout<'_>,
    span: &Span,
    edits: &[Recorded<'_>],
    key: &Key,
) -> BTreeMap<FileId, Owners> {
    let mut owners: BTreeMap<FileId, Owners> = BTreeMap::new();
    let places = places(&span.commits, edits, key);
    for (index, edit) in edits.iter().enumerate() {
        let Some(prints) = &edit.fingerprints else { continue };
        for (id, lines) in found(edit.path, prints, &span.commits, &places) {
            let (commit, file) = (&span.commits[id.0], &span.commits[id.0].files[id.1]);
            if commit.made_after(edit.at).is_none()
                || !(file.is_at(edit.path) || was_renamed(git, span, edit, id, &lines, key))
            {
                continue;
            }
            let owners = owners.entry(id).or_default();
            if edit.edit.change == Some(Change::Create) && prints.added.len() == MOST {
                // It wrote the whole file, also the lines that it has no fingerprints of.
                owners.retain(|_, earlier| edits[*earlier].path != edit.path);
            }
            owners.extend(lines.into_iter().map(|line| (line, index)));
        }
    }
    owners
}

/// The edits that count for a file. One that replaced lines counts only while a new line is left.
pub fn counting(owners: &Owners, edits: &[Recorded<'_>]) -> HashSet<usize> {
    let only_removed = |edit: usize| edits[edit].fingerprints.iter().all(|it| it.added.is_empty());
    let owned =
        owners.iter().filter(|((side, _), edit)| *side == Side::Added || only_removed(**edit));
    owned.map(|(_, edit)| *edit).collect()
}

fn places(commits: &[Commit], edits: &[Recorded<'_>], key: &Key) -> Places {
    let edited: HashSet<&str> =
        edits.iter().filter(|edit| edit.fingerprints.is_some()).map(|edit| edit.path).collect();
    let mut places = Places::default();
    for (c, commit) in commits.iter().enumerate().filter(|_| !edited.is_empty()) {
        for (f, file) in commit.files.iter().enumerate() {
            // Looking for wrapped lines costs ten times as much, so only edited files get that.
            let joined = if edited.contains(&*file.path) { usize::MAX } else { 1 };
            for (side, lines, joined) in
                [(Side::Added, &file.added, joined), (Side::Removed, &file.removed, 1)]
            {
                for line in 0..lines.len() {
                    for print in key.of_wrapped(&lines[line..]).take(joined) {
                        places.entry((side, print)).or_default().push(((c, f), line));
                    }
                }
            }
        }
    }
    places
}

/// The lines of each file that have one of an edit's fingerprints.
fn found(
    path: &str,
    prints: &Fingerprints,
    commits: &[Commit],
    places: &Places,
) -> HashMap<FileId, Vec<(Side, usize)>> {
    let mut found: HashMap<FileId, Vec<_>> = HashMap::default();
    let at = |side, print| places.get(&(side, print)).into_iter().flatten();
    for (side, own, other_side, opposite) in [
        (Side::Added, &prints.added, Side::Removed, &prints.removed),
        (Side::Removed, &prints.removed, Side::Added, &prints.added),
    ] {
        for &print in own {
            for &(id, line) in at(side, print) {
                // A line on both sides of a diff was only moved or formatted. That is the edit's
                // doing only if it has the line on both sides too, as when `<` became `>`.
                let is_moved = at(other_side, print).any(|&((commit, file), _)| {
                    commit == id.0 && (file == id.1 || commits[commit].files[file].is_at(path))
                });
                if !is_moved || opposite.contains(&print) {
                    found.entry(id).or_default().push((side, line));
                }
            }
        }
    }
    found
}

/// Whether the lines are in another file because the edit's own was renamed: its own is not in the
/// commit, half of the edit is in the other, and it was not committed under its own name before.
fn was_renamed(
    git: Checkout<'_>,
    span: &Span,
    edit: &Recorded<'_>,
    id: FileId,
    lines: &[(Side, usize)],
    key: &Key,
) -> bool {
    let (commit, path) = (&span.commits[id.0], Path::new(edit.path));
    let added = lines.iter().filter(|(side, _)| *side == Side::Added);
    let added: HashSet<&Vec<u8>> =
        added.map(|(_, line)| &commit.files[id.1].added[*line]).collect();
    let Some(prints) = edit.fingerprints.as_ref().filter(|_| edit.lost_repo.is_none()) else {
        return false;
    };
    if !added.iter().any(|line| line.len() >= SHORTEST) || added.len() * 2 < prints.added.len() {
        return false;
    }
    let is_there = match &*commit.hash {
        "" => git.root.join(path).exists(),
        hash => git.sizes(hash, &[path]).contains_key(path),
    };
    let has_it = |file: &File| {
        let mut lines = file.added.chunks(1).flat_map(|line| key.of_wrapped(line));
        lines.any(|print| prints.added.contains(&print))
    };
    let was_committed = || {
        let since = format!("--max-age={}", edit.at / 1000);
        let args = Vec::from_iter(span.bases().chain([&*since, "--", edit.path]));
        diff::log(git, &args).iter().flatten().flat_map(|commit| &commit.files).any(has_it)
    };
    !is_there && (span.bases.is_empty() || !was_committed())
}
