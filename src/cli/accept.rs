//! `accept`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::Context;
use crate::error::hinted;
use crate::history::blame::Target;
use crate::history::filter::Filter;
use crate::history::survey::Survey;
use crate::render::cells::escaped;
use crate::render::counted;
use crate::review::Review;
use crate::review::accept::{Decision, decide, require_person};
use crate::timeline::Timeline;

#[derive(clap::Args)]
pub struct Args {
    /// A file or folder, for the flags on its edits so far
    #[arg(value_name = "PATH", required_unless_present = "session")]
    target: Option<String>,
    /// Why; it is stored with your name
    #[arg(short = 'm', long = "message", value_name = "REASON", required_unless_present = "undo")]
    reason: Option<String>,
    /// Take the acceptance back
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
    /// Only in this session; on its own, every flag of that session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    require_person(&context.settings)?;
    let decision = args.reason.clone().map_or(Decision::Withdraw, Decision::Accept);
    let (mut out, mut count) = (context.out(), 0);
    for (review, mut entries) in at_path(args, context)? {
        let (audit, timeline) = (review.audit(), &review.timeline);
        entries.retain(|&index| decision.applies(&audit, index));
        decide(&context.store, &review, &entries, &decision)?;
        for &index in &entries {
            let time = context.clock().format(timeline.entry(index).at, "%F %R");
            let flag = escaped(&audit.describe_flag(index)).into_owned();
            writeln!(out, "{} {time}  {flag}", audit.short_id())?;
        }
        count += entries.len();
    }
    if count == 0 {
        let named = args.target.as_ref().or(args.session.as_ref()).map_or("", |name| name);
        let flag = if args.undo { "accepted flag" } else { "flag to accept" };
        return Err(hinted(format!("{named} has no {flag}"), "skill-audit report shows the flags"));
    }
    let done = if args.undo { "no longer accepted" } else { "accepted" };
    writeln!(out, "{} {done}", counted(count, "flag"))?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Each session that has events at the path, with the indexes of those. With no path, all count.
fn at_path(args: &Args, context: &Context) -> Result<Vec<(Review, Vec<u32>)>> {
    let cwd = context.cwd()?;
    let target = args.target.as_ref().map(|path| Target::of(&cwd.join(path)));
    let entries = |timeline: &Timeline| -> Vec<u32> {
        let wanted = (0..).zip(timeline.entries()).filter(|(_, entry)| {
            let place = entry.what.place();
            target.as_ref().is_none_or(|it| place.is_some_and(|place| it.holds(timeline, place)))
        });
        wanted.map(|(index, _)| index).collect()
    };
    let filter = Filter { session: args.session.clone(), ..Filter::default() };
    let survey = Survey::new(&context.store, &context.settings, &filter)?;
    let ids = survey.map(|it| (!entries(it.timeline).is_empty()).then(|| it.id.clone()))?;
    survey.finish()?;
    let reviews = ids.into_iter().flatten().map(|id| {
        let review = context.review(id)?;
        let entries = entries(&review.timeline);
        Ok((review, entries))
    });
    reviews.collect()
}
