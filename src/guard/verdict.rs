//! Compares what a call needs with what the grant holds, and writes the refusal.

use super::grant::Checked;
use super::judge::{Finding, Need, Reason};
use crate::event::Millis;
use crate::hosts::install::bundle::quoted;
use crate::mask::masked;

/// Why a call may not run.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// For the pane and the logs. It quotes nothing of a command's text.
    pub short: String,
    /// For the agent.
    pub full: String,
    /// The scopes that would let it through; none if no scope would.
    missing: Vec<String>,
}

impl Refusal {
    /// A refusal that no scope would lift.
    pub fn unconditional(reason: &Reason) -> Self {
        let (short, full) = (masked(&reason.why, 300), masked(&reason.to_string(), 600));
        Refusal { short, full, missing: Vec::new() }
    }

    /// `None` if the grant allows all that was found.
    pub fn of(findings: &[Finding], grant: &Checked, now: Millis) -> Option<Self> {
        let held = grant.as_ref().ok().map(|(_, claims)| claims).filter(|c| !c.has_ended(now));
        let mut missing: Vec<String> = Vec::new();
        for need in findings.iter().flat_map(|finding| &finding.needs) {
            match need {
                Need::Refused(why) => return Some(Refusal::unconditional(why)),
                Need::Scope { scope, repo } => {
                    let covered = held.is_some_and(|held| held.covers(scope, repo));
                    if !covered && missing.len() < 8 && !missing.contains(scope) {
                        missing.push(scope.clone());
                    }
                }
            }
        }
        let short = masked(&format!("requires {}", missing.join(", ")), 600);
        (!missing.is_empty()).then_some(Refusal { full: short.clone(), short, missing })
    }

    /// The text that the agent gets. `slash` says whether the user has the slash commands.
    pub fn message(&self, grant: &Checked, now: Millis, slash: bool) -> String {
        let can = |typed: &str, command: &str, value: &str| {
            let command = format!("skill-audit guard {command} {}", quoted(value));
            let typed = if slash { format!("type `/{typed} {value}` or ") } else { String::new() };
            format!("The user can {typed}run `{command}` in a terminal.")
        };
        let (holds, remedy) = match grant {
            Err(why) => (
                format!("The grant is void ({why}), so only reading is allowed."),
                can("delegate", "grant --scopes", &self.missing.join(",")),
            ),
            Ok((_, claims)) => {
                let (held, ended) = (claims.scopes.join(", "), claims.has_ended(now));
                let new = self.missing.iter().filter(|scope| !claims.covers(scope, ""));
                let wider: Vec<&str> = claims.scopes.iter().chain(new).map(|s| &**s).collect();
                let remedy = if ended && wider.len() == claims.scopes.len() {
                    can("ttl", "ttl", "4h")
                } else {
                    can("scope", "scope", &wider.join(","))
                };
                let expired =
                    format!("The grant ({held}) has expired, so only reading is allowed.");
                (if ended { expired } else { format!("The grant holds {held}.") }, remedy)
            }
        };
        let remedy = if self.missing.is_empty() {
            "No scope allows this; the user can do it, or run `skill-audit guard revoke`."
        } else {
            &remedy
        };
        format!("SCOPE DENIED: {}. {holds} {remedy} Do not work around the grant.", self.full)
    }
}
