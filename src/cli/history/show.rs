//! `show`.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::Context;
use super::query::{Query, pretty, print, view};
use crate::event::SessionId;
use crate::history::survey::{Session, Survey};
use crate::history::usage::{Gather, Usage};
use crate::render::row::{Row, Tone};
use crate::store::watch::{Changed, Watcher};

#[derive(clap::Args)]
pub struct Args {
    /// How many recent invocations to list
    #[arg(short = 'n', long, default_value_t = 50, value_name = "N")]
    limit: usize,
    /// Only the invocations, one to a line
    #[arg(long)]
    compact: bool,
    /// Keep up with new invocations; in a pipe or with --json, each is one more line
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    query: Query,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let gather = Gather { recent: args.limit, files: false, steps: false };
    args.query.run(context, |survey| {
        if args.follow {
            return follow(args, context, survey);
        }
        let usage = Usage::of(survey, gather)?;
        let (skills, recent) = (usage.skills([]), usage.recent(args.limit));
        if args.query.json {
            pretty(context.out(), &recent)
        } else if skills.is_empty() {
            args.query.print_empty("skill invocations")
        } else {
            let view = view(context);
            print(context, &view, view.show(&skills, &recent, args.compact))
        }
    })
}

/// After a change, only the logs that changed are read again.
fn follow(args: &Args, context: &Context, survey: &Survey<'_>) -> Result<()> {
    let redrawn = io::stdout().is_terminal() && !args.query.json;
    let recent = if redrawn { args.limit } else { usize::MAX };
    let gather = Gather { recent, files: false, steps: false };
    let (sender, changes) = mpsc::channel();
    let mut watcher = Watcher::new(survey.store, move |change| drop(sender.send(change)))?;
    let usage_in = |session: &Session<'_>| {
        let mut usage = Usage::default();
        usage.take(session, gather);
        (session.id.clone(), usage)
    };
    let mut sessions: HashMap<SessionId, Usage> = HashMap::default();
    let (mut printed, mut limit) = (HashSet::default(), args.limit);
    let mut pending = vec![Changed::Everything];
    loop {
        let mut changed: Vec<(SessionId, Usage)> = Vec::new();
        if pending.contains(&Changed::Everything) {
            watcher.note_change(&Changed::Everything);
            watcher.watch(&[])?;
            sessions.clear();
            changed = survey.map(usage_in)?;
        } else {
            pending.dedup();
            for change in &pending {
                let Changed::Log(id) = change else { continue };
                sessions.remove(id);
                changed.extend(survey.ask(id, usage_in));
            }
        }
        let sum = |all: &mut dyn Iterator<Item = Usage>| {
            all.fold(Usage::default(), |a, b| a.merge(b, gather))
        };
        if redrawn {
            sessions.extend(changed);
            redraw(args, context, sum(&mut sessions.values().cloned()))?;
        } else {
            let mut new = sum(&mut changed.into_iter().map(|(_, usage)| usage)).recent(usize::MAX);
            new.retain(|each| {
                printed.insert((each.session_id.clone(), each.serial, each.timestamp))
            });
            new.drain(..new.len().saturating_sub(limit));
            // The limit is only for the invocations from before we started.
            limit = usize::MAX;
            if args.query.json {
                new.iter().try_for_each(|each| context.json(each).map(drop))?;
            } else {
                let view = view(context);
                print(context, &view, view.invocations(&new, true).into_iter().rev())?;
            }
        }
        let mut relevant = changes.iter().filter(|change| *change != Changed::Other);
        let Some(first) = relevant.next() else { return Ok(()) };
        pending = [first].into_iter().chain(changes.try_iter()).collect();
    }
}

fn redraw(args: &Args, context: &Context, usage: Usage) -> Result<()> {
    let height = rustix::termios::tcgetwinsize(io::stdout()).map_or(0, |size| size.ws_row);
    let height = if height == 0 { 24 } else { usize::from(height) };
    let (view, skills, recent) = (view(context), usage.skills([]), usage.recent(args.limit));
    let mut rows = Vec::new();
    if !args.compact {
        // However many skills there are, the newest invocations stay in sight.
        rows.extend(view.overview(&skills).into_iter().take(height / 2).chain([Row::default()]));
    }
    rows.extend(view.invocations(&recent, args.compact));
    rows.truncate(height.saturating_sub(2));
    rows.push(Row::of("Following; Ctrl-C ends it", Tone::Dim));
    write!(io::stdout(), "\x1b[H\x1b[J")?;
    print(context, &view, rows)
}
