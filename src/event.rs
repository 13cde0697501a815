//! One line of a session's log.

use std::fmt;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::text::Text;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// The wall clock.
pub fn now() -> Millis {
    Timestamp::now().as_millisecond()
}

/// A session's id in the form that names its files, so it is never a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

/// Takes an id that was already encoded: a log's file name, or an id from a saved state.
impl TryFrom<String> for SessionId {
    type Error = String;

    fn try_from(stem: String) -> Result<Self, String> {
        if matches!(stem.as_str(), "" | "." | "..") || stem.contains(['/', '\0']) {
            return Err(format!("{stem:?} is not a session id"));
        }
        Ok(Self(stem))
    }
}

impl SessionId {
    /// Takes a host's id. Anything but letters, digits and `-_.` is percent-encoded.
    pub fn new(id: &str) -> Self {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        const LONGEST: usize = 200;
        let mut stem = utf8_percent_encode(id, ESCAPED).to_string();
        if stem.is_empty() {
            stem.push_str("unknown");
        } else if stem.starts_with('.') {
            stem.replace_range(..1, "%2E");
        }
        if stem.len() > LONGEST {
            stem.truncate(LONGEST - 64);
            stem.push_str(&hex::encode(Sha256::digest(id)));
        }
        Self(stem)
    }

    /// The whole id.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first eight characters, as views show it.
    pub fn short(&self) -> &str {
        self.0.char_indices().nth(8).map_or(&self.0, |(end, _)| &self.0[..end])
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What an event says happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A skill was invoked.
    #[serde(alias = "Skill", alias = "SKILL")]
    Skill,
    /// A file was changed.
    #[serde(alias = "File", alias = "FILE")]
    File,
    /// Changes may have been missed here.
    Untracked,
    /// A rule or the guard refused a tool call.
    Denied,
    /// A task that was handed to opencode started or ended.
    Handoff,
    /// A kind that this version does not know; readers skip it.
    #[default]
    #[serde(other)]
    Unknown,
}

/// How a skill came to be invoked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The user typed it.
    Prompt,
    /// The model read its `SKILL.md`, or a subagent started with it.
    Read,
    /// The model called it.
    #[serde(other)]
    Tool,
}

/// What an edit did to its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// The file is new.
    Create,
    /// The file is gone.
    Delete,
    /// The file's content changed.
    #[serde(other)]
    Modify,
}

/// One line of a log. Fields stand in the order in which they are written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Event<'a> {
    /// When it happened; see [`Event::at`].
    pub ts: Timestamp,
    /// What happened.
    pub kind: Kind,
    /// The skill.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub name: Text<'a>,
    /// The skill's arguments.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub args: Option<Text<'a>>,
    /// The host's name for the tool.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub tool: Text<'a>,
    /// The file's absolute path.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub path: Text<'a>,
    /// The session's starting directory.
    #[serde(borrow, default)]
    pub cwd: Text<'a>,
    /// How the skill was invoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The latest human prompt.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub turn_id: Text<'a>,
    /// Milliseconds within `ts`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<u16>,
    /// The host's id of the tool call.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub id: Text<'a>,
    /// The subagent; empty for the main agent.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub agent: Text<'a>,
    /// The [`Host`](crate::Host)'s name.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub host: Text<'a>,
    /// The git branch where it happened.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub branch: Text<'a>,
    /// The start of the prompt that led to the skill.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub trigger: Text<'a>,
    /// About how many tokens the skill put into the context; only a scan knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u32>,
    /// What the edit did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// Lines added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<u32>,
    /// Lines removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<u32>,
    /// The first changed line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The file's git worktree, where that is not `cwd`.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub worktree: Text<'a>,
    /// The main worktree of the file's repository, where that is not `cwd`.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub repo: Text<'a>,
    /// Whether the file is one of the host's own plan, memory or scratch files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scratch: bool,
    /// Marks an inferred change whose tool is no shell; see [`Event::is_inferred`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inferred: bool,
    /// Why changes went untracked, a call was denied or a hand-off failed.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub reason: Text<'a>,
    /// The model that a task was handed to.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub model: Text<'a>,
    /// How a hand-off stands: `running`, `ok`, `failed` or `timeout`.
    #[serde(borrow, default, skip_serializing_if = "Text::is_empty")]
    pub outcome: Text<'a>,
    /// What a hand-off cost, in US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

/// What makes two events the same one: kind, call (or turn), and subject.
pub type Identity<'e> = (Kind, &'e str, &'e str);

impl Event<'_> {
    /// When it happened, from `ts` and `ms` together.
    pub fn at(&self) -> Millis {
        match self.ms {
            Some(ms) => self.ts.as_second() * 1000 + i64::from(ms.min(999)),
            None => self.ts.as_millisecond(),
        }
    }

    /// Sets the time. `ts` stays in whole seconds, which other viewers of the format need.
    pub fn set_at(&mut self, at: Millis) {
        self.ts = Timestamp::from_second(at.div_euclid(1000)).unwrap_or_default();
        self.ms = u16::try_from(at.rem_euclid(1000)).ok();
    }

    /// `None` for an event with no id, which is never taken for a repeat.
    pub fn identity(&self) -> Option<Identity<'_>> {
        let call = if self.source == Some(Source::Prompt) { &self.turn_id } else { &self.id };
        let subject = match self.kind {
            Kind::Skill => &self.name,
            Kind::Handoff => &self.outcome,
            Kind::File | Kind::Untracked | Kind::Denied | Kind::Unknown => &self.path,
        };
        (!call.is_empty()).then_some((self.kind, call, subject))
    }

    /// Whether the change was inferred from what a shell command or an MCP tool left behind.
    pub fn is_inferred(&self) -> bool {
        self.inferred || matches!(&*self.tool, "Bash" | "bash" | "Monitor")
    }
}

/// A skill's name without its plugin prefix.
pub fn bare_name(skill: &str) -> &str {
    skill.rsplit(':').next().unwrap_or(skill)
}

/// Whether two names mean one skill: a bare name matches its prefixed form.
pub fn same_skill(a: &str, b: &str) -> bool {
    a == b || a == bare_name(b) || bare_name(a) == b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_id_is_always_one_plain_file_name() {
        assert_eq!(SessionId::new("../x").as_str(), "%2E.%2Fx");
        assert_eq!(SessionId::new("").as_str(), "unknown");
        assert_eq!(SessionId::new("ses_1-a").as_str(), "ses_1-a");
        let (a, b) = ("x".repeat(5000) + "a", "x".repeat(5000) + "b");
        assert_ne!(SessionId::new(&a), SessionId::new(&b));
        assert_eq!(SessionId::new(&a).as_str().len(), 200);
    }

    #[test]
    fn skills_of_two_plugins_differ_though_their_bare_names_match() {
        assert!(same_skill("tdd", "pack:tdd"));
        assert!(!same_skill("other:tdd", "pack:tdd"));
    }

    #[test]
    fn a_lone_surrogate_or_a_null_does_not_cost_the_event() {
        let line = br#"{"ts":"2026-07-10T14:05:11Z","kind":"skill","name":"a\ud83d","agent":null}"#;
        let event: Event = serde_json::from_slice(line).unwrap();
        assert!(event.name.starts_with("a\u{fffd}"));
        assert!(event.agent.is_empty());
    }
}
