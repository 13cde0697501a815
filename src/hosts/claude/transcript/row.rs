//! A row of a Claude Code transcript, and a quick check of whether it is worth parsing.

use std::fmt;
use std::sync::LazyLock;

use memchr::memchr_iter;
use memchr::memmem::Finder;
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use crate::event::same_skill;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::tagged;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct Row<'a> {
    pub r#type: Text<'a>,
    pub uuid: Text<'a>,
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
    pub is_compact_summary: Option<bool>,
    /// All that was typed, on the first of several skills typed at once.
    pub stacked_original_input: Text<'a>,
    pub stacked_expansion: Option<bool>,
    pub origin: Option<Origin<'a>>,
    pub message: Option<Message<'a>>,
    pub tool_use_result: Option<&'a RawValue>,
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

/// Whether a tool's calls become events.
pub fn is_recorded(tool: &[u8]) -> bool {
    matches!(tool, b"Skill" | b"Edit" | b"Write" | b"MultiEdit" | b"NotebookEdit")
}

/// Whether a row may be a prompt, a recorded call, or the result of an `open` one. Most are not.
pub fn is_relevant<'o>(row: &[u8], open: impl Iterator<Item = &'o str> + Clone) -> bool {
    static FINDERS: LazyLock<[Finder; 3]> =
        LazyLock::new(|| ["\"tool_use", "\"name\"", "\"user\""].map(Finder::new));
    let [tool_use, name, user] = &*FINDERS;
    let kind = row.strip_prefix(b"{\"type\"").and_then(lines::value);
    if kind.is_some_and(|kind| kind != b"user" && kind != b"assistant") {
        return false;
    }
    let mut is_result = false;
    // Inside a string, a quote has a backslash before it.
    for at in tool_use.find_iter(row).filter(|&at| !row[..at].ends_with(b"\\")) {
        match &row[at + tool_use.needle().len()..] {
            [b'"', ..] => {
                let mut names = name.find_iter(row).map(|at| &row[at + name.needle().len()..]);
                return names.any(|after| lines::value(after).is_some_and(is_recorded));
            }
            [b'_', b'i', b'd', b'"', rest @ ..] => {
                let answers = |id: &str| lines::value(rest) == Some(id.as_bytes());
                if open.clone().next().is_none() {
                    return false;
                } else if open.clone().any(answers) {
                    return true;
                }
                is_result = true;
            }
            _ => {}
        }
    }
    !is_result && user.find(row).is_some()
}

/// Copies a row into `stripped`, without an edit's old text, new text and original file. Those are
/// most of its bytes, and the JSON parser skips them far more slowly than this does.
pub fn strip_file_content(mut row: &[u8], stripped: &mut Vec<u8>) {
    // How the keys end: `old_string`, `newString` and their like, and `originalFile`.
    static KEYS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| ["tring\":\"", "originalFile\":\""].map(Finder::new));
    stripped.clear();
    // A real row has at most three of these. The limit keeps a malformed row from taking quadratic
    // time.
    for _ in 0..3 {
        let [texts, file] = &*KEYS;
        let file = file.find(row).map(|at| at + file.needle().len());
        let text =
            texts.find(&row[..file.unwrap_or(row.len())]).map(|at| at + texts.needle().len());
        let Some(start) = text.or(file) else { break };
        let (kept, value) = row.split_at(start);
        let backslashes =
            |end: usize| value[..end].iter().rev().take_while(|&&b| b == b'\\').count();
        let Some(end) = memchr_iter(b'"', value).find(|&end| backslashes(end) % 2 == 0) else {
            break;
        };
        stripped.extend_from_slice(kept);
        row = &value[end..];
    }
    stripped.extend_from_slice(row);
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

#[cfg(test)]
mod tests {
    #[test]
    fn only_file_content_is_stripped() {
        let row =
            br#"{"oldString":"a\"\\","originalFile":"\"newString\":\"b","x":"substring\":\"c"}"#;
        let mut stripped = Vec::new();
        super::strip_file_content(row, &mut stripped);
        assert_eq!(stripped, br#"{"oldString":"","originalFile":"","x":"substring\":\"c"}"#);
    }
}
