//! The repository trail: each edit also goes to `.claude/audit.jsonl` in its project.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags, open, openat};
use serde::Serialize;

use crate::event::{Event, in_seconds};
use crate::rules::relative;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::files::append_lines;
use crate::store::rulebook;

#[derive(Serialize)]
struct Line<'l> {
    ts: jiff::Timestamp,
    tool: &'l str,
    file: &'l str,
    ok: bool,
}

fn root<'e>(event: &'e Event<'_>) -> &'e str {
    let worktree = event.what.place().map(|place| &place.worktree);
    worktree.filter(|worktree| !worktree.is_empty()).unwrap_or(&event.cwd)
}

pub fn extend(events: &[Event<'_>], settings: &Settings) -> Result<()> {
    for events in events.chunk_by(|a, b| root(a) == root(b)) {
        let mut lines = Vec::new();
        for event in events {
            let Some(edit) = event.what.edit().filter(|edit| !edit.scratch) else { continue };
            let Some(file) = relative(&edit.place.path, root(event)) else { continue };
            let line = Line { ts: in_seconds(event.at), tool: &edit.tool, file, ok: true };
            serde_json::to_writer(&mut lines, &line)?;
            lines.push(b'\n');
        }
        let root = Path::new(root(&events[0]));
        if lines.is_empty() || !root.join(".claude").is_dir() {
            continue;
        }
        if settings.trail
            || rulebook::load(root, Some(&Store::new(&settings.dir))).is_ok_and(|rules| rules.trail)
        {
            append(root, &lines)
                .with_context(|| format!("cannot extend the trail in {}", root.display()))?;
        }
    }
    Ok(())
}

/// Follows no link. A cloned repository could make the folder or the file one to anywhere.
fn append(root: &Path, lines: &[u8]) -> io::Result<()> {
    let careful = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let folder = open(root.join(".claude"), careful | OFlags::DIRECTORY, Mode::empty())?;
    let flags = careful | OFlags::RDWR | OFlags::APPEND | OFlags::CREATE;
    let file = File::from(openat(folder, "audit.jsonl", flags, Mode::RUSR | Mode::WUSR)?);
    let found = file.metadata()?;
    if !found.is_file() || found.nlink() > 1 {
        return Err(io::Error::other("audit.jsonl is not a file of its own"));
    }
    append_lines(&file, found.len(), lines)
}
