//! `list`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::Context;
use crate::event::{SessionId, in_seconds};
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
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let (store, idle) = (&context.store, context.settings.idle);
    let logs = store.logs()?;
    if logs.is_empty() {
        return context.no_logs(args.json.then(|| serde_json::json!([])));
    }
    let live = if args.json { store.live(idle) } else { Vec::new() };
    let listed = logs.into_par_iter().map(|log| {
        let timeline = store.timeline(&log.id, idle)?;
        let host = timeline.entries().first().map(|first| first.host).filter(|host| host.is_some());
        Ok(Listed {
            cwd: timeline.cwd().to_owned(),
            counts: timeline.counts(),
            host: host.map(|host| timeline[host].to_owned()),
            updated: in_seconds(log.modified),
            live: live.iter().any(|live| live.id == log.id),
            session: log.id,
        })
    });
    // One log that cannot be read is named, and hides no other.
    let mut failure = Ok(ExitCode::SUCCESS);
    let listed: Vec<Listed> = (listed.collect::<Vec<Result<_>>>().into_iter())
        .filter_map(|listed| listed.map_err(|error| failure = Err(error)).ok())
        .collect();
    if args.json {
        context.json(&listed)?;
    } else {
        let mut page = context.page();
        for each in &listed {
            page.list_row(&each.session, each.updated.as_millisecond(), each.counts, &each.cwd)?;
        }
        page.out.flush()?;
    }
    failure
}
