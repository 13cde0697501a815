//! Copilot's transcripts: one `events.jsonl` for each session, with its subagents' rows in it.

pub mod diffs;
pub mod reader;
pub mod recent;
mod row;

use std::hash::BuildHasher;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use super::home;
use crate::event::SessionId;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::{Confidence, Format, has_key};
use crate::settings::Settings;
use crate::store::files::open_to_read;
use reader::Reader;

pub const FOLDER: &str = "session-state";
const NAME: &str = "events.jsonl";

pub static FORMAT: Format = Format {
    folders: |settings, _| vec![home(settings).join(FOLDER)],
    // Those are the folders within a session's own.
    enters: |name| !matches!(name, "files" | "checkpoints" | "research" | "rewind-file-snapshots"),
    has_name: |name| name == NAME,
    detect: |_, head| {
        (has_key(head, "session.start") && has_key(head, "copilotVersion"))
            .then_some(Confidence::Certain)
    },
    read: |files, settings, reading| {
        reading.each(files, |path, steps| {
            let mut reader = Reader::new(path, settings);
            let damaged = lines::each(path, |row| reader.take(row))?;
            steps.append(&mut reader.steps);
            Ok(damaged)
        });
    },
    ..Format::DEFAULT
};

pub fn file(session: &SessionId, settings: &Settings) -> PathBuf {
    home(settings).join(FOLDER).join(session.as_str()).join(NAME)
}

/// A row, by where it starts and a digest of it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place(u64, u32);

/// Visits the complete rows after `last`, or all, and returns the last one's place. Returns `None`
/// if the file cannot be read, or no longer has that row there.
pub fn read_after(
    file: &Path,
    last: Option<Place>,
    mut visit: impl FnMut(&[u8]),
) -> Option<Option<Place>> {
    let (mut file, _) = open_to_read(file).ok()?;
    let mut start = file.seek(SeekFrom::Start(last.map_or(0, |Place(start, _)| start))).ok()?;
    let (mut file, mut row, mut place) = (BufReader::new(file), Vec::new(), None);
    while file.read_until(b'\n', &mut row).is_ok() && row.ends_with(b"\n") {
        let here = Some(Place(start, FixedState::default().hash_one(&row) as u32));
        if place.is_some() || last.is_none() {
            visit(&row);
        } else if here != last {
            return None;
        }
        (place, start) = (here, start + row.len() as u64);
        row.clear();
    }
    (place.is_some() || last.is_none()).then_some(place)
}
