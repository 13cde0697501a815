//! One payload through record, guard and rules. Whatever happens, the agent goes on undisturbed.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::panic;

use anyhow::{Context, Result, ensure};

use crate::action::{Action, Reply};
use crate::event::{Host, Source};
use crate::record::{Recording, gate, shell};
use crate::render::clock::Clock;
use crate::render::text::Page;
use crate::review::Review;
use crate::settings::Settings;
use crate::store::Store;
use crate::{guard, handoff, hosts};

const LONGEST_PAYLOAD: u64 = 256 << 20;

/// Reads stdin to its end, and prints nothing unless there is a reply. Failures go to a file.
pub fn run(host: Option<&OsStr>) {
    let settings = Settings::load();
    let store = Store::new(&settings.dir);
    panic::set_hook({
        let store = store.clone();
        Box::new(move |panic| drop(store.note_failure(&panic.to_string())))
    });
    let _ = panic::catch_unwind(|| {
        let mut failures = settings.problems.clone();
        if let Err(failure) = answer(host, &settings, &mut failures) {
            failures.push(format!("{failure:#}"));
        }
        // With a full disk or an unwritable folder there is nowhere left to say so.
        failures.iter().for_each(|failure| drop(store.note_failure(failure)));
    });
}

fn answer(host: Option<&OsStr>, settings: &Settings, failures: &mut Vec<String>) -> Result<()> {
    let payload = read_payload()?;
    let host = host.and_then(|name| Host::named(name.to_str()?));
    let host = host.context("usage: skill-audit hook claude|codex|opencode")?;
    let Some(mut step) = hosts::parse(host, &payload, settings)? else { return Ok(()) };
    handoff::adopt(&mut step, settings);

    let mut recording = Recording::begin(&step, settings);
    let mut reply = Reply::default();
    guard::check(&mut recording, &mut reply);
    gate::check(&mut recording, &mut reply);
    if reply.deny.is_none() {
        shell::observe(&mut recording);
    }
    handoff::respond(&mut recording, &mut reply);
    if step.actions.iter().any(asks_for_report) {
        reply.answer = Some(report(&recording).unwrap_or_else(|error| format!("{error:#}")));
    }
    failures.extend(recording.failures.iter().map(|failure| format!("{failure:#}")));
    if let Some(reply) = hosts::reply(host, &reply) {
        writeln!(io::stdout(), "{reply}")?;
    }
    Ok(())
}

fn read_payload() -> Result<Vec<u8>> {
    let (mut stdin, mut payload) = (io::stdin().lock(), Vec::with_capacity(8192));
    (&mut stdin).take(LONGEST_PAYLOAD).read_to_end(&mut payload)?;
    if payload.len() as u64 == LONGEST_PAYLOAD {
        // The host must be able to finish writing.
        ensure!(io::copy(&mut stdin, &mut io::sink())? == 0, "the payload is over 256 MB");
    }
    Ok(payload)
}

fn asks_for_report(action: &Action) -> bool {
    matches!(action, Action::Skill { name, source: Source::Prompt, .. } if name == "skill-audit:skill-audit")
}

fn report(recording: &Recording<'_>) -> Result<String> {
    let settings = recording.settings;
    let review = Review::load(&recording.store, recording.step.session.clone(), settings.idle)?;
    let mut page = Page {
        out: Vec::new(),
        clock: Clock::new(jiff::tz::TimeZone::system()),
        home: &settings.home,
        colour: false,
    };
    page.report(&review.audit())?;
    Ok(String::from_utf8(page.out)?)
}
