//! Kinds, labels and filters of commands, and kinds of files.

use super::*;
use crate::commands::call::Planned;
use crate::globs::Globs;

/// A command, and after the arrow its kind, whether it is partial, and its label.
const COMMANDS: &str = "
cargo +nightly test --workspace --features a -- --nocapture => test cargo test
cargo nextest run => test cargo nextest
cargo test cart => test partial cargo test
cargo test -p cart => test partial cargo test
cargo test --no-run => build cargo test
cargo clippy --all-targets -- -D warnings => lint cargo clippy
cargo fmt => other cargo fmt
cargo fmt --check => lint cargo fmt
go test -race -count 1 ./... => test go test
go test -run=Cart ./... => test partial go test
go test ./cart => test partial go test
uv run --with x python3.12 -m pytest -q -n 4 tests/ => test pytest
.venv/bin/pytest tests/test_cart.py::test_a => test partial pytest
pytest -k 'not slow' => test partial pytest
pytest --collect-only => other pytest
python -m unittest discover => test unittest
python manage.py test cart => test partial python manage.py test
tox -e lint => lint tox
npm t => test npm t
npm test -- cart.test.js => test partial npm test
npm test -- --coverage => test npm test
npm run test:setup => other npm run test:setup
npm run test:types => lint npm run test:types
npm ci => other npm ci
pnpm -r test:unit => test pnpm test:unit
pnpm --filter web test => test partial pnpm test
pnpm vitest run => test vitest
pnpm tsc --noEmit => lint tsc
yarn workspace web build => build yarn build
npx playwright test --grep cart => test partial playwright test
bun test => test bun test
turbo run lint => lint turbo run lint
node --test => test node --test
bundle exec rspec spec/cart_spec.rb:3 => test partial rspec
make => build make
make -j 4 lint test-e2e => test make test-e2e
make test TEST=cart => test partial make test
make -n test => other make test
make -q test => other make test
just -q test => test just test
npx jest -v => other jest
pytest -v => test pytest
docker run -v a:b app jest => test jest
python -m tox -l => other tox
ctest -N => other ctest
./gradlew test -m => other gradlew test
mvn test -Dmaven.test.skip => build mvn test
just deploy test => other just deploy
mise run test:ci => test mise run test:ci
mvn -q clean test -Dtest=Cart => test partial mvn test
mvn test -DskipTests => build mvn test
./gradlew integrationTest => test gradlew integrationTest
./gradlew build -x test => build gradlew build
dotnet test App.sln => test dotnet test
swift test --filter Cart => test partial swift test
docker compose exec -T web pytest => test pytest
docker run -d app pytest => other docker run
./scripts/test.sh => test test.sh
bash scripts/lint.sh => lint bash
./test-connection.sh => other test-connection.sh
git -c a=b commit -m '--dry-run' => commit git commit
git push origin main => push git push
git push --dry-run => other git push
curl -H 'Authorization: hunter2' https://example.com => other curl
TOKEN=hunter2 deploy hunter2 => other deploy
npm --token hunter2 publish => other npm
npx --otp hunter2 deploy => other shell
make --password hunter2 => other make
make AKIAIOSFODNN7EXAMPLE => other make
rake 'login[hunter2]' => other rake
python hunter2.py => other python
python -c hunter2 => other python
python -m hunter2 => other python
TOKEN= ghp_abcDEF0123456789abcDEF0123456789abcd deploy => other shell
$PROGRAM hunter2 => other shell
'my password is hunter2' => other shell";

#[test]
fn a_command_has_a_kind_and_a_safe_label() {
    for (text, expected) in COMMANDS.lines().filter_map(|line| line.split_once(" => ")) {
        let call = parse(text);
        let Planned { kind, label, partial, .. } = call.planned().remove(0);
        let kind_name = format!("{kind:?}").to_lowercase();
        let partial = if partial { " partial" } else { "" };
        assert_eq!(format!("{kind_name}{partial} {label}"), expected, "{text}");
        let passes_filter = may_matter(text, &CommandPatterns::default());
        assert!(passes_filter || kind == CommandKind::Other, "{text}");
    }
}

#[test]
fn the_prefilter_rules_out_everyday_commands() {
    for text in [
        "ls tests/ && cat tests/test_cart.py | head -50",
        "git diff --stat src/build.rs; git log --oneline -5",
        "grep -rn 'fn test' src",
        "test -f a && echo build",
        "cargo add serde",
        "python recalc.py",
    ] {
        assert!(!may_matter(text, &CommandPatterns::default()), "{text}");
    }
}

#[test]
fn a_label_names_a_script_only_if_it_exists() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::create_dir(dir.path().join("tools")).unwrap();
    std::fs::write(dir.path().join("tools/recalc.py"), "").unwrap();
    let label = |text| main_label(text, dir.path());
    assert_eq!(label("python -u tools/recalc.py secret").unwrap(), "python recalc.py");
    assert_eq!(label("cd tools && python recalc.py").unwrap(), "python recalc.py");
    assert_eq!(label("python recalc.py").unwrap(), "python");
    assert_eq!(label("rm -r out; npm install && npm test | tail").unwrap(), "npm test");
    assert_eq!(label("git status"), None);
}

#[test]
fn a_project_adds_commands_of_its_own() {
    let toml = "test = ['./qa.sh', 'uv run inv all', 'cargo test']\nlint = ['make style']";
    let patterns: CommandPatterns = toml::from_str(toml).unwrap();
    for (text, kind) in [
        ("./qa.sh --fast", CommandKind::Test),
        ("cd app && bash ../qa.sh", CommandKind::Test),
        ("uv run inv all", CommandKind::Test),
        ("make style", CommandKind::Lint),
        ("uv run inv docs all", CommandKind::Other),
        ("chmod +x ./qa.sh", CommandKind::Other),
        ("cargo test", CommandKind::Test),
        ("cargo test --no-run", CommandKind::Build),
    ] {
        assert_eq!(Call::parse(text, Path::new("/"), &patterns).planned()[0].kind, kind, "{text}");
        assert!(may_matter(text, &patterns), "{text}");
    }
}

#[test]
fn a_file_has_a_kind_by_its_path() {
    let built_in = FilePatterns::default();
    for (kind, paths) in [
        (
            FileKind::Test,
            "tests/cli.rs src/a/tests.rs cart_test.go test_cart.py web/a.spec.tsx conftest.py",
        ),
        (
            FileKind::Test,
            "src/test/java/A.java App.Tests/A.cs tests/fixtures/a.md tests/a.json tests/a.txt",
        ),
        (
            FileKind::Docs,
            "README.md LICENSE docs/a.png notes.txt spec/api.md tests/README.md .github/a.md",
        ),
        (FileKind::Config, ".gitignore .github/run.sh Cargo.toml a/package.json yarn.lock go.sum"),
        (FileKind::Config, "requirements-dev.txt tsconfig.spec.json .env.test"),
        (FileKind::Source, "src/latest.rs src/contest/a.py Makefile docs/conf.py src/license.rs"),
    ] {
        paths.split(' ').for_each(|path| assert_eq!(built_in.kind(path), kind, "{path}"));
    }
    let mut own = FilePatterns::default();
    own.add(FileKind::Test, Globs::new(["qa/**"]).unwrap());
    own.add(FileKind::Source, Globs::new(["prompts/"]).unwrap());
    assert_eq!(own.kind("qa/a/b.py"), FileKind::Test);
    assert_eq!(own.kind("prompts/system.md"), FileKind::Source);
    assert_eq!(own.kind("README.md"), FileKind::Docs);
}

#[test]
fn an_inline_test_is_told_from_its_declaration() {
    for line in ["    #[test]", "#[tokio::test(start_paused = true)]", "test \"adds\" {"] {
        assert!(adds_inline_test(["fn a() {}", line]), "{line}");
    }
    assert!(!adds_inline_test(["// #[test]", "#[cfg(test)]", "test \"$a\" = b"]));
}
