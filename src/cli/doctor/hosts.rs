//! For each host: is it found, set up, trusting our hooks and running this binary?

use std::path::Path;

use anyhow::Result;

use super::{Check, Context};
use crate::event::now;
use crate::host::Host;
use crate::hosts::install::{Problem, Site};
use crate::project::Project;
use crate::render::clock::span;

enum Standing {
    Absent,
    NotInstalled,
    Installed(Check),
}

pub fn checks(dir: &Path, context: &Context) -> Vec<Check> {
    let sites = Host::ALL.map(|host| site_for(host, dir, context));
    let standings = sites.each_ref().map(|site| {
        standing(site, dir, context).unwrap_or_else(|error| {
            let unchecked = Check::new(site.host.name(), "could not be checked");
            Standing::Installed(unchecked.with([Problem::of(&error, &site.install_command())]))
        })
    });
    // Leaving one host out may be a choice. Leaving all out is why nothing shows.
    let any_installed = standings.iter().any(|each| matches!(each, Standing::Installed(_)));
    let any_found = standings.iter().any(|each| !matches!(each, Standing::Absent));
    let check = |(site, standing): (&Site<'_>, Standing)| match standing {
        Standing::Installed(check) => check,
        Standing::Absent => Check::new(site.host.name(), "not found"),
        Standing::NotInstalled if any_installed => {
            let summary = format!("found, not installed; to record it: {}", site.install_command());
            Check::new(site.host.name(), summary)
        }
        Standing::NotInstalled => Check::new(site.host.name(), "found, not installed")
            .with([site.needs_install("nothing is recorded")]),
    };
    let mut checks: Vec<Check> = sites.iter().zip(standings).map(check).collect();
    if let Some(last) = checks.last_mut().filter(|_| !any_found) {
        let fix = "install Claude Code, Codex or opencode, then run skill-audit install";
        last.problems.push(Problem::new("no host is on PATH", fix));
    }
    checks
}

/// The install for this project if there is one, else the user's.
fn site_for<'c>(host: Host, dir: &Path, context: &'c Context) -> Site<'c> {
    let user = Site::user(host, &context.settings);
    let project = Site { project: Some(Project::of(dir).root), ..user.clone() };
    if host == Host::Claude && project.is_registered().unwrap_or(false) { project } else { user }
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
            problems.extend(site.host_problems(dir)?);
            facts.extend((site.host == Host::Codex && problems.is_empty()).then_some("trusted"));
        }
        match site.binary_problem()? {
            Some(problem) => problems.insert(0, problem),
            None => facts.push("runs this binary"),
        }
    }
    if registered {
        problems.extend(site.rivals());
    }
    let summary = format!("{}; {}", facts.join(", "), last_recorded(site.host, context));
    Ok(Standing::Installed(Check::new(site.host.name(), summary).with(problems)))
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
