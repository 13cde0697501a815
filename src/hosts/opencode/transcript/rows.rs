//! The JSON of opencode's sessions, messages and parts, as far as we read it.

use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::event::Millis;
use crate::hosts::opencode::tools::ENDINGS;
use crate::hosts::shared::lines;
use crate::text::Text;

/// The kinds of part that tell us nothing.
pub const PLAIN_PARTS: [&str; 8] =
    ["reasoning", "step-start", "step-finish", "snapshot", "patch", "retry", "file", "agent"];

/// A session with its messages, or a message with its parts.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Export<'a> {
    pub info: Info<'a>,
    pub messages: Vec<&'a RawValue>,
    pub parts: Vec<&'a RawValue>,
}

/// A session's or a message's own facts.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Info<'a> {
    pub id: Text<'a>,
    /// The session that started a subagent's, or the message that a response answers.
    #[serde(rename = "parentID")]
    pub parent: Text<'a>,
    pub directory: Text<'a>,
    pub title: Text<'a>,
    pub role: Text<'a>,
    pub time: Times,
    /// Why the model stopped.
    pub finish: Text<'a>,
    pub error: Option<&'a RawValue>,
    pub summary: Option<&'a RawValue>,
    /// Only a session of opencode 2 has these two.
    pub location: Option<Location<'a>>,
    pub fork: Option<Fork<'a>>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
pub struct Location<'a> {
    pub directory: Text<'a>,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
pub struct Fork<'a> {
    #[serde(rename = "sessionID")]
    pub session: Text<'a>,
}

impl Info<'_> {
    /// Whether it is the response that holds a compaction's summary.
    pub fn is_summary(&self) -> bool {
        self.summary.is_some_and(|summary| summary.get() == "true")
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Times {
    pub created: Option<Millis>,
    pub completed: Option<Millis>,
    #[serde(alias = "ran")]
    pub start: Option<Millis>,
    pub end: Option<Millis>,
    /// When a tool's output was pruned from the context.
    pub compacted: Option<Millis>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Part<'a> {
    pub r#type: Text<'a>,
    pub text: Text<'a>,
    /// Whether opencode wrote the text, and not the user.
    pub synthetic: Option<bool>,
    /// Of a subtask: the command that the user typed.
    pub command: Text<'a>,
    pub tool: Text<'a>,
    #[serde(rename = "callID")]
    pub call: Text<'a>,
    pub state: State<'a>,
    /// Of a compaction: whether opencode started it, and not the user.
    pub auto: Option<bool>,
    /// Of a compaction: the first message that stays in the context.
    pub tail_start_id: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct State<'a> {
    pub status: Text<'a>,
    pub input: Option<&'a RawValue>,
    pub metadata: Option<&'a RawValue>,
    pub output: Option<&'a RawValue>,
    pub error: Text<'a>,
    pub time: Times,
}

/// Whether a part has to be parsed. Most are plainly of no use to us; any that looks odd is parsed,
/// so that it is counted if it is not understood.
pub fn may_matter(message: &Info<'_>, part: &[u8]) -> bool {
    let is_last = &*message.finish == "stop";
    if &*message.role != "assistant" || is_last || !part.trim_ascii_end().ends_with(b"}") {
        return true;
    }
    let values = |key: &'static str| {
        memmem::find_iter(part, key).filter_map(move |at| lines::value(&part[at + key.len()..]))
    };
    let has = |text: &str| memmem::find(part, text.as_bytes()).is_some();
    // Its arguments come before its output, which may name any file.
    let may_be_document = || {
        let file = values("\"filePath\"").next().unwrap_or_default().to_ascii_lowercase();
        [".md", ".markdown", "skills"]
            .iter()
            .any(|word| memmem::find(&file, word.as_bytes()).is_some())
    };
    let is_recorded = |tool: &[u8]| match tool {
        b"skill" | b"edit" | b"write" | b"multiedit" | b"patch" | b"apply_patch" => true,
        b"bash" | b"question" | b"plan_exit" => true,
        b"read" => may_be_document(),
        _ => false,
    };
    if values("\"tool\"").next().is_some() {
        return values("\"tool\"").any(is_recorded) || ENDINGS.into_iter().any(has);
    }
    let is_plain =
        |kind: &[u8]| kind == b"text" || PLAIN_PARTS.iter().any(|it| it.as_bytes() == kind);
    !values("\"type\"").any(is_plain)
}
