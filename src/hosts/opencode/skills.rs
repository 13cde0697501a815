//! Which skills opencode has, and how it shows that one was typed or read.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde_json::value::RawValue;

use super::{config, plugin_skills, tools, transcript};
use crate::action::{Action, Call, Intent};
use crate::event::Source;
use crate::handwritten::read_typed;
use crate::hosts::shared::front_matter::name_in;
use crate::hosts::shared::skills::{FILE_NAME, InstalledSkill, declared_name, folder_name, load};
use crate::project::resolve;
use crate::settings::Settings;

/// The skill that is built into opencode, and its heading.
const BUNDLED: (&str, &str) = ("customize-opencode", "\n# Customizing opencode\n");
/// The skills that are built into opencode 2.
const BUNDLED_IN_2: &[&str] = &["OpenCode", "Report", "Browser"];
/// Deeper than anyone nests skills.
const DEEPEST: usize = 12;

/// Where two have one name, opencode takes the one that it finds last. That one is first here.
pub fn installed(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let is_version_2 = transcript::was_used_by_version_2(settings);
    // opencode 1 skips a skill whose front matter has no name.
    let named = files(dir, settings).into_iter().rev().filter_map(|file| {
        let name = name_in(&read_typed(&file).ok()??);
        Some(InstalledSkill { name: name.or(is_version_2.then(|| folder_name(&file)))?, file })
    });
    let bundled = if is_version_2 { BUNDLED_IN_2 } else { &[BUNDLED.0] }.iter();
    let bundled = bundled.map(|&name| InstalledSkill { name: name.into(), file: PathBuf::new() });
    named.chain(bundled).collect()
}

/// Every SKILL.md that opencode looks at, in its order.
pub fn files(dir: &Path, settings: &Settings) -> Vec<PathBuf> {
    let is_on = |what: &str| !config::flag(&format!("OPENCODE_DISABLE_{what}"), settings);
    let others = [
        (".claude/skills", is_on("CLAUDE_CODE") && is_on("CLAUDE_CODE_SKILLS")),
        (".agents/skills", true),
    ];
    let others = others.into_iter().filter(|(_, wanted)| *wanted && is_on("EXTERNAL_SKILLS"));
    let mut files = Vec::new();
    for level in [settings.home.clone()].into_iter().chain(config::levels(dir)) {
        files.extend(others.clone().flat_map(|(folder, _)| below(&level.join(folder), true)));
    }
    let own = config::folders(dir, settings).into_iter();
    let own = own.flat_map(|folder| ["skill", "skills"].map(|name| folder.join(name)));
    let listed = config::skill_folders(dir, settings).into_iter();
    for folder in own.chain(listed) {
        files.extend(below(&folder, false));
    }
    // opencode 2 reports the folder of every skill, wherever it found that.
    let found: Vec<PathBuf> = files.iter().map(|file| resolve(file)).collect();
    let reported = plugin_skills::folders(dir, settings).into_iter();
    let reported = reported.flat_map(|folder| below(&folder, false));
    files.extend(reported.filter(|file| !found.contains(&resolve(file))));
    files
}

fn below(folder: &Path, with_hidden: bool) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(!with_hidden).follow_links(true).max_depth(Some(DEEPEST));
    walk.filter_entry(|entry| entry.file_name() != ".git");
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(|it| it.ends_with(FILE_NAME))
}

/// The name and arguments of the skill that a stored prompt was made from. That prompt is the
/// skill's body, then two lines about its folder, then the arguments.
pub fn typed(text: &str) -> Option<(String, &str)> {
    if text.starts_with("<!--") && text.contains(BUNDLED.1) {
        // It has no folder, so nothing shows where its arguments start.
        return Some((BUNDLED.0.into(), ""));
    }
    let (dir, rest) = text.rsplit_once("\nBase directory for this skill: ")?.1.split_once('\n')?;
    let rest = rest.strip_prefix("Relative paths in this skill")?;
    let args = rest.split_once('\n').map_or("", |(_, args)| args.trim());
    Some((declared_name(&Path::new(dir.trim()).join(FILE_NAME)), args))
}

/// A skill that the user named in a prompt to opencode 2, as in `@tdd add a greeting`.
pub fn mentioned(name: &str, prompt: &str) -> Action {
    let args = match prompt.strip_prefix('@') {
        Some(rest) => rest.split_once(char::is_whitespace).map_or("", |(_, args)| args),
        None => prompt,
    };
    Action::Skill { name: name.into(), args: args.trim().into(), source: Source::Prompt, id: None }
}

/// The skill that a call of the read tool loaded, if it read all of an installed SKILL.md. An agent
/// that is denied the skill tool has no other way.
pub fn read_by(
    call: &Call,
    args: Option<&RawValue>,
    dir: &Path,
    settings: &Settings,
) -> Option<Action> {
    let Intent::Read(files) = &call.intent else { return None };
    let file = files.first().filter(|file| call.tool == "read" && file.ends_with(FILE_NAME))?;
    let file = resolve(&dir.join(file));
    let lines = read_typed(&file).ok()??.lines().count();
    tools::reads_all(lines, args).then_some(())?;
    let skill = installed(dir, settings).into_iter().find(|skill| resolve(&skill.file) == file)?;
    Some(load(skill.name, Source::Read, call.id.clone()))
}
