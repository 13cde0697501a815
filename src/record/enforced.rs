//! Keeps enforced rules in force when the agent changes their file with a shell command.
//!
//! The gate refuses a direct edit of such a file, but a command's changes show only afterwards. So
//! the session keeps a copy of each file that enforces rules. If the agent then changes the file,
//! the copy's rules apply beside the new ones, until a person accepts the flag for that change or
//! saves the file again.

use std::path::Path;

use anyhow::Context;

use super::Recording;
use crate::action::{Call, Intent};
use crate::event::{Event, Seen};
use crate::handwritten::read_typed;
use crate::rules::{CHANGED_BY_AGENT, FILE_NAME, Rules, folder_of};
use crate::store::files::{replace, stamp};
use crate::store::rulebook::{Rulebook, RulesFile};
use crate::store::state::Enforced;

/// Copies each file of the rulebook that enforces rules, unless that was done already.
pub fn remember(recording: &mut Recording<'_>, rulebook: &Rulebook) {
    for (folder, file) in rulebook.folders().filter(|(_, file)| enforces(file)) {
        if recording.state.enforced.get(folder).is_none_or(|known| known.stamp != file.stamp) {
            copy(recording, folder);
            let now = Enforced { stamp: file.stamp, before_agent: None };
            recording.update_state(|state| drop(state.enforced.insert(folder.into(), now)));
        }
    }
}

/// At a prompt no command is running, so a file that differs now was changed by a person.
pub fn renew(recording: &mut Recording<'_>, rulebook: &mut Rulebook) {
    for (folder, known) in recording.state.enforced.clone() {
        if !rulebook.read(&folder).is_some_and(Rules::enforces) {
            recording.update_state(|state| drop(state.enforced.remove(&folder)));
        } else if known.before_agent.is_none() && !copy_path(recording, &folder).exists() {
            // Copies are deleted after a day.
            copy(recording, &folder);
        }
    }
    remember(recording, rulebook);
}

/// Looks for changes of those files among the events, and returns the flags for them.
pub fn changes(recording: &mut Recording<'_>, events: &[Event<'_>]) -> Vec<Event<'static>> {
    let mut flags = Vec::new();
    for (event, edit) in events.iter().filter_map(|event| Some((event, event.what.edit()?))) {
        let Some(folder) = folder_of(&edit.place.path) else {
            continue;
        };
        let Some(known) = recording.state.enforced.get(folder) else { continue };
        let file = Path::new(&*edit.place.path);
        let text_of = |file: &Path| read_typed(file).ok().flatten();
        let before = known.before_agent.clone().or_else(|| text_of(&copy_path(recording, folder)));
        // The agent may have put the file back as it was.
        let before_agent = before.filter(|before| Some(before) != text_of(file).as_ref());
        if before_agent.is_some() {
            // A change that may be a person's own raises no flag, so there is none to accept.
            let how = match edit.seen {
                Seen::Possible => "save or `touch` the file yourself".into(),
                Seen::Direct | Seen::Inferred => format!(
                    "press `a` on its flag in the pane, or run `skill-audit accept {} -m REASON` in your own terminal",
                    file.display()
                ),
            };
            recording.notice = Some(format!(
                "skill-audit: {} changed while the agent's command ran. The rules that it enforced stay in force \
                 for this session. To accept the change, {how}.",
                file.display()
            ));
        }
        if before_agent.is_some() && edit.seen != Seen::Possible {
            let call = Call {
                id: event.id.present(),
                tool: edit.tool.to_string(),
                intent: Intent::Unknown,
            };
            let flag = recording.recorder().denied(&call, Some(file), CHANGED_BY_AGENT);
            flags.push(Event {
                agent: event.agent.clone().into_owned(),
                turn: event.turn.clone().into_owned(),
                ..flag
            });
        }
        let now = Enforced { stamp: stamp(file), before_agent };
        recording.update_state(|state| drop(state.enforced.insert(folder.into(), now)));
    }
    flags
}

fn enforces(file: &RulesFile) -> bool {
    file.rules.as_deref().is_ok_and(Rules::enforces)
}

fn copy_path(recording: &Recording<'_>, folder: &str) -> std::path::PathBuf {
    recording.store.cache_path(("enforced", &recording.step.session, folder))
}

fn copy(recording: &mut Recording<'_>, folder: &str) {
    let text = read_typed(&Path::new(folder).join(FILE_NAME)).ok().flatten().unwrap_or_default();
    let copied = replace(&copy_path(recording, folder), text.as_bytes());
    recording.note(copied.context("cannot keep a copy of the enforced rules"));
}
