//! The parts that detail views are made of: headings, fields, checklists and lists of files.

use indexmap::IndexMap;

use super::paragraph::paragraph;
use super::rows::line_counts;
use crate::event::Millis;
use crate::pane::scene::Scene;
use crate::render::clock::span;
use crate::render::evidence::step_mark;
use crate::render::files::add_lines;
use crate::render::row::{Row, Tone};
use crate::render::{Audit, cells, counted, tilde};
use crate::steps::Checked;

const PREVIEW_LINES: usize = 14;
const LABELS: usize = 9;
/// A detail lists no more files than this; the by-file view has them all.
const FILES_LISTED: usize = 100;

pub struct Sheet<'s> {
    pub rows: Vec<Row>,
    pub width: usize,
    pub scene: &'s Scene<'s>,
}

impl Sheet<'_> {
    pub fn heading(&mut self, text: &str, tone: Tone) {
        self.rows.push(Row::default());
        self.text(&tilde(text, self.scene.home), tone);
    }

    pub fn text(&mut self, text: &str, tone: Tone) {
        self.rows.extend(paragraph(text, tone, 0, self.width));
    }

    /// A label with its value beside it, or below it in a narrow pane. Nothing for no value.
    pub fn field(&mut self, label: &str, value: &str, tone: Tone) {
        self.hanging(Row::of(label, Tone::Dim), LABELS, value, tone);
    }

    fn hanging(&mut self, label: Row, indent: usize, value: &str, tone: Tone) {
        let mut rows = paragraph(&cells::one_line(value), tone, indent, self.width);
        match rows.first_mut() {
            Some(first) if first.text().starts_with(' ') => {
                *first = label.padded(indent).then(&first.clone().trimmed())
            }
            Some(_) => self.rows.push(label),
            None => {}
        }
        self.rows.append(&mut rows);
    }

    pub fn period(&mut self, from: Millis, to: Millis) {
        let clock = self.scene.clock;
        let mut when = clock.format(from, "%b %-d %H:%M");
        if to - from >= 60_000 {
            when = format!("{when} to {} ({})", clock.time(to), span(to - from));
        }
        self.field("when", &when, Tone::Plain);
    }

    /// Each step with its mark, and below it the event that decided it.
    pub fn checklist(&mut self, audit: &Audit<'_>, steps: &[Checked<'_>]) {
        for step in steps {
            self.hanging(
                step_mark(step, self.scene.icons),
                2,
                &step.adopted.step.name,
                Tone::Plain,
            );
            let by = step.judgement.by.map(|by| self.scene.clock.time(audit.timeline.entry(by).at));
            let reason = format!(
                "{} {}",
                by.map(|by| by.to_string()).unwrap_or_default(),
                step.judgement.reason
            );
            self.rows.extend(paragraph(&reason, Tone::Dim, 2, self.width));
        }
    }

    /// The start of the diffs of the edits that the detail is about.
    pub fn preview(&mut self) {
        let diffs = match self.scene.preview {
            Ok(diffs) => diffs,
            Err(problem) => return self.heading(problem, Tone::Error),
        };
        let mut room = PREVIEW_LINES;
        for diff in diffs {
            if room > 0 {
                self.rows.push(Row::default());
                diff.notes.iter().for_each(|note| self.text(note, Tone::Warn));
            }
            for row in diff.hunks() {
                if room == 0 {
                    return self.text("d shows the rest", Tone::Dim);
                }
                room -= 1;
                self.rows.push(row);
            }
        }
    }

    /// The files of these edits, each with its lines.
    pub fn files(&mut self, audit: &Audit<'_>, edits: &[u32]) {
        let (mut files, mut total) = (IndexMap::new(), None);
        for edit in edits.iter().filter_map(|&index| audit.timeline.entry(index).edit()) {
            let (_, lines) = files.entry(edit.place.path).or_insert((&edit.place, None));
            (*lines, total) = (add_lines(*lines, edit.lines()), add_lines(total, edit.lines()));
        }
        let changed = format!("{}, {}", counted(files.len(), "file"), counted(edits.len(), "edit"));
        self.field("changed", &format!("{changed} {}", line_counts(total).text()), Tone::Plain);
        for (place, lines) in files.values().take(FILES_LISTED) {
            let (path, lines) =
                (cells::aligned(audit.timeline.short_path(place)), line_counts(*lines));
            let room = self.width.saturating_sub(lines.width() + 3);
            let path = cells::cut_path(&path, room, self.scene.icons.ellipsis);
            self.rows
                .push(Row::of(&format!("  {path}"), Tone::Plain).with_right(self.width, &[lines]));
        }
        if files.len() > FILES_LISTED {
            self.rows
                .push(Row::of(&format!("  and {} more", files.len() - FILES_LISTED), Tone::Dim));
        }
    }
}
