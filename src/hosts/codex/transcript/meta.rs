//! What a rollout's name and first row say about its thread, and where another rollout is.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::peek;
use crate::action::Started;
use crate::event::Millis;
use crate::hosts::codex::home;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::stem;
use crate::settings::Settings;
use crate::store::files::paths_in;

const UUID_LENGTH: usize = 36;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Meta {
    pub id: Option<String>,
    session_id: Option<String>,
    /// The thread whose context this one started with.
    pub forked_from_id: Option<String>,
    /// Where the rows are that came before this file's.
    pub history_base: Option<Base>,
    /// A subagent's file starts with a copy of its parent's rows. Its own rows start here.
    pub subagent_history_start_ordinal: Option<u64>,
    /// Older rollouts lack this. There, a fork's file starts with a copy of its parent's rows.
    history_mode: Option<String>,
    pub git: Value,
    source: Value,
    /// Whether an agent started this thread with its tool for that.
    #[serde(skip)]
    pub is_spawned: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Base {
    /// Despite its name in the row, this is a [`file_id`].
    #[serde(rename = "thread_id")]
    pub file: String,
    #[serde(rename = "end_ordinal_exclusive")]
    pub end: u64,
}

impl Meta {
    pub fn of_file(path: &Path) -> Option<Meta> {
        Meta::of_row(&lines::text(&lines::first_row(path).ok()?))
    }

    pub fn of_row(row: &str) -> Option<Meta> {
        #[derive(Deserialize)]
        struct Row {
            payload: Meta,
        }
        // In the oldest rollouts, the row has nothing around it.
        let wrapped = serde_json::from_str(row).map(|row: Row| row.payload);
        let meta: Meta = wrapped.or_else(|_| serde_json::from_str(row)).ok()?;
        Some(Meta { is_spawned: meta.spawn().is_object(), ..meta })
    }

    fn spawn(&self) -> &Value {
        &self.source["subagent"]["thread_spawn"]
    }

    fn parent(&self) -> Option<&str> {
        self.spawn()["parent_thread_id"].as_str()
    }

    /// The main thread's id.
    pub fn session(&self) -> Option<&str> {
        self.session_id.as_deref().or(self.parent()).or(self.id.as_deref())
    }

    pub fn agent(&self) -> Option<&str> {
        self.id.as_deref().filter(|&id| Some(id) != self.session())
    }

    /// Whether the file may start with copied rows, and does not say where they end.
    pub fn has_unmarked_copy(&self) -> bool {
        self.forked_from_id.is_some()
            && self.history_mode.as_deref() != Some("paginated")
            && self.history_base.is_none()
            && self.subagent_history_start_ordinal.is_none()
    }

    pub fn started(&self) -> Started {
        let text = |key: &str| self.spawn()[key].as_str();
        let task = text("agent_path").and_then(|path| path.rsplit('/').next());
        Started {
            parent: self.parent().filter(|&id| Some(id) != self.session()).map(Into::into),
            description: task.or(text("agent_role")).or(text("agent_nickname")).map(Into::into),
            skill: None,
            inherits: self.forked_from_id.is_some(),
        }
    }
}

/// The thread's id in a name `rollout-TIME-THREAD`, or `rollout-TIME-THREAD_FILE` after a rewind.
pub fn thread_of(path: &Path) -> &str {
    let first = stem(path).rsplit_once('_').filter(|(_, file)| file.len() == UUID_LENGTH);
    last_id(first.map_or(stem(path), |(first, _)| first))
}

/// The id that ends a rollout's name. For a thread's first file, that is the thread's id.
pub fn file_id(path: &Path) -> &str {
    last_id(stem(path))
}

fn last_id(name: &str) -> &str {
    name.len().checked_sub(UUID_LENGTH).and_then(|start| name.get(start..)).unwrap_or(name)
}

/// Whether the rollout reports each command as an item. Those whose rows have ordinals do.
pub fn has_items(path: &Path) -> bool {
    lines::head(path).is_ok_and(|head| peek::ordinal(head.as_bytes()).is_some())
}

/// The rollout with this [`file_id`]: beside `near`, in the folder of its day, or in the archive.
pub fn locate(id: &str, near: &Path, settings: &Settings) -> Option<PathBuf> {
    let days = made(id).map(|made| folders(made, made, settings));
    let folders = near.parent().map(Path::to_owned).into_iter().chain(days.into_iter().flatten());
    folders.flat_map(paths_in).find(|file| file_id(file) == id)
}

/// The files that a thread had by this time.
pub fn files_of(thread: &str, until: Millis, settings: &Settings) -> Vec<PathBuf> {
    let folders = folders(made(thread).unwrap_or(until).min(until), until, settings);
    folders.flat_map(paths_in).filter(|file| thread_of(file) == thread).collect()
}

/// Codex's ids hold the time at which they were made.
fn made(id: &str) -> Option<Millis> {
    let (seconds, _) = Uuid::try_parse(id).ok()?.get_timestamp()?.to_unix();
    Millis::try_from(seconds).ok()?.checked_mul(1000)
}

/// Where a rollout can be that was made in this period. A folder is named for the local date,
/// which may be a day off.
fn folders(from: Millis, until: Millis, settings: &Settings) -> impl Iterator<Item = PathBuf> {
    const DAY: Millis = 24 * 60 * 60 * 1000;
    const MOST_DAYS: usize = 1000;
    let (home, last) = (home(settings), until.saturating_add(2 * DAY));
    let days = (from.saturating_sub(DAY)..last).step_by(DAY as usize).take(MOST_DAYS);
    let days = days.filter_map(|day| Timestamp::from_millisecond(day).ok());
    let names = days.map(|day| day.strftime("sessions/%Y/%m/%d").to_string());
    names.chain(["archived_sessions".into()]).map(move |name| home.join(name))
}
