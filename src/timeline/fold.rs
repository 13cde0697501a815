//! Which run each entry belongs to, and the counts that follow.
//!
//! Runs group work for the eye. Whether an agent really held a skill is for `rules` to say.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::texts::{Sym, Texts};
use crate::event::{Flagged, Millis, Seen, Source, What, same_skill};

/// A skill and the edits under it, or a stretch of edits under no skill.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// The index of the entry that opened it. That is its skill, if it has one, or else a fork or
    /// rewind that carried the skill over.
    pub opener: u32,
    /// The skill's name; empty for "no skill".
    pub name: Sym,
    /// The indexes of its edits and notes, in time order.
    pub items: Vec<u32>,
    /// How many of those are edits.
    pub edits: u32,
    /// How many of those are outside any skill.
    pub outside: u32,
    /// For "no skill" after a pause: how long it was, and the skill whose run it ended.
    pub gap: Option<(Millis, Sym)>,
}

/// One prompt of the user's, and what followed it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Turn {
    /// The index of its prompt's entry, if that was recorded.
    pub began: Option<u32>,
    /// The start of the prompt. Empty if the turn led to nothing, or prompts are off.
    pub prompt: Sym,
}

/// What folding found of an entry, as an export states it.
#[derive(Clone, Copy, Debug)]
pub struct Attribution<'a> {
    /// The same number for all entries of one run.
    pub run: u32,
    pub skill: &'a str,
    pub invocation: bool,
    pub outside: bool,
    pub follow_up: bool,
    pub undone: bool,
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
    /// What needs a look: broken rules and steps, refusals, and a stop with failing tests. All the
    /// edits that break a rule because one skill was lost count once.
    #[serde(skip)]
    pub flags: u32,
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
    /// For each subagent whose start was recorded, the entry that describes it best.
    pub started: HashMap<Sym, u32>,
    /// The turns whose edits a rewind took back. They are known before the first entry is folded.
    /// `true` means that only their direct edits were.
    pub undone: HashMap<Sym, bool>,
    pub turns: HashMap<Sym, Turn>,
    pub title: Sym,
    pub first_prompt: Sym,
    /// For each entry whose flags are accepted, the index of the acceptance.
    pub accepted: HashMap<u32, u32>,
    /// Whether there is a prompt, a stop or a command. Older logs have none of these.
    pub has_turns: bool,
    /// The open run of the main agent.
    main: Option<u32>,
    /// The run of each subagent: that of its own skill, or the one in which it was started.
    /// `None` if no run was open then.
    subagents: HashMap<Sym, Option<u32>>,
    /// The time of the last entry.
    last: Option<Millis>,
    /// The turns that have begun, and that the main agent has not stopped in.
    open_turns: HashSet<Sym>,
    /// The pause that closed the main agent's skill, until a run opens after it.
    gap: Option<(Millis, Sym)>,
    names: HashSet<Sym>,
    paths: HashSet<Sym>,
}

impl Fold {
    /// Takes in `entries[index]`, all before it having been taken in.
    pub fn take(&mut self, entries: &mut [Entry], index: usize, texts: &Texts, idle: Millis) {
        self.note_time(&entries[index], idle);
        entries[index].run = None;
        let Entry { agent, turn, trigger, .. } = entries[index];
        if trigger.is_some() && turn.is_some() {
            self.turns.entry(turn).or_default().prompt = trigger;
        }
        if !self.first_prompt.is_some() {
            self.first_prompt = trigger;
        }
        self.has_turns |=
            matches!(entries[index].what, What::Prompt | What::Stop(_) | What::Command(_));
        let run = match &entries[index].what {
            What::Skill(skill) => (self.run_of(agent))
                .filter(|&run| repeats(&entries[self.opener(run)], &entries[index], texts))
                .unwrap_or_else(|| self.open(entries, index, agent, skill.name)),
            What::Prompt => {
                self.turns.entry(turn).or_default().began.get_or_insert(index as u32);
                return;
            }
            What::Title(title) => return self.title = *title,
            What::Answer | What::Read(_) => return,
            What::Accept(acceptance) => {
                let same_time =
                    (0..index).rev().take_while(|&it| entries[it].at == entries[index].at);
                for flagged in
                    same_time.filter(|&it| Flagged::of(&entries[it].what) == acceptance.of)
                {
                    if acceptance.withdrawn {
                        self.accepted.remove(&(flagged as u32));
                    } else {
                        self.accepted.insert(flagged as u32, index as u32);
                    }
                }
                return;
            }
            // A stop opens no run, but is listed in one, because a flag may stand there.
            What::Stop(_) => match self.run_of(agent) {
                Some(run) => run,
                None => return,
            },
            What::Subagent(subagent) => {
                if subagent.description.is_some() || !self.started.contains_key(&agent) {
                    self.started.insert(agent, index as u32);
                }
                let of_parent = self.run_of(subagent.parent);
                self.subagents.entry(agent).or_insert(of_parent);
                return;
            }
            What::Handoff(_) => match self.handoffs.insert(agent, index as u32) {
                Some(earlier) => {
                    entries[index].run = entries[earlier as usize].run;
                    return;
                }
                None => {
                    let run = self.run_for_work(entries, index);
                    self.subagents.insert(agent, Some(run));
                    run
                }
            },
            What::Fork(fork) => match fork.skills.last() {
                Some(&name)
                    if self.main.is_none_or(|run| !self.runs[run as usize].name.is_some()) =>
                {
                    self.open(entries, index, agent, name)
                }
                _ => self.run_for_work(entries, index),
            },
            What::Rewind(rewind) => {
                let began_in = |run: &Run| &entries[run.opener as usize];
                let is_undone = |run: &Run| rewind.turns.contains(&began_in(run).turn);
                match self.main.map(|run| &self.runs[run as usize]) {
                    Some(run) if run.name.is_some() && is_undone(run) => {
                        // The work goes on under the skill that was in force before those turns.
                        let stays = |run: &&Run| {
                            !began_in(run).agent.is_some()
                                && !is_undone(run)
                                && !rewind.lost.contains(&run.name)
                        };
                        let name = self.runs.iter().rfind(stays).map_or(Sym::NONE, |run| run.name);
                        self.open(entries, index, Sym::NONE, name)
                    }
                    _ => self.run_for_work(entries, index),
                }
            }
            What::Edit(_)
            | What::Command(_)
            | What::Untracked(_)
            | What::Denied(_)
            | What::Compaction(_) => self.run_for_work(entries, index),
        };
        let opened_in = entries[self.opener(run)].turn;
        let under_skill = self.runs[run as usize].name.is_some();
        let entry = &mut entries[index];
        entry.run = Some(run);
        if let What::Edit(edit) = &entry.what {
            entry.undone =
                self.undone.get(&turn).is_some_and(|&only| !only || edit.seen == Seen::Direct);
            entry.follow_up =
                under_skill && turn.is_some() && opened_in.is_some() && turn != opened_in;
            entry.outside =
                !under_skill && !edit.scratch && edit.seen != Seen::Possible && !entry.undone;
        }
        self.list(index as u32, entry, run);
    }

    /// Keeps only the edits and notes that `keep` wants, and the runs that then hold any.
    pub fn narrow(&mut self, entries: &mut [Entry], keep: &HashSet<u32>) {
        let whole = std::mem::take(self);
        let Fold { handoffs, started, turns, title, first_prompt, has_turns, .. } = whole;
        *self =
            Fold { handoffs, started, turns, title, first_prompt, has_turns, ..Fold::default() };
        self.accepted = whole.accepted;
        for Run { opener, name, items, gap, .. } in whole.runs {
            let mut kept = items.into_iter().filter(|item| keep.contains(item)).peekable();
            if kept.peek().is_some() {
                self.gap = gap;
                let run = self.open(entries, opener as usize, Sym::NONE, name);
                for item in kept {
                    entries[item as usize].run = Some(run);
                    self.list(item, &entries[item as usize], run);
                }
            }
        }
    }

    /// Replaces the runs and counts by those that follow from what is `given` of each entry.
    pub fn regroup<'a>(
        &mut self,
        entries: &mut [Entry],
        texts: &mut Texts,
        given: impl Fn(&Entry) -> Option<Attribution<'a>>,
    ) {
        (self.runs, self.counts, self.names, self.paths, self.gap) = Default::default();
        let mut runs = HashMap::default();
        for index in 0..entries.len() {
            entries[index].run = None;
            let Some(given) = given(&entries[index]) else { continue };
            let run = match runs.get(&given.run) {
                Some(&run) => run,
                // As the first of its run, it would count as an invocation.
                None if entries[index].skill().is_some() && !given.invocation => continue,
                None => self.open(entries, index, Sym::NONE, texts.keep(given.skill)),
            };
            runs.insert(given.run, run);
            let entry = &mut entries[index];
            (entry.run, entry.outside) = (Some(run), given.outside);
            (entry.follow_up, entry.undone) = (given.follow_up, given.undone);
            self.list(index as u32, entry, run);
        }
    }

    fn opener(&self, run: u32) -> usize {
        self.runs[run as usize].opener as usize
    }

    /// The open run of an agent. A subagent whose start was not recorded shares the main agent's.
    fn run_of(&self, agent: Sym) -> Option<u32> {
        self.subagents.get(&agent).copied().unwrap_or(self.main)
    }

    /// The run that an entry joins, which is a new "no skill" run if its agent has none.
    fn run_for_work(&mut self, entries: &[Entry], index: usize) -> u32 {
        let agent = entries[index].agent;
        match (self.run_of(agent), self.main) {
            (Some(run), _) => run,
            (None, None) => self.open(entries, index, Sym::NONE, Sym::NONE),
            (None, Some(main)) if !self.runs[main as usize].name.is_some() => main,
            // The subagent was started before the main agent's present skill.
            (None, Some(_)) => self.open(entries, index, agent, Sym::NONE),
        }
    }

    /// Ends the main agent's run if the session was idle for too long between two turns.
    fn note_time(&mut self, entry: &Entry, idle: Millis) {
        let within_turn = entry.turn.is_some() && !self.open_turns.insert(entry.turn);
        if matches!(entry.what, What::Stop(_)) && !entry.agent.is_some() {
            self.open_turns.remove(&entry.turn);
        }
        let pause = self.last.replace(entry.at).map_or(0, |last| entry.at - last);
        if pause <= idle || within_turn {
            return;
        }
        self.subagents.retain(|agent, _| {
            self.started.contains_key(agent) || self.handoffs.contains_key(agent)
        });
        let skill = self.main.map(|run| self.runs[run as usize].name).filter(|name| name.is_some());
        if let Some(skill) = skill {
            (self.main, self.gap) = (None, Some((pause, skill)));
        }
    }

    fn open(&mut self, entries: &[Entry], opener: usize, agent: Sym, name: Sym) -> u32 {
        let run = self.runs.len() as u32;
        let mut gap = None;
        if agent.is_some() {
            self.subagents.insert(agent, Some(run));
        } else {
            self.main = Some(run);
            gap = self.gap.take().filter(|_| !name.is_some());
        }
        if entries[opener].skill().is_some() {
            self.counts.runs += 1;
            self.counts.distinct += u32::from(self.names.insert(name));
        }
        let opener = opener as u32;
        self.runs.push(Run { opener, name, items: Vec::new(), edits: 0, outside: 0, gap });
        run
    }

    fn list(&mut self, index: u32, entry: &Entry, run: u32) {
        let run = &mut self.runs[run as usize];
        match &entry.what {
            What::Skill(_)
            | What::Prompt
            | What::Answer
            | What::Read(_)
            | What::Title(_)
            | What::Accept(_)
            | What::Subagent(_) => return,
            What::Edit(edit) => {
                run.edits += 1;
                run.outside += u32::from(entry.outside);
                self.counts.outside += u32::from(entry.outside);
                self.counts.files += u32::from(self.paths.insert(edit.place.path));
            }
            What::Untracked(_) => self.counts.untracked += 1,
            What::Denied(_) => self.counts.denied += 1,
            What::Handoff(_)
            | What::Command(_)
            | What::Stop(_)
            | What::Compaction(_)
            | What::Rewind(_)
            | What::Fork(_) => {}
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
