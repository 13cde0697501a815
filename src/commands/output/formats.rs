//! The table of lines that runners, linters, build tools and wrappers print. See `pattern` for the
//! syntax. A line is matched without colours, a wrapper's prefix, and the blanks and `=` around it.
//! The first row that matches decides.

use super::refusals;
use Sign::*;

pub struct Format {
    pub name: &'static str,
    pub scope: Scope,
    pub rows: &'static [(&'static str, &'static [Sign])],
}

/// How much one summary covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The whole run, and a failure would show in the lines that open and close it. So it can be
    /// trusted even behind `grep`.
    SelfContained,
    /// The whole run, in several lines of which `grep` may drop some.
    Run,
    /// One suite of several. If any suite failed, the run's last lines say so again.
    Suite,
    /// One suite of several, with nothing at the end that covers them all.
    Part,
    /// The format is not a test runner's.
    NotTests,
}

impl Scope {
    /// Whether a summary covers only one suite of its run.
    pub fn has_suites(self) -> bool {
        matches!(self, Scope::Suite | Scope::Part)
    }
}

/// What a line shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// No suite of this run came before this line.
    RunStarts,
    /// A suite starts, so a summary must follow.
    SuiteStarts,
    /// The first line of a summary. Without it, `tail` may have cut off the failures.
    Opens,
    /// The same, but only right after a blank line.
    OpensAfterBlank,
    /// Its numbers count tests.
    Tests,
    /// Its numbers count files or the like, and matter only if one of them failed.
    Files,
    /// The last line that a summary needs.
    Closes,
    /// At least one test passed.
    Passes,
    Fails,
    /// Belongs to the summary before it.
    Follows,
    /// There was nothing to run.
    NoTests,
    /// A tool found no project, task or file to work on.
    NoStart,
    /// A failure that the tool also prints after a `NoStart` line, when it has done no work.
    Vague,
    /// A sandbox did not start.
    NoSandbox,
    /// The run was ended from outside.
    Stopped,
    /// The line with which a tool says that it succeeded.
    Success,
    /// Says nothing, and may come after the summary of a successful run.
    Harmless,
}

const SUMMARY: &[Sign] = &[Opens, Tests, Closes];
const FAILED_SUMMARY: &[Sign] = &[Opens, Tests, Closes, Fails];
const FAILED_AFTER: &[Sign] = &[Fails, Follows];

/// Errors of programs in general, which a passing test may print too.
pub const TRACE: &str = "trace";
pub const WRAPPER: &str = "wrapper";

#[rustfmt::skip]
pub static FORMATS: &[Format] = &[
    Format { name: WRAPPER, scope: Scope::NotTests, rows: refusals::ROWS },

    Format { name: "cargo", scope: Scope::Suite, rows: &[
        ("Finished {`test` profile|test [}*", &[RunStarts]),
        ("running % test{|s}", &[SuiteStarts]),
        ("test * ... ok", &[Passes]),
        ("test * ... FAILED", &[Fails]),
        ("test result: ok. % passed; *", SUMMARY),
        ("test result: FAILED. % passed; *", FAILED_SUMMARY),
        ("error: {test|doctest} failed*", FAILED_AFTER),
        ("error: % target{|s} failed:", FAILED_AFTER),
        ("all doctests ran in *", &[Harmless]),
    ] },
    Format { name: "nextest", scope: Scope::SelfContained, rows: &[
        ("Summary [*s] % test{|s} run: *", SUMMARY),
        ("Summary [*s] %/% test{|s} run: *{failed|timed out}*", FAILED_SUMMARY),
        ("Summary [*s] %/% test{|s} run: *", &[Stopped]),
        ("{FAIL|SIGSEGV|SIGABRT|TIMEOUT} [ *s] *", FAILED_AFTER),
        ("error: test run failed", FAILED_AFTER),
        ("error: no tests to run*", &[NoTests, Follows]),
    ] },
    Format { name: "go", scope: Scope::Suite, rows: &[
        ("ok  *[no tests to run]", &[Opens, Closes, NoTests]),
        ("ok  *(cached)*", &[Opens, Closes, Passes]),
        ("ok  *%.%s*", &[Opens, Closes, Passes]),
        ("?   *[no test files]", &[NoTests, Follows]),
        ("--- PASS: *", &[Passes]),
        ("--- FAIL: *", &[Fails]),
        ("FAIL\t* [setup failed]", &[Opens, Closes, Fails, Vague]),
        ("FAIL\t*", &[Opens, Closes, Fails]),
        ("FAIL", &[Fails, Follows, Vague]),
        ("*\"Action\":\"fail\"*", &[Fails]),
    ] },
    Format { name: "gotestsum", scope: Scope::SelfContained, rows: &[
        ("DONE % test{|s}* in %.%s", SUMMARY),
    ] },
    Format { name: "pytest", scope: Scope::SelfContained, rows: &[
        ("test session starts", &[RunStarts, SuiteStarts]),
        ("% {passed|failed|skipped|deselected|xfailed|xpassed|warning|error}* in %.%s*", SUMMARY),
        ("no tests ran in *", &[Opens, Closes, NoTests]),
        ("{FAILED|ERROR} *.py{::| - }*", &[Fails]),
        ("{FAILED|ERROR} *.py", &[Fails]),
        ("*.py::* {FAILED|ERROR} *[*]", &[Fails]),
        ("FAIL Required test coverage *", &[Fails]),
        ("ImportError while loading conftest *", &[Fails]),
        ("!* {KeyboardInterrupt|_pytest.results.Exit}*", &[Stopped]),
        ("ERROR: {file or directory not found:|not found:|usage:} *", &[NoTests]),
    ] },
    Format { name: "unittest", scope: Scope::Run, rows: &[
        ("Ran % test{|s} in %.%s", &[Opens, Tests]),
        ("OK", &[Closes]),
        ("OK ({skipped|expected failures}=*)", &[Tests, Closes]),
        ("FAILED ({failures|errors|skipped|expected|unexpected}*)", &[Tests, Closes, Fails]),
        ("NO TESTS RAN*", &[Closes, NoTests]),
        ("{FAIL|ERROR}: test* (*)", &[Fails]),
        ("Destroying test database *", &[Harmless]),
    ] },
    Format { name: "vitest", scope: Scope::Run, rows: &[
        ("Test Files  %*(%)", &[Opens, Files]),
        ("Tests  %*(%)", &[Tests, Closes]),
        ("FAIL  *.{test|spec}.*", &[Fails]),
        ("Errors  % error{|s}", FAILED_AFTER),
        ("ERROR: Coverage for *", FAILED_AFTER),
        ("No test files found*", &[NoTests]),
        ("{Start at|Duration|Type Errors  no errors}*", &[Harmless]),
    ] },
    Format { name: "jest", scope: Scope::SelfContained, rows: &[
        ("Test Suites: *% total", &[Opens, Files]),
        ("Tests: *% total", &[Tests, Closes]),
        ("FAIL *.{test|spec}.*", &[Fails]),
        ("Jest: *coverage threshold *", &[Fails]),
        ("No tests found*", &[NoTests]),
        ("{Snapshots:|Time:|Ran all test suites|Force exiting Jest}*", &[Harmless]),
    ] },
    Format { name: "mocha", scope: Scope::Run, rows: &[
        ("% passing (*)", SUMMARY),
        ("% pending", &[Harmless]),
        ("% failing", &[Opens, Tests, Closes, Follows]),
        ("Exception during run: *", &[Fails]),
        ("Error: No test files found*", &[NoTests]),
    ] },
    Format { name: "node", scope: Scope::Run, rows: &[
        ("{#|ℹ} pass %", &[Opens, Tests]),
        ("{#|ℹ} {fail|cancelled} %", &[Tests]),
        ("{#|ℹ} duration_ms *", &[Closes]),
        ("✖ failing tests:", FAILED_AFTER),
    ] },
    Format { name: "bun", scope: Scope::Run, rows: &[
        ("% pass", &[Opens, Tests]),
        ("% fail", &[Tests]),
        ("Ran % test{|s} across % file*", &[Closes]),
        ("(fail) *", &[Fails]),
        ("# Unhandled error between tests", &[Fails]),
    ] },
    Format { name: "deno", scope: Scope::SelfContained, rows: &[
        ("ok | % passed *", SUMMARY),
        ("FAILED | % passed *", FAILED_SUMMARY),
    ] },
    Format { name: "playwright", scope: Scope::Run, rows: &[
        ("Running % test{|s} using % worker*", &[RunStarts, SuiteStarts]),
        ("% failed", &[Opens, Tests]),
        ("% interrupted", &[Stopped]),
        ("% {flaky|skipped}", &[OpensAfterBlank, Tests]),
        ("% passed (*{s|m|h})", &[OpensAfterBlank, Tests, Closes]),
        ("% error{ was|s were} not a part of any test*", FAILED_AFTER),
        ("Error: No tests found*", &[NoTests]),
        ("{To open last HTML report run:|npx playwright show-report}", &[Harmless]),
    ] },
    Format { name: "rspec", scope: Scope::SelfContained, rows: &[
        ("% example{|s}, % failure*", SUMMARY),
        ("% run{|s}, % assertion{|s}, % failure*", SUMMARY),
        ("rspec ./* # *", FAILED_AFTER),
        ("{Randomized with seed|Coverage report generated} *", &[Harmless]),
    ] },
    Format { name: "phpunit", scope: Scope::Run, rows: &[
        ("OK (% test{|s}, % assertion{|s})", SUMMARY),
        ("OK, but *!", &[Opens]),
        ("{FAILURES|ERRORS}!", &[Opens, Fails]),
        ("Tests: %, Assertions: *", &[Tests, Closes]),
        ("No tests executed!", &[NoTests]),
    ] },
    Format { name: "maven", scope: Scope::Suite, rows: &[
        ("T E S T S", &[SuiteStarts]),
        ("Tests run: %, *Time elapsed*", &[Files]),
        ("Tests run: %, Failures: %, Errors: %, Skipped: %*", SUMMARY),
        ("{No tests to run.|Tests are skipped.}", &[NoTests]),
    ] },
    Format { name: "gradle", scope: Scope::Suite, rows: &[
        ("% test{|s} completed, % failed*", FAILED_SUMMARY),
        ("{> Task :|:}*{test|Test} {NO-SOURCE|SKIPPED}", &[NoTests]),
        ("{> Task :|:}*{test|Test}{| UP-TO-DATE| FROM-CACHE}", &[Passes]),
        ("{> Task :|:}*{test|Test} FAILED", FAILED_AFTER),
        ("> There were failing tests.*", FAILED_AFTER),
        ("> No tests found for given includes*", &[NoTests, Stopped]),
    ] },
    Format { name: "dotnet", scope: Scope::Part, rows: &[
        ("Determining projects to restore...", &[RunStarts]),
        ("Passed!  - Failed: *", SUMMARY),
        ("Failed!  - Failed: *", FAILED_SUMMARY),
        ("Test Run {Failed|Aborted}.", FAILED_AFTER),
        ("No test {is available in|matches the given testcase filter} *", &[NoTests]),
    ] },
    Format { name: "dotnet", scope: Scope::SelfContained, rows: &[
        ("Test summary: total: %, failed: %*", SUMMARY),
    ] },
    // `swift test` runs XCTest and then Swift Testing, and each has its own summary.
    Format { name: "swift", scope: Scope::Part, rows: &[
        ("Test Suite '{All|Selected} tests' passed *", &[RunStarts, Opens]),
        ("Test Suite '{All|Selected} tests' failed *", &[RunStarts, Opens, Fails]),
        ("Executed % test{|s}, with *", &[Tests, Closes]),
        ("Test Case '*' failed *", &[Fails]),
        ("*Test run started.", &[SuiteStarts]),
        ("*Test run with % test* passed after *", SUMMARY),
        ("*Test run with % test* failed after *", &[Opens, Closes, Fails]),
    ] },
    Format { name: "ctest", scope: Scope::SelfContained, rows: &[
        ("%* tests passed, % tests failed out of %", SUMMARY),
        ("No tests were found!!!", &[NoTests]),
        ("Total Test time *", &[Harmless]),
    ] },
    Format { name: "exunit", scope: Scope::Part, rows: &[
        ("% {test|doctest}*, % failure{|s}*", SUMMARY),
    ] },

    Format { name: "rustc", scope: Scope::NotTests, rows: &[
        ("Finished {`dev`|`release`|dev|release} *target(s) in *", &[Success]),
        ("{error: could not compile `|error[E}*", &[Fails]),
    ] },
    Format { name: "gc", scope: Scope::NotTests, rows: &[
        ("*.go:%:%: *", &[Fails]),
    ] },
    Format { name: "golangci", scope: Scope::NotTests, rows: &[
        ("0 issues.", &[Success]),
        ("% issues:", &[Fails]),
    ] },
    Format { name: "tsc", scope: Scope::NotTests, rows: &[
        ("*error TS%: *", &[Fails]),
    ] },
    Format { name: "eslint", scope: Scope::NotTests, rows: &[
        ("✖ % problem{|s} (0 errors, *", &[Harmless]),
        ("✖ % problem{|s} (*", &[Fails]),
    ] },
    Format { name: "ruff", scope: Scope::NotTests, rows: &[
        ("All checks passed!", &[Success]),
        ("Found 1 error.", &[Fails, Vague]),
        ("Found % errors.", &[Fails]),
    ] },
    Format { name: "mypy", scope: Scope::NotTests, rows: &[
        ("Success: no issues found in *", &[Success]),
        ("Found 1 error in 1 file (errors prevented *", &[Fails, Vague]),
        ("Found % error{|s} in % file*", &[Fails]),
    ] },
    Format { name: "formatter", scope: Scope::NotTests, rows: &[
        ("All matched files use Prettier code style!", &[Success]),
        ("{Diff in /|Would reformat: |would reformat |Code style issues found in }*", &[Fails]),
    ] },
    Format { name: "bundler", scope: Scope::NotTests, rows: &[
        ("✓ built in *", &[Success]),
        ("{error during build:|Failed to compile.}", &[Fails]),
    ] },
    Format { name: "msbuild", scope: Scope::NotTests, rows: &[
        ("Build succeeded{.| in | with }*", &[Success]),
        ("Build {FAILED.|failed with }*", &[Fails]),
        ("*): error CS%: *", &[Fails]),
    ] },
    Format { name: "swiftc", scope: Scope::NotTests, rows: &[
        ("Build complete! *", &[Success]),
        ("*.swift:%:%: error: *", &[Fails]),
    ] },

    Format { name: WRAPPER, scope: Scope::NotTests, rows: &[
        ("{make|gmake}*: {*** No rule to make target|Nothing to be done for} *", &[NoTests]),
        ("{make|gmake}: {'|`}*' is up to date.", &[NoTests]),
        ("*No tasks were executed as part of this run.", &[NoTests]),
        ("{No projects matched the filters|None of the selected packages has a}*", &[NoTests]),
        ("{make|gmake}*: *] {Terminated|Interrupt}", &[Stopped]),
        ("{make|gmake}*: *] Error %", FAILED_AFTER),
        ("{make|gmake}*: Target * not remade because of errors.", FAILED_AFTER),
        ("{make|gmake}[%]: Leaving directory *", &[Harmless]),
        ("*: {command not found|not found}", &[NoTests]),
        ("{npm error Lifecycle script|npm ERR! Lifecycle script|npm ERR! code ELIFECYCLE}*", FAILED_AFTER),
        ("{ELIFECYCLE|ERR_PNPM_RECURSIVE_|error Command failed with exit code}*", FAILED_AFTER),
        ("error: {script|Recipe} * {exited|failed} *code %", FAILED_AFTER),
        ("Exited with code 0", &[Harmless]),
        ("Exited with code %", FAILED_AFTER),
        ("{ERROR task failed|ERROR  run failed|task: Failed to run task|evaluation failed :(}*", FAILED_AFTER),
        ("{BUILD FAILURE|BUILD FAILED|FAILURE: Build failed|ninja: build stopped}*", FAILED_AFTER),
        ("[ERROR] [Help %] http*", FAILED_AFTER),
        ("{BUILD SUCCESS|congratulations :)}*", &[Success]),
        ("Tasks: *% successful, % total", &[Harmless]),
        ("{Done|Done.}", &[Harmless]),
        ("{Done in |Finished in |Cached: |Total time: |Finished at: |Configuration cache entry |> |$ |npm notice}*", &[Harmless]),
        ("% actionable task*", &[Harmless]),
    ] },
    Format { name: TRACE, scope: Scope::NotTests, rows: &[
        ("{AssertionError|SyntaxError: |ModuleNotFoundError: |at Context.<anonymous> (}*", &[Fails]),
        ("{code: 'ERR_ASSERTION',|Segmentation fault|PHP Fatal error: |thrown in /}*", &[Fails]),
    ] },
];
