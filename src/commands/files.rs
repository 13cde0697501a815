//! Sorts a project's files into tests, docs, configuration and source.

use serde::{Deserialize, Serialize};

use crate::globs::Globs;
use crate::shell::options::listed;

const TEST_FOLDERS: &str = "test tests __tests__ __mocks__ __snapshots__ spec e2e testdata \
    fixtures cypress androidTest integrationTest Tests";
const DOC_EXTENSIONS: &str = "md mdx markdown rst adoc asciidoc txt org";
const DOC_NAMES: &str = "README LICENSE LICENCE COPYING NOTICE CHANGELOG AUTHORS CONTRIBUTING";
const PICTURES: &str = "png jpg jpeg gif svg webp pdf html";
const CONFIG_EXTENSIONS: &str = "yaml yml toml json jsonc json5 lock lockb ini cfg conf properties";
const CONFIG_NAMES: &str = "go.mod go.sum go.work Gemfile Pipfile CODEOWNERS pom.xml";
/// How a line that declares a test inside a source file starts.
const INLINE_TESTS: [&str; 8] = [
    "#[test]",
    "#[test_case",
    "#[rstest",
    "#[wasm_bindgen_test",
    "proptest!",
    "if (import.meta.vitest",
    "test \"",
    "unittest {",
];

/// What a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Test,
    Docs,
    Config,
    Source,
}

impl FileKind {
    /// Each kind, with the word for it in a rules file.
    pub const NAMED: [(&str, FileKind); 4] = [
        ("test", FileKind::Test),
        ("source", FileKind::Source),
        ("docs", FileKind::Docs),
        ("config", FileKind::Config),
    ];
}

/// `[files]` in the rules file. These patterns win over the built-in ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FilePatterns(Vec<(FileKind, Globs)>);

impl FilePatterns {
    pub fn add(&mut self, kind: FileKind, patterns: Globs) {
        self.0.push((kind, patterns));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `path` is relative to the project's root.
    pub fn kind(&self, path: &str) -> FileKind {
        self.0
            .iter()
            .find(|(_, patterns)| patterns.cover(path))
            .map_or_else(|| kind(path), |it| it.0)
    }
}

fn kind(path: &str) -> FileKind {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let extension = extension.to_ascii_lowercase();
    let folders: Vec<&str> = folders.split('/').collect();
    let is_in = |names: &str| folders.iter().any(|folder| listed(names, folder));
    // Text files that a build reads.
    let is_build_list = extension == "txt"
        && ["requirements", "constraints", "CMakeLists"].iter().any(|it| path.contains(it));
    let is_prose = listed(DOC_EXTENSIONS, &extension) && !is_build_list;
    let is_config = listed(CONFIG_EXTENSIONS, &extension) || listed(CONFIG_NAMES, name);
    let in_tests = is_in(TEST_FOLDERS) || folders.iter().any(|it| it.ends_with("Tests"));
    // A test's data may be a `.txt` file, but `spec/api.md` is a document.
    if is_prose && (extension != "txt" || !in_tests) && !is_in("testdata fixtures")
        || (extension.is_empty() && listed(DOC_NAMES, name))
        || (listed(PICTURES, &extension) && is_in("doc docs"))
    {
        FileKind::Docs
    } else if in_tests || (is_test_name(stem) && !is_config && !name.starts_with('.')) {
        FileKind::Test
    } else if is_config
        || is_build_list
        || folders.iter().chain([&name]).any(|part| part.starts_with('.'))
    {
        FileKind::Config
    } else {
        FileKind::Source
    }
}

/// `test_cart`, `cart_test`, `cart.spec`, `CartTest`, `tests`, `conftest`.
fn is_test_name(stem: &str) -> bool {
    let endings = ["_test", "_tests", "_spec", ".test", ".spec", ".cy", "-test", "Test", "Tests"];
    stem.starts_with("test_")
        || listed("test tests conftest", stem)
        || endings.iter().any(|ending| stem.ends_with(ending))
}

/// Whether the lines that an edit added to a source file declare a test, as `#[test]` does.
pub fn adds_inline_test<'a>(added: impl IntoIterator<Item = &'a str>) -> bool {
    added.into_iter().map(str::trim_start).any(|line| {
        // `#[tokio::test(flavor = "multi_thread")]`
        let attribute = line.strip_prefix("#[").and_then(|rest| rest.split(['(', ']']).next());
        let is_zig_test = || line.trim_end().ends_with('{');
        attribute.is_some_and(|name| name.ends_with("::test"))
            || (INLINE_TESTS.iter().any(|start| line.starts_with(start))
                && (!line.starts_with("test ") || is_zig_test()))
    })
}
