//! Folds every session that a filter selects, in parallel, and asks each the same question.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;

use super::filter::Filter;
use super::repository::Repository;
use crate::event::{Edit, SessionId, Skill, same_skill};
use crate::hosts;
use crate::project::Project;
use crate::render::cells::file_name;
use crate::review::evidence_of;
use crate::rules::Evidence;
use crate::settings::Settings;
use crate::steps::JudgedStep;
use crate::store::Store;
use crate::timeline::{Entry, Sym, Timeline};

pub struct Survey<'s> {
    pub store: &'s Store,
    pub filter: &'s Filter,
    settings: &'s Settings,
    only: Option<SessionId>,
    project: Option<Wanted<'s>>,
    /// The first log that could not be read. The others are still read.
    failure: OnceLock<anyhow::Error>,
}

enum Wanted<'s> {
    Repository(Repository),
    Name(&'s str),
}

/// One session, seen through the filter.
pub struct Session<'s> {
    pub id: &'s SessionId,
    pub timeline: &'s Timeline,
    filter: &'s Filter,
    judge: &'s dyn Fn() -> Option<Evidence>,
    evidence: OnceCell<Option<Evidence>>,
}

impl<'s> Survey<'s> {
    pub fn new(store: &'s Store, settings: &'s Settings, filter: &'s Filter) -> Result<Self> {
        let only = filter.session.as_deref().map(|prefix| store.find(prefix)).transpose()?;
        let project = filter.project.as_deref().map(|project| {
            if !project.contains('/') && !Path::new(project).is_dir() {
                return anyhow::Ok(Wanted::Name(project));
            }
            Ok(Wanted::Repository(Repository::of(&Project::of(&std::path::absolute(project)?))))
        });
        let (project, failure) = (project.transpose()?, OnceLock::new());
        Ok(Survey { store, filter, settings, only, project, failure })
    }

    /// The sessions that may hold something, in the order of their ids.
    pub fn sessions(&self) -> Result<Vec<SessionId>> {
        let mut ids = match (&self.only, self.filter.since) {
            (Some(only), _) => vec![only.clone()],
            (None, None) => self.store.sessions()?,
            (None, Some(since)) => {
                let recent = self.store.logs()?.into_iter().filter(|log| log.modified >= since);
                recent.map(|log| log.id).collect()
            }
        };
        ids.sort_unstable();
        Ok(ids)
    }

    /// The answers of every session that the filter leaves something of.
    pub fn map<T: Send>(&self, ask: impl Fn(&Session<'_>) -> T + Sync) -> Result<Vec<T>> {
        Ok(self.sessions()?.par_iter().filter_map(|id| self.ask(id, &ask)).collect())
    }

    /// Takes every session into one of a few sums, and merges those.
    pub fn sum<T: Default + Send>(
        &self,
        take: impl Fn(&mut T, &Session<'_>) + Sync,
        merge: impl Fn(T, T) -> T + Sync + Send,
    ) -> Result<T> {
        let step = |mut sum: T, id| {
            self.ask(id, |session| take(&mut sum, session));
            sum
        };
        let ids = self.sessions()?;
        Ok(ids.par_iter().fold(T::default, step).reduce_with(merge).unwrap_or_default())
    }

    pub fn ask<T>(&self, id: &SessionId, ask: impl FnOnce(&Session<'_>) -> T) -> Option<T> {
        if self.only.as_ref().is_some_and(|only| only != id) {
            return None;
        }
        let note = |error| self.failure.set(error);
        let timeline = &self.store.timeline(id, self.settings.idle).map_err(note).ok()?;
        let judge = &|| evidence_of(self.store, id, timeline, self.settings);
        let session =
            Session { id, timeline, filter: self.filter, judge, evidence: OnceCell::new() };
        (self.is_of_project(timeline) && session.entries().next().is_some()).then(|| ask(&session))
    }

    /// An error if any log could not be read.
    pub fn finish(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }

    fn is_of_project(&self, timeline: &Timeline) -> bool {
        let (cwd, repo) = (timeline.cwd(), || logged_repo(timeline));
        match &self.project {
            None => true,
            Some(Wanted::Repository(wanted)) => {
                wanted.locate(cwd, "", "").is_some() || repo() == Some(&wanted.main)
            }
            Some(Wanted::Name(name)) => {
                let named = |dir: &str| file_name(dir).eq_ignore_ascii_case(name);
                named(cwd) || named(&repo_of(timeline))
            }
        }
    }
}

/// The repository of the session's directory, as an edit recorded it. This still works
/// after the worktree is removed.
fn logged_repo(timeline: &Timeline) -> Option<&str> {
    timeline.edits().find_map(|(_, _, edit)| {
        let worktree = timeline.folder(edit.place.worktree);
        let around = edit.place.repo.is_some() && Path::new(timeline.cwd()).starts_with(worktree);
        around.then(|| &timeline[edit.place.repo])
    })
}

/// The main worktree of the repository that a session started in; outside git, its directory.
pub fn repo_of(timeline: &Timeline) -> String {
    match logged_repo(timeline) {
        Some(repo) => repo.to_owned(),
        None if timeline.cwd().is_empty() => String::new(),
        None => {
            Project::of_resolved(Path::new(timeline.cwd())).repo().to_string_lossy().into_owned()
        }
    }
}

impl<'s> Session<'s> {
    /// The runs' events that the filter selects, in time order.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &'s Entry> {
        self.indexed().map(|(_, entry)| entry)
    }

    /// The same, each with its index in the timeline.
    pub fn indexed(&self) -> impl DoubleEndedIterator<Item = (u32, &'s Entry)> {
        let Filter { skill, host, .. } = self.filter;
        let entries =
            self.timeline.entries().iter().enumerate().map(|(index, entry)| (index as u32, entry));
        entries.filter(move |(_, entry)| {
            entry.run.is_some()
                && self.filter.covers(entry.at)
                && host.is_none_or(|host| host.name() == self.host(entry))
                && skill.as_ref().is_none_or(|skill| same_skill(skill, self.claimed_by(entry)))
        })
    }

    /// The session's steps are judged when they are first asked for.
    fn evidence(&self) -> Option<&Evidence> {
        self.evidence.get_or_init(self.judge).as_ref()
    }

    /// The steps of the run that an invocation opens.
    pub fn steps(&self, entry: &'s Entry) -> Vec<JudgedStep> {
        let run = self.invocation(entry).and_then(|_| self.timeline.run_of(entry));
        run.and_then(|run| Some(self.evidence()?.judged_steps(run))).unwrap_or_default()
    }

    /// Why steps or failing tests raise a flag at the entry with this index.
    pub fn flags_at(&self, index: u32) -> Vec<String> {
        self.evidence().map(|evidence| evidence.flags_at(index)).unwrap_or_default()
    }

    /// The skill events that open a run: a typed skill that the model then calls is one.
    pub fn invocations(&self) -> impl DoubleEndedIterator<Item = (&'s Entry, &'s Skill<Sym>)> {
        self.entries().filter_map(|entry| Some((entry, self.invocation(entry)?)))
    }

    pub fn invocation(&self, entry: &'s Entry) -> Option<&'s Skill<Sym>> {
        entry.skill().filter(|_| self.opener(entry).serial == entry.serial)
    }

    pub fn edits(&self) -> impl Iterator<Item = (&'s Entry, &'s Edit<Sym>)> {
        self.entries().filter_map(|entry| Some((entry, entry.edit()?)))
    }

    /// The first entry of the run that `entry` is in: its skill, if it has one.
    pub fn opener<'e>(&self, entry: &'e Entry) -> &'e Entry
    where
        's: 'e,
    {
        self.timeline.run_of(entry).map_or(entry, |run| self.timeline.entry(run.opener))
    }

    /// The name of an entry's skill; empty for none.
    pub fn claimed_by(&self, entry: &Entry) -> &'s str {
        self.timeline.skill_over(entry)
    }

    /// The start of the prompt that an entry came after, if that is known.
    pub fn prompt(&self, entry: &Entry) -> Option<&str> {
        let opener = self.opener(entry);
        let prompt = match () {
            () if entry.skill().is_some() => entry.trigger,
            () if opener.skill().is_some() && opener.turn == entry.turn => opener.trigger,
            () => self.timeline.turn(entry.turn).prompt,
        };
        prompt.is_some().then(|| &self.timeline[prompt])
    }

    pub fn host(&self, entry: &Entry) -> &'s str {
        if entry.host.is_some() { &self.timeline[entry.host] } else { hosts::DEFAULT.name() }
    }
}
