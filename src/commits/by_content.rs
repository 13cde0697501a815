//! Tells whether a shell edit is really in the commit that its time points to.
//!
//! Nothing records that a change was discarded, as by `git checkout -- a.rs`. So the edit is sure to
//! be there only if the file was committed as the command left it, apart from later recorded edits.

use foldhash::{HashMap, HashSet};

use super::by_lines::{FileId, Owners, Side};
use super::by_time::Match;
use super::diff::File;
use super::selection::Span;
use super::sessions::Recorded;
use crate::event::Change;
use crate::fingerprint::{Content, Key};
use crate::git::Checkout;
use crate::store::files::read_whole;

/// Of the edits that were matched by time, those that may have been discarded, each with its file.
pub fn doubtful<'o>(
    git: Checkout<'_>,
    span: &Span,
    (edits, matches): (&[Recorded<'_>], &[Match]),
    owners: impl Fn(FileId) -> Option<&'o Owners>,
    key: Option<&Key>,
) -> HashSet<(usize, FileId)> {
    let open = matches.iter().filter(|it| {
        let Recorded { edit, at, .. } = &edits[it.edit];
        // A command's edits are logged when it ends, so an older commit is that command's own.
        let was_committed_at_once = span.commits[it.file.0].committed < *at;
        edit.is_inferred() && edit.change != Some(Change::Delete) && !was_committed_at_once
    });
    let Some(key) = key else { return open.map(|it| (it.edit, it.file)).collect() };
    let file = |it: &Match| &span.commits[it.file.0].files[it.file.1];
    let left = |it: &Match| {
        let Recorded { timeline, edit, .. } = edits[it.edit];
        key.parse_content(&timeline[edit.fingerprints])
    };
    // The file in the selected commit and in the first one, as git names them.
    let names = |it: &Match| {
        let selected = format!("{}:{}", span.commits[it.file.0].hash, file(it).path);
        [selected, format!("{}:{}", it.first, edits[it.edit].path)]
    };
    let wanted = open.clone().filter(|it| left(it).is_some()).flat_map(names).collect();
    let contents = contents(git, wanted, key);
    let is_sure = |it: &Match| {
        let Some(left) = left(it) else { return false };
        let [selected, first] = names(it).map(|name| contents.get(&name));
        let is_later = |edit: usize| edits[edit].at > edits[it.edit].at;
        let later = owners(it.file).map_or(0, |owners| sum_of(file(it), owners, is_later, key));
        selected.into_iter().chain(first).any(|committed| committed.whole == left.whole)
            || selected.is_some_and(|it| later != 0 && it.lines == left.lines.wrapping_add(later))
    };
    open.filter(|it| !is_sure(it)).map(|it| (it.edit, it.file)).collect()
}

/// Each name is `COMMIT:PATH`. With no commit, it is the file in the working tree.
fn contents(git: Checkout<'_>, names: HashSet<String>, key: &Key) -> HashMap<String, Content> {
    let (now, committed): (Vec<_>, Vec<_>) = names.into_iter().partition(|it| it.starts_with(':'));
    let read = |name: String| read_whole(&git.root.join(&name[1..])).ok().map(|file| (name, file));
    let files = now.into_iter().filter_map(read).chain(git.blobs(committed).unwrap_or_default());
    files.map(|(name, file)| (name, key.content(&file))).collect()
}

/// By how much the lines of the `wanted` edits have changed the sum of a file's lines.
fn sum_of(file: &File, owners: &Owners, wanted: impl Fn(usize) -> bool, key: &Key) -> u64 {
    let sum = |side, lines: &[Vec<u8>]| {
        let is_wanted = |nth: &usize| owners.get(&(side, *nth)).is_some_and(|&edit| wanted(edit));
        key.sum((0..lines.len()).filter(is_wanted).map(|nth| &lines[nth]))
    };
    sum(Side::Added, &file.added).wrapping_sub(sum(Side::Removed, &file.removed))
}
