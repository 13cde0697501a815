//! opencode's history: its SQLite database, or one session as `opencode export` writes it.

mod context;
pub(super) mod conversation;
mod database;
mod diffs;
mod messages;
mod rows;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::hosts::shared::transcript::{Confidence, Format, PastStep};
use crate::settings::Settings;
use crate::store::files::open_to_read;
use conversation::Conversation;
pub(super) use database::{Database, history_of, was_used_by_version_2};
pub(super) use diffs::diffs;
pub(super) use rows::Export;

pub static DATABASE: Format = Format {
    folders: |settings, _| {
        let (folder, file) = (data_folder(settings), database_file(settings));
        let is_usual = file.parent() == Some(&folder)
            && file.file_name().is_some_and(|name| is_database(&name.to_string_lossy()));
        [folder].into_iter().chain((!is_usual).then_some(file)).collect()
    },
    has_name: is_database,
    detect: |_, head| head.starts_with("SQLite format 3").then_some(Confidence::Certain),
    journal: |path| Some(path.with_file_name(format!("{}-wal", path.file_name()?.to_str()?))),
    read: |files, settings, reading| {
        reading.each(files, |path, steps| database::read(path, settings, steps))
    },
    ..Format::DEFAULT
};

/// An export has no usual folder, so it is read only when the user names it.
pub static EXPORT: Format = Format {
    detect: |_, head| {
        let start = head.trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}{".contains(c));
        let fits = start.starts_with("\"info\"") || start.starts_with("\"messages\"");
        fits.then_some(Confidence::Certain)
    },
    read: |files, settings, reading| {
        reading.each(files, |path, steps| read_export(path, settings, steps))
    },
    ..Format::DEFAULT
};

const LARGEST_EXPORT: u64 = 256 << 20;

fn data_folder(settings: &Settings) -> PathBuf {
    settings.data_home().join("opencode")
}

/// Each release channel has its own, such as `opencode-dev.db`.
fn is_database(name: &str) -> bool {
    name.starts_with("opencode") && name.ends_with(".db")
}

/// The database that opencode uses. `OPENCODE_DB` is absolute, or relative to its data folder.
pub fn database_file(settings: &Settings) -> PathBuf {
    data_folder(settings).join(settings.var("OPENCODE_DB").unwrap_or("opencode.db"))
}

fn read_export(path: &Path, settings: &Settings, steps: &mut Vec<PastStep>) -> Result<usize> {
    let (mut file, size) = open_to_read(path)?;
    ensure!(size.len() <= LARGEST_EXPORT, "an export may be 256 MB at most; scan the database");
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let export: Export = serde_json::from_str(&text).context("the export is not whole")?;
    let mut history = Conversation::of_export(&export, settings);
    steps.append(&mut history.steps);
    Ok(history.damaged)
}
