//! The skills and documents that a shell command shows to the model.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{PROJECT_FOLDERS, installed, installed_among, name_of, shown};
use crate::handwritten::read_typed;
use crate::hosts::codex::home;
use crate::hosts::shared::skills::FILE_NAME;
use crate::project::resolve;
use crate::settings::{Settings, expand_tilde};
use crate::shell::{self, Word};

/// What a command showed to the model.
pub struct Read {
    pub skills: Vec<String>,
    /// The files that may be documents, or belong to a skill.
    pub files: Vec<PathBuf>,
}

/// `dir` is where the command ran. Unless it is `ok`, only the files that exist count.
pub fn read_by(command: &str, dir: &Path, ok: bool, settings: &Settings) -> Read {
    let may_read = [".md", ".MD", ".markdown", "skills"].iter().any(|part| command.contains(part));
    let script = may_read.then(|| shell::parse(command).ok()).flatten();
    let script = script.unwrap_or_default();
    let own =
        command.contains("CODEX_HOME").then(|| Word::literal(home(settings).to_string_lossy()));
    let mut files = IndexSet::new();
    for (at, command) in script.commands.iter().enumerate() {
        let lines = shown::lines(&script.commands[at..]);
        if lines == 0 {
            continue;
        }
        let place = |word: &Word| {
            let path = Word::literal(&*word.text).path_from(command.dir.as_deref())?;
            Some(dir.join(expand_tilde(&path, &settings.home)))
        };
        for word in command.args().iter().chain(&command.inputs) {
            // A variable of a loop stands for each value that it is given.
            let values = script.assignments.iter().map(|(_, value)| value).chain(&own);
            let filled = values.filter(|_| word.has_hole()).map(|value| Word {
                text: word.pattern().replacen('*', &value.text, 1),
                glob: value.glob,
            });
            for word in
                filled.chain([word.clone()]).filter(|w| !w.has_hole() && !w.text.starts_with('-'))
            {
                let named = place(&word).into_iter().flat_map(|path| expanded(path, dir, settings));
                files.extend(named.filter(|file| is_enough(lines, file)));
            }
        }
    }
    // The other words are options' values and scripts, such as sed's.
    let is_markdown =
        |file: &Path| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"));
    let files = files.into_iter().filter(|file| (ok && is_markdown(file)) || file.is_file());
    let files: Vec<PathBuf> = files.collect();
    let skills = files.iter().filter(|file| is_skill(file, dir, settings));
    Read { skills: skills.map(|file| name_of(file)).collect(), files }
}

/// Whether so many of its lines count as reading the file. A model that looks over the skills
/// reads only their first lines, for the descriptions.
fn is_enough(lines: usize, file: &Path) -> bool {
    const ENOUGH: usize = 40;
    let whole = || read_typed(file).ok().flatten().map(|text| text.trim_end().lines().count());
    lines >= ENOUGH || whole().is_some_and(|whole| lines >= whole)
}

/// The path itself, or the installed skills that a pattern matches.
fn expanded(path: PathBuf, dir: &Path, settings: &Settings) -> Vec<PathBuf> {
    let pattern = path.to_string_lossy();
    if !pattern.contains(['*', '?']) {
        return vec![path];
    } else if !path.ends_with(FILE_NAME) {
        return Vec::new();
    }
    let mut builder = ignore::gitignore::GitignoreBuilder::new("/");
    let matcher = builder.add_line(None, &pattern).and_then(|builder| builder.build());
    let Ok(matcher) = matcher else { return Vec::new() };
    let mut files: Vec<PathBuf> = installed(dir, settings).into_iter().map(|s| s.file).collect();
    files.retain(|file| matcher.matched(file, false).is_ignore());
    files.sort();
    files
}

/// Whether Codex treats the file as a skill. Any other SKILL.md is just a file that the agent works
/// on.
fn is_skill(file: &Path, dir: &Path, settings: &Settings) -> bool {
    let in_folder = |level: &Path| PROJECT_FOLDERS.iter().any(|folder| level.ends_with(folder));
    let own = ["skills", "plugins/cache"].map(|folder| home(settings).join(folder));
    file.ends_with(FILE_NAME)
        && (file.ancestors().any(in_folder)
            || own.iter().any(|folder| file.starts_with(folder))
            || !installed_among(dir, settings, |other| resolve(other) == resolve(file)).is_empty())
}
