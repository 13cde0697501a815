//! Accepting the flags of the selected row, and taking that back.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::scene::Scene;
use super::state::View;
use super::subject::Subject;
use crate::commits::trailer::accept_hint;
use crate::event::SessionId;
use crate::project::Project;
use crate::render::{Audit, counted, files};
use crate::review::Review;
use crate::review::accept::{Decision, decide};
use crate::settings::Settings;
use crate::store::Store;

/// Some flags, and what the user wants for them. The flags are noted when the key is pressed, so
/// an edit that arrives while the reason is typed is not among them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accepting {
    /// For each session, the serials of the entries.
    flags: Vec<(SessionId, Vec<u32>)>,
    pub decision: Decision,
    /// Whether the user has finished typing.
    pub is_ready: bool,
}

impl Accepting {
    /// `None` if the decision would change nothing in the row.
    pub fn of(row: Subject<'_>, view: View, scene: &Scene<'_>, decision: Decision) -> Option<Self> {
        let audits = scene.audits(view == View::Branch);
        let of_session = |audit: &Audit<'_>| {
            let mut items = match row {
                Subject::Items(.., items) => items.to_vec(),
                Subject::File(_, file) => files::edits_of(file, audit, audits.len()).collect(),
                Subject::Earlier(_) | Subject::Section(..) | Subject::Group(..) => Vec::new(),
            };
            items.retain(|&index| decision.applies(audit, index));
            let serials = items.iter().map(|&index| audit.timeline.entry(index).serial);
            (!items.is_empty()).then(|| (audit.id.clone(), serials.collect()))
        };
        let flags: Vec<_> = audits.iter().filter_map(of_session).collect();
        let is_ready = decision == Decision::Withdraw;
        (!flags.is_empty()).then_some(Accepting { flags, decision, is_ready })
    }

    /// Records the decision, and returns the message for the bottom row.
    pub fn carry_out(&self, store: &Store, settings: &Settings) -> Result<String> {
        let mut hint = None;
        for (id, serials) in &self.flags {
            let review = Review::load(store, id.clone(), settings)?;
            let entries = (0..).zip(review.timeline.entries());
            let flags =
                entries.filter_map(|(index, it)| serials.contains(&it.serial).then_some(index));
            decide(store, &review, &Vec::from_iter(flags), &self.decision)?;
            hint = hint.or_else(|| accept_hint(Project::of(review.cwd().as_ref()).git()));
        }
        let count: usize = self.flags.iter().map(|(_, serials)| serials.len()).sum();
        // A narrow pane has no room for both.
        Ok(match hint.filter(|_| self.decision != Decision::Withdraw) {
            Some(hint) => hint.into(),
            None => format!("{} {}", counted(count, "flag"), self.decision.done()),
        })
    }
}
