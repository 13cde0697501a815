//! Claude Code's transcripts: a file for each session, and one for each subagent.

mod backups;
mod calls;
mod commands;
mod compaction;
mod copies;
mod diffs;
mod forked_skills;
mod peek;
mod prompts;
mod reader;
pub mod recent;
mod rewinds;
mod row;
pub mod subagent;

use std::path::{Path, PathBuf};

pub use diffs::diffs;
use forked_skills::ForkedSkills;
use reader::Reader;
pub use row::typed_command;

use super::home;
use crate::hosts::shared::transcript::{Confidence, Format, Reading, Skipped, has_key, stem};
use crate::settings::Settings;

pub static FORMAT: Format = Format {
    folders,
    enters: |folder| folder != "tool-results",
    has_name: |name| name.ends_with(".jsonl"),
    detect: |_, head| {
        let fits = has_key(head, "type") || has_key(head, "parentUuid") || head.is_empty();
        fits.then_some(Confidence::Possible)
    },
    session_of,
    subagent_folder: |path| Some(path.with_extension("").join("subagents")),
    read,
    ..Format::DEFAULT
};

fn folders(settings: &Settings, problems: &mut Vec<Skipped>) -> Vec<PathBuf> {
    let chosen = settings.path_var("CC_PROJECTS_DIR");
    if let Some(missing) = chosen.as_ref().filter(|dir| !dir.exists()) {
        problems.push((missing.clone(), "CC_PROJECTS_DIR names no folder".into()));
    }
    vec![chosen.unwrap_or_else(|| home(settings).join("projects"))]
}

/// The path is `<session>.jsonl`, or `<session>/subagents/agent-<id>.jsonl`.
fn session_of(path: &Path) -> &str {
    let agents = path.ancestors().take(4).find(|dir| dir.ends_with("subagents"));
    stem(agents.and_then(Path::parent).unwrap_or(path))
}

fn read(files: &[&Path], settings: &Settings, reading: &mut Reading) {
    let (mut forks, mut unpaired) = (ForkedSkills::default(), Vec::new());
    reading.each(files, |path, steps| {
        let skipped = Reader::new(path, settings, &mut forks, steps).read(0)?;
        unpaired.extend(skipped.unpaired.into_iter().map(|problem| (path.to_owned(), problem)));
        Ok(skipped.damaged)
    });
    reading.problems.append(&mut unpaired);
    forks.settle(&mut reading.steps);
    // If the other session's file is gone, the copies are all that is left of its work.
    let has_file = |session: &str| files[0].with_file_name(format!("{session}.jsonl")).exists();
    copies::set_aside(&mut reading.steps, has_file);
}
