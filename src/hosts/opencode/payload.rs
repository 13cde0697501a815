//! The messages of our opencode plugin, which `integrations/opencode/server.ts` types.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{HOST, tools};
use crate::action::{Action, Outcome, Started, Step};
use crate::event::{SessionId, Source};
use crate::hosts::shared::process::Modes;
use crate::hosts::shared::skills::REPORT_SKILL;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Payload<'a> {
    event: Text<'a>,
    session: Text<'a>,
    agent: Text<'a>,
    directory: Text<'a>,
    /// Of the call, or of the prompt.
    id: Text<'a>,
    /// The prompt, or a call's error.
    text: Text<'a>,
    skill: Text<'a>,
    arguments: Text<'a>,
    tool: Text<'a>,
    args: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
}

pub const MODES: Modes = Modes {
    unattended: &["run", "github"],
    shared: &["serve", "web", "acp"],
    options_with_value: &["--agent", "--prompt", "--command", "--title", "--dir", "-m", "--model"],
};

/// The beginnings of the error texts for a call that was not allowed to run.
const REFUSALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule"];

pub fn parse(payload: &[u8]) -> Result<Option<Step>> {
    let payload: Payload = serde_json::from_slice(payload).context("the payload is not valid")?;
    let directory = PathBuf::from(payload.directory.present().unwrap_or_else(|| ".".into()));
    let (mut cwd, in_subagent) = (directory.clone(), !payload.agent.is_empty());
    let actions = match &*payload.event {
        "start" if in_subagent => vec![Action::AgentStart(Started::default())],
        "start" => vec![Action::SessionStart],
        "idle" if in_subagent => vec![Action::AgentStop],
        "idle" => vec![Action::TurnEnd],
        "end" if !in_subagent => vec![Action::SessionEnd],
        "prompt" => payload.prompt(),
        event @ ("before" | "after" | "error") => {
            let mut call = tools::call(&payload.tool, payload.id.present(), payload.args)?;
            cwd.extend(tools::workdir(&call, payload.args));
            if event == "before" {
                vec![Action::Before(call)]
            } else {
                tools::complete(&mut call, payload.metadata);
                let refused = REFUSALS.iter().any(|words| payload.text.starts_with(words));
                let outcome = if refused && event == "error" {
                    Outcome::Refused
                } else {
                    Outcome::ran(event == "after")
                };
                vec![Action::After(call, outcome)]
            }
        }
        _ => return Ok(None),
    };
    Ok(Some(Step {
        host: HOST,
        session: SessionId::new(&payload.session),
        agent: payload.agent.present(),
        cwd,
        start_dir: Some(directory),
        turn: payload.id.present().filter(|_| &*payload.event == "prompt" && !in_subagent),
        transcript: None,
        process: MODES.process(&actions),
        actions,
    }))
}

impl Payload<'_> {
    fn prompt(&self) -> Vec<Action> {
        let typed = self.skill.present().map(|name| Action::Skill {
            name: if name == "skill-audit" { REPORT_SKILL.into() } else { name },
            args: self.arguments.to_string(),
            source: Source::Prompt,
            id: None,
        });
        std::iter::once(Action::Prompt { text: self.text.to_string() }).chain(typed).collect()
    }
}
