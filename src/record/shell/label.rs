//! A name for a command that is safe to store, such as `npm test`. It holds no other argument.

use crate::shell::Command;
use crate::shell::options::listed;

/// Programs whose first argument is a subcommand or a task, and never data.
const RUNNERS: &str = "npm pnpm yarn bun cargo go make just mise git jj gradle gradlew mvn dotnet";

pub fn label(command: &Command) -> String {
    let is_name = |word: &&str| {
        word.len() <= 24
            && word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_lowercase() || ":_-".contains(c))
    };
    let program = command.program().unwrap_or_default();
    let args = command.args().iter().map(|arg| arg.text.as_str()).take_while(is_name);
    let count = match command.args().first() {
        _ if !listed(RUNNERS, program) => 0,
        Some(first) if first == "run" && listed("npm pnpm yarn bun mise", program) => 2,
        _ => 1,
    };
    [program].into_iter().chain(args.take(count)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_label_holds_no_argument_but_a_runners_task() {
    for (text, expected) in [
        ("sed -i s/a/b/ a.rs && cargo test secret | tail", "cargo test"),
        ("npm run test:unit -- secret", "npm run test:unit"),
        ("cargo run secret", "cargo run"),
        ("make TOKEN=secret all", "make"),
        ("TOKEN=secret ./bin/deploy secret", "deploy"),
        ("pytest -q; rm -r out", "pytest"),
    ] {
        assert_eq!(super::effects::Effects::of(text).unwrap().label, expected, "{text}");
    }
}
