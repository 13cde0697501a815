//! The text of one row of the timeline or of a by-file view.

use crate::event::{Change, Source, What, bare_name};
use crate::pane::outline::Line;
use crate::pane::scene::Scene;
use crate::pane::state::{Level, State};
use crate::pane::window::Subject;
use crate::render::clock::span;
use crate::render::files::{FileTotals, add_lines};
use crate::render::icons::Icons;
use crate::render::present::{present, remark};
use crate::render::row::{Row, Tone};
use crate::render::{Audit, cells};
use crate::timeline::{Entry, Run};

/// From this width on, rows have their full indent.
const ROOMY: usize = 24;
/// From this width on, rows have their time.
const TIMED: usize = 34;
/// From this width on, rows also name the tool, and say "auto".
const WIDE: usize = 60;

pub struct Painter<'p> {
    state: &'p State,
    scene: &'p Scene<'p>,
    icons: &'static Icons,
    width: usize,
    spans_days: bool,
}

impl<'p> Painter<'p> {
    pub fn new(state: &'p State, scene: &'p Scene<'p>) -> Self {
        let spans_days = scene.audit().is_some_and(|audit| scene.clock.spans_days(audit.timeline));
        Painter { state, scene, icons: scene.icons, width: state.size.width, spans_days }
    }

    pub fn row(&self, line: Line, subject: &Subject<'_>) -> Row {
        let folded = subject.fold().map(|fold| self.state.place.folds.contains(&fold));
        let marker =
            folded.map_or(" ", |folded| if folded { self.icons.folded } else { self.icons.open });
        let marker = Row::of(marker, Tone::Dim).with(" ", Tone::Plain);
        match (subject, line.at.level) {
            (Subject::Run(audit, run), _) => self.run(marker, audit, run, folded == Some(true)),
            (Subject::Hour(audit, first), _) => {
                self.hour(&marker, audit.timeline.entry(*first), line.count)
            }
            (Subject::Items(audit, items), Level::Remark) => {
                let indent = if self.width >= TIMED { 12 } else { self.indent(6) };
                let (text, tone) = remark(audit, items[0]).unwrap_or((String::new(), Tone::Dim));
                let text = if tone == Tone::Removed { with_bare_names(&text) } else { text };
                let indent =
                    indent.min(self.width.saturating_sub(cells::width(&text))).max(self.indent(6));
                Row::default().padded(indent).with(&text, tone)
            }
            (Subject::Items(audit, items), _) => self.items(audit, items),
            (Subject::File(_, file), Level::Remark) => self.skills_of(file),
            (Subject::File(_, file), _) => self.file(file),
        }
    }

    fn indent(&self, full: usize) -> usize {
        if self.width >= ROOMY { full } else { full / 2 }
    }

    fn run(&self, marker: Row, audit: &Audit<'_>, run: &Run, folded: bool) -> Row {
        let (timeline, icons) = (audit.timeline, self.icons);
        let mut count = Row::default();
        if folded {
            // A fold must not hide a broken rule.
            let broken = run.items.iter().filter(|&&item| audit.verdicts.breaks(item)).count();
            count = count.with(&format!(" ({})", run.edits), Tone::Dim);
            if broken > 0 {
                count = count.with(&format!(" {}{broken}", icons.broken), Tone::Error);
            }
        }
        let room = self.width.saturating_sub(marker.width() + count.width());
        let opener = timeline.entry(run.opener);
        if !run.name.is_some() {
            let (label, tone) = match run.outside {
                0 => ("no skill".to_owned(), Tone::Dim),
                _ => (format!("{} no skill", icons.warn), Tone::Warn),
            };
            let label = Row::of(&label, tone);
            let gap = run.gap.filter(|_| room >= label.width() + 7).map_or(
                Row::default(),
                |(pause, after)| {
                    let room = room - label.width() - 1;
                    let whole = Row::of(
                        &format!(" ({} after {}", span(pause), bare_name(&timeline[after])),
                        Tone::Dim,
                    );
                    let brief = Row::of(&format!(" ({}", span(pause)), Tone::Dim);
                    (if room >= brief.width() + 11 { whole } else { brief })
                        .cut(room, icons.ellipsis)
                        .with(")", Tone::Dim)
                },
            );
            return marker.then(&label).then(&gap).then(&count);
        }
        let name =
            Row::of(bare_name(&timeline[run.name]), Tone::Skill).cut(room.max(4), icons.ellipsis);
        let how = match opener.skill().map(|skill| skill.source) {
            None => "continued",
            Some(Source::Prompt) => "typed",
            Some(Source::Read) if self.width >= WIDE => "read",
            Some(Source::Tool) if self.width >= WIDE => "auto",
            Some(Source::Read | Source::Tool) => "",
        };
        let who = if opener.agent.is_some() { "subagent" } else { "" };
        let choices = [format!("{who} {how}").trim(), how].map(|text| Row::of(text, Tone::Dim));
        marker.then(&name).then(&count).with_right(self.width, &choices)
    }

    fn hour(&self, marker: &Row, first: &Entry, edits: u32) -> Row {
        let clock = self.scene.clock;
        let date = if self.spans_days { clock.format(first.at, "%b %-d ") } else { String::new() };
        let hour = clock.time(first.at).on_the_hour();
        Row::default()
            .padded(self.indent(2))
            .then(marker)
            .with(&format!("{date}{hour} ({edits})"), Tone::Dim)
    }

    fn items(&self, audit: &Audit<'_>, items: &[u32]) -> Row {
        let (timeline, icons) = (audit.timeline, self.icons);
        let (index, entry) = (items[items.len() - 1], timeline.entry(items[items.len() - 1]));
        let time = Row::of(&format!("{} ", self.scene.clock.time(entry.at)), Tone::Dim);
        let in_block =
            !matches!(entry.what, What::Handoff(_)) && timeline.handoff(entry.agent).is_some();
        let bar = if in_block { format!("{} ", icons.bar) } else { String::new() };
        let shown = present(timeline, entry, icons);
        let Some(edit) = entry.edit() else {
            let time = if self.width >= TIMED { time } else { Row::default() };
            let lead = Row::default().padded(self.indent(4)).then(&time).with(&bar, Tone::Skill);
            return lead.with(&shown.in_brief(), shown.tone);
        };

        let broken = audit.verdicts.breaks(index);
        let tone = if broken { Tone::Error } else { shown.tone };
        let flag = Row::of(if broken { icons.broken } else { " " }, tone);
        let later = Row::of(if entry.follow_up { icons.follow_up } else { " " }, Tone::Dim);
        let icon = Row::of(&bar, Tone::Skill).with(shown.mark, tone).with(" ", Tone::Plain);
        let gutter = flag.clone().padded(2).then(&later).padded(4);
        let leads = [
            gutter.clone().then(&time).then(&icon),
            gutter.then(&icon),
            flag.then(&later).then(&icon),
        ];

        let edits = || items.iter().filter_map(|&item| timeline.entry(item).edit());
        let lines = edits().fold(None, |sum, edit| add_lines(sum, edit.lines()));
        let created = edits().any(|edit| edit.change == Some(Change::Create));
        let size = match edit.change {
            Some(Change::Delete) => Row::of("del", Tone::Removed),
            _ if created && lines.is_none() => Row::of("new", Tone::Added),
            _ => line_counts(lines),
        };
        let mut extras = vec![size.clone()];
        if self.width >= WIDE {
            let who = if entry.agent.is_some() && bar.is_empty() { "subagent " } else { "" };
            let size = Row::default().padded(10_usize.saturating_sub(size.width())).then(&size);
            extras.insert(
                0,
                Row::of(&format!("{who}{} ", &timeline[edit.tool]), Tone::Dim).then(&size),
            );
        }
        let path = crate::render::tilde(&shown.detail, self.scene.home);
        let leads = &leads[usize::from(self.width < TIMED) + usize::from(self.width < ROOMY)..];
        self.path_row(
            leads,
            &path,
            if shown.tone == Tone::Dim { Tone::Dim } else { Tone::Plain },
            items.len(),
            &extras,
        )
    }

    fn file(&self, file: &FileTotals) -> Row {
        let (icon, tone) = match file {
            _ if !file.missing.is_empty() => (self.icons.broken, Tone::Error),
            _ if file.outside > 0 => (self.icons.warn, Tone::Warn),
            _ => (self.icons.edit, Tone::Dim),
        };
        let lead = Row::of(icon, tone).with(" ", Tone::Plain);
        let path = crate::render::tilde(&file.path, self.scene.home);
        let tone =
            if file.scratch || file.possible == file.edits { Tone::Dim } else { Tone::Plain };
        let size =
            if file.deleted { Row::of("del", Tone::Removed) } else { line_counts(file.lines) };
        self.path_row(&[lead], &path, tone, file.edits as usize, &[size])
    }

    fn skills_of(&self, file: &FileTotals) -> Row {
        let mut parts: Vec<Row> = file.missing.iter().map(|missing| needs(missing)).collect();
        parts.extend((file.outside > 0).then(|| Row::of("no skill", Tone::Warn)));
        parts.extend((file.possible == file.edits).then(|| Row::of("possible", Tone::Dim)));
        parts.extend(file.scratch.then(|| Row::of("scratch", Tone::Dim)));
        parts.extend(file.skills.iter().map(|skill| Row::of(bare_name(skill), Tone::Skill)));
        let joined = parts
            .into_iter()
            .reduce(|row, part| row.with(self.icons.separator, Tone::Dim).then(&part));
        Row::default().padded(self.indent(4)).then(&joined.unwrap_or_default())
    }

    /// The first of `leads` and of `extras` that leave room for the file's name, around its path.
    fn path_row(&self, leads: &[Row], path: &str, tone: Tone, edits: usize, extras: &[Row]) -> Row {
        let ellipsis = self.icons.ellipsis;
        let path = cells::aligned(path);
        let name = cells::width(cells::file_name(&path));
        let count = if edits > 1 { format!(" {}{edits}", self.icons.times) } else { String::new() };
        let needed = name + cells::width(&count);
        let lead = leads
            .iter()
            .find(|lead| lead.width() + needed <= self.width)
            .unwrap_or(&leads[leads.len() - 1]);
        let room = self.width.saturating_sub(lead.width());
        let count = if needed <= room { count } else { String::new() };
        let room = room - cells::width(&count);
        let extra =
            extras.iter().find(|extra| extra.width() > 0 && name + 1 + extra.width() <= room);
        let room = room - extra.map_or(0, |extra| extra.width() + 1);
        let row = lead
            .clone()
            .with(&cells::cut_path(&path, room, ellipsis), tone)
            .with(&count, Tone::Dim);
        row.with_right(self.width, extra.map_or(&[], std::slice::from_ref))
    }
}

/// `needs a or b`, by their bare names.
fn needs(missing: &str) -> Row {
    Row::of(&format!("needs {}", with_bare_names(missing)), Tone::Removed)
}

fn with_bare_names(text: &str) -> String {
    text.split(' ').map(bare_name).collect::<Vec<_>>().join(" ")
}

/// `+12 -3`, leaving out a zero.
pub fn line_counts(lines: Option<(u32, u32)>) -> Row {
    let (added, removed) = lines.unwrap_or_default();
    let part = |sign, count| if count > 0 { format!(" {sign}{count}") } else { String::new() };
    Row::of(&part('+', added), Tone::Added).with(&part('-', removed), Tone::Removed).trimmed()
}
