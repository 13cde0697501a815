//! Names a command that an interpreter or a container starts.

use std::path::Path;

use super::tools::{self, Takes, Tool};
use super::{Named, Style, filters, name_words, tasks};
use crate::commands::CommandKind::{Build, Other, Test};
use crate::shell::Word;
use crate::shell::options::{Options, listed};

/// `python -m pytest`, `node --test`, `php artisan test`, `bash check.sh`.
pub fn name_interpreter(mut named: Named, args: &[Word], dir: Option<&Path>) -> Named {
    let is_python = tools::without_version(&named.label) == "python";
    let mut rest = args;
    while let Some((flag, after)) = rest.split_first().filter(|_| is_python) {
        match flag.text.as_str() {
            "-W" | "-X" if !after.is_empty() => rest = &after[1..],
            "-u" | "-B" | "-I" | "-s" => rest = after,
            _ => break,
        }
    }
    let texts: Vec<&str> = rest.iter().map(|word| word.text.as_str()).collect();
    let is_node = listed("node tsx", &named.label);
    let module = match texts[..] {
        ["-m", "coverage", "run", "-m", _, ..] if is_python => Some(4),
        ["-m", _, ..] if is_python => Some(1),
        ["run", "-m", _, ..] if named.label == "coverage" => Some(2),
        _ => None,
    };
    if let Some(at) = module {
        return name_inner(&rest[at..]).unwrap_or(named);
    }
    let is_test = match texts[..] {
        [script, "test", ..] if is_python => script.rsplit('/').next() == Some("manage.py"),
        ["artisan", "test", ..] => named.label == "php",
        _ => is_node && texts.contains(&"--test") && !texts.iter().any(|it| listed("-e -p", it)),
    };
    if is_test {
        named.partial = filters::narrows(rest, if is_node { 0 } else { 2 });
        (named.kind, named.only_tests) = (Test, true);
        named.style = Style::Direct(if is_node { "node" } else { "" });
        named.label += match texts[0] {
            _ if is_node => " --test",
            "artisan" => " artisan test",
            _ => " manage.py test",
        };
    } else if let (options, [script, script_args @ ..]) = Options::leading(rest, "-o -r")
        && !options.has("-c -e -p -m --eval --print")
    {
        tasks::name_script(&mut named, script, script_args);
        named.add_script_to_label(script, dir);
    }
    named
}

/// A tool of the table that another one starts, as in `python -m pytest` or `pnpm vitest`.
pub fn name_inner(words: &[Word]) -> Option<Named> {
    let tool = tools::find(&words.first()?.text)?;
    // Anything else could start yet another tool, without end.
    matches!(tool.takes, Takes::Files(_) | Takes::Subcommand { .. }).then(|| {
        let only_tests = matches!(tool, Tool { takes: Takes::Files(Test), .. });
        Named { only_tests, ..name_words(words, None) }
    })
}

/// `docker compose exec web pytest`
pub fn name_container(mut named: Named, operands: &[&Word], args: &[Word]) -> Named {
    let start = args.iter().position(|arg| listed("exec run", &arg.text)).unwrap_or(args.len());
    let is_tool =
        |word: &Word| tools::find(&word.text).is_some_and(|it| it.takes != Takes::Container);
    // The first operand after `exec` or `run` is the container, which may have a tool's name.
    for at in (start + 2..args.len()).filter(|&at| is_tool(&args[at])).take(2) {
        let detached = Options::anywhere(&args[start..at], "").has("-d --detach");
        let inner = name_words(&args[at..], None);
        if inner.kind != Other && !detached && !is_tool(args.get(at + 1).unwrap_or(&args[start])) {
            return Named { style: Style::Wrapper, only_tests: false, ..inner };
        }
    }
    if operands.iter().take(2).any(|word| *word == "build") {
        named.kind = Build;
    }
    operands.iter().take(1).for_each(|word| named.add_to_label(word, args));
    named
}
