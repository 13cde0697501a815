//! The text of `report`, `status` and `list`, which scripts depend on to the byte.

use std::io::{self, Write};
use std::path::Path;

use super::cells::escaped;
use super::clock::Clock;
use super::icons::Icons;
use super::present::{caveat, present};
use super::row::Tone;
use super::{Audit, counted, tilde};
use crate::event::Millis;
use crate::rules::relative;
use crate::settings::IconSet;
use crate::timeline::{Counts, Run};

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
    Run(&'t Run),
    Hour(&'t [u32]),
    Item(u32),
}

fn lines<'t>(audit: &'t Audit<'t>, clock: &Clock) -> impl Iterator<Item = Line<'t>> {
    let timeline = audit.timeline;
    timeline.runs().iter().flat_map(move |run| {
        let hours = clock.hours(timeline, &run.items).flat_map(|items| {
            std::iter::once(Line::Hour(items)).chain(
                items.iter().filter(|&&item| audit.is_shown(item)).map(|&item| Line::Item(item)),
            )
        });
        std::iter::once(Line::Run(run)).chain(hours)
    })
}

impl<W: Write> Page<'_, W> {
    pub fn report(&mut self, audit: &Audit<'_>) -> io::Result<()> {
        self.header(audit)?;
        lines(audit, &self.clock.clone()).try_for_each(|line| self.line(audit, line))?;
        self.footer(audit)
    }

    /// The report's last rows, under the skill and hour rows that are in force at the cut.
    pub fn status(&mut self, audit: &Audit<'_>) -> io::Result<()> {
        self.header(audit)?;
        let lines: Vec<Line> = lines(audit, &self.clock).collect();
        let (cut, kept) = lines.split_at(lines.len().saturating_sub(STATUS_ROWS));
        if !cut.is_empty() {
            self.put("  … earlier events truncated — `skill-audit report` for all\n", Tone::Dim)?;
            let run = cut.iter().rfind(|line| matches!(line, Line::Run(_)));
            let hour = cut.iter().rfind(|line| matches!(line, Line::Hour(_)));
            let in_force = match kept[0] {
                Line::Run(_) => [None, None],
                Line::Hour(_) => [run, None],
                Line::Item(_) => [run, hour],
            };
            in_force.into_iter().flatten().try_for_each(|line| self.line(audit, *line))?;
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
    ) -> io::Result<()> {
        self.put(&self.clock.format(active, "%Y-%m-%d %H:%M  "), Tone::Dim)?;
        self.put(&format!("{:<8}   ", escaped(short_id)), Tone::Title)?;
        let cwd = tilde(cwd, self.home);
        writeln!(self.out, "⚡{:<3} ✎{:<3} {}", counts.runs, counts.files, escaped(&cwd))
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
        writeln!(self.out, " — {id} · {} · {first}→{last}\n", escaped(&cwd))?;
        if entries.is_empty() {
            self.put("  no skill or file events recorded yet\n", Tone::Dim)?;
        }
        Ok(())
    }

    fn line(&mut self, audit: &Audit<'_>, line: Line<'_>) -> io::Result<()> {
        let timeline = audit.timeline;
        match line {
            Line::Run(run) if run.name.is_some() => {
                self.put("  ⚡ ", Tone::Skill)?;
                self.put(&escaped(&timeline[run.name]), Tone::Skill)?;
            }
            Line::Run(run) if run.outside > 0 => self.put("  ⚠ (no skill active)", Tone::Warn)?,
            Line::Run(_) => self.put("  · (no skill active)", Tone::Dim)?,
            Line::Hour(items) => {
                let hour = self.clock.time(timeline.entry(items[0]).at).on_the_hour();
                let edits = items.iter().filter(|&&item| timeline.entry(item).edit().is_some());
                self.put(&format!("     {hour}  ({})", edits.count()), Tone::Dim)?;
            }
            Line::Item(index) => self.item(audit, index)?,
        }
        self.out.write_all(b"\n")
    }

    fn item(&mut self, audit: &Audit<'_>, index: u32) -> io::Result<()> {
        let (timeline, entry) = (audit.timeline, audit.timeline.entry(index));
        self.out.write_all(b"       ")?;
        Tone::Dim.write(&mut self.out, &self.clock.time(entry.at).digits(), self.colour)?;
        let Some(edit) = entry.edit() else {
            let shown = present(timeline, entry, Icons::of(IconSet::Emoji));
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
        if edit.scratch {
            self.put(" (scratch)", Tone::Dim)?;
        } else if audit.verdicts.breaks(index) {
            let missing = audit.verdicts.missing(index);
            self.put(&format!("  ✗ needs {}", escaped(&missing)), Tone::Error)?;
        } else if let Some(caveat) =
            timeline.accepted(index).or_else(|| caveat(timeline, entry, edit))
        {
            self.put(&format!(" ({})", escaped(&caveat)), Tone::Dim)?;
        }
        Ok(())
    }

    fn footer(&mut self, audit: &Audit<'_>) -> io::Result<()> {
        self.out.write_all(b"\n")?;
        self.totals(audit.counts(), audit.timeline.damaged as u32)?;
        let problem = |problem: &&str| self.put(&format!("✗ {}\n", escaped(problem)), Tone::Error);
        audit.rule_problems.iter().try_for_each(problem)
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
