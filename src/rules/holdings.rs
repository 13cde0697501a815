//! Which skills each agent holds: those whose text is in its context at this moment.
//!
//! The hook keeps this in the session's state, and the views fold it from the log. Both feed it
//! the same events, so they give the same verdicts.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Rule, Within};
use crate::event::{Rewind, What, same_skill};
use crate::timeline::{Entry, Timeline};

/// For each agent. Beyond it, the skills that were lost longest ago are forgotten.
const MOST_LOST: usize = 32;

/// By the agent's id; the main agent's is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Holdings(IndexMap<String, Context>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Context {
    parent: String,
    /// Oldest first.
    loads: Vec<Load>,
    /// What the agents above it held when it started. They count only where a rule says `inherit`.
    parents_held: Vec<Load>,
    /// Whether its start was recorded.
    started: bool,
}

/// One stay of a skill in an agent's context.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Load {
    name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    alias: String,
    first_turn: String,
    /// The latest turn in which it was invoked.
    last_turn: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lost: Option<(Loss, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Loss {
    Compaction,
    Rewind,
}

/// Why an agent does not keep a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    NeverLoaded,
    /// It holds the skill, but the rule wants it invoked in the edit's own turn.
    EarlierTurn,
    Compacted,
    Rewound,
    OnlyParent,
}

impl Missing {
    /// Adds the cause to the names of the skills, where those do not say it all.
    pub fn explain(self, skills: &str) -> String {
        match self {
            Missing::NeverLoaded | Missing::EarlierTurn => skills.to_owned(),
            Missing::Compacted => format!("{skills} (lost in a compaction)"),
            Missing::Rewound => format!("{skills} (lost in a rewind)"),
            Missing::OnlyParent => format!("{skills} (held only by the parent)"),
        }
    }

    /// Whether the rule alone tells the cause.
    pub fn is_plain(&self) -> bool {
        matches!(self, Missing::NeverLoaded | Missing::EarlierTurn)
    }
}

impl Holdings {
    /// Takes in one event of `agent`.
    pub fn take(&mut self, what: &What<&str>, agent: &str, turn: &str) {
        match what {
            What::Skill(skill) => {
                let context = self.context(agent);
                context.load(skill.name, turn);
                context.loads.last_mut().into_iter().for_each(|it| it.alias = skill.alias.into());
            }
            What::Subagent(started) => {
                self.start(agent, started.parent, started.inherits);
                if !started.skill.is_empty() {
                    self.context(agent).load(started.skill, turn);
                }
            }
            What::Handoff(_) => self.start(agent, "", true),
            What::Compaction(compaction) => {
                self.context(agent).lose(Loss::Compaction, turn, |it| !compaction.leaves(&it.name));
                // A host may also put back a skill that had left the context, as in a rewind.
                for name in compaction.cut.iter().chain(&compaction.kept) {
                    if !self.held_by(agent).any(|load| same_skill(name, &load.name)) {
                        self.context(agent).load(name, "");
                    }
                }
            }
            What::Rewind(rewind) => self.context(agent).rewind(rewind, turn),
            What::Fork(fork) => {
                let held = self.held(agent);
                let new = fork.skills.iter().filter(|name| !held.iter().any(|held| held == **name));
                new.for_each(|name| self.context(agent).load(name, ""));
            }
            What::Edit(_)
            | What::Untracked(_)
            | What::Denied(_)
            | What::Accept(_)
            | What::Prompt
            | What::Answer
            | What::Command(_)
            | What::Read(_)
            | What::Title(_)
            | What::Stop(_) => {}
        }
    }

    /// Takes in entries of a timeline.
    pub fn fold(
        &mut self,
        timeline: &Timeline,
        entries: &[Entry],
        subagents_inherit: fn(&str) -> bool,
    ) {
        for entry in entries {
            let (agent, turn) = (&timeline[entry.agent], &timeline[entry.turn]);
            let start_is_unknown =
                entry.agent.is_some() && timeline.subagent(entry.agent).is_none();
            if start_is_unknown && subagents_inherit(&timeline[entry.host]) {
                self.assume_inherited(agent);
            }
            if entry.edit().is_none() {
                self.take(&entry.what.map(&mut |&text| &timeline[text]), agent, turn);
            }
        }
    }

    /// Makes an agent whose start was not recorded inherit the main agent's skills. That is right
    /// for a host whose subagents usually do.
    pub fn assume_inherited(&mut self, agent: &str) {
        if self.0.get(agent).is_none_or(|context| !context.started) {
            self.start(agent, "", true);
        }
    }

    /// Why an edit by `agent` in `turn` breaks the rule; `None` if it keeps it.
    pub fn missing(&self, rule: &Rule, agent: &str, turn: &str) -> Option<Missing> {
        let named = |load: &&Load| {
            rule.skills
                .iter()
                .any(|skill| same_skill(skill, &load.name) || same_skill(skill, &load.alias))
        };
        let in_time = |load: &Load| rule.within == Within::Session || load.last_turn == turn;
        let own = self.0.get(agent).into_iter().flat_map(|context| &context.loads).filter(named);
        let mut held = own.clone().filter(|load| load.lost.is_none());
        if held.clone().any(in_time) {
            return None;
        }
        let of_parent = self.held_above(agent).filter(named).any(in_time);
        if of_parent && rule.inherit {
            return None;
        }
        Some(match own.filter_map(|load| load.lost.as_ref()).next_back() {
            _ if held.next().is_some() => Missing::EarlierTurn,
            Some((Loss::Compaction, _)) => Missing::Compacted,
            Some((Loss::Rewind, _)) => Missing::Rewound,
            None if of_parent => Missing::OnlyParent,
            None => Missing::NeverLoaded,
        })
    }

    /// The names of the skills that `agent` holds, the latest last.
    pub fn held(&self, agent: &str) -> Vec<String> {
        self.held_by(agent).map(|load| load.name.clone()).collect()
    }

    /// Whether `agent` holds the skill, under either of its names.
    pub fn holds(&self, agent: &str, name: &str) -> bool {
        self.held_by(agent)
            .any(|load| same_skill(&load.name, name) || same_skill(&load.alias, name))
    }

    /// Whether `agent` holds the skill, and invoked it in this turn.
    pub fn invoked_in(&self, turn: &str, agent: &str, name: &str) -> bool {
        self.held_by(agent).any(|load| {
            load.last_turn == turn
                && [&load.name, &load.alias].iter().any(|it| same_skill(it, name))
        })
    }

    /// Keeps the state small: drops the oldest subagents beyond `most` that are not `running`.
    pub fn forget_agents(&mut self, most: usize, running: impl Fn(&str) -> bool) {
        let mut excess = self.0.len().saturating_sub(most);
        self.0.retain(|agent, _| {
            let goes = excess > 0 && !agent.is_empty() && !running(agent);
            excess -= usize::from(goes);
            !goes
        });
    }

    fn held_by(&self, agent: &str) -> impl Iterator<Item = &Load> {
        self.0
            .get(agent)
            .into_iter()
            .flat_map(|context| &context.loads)
            .filter(|load| load.lost.is_none())
    }

    /// What the parent of a subagent holds now, and what all above it held when it started.
    fn held_above(&self, agent: &str) -> impl Iterator<Item = &Load> {
        let context = self.0.get(agent);
        let parent = (!agent.is_empty()).then(|| context.map_or("", |context| &context.parent));
        let now = parent.into_iter().flat_map(|parent| self.held_by(parent));
        now.chain(context.into_iter().flat_map(|context| &context.parents_held))
    }

    /// A subagent that is resumed starts again, and has the context that it had.
    fn start(&mut self, agent: &str, parent: &str, inherits: bool) {
        if agent.is_empty() || std::mem::replace(&mut self.context(agent).started, true) {
            return;
        }
        let of_parent: Vec<Load> = self.held_by(parent).cloned().collect();
        let above = self.0.get(parent).map(|parent| parent.parents_held.clone());
        let context = self.context(agent);
        context.parent = parent.to_owned();
        context.parents_held = above.unwrap_or_default();
        context.parents_held.retain(|old| of_parent.iter().all(|new| new.name != old.name));
        context.parents_held.extend_from_slice(&of_parent);
        if inherits {
            context.loads.splice(..0, of_parent);
        }
    }

    fn context(&mut self, agent: &str) -> &mut Context {
        let known = self.0.get_index_of(agent);
        let index = known.unwrap_or_else(|| self.0.insert_full(agent.into(), Context::default()).0);
        &mut self.0[index]
    }
}

impl Context {
    fn load(&mut self, name: &str, turn: &str) {
        let held = self.loads.iter().rposition(|load| load.lost.is_none() && load.name == name);
        let load = match held.map(|index| self.loads.remove(index)) {
            Some(held) => Load { last_turn: turn.into(), ..held },
            None => Load {
                name: name.into(),
                alias: self
                    .loads
                    .iter()
                    .rfind(|old| old.name == name)
                    .map(|old| old.alias.clone())
                    .unwrap_or_default(),
                first_turn: turn.into(),
                last_turn: turn.into(),
                lost: None,
            },
        };
        self.loads.push(load);
    }

    fn lose(&mut self, loss: Loss, turn: &str, goes: impl Fn(&Load) -> bool) {
        let mut excess =
            self.loads.iter().filter(|load| load.lost.is_some()).count().saturating_sub(MOST_LOST);
        self.loads.retain(|load| {
            let forgotten = excess > 0 && load.lost.is_some();
            excess -= usize::from(forgotten);
            !forgotten
        });
        for load in self.loads.iter_mut().filter(|load| load.lost.is_none() && goes(load)) {
            load.lost = Some((loss, turn.to_owned()));
        }
    }

    /// A rewind past a compaction undoes the compaction too, which brings its skills back.
    fn rewind(&mut self, rewind: &Rewind<&str>, turn: &str) {
        let is_undone = |turn: &String| rewind.turns.contains(&turn.as_str());
        for load in &mut self.loads {
            load.lost.take_if(|(loss, turn)| *loss == Loss::Compaction && is_undone(turn));
        }
        // A host may tell of a rewind only after the next turn has invoked the skill again.
        self.lose(Loss::Rewind, turn, |load| {
            rewind.lost.contains(&&*load.name)
                || (is_undone(&load.first_turn) && is_undone(&load.last_turn))
        });
        rewind.kept.iter().for_each(|name| self.load(name, ""));
    }
}
