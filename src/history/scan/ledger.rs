//! Tells the events that a scan finds from those that the logs hold already.

use foldhash::HashSet;
use uuid::Uuid;

use crate::event::{Event, Kind, Millis, Source, bare_name};
use crate::host::Host;

/// Two records without a usable id are one event if they are no further apart than this.
const NEAR: Millis = 5000;

/// What matching needs to know of an event. Its hashes are saved, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Mark {
    /// The kind, and the name or path.
    subject: u64,
    /// That, and the id of the call or turn.
    id: Option<u64>,
    reach: Reach,
    /// So it may be a hand-off's work.
    #[serde(skip)]
    by_opencode: bool,
    at: Millis,
    until: Millis,
}

/// How far an id tells one event from all others.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Reach {
    /// There is none, or another logger made it up.
    Nowhere,
    /// Some model providers number the calls of each session from one.
    Session,
    /// Such an id, from a hand-off that the hooks recorded in its caller's session.
    Relayed,
    /// The hand-off's own: without our plugin, it saw only that the file had changed.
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

impl Mark {
    /// `None` for the kinds that no scan finds. A call lasts from the event's time `until` then.
    pub fn of(event: &Event<'_>, until: Millis) -> Option<Mark> {
        const UNIQUE_LENGTH: usize = 20;
        let subject = match event.kind {
            Kind::Skill => digest(&[b"skill", bare_name(&event.name).as_bytes()]),
            Kind::File => digest(&[b"file", event.path.as_bytes()]),
            _ => return None,
        };
        let by_turn = event.id.is_empty() && event.source == Some(Source::Prompt);
        let relayed = event.id.strip_prefix(&*event.agent).and_then(|id| id.strip_prefix(':'));
        let call = relayed.unwrap_or(if by_turn { &event.turn_id } else { &event.id });
        let claude = &*event.host == Host::Claude.name() && relayed.is_none();
        let reach = match () {
            () if event.kind == Kind::File && !call.is_empty() && event.id == event.agent => {
                Reach::Inferred
            }
            () if call.is_empty() || (claude && Uuid::try_parse(&event.id).is_ok()) => {
                Reach::Nowhere
            }
            () if call.len() >= UNIQUE_LENGTH || (claude && !by_turn) => Reach::Everywhere,
            () if relayed.is_some() => Reach::Relayed,
            () => Reach::Session,
        };
        let id = (!call.is_empty()).then(|| digest(&[&subject.to_le_bytes(), call.as_bytes()]));
        let by_opencode = &*event.host == Host::Opencode.name();
        Some(Mark { subject, id, reach, by_opencode, at: event.at(), until: until.max(event.at()) })
    }

    /// What a session that holds the event is known by, to every other.
    pub fn claim(&self) -> Option<u64> {
        match self.reach {
            Reach::Nowhere => None,
            // A fork's copy keeps the time too.
            Reach::Session => Some(digest(&[&self.id?.to_le_bytes(), &self.at.to_le_bytes()])),
            Reach::Relayed => self.relayed_at(self.at),
            Reach::Inferred => Some(self.inferred_at(self.at)),
            Reach::Everywhere => self.id,
        }
    }

    fn relayed_at(&self, at: Millis) -> Option<u64> {
        Some(digest(&[&self.id?.to_le_bytes(), b"relayed", &at.div_euclid(NEAR).to_le_bytes()]))
    }

    fn inferred_at(&self, at: Millis) -> u64 {
        digest(&[&self.subject.to_le_bytes(), b"inferred", &at.div_euclid(NEAR).to_le_bytes()])
    }

    /// Whether the event is among those with these claims.
    pub fn is_in(&self, claims: &HashSet<u64>) -> bool {
        // A hook's time is a little later than its host's.
        let times = [self.at, self.at + NEAR].into_iter().filter(|_| self.by_opencode);
        let handed_off = times.flat_map(|at| [self.relayed_at(at), Some(self.inferred_at(at))]);
        self.claim().into_iter().chain(handed_off.flatten()).any(|claim| claims.contains(&claim))
    }
}

/// Which of another tracker's events are no repeats of each other. It notes a call twice: from
/// its hook under an id that it makes up, and from its own scan under the host's.
pub fn distinct(found: &[Mark]) -> Vec<bool> {
    let (made_up, real): (Vec<Mark>, Vec<Mark>) =
        found.iter().partition(|m| m.reach == Reach::Nowhere);
    let mut alone = new_among(&made_up, &real).into_iter();
    found.iter().map(|mark| mark.reach != Reach::Nowhere || alone.next() == Some(true)).collect()
}

/// Which of the `found` events of a session are new beside those that it has `logged`.
///
/// Equal ids are one event. Of the rest, a record with no usable id pairs off with one other.
pub fn new_among(found: &[Mark], logged: &[Mark]) -> Vec<bool> {
    let mut ids: HashSet<u64> = logged.iter().filter_map(|mark| mark.id).collect();
    let found_ids: HashSet<u64> = found.iter().filter_map(|mark| mark.id).collect();
    let mut unpaired: Vec<(Mark, bool)> = (logged.iter())
        .filter(|mark| mark.id.is_none_or(|id| !found_ids.contains(&id)))
        .map(|mark| (*mark, true))
        .collect();
    unpaired.sort_by_key(|(mark, _)| (mark.subject, mark.at));
    let longest = logged.iter().map(|mark| mark.until - mark.at).max().unwrap_or(0);
    let mut pair_off = |new: &Mark| {
        let earliest = (new.subject, new.at - NEAR - longest);
        let from = unpaired.partition_point(|(old, _)| (old.subject, old.at) < earliest);
        let mut near = (unpaired[from..].iter_mut())
            .take_while(|(old, _)| old.subject == new.subject && old.at <= new.until + NEAR);
        let partner = near.find(|(old, free)| {
            *free && old.until >= new.at - NEAR && [old.reach, new.reach].contains(&Reach::Nowhere)
        });
        partner.map(|(_, free)| *free = false).is_some()
    };
    // Those with no id go first, as they have no other way to be known again.
    let alone: Vec<bool> = found.iter().map(|mark| mark.id.is_none() && !pair_off(mark)).collect();
    let is_new = |(mark, alone): (&Mark, bool)| {
        mark.id.map_or(alone, |id| ids.insert(id) && !pair_off(mark))
    };
    found.iter().zip(alone).map(is_new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(second: Millis, id: &str) -> Mark {
        let mut event =
            Event { kind: Kind::File, path: "/a".into(), id: id.into(), ..Event::default() };
        event.set_at(second * 1000);
        Mark::of(&event, 0).unwrap()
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
    fn different_ids_are_different_events_however_close() {
        assert_eq!(new_among(&[edit(10, "a")], &[edit(10, "b")]), [true]);
    }

    #[test]
    fn a_short_id_is_another_sessions_only_at_the_same_time() {
        let claims = edit(10, "call_1").claim().into_iter().collect();
        assert!(edit(10, "call_1").is_in(&claims));
        assert!(!edit(90, "call_1").is_in(&claims));
    }
}
