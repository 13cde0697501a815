//! What the verdicts on a session mean for the commits that hold its edits.

use super::belonging::Held;
use super::diff::Commit;
use super::in_force::InForce;
use crate::event::{CommandKind, CommandResult, Seen, What};
use crate::render::present::caveat;
use crate::review::Review;
use crate::rules::{Breach, Testing, Tests, all_of};
use crate::steps::{JudgedStep, Verdict};
use crate::timeline::{Entry, Timeline};

/// A rule or an adopted step that was not kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The index of the session in the report, and of the entry in that.
    pub session: usize,
    pub entry: u32,
    /// The file's path in the commit.
    pub file: String,
    /// The start of the prompt that led to it; empty if that was not kept.
    pub prompt: String,
    /// What is wrong, such as `needs tdd`. It holds no prompt text.
    pub problem: String,
    pub state: State,
    /// `None` for a rule.
    pub step: Option<JudgedStep>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Broken,
    Unknown,
    Accepted { by: String, reason: String },
}

impl Finding {
    pub(super) fn new(
        held: &Held,
        entry: u32,
        commits: &[Commit],
        timeline: &Timeline,
        mut problem: String,
        mut state: State,
    ) -> Self {
        if held.may_be_discarded && state == State::Broken {
            problem += ", unless that shell edit was discarded";
            state = State::Unknown;
        }
        Finding {
            session: held.session,
            entry,
            file: commits[held.commit]
                .files
                .get(held.file)
                .map(|file| file.path.clone())
                .unwrap_or_default(),
            prompt: timeline[timeline.turn(timeline.entry(entry).turn).prompt].into(),
            problem,
            step: None,
            state: accepted(timeline, entry).unwrap_or(state),
        }
    }
}

fn accepted(timeline: &Timeline, entry: u32) -> Option<State> {
    let it = timeline.acceptance(entry)?;
    Some(State::Accepted { by: timeline[it.by].into(), reason: timeline[it.reason].into() })
}

/// What the rules say of an edit, unless it keeps them.
pub fn of_edit(held: &Held, review: &Review, rules: &InForce<'_>) -> Option<(String, State)> {
    let Review { timeline, verdicts, .. } = review;
    let entry = timeline.entry(held.entry);
    let edit = entry.edit()?;
    if rules.wants_any_skill {
        return entry.outside.then(|| ("no skill".into(), State::Broken));
    }
    if entry.undone || edit.seen == Seen::Possible {
        let is_covered = rules
            .applying(&held.path)
            .iter()
            .any(|rule| rules.has_rule(held.commit, rule, &held.path));
        let why = caveat(timeline, entry, edit).filter(|_| is_covered)?;
        return Some((format!("possible edit, {why}"), State::Unknown));
    }
    let breaches = verdicts.broken_by(held.entry).iter().chain(verdicts.accepted_by(held.entry));
    let counting = breaches.filter(|it| rules.has_rule(held.commit, &it.rule, &held.path));
    let wanted = all_of(counting.map(Breach::wanted));
    (!wanted.is_empty()).then(|| (format!("needs {wanted}"), State::Broken))
}

/// The adopted steps that a session did not keep, each with its commit. `held` is the session's.
pub fn of_steps(
    held: &[&Held],
    review: &Review,
    commits: &[Commit],
    rules: &InForce<'_>,
) -> Vec<(usize, Finding)> {
    let (timeline, mut found) = (&review.timeline, Vec::new());
    let steps = review.verdicts.evidence().into_iter();
    for (index, step) in steps.flat_map(|it| it.broken().chain(it.accepted()).chain(it.unknown())) {
        let (word, state) = match step.judgement.verdict {
            Verdict::Unknown => ("unknown", State::Unknown),
            // A step stays accepted at later stops and commits, until the next edit.
            Verdict::Accepted => (
                "broken",
                (0..=index).rev().find_map(|it| accepted(timeline, it)).unwrap_or(State::Broken),
            ),
            Verdict::Broken | Verdict::Kept | Verdict::Pending => ("broken", State::Broken),
        };
        let of = step.skill.map(|skill| format!(" of {skill}")).unwrap_or_default();
        let mut problem = format!("step \"{}\"{of} is {word}", step.adopted.step.name);
        if step.judgement.verdict != Verdict::Accepted {
            problem += &format!(": {}", step.judgement.reason);
        }
        let last_of = |is_wanted: fn(&Held) -> bool| {
            let is_held = |entry: &u32| held.iter().any(|it| it.entry == *entry && is_wanted(it));
            work_before(timeline, index).find(is_held)
        };
        let last = last_of(|it| !it.may_be_discarded).or_else(|| last_of(|_| true));
        for held in
            held.iter().filter(|it| Some(it.entry) == last && rules.has_step(it.commit, &step))
        {
            let finding =
                Finding::new(held, index, commits, timeline, problem.clone(), state.clone());
            let mut step = JudgedStep::of(step.clone());
            if finding.state == State::Unknown {
                step.verdict = Verdict::Unknown;
            }
            found.push((held.commit, Finding { step: Some(step), ..finding }));
        }
    }
    found
}

/// The entries whose commit answers for a step that was judged at `index`, latest first. An edit
/// answers for itself. For a command or a stop, it is the work before it: back to the start of the
/// last turn with an edit, or to the commit before that edit.
fn work_before(timeline: &Timeline, index: u32) -> impl Iterator<Item = u32> {
    let is_edit = timeline.entry(index).edit().is_some();
    let mut turn = None;
    let is_commit = |entry: &Entry| {
        entry
            .what
            .command()
            .is_some_and(|it| it.kind == CommandKind::Commit && it.result != CommandResult::Fail)
    };
    (0..=index).rev().take(if is_edit { 1 } else { usize::MAX }).take_while(move |&before| {
        let entry = timeline.entry(before);
        let is_over = turn.is_some_and(|turn| {
            is_commit(entry) || (entry.what == What::Prompt && entry.turn == turn)
        });
        turn = turn.or(entry.edit().map(|_| entry.turn));
        !is_over
    })
}

/// Whether a session had tested its part of a commit by the time of that commit.
pub fn tests(held: &[&Held], timeline: &Timeline, commit: &Commit, rules: &InForce<'_>) -> Tests {
    if !timeline.has_turns() {
        return Tests::Unknown;
    }
    let last = held.iter().map(|it| timeline.entry(it.entry).at).max().unwrap_or_default();
    let (made, mut testing) = (commit.made_after(last).unwrap_or(last), Testing::default());
    for (index, entry) in (0..).zip(timeline.entries()) {
        // In `cargo test && git commit`, the run is logged after the commit.
        if entry.what.command().map_or(entry.at, |command| command.began(entry.at)) <= made {
            let edit = held.iter().find(|it| it.entry == index);
            testing.take(timeline, index, edit.map(|it| rules.project().files.kind(&it.path)));
        }
    }
    testing.status()
}
