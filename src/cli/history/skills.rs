//! `skills`.

use std::path::Path;

use anyhow::Result;

use super::Context;
use super::query::{Query, pretty, print, view};
use crate::event::same_skill;
use crate::history::filter::Filter;
use crate::history::usage::{Gather, Usage};
use crate::host::Host;
use crate::hosts;
use crate::record::memory::is_own_command;

pub fn run(query: &Query, context: &Context) -> Result<()> {
    query.run(context, |survey| {
        let usage = Usage::of(survey, Gather { recent: 0, files: true, steps: false })?;
        let skills = usage.skills(installed(survey.filter, context)?);
        if query.json {
            pretty(context.out(), &skills)
        } else if skills.is_empty() {
            query.print_empty("skill invocations")
        } else {
            let view = view(context);
            print(context, &view, view.skills(&skills))
        }
    })
}

/// The skills that could have fired here, or in the project asked about.
fn installed(filter: &Filter, context: &Context) -> Result<Vec<String>> {
    let project = filter.project.as_deref().map(Path::new).filter(|dir| dir.is_dir());
    let dir = context.cwd()?.join(project.unwrap_or(Path::new("")));
    let hosts = Host::all().filter(|&host| filter.host.is_none_or(|only| only == host));
    let names = hosts.flat_map(|host| hosts::installed_skills(host, &dir, &context.settings));
    // The user did not install the skills that are built into a host.
    let names = names.filter(|skill| !skill.file.as_os_str().is_empty()).map(|skill| skill.name);
    let asked = |name: &String| filter.skill.as_ref().is_none_or(|only| same_skill(only, name));
    Ok(names.filter(|name| asked(name) && !is_own_command(name)).collect())
}
