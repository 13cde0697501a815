//! The events that change what is in an agent's context: subagents, compactions, rewinds, forks.

use super::memory::{LONGEST_TRIGGER, Recorder};
use crate::action::{Compacted, Forked, Rewound, Started, Step};
use crate::event::{Compaction, Event, Fork, Rewind, Subagent, What};
use crate::mask::masked;
use crate::store::state::State;
use crate::text::Text;

impl Recorder<'_> {
    pub(super) fn subagent(&mut self, started: &Started) -> Option<Event<'static>> {
        let description = started.description.as_ref().filter(|_| self.settings.prompts);
        let subagent = Subagent {
            parent: started.parent.clone().into(),
            description: description.map(|text| masked(text, LONGEST_TRIGGER)).into(),
            skill: started.skill.clone().into(),
            inherits: started.inherits,
        };
        Some(Event { id: self.step.agent.clone()?.into(), ..self.event(What::Subagent(subagent)) })
    }

    pub(super) fn compaction(&mut self, compacted: &Compacted) -> Event<'static> {
        let agent = self.step.agent.clone().unwrap_or_default();
        let (cut, kept) = (texts(&compacted.cut), texts(&compacted.kept));
        let mut compaction = Compaction { lost: Vec::new(), cut, kept };
        let mut lost = self.holdings().held(&agent);
        lost.retain(|name| !compaction.leaves(name));
        compaction.lost = texts(&lost);
        if !lost.is_empty() {
            self.state.lost.entry(agent).or_default().extend(lost);
        }
        let event = self.event(What::Compaction(Box::new(compaction)));
        // A host may compact in a new turn before it reports the prompt. Rewinding that turn
        // undoes the compaction.
        let turn = self.step.turn.clone().filter(|_| self.step.agent.is_none());
        let turn = turn.map_or_else(|| event.turn.clone(), Text::from);
        Event { id: compacted.id.clone().into(), turn, ..event }
    }

    pub(super) fn rewind(&mut self, rewound: &Rewound) -> Event<'static> {
        let mut rewind = Rewind {
            turns: texts(&rewound.turns),
            restored: rewound.restored,
            direct_only: rewound.restored && rewound.direct_only,
            ..Rewind::default()
        };
        let (before, mut after) = (self.holdings().held(""), self.holdings().clone());
        after.take(&What::Rewind(Box::new(rewind.clone())).map(&mut |text| &**text), "", "");
        let by_turns = after.held("");
        let after =
            rewound.left.as_ref().map_or_else(|| by_turns.clone(), |left| self.held_after(left));
        rewind.kept =
            after.iter().filter(|name| !by_turns.contains(name)).cloned().map(Text::from).collect();
        rewind.lost =
            before.into_iter().filter(|name| !after.contains(name)).map(Text::from).collect();
        // No turn is undone twice, so one of them names the rewind. The first may be a turn that
        // a fork shares with its parent, and both may undo it.
        Event {
            id: rewound.turns.last().cloned().into(),
            ..self.event(What::Rewind(Box::new(rewind)))
        }
    }

    /// The skills that the main agent holds at the end of these steps.
    fn held_after(&mut self, steps: &[Step]) -> Vec<String> {
        let mut state = State::default();
        for step in steps {
            Recorder { step, settings: self.settings, state: &mut state, places: self.places }
                .take_step(0);
        }
        state.holdings.unwrap_or_default().held("")
    }

    pub(super) fn fork(&mut self, forked: &Forked) -> Event<'static> {
        let skills = match &forked.history[..] {
            [] => self.holdings().held(""),
            copied => self.held_after(copied),
        };
        let fork = Fork { from: forked.from.clone().into(), skills: texts(&skills) };
        Event { id: self.step.session.to_string().into(), ..self.event(What::Fork(Box::new(fork))) }
    }
}

fn texts(names: &[String]) -> Vec<Text<'static>> {
    names.iter().cloned().map(Text::from).collect()
}
