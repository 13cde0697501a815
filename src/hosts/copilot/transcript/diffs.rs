//! Finds what each edit changed, in the results of the calls.

use std::path::Path;

use super::row::{self, Row};
use crate::event::Event;
use crate::hosts::shared::lines;
use crate::project::resolve_file;

/// How far apart, in milliseconds, an edit's event and its call can be.
const NEAR: u64 = 2000;

/// The hooks know no id of a call, so each edit gets the diff of its file that is nearest in time.
/// A hook's time is that of the call's end, and a scan's that of its start.
pub fn find(file: &Path, edits: &[Event<'_>]) -> Vec<Option<String>> {
    let mut found: Vec<(u64, Option<String>)> = vec![(NEAR, None); edits.len()];
    let mut started = foldhash::HashMap::default();
    // What cannot be read has no diff.
    let _ = lines::each(file, |row| {
        let is_call = row::kind(row).is_some_and(|kind| kind.starts_with("tool.execution_"));
        let Some((row, at)) = is_call.then(|| Row::parse(row)).flatten() else { return true };
        let key = (row.agent_id.to_string(), row.data.tool_call_id.to_string());
        let Some(result) = &row.data.result else {
            // Viewing a file gives a diff too.
            let is_edit = matches!(&*row.data.tool_name, "create" | "edit" | "apply_patch");
            started.extend(is_edit.then_some((key, at)));
            return true;
        };
        let Some(start) = started.remove(&key) else { return true };
        for (path, hunks) in result.detailed_content.split("\ndiff --git ").filter_map(hunks) {
            let real = resolve_file(&Path::new("/").join(path));
            for (event, nearest) in edits.iter().zip(&mut found) {
                let edit = event.what.edit().filter(|edit| !edit.is_inferred());
                let is_it = edit.is_some_and(|it| Path::new(&*it.place.path) == real);
                let distance = event.at.abs_diff(at).min(event.at.abs_diff(start));
                if is_it && event.agent == row.agent_id && distance < nearest.0 {
                    *nearest = (distance, Some(hunks.to_owned()));
                }
            }
        }
        true
    });
    found.into_iter().map(|(_, diff)| diff).collect()
}

/// The path in one file's diff, which lacks its first `/`, and the diff from its first `@@` on.
fn hunks(diff: &str) -> Option<(&str, &str)> {
    let (head, hunks) = diff.split_at(diff.find("\n@@")? + 1);
    let mut paths =
        head.lines().filter_map(|it| it.strip_prefix("+++ b/").or(it.strip_prefix("--- a/")));
    Some((paths.rfind(|path| *path != "dev/null")?, hunks))
}
