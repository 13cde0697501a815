//! Records that a person accepts flags, or takes that back.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Review;
use crate::error::hinted;
use crate::event::{Acceptance, Event, Flagged, What, now};
use crate::git::Config;
use crate::hosts;
use crate::mask::masked;
use crate::project::Project;
use crate::render::Audit;
use crate::rules::{self, CHANGED_BY_AGENT};
use crate::settings::Settings;
use crate::store::{Stamp, Store};

/// A longer reason is cut.
pub const LONGEST_REASON: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    /// For this reason.
    Accept(String),
    Withdraw,
}

impl Decision {
    /// What the flags are afterwards.
    pub fn done(&self) -> &'static str {
        if *self == Decision::Withdraw { "no longer accepted" } else { "accepted" }
    }

    /// Whether it would change anything for this entry.
    pub fn applies(&self, audit: &Audit<'_>, index: u32) -> bool {
        match self {
            Decision::Accept(_) => audit.has_flag(index),
            Decision::Withdraw => audit.timeline.acceptance(index).is_some(),
        }
    }
}

/// Fails in a command that an agent started.
pub fn require_person(settings: &Settings) -> Result<()> {
    hosts::enclosing_session(settings).map_or(Ok(()), |_| {
        Err(hinted(
            "only a person can accept a flag, and this runs inside an agent's session",
            "the user can do it in a terminal of their own, or with `a` in a pane that they opened",
        ))
    })
}

/// Records the decision on the flags at these entries. The review shows it after its next refresh.
pub fn decide(store: &Store, review: &Review, flags: &[u32], decision: &Decision) -> Result<()> {
    require_person(&review.settings)?;
    let (reason, withdrawn) = match decision {
        Decision::Accept(reason) => (masked(reason.trim(), LONGEST_REASON), false),
        Decision::Withdraw => (String::new(), true),
    };
    ensure!(withdrawn || !reason.is_empty(), "the reason is empty");
    let (timeline, by) = (&review.timeline, user_name(review));
    let event = |&index: &u32| {
        let entry = timeline.entry(index);
        let of = Flagged::of(&entry.what.map(&mut |&text| timeline[text].into()));
        let (by, reason) = (by.as_str().into(), reason.as_str().into());
        let acceptance = Acceptance { of, by, reason, decided: now(), withdrawn };
        Event {
            at: entry.at,
            cwd: timeline.cwd().into(),
            host: timeline[entry.host].into(),
            ..Event::new(What::Accept(Box::new(acceptance)))
        }
    };
    // The state goes first, because a pane that sees the new events reads it again.
    for folder in flags.iter().filter_map(|&index| changed_rules(review, index)) {
        let mut locked = store.lock_state(&review.id);
        let (mut from, mut to) = (&mut locked.state.enforced, &mut locked.state.released);
        if withdrawn {
            (from, to) = (to, from);
        }
        to.extend(from.remove_entry(folder));
        locked.save().1?;
    }
    store.append(&review.id, &mut flags.iter().map(event).collect(), Stamp::Keep)
}

/// The name that git would put on a commit in the session's project, or else the login name.
fn user_name(Review { timeline, settings, .. }: &Review) -> String {
    let config = Config::read(Project::of(Path::new(timeline.cwd())).git(), settings);
    let name = config.as_ref().and_then(|config| config.get("user.name"));
    name.or(settings.var("USER")).unwrap_or("unknown").to_owned()
}

/// The folder of a rules file, if this entry is the flag for the agent's latest change of it.
fn changed_rules(review: &Review, index: u32) -> Option<&str> {
    let timeline = &review.timeline;
    let changed = |what: &What<_>| match what {
        What::Denied(note) if &timeline[note.reason] == CHANGED_BY_AGENT => Some(note.place.path),
        _ => None,
    };
    let file = changed(&timeline.entry(index).what)?;
    let mut later = timeline.entries()[index as usize + 1..].iter();
    rules::folder_of(&timeline[file]).filter(|_| later.all(|it| changed(&it.what) != Some(file)))
}
