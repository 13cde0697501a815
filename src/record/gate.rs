//! Refuses a direct edit that would break an enforced rule.

use std::path::{Path, PathBuf};

use super::Recording;
use crate::action::{Action, Call, FileEdit, Intent, Reply};
use crate::event::Kind;
use crate::hosts;
use crate::project::resolve;
use crate::review::rulebook;
use crate::rules::{FILE_NAME, Invocations, Rule, Rules, Within, relative};
use crate::store::state::Invoked;

/// Holds the step's edits against their projects' rules, and tells of a mistake in those.
pub fn check(recording: &mut Recording<'_>, reply: &mut Reply) {
    for action in &recording.step.actions {
        match action {
            Action::SessionStart => {
                let home = Path::new(&recording.state.cwd).to_owned();
                let root = recording.places.of_dir(&home).project.root.clone();
                // Easily missed in a host that is starting, so the first edit tells it again.
                reply.notice = rulebook::load(&root).err().map(|problem| notice(&problem));
            }
            Action::Before(call @ Call { intent: Intent::Edit(edits), .. })
                if reply.deny.is_none() =>
            {
                reply.deny = edits.iter().find_map(|edit| refusal(recording, call, edit, reply));
            }
            _ => {}
        }
    }
}

fn refusal(
    recording: &mut Recording<'_>,
    call: &Call,
    edit: &FileEdit,
    reply: &mut Reply,
) -> Option<String> {
    let named = recording.step.cwd.join(&edit.path);
    // An edit through a symlink changes the file that it points to.
    let target = named.is_symlink().then(|| resolve(&named));
    let (short, message) =
        std::iter::once(&named).chain(&target).find_map(|file| judge(recording, file, reply))?;
    let denied = recording.recorder().note(Kind::Denied, call, Some(&named), &short);
    recording.append(vec![denied]);
    Some(message)
}

/// Why the file may not be edited: in short for the log, and in full for the agent.
fn judge(
    recording: &mut Recording<'_>,
    file: &Path,
    reply: &mut Reply,
) -> Option<(String, String)> {
    let (file, place) = recording.places.of_file(file);
    let in_git = place.project.git_dir.is_some();
    let root =
        if in_git { place.project.root.clone() } else { PathBuf::from(&recording.state.cwd) };
    let path = file.to_string_lossy();
    let path = relative(&path, &root.to_string_lossy())?;
    let rules = rules_at(recording, &root, reply).filter(Rules::enforces)?;
    if path.eq_ignore_ascii_case(FILE_NAME) || file == resolve(&root.join(FILE_NAME)) {
        let message =
            format!("skill-audit: {FILE_NAME} enforces rules, so only the user may edit it.");
        return Some(("only the user may edit enforced rules".into(), message));
    }
    if hosts::is_scratch(recording.step.host, &file, recording.settings) {
        return None;
    }
    let mut enforced = rules.rules.iter().filter(|rule| rule.enforce);
    let rule = enforced.find(|rule| rule.covers(path) && !is_kept(recording, rule))?;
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

fn is_kept(recording: &mut Recording<'_>, rule: &Rule) -> bool {
    let kept = |recording: &Recording<'_>| {
        let mut invocations = Invocations::default();
        for Invoked { name, agent, turn } in &recording.state.invoked {
            invocations.note(name, agent, turn);
        }
        let agent = recording.step.agent.as_deref();
        invocations.keep(rule, agent.unwrap_or(""), &recording.state.turn_of(agent).id)
    };
    kept(recording) || (recording.state.partial && recall_skills(recording) && kept(recording))
}

/// Fills a state that was lost, or is younger than its log, with the log's skills. Once is enough.
fn recall_skills(recording: &mut Recording<'_>) -> bool {
    let (turn, mut recalled) = (recording.state.turn.id.clone(), Vec::new());
    let read = recording.store.read(&recording.step.session, |event| {
        if event.kind == Kind::Skill {
            let turn = if *event.turn_id == turn { turn.clone() } else { String::new() };
            let invoked =
                Invoked { name: event.name.to_string(), agent: event.agent.to_string(), turn };
            if (invoked.agent.is_empty() || !invoked.turn.is_empty())
                && !recalled.contains(&invoked)
            {
                recalled.push(invoked);
            }
        }
    });
    recording.update_state(|state| {
        state.invoked.append(&mut recalled);
        state.partial = false;
    });
    recording.note(read).is_some()
}

/// `None` if the file has a mistake, which the user hears of whenever it is a new one.
fn rules_at(recording: &mut Recording<'_>, root: &Path, reply: &mut Reply) -> Option<Rules> {
    let rules = rulebook::load(root);
    let problem = rules.as_ref().err().cloned().unwrap_or_default();
    if problem != recording.state.told {
        if !problem.is_empty() {
            reply.notice = Some(notice(&problem));
        }
        recording.update_state(|state| state.told = problem);
    }
    rules.ok()
}

fn notice(problem: &str) -> String {
    format!("skill-audit: {problem}. Its rules are off until that is fixed.")
}
