//! Finds the sessions that worked in a repository, and their edits there.

use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;

use super::summary;
use crate::event::{Edit, Millis};
use crate::fingerprint::{Fingerprints, Key};
use crate::project::Project;
use crate::review::Review;
use crate::settings::Settings;
use crate::store::{Contents, FOLLOW_RENAME, Log, Store};
use crate::text::relative;
use crate::timeline::{Sym, Timeline};

/// An edit that may be in a commit.
pub struct Recorded<'r> {
    /// The indexes of its session, and of its entry there.
    pub id: (usize, u32),
    pub timeline: &'r Timeline,
    pub edit: &'r Edit<Sym>,
    pub at: Millis,
    /// The file's path in the repository.
    pub path: &'r str,
    pub fingerprints: Option<Fingerprints>,
    /// The folder of its repository, if that is gone. It may be this one, under an earlier name.
    pub lost_repo: Option<&'r str>,
}

/// At least the logs of every session that worked in the repository.
pub fn logs(project: &Project, store: &Store) -> Result<Vec<Log>> {
    let repo = project.repo();
    let dirs = [&*project.root, &*repo];
    store.logs_near(&dirs[usize::from(project.root == repo)..], |id| {
        let timeline = store.timeline(id, 0).ok();
        Contents {
            folders: folders(timeline.as_ref()),
            summary: timeline.as_ref().and_then(summary::of).unwrap_or_default(),
        }
    })
}

/// The sessions of those logs, oldest first and not yet judged.
pub fn read(logs: &[Log], store: &Store, settings: &Settings) -> Result<Vec<Review>> {
    logs.par_iter().rev().map(|log| Review::unjudged(store, log.id.clone(), settings)).collect()
}

/// The sessions' edits in the repository, oldest first.
pub fn edits<'r>(
    sessions: &'r [Review],
    project: &Project,
    key: Option<&Key>,
) -> Vec<Recorded<'r>> {
    let (root, repo) = (project.root.to_string_lossy(), project.repo());
    let mut edits = Vec::new();
    for (session, Review { timeline, .. }) in sessions.iter().enumerate() {
        let mut is_gone = foldhash::HashMap::default();
        for (index, entry, edit) in timeline.edits().filter(|(.., edit)| !edit.scratch) {
            let (its_repo, (path, in_worktree)) =
                (timeline.folder(edit.place.repo), changed_file(timeline, edit));
            // Logs of the shell version name no worktree, and their session may start in a subfolder.
            let here =
                in_worktree.filter(|_| Path::new(its_repo) == repo).or(relative(path, &root));
            let lost_repo = (here.is_none()
                && *is_gone.entry(its_repo).or_insert_with(|| !Path::new(its_repo).exists()))
            .then_some(its_repo);
            if let Some(path) = here.or(lost_repo.and(in_worktree)) {
                let fingerprints = key.and_then(|key| key.parse(&timeline[edit.fingerprints]));
                let (id, at) = ((session, index), entry.at);
                edits.push(Recorded { id, timeline, edit, at, path, fingerprints, lost_repo });
            }
        }
    }
    edits.sort_by_key(|edit| edit.at);
    edits
}

/// The path of the file that an edit changed, and that path within its worktree.
pub fn changed_file<'t>(timeline: &'t Timeline, edit: &Edit<Sym>) -> (&'t str, Option<&'t str>) {
    // An edit through a symlink changes the file behind it.
    let path = &timeline[if edit.link.is_some() { edit.link } else { edit.place.path }];
    (path, relative(path, timeline.folder(edit.place.worktree)))
}

/// Whether the session started in the repository, or did anything there.
pub fn worked_in(project: &Project, review: &Review, store: &Store) -> bool {
    let (repo, timeline) = (project.repo(), &review.timeline);
    let noted = || store.state(&review.id).map(|state| state.cwd).unwrap_or_default();
    let cwd = if timeline.cwd().is_empty() { noted() } else { timeline.cwd().to_owned() };
    let mut places = timeline.entries().iter().filter_map(|entry| entry.what.place());
    places.any(|place| Path::new(timeline.folder(place.repo)) == repo)
        || (!cwd.is_empty() && Project::of(Path::new(&cwd)).repo() == repo)
}

/// The folders by which the index finds a session. They must cover whatever [`edits`] can accept:
/// each event's repository, and a folder above each file.
fn folders(timeline: Option<&Timeline>) -> Vec<String> {
    // A log that does not say where it belongs is read for every project, and reports its damage.
    let timeline = timeline.filter(|timeline| !timeline.cwd().is_empty());
    let Some(timeline) = timeline else { return vec!["/".into()] };
    let mut folders = HashSet::from_iter([timeline.cwd()]);
    for place in timeline.entries().iter().filter_map(|entry| entry.what.place()) {
        let (path, worktree) = (&timeline[place.path], timeline.folder(place.worktree));
        let above = if Path::new(path).starts_with(worktree) { worktree } else { path };
        folders.extend([timeline.folder(place.repo), above]);
    }
    let mut with_fingerprints = HashSet::default();
    for (.., edit) in timeline.edits() {
        folders.extend(edit.link.is_some().then(|| &timeline[edit.link]));
        with_fingerprints
            .extend(edit.fingerprints.is_some().then(|| timeline.folder(edit.place.repo)));
    }
    let followed = with_fingerprints.into_iter().map(|repo| format!("{FOLLOW_RENAME}{repo}"));
    folders.into_iter().map(str::to_owned).chain(followed).collect()
}
