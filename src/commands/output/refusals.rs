//! The lines with which a tool says that it found no project, task or file to work on. An agent
//! gets them when it runs a command in the wrong folder. They say nothing about the code.

use super::formats::Sign::{self, NoSandbox, NoStart, NoTests};

const REFUSAL: &[Sign] = &[NoStart, NoTests];

#[rustfmt::skip]
pub const ROWS: &[(&str, &[Sign])] = &[
    ("{bwrap|sandbox-exec}: *", &[NoSandbox, NoTests]),
    // Rust.
    ("error: {could not find `Cargo.toml`|no such command: |no test target named }*", REFUSAL),
    ("error: {manifest path|package ID specification} `*` {does not exist|did not match any}*", REFUSAL),
    // Go.
    ("{go: go.mod file not found |no packages to test|no Go files in /}*", REFUSAL),
    ("{pattern|level=error} *: {directory prefix|lstat} *{not contain main module|no such file}*", REFUSAL),
    ("stat /*: directory not found", REFUSAL),
    // Python.
    ("*python*: {No module named|can't open file} *", REFUSAL),
    ("{ImportError: Start directory is not importable|Poetry could not find a pyproject.toml}*", REFUSAL),
    ("{ROOT: No loadable tox.ini|error: Failed to spawn: |mypy: error: Missing target}*", REFUSAL),
    ("FileNotFoundError: *'noxfile.py'", REFUSAL),
    ("{E902 No such file|An error has occurred: InvalidConfigError|An error has occurred: FatalError}*", REFUSAL),
    ("*: error: Cannot read file: No such file*", REFUSAL),
    // JavaScript.
    ("{npm error|npm ERR!} {Missing script: |enoent Could not read package.json}*", REFUSAL),
    ("{ERR_PNPM_NO_SCRIPT|ERR_PNPM_NO_IMPORTER_MANIFEST_FOUND|Usage Error: No project found}*", REFUSAL),
    ("ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL*Command * not found", REFUSAL),
    ("{error Command \"|error: Script not found|note: a package.json script |Error: no test specified}*", REFUSAL),
    ("{The following filters did not match any test files|Error: Could not find a config file }*", REFUSAL),
    ("{error: No test modules found|error: deno task couldn't find |Task not found: }*", REFUSAL),
    ("{x|×} Unable to read package.json*", REFUSAL),
    ("Could not find '/*'", REFUSAL),
    ("No files matching the pattern *", REFUSAL),
    ("{ESLint couldn't find a|error TS5058: |error TS5081: |tsc: The TypeScript Compiler}*", REFUSAL),
    // Java, .NET, Ruby and Elixir.
    ("[ERROR] The goal you specified requires a project *", REFUSAL),
    ("{Directory|Task} '*' {does not contain a Gradle build|not found in }*", REFUSAL),
    ("MSBUILD : error MSB100{3|9}: *", REFUSAL),
    ("{No Rakefile found|Don't know how to build task|Could not locate Gemfile|ruby: No such file}*", REFUSAL),
    ("{** (Mix) Could not find a Mix.Project}*", REFUSAL),
    // CMake and task runners.
    ("{No test configuration file found!|Failed to change working directory to }*", REFUSAL),
    ("{Error: not a CMake build directory|ninja: error: loading 'build.ninja'}*", REFUSAL),
    ("Error: /* is not a directory", REFUSAL),
    ("{make|gmake}*: {*** No targets specified}*", REFUSAL),
    ("{make|gmake}*: {***} *{: No such file or directory.  Stop.|] Error 127}", REFUSAL),
    ("{error: No justfile found|error: Justfile does not contain|task: No Taskfile found}*", REFUSAL),
    ("task: Task * does not exist", REFUSAL),
    ("mise ERROR {no task|unknown command}*", REFUSAL),
];
