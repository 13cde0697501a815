//! Finds the diffs of single edits in opencode's database.

use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::rows::Part;
use super::{Database, database_file};
use crate::event::{Event, Millis, SessionId, is_unique_id};
use crate::hosts::opencode::tools;
use crate::project::resolve;
use crate::settings::Settings;

/// The longest from the end of a call to its hook, for an id that other calls may have too.
const NEAR: Millis = 10_000;
/// The longest that a hand-off is taken to run.
const DAY: Millis = 24 * 3_600_000;

/// By a call's id, the edits that it made: each with its index, and its response if that is known.
type Wanted<'e> = HashMap<&'e [u8], Vec<(usize, &'e str)>>;

pub fn diffs(session: &SessionId, edits: &[Event<'_>], settings: &Settings) -> Vec<Option<String>> {
    let mut found = vec![None; edits.len()];
    // If the database is gone or unreadable, the caller shows git's diff and says so.
    let _ = search(session, edits, settings, &mut found);
    found.into_iter().map(|nearest| nearest.map(|(_, diff)| diff)).collect()
}

fn search(
    session: &SessionId,
    edits: &[Event<'_>],
    settings: &Settings,
    found: &mut [Option<(Millis, String)>],
) -> Result<()> {
    let database = Database::open(&database_file(settings))?;
    let (mut wanted, mut sessions) = (Wanted::default(), HashSet::default());
    for (index, edit) in edits.iter().enumerate() {
        let handed_off = edit.id.strip_prefix(&*edit.agent).and_then(|id| id.strip_prefix(':'));
        let id = handed_off.unwrap_or(&edit.id);
        let (id, response) = id.split_once('@').unwrap_or((id, ""));
        wanted.entry(id.as_bytes()).or_default().push((index, response));
        match handed_off {
            // Its edits are logged in the session that called it, which does not name opencode's.
            Some(_) => sessions.extend(database.started_between(edit.at - DAY, edit.at)?),
            None => _ = sessions.insert(edit.agent.present().unwrap_or(session.to_string())),
        }
    }
    for session in sessions {
        database.each_call(
            &session,
            |id| wanted.contains_key(id),
            |part, message, dir| {
                let candidates = wanted.get(part.call.as_bytes()).into_iter().flatten();
                for &(index, response) in candidates {
                    let edit = &edits[index];
                    let distance =
                        edit.at.saturating_sub(part.state.time.end.unwrap_or(0)).saturating_abs();
                    let is_it = match response {
                        "" => is_unique_id(&part.call) || distance <= NEAR,
                        response => response == message,
                    };
                    if is_it && found[index].as_ref().is_none_or(|(best, _)| distance < *best) {
                        let diff = diff_of(part, dir, edit).map(|diff| (distance, diff));
                        found[index] = diff.or(found[index].take());
                    }
                }
            },
        )?;
    }
    Ok(())
}

fn diff_of(Part { tool, state, .. }: &Part<'_>, dir: &Path, edit: &Event<'_>) -> Option<String> {
    let path = resolve(Path::new(&*edit.what.edit()?.place.path));
    let mut diffs = tools::diffs(tool, state.input, state.metadata).into_iter();
    diffs.find(|(file, _)| resolve(&dir.join(file)) == path).map(|(_, diff)| diff)
}
