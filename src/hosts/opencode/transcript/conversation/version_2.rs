//! Reads the messages of opencode 2. A response is read as one of opencode 1 is.

use serde::Deserialize;

use super::{Conversation, valid};
use crate::action::Action;
use crate::event::{Millis, Stop};
use crate::hosts::opencode::results::{self, Ended};
use crate::hosts::opencode::skills;
use crate::hosts::opencode::transcript::messages::Message;
use crate::hosts::opencode::transcript::rows::{Info, Part};
use crate::hosts::shared::json::or_default;
use crate::hosts::shared::transcript::{PastStep, tokens};
use crate::text::Text;

/// How many characters of a call's output a compaction keeps in its tail.
const KEPT_OF_OUTPUT: usize = 1250;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Metadata<'a> {
    /// Of a compaction: the first message of its tail.
    #[serde(rename = "keepID")]
    tail: Text<'a>,
    /// Of a message that opencode wrote: what it tells of.
    source: Text<'a>,
}

impl Conversation<'_> {
    /// `None` stands for a message that does not parse.
    pub fn take_version_2(&mut self, message: Option<Message<'_>>) {
        self.kept_of_output = KEPT_OF_OUTPUT;
        let read = message.and_then(|message| self.read(message));
        self.damaged += usize::from(read.is_none());
    }

    fn read(&mut self, message: Message<'_>) -> Option<()> {
        let at = valid(message.time.created)?;
        let Metadata { tail, source } = or_default(message.metadata);
        self.has_copies |= at < self.thread.at;
        self.context.add_message(&message.id);
        match &*message.r#type {
            "user" => self.prompt(&message, at),
            "assistant" => {
                let Message { id, time, finish, error, content, .. } = message;
                let parts = Vec::from_iter(content.into_iter().map(Part::from));
                let is_known =
                    |it: &&Part<'_>| matches!(&*it.r#type, "text" | "tool" | "reasoning");
                self.damaged += parts.len() - parts.iter().filter(is_known).count();
                self.is_aside = false;
                self.assistant(&Info { id, time, finish, error, ..Info::default() }, at, &parts);
                // opencode may try again after an error. The end of the turn tells.
                self.stop.take_if(|(_, stop)| *stop == Stop::Interrupted);
            }
            "idle" => {
                let stop =
                    if &*message.outcome == "succeeded" { Stop::Done } else { Stop::Interrupted };
                // It is also idle after a compaction that the user asked for.
                self.stop = self.stop.or((!self.is_aside).then_some((at, stop)));
                self.end_turn();
                self.is_aside = true;
            }
            "synthetic" if matches!(&*source, "shell" | "subagent") => {
                // If this came while the model answered, the agent did not stop.
                self.stop = None;
                self.background_ended(&message, at);
            }
            "compaction" if &*message.status == "completed" => {
                self.context.compact(&message.id, &tail, at)
            }
            "skill" => self.mention(
                self.thread.at_time(at),
                &message.name,
                "",
                &or_default::<Text>(message.text),
            ),
            "location-switched" => self.thread.step.cwd = (&*message.location?.directory).into(),
            "synthetic" | "compaction" | "system" | "shell" | "agent-switched"
            | "model-switched" => {}
            _ => return None,
        }
        Some(())
    }

    fn prompt(&mut self, message: &Message<'_>, at: Millis) {
        // A turn that ended has a message which says so. This prompt was queued.
        (self.stop, self.is_aside) = (None, false);
        let (text, mut past) = (or_default::<Text>(message.text), self.thread.at_time(at));
        past.step.turn = message.id.present().filter(|_| past.step.agent.is_none());
        self.steps.push(past.clone().with_prompt(&text));
        for skill in &message.skills {
            self.mention(past.clone(), &skill.name, &text, &skill.text);
        }
    }

    fn mention(&mut self, past: PastStep, name: &str, prompt: &str, body: &str) {
        self.context.load(name, past.at, false);
        let past = PastStep { tokens: tokens(body), ..past };
        self.steps.push(past.with(skills::mentioned(name, prompt)));
    }

    fn background_ended(
        &mut self,
        &Message { text: output, metadata, .. }: &Message<'_>,
        at: Millis,
    ) {
        let running = results::shell_id(metadata).and_then(|id| self.background.remove(&id));
        let Some((call, started)) = running else { return };
        let ended = Ended { completed: true, output, metadata, duration_ms: None };
        let result: Option<Action> = results::of(&call, &ended, &started.step.cwd);
        self.steps.extend(result.map(|result| started.at_time(at).with(result)));
    }
}
