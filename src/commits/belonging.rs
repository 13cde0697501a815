//! Which edits belong to which commits.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::selection::Span;
use super::sessions::Recorded;
use super::{by_content, by_lines, by_time};
use crate::fingerprint::Key;
use crate::git::Checkout;

/// An edit that is in a commit.
pub struct Held {
    /// The index of the commit, and of the file in it.
    pub commit: usize,
    pub file: usize,
    /// The index of the session, and of the entry in it.
    pub session: usize,
    pub entry: u32,
    /// The path that was edited. The file may have been renamed since.
    pub path: String,
    /// It is a shell edit, and the commit has other content than it left.
    pub may_be_discarded: bool,
}

/// By commit, and then in the order in which they were made.
pub fn held(
    git: Checkout<'_>,
    span: &Span,
    mut edits: Vec<Recorded<'_>>,
    key: Option<&Key>,
) -> Result<Vec<Held>> {
    let files = || span.commits.iter().flat_map(|commit| &commit.files);
    let changed: HashSet<&str> = files().flat_map(|file| file.paths()).collect();
    let opaque: HashSet<&str> =
        files().filter(|file| file.is_opaque).map(|file| &*file.path).collect();
    let alike =
        with_the_same_files(&edits, |path| changed.contains(path) || git.root.join(path).exists());
    edits.retain(|edit| edit.lost_repo.is_none_or(|repo| alike.contains(repo)));

    let owners =
        key.map(|key| by_lines::owners(git, span, &edits, key)).transpose()?.unwrap_or_default();
    let mut found = BTreeSet::new();
    for (&(commit, file), owners) in &owners {
        found.extend(
            by_lines::counting(owners, &edits).into_iter().map(|edit| (commit, edit, file)),
        );
    }
    // A repository that is gone was this one if fingerprints from there are in these commits.
    let mut repos: HashSet<_> = found.iter().map(|&(_, edit, _)| edits[edit].lost_repo).collect();
    repos.insert(None);
    let goes_by_time = |&index: &usize| {
        let Recorded { path, fingerprints, lost_repo, .. } = &edits[index];
        changed.contains(path)
            && repos.contains(lost_repo)
            && (fingerprints.is_none() || opaque.contains(path))
    };
    let wanted: Vec<usize> = (0..edits.len()).filter(goes_by_time).collect();
    let by_time = by_time::find(git, span, &edits, &wanted)?;
    found.extend(by_time.iter().map(|it| (it.file.0, it.edit, it.file.1)));
    let doubtful = by_content::doubtful(git, span, (&edits, &by_time), |id| owners.get(&id), key);
    found.retain(|&(commit, edit, file)| {
        let changes = &span.commits[commit].files[file];
        let is_rewritten = |owners| by_lines::is_rewritten(changes, owners, &edits, edits[edit].at);
        !owners.get(&(commit, file)).is_some_and(is_rewritten)
    });
    let held = |(commit, edit, file): (usize, usize, usize)| {
        let Recorded { id: (session, entry), path, .. } = edits[edit];
        let may_be_discarded = doubtful.contains(&(edit, (commit, file)));
        Held { commit, file, session, entry, path: path.into(), may_be_discarded }
    };
    Ok(found.into_iter().map(held).collect())
}

/// Of the repositories that are gone, those where at least half of the edited files are also here.
fn with_the_same_files<'r>(
    edits: &[Recorded<'r>],
    is_here: impl Fn(&str) -> bool,
) -> HashSet<&'r str> {
    let files: HashSet<_> =
        edits.iter().filter_map(|edit| Some((edit.lost_repo?, edit.path))).collect();
    let mut balance: HashMap<&str, i32> = HashMap::default();
    for (repo, path) in files {
        *balance.entry(repo).or_default() += if is_here(path) { 1 } else { -1 };
    }
    balance.into_iter().filter(|(_, balance)| *balance >= 0).map(|(repo, _)| repo).collect()
}
