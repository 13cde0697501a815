//! Checks commits: which recorded edits each one holds, and whether those kept the rules.
//!
//! `docs/check.md` describes it for users.
//!
//! | file | its job |
//! |---|---|
//! | `selection`, `diff` | which commits are meant, and their changed lines |
//! | `sessions` | the repository's sessions and their edits |
//! | `summary` | which of their logs have to be read |
//! | `belonging` | which edits are in which commits, `by_lines` or else `by_time` |
//! | `by_content` | whether a shell edit that was found by its time is really there |
//! | `in_force` | which rules count |
//! | `findings` | the verdicts, by commit |
//! | `branch` | a branch's sessions, for `report --branch` and the pane |
//! | `trailer` | verdicts in commit messages, for CI |

mod belonging;
pub mod branch;
mod by_content;
mod by_lines;
mod by_time;
mod diff;
mod findings;
mod in_force;
mod selection;
mod sessions;
mod summary;
pub mod trailer;

use std::cell::LazyCell;
use std::collections::BTreeSet;

use anyhow::Result;
use indexmap::IndexSet;

use belonging::Held;
use diff::Commit;
pub use findings::{Finding, State};
use in_force::InForce;
use selection::Span;
pub use selection::{Selection, commit_of};

use crate::error::hinted;
use crate::event::{Edit, Millis, SessionId};
use crate::fingerprint::Key;
use crate::project::Project;
use crate::review::Review;
use crate::rules::{self, Tests};
use crate::settings::Settings;
use crate::store::Store;
use crate::store::rulebook;

#[derive(Default)]
pub struct Report {
    /// Oldest first.
    pub commits: Vec<Checked>,
    /// The sessions that have a part in them, oldest first.
    pub sessions: Vec<Review>,
    /// The commits that the first ones build on.
    pub bases: Vec<String>,
    /// The logs that may have lost such edits, and how many of their lines are damaged.
    pub damaged: Vec<(SessionId, usize)>,
    /// Whether there are any rules or adopted steps.
    pub has_rules: bool,
    /// For a branch, from when on its commands and refused calls count.
    notes_since: Millis,
}

/// A commit with its verdicts.
pub struct Checked {
    /// Empty for changes that are not committed.
    pub hash: String,
    pub subject: String,
    pub message: String,
    /// A hash of its paths and changed lines, which a rebase or a new message leaves as it is.
    pub patch_id: String,
    /// The index of each edit's session in the report, and of its entry there.
    pub edits: Vec<(usize, u32)>,
    pub findings: Vec<Finding>,
    /// The files that it changed with no recorded edit.
    pub not_recorded: Vec<String>,
    /// The skills that its edits were made under.
    pub skills: Vec<String>,
    pub tests: Tests,
    /// The trailers that stand in for logs; see [`trailer::stand_in`].
    pub trailers: Vec<trailer::Trailer>,
}

pub fn check(
    project: &Project,
    selection: &Selection,
    store: &Store,
    settings: &Settings,
) -> Result<Report> {
    if project.git_dir.is_none() {
        let cause = format!("{} is not in a git repository", project.root.display());
        return Err(hinted(cause, "run this inside one"));
    }
    let git = project.git();
    let (span, logs) = rayon::join(|| Span::of(git, selection), || sessions::logs(project, store));
    let (span, logs) = (span?, logs?);
    let (began, key) = (LazyCell::new(|| span.began(git)), Key::read(store.dir()).ok());
    let notes_since = match selection {
        Selection::Branch { since, .. } => Millis::max(*since, *began),
        _ => Millis::MAX,
    };
    let needed = summary::needed(git, &span, &logs, notes_since, key.as_ref(), store)?;
    let mut sessions = sessions::read(&needed, store, settings)?;
    // Whether a repository that is gone was this one is decided from all of its edits.
    if needed.len() < logs.len()
        && sessions::edits(&sessions, project, None).iter().any(|it| it.lost_repo.is_some())
    {
        sessions = sessions::read(&logs, store, settings)?;
    }
    let edits = sessions::edits(&sessions, project, key.as_ref());
    let edited_rules = edits
        .iter()
        .any(|it| it.lost_repo.is_none() && it.path.ends_with(rules::FILE_NAME) && it.at >= *began);
    let mut held = belonging::held(git, &span, edits, key.as_ref())?;
    held.extend(made_by_agents(&span.commits, &sessions));
    if let Selection::Branch { since, .. } = selection {
        held.retain(|it| sessions[it.session].timeline.entry(it.entry).at >= *since);
    }

    let mut involved: BTreeSet<usize> = held.iter().map(|it| it.session).collect();
    let mut damaged = Vec::new();
    for (index, review) in sessions.iter().enumerate().filter(|(_, it)| it.timeline.damaged > 0) {
        let is_recent = || store.log(&review.id).is_some_and(|log| log.modified >= *began);
        let may_count =
            !span.commits.is_empty() && is_recent() && sessions::worked_in(project, review, store);
        if may_count || involved.contains(&index) {
            damaged.push((review.id.clone(), review.timeline.damaged));
            involved.insert(index);
        }
    }
    if let Selection::Branch { name, .. } = selection {
        let has_notes = |index: &usize| {
            branch::notes(&sessions[*index].timeline, project, name, notes_since).next().is_some()
        };
        involved.extend((0..sessions.len()).filter(has_notes));
    }
    let mut indexes = 0..;
    sessions.retain(|_| indexes.next().is_some_and(|index| involved.contains(&index)));
    held.iter_mut().for_each(|it| it.session = involved.range(..it.session).count());

    let states = sessions.iter().filter_map(|review| store.state(&review.id));
    let enforced: Vec<_> = states.flat_map(|state| state.enforced).collect();
    let mut rules =
        InForce::read(git, &span, held.iter().map(|it| &*it.path), &enforced, edited_rules)?;
    rules.wants_any_skill = matches!(selection, Selection::Branch { .. }) && !rules.asks_anything();
    let mut commits: Vec<Checked> = span.commits.iter().map(Checked::new).collect();
    for (index, review) in sessions.iter_mut().enumerate() {
        let held: Vec<&Held> = held.iter().filter(|it| it.session == index).collect();
        judge(review, &held, &rules)?;
        add(&mut commits, &held, review, &span.commits, &rules);
    }
    if matches!(selection, Selection::Commit(_)) {
        commits.drain(..commits.len().saturating_sub(1));
    }
    Ok(Report {
        commits,
        sessions,
        bases: span.bases.clone(),
        damaged,
        has_rules: rules.asks_anything(),
        notes_since,
    })
}

/// The commands that made one of the commits. A step may have broken there, whoever wrote the lines.
fn made_by_agents(commits: &[Commit], sessions: &[Review]) -> Vec<Held> {
    let mut made = Vec::new();
    for (session, Review { timeline, .. }) in sessions.iter().enumerate() {
        for (entry, it) in (0..).zip(timeline.entries()) {
            let hash = it.what.command().map(|it| &timeline[it.commit]).filter(|it| !it.is_empty());
            let commit =
                hash.and_then(|hash| commits.iter().position(|it| it.hash.starts_with(hash)));
            made.extend(commit.map(|commit| Held {
                commit,
                file: usize::MAX,
                session,
                entry,
                path: String::new(),
                may_be_discarded: false,
            }));
        }
    }
    made
}

/// Judges the session by the rules that count for the commits, in place of today's alone.
fn judge(review: &mut Review, held: &[&Held], rules: &InForce<'_>) -> Result<()> {
    let timeline = &review.timeline;
    let logged = |it: &Held| Some(timeline[timeline.entry(it.entry).edit()?.place.path].to_owned());
    let paths: foldhash::HashMap<_, _> =
        held.iter().filter_map(|it| Some((logged(it)?, &it.path))).collect();
    let applying = &mut |edit: &Edit<&str>| {
        paths.get(edit.place.path).map(|path| rules.applying(path)).unwrap_or_default()
    };
    review.judge_by(applying, rules.project());
    match review.skills.problem_in_adopted(rules.project()) {
        Some(problem) => Err(hinted(problem, rulebook::FIX_IT)),
        None => Ok(()),
    }
}

/// Adds one session's part to each commit.
fn add(
    checked: &mut [Checked],
    held: &[&Held],
    review: &Review,
    commits: &[Commit],
    rules: &InForce<'_>,
) {
    let timeline = &review.timeline;
    let edits: Vec<&Held> =
        held.iter().copied().filter(|it| timeline.entry(it.entry).edit().is_some()).collect();
    for part in edits.chunk_by(|a, b| a.commit == b.commit) {
        let (checked, commit) = (&mut checked[part[0].commit], &commits[part[0].commit]);
        let mut skills: IndexSet<String> = checked.skills.drain(..).collect();
        for held in part {
            checked.edits.push((held.session, held.entry));
            checked.not_recorded.retain(|path| *path != commit.files[held.file].path);
            skills.insert(timeline.skill_over(timeline.entry(held.entry)).to_owned());
            if let Some((problem, state)) = findings::of_edit(held, review, rules) {
                checked
                    .findings
                    .push(Finding::new(held, held.entry, commits, timeline, problem, state));
            }
        }
        checked.skills = skills.into_iter().filter(|skill| !skill.is_empty()).collect();
        checked.tests = worse(checked.tests, findings::tests(part, timeline, commit, rules));
    }
    for (commit, finding) in findings::of_steps(held, review, commits, rules) {
        checked[commit].findings.push(finding);
    }
}

fn worse(a: Tests, b: Tests) -> Tests {
    let worst_first = [Tests::Fail, Tests::Stale, Tests::Unknown, Tests::Partial, Tests::Pass];
    worst_first.into_iter().find(|it| [a, b].contains(it)).unwrap_or(Tests::None)
}

impl Checked {
    fn new(commit: &Commit) -> Self {
        let paths: IndexSet<String> = commit.files.iter().map(|file| file.path.clone()).collect();
        Checked {
            hash: commit.hash.clone(),
            subject: commit.message.lines().next().unwrap_or_default().into(),
            message: commit.message.clone(),
            patch_id: commit.patch_id(),
            edits: Vec::new(),
            findings: Vec::new(),
            not_recorded: paths.into_iter().collect(),
            skills: Vec::new(),
            tests: Tests::None,
            trailers: Vec::new(),
        }
    }
}
