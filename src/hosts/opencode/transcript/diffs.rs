//! Finds the diffs of single edits in opencode's database.

use std::path::Path;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use memchr::memmem;
use rusqlite::Connection;

use super::rows::Part;
use super::{database_file, open_database};
use crate::event::{Event, Millis, SessionId, is_unique_id};
use crate::hosts::opencode::tools;
use crate::hosts::shared::lines;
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
    let database = open_database(&database_file(settings))?;
    let (mut wanted, mut sessions) = (Wanted::default(), HashSet::default());
    for (index, edit) in edits.iter().enumerate() {
        let handed_off = edit.id.strip_prefix(&*edit.agent).and_then(|id| id.strip_prefix(':'));
        let id = handed_off.unwrap_or(&edit.id);
        let (id, response) = id.split_once('@').unwrap_or((id, ""));
        wanted.entry(id.as_bytes()).or_default().push((index, response));
        match handed_off {
            Some(_) => sessions.extend(started_before(edit.at, &database)?),
            None => _ = sessions.insert(edit.agent.present().unwrap_or(session.to_string())),
        }
    }
    let mut parts = database.prepare(
        "SELECT message_id, data, directory FROM part JOIN session ON session.id = session_id
         WHERE session_id = ?",
    )?;
    let key = memmem::Finder::new("\"callID\"");
    for session in sessions {
        let mut rows = parts.query([session])?;
        while let Some(row) = rows.next()? {
            let data = row.get_ref(1)?.as_bytes().unwrap_or_default();
            let id = key.find(data).and_then(|at| lines::value(&data[at + key.needle().len()..]));
            let Some(candidates) = id.and_then(|id| wanted.get(id)) else { continue };
            let Ok(part) = serde_json::from_slice::<Part>(data) else { continue };
            let (message, dir) = (row.get_ref(0)?.as_str()?, Path::new(row.get_ref(2)?.as_str()?));
            for &(index, response) in candidates {
                let edit = &edits[index];
                let distance =
                    edit.at.saturating_sub(part.state.time.end.unwrap_or(0)).saturating_abs();
                let is_it = match response {
                    "" => is_unique_id(&part.call) || distance <= NEAR,
                    response => response == message,
                };
                if is_it && found[index].as_ref().is_none_or(|(best, _)| distance < *best) {
                    let diff = diff_of(&part, dir, edit).map(|diff| (distance, diff));
                    found[index] = diff.or(found[index].take());
                }
            }
        }
    }
    Ok(())
}

/// A hand-off's edits are logged in the session that called it, which does not name opencode's.
fn started_before(at: Millis, database: &Connection) -> Result<Vec<String>> {
    let mut query =
        database.prepare_cached("SELECT id FROM session WHERE time_created BETWEEN ? AND ?")?;
    Ok(query.query_map([at - DAY, at], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn diff_of(Part { tool, state, .. }: &Part<'_>, dir: &Path, edit: &Event<'_>) -> Option<String> {
    let path = resolve(Path::new(&*edit.what.edit()?.place.path));
    let mut diffs = tools::diffs(tool, state.input, state.metadata).into_iter();
    diffs.find(|(file, _)| resolve(&dir.join(file)) == path).map(|(_, diff)| diff)
}
