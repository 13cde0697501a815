//! An event as a timeline keeps it: small, and with its texts shared.

use serde::{Deserialize, Serialize};

use super::texts::{Sym, Texts};
use crate::event::{Edit, Event, Millis, Skill, What};

/// One event of a timeline. Fields without a comment are the [`Event`]'s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Millis,
    /// Its place in the log, which stays the same when a scan adds earlier events.
    pub serial: u32,
    /// The index of the run that it belongs to. A prompt, a stop and a subagent's start have none.
    pub run: Option<u32>,
    pub host: Sym,
    pub agent: Sym,
    pub turn: Sym,
    pub branch: Sym,
    pub trigger: Sym,
    /// Kept for skills and commands. Every call has another id, so those of edits would double the size.
    pub id: Sym,
    /// Whether it is an edit in a later turn than its run's skill.
    pub follow_up: bool,
    /// Whether it is an edit that is under no skill, and needs one.
    pub outside: bool,
    /// Whether it is an edit that a rewind took back.
    pub undone: bool,
    pub what: What<Sym>,
}

impl Entry {
    pub(super) fn new(event: &Event<'_>, serial: u32, texts: &mut Texts) -> Self {
        let keeps_id = matches!(event.what, What::Skill(_) | What::Command(_));
        Entry {
            at: event.at,
            serial,
            run: None,
            host: texts.keep(&event.host),
            agent: texts.keep(&event.agent),
            turn: texts.keep(&event.turn),
            branch: texts.keep(&event.branch),
            trigger: texts.keep(&event.trigger).masked(),
            id: if keeps_id { texts.keep(&event.id) } else { Sym::NONE },
            follow_up: false,
            outside: false,
            undone: false,
            what: masked(event.what.map(&mut |text| texts.keep(text))),
        }
    }

    pub fn skill(&self) -> Option<&Skill<Sym>> {
        self.what.skill()
    }

    pub fn edit(&self) -> Option<&Edit<Sym>> {
        self.what.edit()
    }
}

/// Marks the texts that can hold a credential.
fn masked(mut what: What<Sym>) -> What<Sym> {
    match &mut what {
        What::Skill(skill) => skill.args = skill.args.masked(),
        What::Untracked(note) | What::Denied(note) => note.reason = note.reason.masked(),
        What::Handoff(handoff) => handoff.reason = handoff.reason.masked(),
        What::Subagent(agent) => agent.description = agent.description.masked(),
        What::Command(command) => command.subject = command.subject.masked(),
        What::Accept(acceptance) => acceptance.reason = acceptance.reason.masked(),
        What::Title(title) => *title = title.masked(),
        What::Edit(_)
        | What::Prompt
        | What::Answer
        | What::Read(_)
        | What::Stop(_)
        | What::Compaction(_)
        | What::Rewind(_)
        | What::Fork(_) => {}
    }
    what
}
