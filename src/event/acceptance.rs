//! A person's acceptance of the flags at one event.

use serde::{Deserialize, Serialize};

use super::{Kind, Millis, What};

/// Its event has the time of the flagged event, not that of the decision. So it sorts beside that
/// event, covers no later one, and does not count as activity of the session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Acceptance<T> {
    /// Which of the events of that time is meant.
    pub of: Flagged<T>,
    /// Who decided.
    pub by: T,
    /// Why.
    pub reason: T,
    /// When they decided.
    pub decided: Millis,
    /// Whether this takes back an earlier acceptance.
    pub withdrawn: bool,
}

/// What tells apart the events that one tool call adds at the same time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flagged<T> {
    pub(crate) kind: Kind,
    /// The event's file; empty if it has none.
    pub path: T,
    /// Which of the call's commands it is.
    pub nth: u16,
}

impl<T: Clone + Default> Flagged<T> {
    pub(crate) fn of(what: &What<T>) -> Self {
        Flagged {
            kind: what.kind(),
            path: what.place().map(|place| place.path.clone()).unwrap_or_default(),
            nth: what.command().map_or(0, |command| command.nth),
        }
    }
}

impl<T> Acceptance<T> {
    pub(crate) fn map<'s, U>(&'s self, to: &mut impl FnMut(&'s T) -> U) -> Acceptance<U> {
        let Acceptance { of: Flagged { kind, nth, .. }, decided, withdrawn, .. } = *self;
        let [path, by, reason] = [&self.of.path, &self.by, &self.reason].map(to);
        Acceptance { of: Flagged { kind, path, nth }, by, reason, decided, withdrawn }
    }
}
