//! One hand-off, from the checks before it starts to its line in the hand-off log.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use foldhash::HashMap;
use rayon::prelude::*;

use super::caller::{Caller, VARIABLE};
use super::checks::{self, Syntax};
use super::opencode::{self, Program, Usage};
use super::process::{self, Ending, Interrupt, Stream, Supervision};
use super::progress::Progress;
use super::summary::{self, FileChange, Outcome, Summary};
use super::switches::{self, Switches};
use super::task::Task;
use super::{launcher, run_log};
use crate::changes::{Changed, GitUse, Scope, Snapshot};
use crate::error::hinted;
use crate::guard;
use crate::project::Project;
use crate::record::shell::calls::Calls;
use crate::record::shell::effects;
use crate::render::counted;
use crate::render::row::Row;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::rulebook;

/// The least time between two checks for changed files while opencode runs.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// Fails only if opencode could not be run. `show` gets each line of progress as it comes.
pub fn run(task: &Task, settings: &Settings, mut show: impl FnMut(Row)) -> Result<Summary> {
    let program = switches::opencode(settings)?;
    let (model, chosen_by) = match &task.model {
        Some(model) => (Some(switches::model_name(model)?), "--model"),
        None => (Switches::of(settings).model()?, "handoff model"),
    };
    let id = format!("handoff-{:012x}", getrandom::u64()? >> 16);
    let mut caller = Caller::find(&id, &task.dir, settings);
    let has_plugin = opencode::is_installed(settings);
    if !has_plugin {
        refuse_if_restricted(&task.dir, settings)?;
        caller
            .iter_mut()
            .try_for_each(|caller| refuse_if_restricted(&caller.start_dir(), settings))?;
    }
    show(summary::first_row(
        task,
        model.as_deref().map(|model| (model, chosen_by)),
        &settings.home,
    ));

    let (started, signal) = (Instant::now(), Interrupt::listen(task.launcher)?);
    let roots = vec![Project::of_resolved(&task.dir).root];
    let skipped = effects::never_counted(&roots, settings);
    let git = GitUse { stages: true, ..GitUse::default() };
    let scope = Scope { roots, skipped, git, ..Scope::default() };
    let snapshot = Snapshot::take(scope, &Calls::of(&Store::new(&settings.dir)).dir, settings);
    let earlier: HashMap<PathBuf, Vec<u8>> = snapshot.latest().collect();

    let mut command =
        Program::at(program, settings).run(&task.dir, model.as_deref(), task.approve_all);
    command.env_remove(launcher::VARIABLE);
    let value = caller.as_ref().map_or(id.clone(), |caller| format!("{id} {}", caller.session()));
    let supervision =
        Supervision { signal: signal.clone(), marker: format!("{VARIABLE}={value}").into() };
    let model = model.unwrap_or("default".into());
    caller.iter_mut().for_each(|caller| caller.start(&model));
    let running =
        process::start(command.env(VARIABLE, value), &task.prompt, task.timeout, Some(supervision));
    let (mut progress, mut checked_at) = (Progress::new(&task.dir), None::<Instant>);
    let ending = running.and_then(|mut running| {
        running.follow(|source, line| match (source, &mut caller) {
            (Stream::Stdout, _) => progress.take(line).into_iter().for_each(&mut show),
            (Stream::Stderr, _) => {
                line.and_then(|l| progress.take_other_output(l)).into_iter().for_each(&mut show)
            }
            // With the plugin, its hooks report each file as it changes.
            (Stream::CaughtUp, Some(caller))
                if !has_plugin
                    && checked_at
                        .is_none_or(|checked_at| checked_at.elapsed() > CHECK_INTERVAL)
                    && std::mem::take(&mut progress.has_written) =>
            {
                caller.record(snapshot.changes(&[], settings));
                checked_at = Some(Instant::now());
            }
            (Stream::CaughtUp, _) => {}
        })
    });
    let duration = started.elapsed();
    progress.rest().into_iter().for_each(&mut show);

    let mut summary = Summary::new(task, model, &progress, duration);
    add_subagents(&mut summary, &progress.subagents, settings);
    caller.iter_mut().for_each(Caller::stop_agent);
    let findings = snapshot.changes(&[], settings);
    summary.untracked.clone_from(&findings.gaps);
    let files = match &mut caller {
        Some(caller) => caller.record(findings),
        None => findings.files,
    };
    summary.files = describe(&files, snapshot.line_counts(&files, &earlier), &signal);
    summary.commits = snapshot.commits();
    let ending = signal.received().map_or(ending, |signal| Ok(Ending::Interrupted(signal)));
    conclude(&mut summary, ending, &progress);
    if summary.outcome == Outcome::Failed && progress.tool_calls == 0 {
        Program::forget_version(settings);
    }

    if let Some(mut caller) = caller {
        let reason = summary.reason.as_deref().filter(|_| summary.outcome == Outcome::Failed);
        caller.end(&summary.model, summary.outcome.name(), summary.cost_usd, reason.unwrap_or(""));
        summary.notes.extend(caller.failures.first().map(|failure| format!("{failure:#}")));
    }
    let logged = run_log::append(&run_log::path(settings), task, &summary);
    summary.notes.extend(logged.err().map(|failure| format!("{failure:#}")));
    Ok(summary)
}

/// Fails if `dir` is under a grant or enforced rules, which only our plugin can apply in opencode.
fn refuse_if_restricted(dir: &Path, settings: &Settings) -> Result<()> {
    let root = Project::of_resolved(dir).root;
    let restriction = if guard::grant_status(dir, settings).is_some() {
        "a grant"
    } else if rulebook::load(&root, None).is_ok_and(|rules| rules.enforces()) {
        "enforced rules"
    } else {
        return Ok(());
    };
    let cause =
        format!("{} is under {restriction}, and opencode does not have our plugin", root.display());
    Err(hinted(cause, "run skill-audit install opencode"))
}

/// Adds the usage of opencode's own subagents, which its stream leaves out.
fn add_subagents(summary: &mut Summary, sessions: &[String], settings: &Settings) {
    for session in sessions {
        let usage = Usage::of_subagent(session, settings);
        match usage.context("the tokens and cost leave out a subagent's") {
            Ok(usage) => summary.tokens.add(usage),
            Err(failure) => return summary.notes.push(failure.to_string()),
        }
    }
}

fn describe(
    files: &[Changed],
    lines: Vec<Option<(u32, u32)>>,
    signal: &Interrupt,
) -> Vec<FileChange> {
    let describe = |(file, lines): (&Changed, Option<(u32, u32)>)| {
        let syntax = signal.received().is_none().then(|| checks::check(&file.path)).flatten();
        let (added, removed) = lines.unzip();
        FileChange { path: file.path.as_path().into(), change: file.change, added, removed, syntax }
    };
    files.par_iter().zip(lines).map(describe).collect()
}

/// Sets the outcome, the reason and the exit code.
fn conclude(summary: &mut Summary, ending: Result<Ending>, progress: &Progress) {
    let broken =
        summary.files.iter().filter(|f| matches!(f.syntax, Some(Syntax::Error(_)))).count();
    let (code, reason) = match ending {
        Err(failure) => (1, Some(format!("{failure:#}"))),
        Ok(Ending::TimedOut) => (124, Some(format!("stopped after {} s", summary.timeout_secs))),
        Ok(Ending::Interrupted(signal)) => (128 + signal, Some("interrupted".into())),
        Ok(Ending::Exited(status)) => {
            let failure = progress.failure((!status.success()).then(|| status.to_string()));
            (1, failure.or_else(|| (broken > 0).then(|| counted(broken, "syntax error"))))
        }
    };
    (summary.outcome, summary.exit_code) = match reason {
        None => (Outcome::Ok, 0),
        Some(_) if code == 124 => (Outcome::Timeout, code),
        Some(_) => (Outcome::Failed, code),
    };
    (summary.reason, summary.syntax_errors) = (reason, broken);
    summary.cost_usd = summary::rounded(summary.tokens.cost, 6);
    if progress.refusal().is_some() {
        let hint = "allow it in opencode's permission settings; --approve-all is the user's choice";
        summary.notes.push(hint.into());
    }
}
