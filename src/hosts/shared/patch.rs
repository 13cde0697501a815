//! The `*** Begin Patch` format that several hosts use, and unified diffs.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use similar::TextDiff;

use crate::action::FileEdit;
use crate::commands::adds_inline_test;
use crate::event::Change;
use crate::fingerprint::Lines;
use crate::handwritten::read_typed;

/// The longest time from a new file's creation to the end of writing it.
const LONGEST_WRITE: Duration = Duration::from_millis(500);
/// After this long, a diff is approximate and its counts may be too high.
const DIFF_TIMEOUT: Duration = Duration::from_millis(50);

/// One file's part of a patch.
struct Section<'p> {
    change: Change,
    path: &'p str,
    moved_to: Option<&'p str>,
    body: Vec<&'p str>,
}

/// Every file that a patch names, once. A move deletes one file and creates another.
pub fn edits(patch: &str) -> Vec<FileEdit> {
    collect(patch, |_| None)
}

/// The same for a patch that was just applied in `dir`. The format has no line numbers, so the
/// first changed line is looked up in the file.
pub fn applied_edits(patch: &str, dir: &Path) -> Vec<FileEdit> {
    let mut edits = collect(patch, |section| {
        let file = dir.join(section.moved_to.unwrap_or(section.path));
        first_changed_line(&section.body, &read_typed(&file).ok()??)
    });
    for edit in &mut edits {
        if edit.change == Some(Change::Create) && was_overwritten(&dir.join(&edit.path)) {
            (edit.change, edit.removed) = (Some(Change::Modify), None);
        }
    }
    edits
}

/// Codex lets `Add File` overwrite a file and does not report that. It writes in place, so such a
/// file was created long before it was modified.
fn was_overwritten(file: &Path) -> bool {
    let age = |file: Metadata| file.modified().ok()?.duration_since(file.created().ok()?).ok();
    file.metadata().ok().and_then(age).is_some_and(|age| age > LONGEST_WRITE)
}

fn collect(patch: &str, locate: impl Fn(&Section<'_>) -> Option<u32>) -> Vec<FileEdit> {
    let mut edits: IndexMap<PathBuf, FileEdit> = IndexMap::new();
    for section in sections(patch) {
        let count = |sign| Some(section.body.iter().filter(|l| l.starts_with(sign)).count() as u32);
        let mut edit = match section.change {
            Change::Delete => FileEdit::default(),
            Change::Create => created(count('+')),
            Change::Modify => {
                let (added, removed, line) = (count('+'), count('-'), locate(&section));
                FileEdit { added, removed, line, ..FileEdit::default() }
            }
        };
        take_changes(&mut edit, section.body.iter().copied());
        (edit.path, edit.change) = (section.path.into(), Some(section.change));
        for edit in moved(edit, section.moved_to) {
            let known = edits.entry(edit.path.clone());
            known.and_modify(|earlier| merge(earlier, &edit)).or_insert(edit);
        }
    }
    edits.into_values().collect()
}

/// The edit that creates a file with this many lines. The caller fills in the path.
pub fn created(lines: Option<u32>) -> FileEdit {
    let (change, removed, line) = (Some(Change::Create), Some(0), Some(1));
    FileEdit { change, added: lines, removed, line, ..FileEdit::default() }
}

/// The edit that creates a file with this text.
pub fn created_with(text: &str) -> FileEdit {
    let mut edit = created(Some(text.lines().count() as u32));
    (edit.lines.added, edit.adds_test) = (text.into(), adds_inline_test(text.lines()));
    edit
}

/// The edit as it is, or both ends of a move.
pub fn moved(edit: FileEdit, to: Option<&str>) -> Vec<FileEdit> {
    match to.map(PathBuf::from).filter(|to| *to != edit.path) {
        Some(path) => vec![
            FileEdit { path: edit.path, change: Some(Change::Delete), ..FileEdit::default() },
            FileEdit { path, change: Some(Change::Create), ..edit },
        ],
        None => vec![edit],
    }
}

fn merge(earlier: &mut FileEdit, later: &FileEdit) {
    let sum = |a: Option<u32>, b: Option<u32>| a.into_iter().chain(b).reduce(u32::saturating_add);
    earlier.change = match (earlier.change, later.change) {
        (Some(Change::Create), Some(Change::Modify)) => Some(Change::Create),
        (Some(Change::Delete), Some(Change::Create)) => Some(Change::Modify),
        (_, later) => later,
    };
    earlier.added = sum(earlier.added, later.added);
    earlier.removed = sum(earlier.removed, later.removed);
    earlier.line = earlier.line.or(later.line);
    earlier.adds_test |= later.adds_test;
    earlier.lines.added += &later.lines.added;
    earlier.lines.removed += &later.lines.removed;
}

/// Whether the `new` lines declare more inline tests than the `old` ones that they replace.
pub fn adds_test<'t>(
    old: impl Iterator<Item = &'t str>,
    new: impl Iterator<Item = &'t str>,
) -> bool {
    let is_test = |line: &&str| adds_inline_test([*line]);
    new.filter(is_test).count() > old.filter(is_test).count()
}

/// Takes what an edit added and removed from the lines of its hunks.
fn take_changes<'t>(edit: &mut FileEdit, hunks: impl Iterator<Item = &'t str>) {
    edit.lines = Lines::default();
    hunks.for_each(|line| edit.lines.take_diff_line(line));
    edit.adds_test = adds_test(edit.lines.removed.lines(), edit.lines.added.lines());
}

fn sections(patch: &str) -> Vec<Section<'_>> {
    const HEADERS: [(&str, Change); 3] = [
        ("*** Add File:", Change::Create),
        ("*** Update File:", Change::Modify),
        ("*** Delete File:", Change::Delete),
    ];
    let mut sections: Vec<Section<'_>> = Vec::new();
    for line in patch.lines() {
        // Codex takes an indented header, except where a leading space marks a line of context.
        let in_update = sections.last().is_some_and(|last| last.change == Change::Modify);
        let marked = if in_update { line } else { line.trim_start() };
        let after = |mark| Some(marked.strip_prefix(mark)?.trim()).filter(|path| !path.is_empty());
        if let Some((path, change)) = HEADERS.iter().find_map(|&(m, c)| Some((after(m)?, c))) {
            sections.push(Section { change, path, moved_to: None, body: Vec::new() });
        } else if let Some(last) = sections.last_mut() {
            match after("*** Move to:") {
                Some(path) => last.moved_to = last.moved_to.or(Some(path)),
                None if marked.starts_with("***") => {}
                None => last.body.push(line),
            }
        }
    }
    sections
}

/// Finds the start of the first hunk, as it reads afterwards, in the patched text.
fn first_changed_line(body: &[&str], text: &str) -> Option<u32> {
    const ENOUGH: usize = 16;
    let first = body.iter().position(|line| line.starts_with(['+', '-']))?;
    let in_hunk = |line: &&&str| !line.starts_with("@@");
    let before = body[..first].iter().rev().take_while(in_hunk).take(ENOUGH).count();
    let kept = body[first - before..].iter().take_while(in_hunk).filter(|l| !l.starts_with('-'));
    let wanted: Vec<&str> =
        kept.take(2 * ENOUGH).map(|line| line.get(1..).unwrap_or("").trim()).collect();
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let at = lines.windows(wanted.len().max(1)).position(|window| window == wanted)?;
    u32::try_from(at + before + 1).ok()
}

/// The unified diff of two texts, with no header.
pub fn diff(old: &str, new: &str) -> String {
    TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new).unified_diff().to_string()
}

/// A unified diff from its first `@@` line on.
pub fn hunks(diff: &str) -> Option<&str> {
    if diff.starts_with("@@") { Some(diff) } else { Some(&diff[diff.find("\n@@")? + 1..]) }
}

/// Fills in an edit's changed lines, their counts and the first one's number, from a unified diff.
pub fn measure(edit: &mut FileEdit, diff: &str) {
    let mut lines = diff.lines().skip_while(|line| !line.starts_with("@@"));
    let Some(header) = lines.next() else { return };
    let count = |sign| Some(lines.clone().filter(|line| line.starts_with(sign)).count() as u32);
    (edit.added, edit.removed) = (count('+'), count('-'));
    take_changes(edit, lines.clone());
    let start = header.split_once('+').and_then(|(_, new)| new.split([',', ' ']).next());
    let context = lines.take_while(|line| line.starts_with(' ')).count() as u32;
    let start = start.and_then(|start| start.parse::<u32>().ok());
    edit.line = start.map(|start| start.saturating_add(context).max(1));
}
