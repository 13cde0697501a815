//! Lets trailers stand in for the logs, for commits that were recorded on another machine.

use anyhow::Result;
use foldhash::HashMap;

use super::{Flag, NO_RULES, Verdict, format, rules_at};
use crate::commits::Report;
use crate::error::hinted;
use crate::fingerprint::Key;
use crate::git::Checkout;
use crate::store::Store;

/// Fills in `trailers` of each commit. This machine's own is left out if its logs can tell.
pub fn stand_in(report: &mut Report, git: Checkout<'_>, store: &Store) -> Result<()> {
    let own = Key::read(store.dir()).ok().map(|key| key.name());
    let (mut accepted, mut at_bases) = (HashMap::default(), None);
    // Newest first: an acceptance covers its own commit and earlier ones.
    for commit in report.commits.iter_mut().rev() {
        let found = format::acceptances(&commit.message);
        accepted.extend(found.map(|(patch, reason)| (patch.to_owned(), reason.to_owned())));
        commit.trailers = format::parse(&commit.message).map_err(|line| {
            let cause = format!("commit {} has a damaged trailer: {line}", commit.hash);
            hinted(cause, "reword that commit on the machine that made it")
        })?;
        commit.trailers.retain(|it| commit.edits.is_empty() || Some(&it.by) != own.as_ref());
        for trailer in &mut commit.trailers {
            commit.not_recorded.clear();
            let at_bases = match &mut at_bases {
                Some(hashes) => hashes,
                None => at_bases.insert(rules_at(git, &report.bases)?),
            };
            // The commit's own rules count only if there were none before, or it could narrow them.
            let same_rules = at_bases.contains(&trailer.rules)
                || (at_bases.is_empty()
                    && rules_at(git, [&commit.hash])?.first().map_or(NO_RULES, |it| it)
                        == trailer.rules);
            for flag in trailer.flags.iter_mut().filter(|flag| flag.verdict == Verdict::Broken) {
                if let Some(reason) = accepted.get(&trailer.patch) {
                    (flag.verdict, flag.why) =
                        (Verdict::Accepted, format!("{}: {reason}", flag.why));
                } else if !same_rules {
                    flag.verdict = Verdict::Unknown;
                }
            }
            if !same_rules {
                trailer.flags.push(Flag::unknown("it was checked against other rules"));
            }
        }
    }
    Ok(())
}
