//! A prompt as Copilot sends it to the model: the skills that it loaded, then the user's words.

use std::path::Path;

use super::shell;
use crate::action::Action;
use crate::event::Source;
use crate::hosts::shared::skills::REPORT_SKILL;
use crate::settings::Settings;
use crate::status::Signal;

const TYPED: &str = "The user explicitly invoked the \"/";

/// What a prompt of this agent does.
pub fn actions(prompt: &str, agent: Option<&str>, settings: &Settings) -> Vec<Action> {
    // Copilot submits its own notices, and our reason for sending an agent back, as prompts.
    if prompt.starts_with("<system_notification>") || prompt.starts_with("skill-audit: you are ") {
        return shell::notices(prompt).chain([Action::Signal(Signal::Resumed(None))]).collect();
    }
    let (mut rest, mut skills, mut command) = (prompt, Vec::new(), String::new());
    while let Some((block, after)) = Block::at_start(rest) {
        let name = match block.name {
            "skill-audit" => REPORT_SKILL.into(),
            // Copilot drops the prefix from the commands of our Claude Code plugin.
            name if block.folder.starts_with(settings.plugin_dir()) => {
                format!("skill-audit:{name}")
            }
            name => name.into(),
        };
        let (source, id) = if block.is_typed {
            command = format!("/{} {}", block.name, block.args);
            (Source::Prompt, None)
        } else {
            // An agent's definition preloads it.
            (Source::Read, agent.map(Into::into))
        };
        skills.push(Action::Skill { name, args: block.args.into(), source, id });
        rest = after.trim_start();
    }
    // In a longer prompt, the report would take the place of the answer.
    skills.retain(|it| {
        rest.is_empty() || !matches!(it, Action::Skill { name, .. } if name == REPORT_SKILL)
    });
    // After `/name args` the user's own words are left out.
    let text = if rest.is_empty() { &command } else { rest }.trim().to_owned();
    agent.is_none().then_some(Action::Prompt { text }).into_iter().chain(skills).collect()
}

/// One skill in a prompt.
struct Block<'p> {
    name: &'p str,
    folder: &'p Path,
    args: &'p str,
    is_typed: bool,
}

impl<'p> Block<'p> {
    /// The block that `text` starts with, and what follows it.
    fn at_start(text: &'p str) -> Option<(Self, &'p str)> {
        let is_typed = text.starts_with(TYPED);
        let text = if is_typed { text.split_once("\n\n")?.1 } else { text };
        let (name, rest) = text.strip_prefix("<skill-context name=\"")?.split_once("\">\n")?;
        let (body, after) = rest.split_once("\n</skill-context>")?;
        let folder = Path::new(body.lines().next()?.split_once(": ").map_or("", |(_, it)| it));
        let args = body.rsplit_once("\n\nARGUMENTS: ").map_or("", |(_, args)| args.trim());
        Some((Block { name, folder, args, is_typed }, after))
    }
}
