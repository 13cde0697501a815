//! All that is known of one run, prompt, subagent, edit, command, note or file.

use super::rows::line_counts;
use super::sheet::Sheet;
use crate::event::{
    Change, Command, CommandKind, CommandResult, Edit, Millis, Source, What, bare_name,
};
use crate::pane::scene::Scene;
use crate::pane::subject::Subject;
use crate::render::clock::span;
use crate::render::evidence::Ran;
use crate::render::files::{FileTotals, add_lines};
use crate::render::layout::{Group, GroupKind, Section, has_row};
use crate::render::present::{caveat, present};
use crate::render::row::{Row, Tone};
use crate::render::{Audit, counted};
use crate::rules::{Breach, Within};
use crate::timeline::{Run, Sym};

pub fn rows(subject: Subject<'_>, width: usize, scene: &Scene<'_>) -> Vec<Row> {
    let mut sheet = Sheet { rows: Vec::new(), width, scene };
    match subject {
        Subject::Earlier(_) => {}
        Subject::Section(audit, section) => {
            sheet.section(audit, section);
            sheet.work(audit, audit.timeline.entry(section.opener).at, subject);
        }
        Subject::Group(audit, section, index) => {
            sheet.group(audit, &section.groups[index]);
            sheet.work(audit, section.groups[index].began(audit), subject);
        }
        Subject::Items(audit, _, items) => sheet.items(audit, items),
        Subject::File(audit, file) => sheet.file(audit, file),
    }
    sheet.rows
}

pub fn project_steps(width: usize, scene: &Scene<'_>) -> Vec<Row> {
    let mut sheet = Sheet { rows: Vec::new(), width, scene };
    sheet.heading("The project's steps", Tone::Title);
    match scene.audit().map(|audit| (audit, audit.project_steps())) {
        Some((audit, steps)) if !steps.is_empty() => sheet.checklist(audit, &steps),
        _ => sheet.text("None applies yet. They are set in .skill-audit.toml.", Tone::Dim),
    }
    sheet.rows
}

impl Sheet<'_> {
    fn section(&mut self, audit: &Audit<'_>, section: &Section) {
        let (timeline, run) = (audit.timeline, section.run(audit));
        match run.filter(|run| run.name.is_some()) {
            Some(run) => {
                self.skill(audit, run);
                self.field("typed as", &timeline[section.typed_as], Tone::Plain);
                self.field(
                    "subagent",
                    timeline.agent_name(timeline.entry(run.opener).agent),
                    Tone::Plain,
                );
            }
            None => self.heading("No skill", Tone::Title),
        }
        if let Some((pause, after)) = run.and_then(|run| run.gap) {
            let gap = format!("{} of silence, which ended {}", span(pause), &timeline[after]);
            self.field("after", &gap, Tone::Plain);
        }
    }

    fn skill(&mut self, audit: &Audit<'_>, run: &Run) {
        let (timeline, opener) = (audit.timeline, audit.timeline.entry(run.opener));
        self.heading(&timeline[run.name], Tone::Skill);
        let steps = audit.steps_of(Some(run));
        self.checklist(audit, &steps);
        self.rows.extend(steps.first().map(|_| Row::default()));
        let Some(skill) = opener.skill() else {
            let carried = present(timeline, opener, self.scene.icons);
            return self.field(carried.label, &carried.detail, Tone::Plain);
        };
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
    }

    fn group(&mut self, audit: &Audit<'_>, group: &Group) {
        let (timeline, opener) = (audit.timeline, audit.timeline.entry(group.opener));
        match group.kind {
            GroupKind::Hour => self.heading("One hour", Tone::Title),
            GroupKind::Turn | GroupKind::MoreOfTurn => {
                self.heading("Prompt", Tone::Title);
                match group.words(audit).as_str() {
                    "" => self.text("Its text was not recorded.", Tone::Dim),
                    words => self.text(words, Tone::Plain),
                }
                self.rows.push(Row::default());
            }
            GroupKind::Subagent => {
                self.heading(&group.name(audit).text(), Tone::Title);
                match group.run(audit) {
                    Some(run) => self.skill(audit, run),
                    None => self.prompt(audit, group.opener),
                }
                let parent = timeline.subagent(opener.agent).map_or(Sym::NONE, |it| it.parent);
                self.field("parent", timeline.agent_name(parent), Tone::Plain);
            }
        }
    }

    /// What was done under a heading.
    fn work(&mut self, audit: &Audit<'_>, began: Millis, subject: Subject<'_>) {
        let (timeline, items) = (audit.timeline, subject.items());
        self.period(began, items.last().map_or(began, |&last| timeline.entry(last).at));
        let commands = || items.iter().filter_map(|&item| timeline.entry(item).what.command());
        if let Some(last) = commands().rfind(|command| command.kind == CommandKind::Test) {
            let runs = counted(commands().filter(|it| it.kind == CommandKind::Test).count(), "run");
            let ran = Ran::of(timeline, last, self.scene.icons);
            self.field(
                "tests",
                &format!("{runs}; last: {} {}", ran.result.text(), ran.scope),
                Tone::Plain,
            );
        }
        for commit in commands().filter(|command| command.commit.is_some()) {
            self.field(
                "commit",
                &Ran::of(timeline, commit, self.scene.icons).what.text(),
                Tone::Plain,
            );
        }
        self.files(audit, &subject.edits());
    }

    fn prompt(&mut self, audit: &Audit<'_>, index: u32) {
        let turn = audit.timeline.turn(audit.timeline.entry(index).turn);
        self.field("prompt", &audit.timeline[turn.prompt], Tone::Plain);
    }

    fn items(&mut self, audit: &Audit<'_>, items: &[u32]) {
        let (timeline, index) = (audit.timeline, items[items.len() - 1]);
        let entry = timeline.entry(index);
        match &entry.what {
            What::Edit(edit) => self.edits(audit, items, edit),
            What::Command(command) => self.command(audit, index, command),
            _ if !has_row(audit, index) => self.heading("Flag", Tone::Title),
            _ => {
                let shown = present(timeline, entry, self.scene.icons);
                self.heading(shown.label, Tone::Title);
                self.text(&shown.detail, Tone::Plain);
            }
        }
        if let What::Untracked(note) | What::Denied(note) = &entry.what {
            self.field("tool", &timeline[note.tool], Tone::Plain);
        }
        self.flags(audit, index);
        self.field("flag", &timeline.accepted(index).unwrap_or_default(), Tone::Dim);
        self.prompt(audit, index);
        self.period(timeline.entry(items[0]).at, entry.at);
        self.field("subagent", timeline.agent_name(entry.agent), Tone::Plain);
        self.field("branch", &timeline[entry.branch], Tone::Plain);
        self.preview();
    }

    /// The steps that broke at an entry, each with whose step it is.
    fn flags(&mut self, audit: &Audit<'_>, index: u32) {
        let Some(evidence) = audit.verdicts.evidence() else { return };
        if evidence.testing.failing_stop() == Some(index) {
            self.field("tests", "they were failing when the agent stopped", Tone::Removed);
        }
        for step in evidence.broken_at(index) {
            let (name, whose) =
                (&step.adopted.step.name, step.skill.map_or("the project", bare_name));
            self.field(
                "broke",
                &format!("\"{name}\" of {whose}: {}", step.judgement.reason),
                Tone::Removed,
            );
        }
    }

    fn command(&mut self, audit: &Audit<'_>, index: u32, command: &Command<Sym>) {
        let timeline = audit.timeline;
        let ran = Ran::of(timeline, command, self.scene.icons);
        self.heading(&timeline[command.label], Tone::Title);
        let (result, tone) = match command.result {
            CommandResult::Pass => ("passed", Tone::Added),
            CommandResult::Fail => ("failed", Tone::Removed),
            CommandResult::Unknown => {
                ("unknown: neither its exit status nor its output tells", Tone::Warn)
            }
        };
        self.field(ran.kind, result, tone);
        let counts = [(command.failed, "failed"), (command.passed, "passed")];
        let counts =
            counts.iter().filter_map(|(count, word)| Some(format!("{} {word}", (*count)?)));
        self.field("counts", &counts.collect::<Vec<_>>().join(", "), Tone::Plain);
        if command.elsewhere {
            self.field("where", "outside the project, so it does not count for it", Tone::Warn);
        }
        if command.partial {
            self.field("partial", "it had a name or file filter", Tone::Warn);
        }
        if audit.verdicts.evidence().is_some_and(|it| it.testing.only_tests_changed_before(index)) {
            self.field("note", "only test files changed since the run before", Tone::Warn);
        }
        self.field("hash", &timeline[command.commit], Tone::Plain);
        self.field("subject", &timeline[command.subject], Tone::Plain);
        let took = command.duration_ms.map(|took| span(took.into()));
        self.field("took", &took.unwrap_or_default(), Tone::Plain);
    }

    fn edits(&mut self, audit: &Audit<'_>, items: &[u32], edit: &Edit<Sym>) {
        let (timeline, index) = (audit.timeline, items[items.len() - 1]);
        let entry = timeline.entry(index);
        self.heading(&timeline[edit.place.path], Tone::Title);
        let lines = items.iter().filter_map(|&item| timeline.entry(item).edit()?.lines());
        let lines = line_counts(lines.fold(None, |sum, lines| add_lines(sum, Some(lines))));
        let change = match edit.change {
            Some(Change::Create) => "created",
            Some(Change::Delete) => "deleted",
            Some(Change::Modify) | None => "modified",
        };
        let times = if items.len() > 1 { format!("{} times", items.len()) } else { String::new() };
        let at = edit.line.filter(|&line| line > 0).map(|line| format!("at line {line}"));
        let at = at.unwrap_or_default();
        self.field("change", &format!("{change} {times} {} {at}", lines.text()), Tone::Plain);
        let inferred =
            if edit.is_inferred() { "(inferred from what changed while it ran)" } else { "" };
        self.field("tool", &format!("{} {inferred}", &timeline[edit.tool]), Tone::Plain);
        match caveat(timeline, entry, edit) {
            Some(caveat) if entry.undone => self.field("note", &caveat, Tone::Dim),
            Some(caveat) => self.field(
                "note",
                &format!("it changed {caveat}, maybe not by the agent"),
                Tone::Dim,
            ),
            None => {}
        }
        match timeline.skill_over(entry) {
            "" if edit.scratch => {
                self.field("skill", "none needed: the host's own file", Tone::Dim)
            }
            "" => self.field("skill", "none", Tone::Dim),
            name if entry.follow_up => {
                self.field("skill", &format!("{name}, in a later turn"), Tone::Skill)
            }
            name => self.field("skill", name, Tone::Skill),
        }
        for breach @ Breach { rule, .. } in audit.verdicts.broken_by(index) {
            let when = if rule.within == Within::Turn { "in the same turn" } else { "" };
            let source = format!("{} line {}", rule.file(audit.cwd), rule.line);
            self.field("needs", &format!("{} {when} ({source})", breach.wanted()), Tone::Removed);
        }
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
            let tone = if file.warns { Tone::Warn } else { Tone::Plain };
            self.field("no skill", &counted(file.outside, "edit"), tone);
        }
        if file.untested {
            self.field("untested", "no test has run since it changed", Tone::Warn);
        }
        self.field("needs", &file.missing.join("; "), Tone::Removed);
        self.period(file.since, latest.at);
    }
}
