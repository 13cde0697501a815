//! What an edit changed, from the result of its call.

use std::fmt::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;

use super::super::edits::changed_lines;
use super::peek::{self, Kind};
use super::row::Row;
use super::{folders, subagent};
use crate::event::{Event, SessionId};
use crate::hosts::shared::lines;
use crate::project::resolve;
use crate::settings::Settings;

pub fn diffs(session: &SessionId, edits: &[Event<'_>], settings: &Settings) -> Vec<Option<String>> {
    let mut found = vec![None; edits.len()];
    let Some(main) = transcript(session, settings) else { return found };
    // For each agent, the indexes of its edits by the id of their call.
    let mut wanted: IndexMap<&str, HashMap<&[u8], Vec<usize>>> = IndexMap::new();
    for (index, edit) in edits.iter().enumerate().filter(|(_, edit)| !edit.id.is_empty()) {
        wanted.entry(&edit.agent).or_default().entry(edit.id.as_bytes()).or_default().push(index);
    }
    for (agent, mut calls) in wanted {
        let file = if agent.is_empty() { main.clone() } else { subagent::transcript(&main, agent) };
        // The calls whose results have no details, with whether they made a new file.
        let mut bare = HashMap::default();
        lines::backwards(&file, |_, line| {
            let is_wanted = match peek::kind(line) {
                Kind::Results => peek::result_ids(line).any(|id| calls.contains_key(id)),
                Kind::Calls => peek::call_ids(line).any(|id| bare.contains_key(id)),
                _ => false,
            };
            let text = lines::text(if is_wanted { line } else { b"" });
            let Ok(row) = serde_json::from_str::<Row>(&text) else {
                return ControlFlow::Continue(());
            };
            for block in row.blocks() {
                let parsed = |raw: &RawValue| serde_json::from_str::<Value>(raw.get()).ok();
                if let Some((id, indexes)) = calls.remove_entry(block.tool_use_id.as_bytes()) {
                    let Some(details) = row.details().and_then(parsed) else {
                        bare.insert(id, (indexes, block.says_created()));
                        continue;
                    };
                    for index in indexes {
                        found[index] = of_details(&details, Path::new(edits[index].subject()));
                    }
                } else if let Some((indexes, created)) = bare.remove(block.id.as_bytes()) {
                    let diff =
                        block.input.and_then(parsed).and_then(|input| of_input(&input, created));
                    indexes.into_iter().for_each(|index| found[index].clone_from(&diff));
                }
            }
            if calls.is_empty() && bare.is_empty() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
    }
    found
}

fn transcript(session: &SessionId, settings: &Settings) -> Option<PathBuf> {
    let projects =
        folders(settings, &mut Vec::new()).into_iter().flat_map(|it| it.read_dir()).flatten();
    projects
        .flatten()
        .map(|it| it.path().join(format!("{session}.jsonl")))
        .find(|file| file.is_file())
}

fn of_details(details: &Value, file: &Path) -> Option<String> {
    if details["type"] == "create" {
        return of_input(details, true);
    }
    // A command's changes are there only if the host's `bashEditDiffEnabled` is on.
    let mut changed = details["bashEditDiff"]["files"].as_array().into_iter().flatten();
    let is_it = |it: &&Value| {
        it["filePath"].as_str().is_some_and(|it| resolve(Path::new(it)) == resolve(file))
    };
    let hunks = changed.find(is_it).map_or(&details["structuredPatch"], |it| &it["hunks"]);
    let mut diff = String::new();
    for hunk in hunks.as_array()? {
        let [a, b, c, d] = ["oldStart", "oldLines", "newStart", "newLines"].map(|key| &hunk[key]);
        writeln!(diff, "@@ -{a},{b} +{c},{d} @@").ok()?;
        for line in hunk["lines"].as_array()? {
            writeln!(diff, "{}", line.as_str()?).ok()?;
        }
    }
    Some(diff).filter(|diff| !diff.is_empty())
}

/// An Edit's input does not say where in the file its text is, so that hunk has no line numbers.
fn of_input(input: &Value, created: bool) -> Option<String> {
    if created {
        let lines = input["content"].as_str()?.lines();
        let header = format!("@@ -0,0 +1,{} @@\n", lines.clone().count());
        return Some(lines.fold(header, |diff, line| diff + "+" + line + "\n"));
    }
    let changes = changed_lines(input["old_string"].as_str()?, input["new_string"].as_str()?);
    let lines = changes.iter().map(|(sign, line)| format!("{sign}{line}\n"));
    Some(format!("@@ @@\n{}", lines.collect::<String>()))
}
