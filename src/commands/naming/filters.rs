//! Reads the arguments that make a runner run only some tests, or none.

use super::{Named, Style};
use crate::commands::CommandKind::{self, Build, Other, Test};
use crate::shell::Word;
use crate::shell::options::listed;

/// Options that select some of the tests.
const SELECTING: &str = "-k -m -t -g -e -E -R -run -skip -short --grep --grep-invert --fgrep \
    --filter --example --tag --testNamePattern --test-name-pattern --testPathPattern --test-only \
    --testPathPatterns --testsuite --group --exclude-group --project --shard --lf --last-failed \
    --deselect --ignore --only-failures --onlyChanged --changed --findRelatedTests --skip \
    --package --lib --bin --bins --doc --exclude --ignored -only-testing";
/// Other options whose value is the next word. After an option that is in neither list, a word
/// counts as a filter, so a mistake here marks a full run as partial and never the reverse.
const VALUED: &str = "-n -j -c -C -o -r -W -f -F -p -count -timeout -tags -parallel -coverprofile \
    --tb --maxfail --cov --cov-report --durations --color --config --reporter --format --timeout \
    --features --target --profile --manifest-path --target-dir --jobs --test-threads --workers \
    --maxWorkers --retries --require --import --test-reporter --configuration --verbosity --logger \
    --concurrency --workspace-concurrency --prefix --dir --cwd --test-dir";
/// Operands that select everything.
const EVERYTHING: &str = ". ./... ... //... test tests spec src run discover";
/// Options with which a tool only prints something.
const ONLY_PRINTING: &str = "--help -h --version --list -list --listTests --list-tests --showConfig \
    --collect-only --co --fixtures --markers --dry-run --dry --just-print --init --clearCache \
    --print-config --show-only --setup-plan --setup-only";
/// The same, for arguments that mean something else to other tools: `pytest -v` runs the tests.
const ONLY_PRINTING_IN: [(&str, &str); 8] = [
    ("jest vitest rspec tsc eslint", "-v"),
    ("mocha", "-V"),
    ("tox nox", "-l -a list config"),
    ("ctest", "-N"),
    ("go", "-n"),
    ("gradle gradlew", "-m"),
    ("make gmake", "-n -q -t"),
    ("just", "-n -l"),
];
/// Options with which a tool builds the tests but does not run them.
const ONLY_BUILDING: &str =
    "--no-run -DskipTests -DskipTests=true -Dmaven.test.skip -Dmaven.test.skip=true";
/// Options with which a tool exits 0 after a failure, or with nothing to run.
const NEVER_FAILING: &str = "--if-present --exit-zero --passWithNoTests --pass-with-no-tests \
    --ignore-errors --fail-never -fn -Dmaven.test.failure.ignore -Dmaven.test.failure.ignore=true \
    -DtestFailureIgnore=true --issues-exit-code=0 --pass-on-failing-test-suite";

/// Whether an exit status of 0 says nothing of how the command went.
pub fn hides_failure(words: &[Word]) -> bool {
    let is_make = words.first().and_then(Word::program).is_some_and(|it| listed("make gmake", it));
    words.iter().any(|word| listed(NEVER_FAILING, &word.text) || (is_make && word == "-i"))
}

/// The kind of a command that is told not to do its usual work, as in `cargo test --no-run`.
pub fn kind_without_running(words: &[Word], named: &Named) -> Option<CommandKind> {
    let has = |options: &str| words.iter().any(|word| listed(options, &word.text));
    let excludes_tests = words.windows(2).any(|pair| pair[0] == *"-x" && pair[1] == *"test");
    if named.label.starts_with("git ") {
        None
    } else if has(ONLY_PRINTING) || has_own_printing_option(words, named) {
        Some(Other)
    } else if has(ONLY_BUILDING) || (excludes_tests && named.style == Style::Wrapper) {
        Some(if named.kind == Test { Build } else { named.kind })
    } else {
        None
    }
}

/// Only the words after the tool count, and not the `-v` in `docker run -v a:b app jest`.
fn has_own_printing_option(words: &[Word], named: &Named) -> bool {
    let tool = named.label.split(' ').next().unwrap_or_default();
    let args = words.iter().skip_while(|word| word.program() != Some(tool));
    let own = ONLY_PRINTING_IN.iter().find(|(tools, _)| listed(tools, tool));
    own.is_some_and(|(_, options)| args.skip(1).any(|arg| listed(options, &arg.text)))
}

/// Whether a runner's arguments hold a filter. The first `subcommands` operands are not filters.
pub fn narrows(args: &[Word], mut subcommands: usize) -> bool {
    // After `cargo test`, these two select a package and a test file.
    let has_subcommand = subcommands > 0;
    let mut args = args.iter().map(|arg| arg.text.as_str());
    while let Some(arg) = args.next() {
        let name = arg.split(['=', ':']).next().unwrap_or_default();
        if listed(SELECTING, name) || (has_subcommand && listed("-p --test", name)) {
            return true;
        } else if listed(VALUED, arg) {
            args.next();
        } else if !arg.starts_with(['-', '+']) {
            let operand = arg.trim_end_matches('/');
            let whole = listed(EVERYTHING, operand.strip_prefix("./").unwrap_or(operand))
                || operand.ends_with(".sln");
            match subcommands.checked_sub(1) {
                Some(left) => subcommands = left,
                None if !whole => return true,
                None => {}
            }
        }
    }
    false
}

/// The same for a task runner: `make test TEST=cart`, `mvn test -Dtest=Cart`, `gradle :app:test`.
pub fn narrows_task(args: &[Word]) -> bool {
    args.iter().any(|arg| {
        let name = arg.text.split_once('=').map_or("", |(name, _)| name).to_ascii_uppercase();
        let mut words = name.trim_start_matches("-D").split(['_', '.']);
        words.any(|word| listed("TEST TESTS SPEC FILE FILES FILTER ARGS PKG RUN K", word))
            || listed("--tests -pl --projects", &arg.text)
            || arg.text.strip_prefix(':').is_some_and(|task| task.contains(':'))
    })
}
