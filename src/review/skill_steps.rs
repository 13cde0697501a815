//! Finds the steps that come with a skill: its profile, and the `steps.toml` beside its `SKILL.md`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use crate::event::{Millis, same_skill};
use crate::handwritten::read_typed;
use crate::host::Host;
use crate::hosts;
use crate::project::resolve;
use crate::rules::Rules;
use crate::settings::Settings;
use crate::steps::{self, Step, overridden, profiles};
use crate::store::Store;
use crate::store::files::{FileStamp, stamp};
use crate::timeline::{Entry, Timeline};

#[derive(Default)]
pub struct SkillSteps {
    by_skill: HashMap<String, Vec<Arc<Step>>>,
    /// Each steps file that was looked for, as it was then.
    pub files: IndexMap<PathBuf, FileStamp>,
    /// The mistakes in those, each with its skill.
    pub problems: Vec<(String, String)>,
    /// The names and files of the installed skills, and when they were listed.
    installed: Option<(Vec<(String, PathBuf)>, Millis)>,
}

/// Where a skill was invoked.
pub struct Invoked<'i> {
    pub host: &'i str,
    pub cwd: &'i str,
    pub at: Millis,
    pub settings: &'i Settings,
}

impl<'i> Invoked<'i> {
    pub fn at(entry: &Entry, timeline: &'i Timeline, settings: &'i Settings) -> Self {
        Invoked { host: &timeline[entry.host], cwd: timeline.cwd(), at: entry.at, settings }
    }
}

impl SkillSteps {
    /// The first mistake in the steps of a skill that the project has adopted.
    pub fn problem_in_adopted(&self, project: &Rules) -> Option<&str> {
        let is_adopted = |skill| project.mode_of(skill) >= Some(steps::Mode::Check);
        self.problems.iter().find(|(skill, _)| is_adopted(skill)).map(|(_, problem)| &**problem)
    }

    pub fn of(&mut self, skill: &str, invoked: &Invoked<'_>) -> Vec<Arc<Step>> {
        if !self.by_skill.contains_key(skill) {
            let file = self.find(skill, invoked);
            let steps = self.beside(skill, file.as_deref());
            self.by_skill.insert(skill.to_owned(), steps);
        }
        self.by_skill[skill].clone()
    }

    /// The steps of a skill whose `SKILL.md` is `skill_file`.
    pub fn beside(&mut self, skill: &str, skill_file: Option<&Path>) -> Vec<Arc<Step>> {
        let is_plugins = || {
            skill_file
                .is_some_and(|file| resolve(file).iter().any(|folder| folder == profiles::PLUGIN))
        };
        let built_in = profiles::of(skill, is_plugins);
        // A command is a single file, so the folder around it is not its own.
        let Some(file) = skill_file.filter(|file| file.ends_with("SKILL.md")) else {
            return built_in;
        };
        let file = file.with_file_name(steps::FILE_NAME);
        self.files.insert(file.clone(), stamp(&file));
        let text = read_typed(&file).map_err(|error| error.to_string());
        match text
            .and_then(|text| text.map_or(Ok(Vec::new()), |text| steps::file::parse(&text, skill)))
        {
            Ok(own) => overridden(built_in, own),
            Err(problem) => {
                self.problems.push((skill.to_owned(), format!("{}: {problem}", file.display())));
                built_in
            }
        }
    }

    /// Listing the skills takes longer than a status line may, so the list is kept in the store. It
    /// is made again if it lacks a skill that was invoked since.
    fn find(
        &mut self,
        skill: &str,
        &Invoked { host, cwd, at, settings }: &Invoked<'_>,
    ) -> Option<PathBuf> {
        let (host, store) =
            (Host::named(host).unwrap_or(hosts::DEFAULT), Store::new(&settings.dir));
        let key = ("installed skills", host.name(), cwd);
        let file_in = |(skills, _): &(Vec<(String, PathBuf)>, Millis)| {
            let found = skills
                .iter()
                .find(|(name, _)| name == skill)
                .or_else(|| skills.iter().find(|(name, _)| same_skill(name, skill)));
            found.map(|(_, file)| file.clone())
        };
        self.installed = self.installed.take().or_else(|| store.recall(key));
        let is_good = |listed: &(_, Millis)| {
            file_in(listed)
                .map_or(listed.1 >= at, |file| file.as_os_str().is_empty() || file.exists())
        };
        if !self.installed.as_ref().is_some_and(is_good) {
            let skills = hosts::skills_by_any_name(host, Path::new(cwd), settings).into_iter();
            let listed = (
                skills.map(|skill| (skill.name, skill.file)).collect(),
                crate::event::now().max(at),
            );
            store.keep(key, &listed);
            self.installed = Some(listed);
        }
        file_in(self.installed.as_ref()?)
    }

    pub fn is_stale(&self) -> bool {
        self.files.iter().any(|(file, then)| stamp(file) != *then)
    }
}
