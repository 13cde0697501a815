//! The rows of a session file. Our extension sends its messages in the same shapes.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::action::Action;
use crate::event::{Millis, Stop};
use crate::hosts::shared::json::or_default;
use crate::status::Signal;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct Row<'a> {
    pub r#type: Text<'a>,
    pub id: Text<'a>,
    pub parent_id: Text<'a>,
    pub timestamp: Text<'a>,
    pub message: Message<'a>,
    /// In the first row: the session's directory, and the file that a fork was copied from.
    pub cwd: Text<'a>,
    pub parent_session: Text<'a>,
    /// Of a compaction.
    pub first_kept_entry_id: Text<'a>,
    /// The row that a `context_edit` removes or replaces.
    pub target_id: Text<'a>,
    /// The session's title.
    pub name: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct Message<'a> {
    pub role: Text<'a>,
    /// A string, or a list of blocks.
    pub content: Option<&'a RawValue>,
    /// When it was typed, or the response began.
    pub timestamp: Option<Millis>,
    pub stop_reason: Text<'a>,
    /// The parts of the system prompt.
    pub sections: Option<&'a RawValue>,
    pub tool_call_id: Text<'a>,
    pub details: Option<&'a RawValue>,
    pub is_error: bool,
    /// Absent if the tool did not run, and in the files of older versions.
    pub duration_ms: Option<f64>,
    pub nested_calls: Option<NestedCalls<'a>>,
}

/// The calls that a tool made itself, such as those of a `codemode` script.
#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
pub struct NestedCalls<'a> {
    pub calls: Vec<Block<'a>>,
}

/// A text or a tool call.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct Block<'a> {
    pub r#type: Text<'a>,
    pub text: Text<'a>,
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub arguments: Option<Box<RawValue>>,
    /// How a nested call ended.
    pub status: Text<'a>,
    pub duration_ms: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct Details<'a> {
    pub patch: Text<'a>,
    pub full_output_path: Text<'a>,
    pub truncation: Option<&'a RawValue>,
    /// Whether a write replaced a file. Our extension adds this.
    pub replaced: Option<bool>,
}

impl<'a> Message<'a> {
    pub fn blocks(&self) -> Option<Vec<Block<'a>>> {
        or_default(self.content)
    }

    pub fn text(&self) -> String {
        let texts = self.blocks().into_iter().flatten().filter_map(|block| block.text.present());
        let joined = texts.reduce(|all, next| all + "\n" + &next);
        joined.unwrap_or_else(|| or_default::<Text>(self.content).to_string())
    }

    pub fn details(&self) -> Details<'a> {
        or_default(self.details)
    }

    /// What it means if the agent stops after this response.
    pub fn stop(&self) -> Vec<Action> {
        let interrupted = Action::TurnEnd(Stop::Interrupted);
        match &*self.stop_reason {
            "error" => vec![interrupted, Action::Signal(Signal::Failed)],
            "aborted" => vec![interrupted],
            _ => vec![Action::TurnEnd(Stop::after(&self.text()))],
        }
    }
}
