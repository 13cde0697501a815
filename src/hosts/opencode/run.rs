//! What the lines that `opencode run` prints mean.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Usage;
use crate::hosts::shared::json::or_default;
use crate::text::Text;

/// One line of the stream.
#[derive(Debug, PartialEq)]
pub enum StreamLine<'l> {
    StepStarted,
    /// `is_last` if the model stopped of its own accord; otherwise `reason` says why it did.
    StepEnded {
        usage: Usage,
        is_last: bool,
        reason: Text<'l>,
    },
    Text(Text<'l>),
    Tool {
        name: Text<'l>,
        work: Work,
        subject: String,
    },
    ToolFailed {
        name: Text<'l>,
        subject: String,
        error: Text<'l>,
        refusal: Option<Refusal>,
    },
    Error(String),
    /// JSON that we have no use for.
    Nothing,
    /// Not JSON: a crash, a usage message or a plugin's printing.
    Other,
}

/// What follows a call that needed a permission, which nobody was there to give.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// opencode 1 stops, unless it is set up to go on.
    Stops,
    /// opencode 2 tells the model to go on without the call.
    Skips,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    Read,
    /// With the lines added and removed, where opencode counts them.
    Edit(Option<(u64, u64)>),
    Write,
    Search,
    /// With the exit code, if that is not 0.
    Shell(Option<i64>),
    /// A subagent ran, in this session.
    Task(String),
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Line<'a> {
    r#type: Text<'a>,
    part: Part<'a>,
    error: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Part<'a> {
    text: Text<'a>,
    tool: Text<'a>,
    state: State<'a>,
    reason: Text<'a>,
    cost: Option<f64>,
    tokens: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct State<'a> {
    status: Text<'a>,
    error: Text<'a>,
    // Tools of plugins and MCP servers give these any shape.
    input: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Details<'a> {
    file_path: Text<'a>,
    pattern: Text<'a>,
    command: Text<'a>,
    name: Text<'a>,
    description: Text<'a>,
    url: Text<'a>,
    path: Text<'a>,
    id: Text<'a>,
    #[serde(alias = "sessionID")]
    session_id: Text<'a>,
    /// opencode 2 puts a tool's metadata one level down.
    metadata: Option<&'a RawValue>,
    exit: Option<i64>,
    filediff: Option<Patched<'a>>,
    files: Vec<Patched<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Patched<'a> {
    #[serde(alias = "file")]
    relative_path: Text<'a>,
    additions: u64,
    deletions: u64,
}

pub fn read(line: &[u8]) -> StreamLine<'_> {
    let is_object = line.trim_ascii_start().starts_with(b"{");
    let Some(Ok(Line { r#type, part, error })) = is_object.then(|| serde_json::from_slice(line))
    else {
        return StreamLine::Other;
    };
    match &*r#type {
        "step_start" => StreamLine::StepStarted,
        "step_finish" => {
            let usage = Usage::of(&part.tokens.unwrap_or_default(), part.cost.unwrap_or(0.0));
            StreamLine::StepEnded { usage, is_last: &*part.reason == "stop", reason: part.reason }
        }
        "text" => StreamLine::Text(part.text),
        "tool_use" => tool(part.tool, part.state),
        "error" => {
            let error = error.unwrap_or_default();
            let words = [&error["data"]["message"], &error["message"], &error["name"], &error];
            let words = words.into_iter().find_map(|words| words.as_str());
            let is_vague = error["name"] == "UnknownError";
            let guess = if is_vague { " (does `opencode models` list the model?)" } else { "" };
            StreamLine::Error(format!("{}{guess}", words.unwrap_or("no cause given")))
        }
        _ => StreamLine::Nothing,
    }
}

fn tool<'l>(name: Text<'l>, state: State<'l>) -> StreamLine<'l> {
    let (input, result): (Details, Details) = (or_default(state.input), or_default(state.metadata));
    let result = result.metadata.map_or(result, |inner| or_default(Some(inner)));
    let Details { file_path, pattern, path, command, name: skill, id, description, url, .. } =
        &input;
    let subject = [file_path, pattern, path, command, skill, id, url, description].into_iter();
    let subject = subject.filter_map(Text::present).next().unwrap_or_else(|| {
        result.files.iter().map(|file| &*file.relative_path).collect::<Vec<_>>().join(", ")
    });
    if &*state.status == "error" {
        let error = if state.error.is_empty() { or_default(state.output) } else { state.error };
        let signs = [
            ("rejected permission", Refusal::Stops),
            ("cannot ask the user for permission", Refusal::Skips),
        ];
        let refusal = signs.into_iter().find_map(|(sign, it)| error.contains(sign).then_some(it));
        return StreamLine::ToolFailed { name, subject, error, refusal };
    }
    let work = match &*name {
        _ if &*state.status != "completed" => return StreamLine::Nothing,
        "read" => Work::Read,
        "edit" | "multiedit" | "patch" | "apply_patch" => {
            let lines = result.filediff.iter().chain(&result.files);
            let lines = lines.map(|file| (file.additions, file.deletions));
            Work::Edit(lines.reduce(|a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1))))
        }
        "write" => Work::Write,
        "grep" | "glob" | "search" => Work::Search,
        "bash" | "shell" => Work::Shell(result.exit.filter(|&exit| exit != 0)),
        "task" | "subagent" => Work::Task(result.session_id.to_string()),
        _ => Work::Other,
    };
    StreamLine::Tool { name, work, subject }
}
