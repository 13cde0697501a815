//! Tells the events that a scan finds from those that the logs hold already.

use foldhash::HashSet;
use uuid::Uuid;

use crate::event::{Event, Millis, Source, Stop, What, bare_name, is_unique_id};
use crate::host::Host;
use crate::hosts;

/// Two records without a usable id are one event if they are no further apart than this.
const NEAR: Millis = 5000;

/// What matching needs to know of an event. Its hashes are saved, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Signature {
    /// The kind, and the name or path.
    subject: u64,
    /// That, and the id of the call or turn.
    id: Option<u64>,
    #[serde(rename = "reach")]
    scope: IdScope,
    /// Whether it may be the work of a hand-off, which the hooks recorded in the calling session.
    #[serde(skip)]
    may_be_handoff: bool,
    /// Its turn, agent and response. An id that is not unique names a call only together with these.
    #[serde(skip)]
    turn: u64,
    /// Whether it is a skill or an edit, which other loggers record too.
    #[serde(skip)]
    is_work: bool,
    at: Millis,
    until: Millis,
}

/// Among which events an id is unique.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum IdScope {
    /// There is none, or another logger made it up.
    Nowhere,
    /// Some model providers number the calls of each session from one.
    Session,
    /// Such an id, from a hand-off that the hooks recorded in its caller's session.
    Relayed,
    /// The id of a hand-off itself. It ran without our plugin, and saw only that the file changed.
    Inferred,
    Everywhere,
}

/// FNV-1a.
pub fn digest(parts: &[&[u8]]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.iter().chain(&[0xff]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

impl Signature {
    /// `None` for the kinds that no scan finds. `until` is when the call ended.
    pub fn of(event: &Event<'_>, until: Millis) -> Option<Signature> {
        let subject = match &event.what {
            What::Skill(skill) => digest(&[b"skill", bare_name(&skill.name).as_bytes()]),
            What::Edit(edit) => digest(&[b"file", edit.place.path.as_bytes()]),
            What::Prompt => digest(&[b"prompt"]),
            What::Stop(_) => digest(&[b"stop", event.agent.as_bytes()]),
            What::Subagent(_) => digest(&[b"subagent", event.subject().as_bytes()]),
            What::Compaction(_) => digest(&[b"compaction", event.agent.as_bytes()]),
            What::Answer => digest(&[b"answer"]),
            // The label is left out, because a script's name is part of it only while the file exists.
            What::Command(command) => digest(&[b"command", &command.nth.to_le_bytes()]),
            What::Read(place) => digest(&[b"read", place.path.as_bytes()]),
            What::Title(title) => digest(&[b"title", title.as_bytes()]),
            What::Rewind(_) => digest(&[b"rewind"]),
            What::Fork(_) => digest(&[b"fork"]),
            What::Untracked(_) | What::Denied(_) | What::Handoff(_) | What::Accept(_) => {
                return None;
            }
        };
        let typed = event.what.skill().is_some_and(|skill| skill.source == Source::Prompt);
        // A hook may learn only much later that an error ended a turn, so its time does not tell.
        let once_in_turn = matches!(event.what, What::Prompt | What::Stop(Stop::Interrupted));
        let by_turn = event.id.is_empty() && (typed || once_in_turn);
        let is_work = matches!(event.what, What::Skill(_) | What::Edit(_));
        let relayed = event.id.strip_prefix(&*event.agent).and_then(|id| id.strip_prefix(':'));
        let call = relayed.unwrap_or(if by_turn { &event.turn } else { &event.id });
        // A short id may be followed by `@` and the id of its response. Older logs lack that.
        let (call, response) = call.split_once('@').unwrap_or((call, ""));
        let host = Host::named(&event.host).map(hosts::profile);
        let unique = host.is_some_and(|host| host.has_unique_call_ids) && relayed.is_none();
        let scope = match () {
            () if event.what.edit().is_some() && !call.is_empty() && event.id == event.agent => {
                IdScope::Inferred
            }
            () if call.is_empty() || (is_work && unique && Uuid::try_parse(&event.id).is_ok()) => {
                IdScope::Nowhere
            }
            () if is_unique_id(call) || (unique && !by_turn) => IdScope::Everywhere,
            () if relayed.is_some() => IdScope::Relayed,
            () => IdScope::Session,
        };
        let id = (!call.is_empty()).then(|| digest(&[&subject.to_le_bytes(), call.as_bytes()]));
        let may_be_handoff = host.is_some_and(|host| host.takes_handoffs);
        Some(Signature {
            subject,
            id,
            scope,
            may_be_handoff,
            turn: digest(&[event.turn.as_bytes(), event.agent.as_bytes(), response.as_bytes()]),
            is_work,
            at: event.at,
            until: until.max(event.at),
        })
    }

    /// A key that finds the same event in any other session, such as in a fork's copy of it.
    pub fn global_key(&self) -> Option<u64> {
        match self.scope {
            IdScope::Nowhere if self.is_work || self.id.is_some() => None,
            IdScope::Nowhere => {
                Some(digest(&[&self.subject.to_le_bytes(), &self.at.to_le_bytes()]))
            }
            // A fork's copy keeps the time too.
            IdScope::Session => Some(digest(&[&self.id?.to_le_bytes(), &self.at.to_le_bytes()])),
            IdScope::Relayed => self.relayed_at(self.at),
            IdScope::Inferred => Some(self.inferred_at(self.at)),
            IdScope::Everywhere => self.id,
        }
    }

    /// What the same event has in common with it, within one session.
    fn local_key(&self) -> Option<(u64, u64)> {
        Some((self.id?, if self.scope == IdScope::Session { self.turn } else { 0 }))
    }

    fn relayed_at(&self, at: Millis) -> Option<u64> {
        Some(digest(&[&self.id?.to_le_bytes(), b"relayed", &at.div_euclid(NEAR).to_le_bytes()]))
    }

    fn inferred_at(&self, at: Millis) -> u64 {
        digest(&[&self.subject.to_le_bytes(), b"inferred", &at.div_euclid(NEAR).to_le_bytes()])
    }

    /// Whether the event is among those with these keys.
    pub fn is_in(&self, keys: &HashSet<u64>) -> bool {
        // The hook's time is near the host's, on either side: opencode notes the end of a call
        // only after the hook has returned.
        let times = [self.at - NEAR, self.at, self.at + NEAR];
        let times = times.into_iter().filter(|_| self.may_be_handoff);
        let handed_off = times.flat_map(|at| [self.relayed_at(at), Some(self.inferred_at(at))]);
        self.global_key().into_iter().chain(handed_off.flatten()).any(|key| keys.contains(&key))
    }
}

/// Which of another tracker's events are no repeats of each other. It notes a call twice: from
/// its hook under an id that it makes up, and from its own scan under the host's.
pub fn distinct(found: &[Signature]) -> Vec<bool> {
    let (made_up, real): (Vec<Signature>, Vec<Signature>) =
        found.iter().partition(|m| m.scope == IdScope::Nowhere);
    let mut alone = new_among(&made_up, &real).into_iter();
    found
        .iter()
        .map(|event| event.scope != IdScope::Nowhere || alone.next() == Some(true))
        .collect()
}

/// Which of the `found` events of a session are new beside those that it has `logged`.
///
/// Equal ids are one event. Of the rest, a record with no usable id matches at most one
/// other: one with the same subject, at nearly the same time.
pub fn new_among(found: &[Signature], logged: &[Signature]) -> Vec<bool> {
    let mut ids: HashSet<_> = logged.iter().filter_map(Signature::local_key).collect();
    let found_ids: HashSet<_> = found.iter().filter_map(Signature::local_key).collect();
    let mut unpaired: Vec<(Signature, bool)> = (logged.iter())
        .filter(|event| event.local_key().is_none_or(|id| !found_ids.contains(&id)))
        .map(|event| (*event, true))
        .collect();
    unpaired.sort_by_key(|(event, _)| (event.subject, event.at));
    let longest = logged.iter().map(|event| event.until - event.at).max().unwrap_or(0);
    let mut pair_off = |new: &Signature| {
        let earliest = (new.subject, new.at - NEAR - longest);
        let from = unpaired.partition_point(|(old, _)| (old.subject, old.at) < earliest);
        let mut near = (unpaired[from..].iter_mut())
            .take_while(|(old, _)| old.subject == new.subject && old.at <= new.until + NEAR);
        let partner = near.find(|(old, free)| {
            *free
                && old.until >= new.at - NEAR
                && (old.id == new.id || [old.scope, new.scope].contains(&IdScope::Nowhere))
        });
        partner.map(|(_, free)| *free = false).is_some()
    };
    // Those with no id go first, as they have no other way to be known again.
    let alone: Vec<bool> =
        found.iter().map(|event| event.id.is_none() && !pair_off(event)).collect();
    let is_new = |(event, alone): (&Signature, bool)| {
        event.local_key().map_or(alone, |id| ids.insert(id) && !pair_off(event))
    };
    found.iter().zip(alone).map(is_new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(second: Millis, id: &str) -> Signature {
        let line = format!("0 edit /a ={id}");
        let event = Event { at: second * 1000, ..crate::timeline::tests::event(&line) };
        Signature::of(&event, 0).unwrap()
    }

    #[test]
    fn a_line_without_an_id_stands_for_one_event_only() {
        let found = [edit(10, "a"), edit(11, "b"), edit(11, "a"), edit(30, "c")];
        let mut logged = vec![edit(12, ""), edit(36, "")];
        assert_eq!(new_among(&found, &logged), [false, true, false, true]);
        logged.extend([found[1], found[3]]);
        assert_eq!(new_among(&found, &logged), [false; 4]);
    }

    #[test]
    fn an_event_that_another_session_holds_does_not_take_the_line_of_one_without_an_id() {
        assert_eq!(new_among(&[edit(10, "a"), edit(10, "")], &[edit(10, "")]), [true, false]);
    }

    #[test]
    fn a_short_id_is_another_call_in_another_turn() {
        let in_turn = |second, turn| Signature { turn, ..edit(second, "call_1") };
        assert_eq!(new_among(&[in_turn(1, 1), in_turn(2, 2)], &[in_turn(1, 1)]), [false, true]);
        // The hooks may have known the turn under another id.
        assert_eq!(new_among(&[in_turn(1, 1), in_turn(60, 2)], &[in_turn(2, 7)]), [false, true]);
    }

    #[test]
    fn different_ids_are_different_events_however_close() {
        assert_eq!(new_among(&[edit(10, "a")], &[edit(10, "b")]), [true]);
    }

    #[test]
    fn a_short_id_is_another_sessions_only_at_the_same_time() {
        let keys = edit(10, "call_1").global_key().into_iter().collect();
        assert!(edit(10, "call_1").is_in(&keys));
        assert!(!edit(90, "call_1").is_in(&keys));
    }

    #[test]
    fn a_hand_offs_edit_is_known_whether_the_hook_or_the_host_stamped_it_first() {
        let stamped = |at, agent: &'static str, id: &'static str| {
            let (host, agent, id) = ("opencode".into(), agent.into(), id.into());
            let event = Event { at, host, agent, id, ..crate::timeline::tests::event("0 edit /a") };
            Signature::of(&event, 0).unwrap()
        };
        for id in ["handoff-1:call_1", "handoff-1"] {
            for at in (60_000..60_000 + NEAR).step_by(250) {
                let keys = stamped(at, "handoff-1", id).global_key().into_iter().collect();
                let is_known = |later: Millis| stamped(at + later, "", "call_1").is_in(&keys);
                assert!([-NEAR, -300, 0, 300, NEAR].into_iter().all(is_known), "{id} at {at}");
                assert!(![-2 * NEAR, 2 * NEAR].into_iter().any(is_known), "{id} at {at}");
            }
        }
    }
}
