//! Can the hook write the logs, is it alone in doing so, and has it failed of late?

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Check, Context};
use crate::event::{Millis, What, now};
use crate::hosts;
use crate::hosts::install::Problem;
use crate::hosts::install::bundle::quoted;
use crate::render::clock::span;
use crate::render::counted;

const RECENT: Millis = 24 * 60 * 60_000;

pub fn folder(context: &Context) -> Check {
    let (store, dir) = (&context.store, context.store.dir());
    let sessions = store.sessions().map_or(0, |sessions| sessions.len());
    let summary = format!("{}, {}", dir.display(), counted(sessions, "session"));
    let unwritable = [dir, &store.sessions_dir()].into_iter().find_map(unwritable);
    Check::new("logs", summary)
        .with(unwritable.or_else(|| exposed(dir)))
        .with(other_logger(context))
}

/// A folder that does not exist yet will be made in its nearest ancestor that does.
fn unwritable(dir: &Path) -> Option<Problem> {
    let (existing, found) = dir.ancestors().find_map(|dir| Some((dir, dir.metadata().ok()?)))?;
    let error = tempfile::tempfile_in(existing).and_then(|mut file| file.write_all(b"\n")).err()?;
    let word = quoted(&existing.to_string_lossy());
    let fix = if !found.is_dir() {
        format!("mv {word} {word}.moved")
    } else if found.mode() & 0o700 != 0o700 {
        format!("chmod u+rwx {word}")
    } else {
        "make room or get access there, or set `dir` in the settings file".into()
    };
    Some(Problem::new(format!("cannot write in {}: {}", existing.display(), error.kind()), fix))
}

fn exposed(dir: &Path) -> Option<Problem> {
    let mode = dir.metadata().ok()?.mode() & 0o777;
    let cause =
        format!("other users can enter the folder (mode {mode:o}), which holds prompt text");
    let fix = format!("chmod 700 {}", quoted(&dir.to_string_lossy()));
    (mode & 0o077 != 0).then(|| Problem::new(cause, fix))
}

/// Our events name their host, and those of the shell version do not. If it records each event a
/// second time, one of the last two has no host.
fn other_logger(context: &Context) -> Option<Problem> {
    let log = context.store.logs().ok()?.into_iter().next()?;
    let mut foreign = [None; 2];
    let read = context.store.read(&log.id, |event| {
        if matches!(event.what, What::Skill(_) | What::Edit(_)) {
            foreign = [foreign[1], event.host.is_empty().then_some(event.at)];
        }
    });
    let at = read.ok().and(foreign.into_iter().max()?).filter(|at| *at >= since(context))?;
    let cause = format!("another logger wrote to session {} {}", log.id.short(), ago(at));
    Some(Problem::new(
        cause,
        "remove the shell version of skill-audit from the host, and restart it",
    ))
}

pub fn failures(context: &Context) -> Check {
    let (mut failures, since) = (context.store.failures(), since(context));
    // A mistake in the settings has a check of its own.
    failures.retain(|failure| {
        failure.at.as_millisecond() >= since && !context.settings.problems.contains(&failure.cause)
    });
    let Some(last) = failures.last() else { return Check::new("hook", "no recent failure") };
    let file = quoted(&context.store.failures_path().to_string_lossy());
    let cause = format!("the last, {}: {}", ago(last.at.as_millisecond()), last.cause);
    Check::new("hook", format!("{}, listed in {file}", counted(failures.len(), "recent failure")))
        .with([Problem::new(cause, format!("deal with that cause, then rm {file}"))])
}

/// The time from which problems count: the latest install, or a day ago. It is rounded down,
/// because the failure log has whole seconds.
fn since(context: &Context) -> Millis {
    let installs = hosts::setups(&context.settings).map(|setup| setup.installed_at());
    installs.flatten().fold(now() - RECENT, Millis::max) / 1000 * 1000
}

pub fn ago(at: Millis) -> String {
    format!("{} ago", span((now() - at).max(0)))
}
