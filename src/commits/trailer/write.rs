//! Writes the trailer of the commit that git is making, and the lines that carry an acceptance.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use super::format::{self, KEY};
use super::{Flag, NO_RULES, Trailer, rules_at, rules_hash};
use crate::commits::{Checked, Selection, State, check, diff};
use crate::fingerprint::Key;
use crate::git::Checkout;
use crate::process;
use crate::project::Project;
use crate::rules::FILE_NAME;
use crate::settings::Settings;
use crate::shell::Word;
use crate::shell::git::GLOBAL_VALUED;
use crate::shell::options::Options;
use crate::store::Store;

/// Brings this machine's trailer in the message `file` up to date with what is staged.
/// `edited` says whether the message came from an editor, so that git will drop its comments.
pub fn add(
    project: &Project,
    file: &Path,
    edited: bool,
    store: &Store,
    settings: &Settings,
) -> Result<()> {
    let git = project.git();
    let Some(selection) = being_committed(git) else { return Ok(()) };
    let pattern = format!("*{FILE_NAME}");
    let rules = || diff::run(git, &["--no-literal-pathspecs", "ls-files", "-sz", &pattern]);
    let (report, rules) = rayon::join(|| check(project, &selection, store, settings), rules);
    let (mut report, rules) = (report?, rules_hash(&rules?));
    let by = Key::read_or_make(store.dir())?.name();
    let before = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut message = format::without(&before, &by);
    // A rebase would keep the blank line that stood before the old trailer.
    if message != before && message.ends_with(b"\n\n") {
        message.pop();
    }
    let Some(commit) = report.commits.iter_mut().find(|commit| !commit.edits.is_empty()) else {
        return Ok(fs::write(file, message)?);
    };
    // As in a push, the commit that first adds rules is not checked against them.
    if !commit.findings.is_empty() && rules != NO_RULES && rules_at(git, &report.bases)?.is_empty()
    {
        commit.findings.clear();
    }
    let mut flags = super::flags(commit);
    if !report.damaged.is_empty() {
        flags.push(Flag::unknown("a log is damaged, so edits may be missing"));
    }
    let trailer = Trailer {
        skills: commit.skills.join(","),
        tests: super::tests(commit),
        rules,
        patch: commit.patch_id.clone(),
        by,
        flags,
    };
    fs::write(file, &message)?;
    Ok(fs::write(file, with_trailer(git, file, edited, &trailer)?.unwrap_or(message))?)
}

/// What the new commit will hold. `None` for a merge, and for a commit that a rebase or
/// cherry-pick only copies: its trailer stays as it is.
fn being_committed(git: Checkout<'_>) -> Option<Selection> {
    let git_dir = git.git_dir?;
    if git_dir.join("MERGE_HEAD").exists() {
        return None;
    }
    // No argument or variable tells a hook of `--amend -m`, so we look at git's own command line.
    let is_git =
        |words: &Vec<String>| words.first().is_some_and(|it| Path::new(it).ends_with("git"));
    let words =
        process::ancestors(std::process::id()).filter_map(process::command_line).find(is_git)?;
    let words: Vec<_> = words.iter().skip(1).map(Word::literal).collect();
    let (_, command) = Options::leading(&words, GLOBAL_VALUED);
    let amend = if command.first()?.text == "commit" {
        Options::anywhere(command, "-m --message -F --file").has("--amend")
    } else {
        // A rebase is folding one commit into the one before it.
        git_dir.join("rebase-merge/current-fixups").exists().then_some(true)?
    };
    Some(Selection::Staged { amend })
}

/// The message in `file`, with the trailer where git puts trailers. `None` if the message is empty:
/// that is how a user calls a commit off.
fn with_trailer(
    git: Checkout<'_>,
    file: &Path,
    edited: bool,
    trailer: &Trailer,
) -> Result<Option<Vec<u8>>> {
    let mut args = Vec::new();
    if !edited {
        // Without an editor, a line such as `#12 fix it` is no comment.
        args.extend(["-c", "core.commentChar=\u{1}"]);
    }
    args.extend(["interpret-trailers", "--no-divider", "--where=end", "--if-exists=add"]);
    let text = trailer.to_string();
    args.extend(text.lines().flat_map(|line| ["--trailer", line]));
    args.extend(["--", file.to_str().context("the path of the message is not UTF-8")?]);
    let output = git.run(&args)?;
    ensure!(output.status.success(), "git interpret-trailers failed");
    let is_text = |line: &str| {
        let is_added = line.starts_with("Signed-off-by:") || (edited && line.starts_with('#'));
        !is_added && !line.trim().is_empty()
    };
    let message = String::from_utf8_lossy(&output.stdout);
    let has_text = message.lines().take_while(|line| !line.starts_with(KEY)).any(is_text);
    Ok(has_text.then_some(output.stdout))
}

/// The `Skill-Audit-Accept:` lines for a commit whose trailer says "broken", and whose flags have
/// all been accepted since.
pub fn acceptances(commit: &Checked, store: &Store) -> Result<Vec<String>> {
    let trailers = format::parse(&commit.message).map_err(|line| anyhow!("cannot read {line}"))?;
    let (mut reasons, by) = (Vec::new(), Key::read_or_make(store.dir())?.name());
    for finding in &commit.findings {
        match &finding.state {
            State::Broken => return Ok(Vec::new()),
            State::Accepted { reason, .. } if !reasons.contains(&&**reason) => {
                reasons.push(&**reason);
            }
            _ => {}
        }
    }
    // For example, the rule was dropped after the commit was made.
    if reasons.is_empty() && !commit.edits.is_empty() {
        reasons.push("the logs no longer show a broken rule or step");
    }
    let cleared = trailers.iter().filter(|it| it.is_broken() && it.by == by && !reasons.is_empty());
    Ok(cleared.map(|trailer| format::acceptance(&trailer.patch, &reasons.join("; "))).collect())
}
