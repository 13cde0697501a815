//! Finds and reads Pi's session files.

use std::io;
use std::path::{Path, PathBuf};

use super::conversation::{Conversation, Wanted};
use super::rows::Row;
use super::{SESSIONS_VARIABLE, home, skills};
use crate::event::{Event, SessionId};
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::lines;
use crate::hosts::shared::skills::files_under;
use crate::hosts::shared::transcript::{Confidence, Format, stem};
use crate::settings::{Settings, expand_tilde};

pub static FORMAT: Format = Format {
    folders: |settings, _| folders(settings),
    // Each project has a folder such as `--home-dev-shop--`.
    enters: |name| name.starts_with("--"),
    has_name: |name| name.ends_with(".jsonl"),
    detect: |_, head| {
        let is_header = lines::first(head.lines().next()?, "\"type\"") == Some("session");
        is_header.then_some(Confidence::Certain)
    },
    session_of,
    read: |files, settings, reading| {
        reading.each(files, |path, steps| {
            let (conversation, damaged) = read(path, Wanted::Calls, settings)?;
            let unreadable = conversation.unreadable;
            steps.extend(conversation.into_steps());
            Ok(damaged + unreadable)
        });
    },
    ..Format::DEFAULT
};

fn folders(settings: &Settings) -> Vec<PathBuf> {
    let configured = read_json(&home(settings).join("settings.json")).unwrap_or_default();
    let moved = settings.var(SESSIONS_VARIABLE).or(configured["sessionDir"].as_str());
    let moved = moved.map(|dir| expand_tilde(Path::new(dir), &settings.home));
    // A relative folder is another one in each project.
    let mut folders = vec![home(settings).join("sessions")];
    folders.extend(moved.filter(|dir| dir.is_absolute() && *dir != folders[0]));
    folders
}

/// A file is named `TIME_ID.jsonl`.
pub fn session_of(file: &Path) -> &str {
    stem(file).split_once('_').map_or(stem(file), |(_, id)| id)
}

/// Returns the number of damaged rows too.
fn read<'s>(
    file: &Path,
    wanted: Wanted,
    settings: &'s Settings,
) -> io::Result<(Conversation<'s>, usize)> {
    let mut conversation = Conversation::new(wanted, skills::Known::new(Vec::new()), settings);
    let mut has_header = false;
    let damaged = lines::each(file, |row| {
        let text = lines::text(row);
        let Ok(row) = serde_json::from_str::<Row>(&text) else { return false };
        // Without the first row, the others belong to no session.
        has_header |= &*row.r#type == "session" && !row.id.is_empty();
        if has_header {
            conversation.keep(&row);
        }
        has_header
    })?;
    Ok((conversation, damaged))
}

pub fn diffs(session: &SessionId, edits: &[Event<'_>], settings: &Settings) -> Vec<Option<String>> {
    let mut files = folders(settings).into_iter().flat_map(|folder| files_under(&folder, 2));
    let file = files.find(|file| SessionId::new(session_of(file)) == *session);
    let found = file.and_then(|file| read(&file, Wanted::Diffs, settings).ok());
    let diffs = found.map(|(conversation, _)| conversation.diffs).unwrap_or_default();
    edits.iter().map(|edit| diffs.get(&*edit.id).cloned()).collect()
}
