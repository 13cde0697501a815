//! The events for what a shell call ran, and for the documents that an agent read.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Recording;
use super::memory::{LONGEST_TRIGGER, Recorder};
use crate::action::{Action, Finished, Ran, Step};
use crate::commands::{self, CommandPatterns, Ending};
use crate::event::{Command, CommandKind, Event, Millis, What, now};
use crate::mask::masked;
use crate::settings::expand_tilde;
use crate::store::rulebook::Rulebook;
use crate::text::Text;

/// A call with more commands than this has only its first few of kind `other` recorded.
const MOST_OTHERS: usize = 8;
const MOST_PARSED: usize = 128;

/// The command texts that have been parsed, by directory. An agent runs its tests again and again.
type Parsed = HashMap<(String, PathBuf), commands::Call>;

/// Turns each finished command of a session's steps into what it ran, and drops its text and output.
///
/// The `[commands]` of the project that the session started in count, wherever the agent has gone
/// since. `start` is that directory, or empty if the first of these steps is the session's first.
pub fn decide<'s>(
    steps: impl IntoIterator<Item = &'s mut Step>,
    start: &str,
    rulebook: impl Fn() -> Rulebook,
) {
    let (mut start, mut rules, mut parsed) = (Cow::from(start), None, Parsed::default());
    for step in steps {
        if start.is_empty() {
            start = step.started_in().to_string_lossy().into_owned().into();
        }
        if step.actions.iter().any(|action| matches!(action, Action::Finished(_))) {
            let rules = rules.get_or_insert_with(|| rulebook().project(&start));
            decide_step(step, &rules.commands, &mut parsed);
        }
    }
}

fn decide_step(step: &mut Step, patterns: &CommandPatterns, parsed: &mut Parsed) {
    for action in &mut step.actions {
        if let Action::Finished(finished) = action {
            let Finished { id, command, exit, output, cut, duration_ms } = &mut **finished;
            if parsed.len() == MOST_PARSED {
                parsed.clear();
            }
            let call = parsed
                .entry((std::mem::take(command), step.cwd.clone()))
                .or_insert_with_key(|(text, dir)| commands::Call::parse(text, dir, patterns));
            let (mut commands, mut others) =
                (call.ran(&Ending { exit: *exit, output, cut: *cut }), 0);
            commands.retain(|command| {
                others += usize::from(command.kind == CommandKind::Other);
                command.kind != CommandKind::Other || others <= MOST_OTHERS
            });
            *action = Action::Ran(Ran { id: id.take(), commands, duration_ms: *duration_ms });
        }
    }
}

/// Appends the step's commands to the log, and has `record_changes` append what they changed.
///
/// The changes count as made first, so that `cargo fmt && cargo test` leaves nothing untested. But
/// where only git ran, its hooks made them, after the commit had begun.
pub fn record_around(recording: &mut Recording<'_>, record_changes: fn(&mut Recording<'_>)) {
    let ran = recording
        .step
        .actions
        .iter()
        .filter_map(|action| if let Action::Ran(ran) = action { Some(ran) } else { None });
    let only_git = ran
        .flat_map(|ran| &ran.commands)
        .all(|command| ["git add", "git commit", "git push"].contains(&&*command.label));
    if !only_git {
        record_changes(recording);
    }
    let known = recording.state.turn_of(recording.step.agent.as_deref()).logged;
    let events = recording.recorder().take_commands(now());
    if !known && events.iter().any(|event| !event.trigger.is_empty()) {
        let agent = recording.step.agent.clone();
        recording.update_state(|state| drop(state.unlogged_trigger(agent.as_deref())));
    }
    recording.append(events);
    if only_git {
        record_changes(recording);
    }
}

impl Recorder<'_> {
    /// The events of the commands that the step ran.
    pub fn take_commands(&mut self, at: Millis) -> Vec<Event<'static>> {
        let mut events = Vec::new();
        for action in &self.step.actions {
            let Action::Ran(Ran { id, commands, duration_ms }) = action else { continue };
            for (nth, command) in (0..).zip(commands) {
                let agent = self.step.agent.as_deref();
                let trigger = (command.kind != CommandKind::Other)
                    .then(|| self.state.unlogged_trigger(agent))
                    .flatten();
                events.push(Event {
                    at,
                    trigger: trigger.into(),
                    ..self.command(id.clone(), command, *duration_ms, nth)
                });
            }
        }
        events
    }

    pub fn command(
        &mut self,
        id: Option<String>,
        ran: &commands::Ran,
        duration_ms: Option<u64>,
        nth: u16,
    ) -> Event<'static> {
        let commands::Ran { kind, result, partial, passed, failed, .. } = *ran;
        let subject = ran
            .commit
            .as_ref()
            .filter(|_| self.settings.prompts)
            .map(|it| masked(&it.subject, LONGEST_TRIGGER));
        let (label, commit) =
            (ran.label.clone().into(), ran.commit.as_ref().map(|it| it.hash.clone()).into());
        let duration_ms = duration_ms.and_then(|ms| ms.try_into().ok());
        let dir = expand_tilde(ran.dir.as_ref().unwrap_or(&self.step.cwd), &self.settings.home);
        let folder = self.places.of_dir(&dir);
        // A folder such as /tmp/work may hold a build of this project, or something else entirely.
        let (dir, start) = (&folder.project.root, Path::new(&self.state.cwd));
        let is_related = dir.starts_with(start) || start.starts_with(dir);
        let elsewhere = kind == CommandKind::Test && !is_related && !folder.project.is_repository();
        self.in_folder(id, Text::default(), &folder, |place| {
            let subject = subject.into();
            What::Command(Box::new(Command {
                kind,
                label,
                result,
                partial,
                elsewhere,
                passed,
                failed,
                duration_ms,
                commit,
                subject,
                nth,
                place,
            }))
        })
    }

    /// Only reads of Markdown files and of files in a skill's folder are recorded.
    pub(super) fn read(&mut self, id: Option<String>, file: &Path) -> Option<Event<'static>> {
        let file = self.step.cwd.join(file);
        let is_markdown = file.extension().is_some_and(|it| {
            ["md", "mdx", "markdown"].iter().any(|md| it.eq_ignore_ascii_case(md))
        });
        let is_skills =
            || file.ancestors().skip(1).take(3).any(|folder| folder.join("SKILL.md").is_file());
        (is_markdown
            || (file.iter().any(|folder| folder == "skills") && is_skills() && !file.is_dir()))
        .then(|| {
            let (path, folder) = self.places.of_file(&file);
            self.in_folder(id, path.as_path().into(), &folder, What::Read)
        })
    }
}
