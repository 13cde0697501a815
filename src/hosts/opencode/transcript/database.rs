//! Reads opencode's SQLite database.
//!
//! Each version has its own tables. An upgrade keeps the old ones and copies their sessions into the
//! new, less exactly. So a session's old messages are read from the old tables, and only the later
//! ones from the new.

use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use indexmap::IndexMap;
use memchr::memmem;
use rusqlite::{Connection, OpenFlags, Row};

use super::conversation::{Conversation, History, Session};
use super::messages::Message;
use super::rows::{Info, Part, may_matter};
use super::{data_folder, database_file, is_database};
use crate::event::Millis;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::PastStep;
use crate::settings::Settings;
use crate::store::files::open_to_read;

const OLD: &str = "session";
const NEW: &str = "session_v2";

pub struct Database {
    pub connection: Connection,
    /// Which of `OLD` and `NEW` it has.
    tables: Vec<&'static str>,
}

pub fn read(path: &Path, settings: &Settings, steps: &mut Vec<PastStep>) -> Result<usize> {
    let database = Database::open(path)?;
    let (sessions, mut damaged) = database.sessions(None)?;
    let parents: HashMap<&str, &str> =
        sessions.iter().filter_map(|it| Some((&*it.id, it.parent.as_deref()?))).collect();
    for session in &sessions {
        let above = std::iter::successors(Some(&*session.id), |id| parents.get(id).copied());
        let root = above.take(sessions.len() + 1).last().unwrap_or(&session.id);
        let mut history = database.history(session, root, settings)?;
        steps.append(&mut history.steps);
        damaged += history.damaged;
    }
    Ok(damaged)
}

/// One session, from the database of whichever release channel has it.
pub fn history_of(id: &str, settings: &Settings) -> Option<History> {
    let others = data_folder(settings).read_dir().into_iter().flatten().flatten();
    let others = others.filter(|file| is_database(&file.file_name().to_string_lossy()));
    [database_file(settings)].into_iter().chain(others.map(|file| file.path())).find_map(|file| {
        let database = Database::open(&file).ok()?;
        let session = database.sessions(Some(id)).ok()?.0.pop()?;
        database.history(&session, session.parent.as_deref().unwrap_or(id), settings).ok()
    })
}

pub fn was_used_by_version_2(settings: &Settings) -> bool {
    Database::open(&database_file(settings)).is_ok_and(|it| it.tables.contains(&NEW))
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        open_to_read(path)?;
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // A transaction gives one consistent snapshot while opencode goes on writing.
        connection.execute_batch("BEGIN")?;
        let mut tables = Vec::new();
        for table in [OLD, NEW] {
            tables.extend(connection.table_exists(None, table)?.then_some(table));
        }
        ensure!(!tables.is_empty(), "it has no table of sessions that this version knows");
        Ok(Database { connection, tables })
    }

    /// The newest table that has this session.
    pub fn table_of(&self, session: &str) -> &'static str {
        let query = format!("SELECT 1 FROM {NEW} WHERE id = ?");
        self.connection.query_row(&query, [session], |_| Ok(NEW)).unwrap_or(OLD)
    }

    pub fn started_between(&self, from: Millis, to: Millis) -> Result<Vec<String>> {
        let mut sessions = self.sessions(None)?.0;
        sessions.retain(|session| (from..=to).contains(&session.created));
        Ok(sessions.into_iter().map(|session| session.id).collect())
    }

    /// All sessions or one, oldest first, and how many rows were not understood.
    fn sessions(&self, only: Option<&str>) -> Result<(Vec<Session>, usize)> {
        let (mut sessions, mut damaged) = (IndexMap::new(), 0);
        let session = |row: &Row<'_>| -> rusqlite::Result<Session> {
            let (id, parent, directory, title, created, forked_from) = row.try_into()?;
            Ok(Session { id, parent, directory, title, created, forked_from })
        };
        for &table in &self.tables {
            let from = if table == NEW { "fork_session_id" } else { "NULL" };
            let mut query = self.connection.prepare_cached(&format!(
                "SELECT id, parent_id, directory, ifnull(title, ''), time_created, {from}
                 FROM {table} WHERE ?1 IS NULL OR id = ?1"
            ))?;
            for session in query.query_map([only], session)? {
                match session {
                    Ok(session) => _ = sessions.insert(session.id.clone(), session),
                    Err(_) => damaged += 1,
                }
            }
        }
        sessions.sort_by_key(|_, session| session.created);
        Ok((sessions.into_values().collect(), damaged))
    }

    fn history(&self, session: &Session, root: &str, settings: &Settings) -> Result<History> {
        let mut session = session.clone();
        // The table has the directory that a session was last moved to.
        session.directory = self.moved_from(&session.id).unwrap_or(session.directory);
        let mut conversation = Conversation::new(&session, root, settings);
        let (mut damaged, mut copied_until) = (0, Millis::MIN);
        if self.tables.contains(&OLD) {
            let mut messages = self.connection.prepare_cached(
                "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id",
            )?;
            let parts = "SELECT data FROM part WHERE message_id = ? ORDER BY id";
            let mut rows = messages.query([&session.id])?;
            while let Some(row) = rows.next()? {
                let info = serde_json::from_slice::<Info>(bytes(row, 1));
                let (Ok(id), Ok(info)) = (row.get_ref(0)?.as_str(), info) else {
                    damaged += 1;
                    continue;
                };
                let info = Info { id: id.into(), ..info };
                copied_until = copied_until.max(info.time.created.unwrap_or(copied_until));
                let wanted = self.parts(parts, id, |part| may_matter(&info, part))?;
                conversation.take_version_1(&info, wanted.iter().map(Vec::as_slice));
            }
        }
        self.each_message(&session.id, copied_until, |it| conversation.take_version_2(it))?;
        let history = conversation.finish();
        Ok(History { damaged: history.damaged + damaged, ..history })
    }

    fn moved_from(&self, session: &str) -> Option<String> {
        self.tables.contains(&NEW).then_some(())?;
        let query = "SELECT data FROM session_message
                     WHERE session_id = ? AND type = 'location-switched' ORDER BY seq";
        let first = self.parts(query, session, |_| true).ok()?.into_iter().next()?;
        let first: serde_json::Value = serde_json::from_slice(&first).ok()?;
        first["previous"]["location"]["directory"].as_str().map(Into::into)
    }

    /// The first column of those rows of a query that are wanted.
    fn parts(&self, query: &str, id: &str, wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<Vec<u8>>> {
        let (mut query, mut parts) = (self.connection.prepare_cached(query)?, Vec::new());
        let mut rows = query.query([id])?;
        while let Some(row) = rows.next()? {
            parts.extend(Some(bytes(row, 0)).filter(|part| wanted(part)).map(<[u8]>::to_vec));
        }
        Ok(parts)
    }

    /// Visits opencode 2's messages from after that time. One that does not parse is `None`.
    fn each_message(
        &self,
        session: &str,
        after: Millis,
        mut visit: impl FnMut(Option<Message<'_>>),
    ) -> Result<()> {
        if !self.tables.contains(&NEW) {
            return Ok(());
        }
        let mut query = self.connection.prepare_cached(
            "SELECT id, type, data FROM session_message
             WHERE session_id = ? AND time_created > ? ORDER BY seq",
        )?;
        let mut rows = query.query((session, after))?;
        while let Some(row) = rows.next()? {
            let [id, kind] = [0, 1].map(|column| str::from_utf8(bytes(row, column)).unwrap_or(""));
            let message = serde_json::from_slice::<Message>(bytes(row, 2)).ok();
            // A response's content may be in a table of its own, which early releases lack.
            let query = "SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal";
            let is_apart = kind == "assistant" && message.iter().any(|it| it.content.is_empty());
            let apart = is_apart.then(|| self.parts(query, id, |_| true).ok()).flatten();
            visit(message.and_then(|mut message| {
                for part in apart.iter().flatten() {
                    message.content.push(serde_json::from_slice(part).ok()?);
                }
                Some(Message { id: id.into(), r#type: kind.into(), ..message })
            }));
        }
        Ok(())
    }

    /// Visits a session's calls with the wanted ids, each with its response's id and its directory.
    pub fn each_call(
        &self,
        session: &str,
        wanted: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(&Part<'_>, &str, &Path),
    ) -> Result<()> {
        let Some(found) = self.sessions(Some(session))?.0.pop() else { return Ok(()) };
        let dir = Path::new(&found.directory);
        if self.tables.contains(&OLD) {
            let query = "SELECT message_id, data FROM part WHERE session_id = ?";
            let mut query = self.connection.prepare_cached(query)?;
            let (mut rows, key) = (query.query([session])?, memmem::Finder::new("\"callID\""));
            while let Some(row) = rows.next()? {
                let data = bytes(row, 1);
                let id =
                    key.find(data).and_then(|at| lines::value(&data[at + key.needle().len()..]));
                if id.is_some_and(&wanted)
                    && let Ok(part) = serde_json::from_slice(data)
                {
                    visit(&part, row.get_ref(0)?.as_str()?, dir);
                }
            }
        }
        self.each_message(session, Millis::MIN, |message| {
            let Message { id, content, .. } = message.unwrap_or_default();
            let parts = content.into_iter().map(Part::from);
            parts.filter(|part| wanted(part.call.as_bytes())).for_each(|it| visit(&it, &id, dir));
        })
    }
}

/// Empty for a column that holds no text.
fn bytes<'r>(row: &'r Row<'_>, column: usize) -> &'r [u8] {
    row.get_ref(column).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default()
}
