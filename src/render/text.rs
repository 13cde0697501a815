//! The text of `report`, `status` and `list`, which scripts depend on to the byte.

use std::io::{self, Write};
use std::path::Path;

use super::cells::{escaped, one_line};
use super::clock::Clock;
use super::evidence::{Ran, standing_in_full, step_mark};
use super::icons::EMOJI;
use super::layout::{Group, GroupKind, Layout, Section, has_row, is_listed};
use super::present::{present, remark};
use super::row::{Row, Tone};
use super::{Audit, counted, tilde};
use crate::event::Millis;
use crate::rules::relative;
use crate::steps::Checked;
use crate::timeline::Counts;

/// How many untested files are named. `report --json` has them all.
const UNTESTED_LISTED: usize = 10;
/// How many of the timeline's last rows `status` keeps.
const STATUS_ROWS: usize = 14;

pub struct Page<'p, W> {
    pub out: W,
    pub clock: Clock,
    pub home: &'p Path,
    pub colour: bool,
}

#[derive(Clone, Copy)]
enum Line<'t> {
    Section(&'t Section),
    Group(&'t Group),
    Item(&'t Group, u32),
}

fn lines<'t>(audit: &'t Audit<'t>, layout: &'t Layout) -> impl Iterator<Item = Line<'t>> {
    let is_shown = |section: &&Section| section.is_named(audit) || section.has_rows(audit);
    layout.sections.iter().filter(is_shown).flat_map(move |section| {
        let groups = section.groups.iter().flat_map(move |group| {
            let heading = (group.kind != GroupKind::MoreOfTurn).then_some(Line::Group(group));
            let items = group.items.iter().filter(|&&item| is_listed(audit, item));
            heading.into_iter().chain(items.map(move |&item| Line::Item(group, item)))
        });
        std::iter::once(Line::Section(section)).chain(groups)
    })
}

impl<W: Write> Page<'_, W> {
    pub fn report(&mut self, audit: &Audit<'_>) -> io::Result<()> {
        self.header(audit)?;
        let layout = Layout::for_report(audit, &self.clock);
        lines(audit, &layout).try_for_each(|line| self.line(audit, line))?;
        self.footer(audit)
    }

    /// The report's last rows, under the headings that are in force at the cut.
    pub fn status(&mut self, audit: &Audit<'_>) -> io::Result<()> {
        self.header(audit)?;
        let layout = Layout::for_report(audit, &self.clock);
        let lines: Vec<Line> = lines(audit, &layout).collect();
        let (cut, kept) = lines.split_at(lines.len().saturating_sub(STATUS_ROWS));
        if !cut.is_empty() {
            self.put("  … earlier events truncated — `skill-audit report` for all\n", Tone::Dim)?;
            let section = cut.iter().rfind(|line| matches!(line, Line::Section(_))).copied();
            let in_force = match kept[0] {
                Line::Section(_) => [None, None],
                Line::Group(_) => [section, None],
                Line::Item(group, _) => [section, Some(Line::Group(group))],
            };
            in_force.into_iter().flatten().try_for_each(|line| self.line(audit, line))?;
        }
        kept.iter().try_for_each(|line| self.line(audit, *line))?;
        self.footer(audit)
    }

    pub fn list_row(
        &mut self,
        short_id: &str,
        active: Millis,
        counts: Counts,
        cwd: &str,
        state: Option<&str>,
    ) -> io::Result<()> {
        self.put(&(self.clock.date_and_time(active) + "  "), Tone::Dim)?;
        self.put(&format!("{:<8}   ", escaped(short_id)), Tone::Title)?;
        let cwd = tilde(cwd, self.home);
        write!(self.out, "⚡{:<3} ✎{:<3} {}", counts.runs, counts.files, escaped(&cwd))?;
        if let Some(state) = state {
            self.put(&format!("  {state}"), Tone::Title)?;
        }
        writeln!(self.out)
    }

    fn put(&mut self, text: &str, tone: Tone) -> io::Result<()> {
        tone.write(&mut self.out, text.as_bytes(), self.colour)
    }

    fn header(&mut self, audit: &Audit<'_>) -> io::Result<()> {
        let entries = audit.timeline.entries();
        let [first, last] = [entries.first(), entries.last()].map(|entry| {
            entry.map(|entry| self.clock.time(entry.at).to_string()).unwrap_or_default()
        });
        self.put("● Skill audit", Tone::Title)?;
        let (id, cwd) = (escaped(audit.short_id()), tilde(audit.cwd, self.home));
        writeln!(self.out, " — {id} · {} · {first}→{last}", escaped(&cwd))?;
        if audit.timeline.has_turns() && !audit.timeline.title().is_empty() {
            writeln!(self.out, "  {}", escaped(&one_line(audit.timeline.title())))?;
        }
        self.out.write_all(b"\n")?;
        if entries.is_empty() {
            self.put("  no skill or file events recorded yet\n", Tone::Dim)?;
        }
        Ok(())
    }

    fn line(&mut self, audit: &Audit<'_>, line: Line<'_>) -> io::Result<()> {
        match line {
            Line::Section(section) => self.section(audit, section),
            Line::Group(group) => self.group(audit, group),
            Line::Item(group, index) => self.item(audit, group, index),
        }
    }

    fn section(&mut self, audit: &Audit<'_>, section: &Section) -> io::Result<()> {
        let run = section.run(audit);
        match run {
            Some(run) if run.name.is_some() => {
                self.put("  ⚡ ", Tone::Skill)?;
                self.put(&escaped(&audit.timeline[run.name]), Tone::Skill)?;
            }
            _ if section.outside > 0 => self.put("  ⚠ (no skill active)", Tone::Warn)?,
            _ => self.put("  · (no skill active)", Tone::Dim)?,
        }
        self.out.write_all(b"\n")?;
        self.steps(&audit.steps_of(run), 5)
    }

    fn group(&mut self, audit: &Audit<'_>, group: &Group) -> io::Result<()> {
        let time = self.clock.time(group.began(audit));
        if group.kind == GroupKind::Hour {
            self.put(&format!("     {}  ({})", time.on_the_hour(), group.edits), Tone::Dim)?;
            return self.out.write_all(b"\n");
        }
        let mark = if group.kind == GroupKind::Subagent { EMOJI.handoff } else { "" };
        let words = Row::joined([Row::of(mark, Tone::Skill), group.title(audit, &EMOJI)], " ");
        let row = Row::joined([Row::of(&format!("     {time}"), Tone::Dim), words], "  ");
        row.write(&mut self.out, self.colour)?;
        self.steps(&audit.steps_of(group.run(audit)), 7)
    }

    /// A checklist, with the reason for each verdict.
    fn steps(&mut self, steps: &[Checked<'_>], indent: usize) -> io::Result<()> {
        steps.iter().try_for_each(|step| {
            let row = Row::default().padded(indent).then(&step_mark(step, &EMOJI));
            row.with(&format!(" {}", step.adopted.step.name), Tone::Plain)
                .with(&format!(" — {}", step.judgement.reason), Tone::Dim)
                .write(&mut self.out, self.colour)
        })
    }

    fn item(&mut self, audit: &Audit<'_>, group: &Group, index: u32) -> io::Result<()> {
        let entry = audit.timeline.entry(index);
        let indent = if group.kind == GroupKind::Subagent { "     │ " } else { "       " };
        let time = self.clock.time(entry.at).digits();
        let start = |page: &mut Self| {
            page.out.write_all(indent.as_bytes())?;
            Tone::Dim.write(&mut page.out, &time, page.colour)
        };
        if has_row(audit, index) {
            start(self)?;
            self.event(audit, index)?;
            self.out.write_all(b"\n")?;
        } else if let Some(accepted) = audit.timeline.accepted(index) {
            start(self)?;
            self.put(&format!(" {} {}", EMOJI.accepted, escaped(&accepted)), Tone::Dim)?;
            self.out.write_all(b"\n")?;
        }
        for reason in audit.flags_at(index) {
            start(self)?;
            self.put(&format!(" ✗ {}", escaped(&reason)), Tone::Error)?;
            self.out.write_all(b"\n")?;
        }
        Ok(())
    }

    fn event(&mut self, audit: &Audit<'_>, index: u32) -> io::Result<()> {
        let (timeline, entry) = (audit.timeline, audit.timeline.entry(index));
        if let Some(command) = entry.what.command() {
            let ran = Ran::of(timeline, command, &EMOJI);
            let note = remark(audit, index).map(|(note, tone)| Row::of(&format!("({note})"), tone));
            let what = Row::of(&format!(" {} ", ran.mark), Tone::Plain).then(&ran.what);
            let parts = [what, ran.result, Row::of(ran.scope, Tone::Dim), note.unwrap_or_default()];
            let row = Row::joined(parts, "  ");
            return row.spans.iter().try_for_each(|span| self.put(&span.text, span.tone));
        }
        let Some(edit) = entry.edit() else {
            let shown = present(timeline, entry, &EMOJI);
            let (words, tone) = match timeline.accepted(index) {
                Some(accepted) => (format!("{} ({accepted})", shown.in_full()), Tone::Dim),
                None => (shown.in_full(), shown.tone),
            };
            return self.put(&format!(" {}", escaped(&words)), tone);
        };
        let path = relative(&timeline[edit.place.path], audit.cwd)
            .unwrap_or_else(|| timeline.short_path(&edit.place));
        self.put(" ✎ ", Tone::Plain)?;
        self.put(&escaped(path), if edit.scratch { Tone::Dim } else { Tone::Plain })?;
        self.put("  ", Tone::Plain)?;
        self.put(&escaped(&timeline[edit.tool]), Tone::Dim)?;
        match remark(audit, index) {
            _ if edit.scratch => self.put(" (scratch)", Tone::Dim),
            Some((words, Tone::Dim)) => self.put(&format!(" ({})", escaped(&words)), Tone::Dim),
            Some((words, _)) => self.put(&format!("  ✗ {}", escaped(&words)), Tone::Error),
            None => Ok(()),
        }
    }

    fn footer(&mut self, audit: &Audit<'_>) -> io::Result<()> {
        self.out.write_all(b"\n")?;
        self.totals(audit.counts(), audit.timeline.damaged as u32)?;
        self.evidence(audit)?;
        let problem = |problem: &&str| self.put(&format!("✗ {}\n", escaped(problem)), Tone::Error);
        audit.rule_problems.iter().try_for_each(problem)
    }

    /// Where the tests stand, the untested files, and the project's own steps.
    fn evidence(&mut self, audit: &Audit<'_>) -> io::Result<()> {
        let Some(evidence) = audit.verdicts.evidence() else { return Ok(()) };
        let flagged = |count: u32, text: &str| match count {
            0 => Row::default(),
            _ => Row::of(&format!("✗ {text}"), Tone::Error),
        };
        let broken = evidence.progress.broken();
        let steps = flagged(broken, &format!("{} broken", counted(broken, "step")));
        let row = Row::joined([standing_in_full(audit), steps], EMOJI.separator);
        if row.width() > 0 {
            Row::of("● ", Tone::Plain).then(&row).write(&mut self.out, self.colour)?;
        }
        let untested = evidence.testing.untested().map(|file| audit.timeline.short_path(file));
        let mut untested: Vec<&str> = untested.collect();
        untested.sort_unstable();
        for path in untested.iter().take(UNTESTED_LISTED) {
            writeln!(self.out, "    {}", escaped(path))?;
        }
        if untested.len() > UNTESTED_LISTED {
            writeln!(self.out, "    and {} more", untested.len() - UNTESTED_LISTED)?;
        }
        let steps = audit.project_steps();
        if !steps.is_empty() {
            writeln!(self.out, "● the project's steps")?;
        }
        self.steps(&steps, 4)
    }

    pub fn totals(&mut self, counts: Counts, damaged: u32) -> io::Result<()> {
        let Counts { runs, distinct, files, outside, untracked, denied, broken, .. } = counts;
        write!(self.out, "● {runs} skill runs ({distinct} distinct) · {files} files touched")?;
        for (count, text, tone) in [
            (outside, format!("⚠ {outside} edits outside skill context"), Tone::Warn),
            (broken, format!("✗ {} against a rule", counted(broken, "edit")), Tone::Error),
            (denied, format!("✗ {} denied", counted(denied, "call")), Tone::Error),
            (
                untracked,
                format!("? changes untracked in {}", counted(untracked, "place")),
                Tone::Warn,
            ),
            (damaged, format!("⚠ {} skipped", counted(damaged, "damaged line")), Tone::Warn),
        ] {
            if count > 0 {
                self.put(" · ", Tone::Plain)?;
                self.put(&text, tone)?;
            }
        }
        self.out.write_all(b"\n")
    }
}
