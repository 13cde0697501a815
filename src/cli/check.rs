//! `check`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::Context;
use super::report::Args;
use crate::error::hinted;
use crate::event::{Kind, What};
use crate::project::Project;
use crate::render::row::{Row, Tone};
use crate::render::{Audit, counted, json};
use crate::review::{Review, rulebook};

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let reviews = if args.branch {
        args.branch_review(context)?.sessions
    } else {
        let id = context.session(args.session.id.as_deref())?;
        Vec::from_iter(id.map(|id| context.review(id)).transpose()?)
    };
    // The project whose rules decide: the session's, or this one for a branch or with no session.
    let home = reviews.first().filter(|_| !args.branch).map(|review| review.cwd().into());
    let rules = rulebook::load(&Project::of(&home.map_or_else(|| context.cwd(), Ok)?).root);
    let problem = reviews.iter().flat_map(|review| review.rulebook.problems()).next();
    let by_rules = match problem.map(str::to_owned).map_or(rules, Err) {
        Ok(rules) => !rules.rules.is_empty(),
        Err(problem) => {
            return Err(hinted(
                problem,
                "fix that line; none of the file's rules apply until then",
            ));
        }
    };

    let audits: Vec<Audit> = reviews.iter().map(Review::audit).collect();
    let failing: Vec<(&Audit, u32)> = (audits.iter())
        .flat_map(|audit| {
            audit.timeline.edits().map(move |(index, entry, _)| (audit, index, entry))
        })
        .filter(|(audit, index, entry)| {
            audit.verdicts.breaks(*index) || (!by_rules && entry.outside)
        })
        .map(|(audit, index, _)| (audit, index))
        .collect();
    let printed = if args.session.json {
        print_json(&audits, &failing, by_rules, context)
    } else {
        print(&audits, &failing, by_rules, context).map_err(Into::into)
    };
    // A closed pipe must not turn a failed check into a pass.
    if failing.is_empty() { printed.map(|()| ExitCode::SUCCESS) } else { Ok(ExitCode::FAILURE) }
}

fn print_json(
    audits: &[Audit],
    failing: &[(&Audit, u32)],
    by_rules: bool,
    context: &Context,
) -> Result<()> {
    let of = |audit: &Audit, mut value: serde_json::Value| {
        value["session"] = json!(audit.id);
        value
    };
    let edits = failing.iter().map(|(audit, index)| of(audit, json!(json::edit(audit, *index))));
    let untracked = audits.iter().flat_map(|audit| {
        json::notes(audit, Kind::Untracked).into_iter().map(move |note| of(audit, json!(note)))
    });
    let answer = json!({
        "ok": failing.is_empty(),
        "sessions": audits.len(),
        "rules": by_rules,
        "edits": edits.collect::<Vec<_>>(),
        "untracked": untracked.collect::<Vec<_>>(),
    });
    context.json(&answer).map(drop)
}

fn print(
    audits: &[Audit],
    failing: &[(&Audit, u32)],
    by_rules: bool,
    context: &Context,
) -> io::Result<()> {
    let (mut out, clock, colour) = (context.out(), context.clock(), context.colour());
    let start = |audit: &Audit, at| {
        Row::of(
            &format!("{}  {:<8}  ", clock.format(at, "%Y-%m-%d %H:%M"), audit.id.short()),
            Tone::Dim,
        )
    };
    for &(audit, index) in failing {
        let entry = audit.timeline.entry(index);
        let Some(edit) = entry.edit() else { continue };
        let why = if audit.verdicts.breaks(index) {
            format!("needs {}", audit.verdicts.missing(index))
        } else {
            "no skill".into()
        };
        let row = start(audit, entry.at).with(audit.timeline.short_path(&edit.place), Tone::Plain);
        row.with(&format!("  {why}"), Tone::Error).write(&mut out, colour)?;
    }
    for audit in audits {
        for (_, entry) in audit.timeline.items() {
            if let What::Untracked(note) = &entry.what {
                let words = format!("changes untracked: {}", &audit.timeline[note.reason]);
                start(audit, entry.at).with(&words, Tone::Warn).write(&mut out, colour)?;
            }
        }
        if audit.timeline.damaged > 0 {
            let words = format!(
                "{}: {} skipped",
                audit.id.short(),
                counted(audit.timeline.damaged, "damaged line")
            );
            Row::of(&words, Tone::Warn).write(&mut out, colour)?;
        }
    }
    let edits: usize = audits.iter().map(|audit| audit.timeline.edits().count()).sum();
    let verdict = if by_rules { "against a rule" } else { "outside a skill (no rules apply)" };
    let examined =
        format!("{} examined, {}", counted(audits.len(), "session"), counted(edits, "edit"));
    writeln!(out, "{examined}: {} {verdict}", failing.len())?;
    out.flush()
}
