//! What a subagent's own files say of how it started.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::peek::{self, Kind};
use super::row::{Row, skill_folder};
use crate::action::Started;
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::lines;
use crate::hosts::shared::skills::files_under;
use crate::store::files::open_to_read;

/// What the small files beside its transcript say.
#[derive(Default)]
pub struct Meta {
    pub started: Started,
    pub is_in_background: bool,
}

/// What the first rows of its transcript say.
#[derive(Default)]
pub struct Opening {
    /// Whether it was given a skill's text in place of a prompt.
    pub runs_skill: bool,
    /// The name of that skill's folder, if it has one.
    pub folder: Option<String>,
    pub preloads: Vec<String>,
}

/// The transcript of a subagent of the session whose transcript is `main`.
pub fn transcript(main: &Path, agent: &str) -> PathBuf {
    let (folder, name) =
        (main.with_extension("").join("subagents"), format!("agent-{agent}.jsonl"));
    // The agents of a workflow are in a folder for each run.
    let (usual, workflows) = (folder.join(&name), folder.join("workflows"));
    let nested = (!usual.exists() && workflows.exists()).then(|| files_under(&workflows, 2));
    nested.into_iter().flatten().find(|file| file.ends_with(&name)).unwrap_or(usual)
}

pub fn meta(transcript: &Path) -> Option<Meta> {
    let read = |extension| read_json(&transcript.with_extension(extension)).unwrap_or_default();
    let (meta, marker) = (read("meta.json"), read("forked-skill.marker.json"));
    let text = |value: &serde_json::Value| value.as_str().map(str::to_owned);
    let started = Started {
        parent: text(&meta["parentAgentId"]),
        description: text(&meta["description"]),
        skill: text(&marker["skillName"]),
        inherits: meta["isFork"] == true || meta["agentType"] == "fork",
    };
    let is_in_background = meta["requestShape"] == "background";
    meta.is_object().then_some(Meta { started, is_in_background })
}

/// Returns `None` until those rows are all written, which shows by another kind of row after them.
pub fn opening(transcript: &Path) -> Option<Opening> {
    let mut opening = Opening::default();
    for (index, line) in rows(transcript).filter(|row| !peek::is_bookkeeping(row)).enumerate() {
        let text = lines::text(&line);
        let row: Row = serde_json::from_str(&text).ok()?;
        if &*row.r#type != "user" {
            return Some(opening);
        } else if let Some(name) = row.preloaded() {
            opening.preloads.push(name);
        } else if index == 0 && row.is_meta == Some(true) {
            opening.runs_skill = true;
            opening.folder = row.typed().next().and_then(skill_folder).map(Into::into);
        }
    }
    None
}

/// Whether the model has answered this subagent before. At its start, that means it is resumed.
pub fn has_worked(transcript: &Path) -> bool {
    rows(transcript).any(|row| matches!(peek::kind(&row), Kind::Calls | Kind::Answer))
}

fn rows(transcript: &Path) -> impl Iterator<Item = Vec<u8>> + use<> {
    let file = open_to_read(transcript).ok().map(|(file, _)| BufReader::new(file));
    file.into_iter().flat_map(|file| file.split(b'\n').map_while(Result::ok))
}
