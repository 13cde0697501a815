//! The session that a hand-off was started from, of which its agent is a subagent.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::opencode;
use crate::action::{Action, Call, Intent, Process, Step};
use crate::changes::{Changed, Findings};
use crate::event::{SessionId, Stop};
use crate::hosts;
use crate::record::Recording;
use crate::record::shell::calls::{CallKind, Calls};
use crate::record::shell::{self, Observer};
use crate::settings::Settings;
use crate::store::Store;

/// In opencode's environment: the hand-off's id, and after a space the calling session's.
pub const VARIABLE: &str = "SKILL_AUDIT_HANDOFF";

fn inherited(settings: &Settings) -> Option<(&str, SessionId)> {
    let (agent, session) = settings.var(VARIABLE)?.split_once(' ')?;
    Some((agent, session.to_owned().try_into().ok()?))
}

/// Makes a step of a handed-off agent one of a subagent of the calling session.
pub fn adopt(step: &mut Step, settings: &Settings) {
    if step.host != opencode::HOST {
        return;
    }
    let Some((agent, session)) = inherited(settings) else { return };
    let is_own_subagent = step.agent.is_some();
    // Some providers number their calls from 1 in every run.
    let keep = |id: &mut Option<String>| {
        *id = id.as_ref().map(|id| format!("{agent}:{id}"));
        true
    };
    step.actions.retain_mut(|action| match action {
        Action::Before(call) | Action::After(call, _) => keep(&mut call.id),
        Action::Skill { id, .. } | Action::Viewed(id, _) => keep(id),
        Action::Finished(finished) => keep(&mut finished.id),
        Action::OpenCallsRefused => true,
        Action::TurnEnd(_) => !is_own_subagent,
        Action::SessionStart
        | Action::SessionEnd
        | Action::Prompt { .. }
        | Action::Compacted(_)
        | Action::Rewound(_)
        | Action::Forked(_)
        | Action::Answered(_)
        | Action::Titled(_)
        | Action::Ran(_)
        | Action::Signal(_)
        | Action::AgentStart(_)
        | Action::AgentStop(_) => false,
    });
    (step.session, step.agent, step.turn) = (session, Some(agent.to_owned()), None);
}

pub struct Caller<'c> {
    step: Step,
    settings: &'c Settings,
    /// Its files are inferred, like a shell command's.
    call: Call,
    /// Held while we run. If the session's hooks can take this lock, they know that we were killed.
    lock: Option<File>,
    /// What could not be recorded.
    pub failures: Vec<anyhow::Error>,
}

impl<'c> Caller<'c> {
    /// `None` unless this process runs inside a session that is being recorded.
    pub fn find(id: &str, dir: &Path, settings: &'c Settings) -> Option<Self> {
        let sessions = [inherited(settings).map(|(_, id)| id), hosts::enclosing_session(settings)];
        let store = Store::new(&settings.dir);
        let step = Step {
            host: opencode::HOST,
            session: sessions.into_iter().flatten().find(|session| store.knows(session))?,
            agent: Some(id.to_owned()),
            cwd: dir.to_owned(),
            start_dir: None,
            turn: None,
            transcript: None,
            process: Process::default(),
            actions: Vec::new(),
        };
        let call = Call {
            id: Some(id.to_owned()),
            tool: opencode::SHELL_TOOL.into(),
            intent: Intent::Unknown,
        };
        Some(Caller { step, settings, call, lock: None, failures: Vec::new() })
    }

    pub fn session(&self) -> &SessionId {
        &self.step.session
    }

    pub fn start_dir(&mut self) -> PathBuf {
        self.observe(|observer, _| observer.recording.state.cwd.clone().into())
    }

    fn observe<T>(&mut self, work: impl FnOnce(&mut Observer<'_, '_>, &Call) -> T) -> T {
        let mut recording = Recording::begin(&mut self.step, self.settings);
        let mut observer =
            Observer { calls: Calls::of(&recording.store), recording: &mut recording };
        let done = work(&mut observer, &self.call);
        self.failures.append(&mut recording.failures);
        done
    }

    /// Opens the hand-off's block.
    pub fn start(&mut self, model: &str) {
        let agent = self.step.agent.clone();
        self.lock = self.observe(|observer, call| {
            observer.recording.update_state(|state| {
                state.agents.extend(agent.map(|agent| (agent, state.turn.clone())));
            });
            let key = observer.key("", CallKind::Handoff);
            observer.open(key, observer.opened(call));
            let held = observer.calls.hold(key, model).context("cannot lock the hand-off's file");
            observer.recording.note(held)
        });
        self.announce(model, "running", None, "");
    }

    /// Records the files that opencode's plugin has not, and returns all that are this run's.
    pub fn record(&mut self, mut findings: Findings) -> Vec<Changed> {
        self.observe(|observer, call| {
            let key = observer.key("", CallKind::Handoff);
            let others = observer.calls.read(key).unwrap_or_default().edited_by_others;
            findings.files.retain(|file| others.get(&file.path) != Some(&file.stamp));
            let files = findings.files.clone();
            let gaps = observer.record_handoff_changes(key, findings);
            observer.note_gaps(&observer.opened(call), &gaps);
            files
        })
    }

    /// Records the changes of the calls that opencode started and never reported as ended.
    pub fn stop_agent(&mut self) {
        self.step.actions.push(Action::TurnEnd(Stop::Done));
        self.observe(|observer, _| shell::observe(observer.recording));
        self.step.actions.clear();
    }

    /// Closes the hand-off's block.
    pub fn end(&mut self, model: &str, outcome: &str, cost: f64, reason: &str) {
        self.announce(model, outcome, Some(cost), reason);
        self.step.actions.push(Action::AgentStop(Stop::Done));
        self.observe(|observer, _| {
            shell::observe(observer.recording);
            observer.calls.close(observer.key("", CallKind::Handoff));
        });
    }

    fn announce(&mut self, model: &str, outcome: &str, cost: Option<f64>, reason: &str) {
        self.observe(|observer, call| {
            observer.note_handoff(&observer.opened(call), model, outcome, cost, reason);
        });
    }
}
