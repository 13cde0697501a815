//! `accept`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::Context;
use crate::commits::trailer::accept_hint;
use crate::commits::{self, Finding, Report, Selection, State};
use crate::error::hinted;
use crate::event::Millis;
use crate::history::blame::Target;
use crate::history::filter::Filter;
use crate::history::survey::Survey;
use crate::project::Project;
use crate::render::cells::escaped;
use crate::render::counted;
use crate::review::Review;
use crate::review::accept::{Decision, decide, require_person};
use crate::timeline::Timeline;

#[derive(clap::Args)]
pub struct Args {
    /// A file or folder, for the flags on its edits so far; or a commit, for all that check finds in it
    #[arg(value_name = "PATH|COMMIT", required_unless_present = "session")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    target: Option<String>,
    /// Why; it is stored with your name
    #[arg(short = 'm', long = "message", value_name = "REASON", required_unless_present = "undo")]
    reason: Option<String>,
    /// Take the acceptance back
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
    /// Only in this session; on its own, every flag of that session
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    require_person(&context.settings)?;
    let decision = args.reason.clone().map_or(Decision::Withdraw, Decision::Accept);
    let (mut out, mut count) = (context.out(), 0);
    for (review, entries) in flags(args, &decision, context)? {
        let (audit, timeline) = (review.audit(), &review.timeline);
        decide(&context.store, &review, &entries, &decision)?;
        for &index in &entries {
            let time = context.clock().format(timeline.entry(index).at, "%F %R");
            let line = format!("{} {time}  {}", audit.short_id(), audit.describe_flag(index));
            writeln!(out, "{}", escaped(&line))?;
        }
        count += entries.len();
    }
    if count == 0 {
        let named = args.target.as_ref().or(args.session.as_ref()).map_or("", |name| name);
        let flag = if args.undo { "accepted flag" } else { "flag to accept" };
        return Err(hinted(format!("{named} has no {flag}"), "skill-audit report shows the flags"));
    }
    writeln!(out, "{} {}", counted(count, "flag"), decision.done())?;
    if let Some(hint) = accept_hint(Project::of(&context.cwd()?).git()).filter(|_| !args.undo) {
        writeln!(out, "hint: {hint}")?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Sessions, each with the indexes of some of its entries.
type Flags = Vec<(Review, Vec<u32>)>;

/// The flags that the arguments name, and that the decision would change.
fn flags(args: &Args, decision: &Decision, context: &Context) -> Result<Flags> {
    let (cwd, only) = (context.cwd()?, args.session.as_deref().map(|id| context.store.find(id)));
    let (project, only) = (Project::of(&cwd), only.transpose()?);
    let Some(name) = &args.target else { return at_path(None, args, decision, context) };
    let checked = |selection, target: Option<&Target>| {
        let report = commits::check(&project, &selection, &context.store, &context.settings)?;
        let mut flags = in_report(report, target, decision);
        flags.retain(|(review, _)| only.as_ref().is_none_or(|id| *id == review.id));
        Ok(flags)
    };
    if !cwd.join(name).exists() && commits::commit_of(project.git(), name).is_some() {
        return checked(Selection::Commit(name.clone()), None);
    }
    let target = Target::of(&cwd.join(name));
    let flags = at_path(Some(&target), args, decision, context)?;
    match project.branch() {
        // `check --branch` also goes by rules that the branch has since dropped.
        Some(name) if flags.iter().all(|(_, entries)| entries.is_empty()) => {
            checked(Selection::Branch { name, since: Millis::MIN }, Some(&target))
        }
        _ => Ok(flags),
    }
}

/// The findings in commits. With a target, only those about its files.
fn in_report(report: Report, target: Option<&Target>, decision: &Decision) -> Flags {
    let findings: Vec<&Finding> = report.commits.iter().flat_map(|it| &it.findings).collect();
    let of_session = |(session, review): (usize, Review)| {
        let timeline = &review.timeline;
        let is_wanted = |it: &&&Finding| {
            let applies = match decision {
                Decision::Withdraw => timeline.acceptance(it.entry).is_some(),
                // A possible edit fails `--require-record`. An unknown step never fails.
                Decision::Accept(_) if it.state == State::Unknown => it.step.is_none(),
                Decision::Accept(_) => it.state == State::Broken,
            };
            applies && it.session == session && is_at(target, timeline, it.entry)
        };
        let entries: BTreeSet<u32> = findings.iter().filter(is_wanted).map(|it| it.entry).collect();
        (review, Vec::from_iter(entries))
    };
    report.sessions.into_iter().enumerate().map(of_session).collect()
}

fn is_at(target: Option<&Target>, timeline: &Timeline, index: u32) -> bool {
    let place = timeline.entry(index).what.place();
    target.is_none_or(|target| place.is_some_and(|place| target.holds(timeline, place)))
}

/// The flags that sessions show. With a target, only those about its files.
fn at_path(
    target: Option<&Target>,
    args: &Args,
    decision: &Decision,
    context: &Context,
) -> Result<Flags> {
    let entries = |timeline: &Timeline| -> Vec<u32> {
        (0..timeline.entries().len() as u32)
            .filter(|&index| is_at(target, timeline, index))
            .collect()
    };
    let filter = Filter { session: args.session.clone(), ..Filter::default() };
    let survey = Survey::new(&context.store, &context.settings, &filter)?;
    let ids = survey.map(|it| (!entries(it.timeline).is_empty()).then(|| it.id.clone()))?;
    survey.finish()?;
    let reviews = ids.into_iter().flatten().map(|id| {
        let review = context.review(id)?;
        let (audit, mut entries) = (review.audit(), entries(&review.timeline));
        entries.retain(|&index| decision.applies(&audit, index));
        Ok((review, entries))
    });
    reviews.collect()
}
