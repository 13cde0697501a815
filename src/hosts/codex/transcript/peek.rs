//! Tells what a row is without parsing it. Most rows are of no use to us, and many are large.

use memchr::{memchr, memmem};

use crate::hosts::shared::lines;
use crate::shell::options::listed;

/// A row's kind and its ordinal are within this many bytes of its start.
const HEAD: usize = 512;

/// The `type` of the row's item, else of its payload, else its own, without parsing the row.
/// `None` if the row is not laid out as Codex writes it.
pub fn kind(row: &[u8]) -> Option<&str> {
    let head = &row[..row.len().min(HEAD)];
    let type_in = |key: &str| {
        let object = after(head, key)?.strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"{")?;
        lines::value(object.trim_ascii_start().strip_prefix(b"\"type\"")?)
    };
    let kind = match lines::value(after(head, "\"type\"")?)? {
        b"event_msg" | b"response_item" => match type_in("\"payload\"")? {
            b"item_completed" => type_in("\"item\"")?,
            kind => kind,
        },
        kind => {
            let kind = str::from_utf8(kind).ok()?;
            let is_bare = after(head, "\"payload\"").is_none();
            return (is_bare || is_known(kind)).then_some(kind);
        }
    };
    str::from_utf8(kind).ok()
}

/// Whether Codex is known to write rows of this outermost `type`.
pub fn is_known(kind: &str) -> bool {
    const KINDS: &str = "event_msg response_item token_usage_record world_state turn_context \
        session_meta compacted inter_agent_communication inter_agent_communication_metadata \
        dynamic_tools_updated security_risk_score realtime_item id_allocation retained_context";
    listed(KINDS, kind)
}

/// Whether a row of this [`kind`] may be about a turn, a prompt, a skill or the context.
pub fn is_relevant(kind: &str, row: &[u8]) -> bool {
    match kind {
        "message" => after(&row[..row.len().min(HEAD)], "\"user\"").is_some(),
        "turn_context" | "task_started" | "task_complete" | "turn_aborted" | "user_message"
        | "UserMessage" | "compacted" | "thread_rolled_back" | "HookPrompt"
        | "retained_context" => true,
        _ => false,
    }
}

pub fn ordinal(row: &[u8]) -> Option<u64> {
    let rest = after(&row[..row.len().min(HEAD / 4)], "\"ordinal\"")?.strip_prefix(b":")?;
    str::from_utf8(&rest[..memchr(b',', rest)?]).ok()?.trim().parse().ok()
}

/// The first string with this quoted key, undecoded.
pub fn string<'r>(row: &'r [u8], key: &str) -> Option<&'r [u8]> {
    lines::value(after(row, key)?)
}

/// The call's id, if the row reports a patch.
pub fn patch_id(row: &[u8]) -> Option<&str> {
    let key = match kind(row)? {
        "FileChange" => "\"id\"",
        "patch_apply_end" => "\"call_id\"",
        _ => return None,
    };
    str::from_utf8(string(row, key)?).ok()
}

fn after<'r>(row: &'r [u8], key: &str) -> Option<&'r [u8]> {
    Some(row[memmem::find(row, key.as_bytes())? + key.len()..].trim_ascii_start())
}
