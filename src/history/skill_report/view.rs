//! A skill's report as rows of text.

use std::fmt;

use super::figures::{Change, Figures, StepFigures};
use super::{Share, SkillReport, Status, Version};
use crate::history::views::{View, heading};
use crate::render::row::Column::{Left, Right};
use crate::render::row::{Row, Tone, table};
use crate::render::{cells, counted, tilde};

/// How many sessions or files a list names. `--json` has all.
const MOST_LISTED: usize = 5;

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.count, self.of)?;
        self.percent.map_or(Ok(()), |percent| write!(f, " ({percent}%)"))
    }
}

fn plain(text: impl AsRef<str>) -> Row {
    Row::of(text.as_ref(), Tone::Plain)
}

fn dim(text: impl AsRef<str>) -> Row {
    Row::of(text.as_ref(), Tone::Dim)
}

fn indented(rows: impl IntoIterator<Item = Row>) -> impl Iterator<Item = Row> {
    rows.into_iter().map(|row| plain("  ").then(&row))
}

fn section(title: &str, rows: Vec<Row>) -> impl Iterator<Item = Row> {
    (!rows.is_empty()).then(|| heading(title)).into_iter().flatten().chain(indented(rows))
}

/// `a, b and 3 more`.
fn listed<'n>(names: impl ExactSizeIterator<Item = &'n str>) -> String {
    let more = names.len().saturating_sub(MOST_LISTED);
    let first = names.take(MOST_LISTED).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{first} and {more} more") } else { first }
}

fn size(tokens: Option<u32>) -> String {
    tokens.map_or("size unknown".into(), |tokens| format!("about {}", counted(tokens, "token")))
}

impl View<'_> {
    pub fn skill_report(&self, report: &SkillReport) -> Vec<Row> {
        let SkillReport { total, versions, .. } = report;
        let tokens = report.tokens.or(versions.last().and_then(|latest| latest.tokens));
        let title = Row::of(&report.name, Tone::Skill).with("  ", Tone::Plain);
        let mut rows = vec![title.then(&dim(size(tokens)))];
        rows.extend(report.file.iter().map(|file| dim(tilde(file, self.home))));
        rows.push(Row::default());
        rows.extend(match report.status {
            Status::Used => self.counts(total),
            Status::Unused => vec![plain("It never fired in the recorded sessions.")],
            Status::Injected => self.wrapped("A SessionStart hook loads it, so it is not invoked."),
        });
        rows.extend(without(total).filter(|_| report.status != Status::Used));
        rows.extend(self.causes(report));
        let steps = total.steps.iter().flat_map(|step| self.step_with_breaks(step));
        rows.extend(section("Steps", steps.collect()));
        if versions.len() > 1 {
            let blocks = versions.iter().flat_map(|version| self.version(version));
            rows.extend(section("By version of SKILL.md, oldest first", blocks.collect()));
        }
        rows.extend(section("After which prompts", prompts(total)));
        rows.extend(section("Files of its folder", files(report)));
        rows
    }

    /// A sentence is never cut at the edge, because its end says what to change.
    fn wrapped(&self, text: &str) -> Vec<Row> {
        cells::wrap(text, self.width.saturating_sub(2).max(10)).into_iter().map(plain).collect()
    }

    fn causes(&self, report: &SkillReport) -> impl Iterator<Item = Row> {
        let mut rows = Vec::new();
        for cause in &report.causes {
            let is_other = report.file.as_ref() != Some(&cause.file);
            rows.extend(
                is_other.then(|| dim(format!("The one in {}:", tilde(&cause.file, self.home)))),
            );
            rows.extend(self.wrapped(&cause.text));
        }
        if report.status != Status::Unused {
            return section("What may keep the model from choosing it", rows);
        }
        rows.extend(rows.is_empty().then(|| plain("No cause was found.")));
        section("Why it never fires", rows)
    }

    fn counts(&self, figures: &Figures) -> Vec<Row> {
        let Figures { lost, cut, missing_in_subagents: missing, .. } = figures;
        let [first, last] = [figures.first, figures.last]
            .map(|at| self.clock.format(at.unwrap_or_default().as_millisecond(), "%Y-%m-%d"));
        let (runs, sessions) = (counted(figures.runs, "run"), counted(figures.sessions, "session"));
        let mut rows = vec![
            plain(format!("{runs} in {sessions}, {first} to {last}")),
            plain(format!("chosen by the model: {}, typed: {}", figures.chosen, figures.typed)),
        ];
        let compacted = format!("lost in a compaction: {lost}, cut short: {cut}");
        rows.extend((lost.of > 0).then(|| plain(compacted)));
        rows.extend((missing.of > 0).then(|| plain(format!("missing in a subagent: {missing}"))));
        rows.extend(without(figures));
        rows
    }

    fn step_with_breaks(&self, step: &StepFigures) -> Vec<Row> {
        let breaks = step.broken_in.iter().take(MOST_LISTED).map(|it| {
            let when = self.when(it.ts.as_millisecond());
            Row::of(it.session.short(), Tone::Error).then(&dim(format!("  {when}  {}", it.reason)))
        });
        let more = step.broken_in.len().saturating_sub(MOST_LISTED);
        let more = (more > 0).then(|| dim(format!("and {more} more")));
        [step_row(step)].into_iter().chain(indented(breaks.chain(more))).collect()
    }

    fn version(&self, version: &Version) -> Vec<Row> {
        let name = version.version.as_deref().unwrap_or("not recorded");
        let current = if version.current { " (current)" } else { "" };
        let title = Row::of(&format!("{name}{current}  "), Tone::Title);
        let Figures { steps, reads, .. } = &version.figures;
        let mut rows = self.counts(&version.figures);
        rows.extend(steps.iter().map(step_row));
        let used = listed(reads.iter().map(|file| &*file.path));
        rows.extend((!reads.is_empty()).then(|| plain(format!("files used: {used}"))));
        [title.then(&dim(size(version.tokens)))].into_iter().chain(indented(rows)).collect()
    }
}

fn without(figures: &Figures) -> Option<Row> {
    let share = figures.edits_without.filter(|share| share.of > 0)?;
    let row = plain(format!("edits of its paths without it: {share}"));
    let sessions = listed(figures.edited_without_in.iter().map(|session| session.short()));
    Some(if share.count > 0 { row.then(&dim(format!(", in {sessions}"))) } else { row })
}

fn step_row(step: &StepFigures) -> Row {
    let mut row = plain(format!("{}: kept {}", step.name, step.kept));
    let others =
        [(step.accepted, "accepted"), (step.pending, "pending"), (step.unknown, "unknown")];
    for (count, word) in others.into_iter().filter(|(count, _)| *count > 0) {
        row = row.then(&dim(format!(", {count} {word}")));
    }
    match step.change {
        Some(Change::Better) => row.with(", better than before", Tone::Added),
        Some(Change::Worse) => row.with(", worse than before", Tone::Removed),
        None => row,
    }
}

fn prompts(figures: &Figures) -> Vec<Row> {
    if figures.prompts.is_empty() {
        return Vec::from_iter((figures.runs > 0).then(|| dim("No prompts are stored.")));
    }
    let mut lines = vec![["chosen", "typed", "prompt"].map(dim)];
    lines.extend(figures.prompts.iter().map(|prompt| {
        [prompt.chosen.to_string(), prompt.typed.to_string(), prompt.text.clone()].map(plain)
    }));
    table(&[Right(0), Right(0), Left(0)], &lines)
}

fn files(report: &SkillReport) -> Vec<Row> {
    let used = report.total.reads.iter().map(|file| {
        let uses = [("read", file.read), ("run", file.ran)].into_iter().filter(|it| it.1 > 0);
        let uses: Vec<_> =
            uses.map(|(how, count)| format!("{how} {}", counted(count, "time"))).collect();
        [plain(&file.path), plain(uses.join(", "))]
    });
    let unread = report.unread.iter().flatten();
    let unread = unread.map(|file| [plain(file), Row::of("never read", Tone::Warn)]);
    table(&[Left(0), Left(0)], &used.chain(unread).collect::<Vec<_>>())
}
