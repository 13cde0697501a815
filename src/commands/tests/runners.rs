//! Real runners' output, whole and through the filters that agents use.

use std::fs;

use super::*;

pub struct Fixture {
    name: String,
    command: String,
    /// `Unknown` for a run of zero tests.
    truth: CommandResult,
    counts: Option<(u32, u32)>,
    code: i32,
    note: String,
    pub output: String,
}

fn load(file: &str) -> Vec<Fixture> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/runners");
    let text = fs::read_to_string(folder.join(format!("{file}.txt"))).unwrap();
    let fixture = |case: &str| {
        let (head, output) = case.split_once('\n').unwrap();
        let [truth, exit, note, command] = head.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{file}: {head}")
        };
        let counts = truth.get(5..).and_then(|counts| counts.split_once('/'));
        Fixture {
            name: format!("{file}: {head}"),
            command: command.into(),
            truth: match &truth[..4] {
                "pass" => CommandResult::Pass,
                "fail" => CommandResult::Fail,
                _ => CommandResult::Unknown,
            },
            counts: counts.map(|(ok, bad)| (ok.parse().unwrap(), bad.parse().unwrap())),
            code: exit["exit ".len()..].parse().unwrap(),
            note: note.into(),
            output: output.into(),
        }
    };
    text.split("@@@ ").skip(1).map(fixture).collect()
}

/// The output of the first run in a file that has this note.
pub fn output(file: &str, note: &str) -> String {
    load(file).into_iter().find(|fixture| fixture.note == note).unwrap().output
}

fn test_runs() -> Vec<Fixture> {
    let files = "cargo nextest go pytest unittest jest vitest mocha node bun playwright rspec \
                 phpunit maven gradle dotnet swift written wrappers workspaces";
    files.split(' ').flat_map(load).collect()
}

impl Fixture {
    /// The result of `COMMAND filter`, which exits 0 and prints `lines`. Fails if that is untrue.
    fn through(&self, filter: &str, lines: &[&str]) -> CommandResult {
        let (call, output) = (parse(&format!("{} {filter}", self.command)), lines.concat());
        let result = |output| {
            let result = call.ran(&Ending { exit: Exit::Code(0), output, cut: false })[0].result;
            let is_true = result == self.truth || result == CommandResult::Unknown;
            // Gradle's last lines are the same with and without tests.
            let cannot_show = self.name.starts_with("gradle: none") && !output.contains(":test NO");
            assert!(is_true || cannot_show, "{result:?} for {} {filter}\n{output}", self.name);
            result
        };
        // Some hosts trim the output.
        if output.trim() != output.trim_end_matches('\n') || output.ends_with("\n\n") {
            result(output.trim());
        }
        result(&output)
    }

    fn lines(&self) -> Vec<&str> {
        self.output.split_inclusive('\n').collect()
    }
}

fn tail<'l>(lines: &'l [&'l str], n: usize) -> &'l [&'l str] {
    &lines[lines.len().saturating_sub(n)..]
}

#[test]
fn a_whole_run_has_its_true_result_and_counts() {
    for fixture in test_runs() {
        let rows = ran(&fixture.command, Exit::Code(fixture.code), &fixture.output);
        let [row] = &rows[..] else { panic!("{}: {rows:?}", fixture.name) };
        assert_eq!((row.kind, row.result), (CommandKind::Test, fixture.truth), "{}", fixture.name);
        // Go and Gradle do not count passing tests.
        let is_counted = !["go:", "gradle: pass"].iter().any(|it| fixture.name.starts_with(it));
        if fixture.counts.is_some() && is_counted && !fixture.name.contains("nextest: fail") {
            assert_eq!(row.passed.zip(row.failed), fixture.counts, "{}", fixture.name);
        }
    }
}

#[test]
fn a_whole_output_decides_without_the_exit_status_with_colours_or_prefixes() {
    type Decorate = fn(&str) -> String;
    let decorations: [Decorate; 7] = [
        |line| format!("{line}\n"),
        |line| format!("{line}\r\n"),
        |line| format!("\x1b[1;32m{line}\x1b(B\x1b[0m\n"),
        |line| format!("@shop/web:test: {line}\n"),
        |line| format!("[test:unit] {line}\n"),
        |line| format!("packages/web test: {line}\n"),
        |line| format!("web-1  | {line}\n"),
    ];
    // The status is all that tells this one.
    for fixture in test_runs().iter().filter(|it| it.note != "a later step fails") {
        for decorate in decorations {
            let output: String = fixture.output.lines().map(decorate).collect();
            let result = ran(&fixture.command, Exit::Unknown, &output)[0].result;
            assert_eq!(result, fixture.truth, "{}\n{output}", fixture.name);
        }
    }
}

#[test]
fn tail_never_gives_a_false_result() {
    for fixture in test_runs() {
        let lines = fixture.lines();
        for n in 1..=lines.len() + 6 {
            let result = fixture.through(&format!("2>&1 | tail -n {n}"), tail(&lines, n));
            let redirected = format!("> log 2>&1; tail -{n} log");
            assert_eq!(fixture.through(&redirected, tail(&lines, n)), result, "{}", fixture.name);
        }
    }
}

#[test]
fn head_never_gives_a_false_result() {
    for fixture in test_runs() {
        let lines = fixture.lines();
        for n in 1..=lines.len() + 6 {
            fixture.through(&format!("2>&1 | head -{n}"), &lines[..n.min(lines.len())]);
        }
    }
}

#[test]
fn grep_never_gives_a_false_result() {
    let words = "ok OK pass Pass PASS passed fail Fail FAIL error Error result Tests test 0 1";
    for fixture in test_runs() {
        for word in words.split(' ') {
            for (option, keeps) in [("", true), ("-v", false)] {
                let mut lines = fixture.lines();
                lines.retain(|line| line.contains(word) == keeps);
                fixture.through(&format!("2>&1 | grep {option} {word}"), &lines);
                fixture.through(&format!("2>&1 | grep {option} {word} | tail -3"), tail(&lines, 3));
            }
        }
    }
}

#[test]
fn an_output_that_the_host_cut_never_passes_by_itself() {
    for fixture in test_runs() {
        let ending = Ending { exit: Exit::Code(0), output: &fixture.output, cut: true };
        let result = parse(&format!("{} | cat", fixture.command)).ran(&ending)[0].result;
        assert!(result != CommandResult::Pass, "{}", fixture.name);
        assert!(
            result != CommandResult::Fail || fixture.truth == CommandResult::Fail,
            "{}",
            fixture.name
        );
    }
}

#[test]
fn nearly_all_runs_are_decided_behind_tail_20() {
    let mut runs = test_runs();
    runs.retain(|fixture| fixture.truth != CommandResult::Unknown);
    let is_open = |it: &&Fixture| it.through("2>&1 | tail -20", tail(&it.lines(), 20)) != it.truth;
    let open: Vec<&str> = runs.iter().filter(is_open).map(|fixture| &*fixture.name).collect();
    eprintln!("{} of {} are unknown: {open:#?}", open.len(), runs.len());
    assert!(open.len() * 100 <= runs.len() * 5);
}

#[test]
fn linters_and_builds_are_decided_by_their_status_or_their_last_lines() {
    for fixture in load("tools") {
        let row = &ran(&fixture.command, Exit::Code(fixture.code), &fixture.output)[0];
        let kind = format!("{:?}", row.kind).to_lowercase();
        assert_eq!((kind, row.result), (fixture.note.clone(), fixture.truth), "{}", fixture.name);
        let lines = fixture.lines();
        for n in 1..=lines.len() {
            fixture.through(&format!("2>&1 | tail -{n}"), tail(&lines, n));
            fixture.through(&format!("2>&1 | head -{n}"), &lines[..n]);
        }
        // A tool that prints nothing may just as well have crashed.
        let expected = if lines.is_empty() { CommandResult::Unknown } else { fixture.truth };
        assert_eq!(fixture.through("2>&1 | tail -40", &lines), expected, "{}", fixture.name);
    }
}

#[test]
fn two_runs_in_one_call_never_get_each_others_result() {
    let mut runs = test_runs();
    runs.retain(|it| !it.note.starts_with("long") && it.note != "a later step fails");
    for (at, first) in runs.iter().enumerate() {
        // The near ones are runs of the same runner, and the far ones of another.
        for step in [0, 1, 2, 5, 17, 30, runs.len() - 5, runs.len() - 1] {
            let second = &runs[(at + step) % runs.len()];
            for (n, join) in [(4, ";"), (12, "&&"), (99, ";"), (12, "; echo ----- next;")] {
                let between = if join.contains("echo") { "----- next\n" } else { "" };
                let [one, two] = [first, second].map(|it| tail(&it.lines(), n).concat());
                let [a, b] = [first, second].map(|it| format!("{} 2>&1 | tail -{n}", it.command));
                let (text, output) = (format!("{a} {join} {b}"), format!("{one}{between}{two}"));
                for (row, run) in ran(&text, Exit::Code(0), &output).iter().zip([first, second]) {
                    let is_true = [run.truth, CommandResult::Unknown].contains(&row.result);
                    assert!(is_true, "{row:?} for {} in {text}\n{output}", run.name);
                }
            }
        }
    }
}
