//! `clear`.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;

use super::Context;
use super::query::Query;
use crate::history::clear::{Plan, ToDelete};
use crate::render::cells::escaped;
use crate::render::{counted, tilde};
use crate::when::Edge;

#[derive(clap::Args)]
pub struct Args {
    /// Only sessions with no event in this span, such as 30d
    #[arg(long, value_name = "SPAN", conflicts_with = "before")]
    older_than: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    query: Query,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let Context { store, settings } = context;
    let mut filter = args.query.prepare(context)?;
    if let Some(age) = &args.older_than {
        filter.before = Some(context.bound(Some(age), Edge::Start)?);
    }
    let mut plan = Plan::new(store, settings, &filter)?;
    let mut out: Box<dyn Write> =
        if args.query.json { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    if !(args.yes && args.query.json) {
        announce(&plan, context, &mut out)?;
    }
    if !args.yes && !plan.sessions.is_empty() && !context.confirm(&mut out, "Delete?", "deleted")? {
        plan.cancel();
    }
    plan.carry_out(store, settings)?;
    if args.query.json {
        return context.json(&json!({"deleted": plan.sessions, "live": plan.live})).map(drop);
    }
    write!(out, "Deleted {}", counted(plan.sessions.len(), "session"))?;
    match plan.live.len() {
        0 => Ok(writeln!(out, ".")?),
        live => Ok(writeln!(out, "; kept {}.", counted(live, "live session"))?),
    }
}

fn announce(plan: &Plan, context: &Context, out: &mut impl Write) -> io::Result<()> {
    const LISTED: usize = 20;
    if plan.sessions.is_empty() {
        return Ok(());
    }
    let events =
        counted(plan.sessions.iter().map(|planned| planned.events).sum::<usize>(), "event");
    writeln!(out, "This deletes {} with {events}:", counted(plan.sessions.len(), "session"))?;
    let clock = context.clock();
    for ToDelete { session, cwd, updated, .. } in plan.sessions.iter().rev().take(LISTED) {
        let (when, dir) = (clock.date_and_time(*updated), tilde(cwd, &context.settings.home));
        writeln!(out, "  {when}  {:8}  {}", escaped(session.short()), escaped(&dir))?;
    }
    if plan.sessions.len() > LISTED {
        writeln!(out, "  and {} older", plan.sessions.len() - LISTED)?;
    }
    Ok(())
}
