//! A session's counts and latest skill. A status line asks again and again, mostly with no news.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Review;
use super::rulebook::{FileStamp, stamp};
use crate::event::{Millis, SessionId};
use crate::store::Store;
use crate::timeline::Counts;

/// A log shorter than this is read in less time than it takes to keep the answer.
const WORTH_KEEPING: u64 = 64 * 1024;

#[derive(Serialize, Deserialize)]
pub struct Glance {
    pub counts: Counts,
    /// Empty if no skill has run.
    pub latest: String,
    /// The version and the idle time that it was made with.
    made_with: (String, Millis),
    /// The log and the rules files, as they were before they were read.
    made_from: Vec<(PathBuf, FileStamp)>,
}

impl Glance {
    pub fn of(store: &Store, id: &SessionId, idle: Millis) -> Result<Self> {
        let (log, made_with) = (store.log_path(id), (env!("CARGO_PKG_VERSION").to_owned(), idle));
        let holds = |kept: &Glance| {
            kept.made_with == made_with
                && kept.made_from.first().is_some_and(|(file, _)| *file == log)
                && kept.made_from.iter().all(|(file, then)| stamp(file) == *then)
        };
        if let Some(kept) = store.recall(&Store::glance_memo(id)).filter(holds) {
            return Ok(kept);
        }
        let before = stamp(&log);
        let review = Review::load(store, id.clone(), idle)?;
        let latest = review.timeline.runs().iter().rfind(|run| run.name.is_some());
        let glance = Glance {
            counts: review.audit().counts(),
            latest: latest.map(|run| review.timeline[run.name].to_owned()).unwrap_or_default(),
            made_with,
            made_from: [(log, before)].into_iter().chain(review.rulebook.files()).collect(),
        };
        if before.is_some_and(|(_, size, ..)| size >= WORTH_KEEPING) {
            store.memorise(&Store::glance_memo(id), &glance);
        }
        Ok(glance)
    }
}
