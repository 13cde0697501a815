//! The events that change what is in an agent's context: subagents, compactions, rewinds, forks.

use super::memory::{LONGEST_TRIGGER, Recorder};
use crate::action::{Compacted, Forked, Rewound, Started};
use crate::event::{Compaction, Event, Fork, Millis, Rewind, Subagent, What};
use crate::mask::masked;
use crate::rules::is_same;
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
        let stays = |name: &String| {
            compacted.kept.iter().chain(&compacted.cut).any(|kept| is_same(kept, name))
        };
        let mut lost = self.holdings().held(&agent);
        lost.retain(|name| !stays(name));
        if !lost.is_empty() {
            self.state.lost.entry(agent).or_default().extend_from_slice(&lost);
        }
        let [lost, cut, kept] = [&lost, &compacted.cut, &compacted.kept].map(|names| texts(names));
        let event = self.event(What::Compaction(Box::new(Compaction { lost, cut, kept })));
        Event { id: compacted.id.clone().into(), ..event }
    }

    pub(super) fn rewind(&mut self, rewound: &Rewound) -> Event<'static> {
        let mut rewind =
            Rewind { turns: texts(&rewound.turns), lost: Vec::new(), restored: rewound.restored };
        let (before, mut after) = (self.holdings().held(""), self.holdings().clone());
        after.take(&What::Rewind(Box::new(rewind.clone())).map(&mut |text| &**text), "", "");
        let after = after.held("");
        rewind.lost =
            before.into_iter().filter(|name| !after.contains(name)).map(Text::from).collect();
        // No turn is undone twice, so the first of them names the rewind.
        Event {
            id: rewound.turns.first().cloned().into(),
            ..self.event(What::Rewind(Box::new(rewind)))
        }
    }

    pub(super) fn fork(&mut self, forked: &Forked, at: Millis) -> Event<'static> {
        let mut copied = State::default();
        for step in &forked.history {
            Recorder { step, settings: self.settings, state: &mut copied, places: self.places }
                .take_step(at);
        }
        let skills = copied
            .holdings
            .as_ref()
            .map_or_else(|| self.holdings().held(""), |copied| copied.held(""));
        let fork = Fork { from: forked.from.clone().into(), skills: texts(&skills) };
        Event { id: self.step.session.to_string().into(), ..self.event(What::Fork(Box::new(fork))) }
    }
}

fn texts(names: &[String]) -> Vec<Text<'static>> {
    names.iter().cloned().map(Text::from).collect()
}
