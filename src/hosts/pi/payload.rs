//! The messages of our extension, which is in `integrations/pi`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::conversation::{Conversation, Wanted};
use super::rows::{Block, Message, Row};
use super::tools::Tool;
use super::{HOST, skills};
use crate::action::{Action, Process, Step};
use crate::event::{Millis, SessionId, Source};
use crate::hosts::shared::json::parse_payload;
use crate::hosts::shared::skills::{InstalledSkill, REPORT_SKILL, load};
use crate::settings::Settings;
use crate::status::{Need, Signal};
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Payload<'a> {
    event: Text<'a>,
    session: Text<'a>,
    cwd: Text<'a>,
    mode: Text<'a>,
    pid: Option<u32>,
    call: Block<'a>,
    response: Option<Millis>,
    previous: Option<Text<'a>>,
    /// A call's result, or the response that the agent stops after.
    message: Message<'a>,
    /// A new row of the session, after any earlier ones that are needed to understand it.
    rows: Vec<Row<'a>>,
    /// The skills that Pi has loaded.
    skills: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    file: PathBuf,
}

pub fn parse(payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
    let payload: Payload = parse_payload(payload)?;
    let cwd = Path::new(if payload.cwd.is_empty() { "." } else { &payload.cwd });
    let (previous, home) = (payload.previous.as_deref(), &*settings.home);
    let tool = Tool { block: &payload.call, response: payload.response, previous, cwd, home };
    let listed =
        payload.skills.into_iter().map(|Listed { name, file }| InstalledSkill { name, file });
    let mut skills = skills::Known::new(listed.collect());
    let waiting = |need| vec![Action::Signal(Signal::Waiting(need, None))];
    let mut turn = None;
    let actions = match &*payload.event {
        "start" => vec![Action::SessionStart],
        "end" => vec![Action::SessionEnd],
        "entry" => {
            let mut conversation = Conversation::new(Wanted::Context, skills, settings);
            let last = payload.rows.iter().fold(None, |_, row| conversation.take(row));
            let Some(past) = last else { return Ok(None) };
            turn = past.step.turn;
            past.step.actions
        }
        // The model is about to be asked. Nothing happened, but the reply may add context.
        "request" => Vec::new(),
        "before" => vec![Action::Before(tool.call()?)],
        "after" => {
            let mut actions = tool.ended(&payload.message)?;
            actions.extend(skills.read_by(&tool, &payload.message, settings));
            actions
        }
        "stop" => payload.message.stop(),
        "permission" => waiting(Need::Permission),
        "question" => waiting(Need::Answer),
        "answered" => vec![Action::Signal(Signal::Resumed(None))],
        "report" => vec![load(REPORT_SKILL, Source::Prompt, None)],
        _ => return Ok(None),
    };
    // In `rpc` mode another program, such as an editor, shows the session.
    let (attended, shared) = (matches!(&*payload.mode, "tui" | "rpc"), &*payload.mode == "rpc");
    Ok(Some(Step {
        host: HOST,
        session: SessionId::new(&payload.session),
        agent: None,
        cwd: cwd.into(),
        start_dir: None,
        turn,
        transcript: None,
        process: Process { pid: payload.pid, attended, background: false, shared },
        actions,
    }))
}
