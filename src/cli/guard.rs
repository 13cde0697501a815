//! `guard`: make, change, inspect and end a repository's grant.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::Context;
use crate::error::hinted;
use crate::event::now;
use crate::guard::audit::{self, Filter};
use crate::guard::grant::{DEFAULT_NAME, RepoGrant};
use crate::guard::judge::{Finding, Judge, Need};
use crate::guard::scope::{self, parse_ttl};
use crate::guard::show;
use crate::guard::verdict::Refusal;
use crate::hosts;
use crate::project::Project;
use crate::when::Edge;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Limit every agent session of this repository and its worktrees to these scopes
    Grant {
        /// Joined by commas: code.read, code.edit, test.run, git.commit[.REPO],
        /// git.push[.REPO[.BRANCH]], git.force, publish[.KIND], tool[.NAME]; or the presets dev, readonly and repo
        #[arg(short, long, required_unless_present = "token")]
        scopes: Option<String>,
        /// How long it lasts, such as 30m or 2d; after that only reading is allowed
        #[arg(short, long, default_value = "4h")]
        ttl: String,
        /// The agent's name, which keeps its identity from grant to grant
        #[arg(short, long, default_value = DEFAULT_NAME)]
        name: String,
        /// Adopt a token that kanoniv-auth made; with no value its session-token, with - stdin
        #[arg(long, conflicts_with_all = ["scopes", "ttl", "name"])]
        token: Option<Option<String>>,
    },
    /// Replace the grant's scopes, and restart its time
    Scope {
        /// Scopes or presets, as for grant
        #[arg(required = true)]
        scopes: Vec<String>,
    },
    /// Make the grant last this long from now, with the same scopes
    Ttl {
        /// Such as 30m, 4h or 2d
        ttl: String,
    },
    /// Show the grant and the last five rows of the audit log (the default)
    Status {
        /// Print only the token, without its private key
        #[arg(long)]
        token: bool,
    },
    /// Show the audit log, newest first
    Log {
        /// Only this agent's rows
        #[arg(short, long)]
        agent: Option<String>,
        /// Only this action, such as delegate or tool:bash
        #[arg(long)]
        action: Option<String>,
        /// From this date or time on, or this long ago (2h, 7d)
        #[arg(long)]
        since: Option<String>,
        /// At most this many rows
        #[arg(short = 'n', long, default_value_t = 50)]
        limit: usize,
    },
    /// Show what each part of a shell command needs; it is not run
    Explain {
        /// The text, in quotes; - reads it from stdin
        #[arg(allow_hyphen_values = true)]
        command: String,
    },
    /// Check that the grant, or a token, holds a scope now; exit 1 if not
    Verify {
        /// The scope that is needed
        #[arg(short, long)]
        scope: String,
        /// A token to check instead of the grant; - reads it from stdin
        #[arg(short, long)]
        token: Option<String>,
    },
    /// End the grant, which turns the guard off in this repository
    Revoke,
}

impl Args {
    pub fn is_revoke(&self) -> bool {
        matches!(self.command, Some(Command::Revoke))
    }
}

/// What to print: the text, and the same for `--json`.
type Output = (String, Value);

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (cwd, settings, clock) = (context.cwd()?, &context.settings, context.clock());
    let (project, current) = (Project::of(&cwd), RepoGrant::of(&cwd, settings));
    let granted = |claims| -> Result<Output> {
        Ok((show::granted(&claims, &current, &clock), show::status(&current, &clock)?.1))
    };
    let (text, json) = match args.command.unwrap_or(Command::Status { token: false }) {
        Command::Grant { token: Some(None), .. } => {
            granted(current.adopt(&current.session_token()?)?)?
        }
        Command::Grant { token: Some(Some(token)), .. } => granted(current.adopt(&given(token)?)?)?,
        Command::Grant { scopes, ttl, name, token: None } => {
            let scopes = scope::parse(&scopes.unwrap_or_default(), &project)?;
            granted(current.grant(&scopes, parse_ttl(&ttl)?, &name)?)?
        }
        Command::Scope { scopes } => {
            granted(current.change(Some(&scope::parse(&scopes.join(","), &project)?), None)?)?
        }
        Command::Ttl { ttl } => granted(current.change(None, Some(parse_ttl(&ttl)?))?)?,
        Command::Status { token: false } => show::status(&current, &clock)?,
        Command::Status { token: true } => {
            let token = current.required()?.0.without_key().encode();
            (token.clone(), json!({"token": token}))
        }
        Command::Log { agent, action, since, limit } => {
            let since = Some(context.bound(since.as_deref(), Edge::Start)?);
            let rows = audit::latest(&Filter { agent, action, since, limit }, settings)?;
            (show::log(&rows, &clock), json!(rows))
        }
        Command::Explain { command } => explain(
            &Judge::new(hosts::DEFAULT, &cwd, &cwd, settings).text(&given(command)?),
            &current,
        ),
        Command::Verify { scope, token } => verify(&scope, token, &current, context)?,
        Command::Revoke => {
            let revoked = current.revoke()?;
            let was = if revoked { "Revoked" } else { "There was no grant" };
            let text = format!("{was}. The guard is off in {}.", current.repo.display());
            (show::page(&[text]), json!({"revoked": revoked}))
        }
    };
    if args.json {
        return context.json(&json);
    }
    writeln!(io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

/// An argument, or stdin for `-`. It reads 1 MB, which is more than any limit allows.
fn given(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    io::stdin().take(1 << 20).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn explain(findings: &[Finding], current: &RepoGrant<'_>) -> Output {
    let (mut lines, mut commands) = (Vec::new(), Vec::new());
    for Finding { subject, needs, .. } in findings {
        let (mut scopes, mut refused) = (Vec::new(), None);
        for need in needs {
            match need {
                Need::Scope { scope, .. } => scopes.push(scope.as_str()),
                Need::Refused(why) => refused = refused.or(Some(why.to_string())),
            }
        }
        lines.push(subject.clone());
        lines.push(match &refused {
            Some(why) => format!("  refused: {why}"),
            None if scopes.is_empty() => "  needs nothing".into(),
            None => format!("  needs {}", scopes.join(", ")),
        });
        commands.push(json!({"command": subject, "needs": scopes, "refused": refused}));
    }
    let refusal = current.load().map(|grant| Refusal::of(findings, &grant, now()));
    let (verdict, line) = match refusal {
        None => ("unguarded", "NO TOKEN: the guard is off here, so it would run".into()),
        Some(None) => ("allowed", "ALLOWED by the grant".into()),
        Some(Some(refusal)) => ("denied", format!("DENIED: {}", refusal.full)),
    };
    lines.push(line);
    (show::page(&lines), json!({"verdict": verdict, "commands": commands}))
}

fn verify(
    scope: &str,
    token: Option<String>,
    current: &RepoGrant<'_>,
    context: &Context,
) -> Result<Output> {
    let checked = match token {
        Some(token) => current.check(&given(token)?),
        None => Ok(current.required()?),
    };
    let claims = checked.as_ref().ok().map(|(_, claims)| claims);
    let passed = match &checked {
        Err(why) => Err(format!("INVALID: {why}")),
        Ok((_, claims)) if claims.has_ended(now()) => Err("EXPIRED: the token has ended".into()),
        Ok((_, claims)) if claims.covers(scope, &current.repo_name()) => Ok(claims),
        Ok((_, held)) => Err(format!("DENIED: {scope} is not within {}", held.scopes.join(", "))),
    };
    let result = if passed.is_ok() { "PASS" } else { "DENIED" };
    audit::append(claims, "verify", &format!("scope={scope}"), result, current.settings)?;
    let claims = passed.map_err(|why| hinted(why, "skill-audit guard grant makes a new grant"))?;
    let mut lines = vec!["VERIFIED".to_owned()];
    lines.extend(show::details(claims, &context.clock()));
    lines.push(format!("  Root:   {}", claims.root));
    lines.push(format!("  Chain:  {} link(s)", claims.links));
    let mut json = json!({"verified": scope, "root": claims.root, "links": claims.links});
    show::describe(claims, &mut json);
    Ok((show::page(&lines), json))
}
