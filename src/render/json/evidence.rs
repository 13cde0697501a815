//! The JSON of commands, tests and steps. A log with no prompts, stops or commands has none of it.

use std::ops::Not;

use jiff::Timestamp;
use serde::Serialize;

use crate::event::{CommandKind, CommandResult, in_seconds};
use crate::render::Audit;
use crate::rules::Tests;
use crate::steps::JudgedStep;

#[derive(Serialize)]
pub struct EvidenceJson<'a> {
    title: Option<&'a str>,
    commands: Vec<CommandJson<'a>>,
    tests: Tests,
    untested: Vec<&'a str>,
    #[serde(skip_serializing_if = "Not::not")]
    only_tests_changed: bool,
    steps: Vec<JudgedStep>,
}

#[derive(Serialize)]
struct CommandJson<'a> {
    ts: Timestamp,
    id: &'a str,
    kind: CommandKind,
    label: &'a str,
    result: CommandResult,
    #[serde(skip_serializing_if = "str::is_empty")]
    agent: &'a str,
    #[serde(skip_serializing_if = "Not::not")]
    partial: bool,
    #[serde(skip_serializing_if = "Not::not")]
    elsewhere: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    passed: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failed: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<u32>,
    #[serde(skip_serializing_if = "str::is_empty")]
    commit: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    subject: &'a str,
}

pub fn of_session<'a>(audit: &Audit<'a>) -> Option<EvidenceJson<'a>> {
    let (timeline, evidence) = (audit.timeline, audit.verdicts.evidence()?);
    let commands = timeline.entries().iter().filter_map(|entry| {
        let command = entry.what.command()?;
        Some(CommandJson {
            ts: in_seconds(entry.at),
            id: &timeline[entry.id],
            kind: command.kind,
            label: &timeline[command.label],
            result: command.result,
            agent: &timeline[entry.agent],
            partial: command.partial,
            elsewhere: command.elsewhere,
            passed: command.passed,
            failed: command.failed,
            duration_ms: command.duration_ms,
            commit: &timeline[command.commit],
            subject: &timeline[command.subject],
        })
    });
    let mut untested: Vec<&str> =
        evidence.testing.untested().map(|file| &timeline[file.path]).collect();
    untested.sort_unstable();
    Some(EvidenceJson {
        title: Some(timeline.title()).filter(|title| !title.is_empty()),
        commands: commands.collect(),
        tests: evidence.testing.status(),
        untested,
        only_tests_changed: evidence.testing.only_tests_changed(),
        steps: evidence.progress.of_project().into_iter().map(JudgedStep::of).collect(),
    })
}
