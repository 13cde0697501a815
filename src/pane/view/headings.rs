//! The rows of sections and groups: skills, prompts, subagents and hours.

use super::rows::Painter;
use crate::event::{Source, bare_name};
use crate::pane::subject::Subject;
use crate::render::Audit;
use crate::render::clock::span;
use crate::render::counted;
use crate::render::evidence::step_marks;
use crate::render::layout::{Group, GroupKind, Section};
use crate::render::row::{Row, Tone};

impl Painter<'_> {
    /// `▼ `, or `without_fold` for a row with nothing under it. Folded, also what the fold hides:
    /// ` (3) ✗1`.
    fn fold_marks(&self, subject: Subject<'_>, without_fold: &str) -> (Row, Row) {
        let icons = self.columns.icons;
        let folded = subject.fold().map(|fold| self.state.place.folds.contains(&fold));
        let marker =
            folded.map_or(without_fold, |folded| if folded { icons.folded } else { icons.open });
        let marker = Row::of(marker, Tone::Dim).padded(2);
        let (Some(true), Some(audit)) = (folded, subject.audit()) else {
            return (marker, Row::default());
        };
        let groups = subject.groups();
        let edits: u32 = groups.iter().map(|group| group.edits).sum();
        let flags_at = |&item| audit.flags_at(item).len().max(audit.shows_flag(item).into());
        let flags: usize = groups.iter().flat_map(|group| &group.flagged).map(flags_at).sum();
        let flags = if flags > 0 { format!(" {}{flags}", icons.broken) } else { String::new() };
        (marker, Row::of(&format!(" ({edits})"), Tone::Dim).with(&flags, Tone::Error))
    }

    /// The name is cut, so that what a fold hides and the marks of steps always show.
    fn heading(&self, name: Row, hidden: &Row, marks: &Row) -> Row {
        let taken = hidden.width() + marks.width() + usize::from(marks.width() > 0);
        name.cut(self.columns.width.saturating_sub(taken).max(6), self.columns.icons.ellipsis)
            .then(hidden)
    }

    pub fn section(&self, audit: &Audit<'_>, section: &Section) -> Row {
        let (marker, hidden) = self.fold_marks(Subject::Section(audit, section), "");
        let Some(run) = section.run(audit).filter(|run| run.name.is_some()) else {
            return self.no_skill(marker, &hidden, audit, section);
        };
        let (timeline, is_wide) = (audit.timeline, self.columns.is_wide());
        let opener = timeline.entry(run.opener);
        let typed_as = format!("/{}", bare_name(&timeline[section.typed_as]));
        let how = match opener.skill().map(|skill| skill.source) {
            _ if section.typed_as.is_some() => &typed_as,
            None => "continued",
            Some(Source::Prompt) => "typed",
            Some(Source::Read) if is_wide => "read",
            Some(Source::Tool) if is_wide => "auto",
            Some(Source::Read | Source::Tool) => "",
        };
        let who = if opener.agent.is_some() { "subagent" } else { "" };
        let marks = step_marks(&audit.steps_of(Some(run)), self.columns.icons);
        let choices = [format!("{who} {how}").trim(), how, ""]
            .map(|text| Row::joined([Row::of(text, Tone::Dim), marks.clone()], " "));
        let name = marker.with(bare_name(&timeline[run.name]), Tone::Skill);
        self.heading(name, &hidden, &marks).with_right(self.columns.width, &choices)
    }

    fn no_skill(&self, marker: Row, hidden: &Row, audit: &Audit<'_>, section: &Section) -> Row {
        let (icons, width) = (self.columns.icons, self.columns.width);
        let label = match section.outside {
            0 => marker.with("no skill", Tone::Dim),
            // Where there are rules, they say which edits need a skill.
            _ => marker.with(
                &format!("{} no skill", icons.warn),
                if audit.has_rules { Tone::Dim } else { Tone::Warn },
            ),
        };
        let count = match section.outside {
            outside @ 1.. if hidden.spans.is_empty() => {
                Row::of(&counted(outside, "edit"), Tone::Dim)
            }
            _ => Row::default(),
        };
        let gaps = section.run(audit).and_then(|run| run.gap).map(|(pause, after)| {
            let (pause, after) = (span(pause), bare_name(&audit.timeline[after]));
            [format!(" ({pause} after {after})"), format!(" ({pause})")]
        });
        let labelled = |gap: &str| label.clone().with(gap, Tone::Dim).then(hidden);
        let fitting = gaps
            .iter()
            .flatten()
            .map(|gap| labelled(gap))
            .find(|row| row.width() + count.width() < width);
        fitting.unwrap_or_else(|| labelled("")).with_right(width, &[count])
    }

    pub fn group(&self, audit: &Audit<'_>, section: &Section, index: usize) -> Row {
        let (group, clock) = (&section.groups[index], self.scene.clock);
        let without_fold =
            if group.kind == GroupKind::Subagent { self.columns.icons.handoff } else { "" };
        let (marker, hidden) = self.fold_marks(Subject::Group(audit, section, index), without_fold);
        let lead = Row::default().padded(self.columns.indent(2)).then(&marker);
        let began = group.began(audit);
        let date = clock.format(began, "%b %-d ");
        match group.kind {
            GroupKind::Hour => {
                let date = if self.spans_days { &date } else { "" };
                let hour = clock.time(began).on_the_hour();
                lead.with(&format!("{date}{hour} ({})", group.edits), Tone::Dim)
            }
            GroupKind::Turn | GroupKind::MoreOfTurn => {
                let day = |group: &Group| clock.local(group.began(audit)).date();
                let is_same_day =
                    section.groups[..index].last().is_some_and(|it| day(it) == day(group));
                let date = if self.spans_days && !is_same_day { &date } else { "" };
                let time = Row::of(&format!("{date}{}", clock.time(began)), Tone::Dim);
                let name = lead.then(&Row::joined([time, group.name(audit)], " "));
                self.heading(name, &hidden, &Row::default())
            }
            GroupKind::Subagent => self.subagent(lead, &hidden, audit, group),
        }
    }

    /// Where both do not fit, the description gets two thirds of the room and the skill the rest.
    fn subagent(&self, lead: Row, hidden: &Row, audit: &Audit<'_>, group: &Group) -> Row {
        let (icons, width) = (self.columns.icons, self.columns.width);
        let marks = step_marks(&audit.steps_of(group.run(audit)), icons);
        let (name, skill) = (group.name(audit), group.skill(audit));
        let room = width.saturating_sub(lead.width() + hidden.width() + marks.width() + 1);
        let for_skill =
            if skill.width() > 0 { (skill.width() + 3).min(room / 3).max(7) } else { 0 };
        let name = name.cut(room.saturating_sub(for_skill).max(8), icons.ellipsis);
        let title = lead.then(&Row::joined([name, skill], icons.separator));
        self.heading(title, hidden, &marks).with_right(width, &[marks])
    }
}
