//! An event as a line of the log: one flat JSON object. `docs/log-format.md` describes it.

use std::ops::Not;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{
    Acceptance, Command, CommandKind, CommandResult, Event, Flagged, Stop, in_seconds, what::*,
};
use crate::text::Text;

/// An event's `kind`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[serde(alias = "Skill", alias = "SKILL")]
    Skill,
    #[serde(alias = "File", alias = "FILE")]
    File,
    Untracked,
    Denied,
    Handoff,
    Prompt,
    Answer,
    Command,
    Read,
    Title,
    Stop,
    Subagent,
    Compaction,
    Rewind,
    Fork,
    Accept,
    /// A kind that this version does not know; readers skip it.
    #[default]
    #[serde(other)]
    Unknown,
}

impl<T> What<T> {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            What::Skill(_) => Kind::Skill,
            What::Edit(_) => Kind::File,
            What::Untracked(_) => Kind::Untracked,
            What::Denied(_) => Kind::Denied,
            What::Handoff(_) => Kind::Handoff,
            What::Prompt => Kind::Prompt,
            What::Answer => Kind::Answer,
            What::Command(_) => Kind::Command,
            What::Read(_) => Kind::Read,
            What::Title(_) => Kind::Title,
            What::Stop(_) => Kind::Stop,
            What::Subagent(_) => Kind::Subagent,
            What::Compaction(_) => Kind::Compaction,
            What::Rewind(_) => Kind::Rewind,
            What::Fork(_) => Kind::Fork,
            What::Accept(_) => Kind::Accept,
        }
    }
}

/// Fields stand in the order in which they are written.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    /// In whole seconds, which other readers of the format need. `ms` has the rest.
    ts: Option<Timestamp>,
    kind: Kind,
    #[serde(skip_serializing_if = "Text::is_empty")]
    name: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    tool: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    path: Text<'a>,
    cwd: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    turn_id: Text<'a>,
    ms: Option<u16>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    id: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    agent: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    host: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    branch: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    trigger: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<u32>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    alias: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    version: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    added: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removed: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    worktree: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    repo: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    link: Text<'a>,
    #[serde(skip_serializing_if = "Not::not")]
    scratch: bool,
    #[serde(skip_serializing_if = "Not::not")]
    inferred: bool,
    #[serde(skip_serializing_if = "Text::is_empty")]
    reason: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    model: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    outcome: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<f64>,
    #[serde(skip_serializing_if = "Not::not")]
    adds_test: bool,
    #[serde(skip_serializing_if = "Text::is_empty")]
    fingerprints: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<CommandKind>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    label: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<CommandResult>,
    #[serde(skip_serializing_if = "Not::not")]
    partial: bool,
    #[serde(skip_serializing_if = "Not::not")]
    elsewhere: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    passed: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failed: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<u32>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    commit: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    subject: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nth: Option<u16>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    title: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<Stop>,
    #[serde(skip_serializing_if = "Not::not")]
    possible: bool,
    #[serde(skip_serializing_if = "Text::is_empty")]
    during: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    parent: Text<'a>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    description: Text<'a>,
    #[serde(skip_serializing_if = "Not::not")]
    inherits: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lost: Vec<Text<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cut: Vec<Text<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kept: Vec<Text<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    turns: Vec<Text<'a>>,
    #[serde(skip_serializing_if = "Not::not")]
    restored: bool,
    #[serde(skip_serializing_if = "Not::not")]
    direct_only: bool,
    #[serde(skip_serializing_if = "Text::is_empty")]
    from: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    of: Option<Kind>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    by: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decided: Option<Timestamp>,
    #[serde(skip_serializing_if = "Not::not")]
    withdrawn: bool,
}

/// In the format, these values of `tool` mean `"inferred": true` without saying it.
fn implies_inferred(tool: &str) -> bool {
    matches!(tool, "Bash" | "bash" | "Monitor")
}

impl<'a> Line<'a> {
    fn of(event: &'a Event<'_>) -> Self {
        let mut borrow = |text: &'a Text<'_>| Text::from(&**text);
        let place = event.what.place().map(|place| place.map(&mut borrow)).unwrap_or_default();
        let line = Line {
            ts: Some(in_seconds(event.at)),
            ms: u16::try_from(event.at.rem_euclid(1000)).ok(),
            kind: event.what.kind(),
            cwd: borrow(&event.cwd),
            host: borrow(&event.host),
            agent: borrow(&event.agent),
            turn_id: borrow(&event.turn),
            id: borrow(&event.id),
            branch: borrow(&event.branch),
            trigger: borrow(&event.trigger),
            path: place.path,
            worktree: place.worktree,
            repo: place.repo,
            ..Line::default()
        };
        match event.what.map(&mut borrow) {
            What::Skill(Skill { name, alias, args, source, tokens, version }) => Line {
                name,
                alias,
                args: Some(args),
                source: Some(source),
                tokens,
                version,
                ..line
            },
            What::Edit(edit) => {
                let inferred = edit.is_inferred() && !implies_inferred(&edit.tool);
                let possible = edit.seen == Seen::Possible;
                let Edit { tool, link, change, added, removed, scratch, during, adds_test, .. } =
                    edit;
                Line {
                    tool,
                    link,
                    change,
                    added,
                    removed,
                    line: edit.line,
                    scratch,
                    inferred,
                    possible,
                    during,
                    adds_test,
                    fingerprints: edit.fingerprints,
                    ..line
                }
            }
            What::Untracked(Note { tool, reason, .. })
            | What::Denied(Note { tool, reason, .. }) => Line { tool, reason, ..line },
            What::Handoff(handoff) => {
                let Handoff { model, outcome, reason, cost, .. } = *handoff;
                Line { model, outcome, reason, cost, ..line }
            }
            What::Prompt | What::Answer | What::Read(_) => line,
            What::Title(title) => Line { title, ..line },
            What::Accept(acceptance) => {
                let Acceptance { of, by, reason, decided, withdrawn } = *acceptance;
                let (nth, decided) =
                    (Some(of.nth).filter(|&nth| nth > 0), Some(in_seconds(decided)));
                Line {
                    of: Some(of.kind),
                    path: of.path,
                    nth,
                    by,
                    reason,
                    decided,
                    withdrawn,
                    ..line
                }
            }
            What::Command(command) => Line {
                command: Some(command.kind),
                label: command.label,
                result: Some(command.result),
                partial: command.partial,
                elsewhere: command.elsewhere,
                passed: command.passed,
                failed: command.failed,
                duration_ms: command.duration_ms,
                commit: command.commit,
                subject: command.subject,
                nth: Some(command.nth).filter(|&nth| nth > 0),
                ..line
            },
            What::Stop(stop) => Line { why: Some(stop), ..line },
            What::Subagent(Subagent { parent, description, skill, inherits }) => {
                Line { parent, description, name: skill, inherits, ..line }
            }
            What::Compaction(compaction) => {
                let Compaction { lost, cut, kept } = *compaction;
                Line { lost, cut, kept, ..line }
            }
            What::Rewind(rewind) => {
                let Rewind { turns, lost, kept, restored, direct_only } = *rewind;
                Line { turns, lost, kept, restored, direct_only, ..line }
            }
            What::Fork(fork) => Line { from: fork.from, kept: fork.skills, ..line },
        }
    }

    /// `None` if it is of an unknown kind, or lacks what its kind needs.
    fn into_event(self) -> Option<Event<'a>> {
        let Line { tool, reason, path, worktree, repo, .. } = self;
        let place = Place { path, worktree, repo };
        let what = match self.kind {
            Kind::Skill if self.name.is_empty() => return None,
            Kind::Skill => What::Skill(Skill {
                name: self.name,
                alias: self.alias,
                args: self.args.unwrap_or_default(),
                source: self.source.unwrap_or_default(),
                tokens: self.tokens,
                version: self.version,
            }),
            Kind::File if place.path.is_empty() => return None,
            Kind::File => {
                let Line { link, change, added, removed, line, scratch, during, adds_test, .. } =
                    self;
                let seen = match () {
                    () if self.possible => Seen::Possible,
                    () if self.inferred || implies_inferred(&tool) => Seen::Inferred,
                    () => Seen::Direct,
                };
                What::Edit(Edit {
                    tool,
                    place,
                    link,
                    change,
                    added,
                    removed,
                    line,
                    scratch,
                    seen,
                    during,
                    adds_test,
                    fingerprints: self.fingerprints,
                })
            }
            Kind::Untracked => What::Untracked(Note { tool, place, reason }),
            Kind::Denied => What::Denied(Note { tool, place, reason }),
            Kind::Handoff => {
                let Line { model, outcome, cost, .. } = self;
                What::Handoff(Box::new(Handoff { place, model, outcome, reason, cost }))
            }
            Kind::Prompt => What::Prompt,
            Kind::Answer => What::Answer,
            Kind::Read => What::Read(place),
            Kind::Title => What::Title(self.title),
            Kind::Accept => What::Accept(Box::new(Acceptance {
                of: Flagged { kind: self.of?, path: place.path, nth: self.nth.unwrap_or(0) },
                by: self.by,
                reason,
                decided: self.decided.map_or(0, Timestamp::as_millisecond),
                withdrawn: self.withdrawn,
            })),
            Kind::Command => What::Command(Box::new(Command {
                kind: self.command.unwrap_or_default(),
                label: self.label,
                result: self.result.unwrap_or_default(),
                partial: self.partial,
                elsewhere: self.elsewhere,
                passed: self.passed,
                failed: self.failed,
                duration_ms: self.duration_ms,
                commit: self.commit,
                subject: self.subject,
                nth: self.nth.unwrap_or(0),
                place,
            })),
            Kind::Stop => What::Stop(self.why.unwrap_or_default()),
            Kind::Subagent if self.agent.is_empty() => return None,
            Kind::Subagent => {
                let Line { parent, description, name: skill, inherits, .. } = self;
                What::Subagent(Subagent { parent, description, skill, inherits })
            }
            Kind::Compaction => What::Compaction(Box::new(Compaction {
                lost: self.lost,
                cut: self.cut,
                kept: self.kept,
            })),
            Kind::Rewind => {
                let Line { turns, lost, kept, restored, direct_only, .. } = self;
                What::Rewind(Box::new(Rewind { turns, lost, kept, restored, direct_only }))
            }
            Kind::Fork => What::Fork(Box::new(Fork { from: self.from, skills: self.kept })),
            Kind::Unknown => return None,
        };
        let at = match (self.ts?, self.ms) {
            (ts, Some(ms)) => ts.as_second() * 1000 + i64::from(ms.min(999)),
            (ts, None) => ts.as_millisecond(),
        };
        let Line { cwd, host, agent, turn_id: turn, id, branch, trigger, .. } = self;
        Some(Event { at, cwd, host, agent, turn, id, branch, trigger, what })
    }
}

impl Serialize for Event<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Line::of(self).serialize(serializer)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Event<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let event = Line::deserialize(deserializer)?.into_event();
        event.ok_or_else(|| de::Error::custom("not a whole event of a known kind"))
    }
}

#[test]
fn a_lone_surrogate_or_a_null_does_not_cost_the_event() {
    let line = br#"{"ts":"2026-07-10T14:05:11Z","kind":"skill","name":"a\ud83d","agent":null}"#;
    let event: Event = serde_json::from_slice(line).unwrap();
    assert!(event.subject().starts_with("a\u{fffd}"));
    assert!(event.agent.is_empty());
}
