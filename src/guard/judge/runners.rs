//! The scopes that a test run needs.

use super::Need;
use crate::commands::only_runs_tests;
use crate::guard::scope::{EDIT, TEST};
use crate::shell::Command;
use crate::shell::options::listed;

/// Options with which a runner rewrites sources or starts another program.
const WRITING: &str = "--updateSnapshot --update-snapshots --snapshot-update --update -update \
    -exec -toolexec --eval --basetemp";

/// `None` for a command that is no test run.
pub fn needs(command: &Command) -> Option<Vec<Need>> {
    let words: Vec<&str> = command.args().iter().map(|arg| arg.text.as_str()).collect();
    // `npx vitest@2` runs vitest.
    let program = command.program()?.split('@').next()?;
    let writes = words.iter().filter_map(|word| word.split('=').next()).any(|option| {
        listed(WRITING, option)
            || (option == "-u" && !program.starts_with("python"))
            || (option == "--config" && program == "cargo")
    });
    let scopes = [TEST].into_iter().chain(writes.then_some(EDIT));
    only_runs_tests(command).then(|| scopes.map(Need::scope).collect())
}
