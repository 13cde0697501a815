//! Reads the messages of opencode 1.

use super::{Compacting, Conversation, valid};
use crate::action::Action;
use crate::event::{Millis, Source, Stop};
use crate::hosts::opencode::skills;
use crate::hosts::opencode::transcript::rows::{Info, PLAIN_PARTS, Part};
use crate::hosts::shared::transcript::{PastStep, tokens};

/// The text of the message that opencode writes for the user's own `!command`.
const USERS_COMMAND: &str = "The following tool was executed by the user";

impl Conversation<'_> {
    pub fn take_version_1<'p>(
        &mut self,
        message: &Info<'_>,
        parts: impl Iterator<Item = &'p [u8]>,
    ) {
        let is_known = |part: &Part<'_>| {
            matches!(&*part.r#type, "text" | "tool" | "compaction" | "subtask")
                || PLAIN_PARTS.contains(&&*part.r#type)
        };
        let mut read = Vec::new();
        for part in parts {
            match serde_json::from_slice(part).ok().filter(is_known) {
                Some(part) => read.push(part),
                None => self.damaged += 1,
            }
        }
        self.context.add_message(&message.id);
        match (&*message.role, valid(message.time.created)) {
            ("user", Some(at)) => self.user(message, at, &read),
            ("assistant", Some(at)) => self.assistant(message, at, &read),
            _ => self.damaged += 1,
        }
    }

    fn user(&mut self, message: &Info<'_>, at: Millis, parts: &[Part<'_>]) {
        self.has_copies |= at < self.thread.at;
        if let Some(part) = parts.iter().find(|part| &*part.r#type == "compaction") {
            let is_automatic = part.auto == Some(true);
            let (id, tail) = (message.id.to_string(), part.tail_start_id.to_string());
            self.compacting = Some(Compacting { id, tail, is_automatic });
            self.is_aside = !is_automatic;
            return;
        }
        let prompt = prompt(parts);
        let typed = prompt.as_deref().and_then(skills::typed);
        // opencode goes on with a message of its own, or else repeats the last prompt.
        let is_own = prompt.as_ref().is_none_or(|prompt| *prompt == self.last_prompt);
        if let Some(compacted) = self.resuming.take_if(|_| is_own) {
            if let Some((name, _)) = typed {
                self.context.load(&name, compacted, false);
            }
            return;
        }
        self.is_aside = parts.iter().any(|part| &*part.text == USERS_COMMAND);
        let Some(text) = &prompt else { return };
        // A prompt that was sent before the response ended is queued, and the agent goes on.
        self.stop.take_if(|(ended, stop)| at < *ended && *stop != Stop::Interrupted);
        let mut past = self.thread.at_time(at);
        past.step.turn = message.id.present().filter(|_| past.step.agent.is_none());
        self.steps.push(match typed {
            Some((name, args)) => {
                self.context.load(&name, at, false);
                let past = PastStep {
                    tokens: tokens(text),
                    ..past.with_prompt(&format!("/{name} {args}"))
                };
                past.with(Action::Skill {
                    name,
                    args: args.into(),
                    source: Source::Prompt,
                    id: None,
                })
            }
            None => past.with_prompt(text),
        });
        self.last_prompt.clone_from(text);
    }
}

/// What the user wrote in a message; `None` if opencode wrote all of it.
fn prompt(parts: &[Part<'_>]) -> Option<String> {
    let mut written = parts.iter().filter(|part| part.synthetic != Some(true)).peekable();
    written.peek()?;
    let texts = written.filter_map(|part| match &*part.r#type {
        "text" => Some(part.text.to_string()),
        "subtask" => Some(format!("/{}", &*part.command)),
        _ => None,
    });
    Some(texts.collect::<Vec<_>>().join("\n"))
}
