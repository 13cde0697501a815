//! Folds every session that a filter selects, in parallel, and asks each the same question.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use anyhow::Result;
use rayon::prelude::*;

use super::filter::Filter;
use super::findings::{Findings, Judge};
use super::pool::{Exported, Pool};
use super::repository::{Repository, is_named, logged_repo, repo_of};
use crate::event::{Edit, SessionId, Skill, same_skill};
use crate::hosts;
use crate::project::Project;
use crate::render::cells::file_name;
use crate::settings::Settings;
use crate::steps::JudgedStep;
use crate::store::Store;
use crate::timeline::{Entry, Sym, Timeline};

pub struct Survey<'s> {
    pub store: &'s Store,
    pub filter: &'s Filter,
    settings: &'s Settings,
    pool: Option<&'s Pool>,
    only: Option<SessionId>,
    project: Option<Wanted>,
    /// The first log that could not be read. The others are still read.
    failure: OnceLock<anyhow::Error>,
    damaged: Mutex<BTreeMap<SessionId, usize>>,
}

enum Wanted {
    Repository(Repository),
    Name(String),
}

/// One session, seen through the filter.
pub struct Session<'s> {
    pub id: &'s SessionId,
    pub timeline: &'s Timeline,
    filter: &'s Filter,
    origin: Origin<'s>,
}

/// Where a session and its verdicts come from.
enum Origin<'s> {
    Store(Box<Judge<'s>>),
    Export(&'s Exported),
}

impl<'s> Survey<'s> {
    pub fn new(store: &'s Store, settings: &'s Settings, filter: &'s Filter) -> Result<Self> {
        Survey::of(store, settings, filter, None)
    }

    /// With a `pool`, its sessions take the place of those in the store.
    pub fn of(
        store: &'s Store,
        settings: &'s Settings,
        filter: &'s Filter,
        pool: Option<&'s Pool>,
    ) -> Result<Self> {
        let only = filter.session.as_deref().map(|prefix| match pool {
            None => store.find(prefix),
            Some(Pool(sessions)) => {
                let hint = "--from reads only the sessions in those files";
                Store::choose(prefix, sessions.keys().cloned().collect(), hint)
            }
        });
        let project = filter.project.as_deref().map(|project| {
            if !project.contains('/') && !Path::new(project).is_dir() {
                return anyhow::Ok(Wanted::Name(project.into()));
            }
            let repository = Repository::of(&Project::of(&std::path::absolute(project)?));
            // Each person keeps the repository in another folder.
            Ok(match pool {
                Some(_) => Wanted::Name(file_name(&repository.main).into()),
                None => Wanted::Repository(repository),
            })
        });
        let (only, project) = (only.transpose()?, project.transpose()?);
        let (failure, damaged) = Default::default();
        Ok(Survey { store, filter, settings, pool, only, project, failure, damaged })
    }

    /// Whether the sessions are the store's. Of exported ones, this disk has no rules or skills.
    pub fn is_local(&self) -> bool {
        self.pool.is_none()
    }

    /// The sessions that may hold something, in the order of their ids.
    pub fn sessions(&self) -> Result<Vec<SessionId>> {
        let mut ids = match (&self.only, self.pool, self.filter.since) {
            (Some(only), ..) => vec![only.clone()],
            (None, Some(Pool(sessions)), _) => sessions.keys().cloned().collect(),
            (None, None, None) => self.store.sessions()?,
            (None, None, Some(since)) => {
                let recent = self.store.logs()?.into_iter().filter(|log| log.modified >= since);
                recent.map(|log| log.id).collect()
            }
        };
        ids.sort_unstable();
        Ok(ids)
    }

    /// Calls `ask` on each session in which the filter selects something.
    pub fn map<T: Send>(&self, ask: impl Fn(&Session<'_>) -> T + Sync) -> Result<Vec<T>> {
        Ok(self.sessions()?.par_iter().filter_map(|id| self.ask(id, &ask)).collect())
    }

    /// Adds up the sessions in parallel: `take` adds one to a sum, and `merge` joins two sums.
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

    /// `None` if the filter selects nothing of this session, or its log cannot be read.
    pub fn ask<T>(&self, id: &SessionId, ask: impl FnOnce(&Session<'_>) -> T) -> Option<T> {
        if self.only.as_ref().is_some_and(|only| only != id) {
            return None;
        }
        let read;
        let (timeline, origin) = if let Some(Pool(sessions)) = self.pool {
            sessions.get(id).map(|exported| (&exported.timeline, Origin::Export(exported)))?
        } else {
            let note = |error| self.failure.set(error);
            read = self.store.timeline(id, self.settings.idle).map_err(note).ok()?;
            (&read, Origin::Store(Box::new(Judge::new(self.store, self.settings, id, &read))))
        };
        let session = Session { id, timeline, filter: self.filter, origin };
        if !self.is_of_project(&session) {
            return None;
        }
        let is_selected = session.entries().next().is_some();
        // A log with no readable run counts too: its damaged lines may be ones that the filter selects.
        if timeline.damaged > 0 && (is_selected || timeline.runs().is_empty()) {
            self.damaged.lock().ok()?.insert(id.clone(), timeline.damaged);
        }
        is_selected.then(|| ask(&session))
    }

    /// An error if any log could not be read.
    pub fn finish(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }

    /// The sessions that were read and have damaged lines, each with how many.
    pub fn damaged(&self) -> BTreeMap<SessionId, usize> {
        self.damaged.lock().map(|damaged| damaged.clone()).unwrap_or_default()
    }

    fn is_of_project(&self, session: &Session<'_>) -> bool {
        let cwd = session.timeline.cwd();
        match &self.project {
            None => true,
            Some(Wanted::Repository(wanted)) => wanted.holds(cwd, logged_repo(session.timeline)),
            Some(Wanted::Name(name)) => is_named(name, cwd, || session.repo()),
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
        self.with_context().filter(|(_, entry)| entry.run.is_some())
    }

    /// The same, and between them the events of that period and host that are in no run, such as
    /// prompts, reads and the starts of subagents.
    pub fn with_context(&self) -> impl DoubleEndedIterator<Item = (u32, &'s Entry)> {
        let entries = self.timeline.entries().iter().enumerate();
        let entries = entries.map(|(index, entry)| (index as u32, entry));
        entries.filter(move |(_, entry)| {
            let is_of = |skill: &String| same_skill(skill, self.claimed_by(entry));
            self.covers(entry)
                && (entry.run.is_none() || self.filter.skill.as_ref().is_none_or(is_of))
        })
    }

    /// Whether an entry is of the filter's period and host, whatever its skill.
    pub fn covers(&self, entry: &Entry) -> bool {
        self.filter.covers(entry.at)
            && self.filter.host.is_none_or(|host| host.name() == self.host(entry))
    }

    /// The steps of the run that an invocation opens.
    pub fn steps(&self, entry: &'s Entry) -> Vec<JudgedStep> {
        let run = self.invocation(entry).and_then(|_| self.timeline.run_of(entry));
        let steps = run.and_then(|run| match &self.origin {
            Origin::Store(judge) => Some(judge.evidence()?.judged_steps(run)),
            Origin::Export(exported) => exported.steps.get(&entry.serial).cloned(),
        });
        steps.unwrap_or_default()
    }

    /// The verdicts at the entry with this index.
    pub fn findings(&self, index: u32) -> Findings {
        match &self.origin {
            Origin::Store(judge) => judge.findings(index),
            Origin::Export(exported) => {
                let serial = self.timeline.entry(index).serial;
                exported.findings.get(&serial).cloned().unwrap_or_default()
            }
        }
    }

    /// Mistakes in files of rules or steps. Such a file judged nothing.
    pub fn rule_errors(&self) -> &[String] {
        match &self.origin {
            Origin::Store(judge) => judge.rule_errors(),
            Origin::Export(exported) => &exported.rule_errors,
        }
    }

    /// Whether the filter selects one skill's work.
    pub fn is_of_one_skill(&self) -> bool {
        self.filter.skill.is_some()
    }

    /// Who exported it; empty for a session of the store.
    pub fn user(&self) -> &'s str {
        self.exported().map_or("", |exported| &exported.user)
    }

    /// The main worktree of the repository that it started in; outside git, its directory.
    pub fn repo(&self) -> String {
        self.exported().map_or_else(|| repo_of(self.timeline), |exported| exported.repo.clone())
    }

    /// How many events its log has. An export may hold fewer.
    pub fn logged_events(&self) -> usize {
        self.exported().map_or(self.timeline.entries().len(), |exported| exported.events)
    }

    fn exported(&self) -> Option<&'s Exported> {
        if let Origin::Export(exported) = self.origin { Some(exported) } else { None }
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
        let prompt = if entry.skill().is_some() {
            entry.trigger
        } else if opener.skill().is_some() && opener.turn == entry.turn {
            opener.trigger
        } else {
            self.timeline.turn(entry.turn).prompt
        };
        prompt.is_some().then(|| &self.timeline[prompt])
    }

    pub fn host(&self, entry: &Entry) -> &'s str {
        if entry.host.is_some() { &self.timeline[entry.host] } else { hosts::DEFAULT.name() }
    }
}
