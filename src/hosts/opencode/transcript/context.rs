//! Works out which skills were in the context of one session at any time.
//!
//! A compaction drops every message before its tail. Pruning drops the output of old tool calls,
//! except those of the skill tool: so it can drop only a SKILL.md that the model read as a file.
//! opencode 2 does not prune. It keeps only the start of a long output of a call in the tail.

use indexmap::IndexSet;

use crate::action::Compacted;
use crate::event::Millis;

#[derive(Default)]
pub struct Context {
    /// The ids of the messages so far, in order.
    messages: Vec<String>,
    loads: Vec<Load>,
    cuts: Vec<Cut>,
}

struct Load {
    skill: String,
    message: usize,
    at: Millis,
    pruned: Option<Millis>,
    /// Whether a compaction keeps only its start.
    is_long: bool,
}

/// A compaction, or the pruning of one SKILL.md.
struct Cut {
    id: String,
    at: Millis,
    /// The first message that stays.
    tail: usize,
}

impl Context {
    pub fn add_message(&mut self, id: &str) {
        self.messages.push(id.to_owned());
    }

    /// Notes that the latest message holds the text of a skill.
    pub fn load(&mut self, skill: &str, at: Millis, is_long: bool) {
        let message = self.messages.len().saturating_sub(1);
        self.loads.push(Load { skill: skill.to_owned(), message, at, pruned: None, is_long });
    }

    /// Notes that the skill which was loaded last, by the call `id`, was pruned later.
    pub fn prune(&mut self, id: &str, at: Millis) {
        if let Some(load) = self.loads.last_mut() {
            load.pruned = Some(at);
            self.cuts.push(Cut { id: id.to_owned(), at, tail: 0 });
        }
    }

    /// Notes a compaction that the message `id` asked for. It need not have a tail.
    pub fn compact(&mut self, id: &str, tail: &str, at: Millis) {
        let index = |id: &str| self.messages.iter().rposition(|message| message == id);
        let tail = index(tail).or(index(id)).unwrap_or(self.messages.len());
        self.cuts.push(Cut { id: id.to_owned(), at, tail });
    }

    /// The skills in the context at that time, the latest last.
    pub fn held(&self, at: Millis) -> Vec<String> {
        self.held_if(at, |_| true)
    }

    fn held_if(&self, at: Millis, wanted: fn(&Load) -> bool) -> Vec<String> {
        let tail = self.cuts.iter().filter(|cut| cut.at <= at).map(|cut| cut.tail).max();
        let stays = |load: &&Load| {
            wanted(load)
                && load.at <= at
                && load.message >= tail.unwrap_or(0)
                && load.pruned.is_none_or(|pruned| pruned > at)
        };
        let latest_first: IndexSet<&String> =
            self.loads.iter().rev().filter(stays).map(|load| &load.skill).collect();
        latest_first.into_iter().rev().cloned().collect()
    }

    pub fn compactions(&self) -> impl Iterator<Item = (Millis, Compacted)> {
        self.cuts.iter().map(|Cut { id, at, .. }| {
            let (kept, mut cut) = (self.held_if(*at, |load| !load.is_long), self.held(*at));
            cut.retain(|skill| !kept.contains(skill));
            (*at, Compacted { id: Some(id.clone()), kept, cut })
        })
    }
}
