//! Reads what git prints about a commit or a push.

use super::output::each_line;
use super::{CommandResult, Commit};

/// The commits that an output announces, as `[main 3a7ed3c] Add tax`.
pub fn commits(output: &str) -> Vec<Commit> {
    let mut commits = Vec::new();
    each_line(output, |at, line| {
        // A commit that `git log` or a hook quotes is indented.
        commits.extend(commit(line).filter(|_| !output[at].starts_with(' ')));
    });
    commits
}

fn commit(line: &str) -> Option<Commit> {
    let (head, subject) = line.strip_prefix('[')?.split_once(']')?;
    let (branch, hash) = head.rsplit_once(' ')?;
    let is_hash = (7..=64).contains(&hash.len())
        && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    // `main`, `main (root-commit)` or `detached HEAD`, perhaps translated.
    let is_branch = branch.split(' ').count() <= 3 && !branch.contains(':');
    (is_hash && is_branch).then(|| Commit { hash: hash.into(), subject: subject.trim().into() })
}

/// Whether git says that it made no commit. `git status` prints some of these lines too.
pub fn refused_commit(output: &str) -> bool {
    let starts = [
        "nothing to commit",
        "nothing added to commit",
        "no changes added to commit",
        "fatal: failed to write commit object",
    ];
    let mut refused = false;
    each_line(output, |_, line| refused |= starts.iter().any(|start| line.starts_with(start)));
    refused
}

/// The result of the one push in an output. `shows_end` if git's last lines are there.
pub fn push(output: &str, shows_end: bool) -> CommandResult {
    let (mut in_report, mut updated, mut failed) = (false, false, false);
    each_line(output, |_, line| {
        // `git fetch` and `git pull` report in the same form, after "From".
        in_report = line.starts_with("To ") || (in_report && !line.starts_with("From "));
        let is_ref = in_report && line.contains(" -> ");
        failed |= line.starts_with("error: failed to push") || (is_ref && line.starts_with('!'));
        updated |= is_ref || line == "Everything up-to-date";
    });
    match (failed, updated && shows_end) {
        (true, _) => CommandResult::Fail,
        (false, true) => CommandResult::Pass,
        (false, false) => CommandResult::Unknown,
    }
}
