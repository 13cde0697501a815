//! Every event as a flat row, for a database and for `--from`.

use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::event::{
    Change, CommandKind, CommandResult, Event, Kind, Millis, Place, Seen, SessionId, Source, What,
};
use crate::history::findings::Findings;
use crate::history::survey::{Session, Survey};
use crate::history::usage::in_millis;
use crate::render::cells::file_name;
use crate::steps::JudgedStep;
use crate::text::{Text, relative};
use crate::timeline::{Entry, Sym, Timeline};

/// One event. Every row has every column, so that an engine's sample sees them all.
#[derive(Default, Serialize)]
struct Flat<'f> {
    #[serde(serialize_with = "in_millis")]
    ts: Millis,
    user: &'f str,
    repository: &'f str,
    session: Option<&'f SessionId>,
    /// Its place in the session's log.
    seq: u32,
    host: &'f str,
    kind: Kind,
    /// The skill whose run it is in.
    skill: Option<&'f str>,
    source: Option<Source>,
    /// Whether it opens that run.
    invocation: bool,
    tool: Option<&'f str>,
    path: Option<&'f str>,
    file: Option<&'f str>,
    change: Option<Change>,
    added: Option<u32>,
    removed: Option<u32>,
    outside: bool,
    follow_up: bool,
    inferred: bool,
    scratch: bool,
    possible: bool,
    undone: bool,
    repo: &'f str,
    cwd: &'f str,
    branch: Option<&'f str>,
    agent: Option<&'f str>,
    turn_id: Option<&'f str>,
    reason: Option<&'f str>,
    model: Option<&'f str>,
    outcome: Option<&'f str>,
    cost: Option<f64>,
    command: Option<CommandKind>,
    label: Option<&'f str>,
    result: Option<CommandResult>,
    partial: bool,
    elsewhere: bool,
    passed: Option<u32>,
    failed: Option<u32>,
    duration_ms: Option<u32>,
    commit: Option<&'f str>,
    /// The `seq` of the event that opened its run.
    run: u32,
    /// For an invocation, its steps.
    steps: Vec<JudgedStep>,
    #[serde(flatten)]
    findings: Findings,
    /// How many events the session's log has, and how many lines of it cannot be read.
    events: usize,
    damaged: usize,
    rule_errors: &'f [String],
    #[serde(flatten)]
    prompt: Option<Prompt<'f>>,
    /// What `--from` reads: this event, and those near it that have no row, as a JSON list of
    /// [`Logged`]. It is a string because its keys vary, which engines that sample rows reject.
    log: String,
}

/// An event's place in its log, its line there, and the verdicts at it unless a row has them.
#[derive(Serialize, Deserialize)]
pub struct Logged<'l>(pub u32, #[serde(borrow)] pub Event<'l>, pub Option<Findings>);

#[derive(Serialize)]
struct Prompt<'f> {
    trigger: Option<&'f str>,
    args: Option<&'f str>,
}

/// Writes session after session, each in time order.
pub fn ndjson(survey: &Survey<'_>, user: &str, prompts: bool, mut out: impl Write) -> Result<()> {
    const AT_ONCE: usize = 32;
    let lines = |session: &Session<'_>| {
        let (home, mut lines) = (session.repo(), Vec::new());
        let logged = |(index, entry): (u32, &Entry)| {
            let findings = entry.run.is_none().then(|| session.findings(index));
            let findings = findings.filter(|findings| *findings != Findings::default());
            Logged(entry.serial, event(session.timeline, entry, prompts), findings)
        };
        let (mut rows, mut all) = (session.indexed().peekable(), session.with_context().peekable());
        while let Some((index, entry)) = rows.next() {
            let last = if rows.peek().is_some() { index } else { u32::MAX };
            let near = std::iter::from_fn(|| all.next_if(|&(index, _)| index <= last));
            let row = Flat {
                user,
                findings: session.findings(index),
                steps: session.steps(entry),
                log: serde_json::to_string(&Vec::from_iter(near.map(logged)))?,
                ..flat(session, entry, &home, prompts)
            };
            serde_json::to_writer(&mut lines, &row)?;
            lines.push(b'\n');
        }
        anyhow::Ok(lines)
    };
    for ids in survey.sessions()?.chunks(AT_ONCE) {
        for lines in ids.par_iter().filter_map(|id| survey.ask(id, lines)).collect::<Vec<_>>() {
            out.write_all(&lines?)?;
        }
    }
    Ok(())
}

/// An entry as an event again, masked. Without `prompts`, it has no text that may come from a prompt.
fn event<'e>(timeline: &'e Timeline, entry: &Entry, prompts: bool) -> Event<'e> {
    let text = |sym: Sym| Text::from(&timeline[sym]);
    let private = |sym: Sym| text(if prompts { sym } else { Sym::NONE });
    let mut what = entry.what.map(&mut |&sym| text(sym));
    match &mut what {
        // Only this machine's key gives them a meaning.
        What::Edit(edit) => edit.fingerprints = Text::default(),
        _ if prompts => {}
        What::Skill(skill) => skill.args = Text::default(),
        What::Title(title) => *title = Text::default(),
        What::Subagent(subagent) => subagent.description = Text::default(),
        What::Command(command) => command.subject = Text::default(),
        What::Prompt
        | What::Answer
        | What::Read(_)
        | What::Stop(_)
        | What::Untracked(_)
        | What::Denied(_)
        | What::Handoff(_)
        | What::Accept(_)
        | What::Compaction(_)
        | What::Rewind(_)
        | What::Fork(_) => {}
    }
    let Entry { at, host, agent, turn, id, branch, trigger, .. } = *entry;
    let [host, agent, turn, id, branch] = [host, agent, turn, id, branch].map(text);
    let (cwd, trigger) = (timeline.cwd().into(), private(trigger));
    Event { at, cwd, host, agent, turn, id, branch, trigger, what }
}

fn flat<'f>(session: &'f Session<'f>, entry: &'f Entry, home: &'f str, prompts: bool) -> Flat<'f> {
    let timeline = session.timeline;
    let text = |sym: Sym| sym.is_some().then(|| &timeline[sym]);
    let skill = entry.skill().or(session.opener(entry).skill());
    let Place { path, worktree, repo } = entry.what.place().copied().unwrap_or_default();
    let path = if let What::Accept(acceptance) = &entry.what { acceptance.of.path } else { path };
    let repo = if repo.is_some() || worktree.is_some() { timeline.folder(repo) } else { home };
    let own = match &entry.what {
        What::Skill(_)
        | What::Prompt
        | What::Answer
        | What::Read(_)
        | What::Title(_)
        | What::Stop(_)
        | What::Subagent(_)
        | What::Compaction(_)
        | What::Rewind(_)
        | What::Fork(_) => Flat::default(),
        What::Edit(edit) => Flat {
            tool: text(edit.tool),
            change: edit.change,
            added: edit.lines().map(|(added, _)| added),
            removed: edit.lines().map(|(_, removed)| removed),
            inferred: edit.is_inferred(),
            scratch: edit.scratch,
            possible: edit.seen == Seen::Possible,
            undone: entry.undone,
            ..Flat::default()
        },
        What::Untracked(note) | What::Denied(note) => {
            Flat { tool: text(note.tool), reason: text(note.reason), ..Flat::default() }
        }
        What::Accept(acceptance) => Flat {
            reason: text(acceptance.reason),
            outcome: Some(if acceptance.withdrawn { "withdrawn" } else { "accepted" }),
            ..Flat::default()
        },
        What::Command(command) => Flat {
            command: Some(command.kind),
            label: text(command.label),
            result: Some(command.result),
            partial: command.partial,
            elsewhere: command.elsewhere,
            passed: command.passed,
            failed: command.failed,
            duration_ms: command.duration_ms,
            commit: text(command.commit),
            ..Flat::default()
        },
        What::Handoff(handoff) => Flat {
            reason: text(handoff.reason),
            model: text(handoff.model),
            outcome: text(handoff.outcome),
            cost: handoff.cost,
            ..Flat::default()
        },
    };
    Flat {
        ts: entry.at,
        kind: entry.what.kind(),
        repository: file_name(repo),
        repo,
        path: text(path),
        file: relative(&timeline[path], timeline.folder(worktree)),
        outside: entry.outside,
        follow_up: entry.follow_up,
        session: Some(session.id),
        seq: entry.serial,
        run: session.opener(entry).serial,
        events: session.logged_events(),
        damaged: timeline.damaged,
        rule_errors: session.rule_errors(),
        host: session.host(entry),
        skill: timeline.run_of(entry).and_then(|run| text(run.name)),
        source: skill.map(|skill| skill.source),
        invocation: session.invocation(entry).is_some(),
        cwd: timeline.cwd(),
        branch: text(entry.branch),
        agent: text(entry.agent),
        turn_id: text(entry.turn),
        prompt: prompts.then(|| Prompt {
            trigger: session.prompt(entry),
            args: skill.and_then(|skill| text(skill.args)),
        }),
        ..own
    }
}
