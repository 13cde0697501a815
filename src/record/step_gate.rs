//! Refuses a call that would break an enforced step, and sends an agent back that stops too early.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Recording;
use crate::action::{Action, Call, Intent, Reply};
use crate::commands;
use crate::event::{CommandResult, Event, Millis, Skill, Stop, Subagent, What, bare_name, now};
use crate::review::Review;
use crate::review::skill_steps::{Invoked, SkillSteps};
use crate::rules::Rules;
use crate::settings::Settings;
use crate::steps::{Checked, Decision, Doubt, Mode, Observed, Progress, Verdict};
use crate::store::Follower;
use crate::store::files::{FileStamp, stamp};
use crate::store::rulebook::Rulebook;

/// The steps are saved again once this many bytes of the log have been read since they last were.
const WORTH_SAVING: u64 = 8 * 1024;

/// How the steps stand after the part of the log that `follower` has read. It is kept between
/// hooks, so that a verdict takes no longer in a long session.
#[derive(Serialize, Deserialize)]
struct Saved {
    follower: Follower,
    progress: Progress,
    last: Millis,
    /// The files that the steps came from.
    sources: Vec<(PathBuf, FileStamp)>,
}

struct Judge<'j> {
    rules: &'j Rules,
    skills: SkillSteps,
    settings: &'j Settings,
}

pub fn check(
    recording: &mut Recording<'_>,
    rulebook: &mut Rulebook,
    action: &Action,
    reply: &mut Reply,
) {
    let rules = rulebook.project(&recording.state.cwd);
    if !rules.enforces_steps() {
        return;
    }
    let mut judge =
        Judge { rules: &rules, skills: SkillSteps::default(), settings: recording.settings };
    let attempts = attempts(recording, &rules, action);
    if attempts.is_empty() {
        return;
    }
    let progress = judge.catch_up(recording, rulebook);
    let Some((names, objections)) =
        attempts.iter().find_map(|events| judge.objections(progress.clone(), events))
    else {
        return;
    };
    if let Action::Before(call) = action {
        let file = if let Intent::Edit(edits) = &call.intent {
            edits.first().map(|edit| &*edit.path)
        } else {
            None
        };
        let denied = recording.recorder().denied(call, file, &format!("not yet: {names}"));
        recording.append(vec![denied]);
        reply.deny =
            Some(format!("skill-audit: this call is refused. {objections} Then try again."));
    } else if may_send_back(recording) {
        reply.send_back = Some(format!(
            "skill-audit: you are not done. {objections} If that cannot be done, tell the user why."
        ));
    }
}

/// Each list of events that the action would add, of which the last is the one to judge.
fn attempts(
    recording: &mut Recording<'_>,
    rules: &Rules,
    action: &Action,
) -> Vec<Vec<Event<'static>>> {
    let (has_log, step) = (recording.store.log(&recording.step.session).is_some(), recording.step);
    let mut recorder = recording.recorder();
    let call: &Call = match action {
        Action::Before(call) => call,
        Action::TurnEnd(stop) | Action::AgentStop(stop)
            if has_log && recorder.stop(*stop) == Stop::Done =>
        {
            return vec![vec![recorder.event(What::Stop(Stop::Done))]];
        }
        _ => return Vec::new(),
    };
    match &call.intent {
        Intent::Edit(edits) => {
            edits.iter().map(|edit| vec![recorder.intended_edit(call, edit)]).collect()
        }
        Intent::Shell { command, .. } => {
            let parsed = commands::Call::parse(command, &step.cwd, &rules.commands);
            let planned = parsed.planned();
            let attempt = |last: usize| {
                // What the last command depends on has passed by the time that it runs.
                let is_sure = |at: usize| at == last || planned[last].needs.contains(&at);
                let result =
                    |at| if is_sure(at) { CommandResult::Pass } else { CommandResult::Unknown };
                (0..=last)
                    .map(|at| recorder.command(None, &planned[at].ending_in(result(at)), None, 0))
                    .collect()
            };
            (0..planned.len()).map(attempt).collect()
        }
        Intent::Skill { name, .. } => vec![vec![
            recorder.event(What::Skill(Skill { name: name.clone().into(), ..Skill::default() })),
        ]],
        Intent::Agent { .. } => {
            let started = What::Subagent(Subagent {
                parent: step.agent.clone().into(),
                ..Subagent::default()
            });
            vec![vec![Event { agent: "new".into(), ..recorder.event(started) }]]
        }
        Intent::Read(_) | Intent::Harmless | Intent::Unknown => Vec::new(),
    }
}

/// Once in a turn for each agent. If that cannot be remembered, never: the agent might loop.
fn may_send_back(recording: &mut Recording<'_>) -> bool {
    let (agent, failures) =
        (recording.step.agent.clone().unwrap_or_default(), recording.failures.len());
    let mut is_first = false;
    recording.update_state(|state| is_first = state.sent_back.insert(agent));
    is_first && recording.failures.len() == failures
}

impl Judge<'_> {
    /// The steps as the whole log leaves them.
    fn catch_up(&mut self, recording: &Recording<'_>, rulebook: &Rulebook) -> Progress {
        let (store, session) = (&recording.store, &recording.step.session);
        let key = ("steps", session, rulebook.files().next(), self.settings.idle);
        let saved = store
            .recall::<Saved>(&key)
            .filter(|saved| saved.sources.iter().all(|(file, then)| stamp(file) == *then));
        let (mut saved, from) = match saved.and_then(|saved| self.read_on(saved)) {
            Some(read) => read,
            None => (self.read_whole_log(recording), 0),
        };
        if saved.follower.offset() >= from + WORTH_SAVING {
            saved.progress.forget_past();
            saved.sources.extend(self.skills.files.drain(..));
            saved.sources.sort();
            saved.sources.dedup();
            store.keep(&key, &saved);
        }
        saved.progress
    }

    /// Takes in what was appended, and returns from where. `None` if that changes earlier events.
    fn read_on(&mut self, mut saved: Saved) -> Option<(Saved, u64)> {
        let (from, mut in_order) = (saved.follower.offset(), true);
        let read = saved.follower.advance(|event| {
            in_order &= event.at >= saved.last
                && !matches!(&event.what, What::Rewind(rewind) if rewind.restored)
                && !matches!(event.what, What::Accept(_));
            saved.last = event.at;
            self.take(&mut saved.progress, event);
        });
        (read.is_ok() && in_order && saved.follower.offset() >= from).then_some((saved, from))
    }

    /// The same judgement as every view makes.
    fn read_whole_log(&mut self, recording: &Recording<'_>) -> Saved {
        let (rules, idle) = (self.rules, self.settings.idle);
        let mut review =
            Review::open(&recording.store, recording.step.session.clone(), self.settings);
        // A log that cannot be read is taken for empty, and `doctor` names it.
        let _ = review.refresh(&recording.store);
        let last = review.timeline.entries().last().map_or(0, |last| last.at);
        if let Some((follower, progress, skills)) = review.into_steps() {
            self.skills = skills;
            return Saved { follower, progress, last, sources: Vec::new() };
        }
        // Views judge no steps before the log's first prompt, stop or command. That may be this call.
        let fresh = || Saved {
            follower: Follower::new(recording.store.log_path(&recording.step.session)),
            progress: Progress::new(rules.own_steps(), idle),
            last: 0,
            sources: Vec::new(),
        };
        self.read_on(fresh()).map_or_else(fresh, |(saved, _)| saved)
    }

    fn take(&mut self, progress: &mut Progress, event: &Event<'_>) -> Vec<Decision> {
        let what = event.what.map(&mut |text| &**text);
        let about = [&*event.cwd, &event.agent, &event.turn, &event.id];
        let invoked =
            Invoked { host: &event.host, cwd: &event.cwd, at: event.at, settings: self.settings };
        let steps_of = |skill: &str, alias: &str| {
            self.rules.adopt_either(skill, alias, self.skills.of(skill, &invoked))
        };
        let seen = Observed::of(&what, event.at, about, |path| self.rules.files.kind(path));
        seen.map(|seen| progress.take(seen, steps_of).decisions).unwrap_or_default()
    }

    /// The enforced steps that stand in the way of the last event: their names, and what to do.
    fn objections(
        &mut self,
        mut progress: Progress,
        events: &[Event<'static>],
    ) -> Option<(String, String)> {
        let at = now();
        let decisions = events
            .iter()
            .map(|event| self.take(&mut progress, &Event { at, ..event.clone() }))
            .last()?;
        let steps = decisions.iter().map(|decision| progress.decided(decision));
        let (names, words): (Vec<_>, Vec<_>) = steps
            .filter_map(|step| Some((step.adopted.step.name.clone(), objection(&step)?)))
            .unzip();
        (!names.is_empty()).then(|| (names.join("; "), words.join(" ")))
    }
}

fn objection(Checked { adopted, skill, judgement }: &Checked<'_>) -> Option<String> {
    let state = match (judgement.verdict, judgement.doubt) {
        _ if adopted.mode != Mode::Enforce => return None,
        (Verdict::Broken, _) => format!("would be broken ({})", judgement.reason),
        (_, Some(Doubt::Result | Doubt::Script)) => {
            format!("cannot be shown to be kept ({})", judgement.reason)
        }
        _ => return None,
    };
    let how = match judgement.doubt {
        Some(Doubt::Result) => {
            " Run the whole suite as a command of its own, or joined with && only: no pipe, redirection, `;`, `||` or `&`."
        }
        Some(Doubt::Script) => {
            " Run the test runner itself, or ask the user to list that script under [commands] in the rules file."
        }
        _ => "",
    };
    let owner =
        skill.map_or("this project".into(), |skill| format!("the skill {}", bare_name(skill)));
    Some(format!(
        "The step \"{}\" of {owner} {state}. {}{how}",
        adopted.step.name,
        adopted.step.advice()
    ))
}
