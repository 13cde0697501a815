//! What the user reads about a grant, in a terminal or after a typed command.

use anyhow::Result;
use serde_json::{Value, json};

use super::audit::{self, Filter, Row};
use super::grant::RepoGrant;
use super::scope::{COMMIT, EDIT, FORCE, PUBLISH, PUSH, TEST, TOOL, show_ttl};
use super::token::Claims;
use crate::event::now;
use crate::render::cells::escaped;
use crate::render::clock::Clock;
use crate::render::row::{self, Column, Tone, table};

/// A grant that was just made, and what it refuses.
pub fn granted(claims: &Claims, current: &RepoGrant<'_>, clock: &Clock) -> String {
    let mut lines = vec!["ACTIVE".to_owned()];
    lines.extend(details(claims, clock));
    lines.push(format!("  Repo:   {}", current.repo.display()));
    lines.push("Refused from the next tool call on:".into());
    lines.extend(refused(claims, &current.repo_name()).iter().map(|what| format!("  - {what}")));
    page(&lines)
}

fn refused(claims: &Claims, repo: &str) -> Vec<String> {
    let kinds = [
        (EDIT, "edits, builds and any other command that is not read-only"),
        (TEST, "test runs"),
        (COMMIT, "commits and other changes to a repository"),
        (PUSH, "pushes"),
        (FORCE, "forced pushes and deleting remote branches"),
        (PUBLISH, "merging pull requests, releases, packages, deploys and other tools' pushes"),
        (TOOL, "MCP tools and other tools that are not known"),
    ];
    let lacking = kinds.into_iter().filter(|(scope, _)| !claims.covers(scope, repo));
    let line = |(scope, what): (&str, &str)| {
        let below = format!("{scope}.");
        let parts = claims.scopes.iter().filter_map(|held| held.strip_prefix(&below));
        match parts.collect::<Vec<_>>().join(", ") {
            but if but.is_empty() || [EDIT, TEST].contains(&scope) => format!("{what} ({scope})"),
            but => format!("{what} ({scope}), except {but}"),
        }
    };
    let always = [
        "commands whose program or push target cannot be told from the text",
        "changing grants, keys, logs, rules or hooks, and starting another agent",
    ];
    lacking.map(line).chain(always.map(String::from)).collect()
}

pub fn details(claims: &Claims, clock: &Clock) -> Vec<String> {
    let at = |ends| clock.date_and_time(ends);
    let time = match claims.ends.map(|ends| (ends, ends - now())) {
        Some((ends, left @ 0..)) => {
            format!("  TTL:    {} left, until {}", show_ttl(left), at(ends))
        }
        Some((ends, left)) => format!("  Ended:  {} ago, at {}", show_ttl(-left), at(ends)),
        None => "  TTL:    no expiry".into(),
    };
    vec![
        format!("  Agent:  {}", if claims.name.is_empty() { "-" } else { &claims.name }),
        format!("  DID:    {}", claims.did),
        format!("  Scopes: {}", claims.scopes.join(", ")),
        time,
    ]
}

/// The grant and the last five rows of the log, as text and as JSON.
pub fn status(current: &RepoGrant<'_>, clock: &Clock) -> Result<(String, Value)> {
    let rows = audit::latest(&Filter { limit: 5, ..Filter::default() }, current.settings)?;
    let mut json = json!({"status": "", "repo": current.repo.to_string_lossy()});
    let only_reading = "  Only reading is allowed until you grant again or revoke.".to_owned();
    let (word, mut lines) = match current.load() {
        None => ("NO TOKEN", vec![format!("  The guard is off in {}.", current.repo.display())]),
        Some(Err(why)) => {
            json["problem"] = json!(why);
            ("INVALID", vec![format!("  Cause:  {why}"), only_reading])
        }
        Some(Ok((_, claims))) => {
            describe(&claims, &mut json);
            let (mut lines, ended) = (details(&claims, clock), claims.has_ended(now()));
            lines.push(format!("  Repo:   {}", current.repo.display()));
            lines.extend(ended.then_some(only_reading));
            (if ended { "EXPIRED" } else { "ACTIVE" }, lines)
        }
    };
    (json["status"], json["log"]) = (json!(word), json!(rows));
    lines.insert(0, word.into());
    let recent = if rows.is_empty() { String::new() } else { format!("\n\n{}", log(&rows, clock)) };
    Ok((page(&lines) + &recent, json))
}

/// Adds a token's claims to a JSON object.
pub fn describe(claims: &Claims, json: &mut Value) {
    let ends = claims.ends.and_then(|ends| jiff::Timestamp::from_millisecond(ends).ok());
    (json["agent"], json["did"]) = (json!(claims.name), json!(claims.did));
    (json["scopes"], json["ends"]) = (json!(claims.scopes), json!(ends));
}

pub fn log(rows: &[Row], clock: &Clock) -> String {
    if rows.is_empty() {
        return "No rows in the audit log match.".into();
    }
    let line = |Row { ts, agent, action, detail, result, .. }: &Row| {
        let time = clock.format(ts.as_millisecond(), "%Y-%m-%d %H:%M:%S");
        [&time, agent, action, result, detail].map(|cell| row::Row::of(cell, Tone::Plain))
    };
    let lines = table(&[0, 0, 0, 6, 0].map(Column::Left), &Vec::from_iter(rows.iter().map(line)));
    lines.iter().map(row::Row::text).collect::<Vec<_>>().join("\n")
}

pub fn page(lines: &[String]) -> String {
    lines.iter().map(|line| escaped(line)).collect::<Vec<_>>().join("\n")
}
