//! The store of cc-skill-trace: one skill invocation to a line.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::HOST;
use super::transcript::typed_command;
use crate::action::Action;
use crate::event::Source;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::{Confidence, Format, PastStep, has_key, time};
use crate::text::Text;

pub static FORMAT: Format = Format {
    folders: |settings, _| vec![settings.home.join(".cc-skill-trace")],
    has_name: |name| name == "events.jsonl",
    detect: |_, head| {
        (has_key(head, "skillName") && !has_key(head, "type")).then_some(Confidence::Possible)
    },
    is_third_party: true,
    read: |files, _, reading| reading.each(files, read),
    ..Format::DEFAULT
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Row<'a> {
    id: Text<'a>,
    timestamp: Text<'a>,
    session_id: Text<'a>,
    skill_name: Text<'a>,
    skill_args: Text<'a>,
    source: Text<'a>,
    trigger_message: Text<'a>,
    injected_tokens: Option<u32>,
    cwd: Text<'a>,
    git_branch: Text<'a>,
}

fn read(path: &Path, steps: &mut Vec<PastStep>) -> Result<usize> {
    Ok(lines::each(path, |row| past(row).map(|past| steps.push(past)).is_some())?)
}

fn past(row: &[u8]) -> Option<PastStep> {
    let row: Row = serde_json::from_slice(row).ok()?;
    let name = row.skill_name.present()?;
    // cc-skill-trace stores the host's markup of a typed command as if it were the prompt's text.
    let typed = typed_command(&row.trigger_message);
    let by_user = &*row.source == "user" || typed.as_ref().is_some_and(|typed| typed.names(&name));
    let trigger = typed.map_or_else(|| row.trigger_message.to_string(), |typed| typed.text());
    let source = if by_user { Source::Prompt } else { Source::Tool };
    let skill =
        Action::Skill { name, args: row.skill_args.to_string(), source, id: row.id.present() };
    let past = PastStep::new(HOST, &row.session_id, &row.cwd, time(&row.timestamp)?);
    let past = PastStep { branch: row.git_branch.present(), tokens: row.injected_tokens, ..past };
    Some(past.with_prompt(&trigger).with(skill))
}
