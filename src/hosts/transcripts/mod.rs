//! Finds the transcripts of every host, groups them by session, and reads them.

#[cfg(test)]
mod tests;
mod windows;

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashMap;
use indexmap::IndexMap;
use jiff::Timestamp;
use rayon::prelude::*;

use super::shared::lines;
use super::shared::profile::Profile;
use super::shared::transcript::{Format, Skipped, time};
pub use super::shared::transcript::{PastStep, Reading};
use crate::error::hinted;
use crate::event::Millis;
use crate::settings::Settings;
use crate::store::modified;

/// Deeper than any host nests its files; it also ends a loop of symlinks.
const DEEPEST: usize = 8;

pub struct Transcript {
    pub path: PathBuf,
    pub format: &'static Format,
    pub size: u64,
    pub modified: Millis,
    /// Changes whenever the content does.
    pub version: [i64; 3],
    /// When the file was made, as far as can be told.
    created: Millis,
}

impl Transcript {
    fn new(path: PathBuf, format: &'static Format, file: &Metadata) -> Self {
        let created = file.created().ok().and_then(|time| Timestamp::try_from(time).ok());
        let (size, mut latest) = (file.len(), modified(file));
        let created = created.map_or(latest, |created| created.as_millisecond().min(latest));
        let mut version = [size.cast_signed(), file.mtime(), file.mtime_nsec()];
        if let Some(Ok(journal)) = (format.journal)(&path).map(fs::metadata)
            && journal.len() > 0
        {
            latest = latest.max(modified(&journal));
            version = [version[0] + journal.len().cast_signed(), latest, journal.mtime_nsec()];
        }
        Transcript { path, format, size, modified: latest, version, created }
    }

    /// The time of its first row, and the main session that this row names.
    fn start_and_parent(&self) -> (Millis, Option<String>) {
        // A file that cannot be opened is reported when it is read.
        let head = lines::head(&self.path).unwrap_or_default();
        let parent = (self.format.parent_in)(&head);
        let first = lines::first(&head, "\"timestamp\"").and_then(time);
        (first.unwrap_or(self.created), parent.map(Into::into))
    }

    fn session(&self) -> &str {
        (self.format.session_of)(&self.path)
    }
}

fn formats() -> impl Iterator<Item = &'static Format> {
    super::profiles().flat_map(|profile| profile.transcripts).copied()
}

/// Every transcript in the hosts' usual places. A folder that cannot be listed is a problem.
pub fn find(settings: &Settings, problems: &mut Vec<Skipped>) -> Vec<Transcript> {
    find_among(formats(), settings, problems)
}

/// The transcripts that this host itself writes, as far as they can be listed.
pub fn written_by(host: &Profile, settings: &Settings) -> Vec<Transcript> {
    let own = host.transcripts.iter().copied().filter(|format| !format.is_third_party);
    find_among(own, settings, &mut Vec::new())
}

fn find_among(
    formats: impl Iterator<Item = &'static Format>,
    settings: &Settings,
    problems: &mut Vec<Skipped>,
) -> Vec<Transcript> {
    let mut walk = Walk { found: Vec::new(), problems };
    for format in formats {
        for dir in (format.folders)(settings, walk.problems) {
            match fs::metadata(&dir) {
                Ok(file) if file.is_file() => walk.found.push(Transcript::new(dir, format, &file)),
                _ => walk.folder(&dir, format, DEEPEST),
            }
        }
    }
    walk.found
}

struct Walk<'w> {
    found: Vec<Transcript>,
    problems: &'w mut Vec<Skipped>,
}

impl Walk<'_> {
    fn folder(&mut self, dir: &Path, format: &'static Format, depth: usize) {
        let Some(entries) = self.unless_failed(dir, fs::read_dir(dir)) else { return };
        for entry in entries.flatten() {
            let (path, kind) = (entry.path(), entry.file_type());
            let linked = kind.as_ref().is_ok_and(|kind| kind.is_symlink());
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if (format.has_name)(&name) {
                let file = if linked { fs::metadata(&path) } else { entry.metadata() };
                if let Some(file) = self.unless_failed(&path, file) {
                    self.found.push(Transcript::new(path, format, &file));
                }
            } else if depth > 0
                && (format.enters)(&name)
                && (kind.is_ok_and(|kind| kind.is_dir()) || (linked && path.is_dir()))
            {
                self.folder(&path, format, depth - 1);
            }
        }
    }

    fn unless_failed<T>(&mut self, path: &Path, result: io::Result<T>) -> Option<T> {
        let note = |error: io::Error| {
            if error.kind() != ErrorKind::NotFound {
                self.problems.push((path.to_owned(), error.to_string()));
            }
        };
        result.map_err(note).ok()
    }
}

/// The transcript at `path`, of whichever host, with those of its subagents.
pub fn named(path: &Path, problems: &mut Vec<Skipped>) -> Result<Vec<Transcript>> {
    let context = || format!("cannot read {}", path.display());
    let path = std::path::absolute(path).with_context(context)?;
    let head = lines::head(&path).with_context(context)?;
    let candidates = formats().filter_map(|format| Some(((format.detect)(&path, &head)?, format)));
    let Some((_, format)) = candidates.min_by_key(|(confidence, _)| *confidence) else {
        return Err(hinted(
            format!("{} is not a transcript", path.display()),
            "give a session's .jsonl file, or opencode's database or export",
        ));
    };
    let agents = (format.subagent_folder)(&path);
    let file = fs::metadata(&path).with_context(context)?;
    let mut walk = Walk { found: vec![Transcript::new(path, format, &file)], problems };
    if let Some(agents) = agents.filter(|agents| agents.is_dir()) {
        walk.folder(&agents, format, DEEPEST);
    }
    Ok(walk.found)
}

/// The `changed` transcripts, each with the other files of its session, oldest session first.
///
/// A fork copies its parent's rows with their times, so the file's creation time breaks the tie.
/// Another logger's records come last, because they have the fewest details.
pub fn by_session<'t>(
    changed: &[&'t Transcript],
    all: &'t [Transcript],
) -> Vec<Vec<&'t Transcript>> {
    let mut by_name: HashMap<&str, Vec<&Transcript>> = HashMap::default();
    for transcript in all {
        by_name.entry(transcript.session()).or_default().push(transcript);
    }
    let mut groups: IndexMap<String, (Millis, Vec<&Transcript>)> = IndexMap::new();
    let heads: Vec<_> =
        changed.par_iter().map(|transcript| transcript.start_and_parent()).collect();
    for (transcript, (first, parent)) in changed.iter().zip(&heads) {
        let own = transcript.session();
        let name = parent.as_deref().unwrap_or(own);
        let (began, group) = groups.entry(name.into()).or_insert((Millis::MAX, Vec::new()));
        *began = (*began).min(*first);
        for name in [name, own] {
            group.extend(by_name.remove(name).unwrap_or_default());
        }
    }
    let mut groups: Vec<_> = groups.into_values().filter(|(_, f)| !f.is_empty()).collect();
    for (_, group) in &mut groups {
        group.sort_by_cached_key(|file| (file.path.iter().count(), file.path.clone()));
    }
    groups.sort_by_key(|(began, group)| {
        (group[0].format.is_third_party, *began, group[0].created, &group[0].path)
    });
    groups.into_iter().map(|(_, group)| group).collect()
}

/// Reads one of the groups that [`by_session`] makes.
pub fn read(group: &[&Transcript], settings: &Settings) -> Reading {
    let mut reading = Reading::default();
    for files in group.chunk_by(|a, b| std::ptr::eq(a.format, b.format)) {
        let paths: Vec<&Path> = files.iter().map(|file| &*file.path).collect();
        (files[0].format.read)(&paths, settings, &mut reading);
    }
    reading.steps.iter_mut().for_each(|past| windows::translate(&mut past.step));
    reading.steps.sort_by_key(|past| past.at);
    reading
}
