//! Refuses a direct edit that would break an enforced rule.

use std::path::Path;

use super::Recording;
use crate::action::{Action, Call, FileEdit, Intent, Reply};
use crate::event::Edit;
use crate::hosts;
use crate::project::resolve;
use crate::review::rulebook::Rulebook;
use crate::rules::{FILE_NAME, Invocations, Rule, Within, relative};
use crate::store::state::Invoked;

/// Checks the step's edits against their projects' rules, and tells the user of a mistake in those.
pub fn check(recording: &mut Recording<'_>, reply: &mut Reply) {
    for action in &recording.step.actions {
        match action {
            Action::SessionStart => {
                let mut rulebook = Rulebook::default();
                rulebook.home(&recording.state.cwd);
                // This is easily missed while a host starts, so the first edit tells it again.
                reply.notice = rulebook.problems().next().map(notice);
            }
            Action::Before(call @ Call { intent: Intent::Edit(edits), .. })
                if reply.deny.is_none() =>
            {
                let mut rulebook = Rulebook::default();
                reply.deny =
                    edits.iter().find_map(|edit| refusal(recording, &mut rulebook, call, edit));
                tell_of_new_mistake(recording, &rulebook, reply);
            }
            _ => {}
        }
    }
}

fn refusal(
    recording: &mut Recording<'_>,
    rulebook: &mut Rulebook,
    call: &Call,
    edit: &FileEdit,
) -> Option<String> {
    let event = recording.recorder().intended_edit(call, edit);
    let (short, message) =
        judge(recording, rulebook, &event.what.edit()?.map(&mut |text| &**text))?;
    let denied = recording.recorder().denied(call, Some(&edit.path), &short);
    recording.append(vec![denied]);
    Some(message)
}

/// Why the edit may not be made: in short for the log, and in full for the agent.
fn judge(
    recording: &mut Recording<'_>,
    rulebook: &mut Rulebook,
    edit: &Edit<&str>,
) -> Option<(String, String)> {
    let rules = rulebook.applying(edit, &recording.state.cwd);
    let is_edited = |file: &Path| {
        [edit.place.path, edit.link].iter().any(|path| file.as_os_str().eq_ignore_ascii_case(path))
    };
    if rulebook.enforcing().any(|file| is_edited(&file) || is_edited(&resolve(&file))) {
        let message =
            format!("skill-audit: {FILE_NAME} enforces rules, so only the user may edit it.");
        return Some(("only the user may edit enforced rules".into(), message));
    }
    let rule = rules.iter().find(|rule| rule.enforce && !is_kept(recording, rule))?;
    let roots = [edit.place.worktree, &recording.state.cwd];
    let path =
        roots.iter().find_map(|root| relative(edit.place.path, root)).unwrap_or(edit.place.path);
    let when = if rule.within == Within::Turn { " in this turn" } else { "" };
    let message = format!(
        "skill-audit: editing {path} needs the skill {}{when} ({FILE_NAME}, line {}). {}, follow it, \
         then make this edit again.",
        rule.wanted(),
        rule.line,
        hosts::how_to_invoke(recording.step.host, &rule.skills[0]),
    );
    Some((format!("needs {}", rule.wanted()), message))
}

/// The session's state answers quickly, but may lack older skills. So the log, which `check` reads
/// too, has the last word before a refusal.
fn is_kept(recording: &mut Recording<'_>, rule: &Rule) -> bool {
    let agent = recording.step.agent.as_deref();
    let (turn, agent) = (recording.state.turn_of(agent).id.clone(), agent.unwrap_or(""));
    let mut invocations = Invocations::default();
    for Invoked { name, agent, turn } in &recording.state.invoked {
        invocations.note(name, agent, turn);
    }
    if !invocations.keep(rule, agent, &turn) {
        let read = recording.store.read(&recording.step.session, |event| {
            if let Some(skill) = event.what.skill() {
                invocations.note(&skill.name, &event.agent, &event.turn);
            }
        });
        recording.note(read);
    }
    invocations.keep(rule, agent, &turn)
}

fn tell_of_new_mistake(recording: &mut Recording<'_>, rulebook: &Rulebook, reply: &mut Reply) {
    let problem = rulebook.problems().last();
    if problem.unwrap_or_default() != recording.state.told {
        reply.notice = problem.map(notice);
        recording.update_state(|state| state.told = problem.unwrap_or_default().to_owned());
    }
}

fn notice(problem: &str) -> String {
    format!("skill-audit: {problem}. Its rules are off until that is fixed.")
}
