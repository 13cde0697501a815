//! The part of history that the library offers.

use std::path::PathBuf;

use anyhow::{Result, bail};
use jiff::tz::TimeZone;

pub use super::filter::Filter;
pub use super::runs::{JudgedEdit, Run, Timeline};
pub use super::scan::{Problem, Scan, Scanned};
pub use super::stats::{Activity, Period, Stats, TopSession};
pub use super::usage::SkillUse;

use super::clear::Plan;
use super::survey::Survey;
use super::usage::{Gather, Usage};
use super::{dashboard, scan, stats};
use crate::event::SessionId;
use crate::review::Review;
use crate::settings::Settings;
use crate::store::Store;

/// A store of logs, with the user's settings: what the history commands work on.
///
/// ```no_run
/// use skill_audit::{Filter, History, Scan};
///
/// let history = History::open()?;
/// history.scan(&Scan::default())?;
/// println!("{} skill runs", history.stats(&Filter::default())?.totals.invocations);
/// # anyhow::Ok(())
/// ```
#[derive(Debug)]
pub struct History {
    store: Store,
    settings: Settings,
}

impl History {
    /// The user's own logs, where the configuration and the environment put them.
    pub fn open() -> Result<Self> {
        let settings = Settings::load();
        if let Some(problem) = settings.problems.first() {
            bail!("{problem}");
        }
        Ok(History { store: Store::new(&settings.dir), settings })
    }

    /// The logs in `dir`, which need not exist yet.
    pub fn at(dir: impl Into<PathBuf>) -> Result<Self> {
        let mut settings = History::open()?.settings;
        settings.dir = dir.into();
        Ok(History { store: Store::new(&settings.dir), settings })
    }

    /// For reading and appending events.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Appends what the hosts' transcripts hold and the logs do not.
    pub fn scan(&self, scan: &Scan) -> Result<Scanned> {
        scan::run(&self.store, &self.settings, scan, |_, _| {})
    }

    /// One session's events, folded into runs and judged by its projects' rules.
    pub fn timeline(&self, session: &SessionId) -> Result<Timeline> {
        Ok(Timeline::of(&Review::load(&self.store, session.clone(), &self.settings)?.audit()))
    }

    /// Activity by local day, month and session.
    pub fn stats(&self, filter: &Filter) -> Result<Stats> {
        self.ask(filter, |survey| stats::of(survey, &TimeZone::system()))
    }

    /// The skills that fired, the most used first.
    pub fn skills(&self, filter: &Filter) -> Result<Vec<SkillUse>> {
        self.ask(filter, |survey| {
            Ok(Usage::of(survey, Gather { recent: 0, files: true, steps: false })?.skills([]))
        })
    }

    /// The dashboard: a page that needs no other file.
    pub fn html(&self, filter: &Filter) -> Result<String> {
        self.ask(filter, |survey| dashboard::Data::of(survey, None, &self.settings)?.page())
    }

    /// Deletes the sessions that `filter` selects and that lie wholly in its period, but none that
    /// is running, and returns them. Only a [`Scan`] with `rescan` brings them back.
    pub fn prune(&self, filter: &Filter) -> Result<Vec<SessionId>> {
        let mut plan = Plan::new(&self.store, &self.settings, filter)?;
        plan.carry_out(&self.store, &self.settings)?;
        Ok(plan.sessions.into_iter().map(|deleted| deleted.session).collect())
    }

    fn ask<T>(&self, filter: &Filter, ask: impl FnOnce(&Survey<'_>) -> Result<T>) -> Result<T> {
        let survey = Survey::new(&self.store, &self.settings, filter)?;
        let answer = ask(&survey)?;
        survey.finish().map(|()| answer)
    }
}
