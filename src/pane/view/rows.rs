//! The text of one row of the timeline or of a by-file view.

use super::columns::{Columns, has_columns, with_bare_names};
use crate::event::{Change, Command, Edit, Millis, What, bare_name};
use crate::pane::lines::Line;
use crate::pane::scene::Scene;
use crate::pane::state::{Level, State};
use crate::pane::subject::Subject;
use crate::render::clock::span;
use crate::render::evidence::Ran;
use crate::render::files::{FileTotals, add_lines};
use crate::render::layout::{Group, GroupKind};
use crate::render::present::present;
use crate::render::row::{Row, Tone};
use crate::render::{Audit, cells, tilde};
use crate::timeline::Sym;

/// In a wide pane, the cells that are kept for an item's lines or result.
const RESULT_COLUMN: usize = 12;

pub struct Painter<'p> {
    pub state: &'p State,
    pub scene: &'p Scene<'p>,
    pub columns: Columns,
    pub spans_days: bool,
}

impl<'p> Painter<'p> {
    /// `None` if there is no session.
    pub fn new(state: &'p State, scene: &'p Scene<'p>) -> Option<Self> {
        let audit = scene.audit()?;
        let columns = Columns::new(state.size.width, audit, scene.icons);
        Some(Painter { state, scene, columns, spans_days: scene.clock.spans_days(audit.timeline) })
    }

    pub fn row(&self, line: Line, subject: Subject<'_>) -> Row {
        match subject {
            Subject::Earlier(earlier) => {
                let name =
                    if earlier.title.is_empty() { earlier.id.short() } else { &earlier.title };
                Row::of(&format!("{} earlier: ", self.columns.icons.earlier), Tone::Dim)
                    .with(name, Tone::Plain)
            }
            Subject::Section(audit, section) => self.section(audit, section),
            Subject::Group(audit, section, index) => self.group(audit, section, index),
            Subject::Items(audit, group, items) => {
                self.items(audit, group, items, line.at.part as usize)
            }
            Subject::File(_, file) if line.at.level == Level::Remark => self.skills_of(file),
            Subject::File(_, file) => self.file(file),
        }
    }

    /// `part` says which of the item's lines, from 0.
    fn items(&self, audit: &Audit<'_>, group: &Group, items: &[u32], part: usize) -> Row {
        let index = items[items.len() - 1];
        let lead = self.lead(audit, group, index, part == 0);
        match &audit.timeline.entry(index).what {
            What::Edit(edit) if part == 0 => self.edits(lead, audit, items, edit),
            What::Command(command) if part == 0 => self.command(lead, audit, command),
            _ => {
                let notes = self.columns.notes(audit, index);
                let note = notes.get(part - usize::from(has_columns(audit, index)));
                lead.then(note.unwrap_or(&Row::default()))
            }
        }
    }

    /// What stands left of an item's mark: its flag, a subagent's bar and the time.
    fn lead(&self, audit: &Audit<'_>, group: &Group, index: u32, is_first_line: bool) -> Row {
        let (columns, entry) = (self.columns, audit.timeline.entry(index));
        let is_handed_off = !matches!(entry.what, What::Handoff(_))
            && audit.timeline.handoff(entry.agent).is_some();
        let side = match group.kind {
            kind if kind == GroupKind::Subagent || is_handed_off => columns.icons.bar,
            GroupKind::Hour if entry.follow_up && is_first_line => columns.icons.follow_up,
            _ => "",
        };
        let is_flagged = is_first_line && has_columns(audit, index) && audit.shows_flag(index);
        let flag = Row::of(if is_flagged { columns.icons.broken } else { "" }, Tone::Error);
        let mut lead =
            flag.padded(columns.indent(2)).with(side, Tone::Dim).padded(columns.indent(4));
        if columns.timed && is_first_line {
            lead = lead.with(&self.scene.clock.time(entry.at).to_string(), Tone::Dim);
        }
        lead.padded(columns.mark())
    }

    fn edits(&self, lead: Row, audit: &Audit<'_>, items: &[u32], last: &Edit<Sym>) -> Row {
        let (timeline, index) = (audit.timeline, items[items.len() - 1]);
        let entry = timeline.entry(index);
        let shown = present(timeline, entry, self.columns.icons);
        let edits = || items.iter().filter_map(|&item| timeline.entry(item).edit());
        let lines = edits().fold(None, |sum, edit| add_lines(sum, edit.lines()));
        let created = edits().any(|edit| edit.change == Some(Change::Create));
        let size = match last.change {
            Some(Change::Delete) => Row::of("del", Tone::Removed),
            _ if created && lines.is_none() => Row::of("new", Tone::Added),
            _ => line_counts(lines),
        };
        let is_unnamed = entry.agent.is_some()
            && !timeline.has_turns()
            && timeline.handoff(entry.agent).is_none();
        let tool = format!("{}{}", if is_unnamed { "subagent " } else { "" }, &timeline[last.tool]);
        let tone = if audit.shows_flag(index) { Tone::Error } else { shown.tone };
        let lead = lead.with(shown.mark, tone).with(" ", Tone::Plain);
        self.path_row(
            lead,
            &shown.detail,
            shown.tone,
            items.len(),
            &[self.with_aside(&tool, &size), size],
        )
    }

    /// The label is cut before the result is, and `partial` is never left out.
    fn command(&self, lead: Row, audit: &Audit<'_>, command: &Command<Sym>) -> Row {
        let (icons, width) = (self.columns.icons, self.columns.width);
        let ran = Ran::of(audit.timeline, command, icons);
        let took = command.duration_ms.map(Millis::from).filter(|&took| took >= 1000).map(span);
        let right = match ran.scope {
            "" if ran.result.spans.is_empty() => ran.result,
            "" => self.with_aside(&took.unwrap_or_default(), &ran.result),
            scope if self.columns.is_wide() => self.with_aside(scope, &ran.result),
            scope => Row::of(&format!("{scope}: "), Tone::Dim).then(&ran.result),
        };
        let row = lead.with(&format!("{} ", ran.mark), Tone::Plain).then(&ran.what);
        row.beside(&right, width, icons.ellipsis)
    }

    /// In a wide pane, `result` in its column with `aside` before it.
    fn with_aside(&self, aside: &str, result: &Row) -> Row {
        if !self.columns.is_wide() {
            return result.clone();
        }
        let result =
            Row::default().padded(RESULT_COLUMN.saturating_sub(result.width()).max(1)).then(result);
        Row::of(aside, Tone::Dim).then(&result)
    }

    fn file(&self, file: &FileTotals) -> Row {
        let icons = self.columns.icons;
        let (icon, tone) = match file {
            _ if !file.missing.is_empty() => (icons.broken, Tone::Error),
            _ if file.warns => (icons.warn, Tone::Warn),
            _ if file.untested => (icons.edit, Tone::Warn),
            _ => (icons.edit, Tone::Dim),
        };
        let lead = Row::of(icon, tone).with(" ", Tone::Plain);
        let tone =
            if file.scratch || file.possible == file.edits { Tone::Dim } else { Tone::Plain };
        let size =
            if file.deleted { Row::of("del", Tone::Removed) } else { line_counts(file.lines) };
        self.path_row(lead, &file.path, tone, file.edits as usize, &[size])
    }

    fn skills_of(&self, file: &FileTotals) -> Row {
        let needs = |missing: &String| {
            Row::of(&format!("needs {}", with_bare_names(missing)), Tone::Removed)
        };
        let mut parts = Vec::from_iter(file.untested.then(|| Row::of("untested", Tone::Warn)));
        parts.extend(file.missing.iter().map(needs));
        let tone = if file.warns { Tone::Warn } else { Tone::Dim };
        parts.extend((file.outside > 0).then(|| Row::of("no skill", tone)));
        parts.extend((file.possible == file.edits).then(|| Row::of("possible", Tone::Dim)));
        parts.extend(file.scratch.then(|| Row::of("scratch", Tone::Dim)));
        parts.extend(file.skills.iter().map(|skill| Row::of(bare_name(skill), Tone::Skill)));
        Row::default()
            .padded(self.columns.indent(4))
            .then(&Row::joined(parts, self.columns.icons.separator))
    }

    /// A path after `lead`, with the first of `extras` that leaves room for the file's name.
    fn path_row(&self, lead: Row, path: &str, tone: Tone, edits: usize, extras: &[Row]) -> Row {
        let (icons, width) = (self.columns.icons, self.columns.width);
        let path = tilde(path, self.scene.home);
        let path = cells::aligned(&path);
        let name = cells::width(cells::file_name(&path));
        let count = if edits > 1 { format!(" {}{edits}", icons.times) } else { String::new() };
        let room = width.saturating_sub(lead.width());
        let count = if name + cells::width(&count) <= room { count } else { String::new() };
        let room = room - cells::width(&count);
        let extra =
            extras.iter().find(|extra| extra.width() > 0 && name + 1 + extra.width() <= room);
        let room = room - extra.map_or(0, |extra| extra.width() + 1);
        let row =
            lead.with(&cells::cut_path(&path, room, icons.ellipsis), tone).with(&count, Tone::Dim);
        row.with_right(width, extra.map_or(&[], std::slice::from_ref))
    }
}

/// `+12 -3`, leaving out a zero.
pub fn line_counts(lines: Option<(u32, u32)>) -> Row {
    let (added, removed) = lines.unwrap_or_default();
    let part = |sign, count| if count > 0 { format!(" {sign}{count}") } else { String::new() };
    Row::of(&part('+', added), Tone::Added).with(&part('-', removed), Tone::Removed).trimmed()
}
