//! `list`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::Context;
use crate::event::{SessionId, in_seconds};
use crate::hosts;
use crate::review::evidence_of;
use crate::rules::Tests;
use crate::status::Activity;
use crate::store::live::Live;
use crate::timeline::Counts;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed {
    session: SessionId,
    cwd: String,
    counts: Counts,
    host: Option<String>,
    updated: Timestamp,
    live: bool,
    state: &'static str,
    #[serde(flatten)]
    work: Option<Work>,
    #[serde(skip)]
    has_turns: bool,
}

/// What only a log with prompts, stops or commands tells.
#[derive(Serialize)]
struct Work {
    title: Option<String>,
    tests: Tests,
}

impl Listed {
    fn without_log(live: &Live) -> Self {
        let title = Some(live.state.turn.trigger.clone()).filter(|title| !title.is_empty());
        Listed {
            session: live.id.clone(),
            cwd: live.state.cwd.clone(),
            counts: Counts::default(),
            host: live.state.host.map(|host| host.name().into()),
            updated: in_seconds(live.active),
            live: true,
            state: live.status.activity.name(),
            work: Some(Work { title, tests: Tests::None }),
            has_turns: true,
        }
    }
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let (store, idle) = (&context.store, context.settings.idle);
    let logs = store.logs()?;
    let live = hosts::live_sessions(store, &context.settings);
    // An agent can wait for its first permission before it has done anything to log.
    let unlogged = live.iter().filter(|it| it.state.turn.at > 0 && store.log(&it.id).is_none());
    let unlogged: Vec<Listed> = unlogged.map(Listed::without_log).collect();
    if logs.is_empty() && unlogged.is_empty() {
        return context.no_logs(args.json.then(|| serde_json::json!([])));
    }
    let listed = logs.into_par_iter().map(|log| {
        let timeline = store.timeline(&log.id, idle)?;
        let host = timeline.entries().first().map(|first| first.host).filter(|host| host.is_some());
        let evidence = args.json.then(|| evidence_of(store, &log.id, &timeline, &context.settings));
        let title = Some(timeline.title().to_owned()).filter(|title| !title.is_empty());
        let live = live.iter().find(|live| live.id == log.id);
        Ok(Listed {
            work: evidence
                .flatten()
                .map(|evidence| Work { title, tests: evidence.testing.status() }),
            has_turns: timeline.has_turns(),
            cwd: timeline.cwd().to_owned(),
            counts: timeline.counts(),
            host: host.map(|host| timeline[host].to_owned()),
            updated: in_seconds(log.modified),
            live: live.is_some(),
            state: live.map_or(Activity::Ended, |live| live.status.activity).name(),
            session: log.id,
        })
    });
    // One log that cannot be read is named, and hides no other.
    let mut failure = Ok(ExitCode::SUCCESS);
    let mut listed: Vec<Listed> = (listed.collect::<Vec<Result<_>>>().into_iter())
        .filter_map(|listed| listed.map_err(|error| failure = Err(error)).ok())
        .chain(unlogged)
        .collect();
    listed.sort_by_key(|each| std::cmp::Reverse(each.updated));
    if args.json {
        context.json(&listed)?;
    } else {
        let mut page = context.page();
        let mut starts = foldhash::HashMap::<&str, u32>::default();
        listed.iter().for_each(|each| *starts.entry(each.session.start()).or_default() += 1);
        for each in &listed {
            // A log with no turns goes by the start of its id, as in its report, if that is unique.
            let (id, start) = (&each.session, each.session.start());
            let id = if each.has_turns || starts[start] > 1 { id.short() } else { start };
            let state = each.live.then_some(each.state);
            page.list_row(id, each.updated.as_millisecond(), each.counts, &each.cwd, state)?;
        }
        page.out.flush()?;
    }
    failure
}
