//! Claude Code's transcripts: a file for each session, and one for each subagent.

mod row;

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashSet;
use serde::Deserialize;
use serde_json::value::RawValue;

pub use row::typed_command;
use row::{Block, Row, Typed};

use super::{HOST, home, payload, tools};
use crate::action::{Action, Call, Intent, Outcome, Started};
use crate::event::{Change, Millis, Source};
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::{
    Confidence, Format, PastStep, Skipped, has_key, stem, time, tokens,
};
use crate::settings::{Settings, expand_tilde};
use crate::text::Text;

pub static FORMAT: Format = Format {
    folders,
    enters: |folder| folder != "tool-results",
    has_name: |name| name.ends_with(".jsonl"),
    detect: |_, head| {
        let fits = has_key(head, "type") || has_key(head, "parentUuid") || head.is_empty();
        fits.then_some(Confidence::Possible)
    },
    session_of,
    subagent_folder: |path| Some(path.with_extension("").join("subagents")),
    read: |files, settings, reading| {
        let mut forks = Forks::default();
        reading.each(files, |path, steps| read(path, settings, &mut forks, steps));
        reading.steps.extend(forks.typed());
    },
    ..Format::DEFAULT
};

fn folders(settings: &Settings, problems: &mut Vec<Skipped>) -> Vec<PathBuf> {
    let chosen = settings.path_var("CC_PROJECTS_DIR");
    if let Some(missing) = chosen.as_ref().filter(|dir| !dir.exists()) {
        problems.push((missing.clone(), "CC_PROJECTS_DIR names no folder".into()));
    }
    vec![chosen.unwrap_or_else(|| home(settings).join("projects"))]
}

/// The path is `<session>.jsonl`, or `<session>/subagents/agent-<id>.jsonl`.
fn session_of(path: &Path) -> &str {
    let agents = path.ancestors().take(4).find(|dir| dir.ends_with("subagents"));
    stem(agents.and_then(Path::parent).unwrap_or(path))
}

/// The beginnings of texts that the host adds to user rows. The user did not type these.
const NOT_TYPED: [&str; 5] =
    ["<local-command-", "<bash-", "<system-reminder>", "<ide_", "[Request interrupted by user"];
const SKILL_BODY: &str = "Base directory for this skill:";
/// Calls that never got a result are forgotten, oldest first, beyond this many.
const MOST_OPEN: usize = 256;

/// Finds typed skills that ran in a fork, which is a subagent of their own. Such a prompt is stored
/// as plain `/name`, just like a name that the host did not know. It was a skill only if, in
/// another file, a subagent of the same turn starts with a skill's body.
#[derive(Default)]
struct Forks {
    candidates: Vec<PastStep>,
    forked_turns: Vec<String>,
}

impl Forks {
    fn typed(self) -> impl Iterator<Item = PastStep> {
        let Forks { candidates, forked_turns } = self;
        (candidates.into_iter())
            .filter(move |past| past.step.turn.as_ref().is_some_and(|t| forked_turns.contains(t)))
    }
}

struct Reader<'r> {
    home: &'r Path,
    steps: &'r mut Vec<PastStep>,
    forks: &'r mut Forks,
    /// The session and subagent that the path names, for rows that name none.
    session: &'r str,
    agent: Option<&'r str>,
    /// The subagent of the last row.
    last_agent: Option<String>,
    /// Calls that wait for their result.
    open: Vec<(Call, PastStep)>,
    /// The current prompt, if it was a plain `/name` without the host's markup.
    plain_command: Option<Typed>,
    /// Whether that prompt is the last of `forks.candidates`.
    may_have_forked: bool,
    /// A typed command that is marked up like a built-in one. It is a skill if a skill's body
    /// follows.
    maybe_skill: Option<PastStep>,
    /// The index in `steps` of the skill whose body may be the next row, which gives its token
    /// count.
    awaiting_body: Option<usize>,
    /// The id and time of each prompt so far. A resumed session may repeat them under another turn.
    seen_prompts: HashSet<(String, Millis)>,
}

fn read(
    path: &Path,
    settings: &Settings,
    forks: &mut Forks,
    steps: &mut Vec<PastStep>,
) -> Result<usize> {
    let mut reader = Reader {
        home: &settings.home,
        steps,
        forks,
        session: session_of(path),
        agent: stem(path).strip_prefix("agent-"),
        last_agent: None,
        open: Vec::new(),
        plain_command: None,
        may_have_forked: false,
        maybe_skill: None,
        awaiting_body: None,
        seen_prompts: HashSet::default(),
    };
    let mut stripped = Vec::new();
    let damaged = lines::each(path, |row| {
        let open = reader.open.iter().filter_map(|(call, _)| call.id.as_deref());
        if !row::is_relevant(row, open) {
            return true;
        }
        row::strip_file_content(row, &mut stripped);
        reader.take(&lines::text(&stripped)).is_some()
    })?;
    // These have not succeeded so far; a later scan may find that they did.
    for (call, past) in std::mem::take(&mut reader.open) {
        reader.finish(call, past, false);
    }
    Ok(damaged)
}

impl<'r> Reader<'r> {
    /// `None` for a damaged row.
    fn take(&mut self, text: &str) -> Option<()> {
        #[derive(Deserialize)]
        struct Other {
            r#type: String,
        }
        let is_message = |kind: &str| matches!(kind, "user" | "assistant");
        let Ok(row) = serde_json::from_str::<Row>(text) else {
            return (!is_message(&serde_json::from_str::<Other>(text).ok()?.r#type)).then_some(());
        };
        if !is_message(&row.r#type) {
            return Some(());
        }
        let (blocks, at) = (row.blocks(), time(&row.timestamp)?);
        if blocks.iter().any(|block| !block.tool_use_id.is_empty()) {
            // The row has one set of details, so they are usable only if it has one result.
            let details = row.tool_use_result.filter(|_| blocks.len() == 1);
            blocks.iter().for_each(|block| self.take_result(block, details, at));
            return Some(());
        }
        if self.agent_of(&row) != self.last_agent.as_deref() {
            self.last_agent = self.agent_of(&row).map(Into::into);
            if self.last_agent.is_some() {
                let forked = row.prompt_id.present().filter(|_| row.is_meta == Some(true));
                self.forks.forked_turns.extend(forked);
                self.steps
                    .push(self.step_of(&row, at).with(Action::AgentStart(Started::default())));
            }
        }
        if &*row.r#type == "assistant" {
            blocks.iter().for_each(|block| self.take_call(block, self.step_of(&row, at)));
        } else {
            self.take_user_row(&row, blocks, self.step_of(&row, at));
        }
        Some(())
    }

    fn agent_of<'a>(&self, row: &'a Row<'_>) -> Option<&'a str>
    where
        'r: 'a,
    {
        let subagent = self.agent.or((row.is_sidechain == Some(true)).then_some("sidechain"))?;
        Some(if row.agent_id.is_empty() { subagent } else { &row.agent_id })
    }

    fn step_of(&self, row: &Row<'_>, at: Millis) -> PastStep {
        let session = if row.session_id.is_empty() { self.session } else { &row.session_id };
        let mut past = PastStep::new(HOST, session, &row.cwd, at);
        past.step.agent = self.agent_of(row).map(Into::into);
        past.step.turn = row.turn_prompt_id.present().or_else(|| row.prompt_id.present());
        past.branch = row.git_branch.present().filter(|branch| branch != "HEAD");
        past
    }

    fn take_call(&mut self, block: &Block<'_>, here: PastStep) {
        if &*block.r#type != "tool_use" || !row::is_recorded(block.name.as_bytes()) {
            return;
        }
        // The host refuses an input that is not valid.
        let Ok(mut call) = tools::call(&block.name, block.id.present(), block.input) else {
            return;
        };
        if let Intent::Edit(edits) = &mut call.intent {
            for edit in edits {
                edit.path = expand_tilde(&edit.path, self.home);
            }
        }
        // The main agent has answered the prompt itself, so the prompt did not start a fork.
        self.forks.candidates.pop_if(|_| std::mem::take(&mut self.may_have_forked));
        if self.open.len() == MOST_OPEN {
            self.open.remove(0);
        }
        self.open.push((call, here));
    }

    fn take_result(&mut self, block: &Block<'_>, details: Option<&RawValue>, at: Millis) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase", bound = "'de: 'a")]
        struct Forked<'a> {
            agent_id: Text<'a>,
        }
        let is_it = |(call, _): &(Call, PastStep)| call.id.as_deref() == Some(&block.tool_use_id);
        let Some(index) = self.open.iter().position(is_it) else { return };
        let (mut call, mut past) = self.open.remove(index);
        // The calls of one message run in turn, so the others start no earlier than now.
        self.open.iter_mut().for_each(|(_, waiting)| waiting.at = waiting.at.max(at));
        let ok = block.is_error != Some(true) && tools::complete(&mut call, details);
        past.until = at;
        if let Intent::Edit(edits) = &mut call.intent {
            past.at = at;
            // A subagent's results have no details, so only their text says that a file is new.
            let created =
                block.content.is_some_and(|text| text.get().starts_with("\"File created"));
            let change = if created { Change::Create } else { Change::Modify };
            edits.iter_mut().for_each(|edit| edit.change = edit.change.or(Some(change)));
        } else if past.step.agent.is_some()
            && let Some(Ok(fork)) = details.map(|raw| serde_json::from_str::<Forked>(raw.get()))
        {
            // A fork inherits skills only from the main agent. If a subagent started the fork, the
            // skill is recorded for the fork itself.
            past.step.agent = fork.agent_id.present().or(past.step.agent);
        }
        self.finish(call, past, ok);
    }

    /// Records a call that has ended. A skill keeps the time of its call, so that it comes before
    /// the edits of its fork.
    fn finish(&mut self, call: Call, past: PastStep, ok: bool) {
        let action = match &call.intent {
            Intent::Skill { name, args } if ok => {
                self.awaiting_body = Some(self.steps.len());
                let typed = self.plain_command.take_if(|typed| typed.names(name)).is_some();
                let (name, args, id) = (name.clone(), args.clone(), call.id.clone());
                typed.then_some(Action::Skill { name, args, source: Source::Prompt, id })
            }
            _ => None,
        };
        let after = Action::After(call, Outcome::ran(ok));
        self.steps.push(past.with(action.unwrap_or(after)));
    }

    fn take_user_row(&mut self, row: &Row<'_>, blocks: &[Block<'_>], mut here: PastStep) {
        let texts = blocks.iter().map(|block| block.text.trim_start());
        let mut typed = texts.filter(|text| !NOT_TYPED.iter().any(|start| text.starts_with(start)));
        let (maybe_skill, awaiting_body) = (self.maybe_skill.take(), self.awaiting_body.take());
        let first = typed.next();
        if row.is_meta == Some(true) {
            let Some(body) = first else { return };
            let preloaded = typed_command(body).filter(|_| body.contains("<skill-format>true"));
            if let Some((skill, agent)) = preloaded.zip(here.step.agent.clone()) {
                here.tokens = typed.next().and_then(tokens);
                self.steps.push(here.with(payload::preload(skill.name, &agent)));
            } else if let Some(command) = maybe_skill.filter(|_| body.starts_with(SKILL_BODY)) {
                self.steps.push(PastStep { tokens: tokens(body), ..command });
            } else if let Some(skill) = awaiting_body.and_then(|index| self.steps.get_mut(index)) {
                skill.tokens = tokens(body);
            }
            return;
        }
        let text = first.into_iter().chain(typed).collect::<Vec<_>>().join(" ");
        let text = text.trim();
        if (first.is_none() && !blocks.is_empty())
            || here.step.agent.is_some()
            || row.is_compact_summary == Some(true)
            || row.origin.as_ref().is_some_and(|by| !matches!(&*by.kind, "human" | ""))
            || !payload::is_human(text)
            || row.uuid.present().is_some_and(|uuid| !self.seen_prompts.insert((uuid, here.at)))
        {
            return;
        }
        here.row = row.uuid.present();
        // Older versions give a prompt no id of its own.
        let turn = here.step.turn.take().or_else(|| row.uuid.present());
        here.step.turn = turn.or_else(|| Some(format!("{}@{}", here.step.session, here.at)));
        let skill =
            |Typed { name, args }| Action::Skill { name, args, source: Source::Prompt, id: None };
        let Some(command) = typed_command(text) else {
            self.end_turn();
            self.plain_command = Typed::plain(text);
            self.may_have_forked = self.plain_command.is_some();
            self.forks.candidates.extend(Typed::plain(text).map(|t| here.clone().with(skill(t))));
            return self.steps.push(here.with_prompt(text));
        };
        if row.stacked_expansion != Some(true) {
            here =
                here.with_prompt(&row.stacked_original_input.present().unwrap_or(command.text()));
        }
        if text.starts_with("<command-message>") {
            self.end_turn();
            self.awaiting_body = Some(self.steps.len());
            self.steps.push(here.with(skill(command)));
        } else {
            self.maybe_skill = Some(here.with(skill(command)));
        }
    }

    /// A refused call always gets a result. So a skill call without one did run, and was
    /// interrupted.
    fn end_turn(&mut self) {
        for (call, past) in std::mem::take(&mut self.open) {
            if matches!(call.intent, Intent::Skill { .. }) {
                self.finish(call, past, true);
            } else {
                self.open.push((call, past));
            }
        }
        (self.plain_command, self.may_have_forked, self.awaiting_body) = (None, false, None);
    }
}
