//! Which commands publish: a merged pull request, a release, a package, a deploy, or a push by
//! another tool than git. `publishing.txt` lists them, and explains its patterns.

use crate::shell::options::{Options, listed};
use crate::shell::{Command, SHELLS, Word};

const TABLE: &str = include_str!("publishing.txt");
/// How far into a command's words a wrapped tool is looked for.
const MOST_WRAPPER_WORDS: usize = 24;

/// The scope that a command needs because it publishes; `None` if it does not.
pub fn scope(command: &Command) -> Option<&'static str> {
    let (words, program) = (&command.words, command.program()?);
    // Git's own arguments are never a command.
    let searched = if program == "git" { 1 } else { MOST_WRAPPER_WORDS };
    (0..words.len().min(searched)).find_map(|at| {
        scope_of(tool_name(&words[at])?, &words[at + 1..], is_program(program, &words[..at]))
    })
}

/// Whether the word after `before` is certainly a program, and not just an argument.
fn is_program(program: &str, before: &[Word]) -> bool {
    match before {
        [] => true,
        // `yarn vercel`, `bash deploy.sh`
        [_] => listed("yarn pnpm bun python python3", program) || listed(SHELLS, program),
        [.., last] if last == "-m" => program.starts_with("python"),
        // `doppler run -- vercel`, unlike `cargo test -- deploy`
        [wrapper @ .., last] => {
            last == "--" && wrapper.iter().any(|word| listed("run exec", &word.text))
        }
    }
}

/// Whether the table knows this program.
pub fn knows(program: &str) -> bool {
    patterns(program).next().is_some()
}

/// `vercel` for `./bin/vercel` and for `vercel@latest`. An npm package keeps its `@scope/`.
fn tool_name(word: &Word) -> Option<&str> {
    let name = if word.text.starts_with('@') { &word.text } else { word.program()? };
    Some(name.rsplit_once('@').map(|(name, _)| name).filter(|n| !n.is_empty()).unwrap_or(name))
}

/// Each scope and pattern that the table has for a tool.
fn patterns(tool: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut scope = "";
    let table = if TABLE.contains(tool) { TABLE } else { "" };
    table.lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
        if let Some(heading) = line.strip_prefix('[') {
            scope = heading.trim_end_matches(']');
        }
        let (tools, pattern) = line.split_once(':')?;
        listed(tools, tool).then_some((scope, pattern))
    })
}

/// Unless `is_program`, the tool's name is just an argument. That may be a command behind a wrapper
/// that we do not know (`op run npm publish`), or not (`npm install vercel`). It then counts only
/// if a subcommand is spelled out after it.
fn scope_of(tool: &str, args: &[Word], is_program: bool) -> Option<&'static str> {
    if asks_for_help(tool, args) {
        return None;
    }
    if listed("gh glab hub", tool) && args.first().is_some_and(|first| first == "api") {
        return writes_to_api(&args[1..]).then_some("publish.api");
    }
    let matches = |pattern: &str| {
        let (options, operands): (Vec<_>, Vec<_>) =
            pattern.split_whitespace().partition(|part| part.starts_with(['-', '!']));
        let has_subcommand = operands.first().is_some_and(|first| !listed("$ ..", first));
        options.iter().all(|option| option_fits(option, args))
            && (is_program || has_subcommand)
            && operands_fit(&operands, args, is_program && has_subcommand && tool != "git")
    };
    patterns(tool).find(|(_, pattern)| matches(pattern)).map(|(scope, _)| scope)
}

/// In `gh pr merge --body --help` the option is only a value, and a script may ignore it.
fn asks_for_help(tool: &str, args: &[Word]) -> bool {
    let Some((last, before)) = args.split_last() else { return false };
    (last == "--help" || (last == "--version" && before.is_empty()))
        && !tool.ends_with(".sh")
        && !listed("deploy publish yarn pnpm bun just", tool)
        && before.iter().all(|arg| !arg.text.starts_with('-'))
}

fn option_fits(pattern: &str, args: &[Word]) -> bool {
    let Some(exempting) = pattern.strip_prefix('!') else {
        let is_given = |name| args.iter().any(|arg| arg.text.split('=').next() == Some(name));
        return pattern.split(',').any(is_given);
    };
    // A second mention may cancel the first, as in `--dry-run --no-dry-run`.
    let name = exempting.trim_start_matches('-').split('=').next().unwrap_or_default();
    let mut mentions = args.iter().filter(|arg| arg.text.contains(name));
    !(mentions.next().is_some_and(|arg| arg == exempting) && mentions.next().is_none())
}

/// We do not know which of a tool's options take a value. So a word after an option may be either
/// its value or an operand, and both readings are tried. With `unknown_fits`, an operand that is only
/// known at run time matches any pattern.
fn operands_fit(pattern: &[&str], args: &[Word], unknown_fits: bool) -> bool {
    // What is left of the pattern in each reading so far.
    let (mut readings, mut may_be_value) = (vec![pattern], false);
    for arg in args {
        if readings.is_empty() || readings.iter().any(|rest| rest.is_empty()) {
            break;
        }
        // `+nightly` chooses cargo's toolchain.
        if arg.text.starts_with(['-', '+']) {
            may_be_value = arg.text.starts_with('-') && !arg.text.contains('=');
            continue;
        }
        let mut next = Vec::new();
        for &reading in &readings {
            let may_skip = may_be_value || reading[0] == "..";
            if let Some((wanted, rest)) =
                reading.strip_prefix(&[".."]).unwrap_or(reading).split_first()
            {
                next.extend(operand_fits(wanted, arg, unknown_fits && !may_skip).then_some(rest));
            }
            next.extend(may_skip.then_some(reading));
        }
        next.sort_unstable_by_key(|rest| rest.len());
        next.dedup();
        (readings, may_be_value) = (next, false);
    }
    readings.iter().any(|rest| matches!(rest, [] | ["$"]))
}

fn operand_fits(wanted: &str, arg: &Word, unknown_fits: bool) -> bool {
    let is_named = wanted.split(',').any(|name| match name.strip_suffix('*') {
        Some(start) => arg.text.starts_with(start),
        None => arg == name,
    });
    // As with a script, a task whose name is unknown needs only `code.edit`.
    let is_task = wanted.contains("deploy:*") || wanted.contains("release:*");
    is_named || (unknown_fits && arg.starts_unknown() && !is_task)
}

/// Whether `gh api ARGS` may change something. Fields make it a POST, unless a method is given.
fn writes_to_api(args: &[Word]) -> bool {
    const FIELDS: &str = "-f -F --field --raw-field";
    let valued = format!("{FIELDS} --input -X --method -H --header -q --jq -t --template");
    let options = Options::anywhere(args, &valued);
    if options.operands.first().is_some_and(|endpoint| *endpoint == "graphql") {
        // Every GraphQL request is a POST. A query from a file or a variable could be a mutation.
        let may_mutate = |field: &Word| {
            let query = field.text.strip_prefix("query=");
            query.is_some_and(|query| query.contains("mutation") || query.starts_with(['@', '\0']))
        };
        return options.has("--input") || options.values(FIELDS).any(may_mutate);
    }
    match options.values("-X --method").last() {
        Some(method) => !listed("GET HEAD", &method.text.to_ascii_uppercase()),
        None => options.has(FIELDS) || options.has("--input"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::scope::PUBLISHING;

    const CASES: &str = include_str!("../../../tests/fixtures/guard/publishing.txt");

    #[test]
    fn each_text_needs_the_scope_of_its_heading() {
        let mut wrong = Vec::new();
        for section in CASES.split("\n== ").skip(1) {
            let (wanted, texts) = section.split_once('\n').unwrap();
            for text in texts.lines().filter(|text| !text.is_empty()) {
                let found = crate::shell::parse(text).unwrap().commands.iter().find_map(scope);
                if found.unwrap_or("none") != wanted {
                    wrong.push(format!("{text}: {found:?}, not {wanted}"));
                }
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    #[test]
    fn the_table_has_a_heading_for_each_scope_and_no_malformed_line() {
        let lines = TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let (headings, rows): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with('['));
        assert_eq!(headings, PUBLISHING.map(|scope| format!("[{scope}]")));
        assert!(rows.iter().all(|row| row.contains(": ") || row.ends_with(':')));
    }
}
