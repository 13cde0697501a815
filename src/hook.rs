//! One payload through record, guard and rules. With no grant, no failure disturbs the agent.

#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Resource, getrlimit};

use crate::action::{Action, Reply};
use crate::event::Source;
use crate::host::Host;
use crate::record::{Recording, alert, commands, gate, reload, shell, status};
use crate::render::clock::Clock;
use crate::render::text::Page;
use crate::review::Review;
use crate::settings::Settings;
use crate::store::Store;
use crate::{guard, handoff, hosts};

const LONGEST_PAYLOAD: u64 = 256 << 20;

/// Reads stdin to its end, prints nothing unless there is a reply, and exits 0. Failures go to a file.
pub fn run(host: Option<&OsStr>) -> ! {
    if getrlimit(Resource::Fsize).current.is_some() {
        // At that limit, a write then fails instead of killing us.
        let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
    }
    let settings = Settings::load();
    let store = Store::new(&settings.dir);
    panic::set_hook({
        let store = store.clone();
        Box::new(move |panic| drop(store.note_failure(&panic.to_string())))
    });
    let host = host.and_then(|name| Host::named(name.to_str()?));
    let (mut payload, mut failures) = (Vec::with_capacity(8192), settings.problems.clone());
    let answered = caught(|| {
        read_payload(&mut payload)?;
        let host = host.with_context(|| {
            let names: Vec<&str> = Host::all().map(Host::name).collect();
            format!("usage: skill-audit hook {}", names.join("|"))
        })?;
        answer(host, &payload, &settings, &mut failures)
    });
    let reply = answered.or_else(|failure| {
        let cause = format!("{failure:#}");
        failures.push(cause.clone());
        caught(|| Ok(host.and_then(|host| refusal(host, &payload, &cause, &settings))))
    });
    if let Ok(Some(reply)) = reply
        && let Err(failure) = writeln!(io::stdout(), "{reply}")
    {
        failures.push(failure.to_string());
    }
    // With a full disk or an unwritable folder there is nowhere left to say so.
    failures.iter().for_each(|failure| drop(store.note_failure(failure)));
    // Exits without running destructors: nothing is buffered, and the agent is waiting.
    std::process::exit(0)
}

fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| bail!("the hook crashed"))
}

/// Under a grant, a call on which the hook failed may not run.
fn refusal(host: Host, payload: &[u8], cause: &str, settings: &Settings) -> Option<String> {
    let host = hosts::sender(host, payload, settings)?;
    let (session, dir) = hosts::locate_unparsed(host, payload, settings)?;
    let dir = dir.unwrap_or_else(|| ".".into());
    let deny = guard::refuse_unjudged(session.as_ref(), &dir, cause, settings);
    hosts::reply(host, &Reply { deny, ..Reply::default() }, payload)
}

/// `named` is the host whose plugin called us.
fn answer(
    named: Host,
    payload: &[u8],
    settings: &Settings,
    failures: &mut Vec<String>,
) -> Result<Option<String>> {
    let Some(host) = hosts::sender(named, payload, settings) else { return Ok(None) };
    let Some(mut step) = hosts::parse(host, payload, settings)? else {
        failures.extend(hosts::unexpected(host, payload).filter(|_| host == named));
        let call = hosts::call_without_session(host, payload);
        let deny = call.and_then(|(call, dir)| guard::check_early(host, &call, &dir, settings));
        return Ok(hosts::reply(host, &Reply { deny, ..Reply::default() }, payload));
    };
    hosts::silence::note(&step, settings);
    handoff::adopt(&mut step, settings);

    let mut recording = Recording::begin(&mut step, settings);
    let step = recording.step;
    let mut reply = Reply::default();
    guard::check(&mut recording, &mut reply);
    gate::check(&mut recording, &mut reply);
    if reply.deny.is_none() {
        commands::record_around(&mut recording, shell::observe);
    }
    handoff::respond(&mut recording, &mut reply);
    reload::remind(&mut recording, &mut reply);
    reply.notice = recording.notice.take().or(reply.notice);
    if step.actions.iter().any(asks_for_report) {
        reply.answer = Some(report(&recording).unwrap_or_else(|error| format!("{error:#}")));
    }
    status::take_reply(&mut recording, &reply);
    alert::start(&mut recording);
    failures.extend(recording.failures.iter().map(|failure| format!("{failure:#}")));
    Ok(hosts::reply(host, &reply, payload))
}

fn read_payload(payload: &mut Vec<u8>) -> Result<()> {
    // Not `io::stdin`, whose buffer would only cost fresh memory.
    let stdin = File::from(rustix::stdio::stdin().try_clone_to_owned()?);
    (&stdin).take(LONGEST_PAYLOAD).read_to_end(payload)?;
    if payload.len() as u64 == LONGEST_PAYLOAD { drain(stdin) } else { Ok(()) }
}

/// Reads the rest of a payload that is too long, so that the host can finish writing it.
fn drain(mut stdin: File) -> Result<()> {
    ensure!(io::copy(&mut stdin, &mut io::sink())? == 0, "the payload is over 256 MB");
    Ok(())
}

fn asks_for_report(action: &Action) -> bool {
    matches!(action, Action::Skill { name, source: Source::Prompt, .. } if name == hosts::REPORT_SKILL)
}

fn report(recording: &Recording<'_>) -> Result<String> {
    let settings = recording.settings;
    let review = Review::load(&recording.store, recording.step.session.clone(), settings)?;
    let mut page = Page {
        out: Vec::new(),
        clock: Clock::new(jiff::tz::TimeZone::system()),
        home: &settings.home,
        colour: false,
    };
    page.report(&review.audit())?;
    Ok(String::from_utf8(page.out)?)
}
