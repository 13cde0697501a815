//! A row of a Claude Code transcript.

use std::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use crate::event::same_skill;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::tagged;
use crate::text::Text;

const SKILL_BODY: &str = "Base directory for this skill:";
/// The beginnings of texts that the host adds to user rows. The user did not type these.
const NOT_TYPED: [&str; 5] =
    ["<local-command-", "<bash-", "<system-reminder>", "<ide_", INTERRUPTED];
const INTERRUPTED: &str = "[Request interrupted by user";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct Row<'a> {
    pub r#type: Text<'a>,
    pub subtype: Text<'a>,
    pub uuid: Text<'a>,
    /// The row that comes before it in the conversation. Empty for the first; absent in rows that
    /// other programs wrote.
    #[serde(deserialize_with = "present")]
    pub parent_uuid: Option<Text<'a>>,
    pub timestamp: Text<'a>,
    pub session_id: Text<'a>,
    pub prompt_id: Text<'a>,
    /// A fork overwrites `prompt_id` in the rows that it copies, and leaves this.
    pub turn_prompt_id: Text<'a>,
    pub agent_id: Text<'a>,
    pub cwd: Text<'a>,
    pub git_branch: Text<'a>,
    pub is_sidechain: Option<bool>,
    pub is_meta: Option<bool>,
    pub is_api_error_message: Option<bool>,
    pub is_compact_summary: Option<bool>,
    /// All that was typed, on the first of several skills typed at once.
    pub stacked_original_input: Text<'a>,
    pub stacked_expansion: Option<bool>,
    pub origin: Option<Origin<'a>>,
    pub message: Option<Message<'a>>,
    pub tool_use_result: Option<&'a RawValue>,
    /// `stopped_during_run` for a call that was interrupted.
    pub tool_call_ended: Text<'a>,
    pub attachment: Option<&'a RawValue>,
    pub compact_metadata: Option<&'a RawValue>,
    /// On each row that `/branch` copied.
    pub forked_from: Option<ForkedFrom<'a>>,
    /// On the model's rows, the session that asked. In a fork's copies it is another session.
    pub request_session_id: Text<'a>,
}

fn present<'de: 'a, 'a, D: Deserializer<'de>>(field: D) -> Result<Option<Text<'a>>, D::Error> {
    Text::deserialize(field).map(Some)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct ForkedFrom<'a> {
    pub session_id: Text<'a>,
}

/// Something that the host added to the conversation.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct Attachment<'a> {
    pub r#type: Text<'a>,
    /// The skills that were put back after a compaction.
    pub skills: Vec<PutBack<'a>>,
    /// Those that were cut short or left out.
    pub skills_to_reload: Vec<Text<'a>>,
    /// What was typed while the agent worked.
    prompt: Option<Blocks<'a>>,
    pub command_mode: Text<'a>,
    pub origin: Option<Origin<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct PutBack<'a> {
    pub name: Text<'a>,
    pub content: Text<'a>,
}

impl Attachment<'_> {
    pub fn typed(&self) -> Vec<&str> {
        self.prompt.iter().flat_map(|blocks| typed(&blocks.0)).collect()
    }
}

fn typed<'b>(blocks: &'b [Block<'_>]) -> impl Iterator<Item = &'b str> {
    let texts = blocks.iter().map(|block| block.text.trim_start());
    texts.filter(|text| !NOT_TYPED.iter().any(|start| text.starts_with(start)))
}

impl Block<'_> {
    /// What a result told the model.
    pub fn result_text(&self) -> String {
        let blocks = self.content.and_then(|raw| serde_json::from_str::<Blocks>(raw.get()).ok());
        blocks.iter().flat_map(|blocks| &blocks.0).map(|block| &*block.text).collect()
    }

    /// In a result with no details, only the text says that a file is new.
    pub fn says_created(&self) -> bool {
        self.content.is_some_and(|text| text.get().starts_with("\"File created"))
    }
}

impl Origin<'_> {
    pub fn is_human(origin: Option<&Self>) -> bool {
        origin.is_none_or(|origin| matches!(&*origin.kind, "human" | ""))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Origin<'a> {
    pub kind: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Message<'a> {
    content: Option<Blocks<'a>>,
    pub stop_reason: Text<'a>,
}

/// A message's content. A plain string is read as one block.
struct Blocks<'a>(Vec<Block<'a>>);

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub struct Block<'a> {
    pub r#type: Text<'a>,
    pub text: Text<'a>,
    pub id: Text<'a>,
    pub name: Text<'a>,
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Text<'a>,
    pub is_error: Option<bool>,
    pub content: Option<&'a RawValue>,
}

impl<'a> Row<'a> {
    pub fn blocks(&self) -> &[Block<'a>] {
        let content = self.message.as_ref().and_then(|message| message.content.as_ref());
        content.map_or(&[], |blocks| &blocks.0)
    }

    /// The details of its result. A row has one set of them, so they are of no use with two results.
    pub fn details(&self) -> Option<&'a RawValue> {
        self.tool_use_result.filter(|it| self.blocks().len() == 1 && it.get().starts_with('{'))
    }

    /// Its texts, without those that the host adds.
    pub fn typed(&self) -> impl Iterator<Item = &str> {
        typed(self.blocks())
    }

    /// The skill that this row gives to a subagent because its definition lists it.
    pub fn preloaded(&self) -> Option<String> {
        let text = self.typed().next().filter(|_| self.is_meta == Some(true))?;
        Some(typed_command(text).filter(|_| text.contains("<skill-format>true"))?.name)
    }

    /// Whether it shows that a fork copied it from another session.
    pub fn is_copy(&self) -> bool {
        self.forked_from.is_some()
            || !(self.request_session_id.is_empty() || self.request_session_id == self.session_id)
    }

    pub fn is_interrupt(&self) -> bool {
        self.blocks().iter().any(|block| block.text.starts_with(INTERRUPTED))
    }

    pub fn is_compaction(&self) -> bool {
        &*self.subtype == "compact_boundary"
    }

    /// The rows that a compaction left in the context as they were, oldest first.
    pub fn preserved(&self) -> Vec<String> {
        let metadata = self.compact_metadata.and_then(|raw| serde_json::from_str(raw.get()).ok());
        let mut metadata: serde_json::Value = metadata.unwrap_or_default();
        let ids = metadata.pointer_mut("/preservedMessages/uuids").map(serde_json::Value::take);
        ids.and_then(|ids| serde_json::from_value(ids).ok()).unwrap_or_default()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Blocks<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Read as bytes, a string may hold a lone surrogate. An array still goes to `visit_seq`.
        deserializer.deserialize_bytes(Blocks(Vec::new()))
    }
}

impl<'de: 'a, 'a> de::Visitor<'de> for Blocks<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or blocks")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        let text = lines::text(bytes).into_owned().into();
        Ok(Blocks(vec![Block { text, ..Block::default() }]))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, blocks: A) -> Result<Self, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(blocks)).map(Blocks)
    }
}

/// A command as the user typed it: `/name args`.
pub struct Typed {
    pub name: String,
    pub args: String,
}

impl Typed {
    /// A prompt that only looks like a command: the host may not have known the name.
    pub fn plain(text: &str) -> Option<Self> {
        let text = text.strip_prefix('/')?;
        let (name, args) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        (!name.contains('/')).then(|| Typed { name: name.into(), args: args.trim().into() })
    }

    pub fn names(&self, skill: &str) -> bool {
        same_skill(&self.name, skill)
    }

    pub fn text(&self) -> String {
        format!("/{} {}", self.name, self.args).trim_end().into()
    }
}

/// A typed command in the host's markup. It may be a skill or a built-in command.
pub fn typed_command(text: &str) -> Option<Typed> {
    let name = text.starts_with("<command-").then(|| tagged(text, "command-name"))??;
    let args = tagged(text, "command-args").unwrap_or_default();
    Some(Typed { name: name.trim_start_matches('/').into(), args: args.into() })
}

/// The folder's name in the first line of a skill's text.
pub fn skill_folder(body: &str) -> Option<&str> {
    let path = body.strip_prefix(SKILL_BODY)?.lines().next()?.trim();
    path.rsplit(['/', '\\']).find(|name| !name.is_empty())
}

/// The session's title, if this row gives it, and whether the user chose it.
pub fn title(row: &[u8]) -> Option<(bool, String)> {
    let is_chosen = row.starts_with(br#"{"type":"custom-title""#);
    if !is_chosen && !row.starts_with(br#"{"type":"ai-title""#) {
        return None;
    }
    let row: serde_json::Value = serde_json::from_slice(row).ok()?;
    Some((is_chosen, row[if is_chosen { "customTitle" } else { "aiTitle" }].as_str()?.into()))
}
