//! Which skills Pi has, and how it shows that one was typed or read.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::home;
use super::obstacles::rejection;
use super::rows::Message;
use super::tools::Tool;
use crate::action::Action;
use crate::event::Source;
use crate::hosts::shared::config::read_json;
use crate::hosts::shared::json::{items, or_default, strings};
use crate::hosts::shared::skills::{
    FILE_NAME, InstalledSkill, declared_name, files_under, load, project_folders, read,
};
use crate::hosts::shared::transcript::tagged;
use crate::project::resolve;
use crate::settings::{Settings, expand_tilde};
use crate::text::Text;

/// Deeper than anyone nests skills.
const DEEPEST: usize = 7;

pub fn installed(dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let is_loaded = |file: &PathBuf| read(file).is_some_and(|text| rejection(&text).is_none());
    let loaded = files(Some(dir), settings).into_iter().filter(is_loaded);
    loaded.map(|file| InstalledSkill { name: declared_name(&file), file }).collect()
}

/// In Pi's order: those of the project in `dir`, the user's, and then those of packages.
pub fn files(dir: Option<&Path>, settings: &Settings) -> Vec<PathBuf> {
    let project = dir.map(|dir| (dir.join(".pi"), project_folders(dir, &[".agents/skills"])));
    let user = (home(settings), vec![settings.home.join(".agents/skills")]);
    let (mut files, mut packaged) = (Vec::new(), Vec::new());
    for (base, shared) in project.into_iter().chain([user]) {
        let config = read_json(&base.join("settings.json")).unwrap_or_default();
        let own = paths(&config["skills"], &base, settings).chain([base.join("skills")]);
        files.extend(own.flat_map(|path| below(&path, true)));
        files.extend(shared.iter().flat_map(|path| below(path, false)));
        for source in items(&config["packages"]) {
            let Some(source) = source.as_str().or(source["source"].as_str()) else { continue };
            let root = package_folder(source, &base, settings);
            let manifest = read_json(&root.join("package.json")).unwrap_or_default();
            let usual = manifest["pi"].is_null().then(|| root.join("skills"));
            let listed = paths(&manifest["pi"]["skills"], &root, settings).chain(usual);
            packaged.extend(listed.flat_map(|path| below(&path, true)));
        }
    }
    [files, packaged].concat()
}

fn paths(list: &Value, base: &Path, settings: &Settings) -> impl Iterator<Item = PathBuf> {
    strings(list).map(|path| base.join(expand_tilde(Path::new(path), &settings.home)))
}

/// Where Pi keeps `npm:NAME@VERSION`, `git:HOST/PATH@REF`, a URL, or a folder.
fn package_folder(source: &str, base: &Path, settings: &Settings) -> PathBuf {
    let unpinned = |name: &str| match name.rsplit_once('@') {
        Some((name, _)) if !name.is_empty() => name.to_owned(),
        _ => name.to_owned(),
    };
    let git = source.split_once("://").map(|(_, rest)| rest).or(source.strip_prefix("git:"));
    match (source.strip_prefix("npm:"), git) {
        (Some(name), _) => base.join("npm/node_modules").join(unpinned(name)),
        (_, Some(url)) => {
            let path = unpinned(url.trim_start_matches("git@")).replace(':', "/");
            base.join("git").join(path.trim_end_matches(".git"))
        }
        _ => base.join(expand_tilde(Path::new(source), &settings.home)),
    }
}

/// The skills at `path`. Pi looks for none inside another. In its own folders, `loose` Markdown
/// files at the top are skills too.
fn below(path: &Path, loose: bool) -> Vec<PathBuf> {
    let is_skill = |file: &PathBuf| {
        let is_loose = loose && (file == path || file.parent() == Some(path));
        let mut around = file.ancestors().skip(1).take_while(|dir| dir.starts_with(path));
        (file.ends_with(FILE_NAME) || (is_loose && file.extension().is_some_and(|it| it == "md")))
            && around.all(|dir| dir.join(FILE_NAME) == *file || !dir.join(FILE_NAME).exists())
    };
    let mut files: Vec<PathBuf> = files_under(path, DEEPEST).filter(is_skill).collect();
    files.sort();
    files
}

/// The name and arguments of the skill that a prompt was made from. Pi stores `/skill:NAME ARGS`
/// as the skill's text in a tag, and then the arguments.
pub fn typed(prompt: &str) -> Option<(&str, &str)> {
    let (name, rest) = prompt.strip_prefix("<skill name=\"")?.split_once("\" location=\"")?;
    Some((name, rest.split_once("\n</skill>\n\n").map_or("", |(_, args)| args.trim())))
}

/// The skills that a session can read.
pub struct Known {
    /// As Pi itself lists them. That includes those from its command line and from extensions.
    listed: Vec<InstalledSkill>,
    /// Looked up when it is first needed. It includes those that Pi does not offer to the model.
    installed: Option<Vec<InstalledSkill>>,
}

impl Known {
    pub fn new(listed: Vec<InstalledSkill>) -> Self {
        Known { listed, installed: None }
    }

    /// Adds the skills that a system prompt lists.
    pub fn take_listing(&mut self, sections: Option<&RawValue>) {
        #[derive(Default, Deserialize)]
        #[serde(default, bound = "'de: 'a")]
        struct Sections<'a> {
            skills: Text<'a>,
        }
        let Sections { skills } = or_default(sections);
        self.listed.extend(skills.split("<skill>").filter_map(|skill| {
            let file = tagged(skill, "location")?.replace("&apos;", "'").replace("&amp;", "&");
            Some(InstalledSkill { name: tagged(skill, "name")?.into(), file: file.into() })
        }));
    }

    /// The skill that a call loaded. Pi has no skill tool: the model reads the skill's file.
    pub fn read_by(
        &mut self,
        tool: &Tool<'_>,
        result: &Message<'_>,
        settings: &Settings,
    ) -> Option<Action> {
        let file =
            tool.read_whole(result).filter(|it| it.extension().is_some_and(|it| it == "md"))?;
        let real = resolve(&file);
        let find = |skills: &[InstalledSkill]| {
            let is_it = |it: &Path| it.file_name() == file.file_name() && resolve(it) == real;
            Some(skills.iter().find(|skill| is_it(&skill.file))?.name.clone())
        };
        let name = find(&self.listed).or_else(|| {
            file.ends_with(FILE_NAME).then_some(())?;
            find(self.installed.get_or_insert_with(|| installed(tool.cwd, settings)))
        })?;
        Some(load(name, Source::Read, tool.call().ok()?.id))
    }
}
