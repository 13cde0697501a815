//! What edits changed. It is read from the host's transcript or from git when the user asks, and
//! never stored.

use std::path::Path;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::event::{Event, Millis, SessionId};
use crate::host::Host;
use crate::hosts;
use crate::project::Project;
use crate::render::diff::Diff;
use crate::settings::Settings;
use crate::store::{Follower, Store};
use crate::text::Text;
use crate::timeline::{Entry, Timeline};

/// A change that a command made is noticed when the command ends, which may be after it has
/// committed the change.
const NOTICED_WITHIN: Millis = 60_000;

const UNDONE: &str = "Discarded: a rewind undid this edit.";
const GONE: &str = "Discarded or overwritten: the file no longer has this change.";
const FROM_GIT: &str = "The agent's transcript has no diff for this. Below is git's, of all changes to the file since.";
const UNCHANGED: &str = "Discarded: the file is as it was before the edit.";
const ELSEWHERE: &str = "The file is as it was before the edit, but these later commits change it.";

/// The diffs of the edits whose serials are `wanted`, in time order. Where the host has none, a
/// file gets git's diff, once.
pub fn of_edits(
    session: &SessionId,
    wanted: impl Fn(u32) -> bool,
    settings: &Settings,
) -> Result<Vec<Diff>> {
    let (timeline, events) = read_edits(session, wanted, settings)?;
    let mut by_host: IndexMap<Option<Host>, (Vec<u32>, Vec<Event<'_>>)> = IndexMap::new();
    for (serial, event) in events {
        let (serials, events) = by_host.entry(Host::named(&event.host)).or_default();
        serials.push(serial);
        events.push(event);
    }
    let mut found: HashMap<u32, Option<String>> = HashMap::default();
    for (host, (serials, events)) in by_host {
        let diffs = host.map(|host| hosts::diffs(host, session, &events, settings));
        found.extend(serials.into_iter().zip(diffs.unwrap_or_else(|| vec![None; events.len()])));
    }
    let (mut diffs, mut asked_git) = (Vec::new(), HashSet::default());
    for entry in timeline.entries() {
        let (Some(edit), Some(own)) = (entry.edit(), found.remove(&entry.serial)) else { continue };
        let path = Path::new(timeline.cwd()).join(&timeline[edit.place.path]);
        let name = timeline.short_path(&edit.place).to_owned();
        let mut diff = match own {
            Some(text) => {
                let is_here = Path::new(timeline.folder(edit.place.worktree)).is_dir();
                let is_gone = !entry.undone && is_here && is_gone(&text, &path);
                Diff { name, notes: Vec::from_iter(is_gone.then_some(GONE)), text }
            }
            None if asked_git.insert(edit.place.path) => {
                let mut diff = Diff { name, ..of_file(&path, began(entry))? };
                diff.notes.splice(..0, (!diff.text.is_empty()).then_some(FROM_GIT));
                diff
            }
            None => continue,
        };
        diff.notes.splice(..0, entry.undone.then_some(UNDONE));
        diffs.push(diff);
    }
    Ok(diffs)
}

/// The time from which git's history can hold an edit.
pub fn began(entry: &Entry) -> Millis {
    entry.at - if entry.edit().is_some_and(|edit| edit.is_inferred()) { NOTICED_WITHIN } else { 0 }
}

/// A timeline leaves out the ids of edits, and the hosts need those. So this reads the log again.
fn read_edits(
    session: &SessionId,
    wanted: impl Fn(u32) -> bool,
    settings: &Settings,
) -> Result<(Timeline, Vec<(u32, Event<'static>)>)> {
    let (mut timeline, mut events) = (Timeline::new(settings.idle), Vec::new());
    Follower::new(Store::new(&settings.dir).log_path(session)).advance(|event| {
        let serial = timeline.entries().len();
        timeline.push(event);
        if timeline.entries().len() > serial && event.what.edit().is_some() && wanted(serial as u32)
        {
            events.push((serial as u32, owned(event)));
        }
    })?;
    timeline.settle();
    Ok((timeline, events))
}

fn owned(event: &Event<'_>) -> Event<'static> {
    let mut own = |text: &Text<'_>| text.clone().into_owned();
    let [cwd, host, agent, turn, id] =
        [&event.cwd, &event.host, &event.agent, &event.turn, &event.id].map(own);
    Event { at: event.at, cwd, host, agent, turn, id, ..Event::new(event.what.map(&mut own)) }
}

fn is_gone(diff: &str, file: &Path) -> bool {
    // Reading anything but a plain file, such as a FIFO, could block.
    let content = if file.is_file() { std::fs::read(file).ok() } else { Some(Vec::new()) };
    content.is_some_and(|content| lacks(&String::from_utf8_lossy(&content), diff))
}

/// Whether `content` has none of the lines that `diff` added. If it added none, whether all those
/// that it removed are back in their place. Lines such as `}` tell nothing, and are left out.
fn lacks(content: &str, diff: &str) -> bool {
    let tells = |line: &&str| line.contains(char::is_alphanumeric);
    let signed = |signs: &[char]| -> Vec<&str> {
        diff.lines()
            .filter_map(|line| line.strip_prefix(signs))
            .map(str::trim)
            .filter(tells)
            .collect()
    };
    let now: Vec<&str> = content.lines().map(str::trim).filter(tells).collect();
    let has = |lines: &[&str]| !lines.is_empty() && now.windows(lines.len()).any(|it| it == lines);
    let before = signed(&[' ', '-']);
    let (old, present): (HashSet<&str>, HashSet<&str>) =
        (before.iter().copied().collect(), now.iter().copied().collect());
    let mut added = signed(&['+']);
    added.retain(|line| !old.contains(line));
    if added.is_empty() {
        has(&before) && before.len() > signed(&[' ', '+']).len()
    } else {
        !added.iter().any(|line| present.contains(line))
    }
}

/// Git's diff of all changes to a file since a time, committed or not.
pub fn of_file(file: &Path, since: Millis) -> Result<Diff> {
    let project = Project::of(file.parent().unwrap_or(Path::new("/")));
    let name = file.strip_prefix(&project.root).unwrap_or(file).to_string_lossy().into_owned();
    let diff = |note: Option<&'static str>, text: String| Diff {
        name: name.clone(),
        notes: Vec::from_iter(note),
        text,
    };
    if !project.root.is_dir() {
        return Ok(diff(Some("Its folder is gone, so git has no diff of it."), String::new()));
    }
    let git = project.git();
    let run = |args: &[&str]| -> Result<String> {
        let output = git.run(args).context("cannot run git")?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let time = format!("@{} +0000", since / 1000);
    let base = git.text(&["rev-list", "-1", "--first-parent", &format!("--before={time}"), "HEAD"]);
    let empty_tree = || git.text(&["hash-object", "-t", "tree", "/dev/null"]);
    let from = base.clone().or_else(empty_tree).unwrap_or_default();
    let changes = run(&["diff", "--no-color", &from, "--", &name])?;
    if !changes.is_empty() {
        return Ok(diff(None, changes));
    }
    if file.is_file() && run(&["ls-files", "--", &name])?.is_empty() {
        return Ok(diff(
            None,
            run(&["diff", "--no-color", "--no-index", "--", "/dev/null", &name])?,
        ));
    }
    let (since, older) = (format!("--since={time}"), base.map(|base| format!("^{base}")));
    let mut log = vec!["log", "--no-color", "--patch", "--branches", &since];
    log.extend(older.as_deref().into_iter().chain(["--", &name]));
    let commits = run(&log)?;
    Ok(diff(Some(if commits.is_empty() { UNCHANGED } else { ELSEWHERE }), commits))
}

#[test]
fn a_change_is_gone_only_if_nothing_of_it_is_left() {
    let replaced = "@@ -1,2 +1,3 @@\n one\n-two\n+TWO\n+THREE\n+}\n";
    assert!(lacks("one\ntwo\n}\n", replaced) && lacks("", replaced));
    assert!(!lacks("one\r\n  TWO\r\nlater\r\n", replaced));
    let removed = "@@ -1,3 +1,2 @@\n one\n-two\n three\n";
    assert!(lacks("one\ntwo\nthree\n", removed));
    assert!(!lacks("one\nthree\ntwo\n", removed) && !lacks("", removed));
    assert!(!lacks("  one\n", "@@ -1 +1 @@\n-one\n+  one\n"));
}
