//! All the data that the pane draws from, as it is at one moment.

use std::path::Path;

use super::state::State;
use crate::event::{Millis, SessionId};
use crate::guard::GrantStatus;
use crate::render::Audit;
use crate::render::clock::{Clock, MINUTE};
use crate::render::diff::Diff;
use crate::render::icons::Icons;
use crate::render::row::Row;
use crate::status::{Activity, Status};
use crate::store::focus::TerminalPane;
use crate::timeline::Counts;

pub struct Scene<'s> {
    pub session: Option<(Audit<'s>, &'s Summary)>,
    /// Changes when rows that were laid out before may have changed. Otherwise they only grow.
    pub edition: u64,
    /// Changes with `branch`.
    pub branch_edition: u64,
    /// The sessions on the branch, narrowed to it, and their counts; `None` until they are read.
    pub branch: Option<Result<(Vec<Audit<'s>>, Counts), &'s str>>,
    /// The session that this one follows in the same host process, as after `/clear`.
    pub earlier: Option<&'s Summary>,
    /// The diffs of the edits whose detail is open.
    pub preview: Result<&'s [Diff], &'s str>,
    /// What the board lists. While that is closed: the shown session, and those that have stopped.
    pub sessions: &'s [Listed],
    pub waiting: &'s Waiting,
    pub grant: Option<&'s GrantStatus>,
    /// Why what is shown may be out of date.
    pub problems: Vec<&'s str>,
    pub now: Millis,
    pub clock: &'s Clock,
    pub icons: &'static Icons,
    pub home: &'s Path,
}

/// A session in a line or two.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub id: SessionId,
    pub host: String,
    /// The name of its project's folder.
    pub project: String,
    pub branch: String,
    /// Its title or first prompt, on one line. Empty for a log with no turns.
    pub title: String,
    pub counts: Counts,
    pub active: Option<Millis>,
    /// The skill of its latest run.
    pub skill: String,
    /// Where its tests stand.
    pub tests: Row,
}

/// A session with its state.
#[derive(Clone, Debug)]
pub struct Listed {
    pub summary: Summary,
    pub status: Status,
    pub pane: Option<TerminalPane>,
    /// Whether it has finished or failed since the user last looked.
    pub is_new: bool,
}

impl Listed {
    /// Whether it waits, has failed, or has stopped with a flag.
    pub fn needs_the_user(&self) -> bool {
        match self.status.activity {
            Activity::Waiting(_) | Activity::Error => true,
            Activity::Done => self.summary.counts.flags > 0,
            Activity::Working | Activity::Idle | Activity::Ended => false,
        }
    }
}

/// Why there is no session to show.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Waiting {
    pub project: Option<String>,
    /// Whether no host is set up, and no hook has ever fired.
    pub needs_install: bool,
}

impl<'s> Scene<'s> {
    pub fn audit(&self) -> Option<&Audit<'s>> {
        self.session.as_ref().map(|(audit, _)| audit)
    }

    /// The state of the shown session, if it is running.
    pub fn status(&self) -> Option<Status> {
        self.running().find(|it| self.is_shown(it)).map(|it| it.status)
    }

    pub fn others_in_need(&self) -> impl Iterator<Item = &'s Listed> {
        self.running().filter(|it| it.needs_the_user() && !self.is_shown(it))
    }

    /// When to draw the ages again, if any is on screen. There is one time a minute for all of
    /// them: when the youngest changes.
    pub fn next_minute(&self, state: &State) -> Option<Millis> {
        let has_age =
            |it: &&Listed| state.board.is_open || it.needs_the_user() || self.is_shown(it);
        let since = self.running().filter(has_age).map(|it| it.status.since).max()?;
        (!state.collapsed).then(|| self.now + MINUTE - (self.now - since).rem_euclid(MINUTE))
    }

    fn running(&self) -> impl Iterator<Item = &'s Listed> + use<'s> {
        self.sessions.iter().filter(|it| it.status.activity != Activity::Ended)
    }

    fn is_shown(&self, listed: &Listed) -> bool {
        self.audit().is_some_and(|audit| *audit.id == listed.summary.id)
    }

    /// The sessions that a by-file view covers.
    pub fn audits(&self, branch: bool) -> &[Audit<'s>] {
        match &self.branch {
            Some(Ok((audits, _))) if branch => audits,
            _ if branch => &[],
            _ => self.audit().map_or(&[], std::slice::from_ref),
        }
    }
}
