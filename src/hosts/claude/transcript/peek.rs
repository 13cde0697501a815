//! Tells what a row is without parsing it. Most rows are of no use to us, and many are large.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::hosts::shared::lines;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The model's tool calls.
    Calls,
    /// Their results.
    Results,
    /// The model's words, with no call.
    Answer,
    /// A prompt, a skill's text, a compaction or the like.
    Message,
    Other,
}

/// Whether a tool's calls become events.
pub fn is_recorded(tool: &[u8]) -> bool {
    matches!(
        tool,
        b"Skill" | b"Edit" | b"Write" | b"MultiEdit" | b"NotebookEdit" | b"Bash" | b"Read"
    ) || matches!(tool, b"AskUserQuestion" | b"ExitPlanMode")
}

/// Whether the row is one of the host's notes to itself, and no part of the conversation.
pub fn is_bookkeeping(row: &[u8]) -> bool {
    let kind = row.strip_prefix(b"{\"type\"").and_then(lines::value);
    kind.is_some_and(|kind| !matches!(kind, b"user" | b"assistant" | b"system" | b"attachment"))
}

pub fn kind(row: &[u8]) -> Kind {
    static FINDERS: LazyLock<[Finder; 3]> =
        LazyLock::new(|| ["\"attachment\":{\"type\"", "\"tool_use", "\"type\""].map(Finder::new));
    let [attachment, tool_use, r#type] = &*FINDERS;
    let of_type = |name: &[u8]| match name {
        b"assistant" => Some(Kind::Answer),
        b"user" | b"system" | b"invoked_skills" | b"queued_command" => Some(Kind::Message),
        b"progress" => Some(Kind::Other),
        _ => None,
    };
    if is_bookkeeping(row) {
        return Kind::Other;
    }
    // Attachments are the largest rows, and the host writes their type near the start.
    if let Some(at) = attachment.find(&row[..row.len().min(200)]) {
        let name = lines::value(&row[at + attachment.needle().len()..]);
        return name.and_then(of_type).unwrap_or(Kind::Other);
    }
    let marked = after(tool_use, row).find_map(|rest| match rest {
        [b'"', ..] => Some(Kind::Calls),
        [b'_', b'i', b'd', b'"', ..] => Some(Kind::Results),
        _ => None,
    });
    marked.or_else(|| values(r#type, row).find_map(of_type)).unwrap_or(Kind::Other)
}

/// Whether a row of calls may have one that is recorded.
pub fn has_recorded_call(row: &[u8]) -> bool {
    static NAME: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"name\""));
    static FILE: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"file_path\""));
    values(&NAME, row).any(|tool| match tool {
        b"Read" => values(&FILE, row).any(may_be_document),
        tool => is_recorded(tool),
    })
}

/// Only reads of Markdown and of a skill's files are recorded.
fn may_be_document(path: &[u8]) -> bool {
    let extension = path.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    [&b"md"[..], b"mdx", b"markdown"].iter().any(|it| extension.eq_ignore_ascii_case(it))
        || memchr::memmem::find(path, b"skills").is_some()
}

/// The ids in a row of calls. The id of the message is among them.
pub fn call_ids(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    static ID: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"id\""));
    values(&ID, row)
}

/// The ids of the calls that a row of results answers.
pub fn result_ids(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    static ID: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"tool_use_id\""));
    values(&ID, row)
}

fn values<'r>(key: &'static Finder<'static>, row: &'r [u8]) -> impl Iterator<Item = &'r [u8]> {
    after(key, row).filter_map(lines::value)
}

/// What follows each match that is not inside a string. There, a quote has a backslash before it.
fn after<'r>(finder: &'static Finder<'static>, row: &'r [u8]) -> impl Iterator<Item = &'r [u8]> {
    let outside = finder.find_iter(row).filter(|&at| !row[..at].ends_with(b"\\"));
    outside.map(|at| &row[at + finder.needle().len()..])
}

/// Copies a row into `stripped`, without an edit's old text, new text and original file. Those are
/// most of its bytes, and the JSON parser skips them far more slowly than this does.
pub fn strip_file_content(row: &[u8], stripped: &mut Vec<u8>) {
    // How the keys end: `old_string`, `newString` and their like, and `originalFile`.
    static KEYS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| ["tring\":\"", "originalFile\":\""].map(Finder::new));
    strip(&KEYS, row, stripped);
}

/// Copies a result's row into `stripped`, without the text that a command printed or a file holds.
pub fn strip_output(row: &[u8], stripped: &mut Vec<u8>) {
    static KEYS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| ["\"content\":\"", "\"stdout\":\""].map(Finder::new));
    strip(&KEYS, row, stripped);
}

/// Whether a result's row has the tool's own details, which only a success has.
pub fn has_details(row: &[u8]) -> bool {
    static KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"toolUseResult\":{"));
    after(&KEY, row).next().is_some()
}

/// Empties the strings that follow either key.
fn strip([first, second]: &[Finder<'_>; 2], mut row: &[u8], stripped: &mut Vec<u8>) {
    stripped.clear();
    // A real row has at most three of these. The limit keeps a malformed row from taking quadratic
    // time.
    for _ in 0..3 {
        let end_of = |key: &Finder<'_>, row| Some(key.find(row)? + key.needle().len());
        let later = end_of(second, row);
        let Some(start) = end_of(first, &row[..later.unwrap_or(row.len())]).or(later) else {
            break;
        };
        let (kept, value) = row.split_at(start);
        let Some(end) = lines::string_end(value) else { break };
        stripped.extend_from_slice(kept);
        row = &value[end..];
    }
    stripped.extend_from_slice(row);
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
