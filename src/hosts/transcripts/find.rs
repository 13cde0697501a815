//! Finds transcripts, and which of them belong to one session.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashMap;
use indexmap::IndexMap;
use jiff::Timestamp;
use rayon::prelude::*;

use super::{Format, codex, lines, time};
use crate::error::hinted;
use crate::event::Millis;
use crate::hosts;
use crate::settings::Settings;
use crate::store::modified;

/// Deeper than any host nests its files; it also ends a loop of symlinks.
const DEEPEST: usize = 8;

#[derive(Debug)]
pub struct Transcript {
    pub path: PathBuf,
    pub format: Format,
    pub size: u64,
    pub modified: Millis,
    /// Changes whenever the content does.
    pub version: [i64; 3],
    /// When the file was made, as far as can be told.
    born: Millis,
}

impl Transcript {
    fn new(path: PathBuf, format: Format, file: &Metadata) -> Self {
        let born = file.created().ok().and_then(|time| Timestamp::try_from(time).ok());
        let (size, mut latest) = (file.len(), modified(file));
        let born = born.map_or(latest, |born| born.as_millisecond().min(latest));
        let mut version = [size.cast_signed(), file.mtime(), file.mtime_nsec()];
        if format == Format::OpencodeDatabase
            && let Ok(ahead) = fs::metadata(path.with_extension("db-wal"))
            && ahead.len() > 0
        {
            // SQLite's newest rows are in its write-ahead log.
            latest = latest.max(modified(&ahead));
            version = [version[0] + ahead.len().cast_signed(), latest, ahead.mtime_nsec()];
        }
        Transcript { path, format, size, modified: latest, version, born }
    }

    /// When it begins, and the session that its first row puts it in.
    fn opening(&self) -> (Millis, Option<String>) {
        // A file that cannot be opened is reported when it is read.
        let head = lines::head(&self.path).unwrap_or_default();
        let parent = (self.format == Format::Codex).then(|| codex::session_in(&head)).flatten();
        let first = lines::first(&head, "\"timestamp\"").and_then(time);
        (first.unwrap_or(self.born), parent.map(Into::into))
    }

    /// The session or thread that its path names.
    fn name(&self) -> &str {
        match self.format {
            Format::Claude => claude_session(&self.path),
            Format::Codex => codex::thread_of(stem(&self.path)),
            _ => self.path.to_str().unwrap_or_default(),
        }
    }
}

/// `<session>.jsonl`, or `<session>/subagents/agent-<id>.jsonl`.
pub fn claude_session(path: &Path) -> &str {
    let agents = path.ancestors().take(4).find(|dir| dir.ends_with("subagents"));
    stem(agents.and_then(Path::parent).unwrap_or(path))
}

pub fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default().trim_end_matches(".jsonl")
}

/// Every transcript in the hosts' usual places. A folder that cannot be listed is a problem.
pub fn find(settings: &Settings, problems: &mut Vec<(PathBuf, String)>) -> Vec<Transcript> {
    let codex = hosts::codex::home(settings);
    let projects = settings.path_var("CC_PROJECTS_DIR");
    if let Some(missing) = projects.as_ref().filter(|dir| !dir.exists()) {
        problems.push((missing.clone(), "CC_PROJECTS_DIR names no folder".into()));
    }
    let projects = projects.unwrap_or_else(|| hosts::claude::home(settings).join("projects"));
    let mut walk = Walk { found: Vec::new(), problems };
    for (dir, format, depth) in [
        (projects, Format::Claude, DEEPEST),
        (codex.join("sessions"), Format::Codex, DEEPEST),
        (codex.join("archived_sessions"), Format::Codex, DEEPEST),
        (settings.data_home().join("opencode"), Format::OpencodeDatabase, 0),
        (settings.home.join(".cc-skill-trace"), Format::Tracker, 0),
    ] {
        walk.folder(&dir, format, depth);
    }
    walk.found
}

struct Walk<'w> {
    found: Vec<Transcript>,
    problems: &'w mut Vec<(PathBuf, String)>,
}

impl Walk<'_> {
    fn folder(&mut self, dir: &Path, format: Format, depth: usize) {
        let Some(entries) = self.unless_failed(dir, fs::read_dir(dir)) else { return };
        for entry in entries.flatten() {
            let (path, kind) = (entry.path(), entry.file_type());
            let linked = kind.as_ref().is_ok_and(|kind| kind.is_symlink());
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let wanted = match format {
                Format::Claude => name.ends_with(".jsonl"),
                Format::Codex => name.ends_with(".jsonl") || name.ends_with(".jsonl.zst"),
                Format::Tracker => name == "events.jsonl",
                _ => name.starts_with("opencode") && name.ends_with(".db"),
            };
            if wanted {
                let file = if linked { fs::metadata(&path) } else { entry.metadata() };
                if let Some(file) = self.unless_failed(&path, file) {
                    self.found.push(Transcript::new(path, format, &file));
                }
            } else if depth > 0
                && name != "tool-results"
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
pub fn named(path: &Path, problems: &mut Vec<(PathBuf, String)>) -> Result<Vec<Transcript>> {
    let context = || format!("cannot read {}", path.display());
    let path = std::path::absolute(path).with_context(context)?;
    let head = lines::head(&path).with_context(context)?;
    let has = |key: &str| head.contains(&format!("\"{key}\""));
    let start = head.trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}{".contains(c));
    let format = match () {
        () if head.starts_with("SQLite format 3") => Format::OpencodeDatabase,
        () if start.starts_with("\"info\"") || start.starts_with("\"messages\"") => {
            Format::OpencodeExport
        }
        () if has("session_meta") || has("record_type") => Format::Codex,
        () if path.file_name().is_some_and(|n| n.as_encoded_bytes().starts_with(b"rollout-")) => {
            Format::Codex
        }
        () if has("skillName") && !has("type") => Format::Tracker,
        () if has("type") || has("parentUuid") || head.is_empty() => Format::Claude,
        () => {
            return Err(hinted(
                format!("{} is not a transcript", path.display()),
                "give a Claude Code or Codex .jsonl file, or opencode's database or export",
            ));
        }
    };
    let agents = path.with_extension("").join("subagents");
    let file = fs::metadata(&path).with_context(context)?;
    let mut walk = Walk { found: vec![Transcript::new(path, format, &file)], problems };
    if format == Format::Claude && agents.is_dir() {
        walk.folder(&agents, format, DEEPEST);
    }
    Ok(walk.found)
}

/// The `changed` transcripts, each with the other files of its session, oldest session first.
///
/// A fork copies its parent's rows with their times, so the file's own age breaks the tie.
/// Another tracker's records come last: they know the least.
pub fn families<'t>(changed: &[&'t Transcript], all: &'t [Transcript]) -> Vec<Vec<&'t Transcript>> {
    let mut by_name: HashMap<&str, Vec<&Transcript>> = HashMap::default();
    for transcript in all {
        by_name.entry(transcript.name()).or_default().push(transcript);
    }
    let mut families: IndexMap<String, (Millis, Vec<&Transcript>)> = IndexMap::new();
    let heads: Vec<_> = changed.par_iter().map(|transcript| transcript.opening()).collect();
    for (transcript, (first, parent)) in changed.iter().zip(&heads) {
        let own = transcript.name();
        let name = parent.as_deref().unwrap_or(own);
        let (began, family) = families.entry(name.into()).or_insert((Millis::MAX, Vec::new()));
        *began = (*began).min(*first);
        for name in [name, own] {
            family.extend(by_name.remove(name).unwrap_or_default());
        }
    }
    let mut families: Vec<_> = families.into_values().filter(|(_, f)| !f.is_empty()).collect();
    for (_, family) in &mut families {
        family.sort_by_cached_key(|file| (file.path.iter().count(), file.path.clone()));
    }
    families.sort_by_key(|(began, family)| {
        (family[0].format == Format::Tracker, *began, family[0].born, &family[0].path)
    });
    families.into_iter().map(|(_, family)| family).collect()
}
