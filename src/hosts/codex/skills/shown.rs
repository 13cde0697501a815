//! How many lines of a file a command puts before the model.

use crate::shell::options::{Options, listed};
use crate::shell::{Command, Word};

pub const ALL: usize = usize::MAX;
/// To compare a limit in bytes with one in lines.
const BYTES_IN_LINE: usize = 60;

/// For the first of these commands, whose output may be piped through the next ones.
pub fn lines(commands: &[Command]) -> usize {
    let Some((first, later)) = commands.split_first() else { return 0 };
    let filters = later.iter().map_while(|command| {
        let (lines, files) = passes(command)?;
        (files == 0 && command.inputs.is_empty()).then_some(lines)
    });
    filters.fold(passes(first).map_or(0, |(lines, _)| lines), usize::min)
}

/// How many lines of each input a command prints, and how many files it names. `None` if it is
/// not a program that prints its input.
fn passes(command: &Command) -> Option<(usize, usize)> {
    let (program, args) = (command.program()?, command.args());
    let (lines, files) = match program {
        "head" | "tail" => head(program, args),
        "sed" => sed(args),
        "awk" => {
            let options = Options::anywhere(args, "-F -v");
            let (program, files) = options.operands.split_first()?;
            (awk(&program.text), files.len())
        }
        _ if listed("cat nl bat batcat less more", program) => {
            (ALL, Options::anywhere(args, "").operands.len())
        }
        "wc" => (0, Options::anywhere(args, "").operands.len()),
        "grep" | "rg" => {
            let options = Options::anywhere(args, "-A -B -C -m");
            (0, options.operands.len().saturating_sub(1) + usize::from(options.has("-r -R")))
        }
        _ => return None,
    };
    Some((if command.outputs.is_empty() { lines } else { 0 }, files))
}

fn head(program: &str, args: &[Word]) -> (usize, usize) {
    let options = Options::anywhere(args, "-n -c --lines --bytes");
    let count =
        |word: &Word| match word.text.strip_prefix(if program == "head" { '-' } else { '+' }) {
            // All but the last lines, or all from a line on.
            Some(_) => ALL,
            None => word.text.trim_start_matches(['-', '+']).parse().unwrap_or(ALL),
        };
    let bytes = options.values("-c --bytes").last().map(|word| count(word) / BYTES_IN_LINE);
    let short = || args.iter().find_map(|word| word.text.strip_prefix('-')?.parse().ok());
    let lines = options.values("-n --lines").last().map(count).or(bytes).or_else(short);
    (lines.unwrap_or(10), options.operands.len())
}

fn sed(args: &[Word]) -> (usize, usize) {
    let options = Options::anywhere(args, "-e --expression");
    let mut scripts: Vec<&Word> = options.values("-e --expression").collect();
    let mut files = &options.operands[..];
    if scripts.is_empty() {
        scripts.extend(files.split_off_first());
    }
    let steps = scripts.iter().flat_map(|script| script.text.split(';')).map(str::trim);
    let lines = if options.has("-i --in-place") {
        0
    } else if options.has("-n --quiet --silent") {
        steps.filter_map(|step| step.strip_suffix('p')).map(range).fold(0, usize::saturating_add)
    } else {
        steps
            .filter_map(|step| step.strip_suffix('q'))
            .map(|at| at.parse().unwrap_or(0))
            .min()
            .unwrap_or(ALL)
    };
    (lines, files.len())
}

/// The length of one of sed's ranges. One that ends at a pattern is a search.
fn range(address: &str) -> usize {
    let Some((first, last)) = address.split_once(',') else {
        return if address.is_empty() { ALL } else { 1 };
    };
    match (first.trim().parse::<usize>(), last.trim().parse::<usize>()) {
        (Ok(first), Ok(last)) => last.saturating_sub(first).saturating_add(1),
        _ if last.contains('/') => 0,
        _ => ALL,
    }
}

fn awk(program: &str) -> usize {
    let numbers = program.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok());
    if program.contains(['/', '~']) || program.contains("END") {
        0
    } else if program.contains("NR") && program.contains(['<', '=']) {
        numbers.max().unwrap_or(ALL)
    } else {
        ALL
    }
}

#[test]
fn limits_and_searches_show_only_a_part() {
    for (command, shown) in [
        ("cat f", ALL),
        ("nl -ba f | sed -n '1,5p;10,14p'", 10),
        ("cat f; head -4 g", ALL),
        ("cat f | head -4", 4),
        ("head f", 10),
        ("head -n 200 f", 200),
        ("head -c 600 f", 10),
        ("tail -n +5 f", ALL),
        ("sed -n '1,$p' f", ALL),
        ("sed -n '/^---$/,/^---$/p' f", 0),
        ("sed -n /^description/p f", 1),
        ("sed 6q f", 6),
        ("sed -ni.bak p f", 0),
        ("awk 'NR<=4' f", 4),
        ("awk '/^name:/' f", 0),
        ("awk '{print NR, $0}' f", ALL),
        ("cat f | rg name", 0),
        ("cat f; grep -rn x", ALL),
        ("cat f > copy", 0),
        ("git diff f", 0),
    ] {
        assert_eq!(lines(&crate::shell::parse(command).unwrap().commands), shown, "{command}");
    }
}
