//! An index of the logs by folder, so that a question about one project reads no other's logs.
//!
//! It is only a cache: any error means "no index", and the caller lists the logs instead. Each use
//! first brings it up to date, which costs little unless every log has to be checked:
//! - Our own writes leave a marker file for the log, and marked logs are checked.
//! - When another program creates or removes a log, the folder's time changes. Then every log is
//!   checked.
//! - An append by another program changes neither. So the logs of running sessions and the newest
//!   few are checked too, and every log once an hour.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, params};

use super::files::{create_private_dir, open_private};
use super::live::sessions_in;
use super::{Log, Store, read};
use crate::event::{Millis, SessionId, now};
use crate::project::resolve;

/// Up to this many logs are quicker to look at one by one than through an index.
pub const FEW: usize = 64;
/// A folder that is stored behind this prefix is near every project once it is gone, because it may
/// have been renamed.
pub const FOLLOW_RENAME: &str = "?";
const ALWAYS_CHECKED: usize = 16;
const CHECK_ALL_EVERY: Millis = 3_600_000;

/// `cwd` is where the session started. `folders` and `summaries` are filled only when a question
/// needs them, because that takes reading the whole log; `read` says whether it has been.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS checked (at, folder_stamp);
    CREATE TABLE IF NOT EXISTS logs (id PRIMARY KEY, modified, size, cwd, read) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS folders (id, folder, PRIMARY KEY (id, folder)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS summaries (id PRIMARY KEY, modified, size, summary);
    CREATE INDEX IF NOT EXISTS by_time ON logs (modified DESC);
    CREATE INDEX IF NOT EXISTS by_cwd ON logs (cwd, modified DESC);
    CREATE INDEX IF NOT EXISTS unread ON logs (id) WHERE read = 0;
    CREATE INDEX IF NOT EXISTS by_folder ON folders (folder);";

/// What is kept of a log's content.
pub struct Contents {
    pub folders: Vec<String>,
    /// The index does not look into this.
    pub summary: Vec<u8>,
}

pub struct Index<'s> {
    store: &'s Store,
    database: Connection,
}

impl Store {
    /// The number in the name changes with the schema.
    fn index_path(&self) -> PathBuf {
        self.state_dir().join("index/1.sqlite")
    }

    pub(super) fn changed_dir(&self) -> PathBuf {
        self.state_dir().join("index/changed")
    }

    /// Has the index check this log. Returns `false` if it cannot, as when there is no index yet.
    pub(crate) fn mark_changed(&self, id: &SessionId) -> bool {
        let marker = self.changed_dir().join(id.as_str());
        File::options().append(true).create(true).mode(0o600).open(marker).is_ok()
    }

    /// Runs `write`, which creates or appends to a session's log, and tells the index.
    ///
    /// After a log is created, the folder gets its earlier time back. The marker covers this log,
    /// and a new time would have all the others checked.
    pub(super) fn write_indexed<T>(&self, id: &SessionId, write: impl FnOnce() -> T) -> T {
        let is_new = !self.log_path(id).exists() && self.changed_dir().exists();
        let folder = is_new.then(|| File::open(self.dir()).ok()).flatten();
        let before =
            folder.and_then(|folder| Some((folder.metadata().ok()?.modified().ok()?, folder)));
        let written = write();
        if self.mark_changed(id)
            && let Some((time, folder)) = before
        {
            // If this fails, the index only has more to check.
            let _ = folder.set_modified(time);
        }
        written
    }

    /// Removes the index, which names the folders of every session. The next use builds it again.
    pub(crate) fn drop_index(&self) {
        let _ = fs::remove_file(self.index_path());
    }

    /// Puts a question to the index. `None` if the store is too small for one, or it does not work.
    pub(super) fn ask_index<T>(&self, question: impl FnOnce(&Index<'_>) -> Result<T>) -> Option<T> {
        if !self.index_path().exists() {
            self.entries().ok()?.nth(FEW)?;
        }
        let answer = Index::open(self).and_then(|index| question(&index));
        let code =
            |error: &anyhow::Error| error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code();
        if let Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) =
            answer.as_ref().err().and_then(code)
        {
            self.drop_index();
        }
        answer.ok()
    }
}

impl<'s> Index<'s> {
    fn open(store: &'s Store) -> Result<Self> {
        create_private_dir(&store.changed_dir())?;
        // SQLite would create it readable by everyone.
        open_private(&store.index_path(), File::options().append(true))?;
        let database = Connection::open(store.index_path())?;
        database.busy_timeout(Duration::from_secs(2))?;
        database.execute_batch("PRAGMA synchronous = OFF; BEGIN IMMEDIATE")?;
        database.execute_batch(SCHEMA)?;
        let index = Index { store, database };
        index.update()?;
        index.database.execute_batch("COMMIT")?;
        Ok(index)
    }

    fn update(&self) -> Result<()> {
        let (store, stamp) = (self.store, folder_stamp(self.store.dir())?);
        let current = "SELECT 1 FROM checked WHERE folder_stamp = ?1 AND ?2 - at BETWEEN 0 AND ?3";
        let values = params![stamp, now(), CHECK_ALL_EVERY];
        let is_current = self.database.query_row(current, values, |_| Ok(())).optional()?.is_some();
        let marked = sessions_in(&store.changed_dir());
        if is_current && marked.len() <= FEW {
            let newest = self.newest(ALWAYS_CHECKED)?.into_iter().map(|log| log.id);
            for id in marked.into_iter().chain(store.marked_live()).chain(newest) {
                let known = self.logs("WHERE id = ?1", [id.as_str()])?;
                if let Some(log) = store.log(&id).filter(|log| !known.contains(log)) {
                    self.put(&[log])?;
                }
            }
            return Ok(());
        }
        // The markers go first, so that an append from now on leaves a new one.
        marked.iter().for_each(|id| drop(fs::remove_file(store.changed_dir().join(id.as_str()))));
        let mut gone: HashMap<_, _> =
            self.logs("", [])?.into_iter().map(|log| (log.id.clone(), log)).collect();
        let mut changed = store.logs()?;
        changed.retain(|log| gone.remove(&log.id).as_ref() != Some(log));
        self.put(&changed)?;
        for id in gone.keys() {
            self.run("DELETE FROM logs WHERE id = ?1", [id.as_str()])?;
            self.run("DELETE FROM folders WHERE id = ?1", [id.as_str()])?;
            self.run("DELETE FROM summaries WHERE id = ?1", [id.as_str()])?;
        }
        self.run("DELETE FROM checked", [])?;
        self.run("INSERT INTO checked VALUES (?1, ?2)", params![now(), stamp])
    }

    fn put(&self, logs: &[Log]) -> Result<()> {
        let mut resolved = HashMap::default();
        logs.iter().try_for_each(|Log { id, modified, size }| {
            let cwd = read::origin(&self.store.log_path(id)).map(|(cwd, _)| {
                let real = |cwd: &String| resolve(Path::new(cwd)).to_string_lossy().into_owned();
                String::clone(resolved.entry(cwd).or_insert_with_key(real))
            });
            let row = params![id.as_str(), modified, size.cast_signed(), cwd];
            self.run("INSERT OR REPLACE INTO logs VALUES (?1, ?2, ?3, ?4, 0)", row)
        })
    }

    /// Newest first.
    pub fn newest(&self, count: usize) -> Result<Vec<Log>> {
        self.logs("ORDER BY modified DESC, id LIMIT ?1", [count as i64])
    }

    /// The directories below `root` in which sessions started.
    pub fn start_dirs_below(&self, root: &str) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT cwd FROM logs WHERE cwd > ?1 AND cwd < ?2";
        let mut select = self.database.prepare(sql)?;
        Ok(select.query_map(below(root), |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The newest sessions that started in this very directory.
    pub fn started_in(&self, dir: &str) -> Result<Vec<Log>> {
        self.logs("WHERE cwd = ?1 ORDER BY modified DESC LIMIT ?2", params![dir, FEW as i64])
    }

    /// Stores `contents_of` each log that has changed since this was last done.
    pub fn read_contents(&self, contents_of: impl Fn(&SessionId) -> Contents + Sync) -> Result<()> {
        // In batches, so that no lock is held while logs are read.
        for logs in self.logs("WHERE read = 0", [])?.chunks(1000) {
            let found: Vec<_> = logs.par_iter().map(|log| contents_of(&log.id)).collect();
            self.database.execute_batch("BEGIN IMMEDIATE")?;
            for (Log { id, modified, size }, contents) in logs.iter().zip(found) {
                let row = params![id.as_str(), modified, size.cast_signed(), contents.summary];
                self.run("INSERT OR REPLACE INTO summaries VALUES (?1, ?2, ?3, ?4)", row)?;
                for folder in contents.folders {
                    self.run(
                        "INSERT OR IGNORE INTO folders VALUES (?1, ?2)",
                        [id.as_str(), &folder],
                    )?;
                }
                let done = "UPDATE logs SET read = 1 WHERE id = ?1 AND modified = ?2 AND size = ?3";
                self.run(done, params![id.as_str(), modified, size.cast_signed()])?;
            }
            self.database.execute_batch("COMMIT")?;
        }
        Ok(())
    }

    /// Calls `take` with the position and summary of each of `logs` that has not changed since.
    pub fn summaries(&self, logs: &[Log], mut take: impl FnMut(usize, &[u8])) -> Result<()> {
        // One transaction, or each row would take and release the file's lock.
        let transaction = self.database.unchecked_transaction()?;
        let sql = "SELECT summary FROM summaries WHERE id = ?1 AND modified = ?2 AND size = ?3";
        let mut select = transaction.prepare(sql)?;
        for (nth, Log { id, modified, size }) in logs.iter().enumerate() {
            let mut rows = select.query(params![id.as_str(), modified, size.cast_signed()])?;
            if let Some(row) = rows.next()? {
                take(nth, row.get_ref(0)?.as_blob()?);
            }
        }
        Ok(())
    }

    /// The logs with a stored folder that is `dir`, is below it, or is above it.
    pub fn near(&self, dir: &Path) -> Result<Vec<Log>> {
        let having = |test| format!("WHERE id IN (SELECT id FROM folders WHERE {test})");
        let mut logs =
            self.logs(&having("folder > ?1 AND folder < ?2"), below(&dir.to_string_lossy()))?;
        for above in dir.ancestors() {
            logs.extend(self.logs(&having("folder = ?1"), [above.to_string_lossy()])?);
        }
        Ok(logs)
    }

    /// The logs with a folder behind [`FOLLOW_RENAME`] that is gone.
    pub fn of_lost_folders(&self) -> Result<Vec<Log>> {
        let sql = "SELECT DISTINCT folder FROM folders WHERE folder > ?1 AND folder < ?2";
        let (mut select, mut logs) = (self.database.prepare(sql)?, Vec::new());
        for folder in select.query_map(below(FOLLOW_RENAME), |row| row.get::<_, String>(0))? {
            let folder = folder?;
            if !Path::new(&folder[FOLLOW_RENAME.len()..]).exists() {
                logs.extend(
                    self.logs("WHERE id IN (SELECT id FROM folders WHERE folder = ?1)", [folder])?,
                );
            }
        }
        Ok(logs)
    }

    fn logs(&self, clauses: &str, values: impl Params) -> Result<Vec<Log>> {
        let sql = format!("SELECT id, modified, size FROM logs {clauses}");
        let mut select = self.database.prepare_cached(&sql)?;
        let logs = select.query_and_then(values, |row| {
            let id = SessionId::try_from(row.get::<_, String>(0)?).map_err(anyhow::Error::msg)?;
            Ok(Log { id, modified: row.get(1)?, size: row.get::<_, i64>(2)?.cast_unsigned() })
        });
        logs?.collect()
    }

    fn run(&self, sql: &str, values: impl Params) -> Result<()> {
        Ok(self.database.prepare_cached(sql)?.execute(values).map(drop)?)
    }
}

/// The bounds between which every path below `dir` sorts: `0` is the character after `/`.
fn below(dir: &str) -> [String; 2] {
    ['/', '0'].map(|next| format!("{}{next}", dir.trim_end_matches('/')))
}

/// Changes whenever a file is created, removed or renamed in the folder. It is `None`, which in SQL
/// equals nothing, while the last change is so recent that the next could get the same time.
fn folder_stamp(dir: &Path) -> Result<Option<String>> {
    let folder = dir.metadata()?;
    let (seconds, nanoseconds) = (folder.mtime(), folder.mtime_nsec());
    let clock_tick = if nanoseconds == 0 { 2000 } else { 20 };
    let age = now() - (seconds * 1000 + nanoseconds / 1_000_000);
    Ok((age.abs() > clock_tick).then(|| format!("{} {seconds} {nanoseconds}", folder.ino())))
}
