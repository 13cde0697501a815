//! All that is known of one run, edit, note or file.

use foldhash::HashMap;

use super::paragraph::paragraph;
use super::rows::line_counts;
use crate::event::{Change, Millis, Source, What};
use crate::pane::scene::Scene;
use crate::pane::window::Subject;
use crate::render::clock::span;
use crate::render::files::{FileTotals, add_lines};
use crate::render::present::{caveat, present};
use crate::render::row::{Row, Tone};
use crate::render::{Audit, cells, counted, tilde};
use crate::rules::{Breach, Within};
use crate::timeline::{Run, Sym};

const LABELS: usize = 9;
/// A run's detail lists no more files than this; the by-file view has them all.
const FILES_LISTED: usize = 100;

struct Sheet<'s> {
    rows: Vec<Row>,
    width: usize,
    scene: &'s Scene<'s>,
}

pub fn rows(subject: &Subject<'_>, width: usize, scene: &Scene<'_>) -> Vec<Row> {
    let mut sheet = Sheet { rows: Vec::new(), width, scene };
    match subject {
        Subject::Run(audit, run) => sheet.run(audit, run),
        Subject::Items(audit, items) => sheet.items(audit, items),
        Subject::File(audit, file) => sheet.file(audit, file),
        Subject::Hour(..) => {}
    }
    sheet.rows
}

impl Sheet<'_> {
    fn heading(&mut self, text: &str, tone: Tone) {
        self.rows.push(Row::default());
        self.rows.extend(paragraph(&tilde(text, self.scene.home), tone, 0, self.width));
    }

    /// A label with its value beside it, or below it in a narrow pane. Nothing for no value.
    fn field(&mut self, label: &str, value: &str, tone: Tone) {
        let value = value.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut rows = paragraph(&value, tone, LABELS, self.width);
        let label = Row::of(label, Tone::Dim);
        match rows.first_mut() {
            Some(first) if first.text().starts_with(' ') => {
                *first = label.padded(LABELS).then(&first.clone().trimmed())
            }
            Some(_) => self.rows.push(label),
            None => {}
        }
        self.rows.append(&mut rows);
    }

    fn period(&mut self, from: Millis, to: Millis) {
        let clock = self.scene.clock;
        let mut when = clock.format(from, "%b %-d %H:%M");
        if to - from >= 60_000 {
            when = format!("{when} to {} ({})", clock.time(to), span(to - from));
        }
        self.field("when", &when, Tone::Plain);
    }

    fn run(&mut self, audit: &Audit<'_>, run: &Run) {
        let (timeline, opener) = (audit.timeline, audit.timeline.entry(run.opener));
        match opener.skill() {
            Some(skill) => {
                self.heading(&timeline[skill.name], Tone::Skill);
                let how = match skill.source {
                    Source::Prompt => "typed by the user",
                    Source::Tool => "automatic: called by the model",
                    Source::Read if opener.id.is_some() && opener.id == opener.agent => {
                        "automatic: the subagent started with it"
                    }
                    Source::Read => "automatic: the model read it",
                };
                self.field("invoked", how, Tone::Plain);
                self.field("prompt", &timeline[opener.trigger], Tone::Plain);
                self.field("args", &timeline[skill.args], Tone::Plain);
                self.field("subagent", timeline.agent_name(opener.agent), Tone::Plain);
            }
            None if run.name.is_some() => {
                self.heading(&timeline[run.name], Tone::Skill);
                let carried = present(timeline, opener, self.scene.icons);
                self.field(carried.label, &carried.detail, Tone::Plain);
            }
            None => self.heading("No skill", Tone::Warn),
        }
        if let Some((pause, after)) = run.gap {
            self.field(
                "after",
                &format!("{} of silence, which ended {}", span(pause), &timeline[after]),
                Tone::Plain,
            );
        }
        self.period(opener.at, run.items.last().map_or(opener.at, |&last| timeline.entry(last).at));

        let (mut files, mut slots, mut total) =
            (Vec::new(), HashMap::<Sym, usize>::default(), None);
        for edit in run.items.iter().filter_map(|&item| timeline.entry(item).edit()) {
            let slot = *slots.entry(edit.place.path).or_insert(files.len());
            if slot == files.len() {
                files.push((edit, None));
            }
            (files[slot].1, total) =
                (add_lines(files[slot].1, edit.lines()), add_lines(total, edit.lines()));
        }
        let changed = format!("{}, {}", counted(files.len(), "file"), counted(run.edits, "edit"));
        self.field("changed", &format!("{changed} {}", line_counts(total).text()), Tone::Plain);
        for (edit, lines) in files.iter().take(FILES_LISTED) {
            let (path, lines) =
                (cells::aligned(timeline.short_path(&edit.place)), line_counts(*lines));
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

    fn items(&mut self, audit: &Audit<'_>, items: &[u32]) {
        let (timeline, index) = (audit.timeline, items[items.len() - 1]);
        let entry = timeline.entry(index);
        if entry.edit().is_none() {
            let shown = present(timeline, entry, self.scene.icons);
            self.heading(shown.label, Tone::Title);
            self.rows.extend(paragraph(&shown.detail, Tone::Plain, 0, self.width));
        }
        if let What::Untracked(note) | What::Denied(note) = &entry.what {
            self.field("tool", &timeline[note.tool], Tone::Plain);
        }
        if let Some(edit) = entry.edit() {
            self.heading(&timeline[edit.place.path], Tone::Title);
            let lines = items.iter().filter_map(|&item| timeline.entry(item).edit()?.lines());
            let lines = line_counts(lines.fold(None, |sum, lines| add_lines(sum, Some(lines))));
            let change = match edit.change {
                Some(Change::Create) => "created",
                Some(Change::Delete) => "deleted",
                Some(Change::Modify) | None => "modified",
            };
            let times =
                if items.len() > 1 { format!("{} times", items.len()) } else { String::new() };
            let at = edit.line.filter(|&line| line > 0).map(|line| format!("at line {line}"));
            let at = at.unwrap_or_default();
            self.field("change", &format!("{change} {times} {} {at}", lines.text()), Tone::Plain);
            let inferred =
                if edit.is_inferred() { "(inferred from what changed while it ran)" } else { "" };
            self.field("tool", &format!("{} {inferred}", &timeline[edit.tool]), Tone::Plain);
            if let Some(caveat) = caveat(timeline, entry, edit) {
                let note = if entry.undone {
                    caveat
                } else {
                    format!("it changed {caveat}, maybe not by the agent")
                };
                self.field("note", &note, Tone::Dim);
            }
            match timeline.skill_over(entry) {
                "" if edit.scratch => {
                    self.field("skill", "none needed: the host's own file", Tone::Dim)
                }
                "" => self.field("skill", "none", Tone::Warn),
                name if entry.follow_up => {
                    self.field("skill", &format!("{name}, in a later turn"), Tone::Skill)
                }
                name => self.field("skill", name, Tone::Skill),
            }
            for breach @ Breach { rule, .. } in audit.verdicts.broken_by(index) {
                let when = if rule.within == Within::Turn { "in the same turn" } else { "" };
                self.field(
                    "needs",
                    &format!(
                        "{} {when} ({} line {})",
                        breach.wanted(),
                        rule.file(audit.cwd),
                        rule.line
                    ),
                    Tone::Removed,
                );
            }
        }
        self.period(timeline.entry(items[0]).at, entry.at);
        self.field("subagent", timeline.agent_name(entry.agent), Tone::Plain);
        self.field("branch", &timeline[entry.branch], Tone::Plain);
    }

    fn file(&mut self, audit: &Audit<'_>, file: &FileTotals) {
        let latest = audit.timeline.entry(file.latest.1);
        self.heading(
            latest.edit().map_or(&file.path, |edit| &audit.timeline[edit.place.path]),
            Tone::Title,
        );
        let changed = format!("{} {}", counted(file.edits, "edit"), line_counts(file.lines).text());
        self.field("changed", &changed, Tone::Plain);
        self.field("skills", &file.skills.join(", "), Tone::Skill);
        if file.outside > 0 {
            self.field("no skill", &counted(file.outside, "edit"), Tone::Warn);
        }
        self.field("needs", &file.missing.join("; "), Tone::Removed);
        self.period(file.since, latest.at);
    }
}
