//! Carries a commit's verdicts in its message, to places that do not have the logs.

mod format;
mod read;
mod write;

use anyhow::Result;
use sha2::{Digest, Sha256};

#[cfg(any(test, feature = "fuzz"))]
pub use format::parse;
pub use format::{Flag, Trailer, Verdict};
pub use read::stand_in;
pub use write::{acceptances, add};

use super::{Checked, Finding, State, diff};
use crate::git::{Checkout, records};
use crate::render::counted;
use crate::rules::FILE_NAME;

/// A commit's flags, from the logs or from its trailers, the worst first.
pub fn flags(commit: &Checked) -> Vec<Flag> {
    let stated = commit.trailers.iter().flat_map(|trailer| trailer.flags.iter().cloned());
    let mut flags: Vec<_> = commit.findings.iter().map(Flag::from).chain(stated).collect();
    if !commit.not_recorded.is_empty() {
        let files = counted(commit.not_recorded.len(), "file");
        flags.push(Flag::unknown(format!("{files} not recorded")));
    }
    flags.sort();
    flags.dedup();
    flags
}

/// The state of a commit's tests, by its name in JSON.
pub fn tests(commit: &Checked) -> String {
    serde_json::json!(commit.tests).as_str().unwrap_or_default().to_owned()
}

/// What to tell someone who has accepted a flag, if a recent commit's trailer says "broken".
pub fn accept_hint(git: Checkout<'_>) -> Option<&'static str> {
    let messages = git.text(&["log", "-100", "--no-show-signature", "--format=%B"])?;
    let is_recent = format::parse(&messages).ok()?.iter().any(Trailer::is_broken);
    is_recent.then_some("for CI, run skill-audit trailer accept")
}

impl From<&Finding> for Flag {
    fn from(Finding { file, problem, state, .. }: &Finding) -> Self {
        let (verdict, why) = match state {
            State::Broken => (Verdict::Broken, problem.clone()),
            State::Unknown => (Verdict::Unknown, problem.clone()),
            State::Accepted { reason, .. } => (Verdict::Accepted, format!("{problem}: {reason}")),
        };
        Flag { verdict, file: file.clone(), why }
    }
}

/// The hash of the rules files of each commit that has any.
fn rules_at<'c>(
    git: Checkout<'_>,
    commits: impl IntoIterator<Item = &'c String>,
) -> Result<Vec<String>> {
    let hash = |commit: &String| Ok(rules_hash(&diff::run(git, &["ls-tree", "-rz", commit])?));
    let hashes: Vec<_> = commits.into_iter().map(hash).collect::<Result<_>>()?;
    Ok(hashes.into_iter().filter(|hash| hash != NO_RULES).collect())
}

/// A hash of the rules files in the output of `git ls-files -sz` or `git ls-tree -rz`.
fn rules_hash(listing: &[u8]) -> String {
    let rules = records(listing).filter(|record| record.ends_with(FILE_NAME.as_bytes()));
    let file = |record| {
        let (about, path) = str::from_utf8(record).ok()?.split_once('\t')?;
        let blob = about.split(' ').max_by_key(|field| field.len())?;
        (path.rsplit('/').next() == Some(FILE_NAME)).then(|| format!("{blob} {path}\n"))
    };
    let files: String = rules.filter_map(file).collect();
    if files.is_empty() { NO_RULES.to_owned() } else { hex::encode(&Sha256::digest(files)[..4]) }
}

const NO_RULES: &str = "none";
