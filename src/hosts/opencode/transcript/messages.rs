//! The JSON of opencode 2's messages, and its parts in the form that opencode 1 gave them.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::rows::{Part, State, Times};
use crate::hosts::shared::json::or_default;
use crate::text::Text;

/// In the database, `id` and `type` are columns.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Message<'a> {
    pub id: Text<'a>,
    pub r#type: Text<'a>,
    pub time: Times,
    pub text: Option<&'a RawValue>,
    pub metadata: Option<&'a RawValue>,
    /// Of a prompt: the skills that it names with `@`.
    pub skills: Vec<Skill<'a>>,
    /// Of a message that holds only a skill.
    pub name: Text<'a>,
    /// Of a response.
    pub content: Vec<Content<'a>>,
    pub finish: Text<'a>,
    pub error: Option<&'a RawValue>,
    /// Of a compaction.
    pub status: Text<'a>,
    /// Of the end of a turn.
    pub outcome: Text<'a>,
    /// Of a move to another directory.
    pub location: Option<super::rows::Location<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Skill<'a> {
    pub name: Text<'a>,
    pub text: Text<'a>,
}

/// A piece of a response, or of a call's output.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Content<'a> {
    r#type: Text<'a>,
    text: Option<&'a RawValue>,
    id: Text<'a>,
    name: Text<'a>,
    state: CallState<'a>,
    time: Times,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct CallState<'a> {
    status: Text<'a>,
    input: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    content: Vec<Content<'a>>,
}

impl<'a> From<Content<'a>> for Part<'a> {
    fn from(Content { r#type, text, id, name, state, time }: Content<'a>) -> Self {
        let CallState { status, input, mut metadata, content } = state;
        let output = content.first().and_then(|first| first.text);
        if &*name == "write" {
            // Only its output says whether the file is new.
            let is_new = or_default::<Text>(output).starts_with("Created");
            let told = if is_new { r#"{"exists":false}"# } else { r#"{"exists":true}"# };
            metadata = serde_json::from_str(told).ok();
        }
        let time = Times { end: time.completed, ..time };
        let state = State { status, input, metadata, output, time, ..State::default() };
        let text = or_default::<Text>(text.filter(|_| &*r#type == "text"));
        Part { r#type, text, tool: name, call: id, state, ..Part::default() }
    }
}
