//! Git hooks that call us in a way that does not work.

use std::path::Path;

use super::Check;
use crate::cli::git_hooks::{Hooks, program_of};
use crate::hosts::install::Problem;

/// `None` if no hook of this repository calls us.
pub fn hooks(dir: &Path) -> Option<Check> {
    let calls = Hooks::of(dir)?.calls();
    let mut problems = Vec::new();
    for (file, lines) in &calls {
        if lines.iter().any(|line| line.contains("check") && line.contains("--branch")) {
            let cause = "calls `check --branch`, which does not look at what is pushed";
            let fix = "in that file, call `check --pre-push \"$1\"` instead";
            problems.push(Problem::new(format!("{} {cause}", file.display()), fix));
        }
        if let Some(program) = program_of(file).filter(|program| !Path::new(program).exists()) {
            let cause = format!("{} calls {program}, which is gone", file.display());
            problems.push(Problem::new(cause, "skill-audit install git"));
        }
    }
    let files: Vec<_> = calls.iter().filter_map(|(file, _)| file.file_name()?.to_str()).collect();
    (!calls.is_empty()).then(|| Check::new("git hooks", files.join(", ")).with(problems))
}
