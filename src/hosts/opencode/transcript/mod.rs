//! opencode's history: its SQLite database, or one session as `opencode export` writes it.

mod context;
pub(super) mod conversation;
mod diffs;
mod rows;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use rusqlite::{Connection, OpenFlags};

use crate::hosts::shared::transcript::{Confidence, Format, PastStep};
use crate::settings::Settings;
use crate::store::files::open_to_read;
use conversation::{Conversation, Session};
pub(super) use diffs::diffs;
pub(super) use rows::Export;
use rows::{Info, may_matter};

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
        reading.each(files, |path, steps| read_database(path, settings, steps))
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

pub fn open_database(path: &Path) -> Result<Connection> {
    open_to_read(path)?;
    Ok(Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?)
}

fn read_database(path: &Path, settings: &Settings, steps: &mut Vec<PastStep>) -> Result<usize> {
    let database = open_database(path)?;
    // A transaction gives one consistent snapshot while opencode goes on writing.
    let database = database.unchecked_transaction()?;
    let mut damaged = 0;
    let sessions = sessions(&database, &mut damaged)?;
    let parents: HashMap<&str, &str> =
        sessions.iter().filter_map(|it| Some((&*it.id, it.parent.as_deref()?))).collect();
    let mut messages = database
        .prepare("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id")?;
    let mut parts = database.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id")?;
    for session in &sessions {
        let above = std::iter::successors(Some(&*session.id), |id| parents.get(id).copied());
        let root = above.take(sessions.len() + 1).last().unwrap_or(&session.id);
        let mut conversation = Conversation::new(session, root, settings);
        let mut rows = messages.query([&session.id])?;
        while let Some(row) = rows.next()? {
            let (id, data) = (row.get_ref(0)?.as_str(), row.get_ref(1)?.as_bytes());
            let info = data.ok().and_then(|data| serde_json::from_slice::<Info>(data).ok());
            let (Ok(id), Some(info)) = (id, info) else {
                damaged += 1;
                continue;
            };
            let info = Info { id: id.into(), ..info };
            let (mut rows, mut wanted) = (parts.query([id])?, Vec::new());
            while let Some(row) = rows.next()? {
                let part = row.get_ref(0)?.as_bytes().unwrap_or_default();
                wanted.extend(may_matter(&info, part).then(|| part.to_vec()));
            }
            conversation.take(&info, wanted.iter().map(Vec::as_slice));
        }
        let mut history = conversation.finish();
        steps.append(&mut history.steps);
        damaged += history.damaged;
    }
    Ok(damaged)
}

/// Oldest first.
fn sessions(database: &Connection, damaged: &mut usize) -> Result<Vec<Session>> {
    let mut query = database.prepare(
        "SELECT id, parent_id, directory, title, time_created FROM session ORDER BY time_created",
    )?;
    let (mut rows, mut sessions) = (query.query([])?, Vec::new());
    let session = |row: &rusqlite::Row<'_>| -> rusqlite::Result<Session> {
        let (id, parent, directory, title, created) = row.try_into()?;
        Ok(Session { id, parent, directory, title, created })
    };
    while let Some(row) = rows.next()? {
        match session(row) {
            Ok(session) => sessions.push(session),
            Err(_) => *damaged += 1,
        }
    }
    Ok(sessions)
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
