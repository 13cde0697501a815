//! All the data that the pane draws from, as it is at one moment.

use std::path::Path;

use crate::event::{Millis, SessionId};
use crate::guard::GrantStatus;
use crate::render::Audit;
use crate::render::clock::Clock;
use crate::render::diff::Diff;
use crate::render::icons::Icons;
use crate::timeline::Counts;

pub struct Scene<'s> {
    pub session: Option<(Audit<'s>, &'s Summary)>,
    /// Changes when rows that were laid out before may have changed. Otherwise they only grow.
    pub edition: u64,
    /// The sessions on the branch, narrowed to it, and their counts; `None` until they are read.
    pub branch: Option<Result<(Vec<Audit<'s>>, Counts), &'s str>>,
    /// The session that this one follows in the same host process, as after `/clear`.
    pub earlier: Option<&'s Summary>,
    /// The diffs of the edits whose detail is open.
    pub preview: Result<&'s [Diff], &'s str>,
    /// What the picker offers.
    pub sessions: &'s [Summary],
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
    pub live: bool,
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

    /// The sessions that a by-file view covers.
    pub fn audits(&self, branch: bool) -> &[Audit<'s>] {
        match &self.branch {
            Some(Ok((audits, _))) if branch => audits,
            _ if branch => &[],
            _ => self.audit().map_or(&[], std::slice::from_ref),
        }
    }
}
