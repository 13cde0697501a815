//! Finds what each edit changed, in the items of the rollouts.

use std::path::Path;

use foldhash::HashMap;

use super::meta::files_of;
use super::peek;
use super::row::Node;
use crate::event::{Event, Millis, SessionId};
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::time;
use crate::project::resolve_file;
use crate::settings::Settings;

pub fn find(session: &SessionId, edits: &[Event<'_>], settings: &Settings) -> Vec<Option<String>> {
    // For each thread and call id, the places in `edits`.
    let mut threads: HashMap<String, HashMap<&str, Vec<usize>>> = HashMap::default();
    for (index, edit) in edits.iter().enumerate().filter(|(_, edit)| !edit.id.is_empty()) {
        let thread = edit.agent.present().unwrap_or_else(|| session.to_string());
        threads.entry(thread).or_default().entry(&edit.id).or_default().push(index);
    }
    // Some providers use a call id again, so each edit gets the item that is nearest in time.
    let mut found: Vec<(u64, Option<String>)> = vec![(u64::MAX, None); edits.len()];
    for (thread, calls) in &threads {
        let until: Option<Millis> = calls.values().flatten().map(|&index| edits[index].at).max();
        for file in files_of(thread, until.unwrap_or_default(), settings) {
            // What cannot be read has no diff.
            let _ = lines::each(&file, |row| {
                let Some(wanted) = peek::patch_id(row).and_then(|id| calls.get(id)) else {
                    return true;
                };
                let text = lines::text(row);
                let Ok(row) = serde_json::from_str::<Node<'_>>(&text) else { return false };
                let payload = row.payload.as_deref().unwrap_or(&row);
                let item = payload.item.as_deref().unwrap_or(payload);
                for &index in wanted {
                    let distance = edits[index].at.abs_diff(time(&row.timestamp).unwrap_or(0));
                    let path = edits[index].what.edit().map_or("", |edit| &edit.place.path);
                    if distance < found[index].0 {
                        found[index] = (distance, item.diff(|other| is_same_file(other, path)));
                    }
                }
                true
            });
        }
    }
    found.into_iter().map(|(_, diff)| diff).collect()
}

/// The log has a path with the symlinks of its folders resolved.
fn is_same_file(spelled: &str, logged: &str) -> bool {
    let (spelled, logged) = (Path::new(spelled), Path::new(logged));
    spelled.file_name() == logged.file_name()
        && (spelled == logged || resolve_file(spelled) == logged)
}
