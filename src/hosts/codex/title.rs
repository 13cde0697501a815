//! A session's title, from the index to which Codex appends each name that a thread gets.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use serde::Deserialize;

use super::home;
use crate::hosts::shared::lines;
use crate::settings::Settings;
use crate::store::files::{FileStamp, stamp};

#[derive(Deserialize)]
struct Named {
    id: String,
    thread_name: String,
}

fn index(settings: &Settings) -> PathBuf {
    home(settings).join("session_index.jsonl")
}

/// For a hook, which reads only the end of the index: a name that is news is there.
pub fn recent(session: &str, settings: &Settings) -> Option<String> {
    let mut rows = 0..100;
    lines::backwards(&index(settings), |_, row| match serde_json::from_slice::<Named>(row) {
        Ok(named) if named.id == session => ControlFlow::Break(Some(named.thread_name)),
        _ => rows.next().map_or(ControlFlow::Break(None), |_| ControlFlow::Continue(())),
    })?
}

/// For a scan, which asks for every session. The index is read once.
pub fn of(session: &str, settings: &Settings) -> Option<String> {
    static READ: Mutex<Option<(FileStamp, HashMap<String, String>)>> = Mutex::new(None);
    let (index, mut read) = (index(settings), READ.lock().unwrap_or_else(PoisonError::into_inner));
    let now = stamp(&index);
    read.take_if(|(then, _)| *then != now);
    let (_, titles) = read.get_or_insert_with(|| {
        let mut titles = HashMap::default();
        // Without the index, sessions only lack their titles.
        let _ = lines::each(&index, |row| {
            titles.extend(serde_json::from_slice(row).map(|it: Named| (it.id, it.thread_name)));
            true
        });
        (now, titles)
    });
    titles.get(session).cloned()
}
