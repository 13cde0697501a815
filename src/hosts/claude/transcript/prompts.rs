//! The rows in the user's name: prompts, typed skills, and the text of each skill.

use foldhash::HashSet;

use super::super::payload;
use super::reader::Reader;
use super::row::{Attachment, Origin, Row, Typed, skill_folder, typed_command};
use crate::action::{Action, Intent};
use crate::event::{Millis, Source};
use crate::hosts::shared::transcript::{PastStep, tokens};

#[derive(Default)]
pub struct Prompts {
    /// The id of the current turn.
    turn: Option<String>,
    /// The current prompt, if it was a plain `/name` without the host's markup.
    plain_command: Option<Typed>,
    /// A typed command that is marked up like a built-in one. It is a skill if a skill's text
    /// follows.
    maybe_skill: Option<PastStep>,
    /// The index in `steps` of the skill whose text may be the next row.
    awaiting_body: Option<usize>,
    /// The id and time of each row so far. A resumed session may repeat them under another turn.
    seen: HashSet<(String, Millis)>,
}

impl Prompts {
    /// Notes a skill call that is about to become this step. Returns whether the user asked for
    /// it by typing `/name`.
    pub fn skill_called(&mut self, name: &str, step: usize) -> bool {
        self.awaiting_body = Some(step);
        self.plain_command.take_if(|typed| typed.names(name)).is_some()
    }
}

/// The name of the skill that a step loads.
pub fn skill_in(past: &PastStep) -> Option<&str> {
    past.step.actions.iter().find_map(|action| match action {
        Action::Skill { name, .. } => Some(&**name),
        Action::After(call, _) => match &call.intent {
            Intent::Skill { name, .. } => Some(name),
            _ => None,
        },
        _ => None,
    })
}

impl Reader<'_> {
    pub fn take_user_row(&mut self, row: &Row<'_>, here: PastStep) {
        let prompts = &mut self.prompts;
        let (maybe_skill, awaiting_body) =
            (prompts.maybe_skill.take(), prompts.awaiting_body.take());
        if row.uuid.present().is_some_and(|uuid| !prompts.seen.insert((uuid, here.at))) {
            return;
        }
        self.follow_parent(row, here.at);
        if row.is_meta == Some(true) {
            return self.take_skill_text(row, here, maybe_skill, awaiting_body);
        }
        let typed: Vec<_> = row.typed().collect();
        let text = typed.join(" ");
        self.take_notices(&text, here.at);
        if (!typed.is_empty() || row.blocks().is_empty())
            && here.step.agent.is_none()
            && row.is_compact_summary != Some(true)
            && Origin::is_human(row.origin.as_ref())
            && payload::is_human(&text)
        {
            self.take_prompt(row, text.trim(), here);
        }
    }

    fn take_skill_text(
        &mut self,
        row: &Row<'_>,
        here: PastStep,
        maybe_skill: Option<PastStep>,
        awaiting_body: Option<usize>,
    ) {
        let Some(mut body) = row.typed().next() else { return };
        let mut loaded = Some(self.steps.len());
        if let Some((name, agent)) = row.preloaded().zip(here.step.agent.clone()) {
            body = row.typed().nth(1).unwrap_or_default();
            self.steps.push(here.with(payload::preload(name, &agent)));
        } else if let Some(command) = maybe_skill.filter(|_| skill_folder(body).is_some()) {
            self.begin_turn(row, &command);
            loaded = Some(self.steps.len());
            self.steps.push(command);
        } else {
            loaded = awaiting_body;
        }
        if let Some(skill) = loaded.and_then(|index| self.steps.get_mut(index)) {
            skill.tokens = tokens(body);
            if let Some(name) = skill_in(skill).map(str::to_owned) {
                self.note_skill_text(row.uuid.to_string(), name);
            }
        }
    }

    fn take_prompt(&mut self, row: &Row<'_>, text: &str, mut here: PastStep) {
        here.row = row.uuid.present();
        // Older versions give a prompt no id of its own.
        let turn = here.step.turn.take().or_else(|| row.uuid.present());
        here.step.turn = turn.or_else(|| Some(format!("{}@{}", here.step.session, here.at)));
        let skill =
            |Typed { name, args }| Action::Skill { name, args, source: Source::Prompt, id: None };
        let Some(command) = typed_command(text) else {
            self.begin_turn(row, &here);
            self.prompts.plain_command = Typed::plain(text);
            if let Some(typed) = Typed::plain(text) {
                self.forks.typed(here.clone().with(skill(typed)));
            }
            return self.steps.push(here.with_prompt(text));
        };
        if row.stacked_expansion != Some(true) {
            here =
                here.with_prompt(&row.stacked_original_input.present().unwrap_or(command.text()));
        }
        if text.starts_with("<command-message>") {
            self.begin_turn(row, &here);
            self.prompts.awaiting_body = Some(self.steps.len());
            self.steps.push(here.with(skill(command)));
        } else {
            self.prompts.maybe_skill = Some(here.with(skill(command)));
        }
    }

    /// Ends what the last turn left open.
    fn begin_turn(&mut self, row: &Row<'_>, here: &PastStep) {
        self.end_skill_calls();
        self.commands.begin_turn();
        (self.prompts.plain_command, self.prompts.awaiting_body) = (None, None);
        self.is_working = true;
        if self.prompts.turn != here.step.turn {
            self.prompts.turn.clone_from(&here.step.turn);
            self.rewinds.begin_turn(row, here, self.steps.len());
            self.copies.begin_turn(here, self.steps.len());
        }
    }

    /// A prompt that was typed while the agent worked. As in the hooks, it has the id of the turn
    /// that it joins.
    pub fn take_queued(&mut self, queued: &Attachment<'_>, mut here: PastStep) {
        let text = queued.typed().join(" ");
        self.take_notices(&text, here.at);
        if matches!(&*queued.command_mode, "prompt" | "")
            && here.step.agent.is_none()
            && Origin::is_human(queued.origin.as_ref())
            && payload::is_human(&text)
        {
            here.step.turn.clone_from(&self.prompts.turn);
            self.steps.push(here.with_prompt(&text));
        }
    }
}
