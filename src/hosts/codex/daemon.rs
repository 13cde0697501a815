//! Finds the terminal program that shows a session which runs in Codex's daemon. No payload names it.

use std::path::Path;

use super::HOST;
use super::payload::MODES;
use crate::action::Step;
use crate::process::{self, Process, Processes, variable};
use crate::project::resolve;
use crate::settings::Settings;

/// The only Codex in a terminal that can be in the session's folder. Of several, only the one
/// `known` from an earlier prompt.
pub fn client(step: &Step, known: Option<u32>, settings: &Settings) -> Option<u32> {
    // An editor starts a server of its own, which listens on no socket.
    process::command_line(step.process.pid?)?.iter().find(|word| word.contains("unix://"))?;
    let is_codex = |it: &Process| it.name() == HOST.name();
    let processes = Processes::list().with_details(|_, it| is_codex(it));
    let dir = resolve(step.start_dir.as_ref().unwrap_or(&step.cwd));
    let may_be_it = |it: &&Process| {
        let words: Vec<String> = it.cmd().iter().map(|it| it.to_string_lossy().into()).collect();
        let mode = MODES.of(0, &words);
        let has = |option: &str| words.iter().any(|word| word.starts_with(option));
        is_codex(it)
            && words.first().is_some_and(|program| Path::new(program).ends_with(HOST.name()))
            && (mode.attended && !mode.shared && !has("--no-daemon"))
            && ["HOME", "CODEX_HOME"].iter().all(|name| variable(it, name) == settings.var(name))
            && (it.cwd() == Some(&dir) || has("-C") || has("--cd"))
    };
    match processes.all().filter(may_be_it).map(|it| it.pid().as_u32()).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        ref several => known.filter(|pid| several.contains(pid)),
    }
}
