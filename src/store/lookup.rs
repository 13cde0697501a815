//! Finds logs through the index, or lists them all where there is none.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::{Contents, Log, MANY, Store};
use crate::event::SessionId;

impl Store {
    /// The newest logs of all projects, newest first.
    pub(crate) fn newest_logs(&self, count: usize) -> Result<Vec<Log>> {
        let mut logs = self.as_they_are(self.ask_index(|index| index.newest(count)))?;
        logs.truncate(count);
        Ok(logs)
    }

    /// At least the logs for which `contents_of` gives one of `dirs`, or a folder above or below it.
    /// The answers of `contents_of` are cached, so every caller must pass the same function.
    pub(crate) fn logs_near(
        &self,
        dirs: &[&Path],
        contents_of: impl Fn(&SessionId) -> Contents + Sync,
    ) -> Result<Vec<Log>> {
        self.as_they_are(self.ask_index(|index| {
            index.read_contents(contents_of)?;
            let near = dirs.iter().map(|dir| index.near(dir)).chain([index.of_lost_folders()]);
            Ok(near.collect::<Result<Vec<_>>>()?.concat())
        }))
    }

    /// Calls `take` with the position and summary of those `logs` for which the index has one.
    pub(crate) fn summaries(&self, logs: &[Log], take: impl FnMut(usize, &[u8])) {
        self.ask_index(|index| index.summaries(logs, take));
    }

    /// The logs that the index named, with their present time and size, newest first. Without an
    /// answer from the index, all logs.
    pub(super) fn as_they_are(&self, indexed: Option<Vec<Log>>) -> Result<Vec<Log>> {
        let Some(mut logs) = indexed else { return self.logs() };
        logs.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        logs.dedup_by(|a, b| a.id == b.id);
        let now = |log: &Log| self.log(&log.id);
        let mut logs: Vec<Log> = match logs.len() > MANY {
            true => logs.par_iter().filter_map(now).collect(),
            false => logs.iter().filter_map(now).collect(),
        };
        logs.sort_by_key(|log| Reverse(log.modified));
        Ok(logs)
    }
}
