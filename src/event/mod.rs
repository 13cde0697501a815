//! What a session's log records: one typed event for each line.

mod acceptance;
mod command;
mod line;
mod session_id;
mod stop;
mod what;

use jiff::Timestamp;

pub use acceptance::{Acceptance, Flagged};
pub use command::{Command, CommandKind, CommandResult};
pub use line::Kind;
pub use session_id::SessionId;
pub use stop::Stop;
pub use what::*;

use crate::text::Text;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// The wall clock.
pub fn now() -> Millis {
    Timestamp::now().as_millisecond()
}

/// A time in whole seconds, as logs and reports write it.
pub fn in_seconds(at: Millis) -> Timestamp {
    Timestamp::from_second(at.div_euclid(1000)).unwrap_or_default()
}

/// One thing that happened in a session. A text that is not known is empty.
///
/// It serialises as its line in the log.
#[derive(Clone, Debug, PartialEq)]
pub struct Event<'a> {
    /// When it happened.
    pub at: Millis,
    /// The session's starting directory.
    pub cwd: Text<'a>,
    /// The host's name.
    pub host: Text<'a>,
    /// The subagent's id; empty for the main agent.
    pub agent: Text<'a>,
    /// The id of the user's latest prompt.
    pub turn: Text<'a>,
    /// The host's id of the tool call.
    pub id: Text<'a>,
    /// The git branch where it happened.
    pub branch: Text<'a>,
    /// The start of the user's prompt. Each skill has it. In a turn without one, the first edit,
    /// test, lint, build, commit or push does.
    pub trigger: Text<'a>,
    /// What happened.
    pub what: What<Text<'a>>,
}

/// Two events with the same identity are one event that was reported twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity<'e> {
    pub kind: Kind,
    /// The id of the tool call. A prompt or a typed skill has none, so it has the id of its turn.
    pub call: &'e str,
    /// The skill's name, or the file's path.
    pub subject: &'e str,
    /// Which of the call's commands it is.
    pub nth: u16,
    /// The turn and the agent, if the call's id is not [unique](is_unique_id).
    pub scope: Option<(&'e str, &'e str)>,
}

/// Whether an id is long enough to be random. Some models number their calls from 1 in each turn,
/// also in the form `functions.apply_patch:1`.
pub fn is_unique_id(id: &str) -> bool {
    id.len() >= 20 && !id.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(':')
}

impl<'a> Event<'a> {
    /// An event of which nothing else is known yet.
    pub fn new(what: What<Text<'a>>) -> Self {
        let [cwd, host, agent, turn, id, branch, trigger] = Default::default();
        Event { at: 0, cwd, host, agent, turn, id, branch, trigger, what }
    }

    /// `None` for an event with no id, which is never taken for a repeat.
    pub(crate) fn identity(&self) -> Option<Identity<'_>> {
        let typed = self.what.skill().is_some_and(|skill| skill.source == Source::Prompt);
        let call = if typed || matches!(self.what, What::Prompt) { &self.turn } else { &self.id };
        let scope = (!is_unique_id(call)).then_some((&*self.turn, &*self.agent));
        (!call.is_empty()).then(|| Identity {
            kind: self.what.kind(),
            call,
            subject: self.subject(),
            nth: self.what.command().map_or(0, |command| command.nth),
            scope,
        })
    }

    /// What tells the events of one tool call apart.
    pub(crate) fn subject(&self) -> &str {
        match &self.what {
            What::Skill(skill) => &skill.name,
            What::Edit(Edit { place, .. })
            | What::Untracked(Note { place, .. })
            | What::Denied(Note { place, .. }) => &place.path,
            What::Handoff(handoff) => &handoff.outcome,
            What::Command(command) => &command.label,
            What::Read(place) => &place.path,
            What::Title(title) => title,
            What::Accept(acceptance) => &acceptance.of.path,
            What::Subagent(subagent) if subagent.description.is_empty() => &subagent.skill,
            What::Subagent(subagent) => &subagent.description,
            What::Prompt
            | What::Answer
            | What::Stop(_)
            | What::Compaction(_)
            | What::Rewind(_)
            | What::Fork(_) => "",
        }
    }
}

/// A skill's name as a person gave it, without the `/` or `$` that invokes it.
pub fn typed_name(given: &str) -> &str {
    given.trim_start_matches(['/', '$'])
}

/// A skill's name without its plugin prefix.
pub fn bare_name(skill: &str) -> &str {
    skill.bytes().rposition(|byte| byte == b':').map_or(skill, |colon| &skill[colon + 1..])
}

/// Whether two names mean one skill: a bare name matches its prefixed form, in any letter case.
pub fn same_skill(a: &str, b: &str) -> bool {
    let is_equal = |a: &str, b: &str| {
        let [first, second] = [a, b].map(|name| name.chars().flat_map(char::to_lowercase));
        a.eq_ignore_ascii_case(b) || (!a.is_ascii() && !b.is_ascii() && first.eq(second))
    };
    is_equal(a, b) || is_equal(a, bare_name(b)) || is_equal(bare_name(a), b)
}

#[test]
fn skills_of_two_plugins_differ_though_their_bare_names_match() {
    assert!(same_skill("tdd", "pack:tdd"));
    assert!(same_skill("Étude", "pack:étude"));
    assert!(!same_skill("other:tdd", "pack:tdd"));
}
