//! Finds edits that have no fingerprints: each went into the next commit of its file.

use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::by_lines::FileId;
use super::diff::{self, Commit, File};
use super::selection::Span;
use super::sessions::Recorded;
use crate::event::{Change, CommandKind, Millis};
use crate::fingerprint::SHORTEST;
use crate::git::Checkout;

/// How long a command is taken to have run, where the log does not say.
const USUAL_COMMAND: Millis = 60_000;
/// The events of one call are logged within this time.
const ONE_CALL: Millis = 1000;

/// An edit that went into a file of the selected commits, unless it was discarded before.
pub struct Match {
    pub edit: usize,
    pub file: FileId,
    /// The hash of the commit that took it first. The selected one may be a copy of that.
    pub first: String,
}

/// Where each of the `wanted` edits is.
pub fn find(
    git: Checkout<'_>,
    span: &Span,
    edits: &[Recorded<'_>],
    wanted: &[usize],
) -> Result<Vec<Match>> {
    let Some(oldest) = wanted.iter().map(|&edit| began(&edits[edit])).min() else {
        return Ok(Vec::new());
    };
    let paths: HashSet<&str> = wanted.iter().map(|&edit| edits[edit].path).collect();
    let since = since(oldest);
    let (earlier, elsewhere) = others(git, span, &since, &paths)?;
    let by_path = by_path(earlier.iter().chain(&elsewhere).chain(&span.commits));
    let (mut found, mut on_branch) = (Vec::new(), HashMap::default());
    for &index in wanted {
        let (edit, timeline) = (&edits[index], edits[index].timeline);
        // An edit in another worktree can only have been committed there, on that one's branch.
        let worktree = Path::new(timeline.folder(edit.edit.place.worktree));
        let branch = &timeline[timeline.entry(edit.id.1).branch];
        let only = (worktree != git.root && worktree.join(".git").exists()).then(|| {
            let commits = || git.text(&["rev-list", &since, &format!("refs/heads/{branch}"), "--"]);
            on_branch.entry(branch).or_insert_with(commits).as_deref()
        });
        let is_possible = |commit: &Commit| {
            only.flatten().is_none_or(|all| all.lines().any(|it| it == commit.hash))
        };
        let of_file = by_path.get(edit.path).into_iter().flatten().filter(|it| is_possible(it.0));
        let after = of_file.clone().filter(|it| it.0.made_after(edit.at).is_some());
        let next = after.min_by_key(|it| it.0.made_after(edit.at));
        let last_since = |start: Millis| {
            let during = of_file.clone().filter(|it| (start..edit.at).contains(&it.0.committed));
            during.max_by_key(|it| it.0.committed)
        };
        // A log without commands does not tell whether the call that made the edit also committed it.
        let may_be_late = edit.edit.is_inferred() && !timeline.has_turns();
        let late = || last_since(edit.at - USUAL_COMMAND).filter(|_| may_be_late);
        let Some(&(first, its_file)) = last_since(began(edit)).or(next).or_else(late) else {
            continue;
        };
        if earlier.iter().any(|commit| std::ptr::eq(commit, first)) {
            continue;
        }
        for (c, commit) in span.commits.iter().enumerate() {
            let file = commit.files.iter().position(|file| file.is_at(edit.path));
            let holds = |&f: &usize| {
                std::ptr::eq(commit, first)
                    || (commit.committed >= first.authored && is_copy(&commit.files[f], its_file))
            };
            let file = file.filter(|&f| !is_undone(edit, &commit.files[f]));
            let matched = |f| Match { edit: index, file: (c, f), first: first.hash.clone() };
            found.extend(file.filter(holds).map(matched));
        }
    }
    Ok(found)
}

/// For each of `paths`, a time up to which [`find`] puts this worktree's edits, made since `oldest`,
/// into commits from before the selection. A path with no such time is left out.
pub fn committed_until<'p>(
    git: Checkout<'_>,
    span: &Span,
    oldest: Millis,
    paths: &HashSet<&'p str>,
) -> Result<HashMap<&'p str, Millis>> {
    let (earlier, elsewhere) = others(git, span, &since(oldest), paths)?;
    let (earlier, rest) = (by_path(&earlier), by_path(elsewhere.iter().chain(&span.commits)));
    let until = |&path: &&'p str| {
        let first = rest.get(path)?.iter().map(|(it, _)| it.authored.min(it.committed)).min()?;
        let times = earlier.get(path)?.iter().flat_map(|(it, _)| [it.authored, it.committed]);
        Some((path, times.filter(|&time| time < first).max()?))
    };
    Ok(paths.iter().filter_map(until).collect())
}

/// Git's option for the commits that may hold an edit of that time or a later one.
fn since(oldest: Millis) -> String {
    format!("--max-age={}", (oldest - USUAL_COMMAND).max(0) / 1000)
}

fn by_path<'c>(
    commits: impl IntoIterator<Item = &'c Commit>,
) -> HashMap<&'c str, Vec<(&'c Commit, &'c File)>> {
    let mut by_path: HashMap<_, Vec<_>> = HashMap::default();
    for commit in commits {
        for file in &commit.files {
            file.paths().for_each(|path| by_path.entry(path).or_default().push((commit, file)));
        }
    }
    by_path
}

/// Whether a commit's change of the file cannot hold the edit: the file that it deleted is still
/// there, or it added lines and the commit adds none, or the reverse.
fn is_undone(edit: &Recorded<'_>, file: &File) -> bool {
    if edit.edit.change == Some(Change::Delete) {
        return file.path == edit.path && !file.is_deleted;
    }
    let Some((added, removed)) = edit.edit.lines().filter(|_| !file.is_opaque) else {
        return false;
    };
    (added > removed && file.added.is_empty())
        || (added == 0 && removed > 0 && file.removed.is_empty())
}

/// The same author's other commits of those paths: before the selection, and on other branches.
fn others(
    git: Checkout<'_>,
    span: &Span,
    since: &str,
    paths: &HashSet<&str>,
) -> Result<(Vec<Commit>, Vec<Commit>)> {
    let made = span.commits.iter().filter(|commit| !commit.hash.is_empty());
    let authors: HashSet<&String> = made.flat_map(|commit| &commit.author).collect();
    let log = |revisions: Vec<&str>| -> Result<Vec<Commit>> {
        let args = revisions.into_iter().chain([since, "--"]).chain(paths.iter().copied());
        let mut commits = diff::log(git, &Vec::from_iter(args))?;
        commits
            .retain(|it| authors.is_empty() || it.author.iter().any(|name| authors.contains(name)));
        Ok(commits)
    };
    let earlier =
        || if span.bases.is_empty() { Ok(Vec::new()) } else { log(span.bases().collect()) };
    let not_selected = ["--branches", "--not"].into_iter().chain(span.bases()).chain(span.tips());
    let not_selected = not_selected.collect();
    let (earlier, elsewhere) = rayon::join(earlier, || log(not_selected));
    Ok((earlier?, elsewhere?))
}

/// The earliest that an edit can have been committed. A command's edits are logged when it ends,
/// and it may have committed them before that.
fn began(edit: &Recorded<'_>) -> Millis {
    let entries = &edit.timeline.entries()[edit.id.1 as usize..];
    let of_call =
        entries.iter().take_while(|it| edit.edit.is_inferred() && it.at - edit.at < ONE_CALL);
    let starts = of_call.filter(|it| it.agent == entries[0].agent).filter_map(|entry| {
        let command = entry.what.command()?;
        let may_commit = matches!(command.kind, CommandKind::Commit | CommandKind::Other);
        let usual = if command.kind == CommandKind::Commit { USUAL_COMMAND } else { 0 };
        may_commit.then(|| entry.at - command.duration_ms.map_or(usual, Millis::from))
    });
    starts.fold(edit.at, Millis::min)
}

/// Whether a file's change came from `original`, as by a cherry-pick or a squash.
fn is_copy(file: &File, original: &File) -> bool {
    let (theirs, ours) = match original.added.is_empty() {
        true => (&original.removed, &file.removed),
        false => (&original.added, &file.added),
    };
    let ours: HashSet<&Vec<u8>> = ours.iter().collect();
    theirs.iter().any(|line| line.len() >= SHORTEST && ours.contains(line))
        || (theirs.iter().all(|line| ours.contains(line)) && theirs.is_empty() == ours.is_empty())
}
