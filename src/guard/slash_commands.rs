//! The slash commands, which the hook answers itself so that they take no model turn.

use std::path::Path;

use anyhow::{Result, ensure};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use super::audit::{self, Filter};
use super::grant::{DEFAULT_NAME, RepoGrant};
use super::scope::{self, DEFAULT_TTL, PRESETS, SYNOPSIS};
use super::show;
use crate::error::{Hinted, hinted};
use crate::hosts;
use crate::process;
use crate::project::Project;
use crate::record::Recording;
use crate::render::clock::Clock;
use crate::when::{self, Edge};

/// `None` for a skill that is not one of these commands.
pub fn answer(
    name: &str,
    args: &str,
    current: &RepoGrant<'_>,
    by: &Recording<'_>,
) -> Option<String> {
    let (clock, args) = (|| Clock::new(TimeZone::system()), args.trim());
    let answer = match name.strip_prefix("skill-audit:")? {
        "status" => show::status(current, &clock()).map(|(text, _)| text),
        "audit" => rows(args, current).map(|rows| show::log(&rows, &clock())),
        "delegate" | "scope" if args.is_empty() => Ok(choices()),
        command @ ("delegate" | "scope" | "ttl") => from_a_person(by).and_then(|()| {
            // The branch is that of where the session now works, if that is in this repository.
            let project = [&by.step.cwd, Path::new(&by.state.cwd)].map(Project::of);
            let project = &project[usize::from(project[0].repo() != current.repo)];
            let claims = match command {
                "delegate" => {
                    let (scopes, name, ttl) = delegation(args)?;
                    current.grant(&scope::parse(&scopes, project)?, ttl, name)
                }
                "scope" => current.change(Some(&scope::parse(args, project)?), None),
                _ => current.change(None, Some(scope::parse_ttl(args)?)),
            };
            Ok(show::granted(&claims?, current, &clock()))
        }),
        _ => return None,
    };
    Some(answer.unwrap_or_else(|error| {
        let hint = error.downcast_ref().map(|Hinted { hint, .. }| format!("hint: {hint}"));
        show::page(&[format!("error: {error:#}")].into_iter().chain(hint).collect::<Vec<_>>())
    }))
}

/// Fails unless a person typed the command. A host that an agent started in a terminal also reports
/// itself as attended, so no parent process may be another session's host.
fn from_a_person(by: &Recording<'_>) -> Result<()> {
    let step = by.step;
    let nested = || {
        let running = by.store.live(by.settings.idle);
        let mut above = step.process.pid.into_iter().flat_map(process::ancestors);
        above.any(|pid| running.iter().any(|session| session.presence.pid == Some(pid)))
    };
    let is_supported = hosts::profile(step.host).takes_typed_grants;
    if is_supported && step.process.attended && step.agent.is_none() && !nested() {
        return Ok(());
    }
    Err(hinted(
        "only a person in an attended session can change a grant",
        "run skill-audit guard in a terminal of your own",
    ))
}

/// `SCOPES [NAME] [TTL]`, the last two in either order.
fn delegation(args: &str) -> Result<(String, &str, i64)> {
    let (mut words, mut scopes) = (args.split_whitespace().peekable(), String::new());
    while let Some(word) =
        words.next_if(|word| scopes.is_empty() || scopes.ends_with(',') || word.starts_with(','))
    {
        scopes.push_str(word);
    }
    let (times, names): (Vec<_>, Vec<_>) =
        words.partition(|word| word.starts_with(|c: char| c.is_ascii_digit() || c == '-'));
    // A second scope after a space must not become the agent's name.
    ensure!(
        times.len() < 2 && names.len() < 2 && !names.iter().any(|name| name.contains('.')),
        hinted("that is not SCOPES [NAME] [TTL]", "join scopes with commas: code.edit,test.run 2h")
    );
    let ttl = times.first().map_or(Ok(DEFAULT_TTL), |ttl| scope::parse_ttl(ttl))?;
    Ok((scopes, names.first().unwrap_or(&DEFAULT_NAME), ttl))
}

/// `/audit` takes the options of `guard log`, or just a number of rows.
fn rows(args: &str, current: &RepoGrant<'_>) -> Result<Vec<audit::Row>> {
    let usage = || hinted("that is no filter", "use --agent, --action, --since or --limit");
    let mut filter = Filter { limit: 20, ..Filter::default() };
    let mut words = args.split([' ', '=']).filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        let value = if word.starts_with('-') { words.next().ok_or_else(usage)? } else { word };
        match word {
            "--agent" => filter.agent = Some(value.into()),
            "--action" => filter.action = Some(value.into()),
            "--since" => {
                filter.since = Some(when::parse(value, Edge::Start, &ZonedDateTime::now())?)
            }
            _ if word == "--limit" || word == value => {
                filter.limit = value.parse().map_err(|_| usage())?;
            }
            _ => return Err(usage()),
        }
    }
    audit::latest(&filter, current.settings)
}

fn choices() -> String {
    let presets = PRESETS.map(|(name, allows)| format!("  /delegate {name:9} {allows}")).join("\n");
    format!(
        "Choose what agents may do in this repository:\n{presets}\n\
         Or join scopes with commas: {SYNOPSIS}.\n\
         A name and a time may follow (default: {DEFAULT_NAME} 4h): /delegate code.edit,test.run bot 2h\n\
         /scope replaces the scopes of a grant, and /ttl its time."
    )
}
