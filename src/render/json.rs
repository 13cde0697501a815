//! The JSON of `report`, `status` and `check`.

mod evidence;

use std::ops::Not;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::Audit;
use crate::event::{Change, Kind, Seen, SessionId, Source, Subagent, What, in_seconds};
use crate::rules::{Breach, Missing, Within};
use crate::steps::JudgedStep;
use crate::timeline::{Counts, Run, Sym, Timeline};
use evidence::EvidenceJson;

#[derive(Serialize)]
pub struct Report<'a> {
    session: &'a SessionId,
    cwd: &'a str,
    counts: Counts,
    runs: Runs<'a>,
    untracked: Vec<NoteJson<'a>>,
    denied: Vec<NoteJson<'a>>,
    handoffs: Vec<NoteJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subagents: Vec<SubagentJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    context: Vec<ContextJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    accepted: Vec<AcceptedJson<'a>>,
    #[serde(flatten)]
    evidence: Option<EvidenceJson<'a>>,
    damaged: usize,
    rule_errors: &'a [&'a str],
}

/// Serialises run by run, so that memory does not double.
struct Runs<'a>(&'a Audit<'a>);

#[derive(Serialize)]
struct RunJson<'a> {
    skill: Option<&'a str>,
    source: Option<Source>,
    ts: Timestamp,
    #[serde(skip_serializing_if = "str::is_empty")]
    args: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    trigger: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    agent: &'a str,
    edits: Vec<EditJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<JudgedStep>>,
}

#[derive(Serialize)]
pub struct EditJson<'a> {
    ts: Timestamp,
    path: &'a str,
    tool: &'a str,
    follow_up: bool,
    outside: bool,
    inferred: bool,
    scratch: bool,
    #[serde(skip_serializing_if = "Not::not")]
    possible: bool,
    #[serde(skip_serializing_if = "str::is_empty")]
    during: &'a str,
    #[serde(skip_serializing_if = "Not::not")]
    undone: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    added: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removed: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "str::is_empty")]
    agent: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    branch: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    worktree: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    breaks: Vec<RuleJson<'a>>,
}

#[derive(Serialize)]
struct RuleJson<'a> {
    line: usize,
    skills: &'a [String],
    within: Within,
    #[serde(skip_serializing_if = "Missing::is_plain")]
    why: Missing,
}

#[derive(Serialize)]
struct SubagentJson<'a> {
    agent: &'a str,
    #[serde(flatten)]
    started: Subagent<&'a str>,
}

/// An event whose flags are accepted.
#[derive(Serialize)]
struct AcceptedJson<'a> {
    ts: Timestamp,
    kind: Kind,
    #[serde(skip_serializing_if = "str::is_empty")]
    path: &'a str,
    by: &'a str,
    reason: &'a str,
    decided: Timestamp,
}

/// A compaction, rewind or fork.
#[derive(Serialize)]
struct ContextJson<'a> {
    ts: Timestamp,
    kind: Kind,
    agent: &'a str,
    #[serde(flatten)]
    fields: serde_json::Value,
}

#[derive(Default, Serialize)]
pub struct NoteJson<'a> {
    ts: Timestamp,
    #[serde(skip_serializing_if = "str::is_empty")]
    tool: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    path: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    reason: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    agent: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    model: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    outcome: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<f64>,
}

pub fn report<'a>(audit: &'a Audit<'a>) -> Report<'a> {
    Report {
        session: audit.id,
        cwd: audit.cwd,
        counts: audit.counts(),
        runs: Runs(audit),
        untracked: notes(audit, Kind::Untracked),
        denied: notes(audit, Kind::Denied),
        handoffs: notes(audit, Kind::Handoff),
        subagents: subagents(audit.timeline),
        context: context(audit.timeline),
        accepted: accepted(audit.timeline),
        evidence: evidence::of_session(audit),
        damaged: audit.timeline.damaged,
        rule_errors: &audit.rule_problems,
    }
}

impl Serialize for Runs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let runs = self.0.timeline.runs().iter().filter(|run| run.name.is_some() || run.edits > 0);
        serializer.collect_seq(runs.map(|each| run(self.0, each)))
    }
}

fn run<'a>(audit: &Audit<'a>, run: &Run) -> RunJson<'a> {
    let (timeline, opener) = (audit.timeline, audit.timeline.entry(run.opener));
    let skill = opener.skill();
    RunJson {
        skill: run.name.is_some().then(|| &timeline[run.name]),
        source: skill.map(|skill| skill.source),
        ts: in_seconds(opener.at),
        args: &timeline[skill.map_or(Sym::NONE, |skill| skill.args)],
        trigger: &timeline[skill.map_or(Sym::NONE, |_| opener.trigger)],
        agent: &timeline[skill.map_or(Sym::NONE, |_| opener.agent)],
        steps: audit.verdicts.evidence().map(|evidence| evidence.judged_steps(run)),
        edits: run.items.iter().filter_map(|&index| edit(audit, index)).collect(),
    }
}

/// `None` if the entry is not an edit.
pub fn edit<'a>(audit: &Audit<'a>, index: u32) -> Option<EditJson<'a>> {
    let (timeline, entry) = (audit.timeline, audit.timeline.entry(index));
    let edit = entry.edit()?;
    Some(EditJson {
        ts: in_seconds(entry.at),
        path: &timeline[edit.place.path],
        tool: &timeline[edit.tool],
        follow_up: entry.follow_up,
        outside: entry.outside,
        inferred: edit.is_inferred(),
        scratch: edit.scratch,
        possible: edit.seen == Seen::Possible,
        during: &timeline[edit.during],
        undone: entry.undone,
        change: edit.change,
        added: edit.lines().map(|(added, _)| added),
        removed: edit.lines().map(|(_, removed)| removed),
        line: edit.line.filter(|&line| line > 0),
        agent: &timeline[entry.agent],
        branch: &timeline[entry.branch],
        worktree: &timeline[edit.place.worktree],
        breaks: (audit.verdicts.broken_by(index).iter())
            .map(|Breach { rule, why }| RuleJson {
                line: rule.line,
                skills: &rule.skills,
                within: rule.within,
                why: *why,
            })
            .collect(),
    })
}

pub fn notes<'a>(audit: &Audit<'a>, kind: Kind) -> Vec<NoteJson<'a>> {
    let timeline = audit.timeline;
    let notes = timeline.items().filter(|(_, entry)| entry.what.kind() == kind);
    let notes = notes.filter_map(|(_, entry)| {
        let json = NoteJson {
            ts: in_seconds(entry.at),
            agent: &timeline[entry.agent],
            ..NoteJson::default()
        };
        if let What::Untracked(note) | What::Denied(note) = &entry.what {
            let [tool, path, reason] =
                [note.tool, note.place.path, note.reason].map(|text| &timeline[text]);
            return Some(NoteJson { tool, path, reason, ..json });
        }
        let now = timeline.handoff(entry.agent).filter(|_| kind == Kind::Handoff)?;
        let [reason, model, outcome] = [now.reason, now.model, now.outcome].map(|it| &timeline[it]);
        Some(NoteJson { reason, model, outcome, cost: now.cost, ..json })
    });
    notes.collect()
}

/// Each subagent whose start was recorded, once.
fn subagents(timeline: &Timeline) -> Vec<SubagentJson<'_>> {
    let subagents = timeline.entries().iter().filter_map(|entry| {
        let What::Subagent(this) = &entry.what else { return None };
        let Subagent { parent, description, skill, inherits } = *this;
        let [agent, parent, description, skill] =
            [entry.agent, parent, description, skill].map(|text| &timeline[text]);
        let started = Subagent { parent, description, skill, inherits };
        std::ptr::eq(timeline.subagent(entry.agent)?, this)
            .then_some(SubagentJson { agent, started })
    });
    subagents.collect()
}

fn accepted(timeline: &Timeline) -> Vec<AcceptedJson<'_>> {
    let accepted = (0..).zip(timeline.entries()).filter_map(|(index, entry)| {
        let acceptance = timeline.acceptance(index)?;
        Some(AcceptedJson {
            ts: in_seconds(entry.at),
            kind: entry.what.kind(),
            path: &timeline[acceptance.of.path],
            by: &timeline[acceptance.by],
            reason: &timeline[acceptance.reason],
            decided: in_seconds(acceptance.decided),
        })
    });
    accepted.collect()
}

fn context(timeline: &Timeline) -> Vec<ContextJson<'_>> {
    let changes =
        timeline.entries().iter().filter(|entry| entry.edit().is_none()).filter_map(|entry| {
            let fields = match entry.what.map(&mut |&text| &timeline[text]) {
                What::Compaction(compaction) => serde_json::json!(compaction),
                What::Rewind(rewind) => serde_json::json!(rewind),
                What::Fork(fork) => serde_json::json!(fork),
                What::Skill(_)
                | What::Edit(_)
                | What::Untracked(_)
                | What::Denied(_)
                | What::Accept(_)
                | What::Handoff(_)
                | What::Prompt
                | What::Answer
                | What::Command(_)
                | What::Read(_)
                | What::Title(_)
                | What::Stop(_)
                | What::Subagent(_) => return None,
            };
            Some(ContextJson {
                ts: in_seconds(entry.at),
                kind: entry.what.kind(),
                agent: &timeline[entry.agent],
                fields,
            })
        });
    changes.collect()
}
