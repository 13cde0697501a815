//! For each host: is it found, set up, trusting our hooks and running this binary?

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::logs::ago;
use super::{Check, Context};
use crate::cli::install::one_of;
use crate::host::Host;
use crate::hosts;
use crate::hosts::install::{Problem, Setup};
use crate::hosts::silence::Watched;
use crate::project::Project;
use crate::store::host_marks::Mark;

enum Status {
    Absent,
    NotInstalled,
    Installed(Check),
}

pub fn checks(dir: &Path, context: &Context) -> Vec<Check> {
    let setups: Vec<_> =
        hosts::setups(&context.settings).map(|user| setup_for(user, dir)).collect();
    let statuses = setups.par_iter().map(|setup| {
        status(setup, dir, context).unwrap_or_else(|error| {
            let unchecked = Check::new(setup.name(), "could not be checked");
            Status::Installed(unchecked.with([Problem::of(&error, &setup.install_command())]))
        })
    });
    let statuses: Vec<_> = statuses.collect();
    // One host without our plugin may be the user's choice. If no host has it, that is a problem.
    let any_installed = statuses.iter().any(|each| matches!(each, Status::Installed(_)));
    let any_found = statuses.iter().any(|each| !matches!(each, Status::Absent));
    let check = |(setup, status): (&Setup<'_>, Status)| match status {
        Status::Installed(check) => check,
        Status::Absent => Check::new(setup.name(), "not found"),
        Status::NotInstalled if any_installed => {
            let summary =
                format!("found, not installed; to record it: {}", setup.install_command());
            Check::new(setup.name(), summary)
        }
        Status::NotInstalled => Check::new(setup.name(), "found, not installed")
            .with([setup.needs_install("nothing is recorded")]),
    };
    let mut checks: Vec<Check> = setups.iter().zip(statuses).map(check).collect();
    if let Some(last) = checks.last_mut().filter(|_| !any_found) {
        let titles: Vec<&str> = setups.iter().map(|setup| setup.profile.title).collect();
        let fix = format!("install {}, then run skill-audit install", one_of(&titles));
        last.problems.push(Problem::new("no host is on PATH", fix));
    }
    checks
}

/// The install for this project if there is one, else the user's.
fn setup_for<'c>(user: Setup<'c>, dir: &Path) -> Setup<'c> {
    let project = Setup { project: Some(Project::of(dir).root), ..user.clone() };
    let is_supported = user.profile.project_settings.is_some();
    if is_supported && project.is_registered().unwrap_or(false) { project } else { user }
}

fn status(setup: &Setup<'_>, dir: &Path, context: &Context) -> Result<Status> {
    let (found, registered) = (setup.program().is_ok(), setup.is_registered()?);
    let is_on = registered || setup.has_repository_plugin();
    if !is_on && setup.receipt().is_none() {
        return Ok(if found { Status::NotInstalled } else { Status::Absent });
    }
    let (version, untried) = version(setup, context).unwrap_or_else(|| ("found".into(), None));
    let mut facts = vec![if found { &*version } else { "not on PATH" }];
    let mut problems = Vec::new();
    if !is_on {
        facts.push("installed");
        problems.push(setup.needs_install("our plugin was turned off or removed"));
    } else {
        facts.push(match setup.project {
            _ if !registered => "installed from the repository's marketplace",
            Some(_) => "installed for this project",
            None => "installed",
        });
        if found {
            problems.extend(setup.installer.problems(setup, dir)?);
            facts.extend((setup.profile.needs_trust && problems.is_empty()).then_some("trusted"));
        }
        match setup.binary_problem()? {
            Some(problem) => problems.insert(0, problem),
            None => facts.push("runs this binary"),
        }
    }
    if registered {
        problems.extend(setup.installer.duplicate_loggers(setup));
    }
    // If hooks record nothing, another problem is the likely cause, and has the better fix.
    if let Some(watched) = Watched::new(setup).filter(|_| problems.is_empty()) {
        problems.extend(recording_problems(&watched, setup));
    }
    problems.extend(untried);
    let summary = format!("{}; {}", facts.join(", "), last_recorded(setup.profile.host, context));
    Ok(Status::Installed(Check::new(setup.name(), summary).with(problems)))
}

/// An untried version is a problem until our hooks have run in it.
fn version(setup: &Setup<'_>, context: &Context) -> Option<(String, Option<Problem>)> {
    let version = setup.version()?;
    let Some(untried) = setup.untried(&version) else {
        return Some((format!("found {version}"), None));
    };
    // The change time, because package managers keep a file's modification time.
    let changed = setup.program().ok()?.metadata().ok()?.ctime() * 1000;
    let has_run = context.store.host_marked(setup.profile.host, Mark::Heard) > Some(changed);
    let fact = format!("found {version} (a major version that we have not tried)");
    Some((fact, (!has_run).then_some(untried)))
}

fn recording_problems(watched: &Watched<'_>, setup: &Setup<'_>) -> Vec<Problem> {
    const UPGRADE: &str = "upgrade skill-audit, or report this with the host's version";
    let silent = watched.used_unheard().map(|at| {
        let cause = format!("it was used {}, but our hooks recorded nothing", ago(at));
        let fix = format!(
            "restart {} with hooks on, and send a prompt; if this stays, {UPGRADE}. \
             skill-audit scan adds what was missed",
            setup.name()
        );
        Problem::new(cause, fix)
    });
    let unread = watched.unread().map(|(file, why)| {
        let cause = format!("its latest transcript is not understood: {}: {why}", file.display());
        Problem::new(cause, UPGRADE)
    });
    silent.into_iter().chain(unread).collect()
}

/// Only hooks leave a state behind, so sessions that were imported do not count.
fn last_recorded(host: Host, context: &Context) -> String {
    let store = &context.store;
    let logs = store.logs().unwrap_or_default();
    let last = logs.iter().find(|log| store.state(&log.id).is_some_and(|s| s.host == Some(host)));
    let is_running =
        || store.live(context.settings.idle).iter().any(|l| l.state.host == Some(host));
    match last {
        Some(log) => format!("last recorded {}", ago(log.modified)),
        None if is_running() => "a session is running, with no skill or edit yet".into(),
        None => "nothing recorded yet (hooks load when it starts)".into(),
    }
}
