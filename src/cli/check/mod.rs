//! `check`.

mod commits;
mod formats;
mod steps;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::context::Out;
use super::{Context, report};
use crate::error::hinted;
use crate::event::{Kind, Millis, What};
use crate::project::Project;
use crate::render::clock::Clock;
use crate::render::present::remark;
use crate::render::row::{Row, Tone};
use crate::render::{Audit, counted, json};
use crate::review::Review;
use crate::store::rulebook;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    scope: report::Args,
    /// Check these commits, such as origin/main..HEAD
    #[arg(long, value_name = "A..B", value_parser = range, conflicts_with_all = ["id", "branch"])]
    range: Option<String>,
    /// In git's pre-push hook: check the commits that the remote does not have yet
    #[arg(long, value_name = "REMOTE", conflicts_with_all = ["id", "branch", "range"])]
    pre_push: Option<Option<String>>,
    /// Also fail on a change with no recorded edit, and on a possible edit that a rule covers
    #[arg(long)]
    require_record: bool,
    /// With --range: print for a pull request
    #[arg(long, requires = "range", conflicts_with_all = ["json", "id", "branch", "pre_push"])]
    format: Option<formats::Format>,
}

/// Git reads `..HEAD` as `HEAD..HEAD`. So if `BASE` is not set, `$BASE..HEAD` would always pass.
fn range(text: &str) -> Result<String, &'static str> {
    if text.starts_with("..") {
        Err("name its start, as in origin/main..HEAD")
    } else {
        Ok(text.into())
    }
}

struct Findings<'f> {
    audits: &'f [Audit<'f>],
    /// Whether the project has rules or adopted steps. Without any, an edit outside a skill fails.
    by_rules: bool,
    failing: Vec<(&'f Audit<'f>, u32)>,
    /// The possible edits that a rule covers.
    unsure: Vec<(&'f Audit<'f>, u32)>,
    steps: Vec<steps::Finding<'f>>,
    /// A damaged line may have been an edit, so it never passes.
    damaged: usize,
    ok: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let Args { scope, require_record, .. } = args;
    if let Some(report) = commits::report(args, context)? {
        return commits::answer(&report, args, context);
    }
    let id = context.session(scope.session.id.as_deref())?;
    let reviews = Vec::from_iter(id.map(|id| context.review(id)).transpose()?);
    // The project whose rules decide: the session's, or this one with no session.
    let home = reviews.first().map(|review| review.cwd().into());
    let by_rules = has_rules(&Project::of(&home.map_or_else(|| context.cwd(), Ok)?).root, &reviews)
        .map_err(|problem| hinted(problem, rulebook::FIX_IT))?;

    let audits: Vec<Audit> = reviews.iter().map(Review::audit).collect();
    let edits = |wanted: &dyn Fn(&Audit, u32) -> bool| -> Vec<_> {
        let all = audits
            .iter()
            .flat_map(|audit| audit.timeline.edits().map(move |(index, ..)| (audit, index)));
        all.filter(|(audit, index)| wanted(audit, *index)).collect()
    };
    let failing = edits(&|audit, index| {
        audit.verdicts.breaks(index) || (!by_rules && audit.is_flagged(index))
    });
    let unsure = edits(&|audit, index| audit.verdicts.is_unsure(index));
    let damaged = audits.iter().map(|audit| audit.timeline.damaged).sum();
    let steps: Vec<_> = audits.iter().flat_map(steps::findings).collect();
    let ok = failing.is_empty()
        && !steps.iter().any(steps::Finding::fails)
        && damaged == 0
        && (!require_record || unsure.is_empty());
    let findings = Findings { audits: &audits, by_rules, failing, unsure, steps, damaged, ok };
    let printed = if scope.session.json {
        context.json(&findings.json()).map(drop)
    } else {
        findings.print(context).map_err(Into::into)
    };
    exit_code(ok, printed)
}

/// A closed pipe must not turn a failed check into a pass.
fn exit_code(ok: bool, printed: Result<()>) -> Result<ExitCode> {
    if ok { printed.map(|()| ExitCode::SUCCESS) } else { Ok(ExitCode::FAILURE) }
}

/// Whether any rule or adopted step applies in the project at `root`. The error is a mistake in a
/// rules file, or in the steps of an adopted skill.
fn has_rules(root: &Path, reviews: &[Review]) -> Result<bool, String> {
    if let Some(problem) = reviews.iter().flat_map(|review| review.rulebook.problems()).next() {
        return Err(problem.to_owned());
    }
    let project = rulebook::load(root, None)?;
    if let Some(problem) = reviews.iter().find_map(|it| it.skills.problem_in_adopted(&project)) {
        return Err(problem.to_owned());
    }
    let mut read = reviews.iter().flat_map(|review| review.rulebook.folders());
    Ok(project.asks_anything()
        || read.any(|(folder, file)| {
            Path::new(folder).starts_with(root)
                && file.rules.iter().any(|file| !file.rules.is_empty())
        }))
}

impl Findings<'_> {
    fn json(&self) -> serde_json::Value {
        let of = |audit: &Audit, mut value: serde_json::Value| {
            value["session"] = json!(audit.id);
            value
        };
        let edits = |edits: &[(&Audit, u32)]| -> Vec<_> {
            edits.iter().map(|(audit, index)| of(audit, json!(json::edit(audit, *index)))).collect()
        };
        let untracked = self.audits.iter().flat_map(|audit| {
            json::notes(audit, Kind::Untracked).into_iter().map(move |note| of(audit, json!(note)))
        });
        let mut answer = json!({
            "ok": self.ok,
            "sessions": self.audits.len(),
            "rules": self.by_rules,
            "edits": edits(&self.failing),
            "untracked": untracked.collect::<Vec<_>>(),
        });
        if !self.unsure.is_empty() {
            answer["possible"] = json!(edits(&self.unsure));
        }
        if !self.steps.is_empty() {
            answer["steps"] =
                self.steps.iter().map(|found| of(found.audit, json!(found.step))).collect();
        }
        if self.damaged > 0 {
            answer["damaged"] = json!(self.damaged);
        }
        answer
    }

    fn print(&self, context: &Context) -> io::Result<()> {
        let (mut out, clock, colour) = (context.out(), context.clock(), context.colour());
        let start = |audit: &Audit, at| start(audit, at, &clock);
        for (edits, prefix, tone) in
            [(&self.failing, "", Tone::Error), (&self.unsure, "possible edit, ", Tone::Warn)]
        {
            for &(audit, index) in edits {
                let entry = audit.timeline.entry(index);
                let path = entry.what.place().map_or("", |place| audit.timeline.short_path(place));
                let why = remark(audit, index).map_or("no skill".into(), |(remark, _)| remark);
                let row = start(audit, entry.at).with(path, Tone::Plain);
                row.with(&format!("  {prefix}{why}"), tone).write(&mut out, colour)?;
            }
        }
        for found in &self.steps {
            let (words, tone) = found.words();
            start(found.audit, found.at).with(&words, tone).write(&mut out, colour)?;
        }
        write_gaps(self.audits, true, &mut out, context)?;
        let edits: usize = self.audits.iter().map(|audit| audit.timeline.edits().count()).sum();
        let verdict =
            if self.by_rules { "against a rule" } else { "outside a skill (no rules apply)" };
        let examined = format!(
            "{} examined, {}",
            counted(self.audits.len(), "session"),
            counted(edits, "edit")
        );
        let steps = match self.steps.iter().filter(|found| found.fails()).count() {
            0 => String::new(),
            broken => format!(", {}", counted(broken, "broken step")),
        };
        writeln!(out, "{examined}: {} {verdict}{steps}", self.failing.len())?;
        out.flush()
    }
}

fn start(audit: &Audit, at: Millis, clock: &Clock) -> Row {
    let words = format!("{}  {:<8}  ", clock.format(at, "%Y-%m-%d %H:%M"), audit.short_id());
    Row::of(&words, Tone::Dim)
}

/// Says where edits may be missing: in damaged lines and, if wanted, where changes went untracked.
fn write_gaps(
    audits: &[Audit],
    untracked: bool,
    out: &mut Out,
    context: &Context,
) -> io::Result<()> {
    let (clock, colour) = (context.clock(), context.colour());
    for audit in audits {
        for (_, entry) in audit.timeline.items().filter(|_| untracked) {
            if let What::Untracked(note) = &entry.what {
                let words = format!("changes untracked: {}", &audit.timeline[note.reason]);
                start(audit, entry.at, &clock).with(&words, Tone::Warn).write(out, colour)?;
            }
        }
        if audit.timeline.damaged > 0 {
            let words = format!(
                "{}: {} skipped, so edits may be missing; repair or delete what is not a whole line of JSON there",
                context.store.log_path(audit.id).display(),
                counted(audit.timeline.damaged, "damaged line")
            );
            Row::of(&words, Tone::Error).write(out, colour)?;
        }
    }
    Ok(())
}
