//! What our own commands need. One that is not listed here needs `code.edit`, like any program.

use super::Need;
use crate::guard::scope::{COMMIT, EDIT};
use crate::hosts;
use crate::shell::options::{Options, listed};
use crate::shell::{Command, Script, Word};

/// The commands that only print.
const VIEWERS: &str = "status report list segment frame wait watch check steps show skills ls \
    list-skills stats blame doctor help man completions";
/// The environment variables that only change how the output looks.
const DISPLAY_VARIABLES: &str = "COLUMNS NO_COLOR TZ LANG LC_ALL SKILL_AUDIT_ICONS";
/// Variables that would keep an agent that is started from finding its hooks or its grant.
const HOOK_HIDING_VARIABLES: [&str; 3] = ["HOME", "XDG_", "SKILL_AUDIT_"];

pub fn needs(command: &Command, script: &Script, asks_help: bool) -> Vec<Need> {
    let refuse = |what: &str| vec![Need::refused(format!("an agent may not {what}"))];
    let options = Options::anywhere(command.args(), "");
    let words: Vec<&str> = options.operands.iter().map(|word| word.text.as_str()).collect();
    let mut variables = script.assignments.iter().map(|(name, _)| name.as_str());
    let hides_hooks = |name: &str| {
        let of_hosts = hosts::listed_by_any(|host| host.config_variables);
        of_hosts.chain(HOOK_HIDING_VARIABLES).any(|start| name.starts_with(start))
    };
    // Such a variable can make even a viewer load other code, or keep its state in another folder.
    let sets_environment = variables
        .clone()
        .any(|name| !name.contains(char::is_lowercase) && !listed(DISPLAY_VARIABLES, name));
    let may_give = |names| options.has(names) || command.args().iter().any(Word::starts_unknown);
    let is_viewer = words.first().is_some_and(|first| listed(VIEWERS, first));

    let only_prints = match words[..] {
        ["hook", ..] => return refuse("call skill-audit hook"),
        _ if asks_help => true,
        _ if !is_viewer && options.operands.iter().take(2).any(|word| word.known().is_none()) => {
            return vec![Need::unknown("the skill-audit command")];
        }
        ["install" | "uninstall", ..] => return refuse("change the hook registration"),
        ["clear" | "scan", ..] => return refuse("change the logs"),
        ["rules", "init", ..] => return refuse("change the rules"),
        ["trailer", "accept", ..] => return vec![Need::scope(COMMIT)],
        // A variable could point the scan at made-up transcripts.
        _ if sets_environment && options.has("--scan") => return refuse("change the logs"),
        ["handoff", "run", ..] if variables.any(hides_hooks) => {
            return refuse("start an agent with other settings");
        }
        [] | ["guard"] | ["guard", "status" | "log" | "explain" | "verify" | "help", ..] => true,
        ["handoff", "report", ..]
        | ["handoff", "auto" | "model"]
        | ["handoff", "auto", "status"] => true,
        ["export", ..] => !may_give("-o --output"),
        _ => is_viewer,
    };
    // `./skill-audit` may be any script of the project, and `npx skill-audit` any package.
    let spelled = &command.words[0].text;
    let is_ours = !command.launched && (spelled.starts_with(['/', '~']) || !spelled.contains('/'));
    if only_prints && is_ours && !sets_environment { Vec::new() } else { vec![Need::scope(EDIT)] }
}
