//! Lays out the output of the history commands as rows that fit a width.

use std::fmt::Display;
use std::path::Path;

use super::blame::{Blamed, BlamedEdit};
use super::stats::{Activity, Period, Stats};
use super::usage::{Invocation, SkillUse};
use crate::event::{Change, Millis, Source};
use crate::render::cells::one_line;
use crate::render::clock::Clock;
use crate::render::icons::Icons;
use crate::render::row::Column::{Left, Right};
use crate::render::row::{Row, Tone, table};
use crate::render::{cells, counted, tilde};

pub struct View<'v> {
    pub width: usize,
    pub clock: Clock,
    pub icons: &'v Icons,
    pub home: &'v Path,
    /// The glyphs of a bar's first part and of its second.
    pub shades: [&'static str; 2],
}

fn percent(part: u64, whole: u64) -> String {
    (part * 100 + whole / 2).checked_div(whole).map_or("-".into(), |share| format!("{share}%"))
}

pub(super) fn heading(text: &str) -> [Row; 2] {
    [Row::default(), Row::of(text, Tone::Title)]
}

impl View<'_> {
    /// `text` in exactly `width` cells.
    fn cell(&self, text: &str, tone: Tone, width: usize) -> Row {
        Row::of(text, tone).cut(width, self.icons.ellipsis).padded(width)
    }

    /// The width of a column of names that leaves `rest` cells for the others.
    fn column<'n>(&self, names: impl Iterator<Item = &'n str>, rest: usize) -> usize {
        let widest = names.map(|name| cells::width(&cells::aligned(name))).max().unwrap_or(0);
        widest.min(self.width.saturating_sub(rest).clamp(12, 48)).max(5)
    }

    /// A bar in two parts, scaled so that a total of `most` fills `width` cells. A part that is not
    /// zero gets at least one cell.
    fn bar(&self, parts: [(u64, Tone); 2], most: u64, width: usize) -> Row {
        let cells = |count: u64| (count * width as u64).div_ceil(most.max(1)) as usize;
        let [(first, first_tone), (second, second_tone)] = parts;
        let whole = cells(first + second);
        let head = cells(first).min(whole - usize::from(second > 0 && whole > 1));
        Row::of(&self.shades[0].repeat(head), first_tone)
            .with(&self.shades[1].repeat(whole - head), second_tone)
            .padded(width)
    }

    pub(super) fn when(&self, at: Millis) -> String {
        self.clock.date_and_time(at)
    }

    /// Totals, and a bar for each skill.
    pub fn overview(&self, skills: &[SkillUse]) -> Vec<Row> {
        let auto: u64 = skills.iter().map(|skill| skill.auto).sum();
        let typed: u64 = skills.iter().map(|skill| skill.by_user).sum();
        let (total, [dark, light]) = (auto + typed, self.shades);
        let title =
            format!("{} of {}", counted(total, "invocation"), counted(skills.len(), "skill"));
        let mut rows = vec![
            Row::of(&title, Tone::Title),
            Row::of(dark, Tone::Skill)
                .with(&format!(" {auto} automatic ({})  ", percent(auto, total)), Tone::Plain)
                .with(light, Tone::Added)
                .with(&format!(" {typed} typed ({})", percent(typed, total)), Tone::Plain),
            Row::default(),
        ];
        let most = skills.first().map_or(0, |skill| skill.total);
        let digits = most.to_string().len();
        let names = self.column(skills.iter().map(|skill| skill.name.as_str()), digits + 14);
        let room = self.width.saturating_sub(names + digits + 3);
        let split = 2 * digits + 15;
        let bar = if room >= split + 10 { room - split } else { room }.min(30);
        rows.extend(skills.iter().map(|skill| {
            let parts = [(skill.auto, Tone::Skill), (skill.by_user, Tone::Added)];
            let row = (self.cell(&skill.name, Tone::Plain, names))
                .with(&format!("  {:digits$} ", skill.total), Tone::Title)
                .then(&self.bar(parts, most, bar));
            let words = format!("  {:digits$} auto, {:digits$} typed", skill.auto, skill.by_user);
            if room >= bar + split { row.with(&words, Tone::Dim) } else { row }
        }));
        rows
    }

    /// `compact` is one line each; otherwise the trigger gets a line of its own.
    pub fn invocations(&self, recent: &[Invocation], compact: bool) -> Vec<Row> {
        let names = self.column(recent.iter().map(|each| each.skill_name.as_str()), 48);
        let mut rows = Vec::new();
        for each in recent.iter().rev() {
            let how = if each.is_typed() {
                ("  typed  ", Tone::Added)
            } else {
                ("  auto   ", Tone::Skill)
            };
            let when = self.when(each.timestamp);
            let row = Row::of(if self.width < 60 { &when[5..] } else { &when }, Tone::Dim)
                .with("  ", Tone::Plain)
                .then(&self.cell(&each.skill_name, Tone::Title, names))
                .with(how.0, how.1);
            let trigger = one_line(&each.trigger_message);
            if compact {
                rows.push(row.with(&trigger, Tone::Plain));
                continue;
            }
            let tokens = each.injected_tokens.map(|tokens| format!("~{tokens} tokens"));
            let facts =
                [each.session_id.short(), cells::file_name(&each.cwd), &tokens.unwrap_or_default()]
                    .map(str::to_owned);
            let facts: Vec<String> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
            rows.push(row.with(&facts.join(self.icons.separator), Tone::Dim));
            rows.extend(
                (!trigger.is_empty()).then(|| Row::of(&format!("  > {trigger}"), Tone::Plain)),
            );
        }
        rows
    }

    pub fn show(&self, skills: &[SkillUse], recent: &[Invocation], compact: bool) -> Vec<Row> {
        let mut rows = if compact { Vec::new() } else { self.overview(skills) };
        if !compact && !recent.is_empty() {
            rows.extend(heading("Recent invocations, newest first"));
        }
        rows.extend(self.invocations(recent, compact));
        rows
    }

    /// A narrow view leaves out the split into automatic and typed.
    pub fn skills(&self, skills: &[SkillUse]) -> Vec<Row> {
        let wide = self.width >= 64;
        let names = skills.iter().map(|skill| skill.name.as_str());
        let names = self.column(names, if wide { 47 } else { 33 });
        let line =
            |name: &str, numbers: [&dyn Display; 4], last: &str, [name_tone, tone]: [Tone; 2]| {
                let shown = if wide { &numbers[..] } else { &[numbers[0], numbers[3]] };
                let numbers = shown.iter().map(|number| Row::of(&number.to_string(), tone));
                let name = self.cell(name, name_tone, names);
                [name].into_iter().chain(numbers).chain([Row::of(last, tone)]).collect::<Vec<_>>()
            };
        let mut lines = vec![line(
            "skill",
            [&"total", &"auto", &"typed", &"files"],
            "last used",
            [Tone::Dim; 2],
        )];
        for SkillUse { name, total, auto, by_user, files, last_used, injected, .. } in skills {
            let never = if *injected { "at each start" } else { "never" };
            let last = last_used.map_or(never.into(), |at| self.when(at.as_millisecond()));
            let tones = if *total > 0 { [Tone::Skill, Tone::Plain] } else { [Tone::Dim; 2] };
            lines.push(line(name, [total, auto, by_user, files], &last, tones));
        }
        let split = if wide { &[Right(5), Right(5)][..] } else { &[] };
        table(&[&[Left(0), Right(6)], split, &[Right(5), Left(0)]].concat(), &lines)
    }

    /// Lists the last `limit` days and the last `limit` months.
    pub fn stats(&self, stats: &Stats, limit: usize) -> Vec<Row> {
        let Activity { invocations, typed, edits, outside, .. } = stats.totals;
        let (runs, sessions) =
            (counted(invocations, "invocation"), counted(stats.sessions, "session"));
        let share = format!("{outside} outside any skill ({})", percent(outside, edits));
        let mut rows = vec![
            Row::of(&format!("{runs} ({typed} typed) in {sessions}"), Tone::Title),
            Row::of(&format!("{}, {share}", counted(edits, "edit")), Tone::Plain),
        ];
        for (title, all, length) in [("day", &stats.days, 10), ("month", &stats.months, 7)] {
            let periods = &all[all.len().saturating_sub(limit)..];
            if title == "day" || all.len() > 1 {
                let of = format!(" (the last {limit} of {})", all.len());
                rows.extend(heading(&format!(
                    "By {title}{}",
                    if all.len() > limit { &of } else { "" }
                )));
                rows.extend(self.periods(periods, length));
            }
        }
        rows.extend(heading("Top sessions"));
        let heads = ["session", "skills", "edits", "outside", "directory"];
        let mut lines = vec![heads.map(|head| Row::of(head, Tone::Dim))];
        lines.extend(stats.top_sessions.iter().map(|top| {
            let Activity { invocations, edits, outside, .. } = top.activity;
            let [skills, edits, outside] =
                [invocations.to_string(), edits.to_string(), percent(outside, edits)]
                    .map(|number| Row::of(&number, Tone::Plain));
            let dir = tilde(&top.cwd, self.home);
            let dir = cells::cut_path(&dir, self.width.saturating_sub(37), self.icons.ellipsis);
            let session = self.cell(top.session.short(), Tone::Skill, 10);
            [session, skills, edits, outside, Row::of(&dir, Tone::Dim)]
        }));
        rows.extend(table(&[Left(0), Right(6), Right(6), Right(7), Left(0)], &lines));
        rows
    }

    fn periods(&self, periods: &[Period], date_length: usize) -> Vec<Row> {
        let bar = (self.width.saturating_sub(38) / 2).min(24);
        let most = periods.iter().map(|period| period.activity.invocations).max().unwrap_or(0);
        let header = format!("{:10}  skills {:bar$}  edits  outside", "", "");
        let rows = periods.iter().map(|Period { date, activity }| {
            let Activity { invocations, typed, edits, outside, .. } = *activity;
            Row::of(&format!("{:10.date_length$}{invocations:8} ", date.to_string()), Tone::Plain)
                .then(&self.bar(
                    [(invocations - typed, Tone::Skill), (typed, Tone::Added)],
                    most,
                    bar,
                ))
                .with(&format!("{edits:7}{:>9} ", percent(outside, edits)), Tone::Plain)
                .then(&self.bar([(outside, Tone::Warn), (0, Tone::Plain)], edits, bar))
        });
        [Row::of(&header, Tone::Dim)].into_iter().chain(rows).collect()
    }

    /// One run: who and why, then its edits. An edit names its worktree unless that is `main`.
    pub fn blamed(&self, run: &Blamed, main: &str) -> Vec<Row> {
        let who = match (&run.skill, run.source) {
            (Some(skill), Some(Source::Prompt)) => {
                Row::of(skill, Tone::Skill).with(" (typed)", Tone::Dim)
            }
            (Some(skill), _) => Row::of(skill, Tone::Skill).with(" (auto)", Tone::Dim),
            (None, _) => Row::of(&format!("{} no skill", self.icons.warn), Tone::Warn),
        };
        let mut rows = vec![
            Row::of(&format!("{} {}  ", run.session.short(), run.host), Tone::Title).then(&who),
        ];
        rows.extend(
            run.trigger.iter().map(|text| Row::of(&format!("  > {}", one_line(text)), Tone::Plain)),
        );
        rows.extend(run.edits.iter().map(|edit| self.edit(edit, main)));
        rows
    }

    fn edit(&self, edit: &BlamedEdit, main: &str) -> Row {
        let icon = match edit {
            _ if edit.inferred => self.icons.shell,
            _ if edit.follow_up => self.icons.follow_up,
            _ => self.icons.edit,
        };
        let file = cells::cut_path(&edit.file, self.width.saturating_sub(21), self.icons.ellipsis);
        let mut row = Row::of(&format!("  {} ", self.when(edit.ts)), Tone::Dim).with(
            &format!("{icon} {file}"),
            edit.caveat.as_ref().map_or(Tone::Plain, |_| Tone::Dim),
        );
        if let Some(caveat) = &edit.caveat {
            row = row.with(&format!("  {caveat}"), Tone::Dim);
        }
        if edit.change == Some(Change::Delete) {
            row = row.with("  deleted", Tone::Removed);
        } else if let (Some(added), Some(removed)) = (edit.added, edit.removed) {
            row = row
                .with(&format!("  +{added}"), Tone::Added)
                .with(&format!(" -{removed}"), Tone::Removed);
        }
        if let Some(branch) = &edit.branch {
            row = row.with(&format!("  {branch}"), Tone::Dim);
        }
        if edit.worktree != main {
            row = row.with(&format!("  in {}", tilde(&edit.worktree, self.home)), Tone::Dim);
        }
        row
    }
}
