//! Backfills a scratch store from the transcripts named, or from all of the user's, and sums it up.
//!
//! `cargo run --example history [TRANSCRIPT..]`

use std::io::{self, Write};

use skill_audit::{Event, Filter, History, Kind, Scan, SessionId, Stamp};

fn main() -> anyhow::Result<()> {
    let mut out = io::stdout();
    let scratch = tempfile::tempdir()?;
    let history = History::at(scratch.path())?; // `History::open` is the user's own store.

    let files = std::env::args_os().skip(1).map(Into::into).collect();
    let scanned = history.scan(&Scan { files, ..Scan::default() })?;
    writeln!(
        out,
        "{} skills and {} edits in {} files",
        scanned.skills, scanned.edits, scanned.files
    )?;

    let session = SessionId::new("example");
    let skill = Event { kind: Kind::Skill, name: "tdd".into(), ..Event::default() };
    let edit = Event { kind: Kind::File, path: "/src/lib.rs".into(), ..Event::default() };
    history.store().append(&session, &mut vec![skill, edit], Stamp::Now)?;

    let mut kinds = Vec::new();
    history.store().read(&session, |event| kinds.push(event.kind))?;
    let timeline = history.timeline(&session)?;
    for run in timeline.runs() {
        writeln!(out, "of {kinds:?}, {} claims {} edit", &timeline[run.name], run.edits)?;
    }

    let everything = Filter::default();
    for skill in history.skills(&everything)? {
        writeln!(out, "{:5} {}", skill.total, skill.name.escape_debug())?;
    }
    let totals = history.stats(&everything)?.totals;
    writeln!(out, "{} of {} edits are outside any skill", totals.outside, totals.edits)?;
    writeln!(out, "the dashboard is {} bytes", history.html(&everything)?.len())?;

    let pruned = history.prune(&Filter { skill: Some("tdd".into()), ..everything })?;
    Ok(writeln!(out, "pruned {} sessions that used tdd", pruned.len())?)
}
