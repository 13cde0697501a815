//! The skills on this disk, over all hosts, and what keeps each from firing.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde::Serialize;

use crate::event::{bare_name, same_skill};
use crate::globs::Globs;
use crate::history::repository::Repository;
use crate::host::Host;
use crate::hosts::{self, Cause, InstalledSkill, Offered, SkillText};
use crate::project::{Project, resolve};
use crate::record::memory::is_own_command;
use crate::settings::Settings;

const FILE_NAME: &str = "SKILL.md";

#[derive(Default)]
pub struct Catalog {
    pub skills: Vec<Known>,
}

/// One skill. Hosts may have a copy of it each, and may name one file differently.
#[derive(Default)]
pub struct Known {
    /// The first is the one that its report has.
    pub names: Vec<String>,
    /// With symlinks resolved. The first is the one that its report describes.
    pub files: Vec<PathBuf>,
    pub text: Option<SkillText>,
    /// The `paths` of its front matter, if it has valid ones.
    pub paths: Option<Globs>,
    /// The repository that it is in. `None` for one that all projects have.
    pub project: Option<Repository>,
    /// The hosts that load it, each with its name there.
    pub loaded_by: Vec<(Host, String)>,
    /// Whether a SessionStart hook puts it into the context.
    pub is_injected: bool,
    obstacles: Vec<FoundCause>,
}

/// A reason why a host's model does not choose a skill.
#[derive(Clone, Debug, Serialize)]
pub struct FoundCause {
    pub host: Host,
    pub kind: Cause,
    pub file: String,
    pub text: String,
}

impl Catalog {
    /// For sessions in `dir`.
    pub fn of(dir: &Path, settings: &Settings) -> Catalog {
        let (mut catalog, project) = (Catalog::default(), Project::of(dir));
        let offers: Vec<_> = Host::all().map(|it| (it, Offered::by(it, dir, settings))).collect();
        for (host, Offered { skills, start_hooks, .. }) in &offers {
            for skill in skills {
                let folder = skill.file.parent().and_then(Path::file_name).unwrap_or_default();
                let mention = format!("/{}/{FILE_NAME}", folder.to_string_lossy());
                let known = catalog.add(skill, &project);
                known.loaded_by.push((*host, skill.name.clone()));
                known.is_injected |= start_hooks.iter().any(|text| text.contains(&mention));
            }
        }
        for (host, offered) in offers {
            for it in offered.obstacles {
                let cause = FoundCause::new(host, it.cause, &it.skill.file, &it.text);
                catalog.add(&it.skill, &project).obstacles.push(cause);
            }
        }
        catalog.skills.retain(|skill| !is_own_command(skill.name()));
        catalog
    }

    /// Looks through the project for a skill that no host has found. Returns whether it is there.
    pub fn search(&mut self, name: &str, dir: &Path) -> bool {
        let project = Project::of(dir);
        let mut walk = WalkBuilder::new(&project.root);
        walk.hidden(false).max_depth(Some(5)).filter_entry(|entry| entry.file_name() != ".git");
        let wanted = Path::new(bare_name(name)).join(FILE_NAME);
        let mut files = walk.build().flatten().map(ignore::DirEntry::into_path);
        let found = files.find(|file| file.ends_with(&wanted));
        found.map(|file| self.add(&InstalledSkill { name: name.into(), file }, &project)).is_some()
    }

    fn add(&mut self, skill: &InstalledSkill, project: &Project) -> &mut Known {
        let file = resolve(&skill.file);
        let found = (self.skills.iter().position(|it| it.names.contains(&skill.name)))
            .or_else(|| self.skills.iter().position(|it| it.files.contains(&file)));
        let index = found.unwrap_or_else(|| {
            let text = SkillText::of(&file);
            let patterns = text.iter().flat_map(|text| &text.paths).map(String::as_str);
            let paths = Globs::new(patterns).ok().filter(|paths| !paths.select_nothing());
            let is_own = project.is_repository() && skill.file.starts_with(&project.root);
            let project = is_own.then(|| Repository::of(project));
            self.skills.push(Known { text, paths, project, ..Known::default() });
            self.skills.len() - 1
        });
        let known = &mut self.skills[index];
        known.names.extend((!known.names.contains(&skill.name)).then(|| skill.name.clone()));
        known.files.extend((!known.files.contains(&file)).then_some(file));
        known
    }

    /// The skill that has exactly this name.
    pub fn get(&self, name: &str) -> Option<&Known> {
        self.skills.iter().find(|skill| skill.names.iter().any(|own| own == name))
    }
}

impl Known {
    pub fn name(&self) -> &str {
        &self.names[0]
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.names.iter().any(|own| same_skill(own, name))
    }

    /// Whether the host looks at its file, even if it then skips it.
    pub fn is_found_by(&self, host: Host) -> bool {
        self.loaded_by.iter().any(|(by, _)| *by == host)
            || self.obstacles.iter().any(|cause| cause.host == host)
    }

    /// Its own folders. A command is a single file, and has none.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|file| file.ends_with(FILE_NAME)).filter_map(|file| file.parent())
    }

    /// What keeps this host's model from choosing it. `was_matched` is whether an agent is known to
    /// have worked on a file of its `paths`.
    pub fn causes(&self, host: Host, was_matched: bool) -> Vec<FoundCause> {
        let mut causes: Vec<_> =
            self.obstacles.iter().filter(|it| it.host == host).cloned().collect();
        let waits_for = self.paths.as_ref().filter(|_| hosts::profile(host).waits_for_paths);
        // A pattern that matches every file holds nothing back.
        let waits_for = waits_for.filter(|paths| paths.to_string() != "**");
        if !self.is_found_by(host) {
            let text = "it is in a folder that this host does not read";
            causes.push(FoundCause::new(host, Cause::FolderNotRead, &self.files[0], text));
        } else if let Some(paths) = waits_for.filter(|_| !was_matched && causes.is_empty()) {
            let text = format!(
                "it is offered only once the agent works on a file in {paths}, and no recorded \
                 edit is of such a file"
            );
            causes.push(FoundCause::new(host, Cause::PathsNeverMatched, &self.files[0], &text));
        }
        causes
    }
}

impl FoundCause {
    fn new(host: Host, kind: Cause, file: &Path, why: &str) -> Self {
        let text = format!("{}: {why}.", hosts::profile(host).title);
        FoundCause { host, kind, file: file.to_string_lossy().into_owned(), text }
    }
}
