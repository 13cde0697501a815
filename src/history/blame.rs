//! Which sessions changed a file or folder, under which skill and after which prompt.

use std::ops::Not;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use super::repository::Repository;
use super::survey::{Session, Survey};
use super::usage::in_millis;
use crate::event::{Change, Millis, Place, Seen, SessionId, Source};
use crate::project::{Project, resolve, resolve_file};
use crate::render::present::caveat;
use crate::text::relative;
use crate::timeline::{Sym, Timeline};

/// One run's edits of the path, in one turn.
#[derive(Serialize)]
pub struct Blamed {
    pub session: SessionId,
    pub host: String,
    pub cwd: String,
    pub skill: Option<String>,
    pub source: Option<Source>,
    /// The prompt of that turn.
    pub trigger: Option<String>,
    pub edits: Vec<BlamedEdit>,
}

#[derive(Serialize)]
pub struct BlamedEdit {
    #[serde(serialize_with = "in_millis")]
    pub ts: Millis,
    pub path: String,
    /// The path within its worktree.
    pub file: String,
    pub worktree: String,
    pub branch: Option<String>,
    pub tool: String,
    pub change: Option<Change>,
    pub added: Option<u32>,
    pub removed: Option<u32>,
    pub follow_up: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub inferred: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub possible: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub undone: bool,
    /// Those last two in words.
    #[serde(skip)]
    pub caveat: Option<String>,
}

/// A file or folder, in whichever worktree of its repository.
pub struct Target {
    pub repository: Repository,
    /// Its places within a worktree: as it was named, and where that leads if it is a link.
    places: Vec<String>,
}

impl Target {
    /// `path` is absolute, and need not exist.
    pub fn of(path: &Path) -> Self {
        let named = if path.is_dir() { resolve(path) } else { resolve_file(path) };
        let folder = if named.is_dir() { &named } else { named.parent().unwrap_or(&named) };
        let repository = Repository::of(&Project::of_resolved(folder));
        let place =
            |path: &Path| Some(repository.locate(&path.to_string_lossy(), "", "")?.1.into());
        let mut places: Vec<String> =
            place(&named).into_iter().chain(place(&resolve(path))).collect();
        places.dedup();
        Target { repository, places }
    }

    /// The runs that changed it, the latest change first.
    pub fn blame(&self, survey: &Survey<'_>) -> Result<Vec<Blamed>> {
        let runs = survey.map(|session| self.in_session(session))?;
        let mut runs: Vec<Blamed> = runs.into_iter().flatten().collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.edits.last().map(|edit| edit.ts)));
        Ok(runs)
    }

    fn in_session(&self, session: &Session<'_>) -> Vec<Blamed> {
        let timeline = session.timeline;
        let text = |sym: Sym| sym.is_some().then(|| timeline[sym].to_owned());
        let mut runs: IndexMap<(Option<u32>, Sym), Blamed> = IndexMap::new();
        for (entry, edit) in session.edits() {
            let Some((worktree, file)) = self.locate(timeline, &edit.place) else { continue };
            let run = runs.entry((entry.run, entry.turn)).or_insert_with(|| {
                let skill = session.opener(entry).skill();
                Blamed {
                    session: session.id.clone(),
                    host: session.host(entry).to_owned(),
                    cwd: timeline.cwd().to_owned(),
                    skill: timeline.run_of(entry).and_then(|run| text(run.name)),
                    source: skill.map(|skill| skill.source),
                    trigger: session.prompt(entry).map(str::to_owned),
                    edits: Vec::new(),
                }
            });
            run.edits.push(BlamedEdit {
                ts: entry.at,
                path: timeline[edit.place.path].to_owned(),
                file: file.to_owned(),
                worktree: worktree.to_owned(),
                branch: text(entry.branch),
                tool: timeline[edit.tool].to_owned(),
                change: edit.change,
                added: edit.lines().map(|(added, _)| added),
                removed: edit.lines().map(|(_, removed)| removed),
                follow_up: entry.follow_up,
                inferred: edit.is_inferred(),
                possible: edit.seen == Seen::Possible,
                undone: entry.undone,
                caveat: caveat(timeline, entry, edit),
            });
        }
        runs.into_values().rev().collect()
    }

    /// Whether an event's file is it, or lies in it.
    pub fn holds(&self, timeline: &Timeline, place: &Place<Sym>) -> bool {
        self.locate(timeline, place).is_some()
    }

    fn locate<'t>(&self, timeline: &'t Timeline, place: &Place<Sym>) -> Option<(&'t str, &'t str)> {
        // Most paths are ruled out by their text alone.
        self.places.iter().find(|own| timeline[place.path].contains(own.as_str()))?;
        let (root, file) = self.repository.locate_place(timeline, place)?;
        let holds = |own: &String| own.is_empty() || file == own || relative(file, own).is_some();
        self.places.iter().any(holds).then_some((root, file))
    }
}
