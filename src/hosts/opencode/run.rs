//! What the lines that `opencode run` prints mean.

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::transcript::{Database, database_file};
use crate::settings::Settings;
use crate::text::Text;

/// The tokens and money that model steps used. `input` excludes cache reads, and `output` excludes
/// reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub reasoning: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total: u64,
    /// In US dollars.
    #[serde(skip)]
    pub cost: f64,
}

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

fn lenient<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

fn tool<'l>(name: Text<'l>, state: State<'l>) -> StreamLine<'l> {
    let (input, result): (Details, Details) = (lenient(state.input), lenient(state.metadata));
    let result = result.metadata.map_or(result, |inner| lenient(Some(inner)));
    let Details { file_path, pattern, path, command, name: skill, id, description, url, .. } =
        &input;
    let subject = [file_path, pattern, path, command, skill, id, url, description].into_iter();
    let subject = subject.filter_map(Text::present).next().unwrap_or_else(|| {
        result.files.iter().map(|file| &*file.relative_path).collect::<Vec<_>>().join(", ")
    });
    if &*state.status == "error" {
        let error = if state.error.is_empty() { lenient(state.output) } else { state.error };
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

impl Usage {
    fn of(tokens: &serde_json::Value, cost: f64) -> Self {
        let count = |pointer| tokens.pointer(pointer).and_then(serde_json::Value::as_u64);
        let parts = ["/input", "/output", "/reasoning", "/cache/read", "/cache/write"];
        let usage = Usage::from_parts(parts.map(|part| count(part).unwrap_or(0)), cost);
        Usage { total: count("/total").unwrap_or(usage.total), ..usage }
    }

    fn from_parts(parts: [u64; 5], cost: f64) -> Self {
        let [input, output, reasoning, cache_read, cache_write] = parts;
        let total = parts.into_iter().fold(0, u64::saturating_add);
        Usage { input, output, reasoning, cache_read, cache_write, total, cost }
    }

    pub fn add(&mut self, more: Usage) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.reasoning = self.reasoning.saturating_add(more.reasoning);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.total = self.total.saturating_add(more.total);
        self.cost += more.cost;
    }

    /// What a subagent's session and those below it used, which the stream leaves out.
    pub fn of_subagent(session: &str, settings: &Settings) -> Result<Self> {
        let database = Database::open(&database_file(settings))?;
        let table = database.table_of(session);
        let query = format!(
            "WITH RECURSIVE tree(id) AS (
                SELECT ?1 UNION SELECT {table}.id FROM {table} JOIN tree ON parent_id = tree.id)
            SELECT sum(tokens_input), sum(tokens_output), sum(tokens_reasoning),
                sum(tokens_cache_read), sum(tokens_cache_write), sum(cost)
            FROM {table} WHERE id IN tree"
        );
        Ok(database.connection.query_row(&query, [session], |row| {
            let count = |column: usize| row.get(column).map(i64::unsigned_abs);
            let parts = [count(0)?, count(1)?, count(2)?, count(3)?, count(4)?];
            Ok(Usage::from_parts(parts, row.get(5)?))
        })?)
    }
}
