//! Refuses a direct edit that would break an enforced rule, and says how to keep it.

use std::path::Path;

use super::{Recording, enforced, step_gate};
use crate::action::{Action, Call, FileEdit, Intent, Reply};
use crate::event::Edit;
use crate::event::same_skill;
use crate::hosts;
use crate::project::resolve;
use crate::review::Review;
use crate::rules::{FILE_NAME, Missing, Rule, Rules, Within, relative};
use crate::store::rulebook::Rulebook;

/// Checks what the agent is about to do against rules and steps, and tells the user of a mistake in those.
pub fn check(recording: &mut Recording<'_>, reply: &mut Reply) {
    for action in &recording.step.actions {
        if let Action::Before(_) | Action::TurnEnd(_) | Action::AgentStop(_) = action
            && reply.deny.is_none()
        {
            let mut rulebook = recording.rulebook();
            if let Action::Before(call @ Call { intent: Intent::Edit(edits), .. }) = action {
                reply.deny =
                    edits.iter().find_map(|edit| refusal(recording, &mut rulebook, call, edit));
                tell_of_new_mistake(recording, &rulebook, reply);
            }
            if reply.deny.is_none() {
                step_gate::check(recording, &mut rulebook, action, reply);
            }
            enforced::remember(recording, &rulebook);
        } else if let Action::SessionStart | Action::Prompt { .. } = action {
            let mut rulebook = recording.rulebook();
            rulebook.home(&recording.state.cwd);
            if matches!(action, Action::SessionStart) {
                // This is easily missed while a host starts, so the first edit tells it again.
                reply.notice = rulebook
                    .problems()
                    .next()
                    .map(notice)
                    .or_else(|| not_installed(recording, &rulebook));
            }
            enforced::renew(recording, &mut rulebook);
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
    let enforcing =
        rulebook.folders().filter(|(_, file)| file.rules.as_deref().is_ok_and(Rules::enforces));
    let mut enforcing = enforcing.map(|(folder, _)| Path::new(folder).join(FILE_NAME));
    if enforcing.any(|file| is_edited(&file) || (file.is_symlink() && is_edited(&resolve(&file)))) {
        let message =
            format!("skill-audit: {FILE_NAME} enforces rules, so only the user may edit it.");
        return Some(("only the user may edit enforced rules".into(), message));
    }
    let (rule, why) = rules
        .iter()
        .filter(|rule| rule.enforce)
        .find_map(|rule| Some((rule, missing(recording, rule)?)))?;
    let (cwd, wanted) = (&recording.state.cwd, rule.wanted());
    let path = [edit.place.worktree, cwd].iter().find_map(|root| relative(edit.place.path, root));
    let when = if rule.within == Within::Turn { " in this turn" } else { "" };
    let cause = match why {
        Missing::NeverLoaded => "You have not loaded it.",
        Missing::EarlierTurn => "You loaded it in an earlier turn.",
        Missing::Compacted => "A compaction dropped it from your context.",
        Missing::Rewound => "A rewind dropped it from your context.",
        Missing::OnlyParent => "The agent that started you has it, but it is not in your context.",
    };
    let message = format!(
        "skill-audit: editing {} needs the skill {wanted}{when} ({}, line {}). {cause} {}",
        path.unwrap_or(edit.place.path),
        rule.file(cwd),
        rule.line,
        advice(recording, rule),
    );
    Some((format!("needs {}", why.explain(&wanted)), message))
}

/// The session's state answers quickly, but may lack a skill that a scan found, or one of a
/// subagent from long ago. So the log, which `check` reads too, has the last word before a refusal.
fn missing(recording: &mut Recording<'_>, rule: &Rule) -> Option<Missing> {
    let Recording { step, state, store, settings, .. } = &*recording;
    let (agent, turn) =
        (step.agent.as_deref().unwrap_or(""), &state.turn_of(step.agent.as_deref()).id);
    state.holdings.as_ref()?.missing(rule, agent, turn)?;
    let mut holdings = Review::open(store, step.session.clone(), settings).holdings();
    if hosts::profile(step.host).subagents_inherit {
        holdings.assume_inherited(agent);
    }
    holdings.missing(rule, agent, turn)
}

/// How the agent can keep the rule.
fn advice(recording: &Recording<'_>, rule: &Rule) -> String {
    let Recording { step, settings, .. } = recording;
    let installed = hosts::skills_by_any_name(step.host, &step.cwd, settings);
    let find = |name: &String| installed.iter().find(|skill| same_skill(&skill.name, name));
    match rule.skills.iter().find_map(find) {
        Some(skill) => format!(
            "{}, follow it, then make this edit again.",
            hosts::how_to_load(step.host, skill)
        ),
        None => format!(
            "It seems not to be installed. {} if you have it; if not, do not try again, and tell the user that it is missing.",
            hosts::how_to_invoke(step.host, &rule.skills[0])
        ),
    }
}

/// Tells the user of an enforced rule that no agent can keep.
fn not_installed(recording: &Recording<'_>, rulebook: &Rulebook) -> Option<String> {
    let mut enforced = rulebook.rules().flat_map(|file| &file.rules).filter(|rule| rule.enforce);
    enforced.clone().next()?;
    let Recording { step, settings, state, .. } = recording;
    let installed = hosts::skills_by_any_name(step.host, &step.cwd, settings);
    let is_installed = |name: &String| installed.iter().any(|skill| same_skill(&skill.name, name));
    let rule = enforced.find(|rule| !rule.skills.iter().any(is_installed))?;
    Some(format!(
        "skill-audit: {}, line {}, enforces the skill {}, which is not installed. Edits of those files will be refused.",
        rule.file(&state.cwd),
        rule.line,
        rule.wanted(),
    ))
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
