//! The git settings that decide what an alias means and where a push goes.

use std::io::ErrorKind;
use std::path::PathBuf;

use crate::project::Project;
use crate::settings::Settings;
use crate::shell::git::Git;

const SYSTEM_FILES: [&str; 3] =
    ["/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"];
const OVERRIDES: [&str; 4] =
    ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"];

/// Keys in lower case and their values, the last one winning.
pub struct Config(Vec<(String, String)>);

impl Config {
    /// The settings of one command; `None` if git cannot read them.
    ///
    /// Asking git costs more than all the rest of a verdict, so it is asked only if one of its
    /// files holds one of the `words`.
    pub fn read(
        git: &Git<'_>,
        project: &Project,
        words: &[&str],
        settings: &Settings,
    ) -> Option<Self> {
        let mut entries = Vec::new();
        if may_mention(words, project, settings) {
            let listed = project.git().args(["config", "--list", "-z"]).output().ok()?;
            let listed = listed.status.success().then_some(listed.stdout)?;
            for entry in String::from_utf8_lossy(&listed).split_terminator('\0') {
                let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
                entries.push((key.to_ascii_lowercase(), value.to_owned()));
            }
        }
        entries.extend(git.settings().map(|(key, value)| (key, value.to_owned())));
        Some(Config(entries))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).pop()
    }

    pub fn all(&self, key: &str) -> Vec<&str> {
        let named = self.0.iter().filter(|(found, _)| found.eq_ignore_ascii_case(key));
        named.map(|(_, value)| value.as_str()).collect()
    }

    pub fn is_on(&self, key: &str) -> bool {
        let off = ["false", "no", "off", "0", "", "never"];
        self.get(key).is_some_and(|value| !off.contains(&value.to_ascii_lowercase().as_str()))
    }
}

fn may_mention(words: &[&str], project: &Project, settings: &Settings) -> bool {
    let own = [settings.home.join(".gitconfig"), settings.config_home().join("git/config")];
    let mut files = (SYSTEM_FILES.map(PathBuf::from).into_iter().chain(own))
        .chain(project.common_dir().map(|dir| dir.join("config")))
        .chain(project.git_dir.iter().map(|dir| dir.join("config.worktree")));
    let mentions = |file: PathBuf| match crate::settings::read_typed(&file) {
        Ok(text) => {
            let text = text.unwrap_or_default().to_ascii_lowercase();
            words.iter().chain(&["include"]).any(|word| text.contains(word))
        }
        Err(error) => error.kind() != ErrorKind::NotFound,
    };
    OVERRIDES.iter().any(|name| settings.var(name).is_some()) || files.any(mentions)
}
