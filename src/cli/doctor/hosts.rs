//! For each host: is it found, set up, trusting our hooks and running this binary?

use std::path::Path;

use anyhow::Result;

use super::{Check, Context};
use crate::cli::install::one_of;
use crate::event::now;
use crate::host::Host;
use crate::hosts;
use crate::hosts::install::{Problem, Site};
use crate::project::Project;
use crate::render::clock::span;

enum Standing {
    Absent,
    NotInstalled,
    Installed(Check),
}

pub fn checks(dir: &Path, context: &Context) -> Vec<Check> {
    let sites: Vec<_> = hosts::sites(&context.settings).map(|user| site_for(user, dir)).collect();
    let standings = sites.iter().map(|site| {
        standing(site, dir, context).unwrap_or_else(|error| {
            let unchecked = Check::new(site.name(), "could not be checked");
            Standing::Installed(unchecked.with([Problem::of(&error, &site.install_command())]))
        })
    });
    let standings: Vec<_> = standings.collect();
    // Leaving one host out may be a choice. Leaving all out is why nothing shows.
    let any_installed = standings.iter().any(|each| matches!(each, Standing::Installed(_)));
    let any_found = standings.iter().any(|each| !matches!(each, Standing::Absent));
    let check = |(site, standing): (&Site<'_>, Standing)| match standing {
        Standing::Installed(check) => check,
        Standing::Absent => Check::new(site.name(), "not found"),
        Standing::NotInstalled if any_installed => {
            let summary = format!("found, not installed; to record it: {}", site.install_command());
            Check::new(site.name(), summary)
        }
        Standing::NotInstalled => Check::new(site.name(), "found, not installed")
            .with([site.needs_install("nothing is recorded")]),
    };
    let mut checks: Vec<Check> = sites.iter().zip(standings).map(check).collect();
    if let Some(last) = checks.last_mut().filter(|_| !any_found) {
        let titles: Vec<&str> = sites.iter().map(|site| site.profile.title).collect();
        let fix = format!("install {}, then run skill-audit install", one_of(&titles));
        last.problems.push(Problem::new("no host is on PATH", fix));
    }
    checks
}

/// The install for this project if there is one, else the user's.
fn site_for<'c>(user: Site<'c>, dir: &Path) -> Site<'c> {
    let project = Site { project: Some(Project::of(dir).root), ..user.clone() };
    let is_supported = user.profile.project_settings.is_some();
    if is_supported && project.is_registered().unwrap_or(false) { project } else { user }
}

fn standing(site: &Site<'_>, dir: &Path, context: &Context) -> Result<Standing> {
    let (found, registered) = (site.program().is_ok(), site.is_registered()?);
    let mut facts = vec![if found { "found" } else { "not on PATH" }];
    let mut problems = Vec::new();
    if !registered && !site.has_repository_plugin() {
        if site.receipt().is_none() {
            return Ok(if found { Standing::NotInstalled } else { Standing::Absent });
        }
        facts.push("installed");
        problems.push(site.needs_install("our plugin was turned off or removed"));
    } else {
        facts.push(match site.project {
            _ if !registered => "installed from the repository's marketplace",
            Some(_) => "installed for this project",
            None => "installed",
        });
        if found {
            problems.extend(site.installer.problems(site, dir)?);
            facts.extend((site.profile.needs_trust && problems.is_empty()).then_some("trusted"));
        }
        match site.binary_problem()? {
            Some(problem) => problems.insert(0, problem),
            None => facts.push("runs this binary"),
        }
    }
    if registered {
        problems.extend(site.installer.duplicate_loggers(site));
    }
    let summary = format!("{}; {}", facts.join(", "), last_recorded(site.profile.host, context));
    Ok(Standing::Installed(Check::new(site.name(), summary).with(problems)))
}

/// Only hooks leave a state behind, so sessions that were imported do not count.
fn last_recorded(host: Host, context: &Context) -> String {
    let store = &context.store;
    let logs = store.logs().unwrap_or_default();
    let last = logs.iter().find(|log| store.state(&log.id).is_some_and(|s| s.host == Some(host)));
    let is_running =
        || store.live(context.settings.idle).iter().any(|l| l.state.host == Some(host));
    match last {
        Some(log) => format!("last recorded {} ago", span((now() - log.modified).max(0))),
        None if is_running() => "a session is running, with no skill or edit yet".into(),
        None => "nothing recorded yet (hooks load when it starts)".into(),
    }
}
