//! Backfills a scratch store from the transcripts named, or from all of the user's, and sums it up.
//!
//! `cargo run --example history [TRANSCRIPT..]`

use std::io::{self, Write};

use skill_audit::{Edit, Event, Filter, History, Place, Scan, SessionId, Skill, Stamp, What};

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
    let skill = What::Skill(Skill { name: "tdd".into(), ..Skill::default() });
    let place = Place { path: "/src/lib.rs".into(), ..Place::default() };
    let edit = What::Edit(Edit { place, ..Edit::default() });
    history.store().append(&session, &mut vec![Event::new(skill), Event::new(edit)], Stamp::Now)?;

    let mut events = 0;
    history.store().read(&session, |_| events += 1)?;
    for run in history.timeline(&session)?.runs {
        writeln!(out, "of {events} events, {} edit is under {:?}", run.edits.len(), run.skill)?;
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
