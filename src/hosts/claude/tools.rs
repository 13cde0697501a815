//! What Claude Code's tools do, read from their inputs and results.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::action::{Call, FileEdit, Intent};
use crate::event::Change;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Input<'a> {
    skill: Text<'a>,
    args: Text<'a>,
    file_path: Text<'a>,
    notebook_path: Text<'a>,
    path: Text<'a>,
    command: Text<'a>,
    run_in_background: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Response<'a> {
    success: Option<bool>,
    error: Text<'a>,
    r#type: Text<'a>,
    content: Option<&'a RawValue>,
    structured_patch: Vec<Hunk<'a>>,
    status: Text<'a>,
    agent_id: Text<'a>,
    background_task_id: Text<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct Hunk<'a> {
    new_start: u32,
    /// Only the first character of each matters, so they stay undecoded.
    lines: Vec<&'a RawValue>,
}

/// Tools that change no file and run no command.
const HARMLESS: [&str; 22] = [
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
    "TodoWrite",
    "TodoRead",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
    "TaskOutput",
    "TaskStop",
    "BashOutput",
    "KillShell",
    "SendMessage",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
    "LSP",
    "ListAgents",
    "ReportFindings",
    "CronList",
    "StructuredOutput",
];

pub fn call(tool: &str, id: Option<String>, input: Option<&RawValue>) -> Result<Call> {
    let input = || -> Result<Input> {
        serde_json::from_str(input.map_or("{}", RawValue::get))
            .with_context(|| format!("the input of {tool} is not valid"))
    };
    let intent = match tool {
        "Skill" => {
            let Input { skill, args, .. } = input()?;
            Intent::Skill { name: skill.trim_start_matches('/').into(), args: args.to_string() }
        }
        "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => {
            let Input { file_path, notebook_path, .. } = input()?;
            let path = file_path.present().or(notebook_path.present());
            let path = path.with_context(|| format!("the input of {tool} names no file"))?;
            Intent::Edit(vec![FileEdit { path: path.into(), ..FileEdit::default() }])
        }
        "Bash" => {
            let Input { command, run_in_background, .. } = input()?;
            Intent::Shell {
                command: command.to_string(),
                background: run_in_background == Some(true),
            }
        }
        // It streams the output of a command that goes on running.
        "Monitor" if !input()?.command.is_empty() => {
            Intent::Shell { command: input()?.command.to_string(), background: true }
        }
        "Read" | "NotebookRead" | "Grep" | "Glob" | "LS" => {
            let Input { file_path, notebook_path, path, .. } = input()?;
            let path = file_path.present().or(notebook_path.present()).or(path.present());
            Intent::Read(vec![path.unwrap_or_else(|| ".".into()).into()])
        }
        "Agent" | "Task" => Intent::Agent { launched: None },
        _ if HARMLESS.contains(&tool) => Intent::Harmless,
        _ => Intent::Unknown,
    };
    Ok(Call { id, tool: tool.into(), intent })
}

/// Adds what the tool's result tells, and returns whether it succeeded.
pub fn complete(call: &mut Call, response: Option<&RawValue>) -> bool {
    // If the result has an unexpected shape, the event is still recorded, without the details.
    let response = response.and_then(|response| serde_json::from_str(response.get()).ok());
    let response: Response = response.unwrap_or_default();
    match &mut call.intent {
        Intent::Edit(edits) => edits.iter_mut().for_each(|edit| measure(edit, &response)),
        Intent::Shell { background, .. } => *background |= !response.background_task_id.is_empty(),
        Intent::Agent { launched } if &*response.status == "async_launched" => {
            *launched = response.agent_id.present();
        }
        _ => {}
    }
    response.success != Some(false) && response.error.is_empty()
}

fn measure(edit: &mut FileEdit, response: &Response<'_>) {
    if &*response.r#type == "create" {
        let content = response.content.and_then(|raw| serde_json::from_str::<Text>(raw.get()).ok());
        edit.change = Some(Change::Create);
        edit.added = content.map(|content| content.lines().count() as u32);
        (edit.removed, edit.line) = (Some(0), Some(1));
        return;
    }
    let Some(first) = response.structured_patch.first() else {
        edit.change = (&*response.r#type == "update").then_some(Change::Modify);
        return;
    };
    let starts = |line: &RawValue, sign: u8| line.get().as_bytes().get(1) == Some(&sign);
    let count = |sign| {
        let lines = response.structured_patch.iter().flat_map(|hunk| &hunk.lines);
        Some(lines.filter(|line| starts(line, sign)).count() as u32)
    };
    let context = first.lines.iter().take_while(|line| starts(line, b' ')).count() as u32;
    edit.change = Some(Change::Modify);
    (edit.added, edit.removed) = (count(b'+'), count(b'-'));
    edit.line = Some(first.new_start.saturating_add(context).max(1));
}
