//! `check --range`, `--pre-push` and `--branch`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::findings::{Findings, StepFinding};
use super::{Args, Context, broken_steps, damage_row, exit_code, untracked_rows};
use crate::commits::trailer::{self, Flag, Verdict};
use crate::commits::{self, Checked, Finding, Report, Selection, State};
use crate::error::hinted;
use crate::project::Project;
use crate::render::row::{Row, Tone};
use crate::render::{Audit, counted};
use crate::review::Review;

/// Of a commit's files with no recorded edit, this many are named.
const MOST_NAMED: usize = 3;

/// `None` if the arguments ask about a session.
pub fn report(args: &Args, context: &Context) -> Result<Option<Report>> {
    let selection = match (&args.range, &args.pre_push) {
        (Some(range), _) => Selection::Range(range.clone()),
        (_, Some(_)) if io::stdin().is_terminal() => {
            return Err(hinted(
                "--pre-push reads git's input for that hook",
                "use --range or --branch by hand",
            ));
        }
        (_, Some(remote)) => {
            let input = io::read_to_string(io::stdin()).context("cannot read git's input")?;
            Selection::Push { input, remote: remote.clone() }
        }
        _ if args.scope.branch => return Ok(Some(args.scope.branch_review(context)?.report)),
        _ => return Ok(None),
    };
    let project = Project::of(&context.cwd()?);
    let mut report = commits::check(&project, &selection, &context.store, &context.settings)?;
    if args.range.is_some() {
        trailer::stand_in(&mut report, project.git(), &context.store)?;
    }
    Ok(Some(report))
}

pub fn answer(report: &Report, args: &Args, context: &Context) -> Result<ExitCode> {
    let fails = |commit| is_broken(commit) || (args.require_record && is_unsure(commit));
    let ok = report.damaged.is_empty() && !report.commits.iter().any(fails);
    let audits: Vec<Audit> = report.sessions.iter().map(Review::audit).collect();
    let printed = match args.format {
        Some(format) => format.write(&mut context.out(), report, ok).map_err(Into::into),
        None if args.scope.session.json => context.json(&as_json(report, &audits, ok)).map(drop),
        None => print(report, &audits, args, context),
    };
    exit_code(ok, printed)
}

fn is_broken(commit: &Checked) -> bool {
    commit.findings.iter().any(|it| it.state == State::Broken)
        || stated(commit).any(|it| it.verdict == Verdict::Broken)
}

/// Whether it has a change with no recorded edit, or an edit that may break a rule.
fn is_unsure(commit: &Checked) -> bool {
    !commit.not_recorded.is_empty()
        || commit.findings.iter().any(|it| it.state == State::Unknown && it.step.is_none())
        || stated(commit).any(|it| it.verdict == Verdict::Unknown)
}

/// The flags in the trailers that stand in for logs.
fn stated(commit: &Checked) -> impl Iterator<Item = &Flag> {
    commit.trailers.iter().flat_map(|trailer| &trailer.flags)
}

/// The JSON of a session's check, with the commits added.
fn as_json(report: &Report, audits: &[Audit], ok: bool) -> Value {
    let all = || report.commits.iter().flat_map(|commit| &commit.findings);
    let edits = |state: State| {
        let found = all().filter(|it| it.state == state && it.step.is_none());
        found.map(|it| (&audits[it.session], it.entry)).collect()
    };
    let steps = all().filter_map(|it| {
        let (audit, step) = (&audits[it.session], it.step.clone()?);
        Some(StepFinding { audit, at: audit.timeline.entry(it.entry).at, step })
    });
    let (failing, unsure, steps) = (edits(State::Broken), edits(State::Unknown), steps.collect());
    let (by_rules, damaged) = (report.has_rules, report.damaged.iter().map(|it| it.1).sum());
    let mut answer = Findings { audits, by_rules, failing, unsure, steps, damaged, ok }.json();
    let finding = |Finding { session, file, prompt, problem, state, .. }: &Finding| {
        let mut value = json!({"session": audits[*session].id, "file": file, "prompt": prompt, "problem": problem});
        value["state"] = json!(match state {
            State::Broken => "broken",
            State::Unknown => "unknown",
            State::Accepted { by, reason } => {
                (value["by"], value["reason"]) = (json!(by), json!(reason));
                "accepted"
            }
        });
        value
    };
    let commit = |it: &Checked| {
        json!({
            "commit": (!it.hash.is_empty()).then_some(&it.hash),
            "subject": it.subject,
            "patch_id": it.patch_id,
            "edits": it.edits.len(),
            "skills": it.skills,
            "tests": it.tests,
            "findings": it.findings.iter().map(finding).collect::<Vec<_>>(),
            "not_recorded": it.not_recorded,
            "trailers": it.trailers,
        })
    };
    answer["commits"] = report.commits.iter().map(commit).collect();
    answer
}

fn print(report: &Report, audits: &[Audit], args: &Args, context: &Context) -> Result<()> {
    let of_commit = |commit| commit_rows(commit, audits, args.require_record);
    let mut rows: Vec<Row> = report.commits.iter().flat_map(of_commit).collect();
    for audit in audits {
        // Other checks hold whole sessions, whose untracked changes may be of other commits.
        if args.scope.branch {
            rows.extend(untracked_rows(audit, &context.clock()));
        }
        rows.extend(damage_row(audit, &context.store));
    }
    rows.push(Row::of(&summary(report, args), Tone::Plain));
    context.print(rows)
}

fn summary(report: &Report, args: &Args) -> String {
    let broken =
        report.commits.iter().flat_map(|it| &it.findings).filter(|it| it.state == State::Broken);
    let (steps, edits): (Vec<_>, Vec<_>) = broken.partition(|it| it.step.is_some());
    let verdict = match report.has_rules {
        true => format!("{} against a rule", edits.len()),
        false if args.scope.branch => format!("{} outside a skill (no rules apply)", edits.len()),
        false => "no rules apply".into(),
    };
    let steps = broken_steps(steps.len());
    let commits = counted(report.commits.iter().filter(|it| !it.hash.is_empty()).count(), "commit");
    let edits = counted(report.commits.iter().map(|it| it.edits.len()).sum::<usize>(), "edit");
    let trailers: Vec<_> = report.commits.iter().flat_map(|it| &it.trailers).collect();
    let trailers = match (trailers.len(), trailers.iter().filter(|it| it.is_broken()).count()) {
        (0, _) => String::new(),
        (all, broken) => format!("; {} read, {broken} broken", counted(all, "trailer")),
    };
    let sessions = counted(report.sessions.len(), "session");
    format!("{commits} and {sessions} examined, {edits}: {verdict}{steps}{trailers}")
}

/// A commit's heading and what was found in it; nothing for a commit that is recorded and clean.
fn commit_rows(commit: &Checked, audits: &[Audit], require_record: bool) -> Vec<Row> {
    let short = commit.hash.get(..10);
    let mut rows = vec![match short {
        Some(hash) => Row::of(hash, Tone::Warn).with(&format!("  {}", commit.subject), Tone::Plain),
        None => Row::of("not committed", Tone::Warn),
    }];
    let file_row = |file: &str| {
        Row::of(&if file.is_empty() { "  ".into() } else { format!("  {file}  ") }, Tone::Plain)
    };
    let mut to_accept = indexmap::IndexSet::new();
    for Finding { session, file, prompt, problem, state, .. } in &commit.findings {
        let (words, tone) = match state {
            State::Broken => (problem.clone(), Tone::Error),
            State::Unknown => (problem.clone(), Tone::Warn),
            State::Accepted { by, reason } => {
                (format!("{problem}; accepted by {by}: {reason}"), Tone::Dim)
            }
        };
        rows.push(file_row(file).with(&words, tone));
        let asked =
            if prompt.is_empty() { String::new() } else { format!(", prompt \"{prompt}\"") };
        rows.push(Row::of(
            &format!("    session {}{asked}", audits[*session].short_id()),
            Tone::Dim,
        ));
        to_accept.extend((*state == State::Broken).then_some(short.unwrap_or(file)));
    }
    for Flag { verdict, file, why } in stated(commit) {
        let tone = match verdict {
            Verdict::Broken => Tone::Error,
            Verdict::Unknown => Tone::Warn,
            Verdict::Accepted => Tone::Dim,
        };
        let words = format!("{why} ({}, by its trailer)", verdict.name());
        rows.push(file_row(file).with(&words, tone));
    }
    if commit.trailers.iter().any(|trailer| trailer.is_broken()) {
        let how = "  to clear: its author runs skill-audit accept, then skill-audit trailer accept";
        rows.push(Row::of(how, Tone::Plain));
    }
    if !commit.not_recorded.is_empty() {
        let (named, more) = commit.not_recorded.split_at(commit.not_recorded.len().min(MOST_NAMED));
        let more =
            if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        let tone = if require_record { Tone::Error } else { Tone::Dim };
        rows.push(Row::of(&format!("  not recorded: {}{more}", named.join(", ")), tone));
    }
    for what in to_accept {
        let what = shlex::try_quote(what).unwrap_or_default();
        rows.push(Row::of(
            &format!("  to clear: redo the work, or run skill-audit accept {what} -m REASON"),
            Tone::Plain,
        ));
    }
    if rows.len() > 1 { rows } else { Vec::new() }
}
