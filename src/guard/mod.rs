//! Scoped, expiring grants that stop tool calls.

pub mod audit;
pub mod grant;
pub mod judge;
mod keys;
pub mod scope;
pub mod show;
mod slash_commands;
pub mod token;
pub mod verdict;

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::action::{Action, Call, Intent, Reply};
use crate::event::{Millis, SessionId, Source, now};
use crate::host::Host;
use crate::hosts;
use crate::hosts::install::Feature;
use crate::record::Recording;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::state::State;
pub use grant::unadopted_token;
use grant::{Checked, RepoGrant};
use judge::{Finding, Judge, Reason};
use token::Claims;
use verdict::Refusal;

/// A grant as the pane shows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GrantStatus {
    /// It may have expired by now.
    Granted { scopes: Vec<String>, ends: Option<Millis> },
    /// Damaged, or not signed with this user's key; the text says which.
    Invalid(String),
}

/// The file that holds the grant for sessions that started in `dir`, whether or not there is one.
pub fn grant_file(dir: &Path, settings: &Settings) -> PathBuf {
    RepoGrant::of(dir, settings).file()
}

/// The grant for sessions that started in `dir`.
pub fn grant_status(dir: &Path, settings: &Settings) -> Option<GrantStatus> {
    Some(match RepoGrant::of(dir, settings).load()? {
        Ok((_, Claims { scopes, ends, .. })) => GrantStatus::Granted { scopes, ends },
        Err(why) => GrantStatus::Invalid(why),
    })
}

/// Judges the step's call under its session's grant, and answers the typed guard commands.
pub fn check(recording: &mut Recording<'_>, reply: &mut Reply) {
    for action in &recording.step.actions {
        match action {
            Action::Before(call) if reply.deny.is_none() => {
                let grant = grant_of(&recording.state, recording.settings).load();
                reply.deny = match grant {
                    Some(grant) => decide(call, &grant, recording),
                    None => refuse_accepting(call, recording),
                };
            }
            Action::Skill { name, args, source: Source::Prompt, .. } => {
                let current = grant_of(&recording.state, recording.settings);
                reply.answer =
                    slash_commands::answer(name, args, &current, recording).or(reply.answer.take());
            }
            _ => {}
        }
    }
}

/// Judges a call whose session is not known yet, under the grant of `dir`. A refusal is logged
/// later, when the host sends the call again with its session.
pub fn check_early(host: Host, call: &Call, dir: &Path, settings: &Settings) -> Option<String> {
    let grant = RepoGrant::of(dir, settings).load()?;
    let findings = Judge::new(host, dir, dir, settings).call(call);
    let refusal = Refusal::of(&findings, &grant, now()).or_else(|| {
        let logged =
            audit::append(claims(&grant), &action(call), &labels(&findings), "ok", settings);
        Some(unlogged(&logged.err()?))
    })?;
    Some(refusal.message(&grant, now(), false))
}

/// The refusal for a call on which the hook failed, or `None` if there is no grant. If the session
/// is not known, the grant is that of `dir`.
pub fn refuse_unjudged(
    session: Option<&SessionId>,
    dir: &Path,
    cause: &str,
    settings: &Settings,
) -> Option<String> {
    let state = session.and_then(|session| Store::new(&settings.dir).state(session));
    let state = state.filter(|state| !state.repo.is_empty());
    let current =
        state.map_or_else(|| RepoGrant::of(dir, settings), |state| grant_of(&state, settings));
    let grant = current.load()?;
    let refusal = Refusal::unconditional(&Reason {
        why: "the call could not be judged".into(),
        quoted: cause.into(),
    });
    // The call is refused even if the log cannot be written.
    drop(audit::append(claims(&grant), "tool:unknown", &refusal.short, "DENIED", settings));
    Some(refusal.message(&grant, now(), false))
}

fn grant_of<'s>(state: &State, settings: &'s Settings) -> RepoGrant<'s> {
    RepoGrant { repo: PathBuf::from(&state.repo), settings }
}

fn claims(grant: &Checked) -> Option<&Claims> {
    grant.as_ref().ok().map(|(_, claims)| claims)
}

/// The reason to give the agent, if the call may not run.
fn decide(call: &Call, grant: &Checked, recording: &mut Recording<'_>) -> Option<String> {
    let (step, settings) = (recording.step, recording.settings);
    let start = Path::new(&recording.state.cwd);
    let findings = Judge::new(step.host, &step.cwd, start, settings).call(call);
    let mut refusal = Refusal::of(&findings, grant, now());

    let (detail, result) = match (&refusal, labels(&findings)) {
        (Some(refusal), labels) if labels.is_empty() => (refusal.short.clone(), "DENIED"),
        (Some(refusal), labels) => (format!("{}: {labels}", refusal.short), "DENIED"),
        (None, labels) => (labels, "ok"),
    };
    let logged = audit::append(claims(grant), &action(call), &detail, result, settings);
    if let Err(failure) = logged {
        let reads = findings.iter().all(|finding| finding.needs.is_empty());
        refusal = refusal.or((!reads).then(|| unlogged(&failure)));
        recording.failures.push(failure);
    }

    let refusal = refusal?;
    let file = match &call.intent {
        Intent::Edit(edits) => edits.first().map(|edit| edit.path.as_path()),
        _ => None,
    };
    let denied = recording.recorder().denied(call, file, &refusal.short);
    recording.append(vec![denied]);
    let installed =
        || hosts::setups(settings).find(|setup| setup.profile.host == step.host)?.receipt();
    let slash = hosts::profile(step.host).takes_typed_grants
        && installed().is_some_and(|receipt| receipt.features.contains(&Feature::Guard));
    Some(refusal.message(grant, now(), slash))
}

/// The one call that is refused without a grant too.
fn refuse_accepting(call: &Call, recording: &mut Recording<'_>) -> Option<String> {
    let Intent::Shell { command, .. } = &call.intent else { return None };
    judge::text_accepts_flag(command).then(|| {
        let why = format!("an agent may not {}", judge::ACCEPT);
        let denied = recording.recorder().denied(call, None, &why);
        recording.append(vec![denied]);
        format!("skill-audit: {why}. Tell the user about the flag, and leave the decision to them.")
    })
}

fn action(call: &Call) -> String {
    format!("tool:{}", call.tool.to_lowercase())
}

/// The refusal for a call that could not be written to the audit log.
fn unlogged(failure: &anyhow::Error) -> Refusal {
    Refusal::unconditional(&Reason { why: format!("{failure:#}"), quoted: String::new() })
}

/// What a call is about, for the log: each different label once.
fn labels(findings: &[Finding]) -> String {
    let labels = findings.iter().map(|finding| finding.label.as_str());
    let different: IndexSet<&str> = labels.filter(|label| !label.is_empty()).collect();
    Vec::from_iter(different).join("; ")
}
