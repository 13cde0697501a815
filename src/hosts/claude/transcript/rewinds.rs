//! Finds the turns that a rewind took out of the conversation.
//!
//! Their rows stay in the file. The only sign is that the next row names an earlier row as its
//! parent.

use foldhash::HashMap;

use super::backups::Backups;
use super::calls::hash;
use super::reader::Reader;
use super::row::Row;
use crate::action::{Action, Rewound};
use crate::event::Millis;
use crate::hosts::shared::transcript::PastStep;

#[derive(Default)]
pub struct Rewinds {
    /// The turns of the conversation as it is now.
    turns: Vec<Turn>,
    /// By the hash of a row's id, how many turns had begun at that row.
    depths: HashMap<u64, usize>,
    found: Vec<Found>,
    /// How many of those have become steps.
    reported: usize,
}

struct Turn {
    id: String,
    /// The id of its prompt's row.
    row: String,
    /// The index of its first step.
    step: usize,
}

struct Found {
    here: PastStep,
    undone: Vec<Turn>,
    /// The row of the first prompt after it.
    next_row: Option<String>,
    /// Its index in `steps`.
    step: usize,
}

impl Rewinds {
    pub fn saw(&mut self, row: &str) {
        if !row.is_empty() {
            self.depths.entry(hash(row.as_bytes())).or_insert(self.turns.len());
        }
    }

    /// Only a row of the user's branches off after a rewind. If one of the model's has the same
    /// parent, as in a file that another program wrote, a further branch there shows nothing.
    pub fn saw_model_after(&mut self, parent: Option<&str>) {
        let Some(parent) = parent.map(|parent| hash(parent.as_bytes())) else { return };
        if self.depths.get(&parent).is_some_and(|&depth| depth < self.turns.len()) {
            self.depths.remove(&parent);
        }
    }

    pub fn has_news(&self) -> bool {
        self.reported < self.found.len()
    }

    pub fn begin_turn(&mut self, row: &Row<'_>, here: &PastStep, step: usize) {
        let (id, prompt) = (here.step.turn.clone(), here.row.clone().unwrap_or_default());
        if let Some(found) = self.found.last_mut().filter(|found| found.next_row.is_none()) {
            (found.next_row, found.here) = (Some(prompt.clone()), here.at_time(here.at));
        }
        if let Some(parent) =
            row.parent_uuid.as_ref().filter(|it| !it.is_empty() || self.turns.is_empty())
        {
            self.depths.entry(hash(parent.as_bytes())).or_insert(self.turns.len());
        }
        self.turns.push(Turn { id: id.unwrap_or_default(), row: prompt, step });
        self.depths.insert(hash(row.uuid.as_bytes()), self.turns.len());
    }
}

impl Reader<'_> {
    /// Takes in a row that the user caused, which may be the first after a rewind.
    pub fn follow_parent(&mut self, row: &Row<'_>, at: Millis) {
        let Some(parent) = row.parent_uuid.as_ref() else { return };
        let is_new = !self.rewinds.depths.contains_key(&hash(row.uuid.as_bytes()));
        let depth = self.rewinds.depths.get(&hash(parent.as_bytes())).copied();
        if let Some(depth) = depth.filter(|&depth| depth < self.rewinds.turns.len())
            && is_new
            && row.is_sidechain != Some(true)
            && row.is_compact_summary != Some(true)
        {
            let (here, undone) = (self.step_of(row, at), self.rewinds.turns.split_off(depth));
            self.rewinds.found.push(Found { here, undone, next_row: None, step: 0 });
        }
        self.rewinds.saw(&row.uuid);
    }

    /// Makes steps of the rewinds that were found. The hooks learn of one only when the model has
    /// answered the next prompt, so it is put at that time here too.
    pub fn report_rewinds(&mut self, at: Option<Millis>) {
        let Rewinds { found, reported, turns: turns_left, .. } = &mut self.rewinds;
        for rewind in &mut found[*reported..] {
            let turns = rewind.undone.iter().map(|turn| turn.id.clone()).collect();
            let left = self.copies.is_fork().then(|| {
                let next =
                    turns_left.last().filter(|turn| Some(&turn.row) == rewind.next_row.as_ref());
                let after = next.map_or(&[][..], |turn| &self.steps[turn.step..]);
                let steps = self.steps[..rewind.undone[0].step].iter().chain(after);
                steps.map(|past| past.step.clone()).collect()
            });
            rewind.step = self.steps.len();
            let here = rewind.here.at_time(at.unwrap_or(rewind.here.at));
            let rewound = Rewound { turns, left, direct_only: true, ..Rewound::default() };
            self.steps.push(here.with(Action::Rewound(rewound)));
        }
        *reported = found.len();
    }

    /// Finds out which of the rewinds also put the files back.
    pub fn mark_restored(&mut self, from: u64) -> std::io::Result<()> {
        let found = &self.rewinds.found;
        if found.is_empty() {
            return Ok(());
        }
        let rows =
            found.iter().flat_map(|it| it.undone.iter().map(|turn| &turn.row).chain(&it.next_row));
        let backups = Backups::read(self.path, from, rows.map(String::as_str))?;
        for rewind in found {
            let undone = rewind.undone.iter().map(|turn| turn.row.as_str());
            let restored =
                rewind.next_row.as_ref().map_or(Some(false), |next| backups.are_same(undone, next));
            if let [Action::Rewound(rewound)] = &mut self.steps[rewind.step].step.actions[..] {
                rewound.restored = restored == Some(true);
                rewound.is_incomplete = restored.is_none();
            }
        }
        Ok(())
    }
}
