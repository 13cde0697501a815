//! Gives a task to opencode, and shows its work in the caller's session.

mod caller;
mod checks;
pub mod launcher;
mod process;
pub mod progress;
pub mod report;
pub mod run;
pub mod run_log;
pub mod summary;
pub mod switches;
pub mod task;
pub mod totals;

use anyhow::Result;

pub use caller::adopt;

use crate::action::{Action, Reply};
use crate::event::Source;
// The only place outside `hosts` that imports a host. The files here use `super::opencode`.
use crate::hosts::opencode;
use crate::record::Recording;
use crate::settings::Settings;
use switches::Switches;

/// Answers the typed toggles, and adds auto mode's context to a prompt.
pub fn respond(recording: &mut Recording<'_>, reply: &mut Reply) {
    let (step, settings) = (recording.step, recording.settings);
    if step.host == opencode::HOST || step.agent.is_some() {
        return;
    }
    match &step.actions[..] {
        [Action::Prompt { text }] if !is_ours(text) && Switches::of(settings).auto() => {
            reply.context = recording.note(auto_context());
        }
        [.., Action::Skill { name, args, source: Source::Prompt, .. }] => {
            if let Some(answer) = toggle(name, args.trim(), settings) {
                reply.answer = Some(answer.unwrap_or_else(|error| format!("error: {error:#}")));
            }
        }
        _ => {}
    }
}

fn is_ours(prompt: &str) -> bool {
    prompt.starts_with("/opencode") || prompt.starts_with("/skill-audit")
}

fn auto_context() -> Result<String> {
    let program = std::env::current_exe()?;
    let program = shlex::try_quote(&program.to_string_lossy())?.into_owned();
    Ok(include_str!("auto.md").replace("{{skill-audit}}", &program))
}

fn toggle(skill: &str, args: &str, settings: &Settings) -> Option<Result<String>> {
    let command = skill.strip_prefix("skill-audit:opencode")?;
    let switches = Switches::of(settings);
    let set = match command {
        "on" => switches.set_auto(true),
        "off" => switches.set_auto(false),
        "status" => Ok(()),
        "-model-clear" => switches.set_model(None),
        "-model-pick" if args.is_empty() => {
            let how = "Choose with /opencode-model-pick NUMBER or /opencode-model-pick MODEL";
            return Some(switches::models(settings).map(|models| switches::menu(&models) + how));
        }
        "-model-pick" => switches.pick(args, || switches::models(settings)),
        _ => return None,
    };
    Some(set.and_then(|()| switches.status()))
}
