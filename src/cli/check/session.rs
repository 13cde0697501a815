//! `check` of one session.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use super::findings::{Findings, StepFinding, of_steps};
use super::{Args, Context, broken_steps, damage_row, exit_code, row_start, untracked_rows};
use crate::error::hinted;
use crate::project::Project;
use crate::render::present::remark;
use crate::render::row::{Row, Tone};
use crate::render::{Audit, counted};
use crate::review::Review;
use crate::store::rulebook;

pub fn answer(args: &Args, context: &Context) -> Result<ExitCode> {
    let id = context.session(args.scope.session.id.as_deref())?;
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
    let steps: Vec<_> = audits.iter().flat_map(of_steps).collect();
    let ok = failing.is_empty()
        && !steps.iter().any(StepFinding::fails)
        && damaged == 0
        && (!args.require_record || unsure.is_empty());
    let findings = Findings { audits: &audits, by_rules, failing, unsure, steps, damaged, ok };
    let printed = if args.scope.session.json {
        context.json(&findings.json()).map(drop)
    } else {
        context.print(rows(&findings, context))
    };
    exit_code(ok, printed)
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

fn rows(findings: &Findings<'_>, context: &Context) -> Vec<Row> {
    let Findings { audits, failing, unsure, steps, .. } = findings;
    let (mut rows, clock) = (Vec::new(), context.clock());
    for (edits, prefix, tone) in
        [(failing, "", Tone::Error), (unsure, "possible edit, ", Tone::Warn)]
    {
        for &(audit, index) in edits {
            let entry = audit.timeline.entry(index);
            let path = entry.what.place().map_or("", |place| audit.timeline.short_path(place));
            let why = remark(audit, index).map_or("no skill".into(), |(remark, _)| remark);
            let row = row_start(audit, entry.at, &clock).with(path, Tone::Plain);
            rows.push(row.with(&format!("  {prefix}{why}"), tone));
        }
    }
    for found in steps {
        let (words, tone) = found.words();
        rows.push(row_start(found.audit, found.at, &clock).with(&words, tone));
    }
    for audit in *audits {
        rows.extend(untracked_rows(audit, &clock));
        rows.extend(damage_row(audit, &context.store));
    }
    let edits: usize = audits.iter().map(|audit| audit.timeline.edits().count()).sum();
    let (sessions, edits) = (counted(audits.len(), "session"), counted(edits, "edit"));
    let verdict =
        if findings.by_rules { "against a rule" } else { "outside a skill (no rules apply)" };
    let steps = broken_steps(steps.iter().filter(|found| found.fails()).count());
    let summary = format!("{sessions} examined, {edits}: {} {verdict}{steps}", failing.len());
    rows.push(Row::of(&summary, Tone::Plain));
    rows
}
