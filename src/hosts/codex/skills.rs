//! Codex has no skill tool: the user mentions a skill as `$name`, or the model reads its SKILL.md.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{config, home};
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::skills::{
    FILE_NAME, InstalledSkill, declared_name, nested, project_folders,
};
use crate::project::resolve;
use crate::settings::{Settings, expand_tilde};
use crate::shell::{self, Command, Word};

const PROJECT_FOLDERS: [&str; 2] = [".agents/skills", ".codex/skills"];
/// Programs that put a file's text before the model. Searching or counting it does not.
const READERS: [&str; 10] =
    ["cat", "sed", "head", "tail", "nl", "awk", "bat", "batcat", "less", "more"];

pub fn installed(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    installed_among(dir, settings, |_| true)
}

/// Looking up a skill's plugin prefix is the slow part, so `wanted` filters the files first.
fn installed_among(
    dir: &Path,
    settings: &Settings,
    wanted: impl Fn(&PathBuf) -> bool,
) -> Vec<InstalledSkill> {
    let (home, config) = (home(settings), config(settings).unwrap_or_default());
    let mut roots = project_folders(dir, &PROJECT_FOLDERS);
    roots.push(settings.home.join(".agents/skills"));
    roots.extend([home.join("skills"), home.join("skills/.system"), "/etc/codex/skills".into()]);
    for (id, plugin) in config["plugins"].as_object().into_iter().flatten() {
        if let Some((name, market)) = id.split_once('@').filter(|_| plugin["enabled"] != false) {
            roots.push(home.join("plugins/cache").join(market).join(name));
        }
    }
    let rules = config["skills"]["config"].as_array().map_or(&[][..], Vec::as_slice);
    let is_off = |skill: &InstalledSkill| {
        rules.iter().filter(|rule| rule["enabled"] == false).any(|rule| {
            let path = rule["path"].as_str().map(|path| resolve(Path::new(path)));
            rule["name"] == *skill.name || path == Some(resolve(&skill.file))
        })
    };
    let files = roots.iter().flat_map(|root| nested(root)).filter(wanted);
    files.map(|file| InstalledSkill { name: name_of(&file), file }).filter(|s| !is_off(s)).collect()
}

/// A skill whose real file is inside a plugin gets that plugin's prefix, even through a symlink.
fn name_of(file: &Path) -> String {
    let (name, real) = (declared_name(file), resolve(file));
    let manifests = real.ancestors().skip(1).flat_map(|dir| {
        [".codex-plugin/plugin.json", ".claude-plugin/plugin.json"].map(|path| dir.join(path))
    });
    let mut plugins = manifests.filter_map(|m| Some(read_json(&m).ok()?["name"].as_str()?.into()));
    match plugins.next().or_else(|| cached_plugin(file)) {
        Some(plugin) => format!("{plugin}:{name}"),
        None => name,
    }
}

/// The plugin's name in a path `plugins/cache/<marketplace>/<plugin>/…`. This works even after an
/// update has removed the folder.
fn cached_plugin(file: &Path) -> Option<String> {
    let cache = file.ancestors().find(|dir| dir.ends_with("plugins/cache"))?;
    Some(file.strip_prefix(cache).ok()?.iter().nth(1)?.to_string_lossy().into_owned())
}

/// The installed skills that a prompt mentions, in order.
pub fn mentioned(prompt: &str, dir: &Path, settings: &Settings) -> Vec<String> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ':');
    let words = prompt.split('$').skip(1).filter_map(|rest| rest.split(|c| !in_name(c)).next());
    let words: IndexSet<&str> = words.filter(|word| !word.is_empty()).collect();
    if words.is_empty() {
        return Vec::new();
    }
    let installed = installed_among(dir, settings, |file| {
        let name = declared_name(file);
        words.iter().any(|word| word.ends_with(&name))
    });
    let known = words.into_iter().filter(|word| installed.iter().any(|skill| skill.name == *word));
    known.map(str::to_owned).collect()
}

/// The SKILL.md files of skills that a command, run in `dir`, shows to the model, with their
/// names. The files need not exist any more.
pub fn read_by(command: &str, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let script = command.contains(FILE_NAME).then(|| shell::parse(command).ok()).flatten();
    let script = script.unwrap_or_default();
    let own =
        command.contains("CODEX_HOME").then(|| Word::literal(home(settings).to_string_lossy()));
    let mut files = IndexSet::new();
    for (at, command) in script.commands.iter().enumerate() {
        if !shows_files(command) || script.commands.get(at + 1).is_some_and(filters_input) {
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
            for word in filled.chain([word.clone()]).filter(|w| w.text.ends_with(FILE_NAME)) {
                files.extend(place(&word).into_iter().flat_map(|p| expanded(p, dir, settings)));
            }
        }
    }
    let skills = files.into_iter().filter(|file| is_skill(file, dir, settings));
    skills.map(|file| InstalledSkill { name: name_of(&file), file }).collect()
}

fn shows_files(command: &Command) -> bool {
    let in_place = |word: &Word| {
        let short = word.text.strip_prefix('-').filter(|flags| !flags.starts_with('-'));
        word.text.starts_with("--in-place") || short.is_some_and(|flags| flags.contains('i'))
    };
    command.program().is_some_and(|program| READERS.contains(&program))
        && command.outputs.is_empty()
        && !command.args().iter().any(in_place)
}

/// Whether it counts or searches what the command before it prints.
fn filters_input(command: &Command) -> bool {
    let (options, operands): (Vec<_>, Vec<_>) =
        command.args().iter().partition(|word| word.text.starts_with('-'));
    command.inputs.is_empty()
        && match command.program() {
            Some("wc") => operands.is_empty(),
            Some("grep") => {
                operands.len() == 1 && !options.iter().any(|o| o.text.contains(['r', 'R']))
            }
            _ => false,
        }
}

/// The path itself, or the installed skills that a pattern matches.
fn expanded(path: PathBuf, dir: &Path, settings: &Settings) -> Vec<PathBuf> {
    let pattern = path.to_string_lossy();
    if !pattern.contains(['*', '?']) {
        return vec![path];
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
