//! Attribution: which run each entry belongs to, and the counts that follow.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::texts::{Sym, Texts};
use crate::event::{Millis, Source, What, same_skill};

/// A skill and the edits that it claims, or a stretch of edits that none does.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// The index of the entry that opened it: its skill, if it has one.
    pub opener: u32,
    /// The skill's name; empty for "no skill".
    pub name: Sym,
    /// The indexes of its edits and notes, in time order.
    pub items: Vec<u32>,
    /// How many of those are edits.
    pub edits: u32,
    /// How many of those are outside any skill.
    pub outside: u32,
    /// For "no skill" after a pause: how long it was, and the skill whose claim it ended.
    pub gap: Option<(Millis, Sym)>,
}

/// A session in figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Skill runs.
    pub runs: u32,
    /// Distinct skill names.
    pub distinct: u32,
    /// Distinct paths.
    pub files: u32,
    /// Edits (not paths) outside any skill.
    pub outside: u32,
    /// Places where changes may have been missed.
    #[serde(skip_serializing_if = "is_zero")]
    pub untracked: u32,
    /// Refused tool calls.
    #[serde(skip_serializing_if = "is_zero")]
    pub denied: u32,
    /// Edits that break a rule.
    #[serde(skip_serializing_if = "is_zero")]
    pub broken: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Fold {
    pub runs: Vec<Run>,
    pub counts: Counts,
    /// Each hand-off's latest entry, by its agent.
    pub handoffs: HashMap<Sym, u32>,
    /// The open run of the main agent, and of each subagent that invoked a skill.
    main: Option<u32>,
    subagents: HashMap<Sym, u32>,
    /// The idle clock: the time of the last skill or edit.
    last: Option<Millis>,
    /// The pause that closed the main agent's skill, until a run opens after it.
    gap: Option<(Millis, Sym)>,
    names: HashSet<Sym>,
    paths: HashSet<Sym>,
}

impl Fold {
    /// Takes in `entries[index]`, all before it having been taken in.
    pub fn take(&mut self, entries: &mut [Entry], index: usize, texts: &Texts, idle: Millis) {
        let Entry { at, agent, turn, .. } = entries[index];
        let is_work = match entries[index].what {
            What::Skill(_) | What::Edit(_) => true,
            What::Untracked(_) | What::Denied(_) | What::Handoff(_) => false,
        };
        if let Some(pause) = self.last.map(|last| at - last).filter(|&pause| pause > idle) {
            self.close_skills(pause, is_work);
        }
        if is_work {
            self.last = Some(at);
        }
        let open = self.subagents.get(&agent).copied().or(self.main);
        let run = match &entries[index].what {
            What::Skill(skill) => open
                .filter(|&run| repeats(&entries[self.opener(run)], &entries[index], texts))
                .unwrap_or_else(|| self.open(index, agent, skill.name)),
            What::Handoff(_) => {
                if let Some(earlier) = self.handoffs.insert(agent, index as u32) {
                    entries[index].run = entries[earlier as usize].run;
                    return;
                }
                open.unwrap_or_else(|| self.open(index, Sym::NONE, Sym::NONE))
            }
            What::Edit(_) | What::Untracked(_) | What::Denied(_) => {
                open.unwrap_or_else(|| self.open(index, Sym::NONE, Sym::NONE))
            }
        };
        let opened_in = entries[self.opener(run)].turn;
        let claimed = self.runs[run as usize].name.is_some();
        let entry = &mut entries[index];
        entry.run = run;
        if let What::Edit(edit) = &entry.what {
            entry.follow_up = claimed && turn.is_some() && opened_in.is_some() && turn != opened_in;
            entry.outside = !claimed && !edit.scratch;
        }
        self.list(index as u32, entry);
    }

    /// Keeps only the edits and notes that `keep` wants, and the runs that then hold any.
    pub fn narrow(&mut self, entries: &mut [Entry], keep: &HashSet<u32>) {
        let whole = std::mem::take(self);
        self.handoffs = whole.handoffs;
        for Run { opener, name, items, gap, .. } in whole.runs {
            let mut kept = items.into_iter().filter(|item| keep.contains(item)).peekable();
            if kept.peek().is_some() {
                self.gap = gap;
                let run = self.open(opener as usize, Sym::NONE, name);
                for item in kept {
                    entries[item as usize].run = run;
                    self.list(item, &entries[item as usize]);
                }
            }
        }
    }

    fn opener(&self, run: u32) -> usize {
        self.runs[run as usize].opener as usize
    }

    /// `ended` is whether the pause is over; a note falls within it.
    fn close_skills(&mut self, pause: Millis, ended: bool) {
        self.subagents.clear();
        let Some(run) = self.main.map(|run| &mut self.runs[run as usize]) else { return };
        if run.name.is_some() {
            self.gap = Some((pause, run.name));
            self.main = None;
        } else if let (Some((length, _)), 0, true) = (&mut run.gap, run.edits, ended) {
            *length = pause;
        }
    }

    fn open(&mut self, opener: usize, agent: Sym, name: Sym) -> u32 {
        let run = self.runs.len() as u32;
        let mut gap = None;
        if agent.is_some() {
            self.subagents.insert(agent, run);
        } else {
            self.main = Some(run);
            gap = self.gap.take().filter(|_| !name.is_some());
        }
        if name.is_some() {
            self.counts.runs += 1;
            self.counts.distinct += u32::from(self.names.insert(name));
        }
        let opener = opener as u32;
        self.runs.push(Run { opener, name, items: Vec::new(), edits: 0, outside: 0, gap });
        run
    }

    fn list(&mut self, index: u32, entry: &Entry) {
        let run = &mut self.runs[entry.run as usize];
        match &entry.what {
            What::Skill(_) => return,
            What::Edit(edit) => {
                run.edits += 1;
                run.outside += u32::from(entry.outside);
                self.counts.outside += u32::from(entry.outside);
                self.counts.files += u32::from(self.paths.insert(edit.place.path));
            }
            What::Untracked(_) => self.counts.untracked += 1,
            What::Denied(_) => self.counts.denied += 1,
            What::Handoff(_) => {}
        }
        run.items.push(index);
    }
}

/// Whether `again` is the model calling or reading the skill that the user just typed.
fn repeats(typed: &Entry, again: &Entry, texts: &Texts) -> bool {
    let (Some(first), Some(second)) = (typed.skill(), again.skill()) else { return false };
    first.source == Source::Prompt
        && second.source != Source::Prompt
        && typed.turn.is_some()
        && (typed.turn, typed.agent) == (again.turn, again.agent)
        && same_skill(texts.get(first.name), texts.get(second.name))
}
