//! Finds SKILL.md files and reads their front matter.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use sha2::{Digest, Sha256};

use super::transcript::tokens;
use crate::project::{Project, resolve};
use crate::settings::read_typed;

pub const FILE_NAME: &str = "SKILL.md";
/// The name, on every host, of the typed skill that the hook answers with the report.
pub const REPORT_SKILL: &str = "skill-audit:skill-audit";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstalledSkill {
    /// As the host names it, with any plugin's prefix.
    pub name: String,
    pub file: PathBuf,
}

/// What a SKILL.md holds at this moment.
#[derive(Clone, Debug)]
pub struct SkillText {
    /// A short hash of it, which is the same with any line endings.
    pub version: String,
    /// About how many tokens follow its front matter.
    pub tokens: Option<u32>,
    /// The patterns of the files that it says it is for.
    pub paths: Vec<String>,
}

impl SkillText {
    pub fn of(file: &Path) -> Option<SkillText> {
        let text = read(file)?.replace("\r\n", "\n");
        let body = split_front_matter(&text).map_or(&*text, |(_, body)| body);
        let version = hex::encode(&Sha256::digest(text.trim())[..4]);
        Some(SkillText { version, tokens: tokens(body), paths: patterns_in(&text, "paths") })
    }
}

pub fn read(file: &Path) -> Option<String> {
    read_typed(file).ok().flatten()
}

/// What stands between the `---` on the first line and the next, and what follows that.
pub fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let (opening, rest) = text.split_once('\n')?;
    let mut length = 0;
    for line in rest.split_inclusive('\n').take_while(|_| opening.trim_end() == "---") {
        if line.trim_end() == "---" {
            return Some((&rest[..length], &rest[length + line.len()..]));
        }
        length += line.len();
    }
    None
}

/// Each of `folders` in `dir` and in its ancestors up to the project's root.
pub fn project_folders(dir: &Path, folders: &[&str]) -> Vec<PathBuf> {
    let dir = resolve(dir);
    let root = Project::of_resolved(&dir).root;
    let levels = dir.ancestors().take_while(|level| level.starts_with(&root));
    levels.flat_map(|level| folders.iter().map(|folder| level.join(folder))).collect()
}

/// The files under `root`, through symlinks, at most `depth` levels down.
pub fn files_under(root: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(depth));
    walk.filter_entry(|entry| entry.file_name() != "node_modules");
    walk.build().flatten().map(ignore::DirEntry::into_path)
}

/// The SKILL.md files under `root`, in nested folders too.
pub fn nested(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files_under(root, 7).filter(|file| file.ends_with(FILE_NAME))
}

pub fn folder_name(file: &Path) -> String {
    file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}

/// The `name` in a SKILL.md's front matter, else the name of its folder.
pub fn declared_name(file: &Path) -> String {
    name_in(&read(file).unwrap_or_default()).unwrap_or_else(|| folder_name(file))
}

pub fn name_in(text: &str) -> Option<String> {
    text_in(text, "name")
}

/// A text value of a front matter, as one line. It may be quoted, follow `>-` or `|`, or start on
/// the next line. Returns `None` if it is absent or empty.
pub fn text_in(text: &str, key: &str) -> Option<String> {
    let joined = value_lines(text, key).collect::<Vec<_>>().join(" ");
    let value = match joined.chars().next()? {
        quote @ ('"' | '\'') => joined[1..].rsplit_once(quote).map_or(&*joined, |(it, _)| it),
        _ => &joined,
    };
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The names that a value of a front matter lists, in any of YAML's forms or with commas between.
pub fn names_in<'t>(text: &'t str, key: &str) -> impl Iterator<Item = &'t str> {
    let lines = value_lines(text, key);
    let words = lines.flat_map(|line| line.split([' ', '\t', ',', '[', ']', '"', '\'']));
    words.filter(|word| !matches!(*word, "" | "-"))
}

/// The same for patterns of paths, which may hold spaces, `[ab]` and `{a,b}`.
fn patterns_in(text: &str, key: &str) -> Vec<String> {
    let lines: Vec<&str> = value_lines(text, key).map(|it| it.trim_start_matches("- ")).collect();
    let joined = lines.join(",");
    let list = joined.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(&joined);
    let mut depth = 0;
    let patterns = list.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let patterns = patterns.map(|pattern| pattern.trim_matches([' ', '"', '\'']));
    patterns.filter(|pattern| !pattern.is_empty()).map(Into::into).collect()
}

/// The lines of one value in a front matter, without comments and block marks such as `>-`. A YAML
/// parser would not do, because hosts accept descriptions that are not valid YAML.
fn value_lines<'t>(text: &'t str, key: &str) -> impl Iterator<Item = &'t str> {
    let mut lines = text.trim_start().lines().map(str::trim_end);
    let opens = lines.next() == Some("---");
    let mut lines = lines.take_while(move |line| opens && *line != "---");
    let first = lines.find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (name.trim_end().trim_matches(['"', '\'']) == key).then_some(value)
    });
    let is_block_mark = |value: &str| {
        let options = value.strip_prefix(['>', '|']);
        options.is_some_and(|it| it.chars().all(|c| matches!(c, '+' | '-' | '1'..='9')))
    };
    let first = first.map(without_comment).filter(|value| !is_block_mark(value));
    let more = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', '#']));
    first.into_iter().chain(more.map(without_comment)).filter(|line| !line.is_empty())
}

fn without_comment(line: &str) -> &str {
    let line = line.trim();
    let quoted = line.chars().next().filter(|first| matches!(first, '"' | '\''));
    let from = quoted.and_then(|quote| line[1..].find(quote)).map_or(0, |end| end + 1);
    let end = if line.starts_with('#') { Some(0) } else { line[from..].find(" #") };
    end.map_or(line, |end| line[..from + end].trim_end())
}

#[test]
fn paths_are_read_in_each_form_that_people_write() {
    for value in [
        "db/**, src/*.{ts,tsx}",
        "\"db/**, src/*.{ts,tsx}\"",
        "['db/**', \"src/*.{ts,tsx}\"]",
        "[\n  'db/**',\n  'src/*.{ts,tsx}'\n  ]",
        "\r\n  - db/** # the schema\r\n  - \"src/*.{ts,tsx}\"",
    ] {
        let text = format!("---\npaths: {value}\nname: a\n---\n");
        assert_eq!(patterns_in(&text, "paths"), ["db/**", "src/*.{ts,tsx}"], "{value}");
    }
}
