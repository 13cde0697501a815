//! `status` and `report`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::Context;
use super::context::Out;
use crate::commits::branch::{Branch, BranchReview};
use crate::event::SessionId;
use crate::render::cells::escaped;
use crate::render::text::Page;
use crate::render::{Audit, counted, json, tilde};
use crate::review::Review;
use crate::settings::Settings;
use crate::store::Store;
use crate::when::Edge;

#[derive(clap::Args)]
pub struct Session {
    /// A session's id, or any unique start of it [default: this project's latest]
    pub id: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub session: Session,
    /// Cover every session's edits on this repository's current branch
    #[arg(long, conflicts_with = "id")]
    pub branch: bool,
    /// With --branch: only edits since a date, a time or a span such as 7d
    #[arg(long, requires = "branch", value_name = "WHEN")]
    pub since: Option<String>,
}

impl Args {
    pub fn branch_review(&self, context: &Context) -> Result<BranchReview> {
        let since = context.bound(self.since.as_deref(), Edge::Start)?;
        let mut review = BranchReview::new(Branch::of(&context.cwd()?)?, since, &context.settings);
        review.refresh(&context.store)?;
        Ok(review)
    }
}

pub fn status(args: &Session, context: &Context) -> Result<ExitCode> {
    show(args, context, Review::load, |page, audit| page.status(audit))
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    if !args.branch {
        return show(&args.session, context, Review::load_once, |page, audit| page.report(audit));
    }
    let review = args.branch_review(context)?;
    let (branch, audits, counts) = (&review.branch, review.audits(), review.counts);
    if args.session.json {
        let sessions: Vec<_> = audits.iter().map(json::report).collect();
        let Branch { repo, name, .. } = branch;
        return context
            .json(&json!({"repo": repo, "branch": name, "counts": counts, "sessions": sessions}));
    }
    let mut page = context.page();
    for audit in &audits {
        page.report(audit)?;
        writeln!(page.out)?;
    }
    let place = format!("{} · {}", branch.name, tilde(&branch.repo, page.home));
    writeln!(page.out, "● Branch {} · {}", escaped(&place), counted(audits.len(), "session"))?;
    page.totals(counts, 0)?;
    page.out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn show(
    args: &Session,
    context: &Context,
    load: fn(&Store, SessionId, &Settings) -> Result<Review>,
    write: impl Fn(&mut Page<'_, Out>, &Audit<'_>) -> io::Result<()>,
) -> Result<ExitCode> {
    let id = match context.session(args.id.as_deref())? {
        Some(id) => Some(id),
        None => context.store.newest_logs(1)?.into_iter().next().map(|newest| newest.id),
    };
    let Some(id) = id else { return context.no_logs(args.json.then_some(Value::Null)) };
    let review = load(&context.store, id, &context.settings)?;
    if args.json {
        return context.json(&json::report(&review.audit()));
    }
    let mut page = context.page();
    write(&mut page, &review.audit())?;
    page.out.flush()?;
    Ok(ExitCode::SUCCESS)
}
