//! The programs that are known to write files without naming them: formatters, generators, installers.

use heck::ToSnakeCase;

use crate::shell::Word;
use crate::shell::options::listed;

/// Formatters, generators and unpackers, which write files that they are not given by name.
const WRITERS: &str = "rustfmt black isort yapf autopep8 goimports gofumpt ktfmt swiftformat \
    stylua alejandra nixfmt treefmt pre-commit lint-staged protoc sqlc mockgen bindgen cbindgen \
    cookiecutter copier yo plop hygen degit jscodeshift fastmod sd patch apply_patch unzip";
/// Programs whose first operands name a task, as in `npm run format` or `sh gen.sh`.
const TASK_RUNNERS: &str = "npm pnpm yarn bun deno cargo go make just task mise rake mix gradle \
    gradlew mvn dotnet swift dart flutter zig composer bundle gem pod pip pip3 uv poetry pipenv \
    pdm hatch pixi rails ng nx turbo prisma drizzle-kit alembic buf terraform tofu ruff biome \
    dprint taplo python python3 node tsx php ruby sh bash zsh django-admin";
/// Words that mark a task, a script or an MCP tool as one that writes files.
const WRITING_WORDS: &str = "fmt gofmt format fix autofix tidy gen generate codegen scaffold \
    makemigrations install add remove uninstall update upgrade lock vendor init new create write \
    edit replace rename move delete patch";
/// Words that take that back, as in `format:check` and `test_update.py`.
const CHECKING_WORDS: &str = "check test tests pytest unittest spec verify get list";
const WRITING_OPTIONS: &str = "--write --fix --autocorrect --in-place --update-snapshots \
    --updateSnapshot --snapshot-update";
const CHECKING_OPTIONS: &str = "--check --dry-run --diff --verify-no-changes";

/// Whether a name such as `lint:fix`, `gen-types.sh` or `writeFile` says that it writes files.
pub fn name_says_writes(name: &str) -> bool {
    let words = name.rsplit('/').next().unwrap_or_default().to_snake_case();
    let has = |list| words.split('_').any(|word| listed(list, word));
    has(WRITING_WORDS) && !has(CHECKING_WORDS)
}

/// Whether it is a formatter, a generator, an installer or the like.
pub fn is_writer(program: &str, args: &[Word]) -> bool {
    let has =
        |options| args.iter().any(|arg| listed(options, arg.text.split('=').next().unwrap_or("")));
    let mut operands = args.iter().map(|arg| &*arg.text).filter(|arg| !arg.starts_with(['-', '+']));
    let mut task = operands.next().unwrap_or_default();
    if listed("run run-script mod manage.py artisan", task) {
        task = operands.next().unwrap_or_default();
    }
    let is_short_form = match program {
        "npm" | "pnpm" | "bun" => listed("i ci up rm", task),
        "yarn" => args.is_empty(),
        "rails" | "ng" | "nx" => task == "g",
        "go" => task == "get",
        "uv" => task == "sync",
        "prettier" | "shfmt" => has("-w"),
        "clang-format" => true,
        "rubocop" => has("-a -A"),
        "jest" | "vitest" => has("-u"),
        "tar" => args.first().is_some_and(|mode| mode.text.contains('x')),
        _ => false,
    };
    let runs_writer =
        listed(TASK_RUNNERS, program) && (name_says_writes(task) || listed(WRITERS, task));
    let is_named_so = listed(WRITERS, program) || name_says_writes(program);
    (is_short_form || runs_writer || is_named_so || has(WRITING_OPTIONS)) && !has(CHECKING_OPTIONS)
}

#[test]
fn formatters_generators_and_installers_may_write_anything() {
    let writers = "cargo +nightly fmt; npx prettier --write src; npm i left-pad; go mod tidy; \
            npm run lint:fix; uv run ruff check --fix; python -m black src; ./scripts/gen-types.sh; \
            python manage.py makemigrations; patch -p1 < x; git apply x; make generate; rails g model";
    let others = "cargo fmt --check; npm run format:check; npm test -- update; cargo test add; \
            npm run lint; make; ruff check; git commit -m fix; python -m pytest new; prettier src";
    for (texts, expected) in [(writers, true), (others, false)] {
        for text in texts.split("; ") {
            let targets = super::effects::Effects::of(text).unwrap().targets;
            assert_eq!(targets.contains(&super::writes::Target::Anything), expected, "{text}");
        }
    }
}
