//! Git's settings for one checkout, with includes followed.

use std::io::ErrorKind;
use std::path::PathBuf;

use super::Checkout;
use crate::settings::Settings;

const SYSTEM_FILES: [&str; 3] =
    ["/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"];
const OVERRIDES: [&str; 4] =
    ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"];

/// Keys and their values. Where a key is repeated, the last one wins.
#[derive(Default)]
pub struct Config(Vec<(String, String)>);

impl Config {
    /// `None` if git cannot read the settings.
    ///
    /// Starting git costs more than the rest of a hook. So it is asked only if a config file
    /// contains one of `words`, which are the lower-case names that the caller will look up.
    pub fn read(git: Checkout<'_>, words: &[&str], settings: &Settings) -> Option<Self> {
        if !may_mention(words, git, settings) {
            return Some(Config::default());
        }
        let listed = git.output(&["config", "--list", "-z"], &[])?;
        let listed = String::from_utf8_lossy(&listed);
        let entries =
            listed.split_terminator('\0').map(|e| e.split_once('\n').unwrap_or((e, "true")));
        Some(Config::default().with(entries.map(|(key, value)| (key.to_owned(), value))))
    }

    /// Adds settings that override the others, as `git -c` does.
    pub fn with<'v>(mut self, entries: impl Iterator<Item = (String, &'v str)>) -> Self {
        self.0.extend(entries.map(|(key, value)| (key, value.to_owned())));
        self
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

fn may_mention(words: &[&str], git: Checkout<'_>, settings: &Settings) -> bool {
    let own = [settings.home.join(".gitconfig"), settings.config_home().join("git/config")];
    let mut files = (SYSTEM_FILES.map(PathBuf::from).into_iter().chain(own))
        .chain(git.common_dir().map(|dir| dir.join("config")))
        .chain(git.git_dir.iter().map(|dir| dir.join("config.worktree")));
    let mentions = |file: PathBuf| match crate::settings::read_typed(&file) {
        Ok(text) => {
            let text = text.unwrap_or_default().to_ascii_lowercase();
            words.iter().chain(&["include"]).any(|word| text.contains(word))
        }
        Err(error) => error.kind() != ErrorKind::NotFound,
    };
    OVERRIDES.iter().any(|name| settings.var(name).is_some()) || files.any(mentions)
}
