//! Finds edits in commits by their fingerprints. The latest edit to write a line owns it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::diff::{self, Commit, File};
use super::selection::Span;
use super::sessions::Recorded;
use crate::event::{Change, Millis};
use crate::fingerprint::{Fingerprint, Fingerprints, Key, MOST, SHORTEST, letters};
use crate::git::Checkout;
use crate::store::files::read_whole;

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

/// A line of a file that has one of an edit's fingerprints.
type Found = (Side, usize, Fingerprint);

pub fn owners(
    git: Checkout<'_>,
    span: &Span,
    edits: &[Recorded<'_>],
    key: &Key,
) -> Result<BTreeMap<FileId, Owners>> {
    let (places, mut matches) = (places(&span.commits, edits, key), Vec::new());
    let is_own = |edit: &Recorded<'_>, id: FileId| span.commits[id.0].files[id.1].is_at(edit.path);
    let files_of = |edit: &Recorded<'_>| {
        let prints = edit.fingerprints.as_ref();
        let mut files =
            prints.map(|it| found(edit.path, it, &span.commits, &places)).unwrap_or_default();
        files.retain(|id, _| span.commits[id.0].committed / 1000 >= edit.at / 1000);
        files
    };
    let all: Vec<_> = edits.iter().map(files_of).collect();
    // The lines that an edit of their own file wrote.
    let mut explained = HashSet::default();
    for (edit, files) in edits.iter().zip(&all) {
        for (&id, lines) in files.iter().filter(|(id, _)| is_own(edit, **id)) {
            explained.extend(lines.iter().map(|&(side, line, _)| (id, side, line)));
        }
    }
    for (index, (edit, mut files)) in edits.iter().zip(all).enumerate() {
        files.retain(|&id, lines| {
            let (commit, file) = (&span.commits[id.0], &span.commits[id.0].files[id.1]);
            // Asking about a rename starts git, so it comes last.
            let is_open = |&(side, line, _): &Found| !explained.contains(&(id, side, line));
            is_own(edit, id)
                || (lines.iter().any(is_open) && may_be_renamed(git, edit, commit, file, lines))
        });
        for (&id, lines) in &files {
            let mut lines = lines.clone();
            if !is_own(edit, id) {
                let before = span.ancestors(id.0);
                lines.retain(|line| !is_committed(line.2, &before, &files, &places));
            }
            matches.push((index, id, lines));
        }
    }
    let matched = Vec::from_iter(matches.iter().map(|(index, ..)| &edits[*index]));
    let (earlier, mut owners) = (earlier_changes(git, span, &matched, key)?, BTreeMap::new());
    for (index, id, lines) in matches {
        let (edit, file) = (&edits[index], &span.commits[id.0].files[id.1]);
        // If the bases have the edit's line already, this is a second one that someone else wrote.
        let is_new = |&(side, _, print): &Found| {
            let changes = earlier.get(&(edit.path.to_owned(), print)).into_iter().flatten();
            let since = changes.filter(|(time, _)| *time >= edit.at);
            let (same, undone): (Vec<&(_, _)>, _) = since.partition(|(_, it)| *it == side);
            // A rename shows there as the removal of every line.
            same.len() <= if file.is_at(edit.path) { undone.len() } else { 0 }
        };
        let lines: Vec<Found> = lines.into_iter().filter(is_new).collect();
        let owners: &mut Owners = owners.entry(id).or_default();
        let is_cut_short = edit.fingerprints.iter().any(|it| it.added.len() == MOST);
        if edit.edit.change == Some(Change::Create) && is_cut_short && !lines.is_empty() {
            // It wrote the whole file, also the lines that it has no fingerprints of.
            owners.retain(|_, earlier| edits[*earlier].path != edit.path);
        }
        for (side, line, _) in lines {
            // A guess at a rename takes no line from an edit of this very file.
            let owner = owners.entry((side, line)).or_insert(index);
            if file.is_at(edit.path) || !file.is_at(edits[*owner].path) {
                *owner = index;
            }
        }
    }
    Ok(owners)
}

/// Whether the commits `before` already brought this line of an edit, and still have it. `files` is
/// where the edit was found. If the line then shows up in another file, someone copied or moved it.
fn is_committed(
    print: Fingerprint,
    before: &HashSet<usize>,
    files: &HashMap<FileId, Vec<Found>>,
    places: &Places,
) -> bool {
    let times = |side| {
        let all = places.get(&(side, print)).into_iter().flatten();
        all.filter(|((commit, _), _)| before.contains(commit)).count()
    };
    let mut lines = files.iter().filter(|(id, _)| before.contains(&id.0)).flat_map(|it| it.1);
    lines.any(|line| line.2 == print) && times(Side::Added) > times(Side::Removed)
}

/// By path and fingerprint, when a line was added or removed.
type Changes = HashMap<(String, Fingerprint), Vec<(Millis, Side)>>;

/// What the commits before the selection did to those edits' files since the first was made.
fn earlier_changes(
    git: Checkout<'_>,
    span: &Span,
    edits: &[&Recorded<'_>],
    key: &Key,
) -> Result<Changes> {
    let mut changes = Changes::default();
    let Some(first) = edits.first().filter(|_| !span.bases.is_empty()) else { return Ok(changes) };
    let paths: HashSet<&str> = edits.iter().map(|edit| edit.path).collect();
    let since = format!("--max-age={}", first.at / 1000);
    for commit in diff::log(git, &Vec::from_iter(span.bases().chain([&*since, "--"]).chain(paths)))?
    {
        for file in &commit.files {
            for (side, lines) in [(Side::Added, &file.added), (Side::Removed, &file.removed)] {
                for print in lines.chunks(1).flat_map(|line| key.of_wrapped(line)) {
                    changes
                        .entry((file.path.clone(), print))
                        .or_default()
                        .push((commit.committed, side));
                }
            }
        }
    }
    Ok(changes)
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
) -> HashMap<FileId, Vec<Found>> {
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
                    let (from, to) = (&commits[commit].files[file], &commits[id.0].files[id.1]);
                    // Git does not notice a rename if much of the file changed too.
                    let is_rename = from.is_deleted && !to.is_at(path);
                    commit == id.0 && (file == id.1 || from.is_at(path) || is_rename)
                });
                if !is_moved || opposite.contains(&print) {
                    found.entry(id).or_default().push((side, line, print));
                }
            }
        }
    }
    found
}

/// Whether the lines may be in another file because the edit's own was renamed or copied. Half of
/// the edit must be in that file, and so must half of what the commit has under the edit's own path.
fn may_be_renamed(
    git: Checkout<'_>,
    edit: &Recorded<'_>,
    commit: &Commit,
    file: &File,
    lines: &[Found],
) -> bool {
    let added = lines.iter().filter(|(side, ..)| *side == Side::Added);
    let added: HashSet<&Vec<u8>> = added.map(|(_, line, _)| &file.added[*line]).collect();
    let path = Path::new(edit.path);
    let has_its_file = || {
        let own = match &*commit.hash {
            "" => read_whole(&git.root.join(path)).ok(),
            hash => git.content(hash, path),
        };
        let own = String::from_utf8_lossy(own.as_deref().unwrap_or_default());
        let all: HashSet<&Vec<u8>> = file.added.iter().collect();
        let long = own.lines().map(letters).filter(|line| line.len() >= SHORTEST);
        let (copied, other): (Vec<_>, Vec<_>) = long.partition(|line| all.contains(line));
        copied.len() >= other.len()
    };
    edit.lost_repo.is_none()
        && commit.made_after(edit.at).is_some()
        && added.iter().any(|line| line.len() >= SHORTEST)
        && edit.fingerprints.iter().all(|prints| added.len() * 2 >= prints.added.len())
        && has_its_file()
}

/// Whether edits after `at` account for all of a file's changes, so that nothing earlier is left.
/// They have no fingerprints of their short lines, so those are counted.
pub fn is_rewritten(file: &File, owners: &Owners, edits: &[Recorded<'_>], at: Millis) -> bool {
    let later: HashSet<usize> =
        owners.values().copied().filter(|&edit| edits[edit].at > at).collect();
    let counts = later.iter().filter_map(|&edit| edits[edit].edit.lines());
    let growth: i64 = counts.map(|(added, removed)| i64::from(added) - i64::from(removed)).sum();
    let are_theirs = |side, lines: &[Vec<u8>], shortest| {
        let mut long = lines.iter().enumerate().filter(|(_, line)| line.len() >= shortest);
        long.all(|(nth, _)| owners.get(&(side, nth)).is_some_and(|edit| later.contains(edit)))
    };
    !later.is_empty()
        && growth == file.added.len() as i64 - file.removed.len() as i64
        && are_theirs(Side::Added, &file.added, SHORTEST)
        && are_theirs(Side::Removed, &file.removed, 1)
}
