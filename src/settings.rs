//! The configuration and the environment, read once.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::event::Millis;
use crate::handwritten::{read_typed, toml_problem};

/// Which glyphs the pane draws.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum IconSet {
    /// One-cell `· ✎ !`
    #[default]
    Default,
    /// `⚡ ✎ ⚠`
    Emoji,
    /// For terminals that draw ambiguous glyphs wide
    Ascii,
}

/// How the user is told that an agent out of view waits or has stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notify {
    Off,
    Bell,
    /// A program and its first arguments.
    Command(String, Vec<String>),
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub home: PathBuf,
    /// The folder of the logs.
    pub dir: PathBuf,
    /// How long a skill claims edits with nothing happening.
    pub idle: Millis,
    pub icons: IconSet,
    /// Whether excerpts of prompts are stored.
    pub prompts: bool,
    /// Whether every project gets a repository trail.
    pub trail: bool,
    /// Whether hand-offs skip opencode's permission rules.
    pub approve_all: bool,
    pub notify: Notify,
    /// Mistakes in the file or the environment. Commands refuse to run; the hook goes on.
    pub problems: Vec<String>,
    environment: Arc<[(OsString, OsString)]>,
}

/// The keys that the environment can override, each as `SKILL_AUDIT_<KEY>`.
const OVERRIDDEN: [(&str, &str); 4] = [
    ("dir", "SKILL_AUDIT_DIR"),
    ("idle_minutes", "SKILL_AUDIT_IDLE_MINUTES"),
    ("icons", "SKILL_AUDIT_ICONS"),
    ("prompts", "SKILL_AUDIT_PROMPTS"),
];

impl Settings {
    pub fn load() -> Self {
        Self::from_environment(std::env::vars_os().collect())
    }

    pub fn from_environment(environment: Vec<(OsString, OsString)>) -> Self {
        let mut settings = Settings {
            home: PathBuf::new(),
            dir: PathBuf::new(),
            idle: 30 * 60_000,
            icons: IconSet::Default,
            prompts: true,
            trail: false,
            approve_all: false,
            notify: Notify::Off,
            problems: Vec::new(),
            environment: environment.into(),
        };
        settings.home = settings.path_var("HOME").or_else(std::env::home_dir).unwrap_or_default();
        settings.dir = settings.home.join(".claude/skill-audit");
        settings.apply_file();
        for (key, name) in OVERRIDDEN {
            if let Some(value) = settings.var(name).map(str::to_owned)
                && let Err(problem) = settings.set(key, &value)
            {
                settings.problems.push(format!("{name}: {problem}"));
            }
        }
        if let Some(dir) = settings.path_var("SKILL_AUDIT_DIR").filter(|dir| dir.is_absolute()) {
            settings.dir = dir; // A path need not be UTF-8.
        }
        // The mistake may be in the very line that turns prompts off.
        settings.prompts &= settings.problems.is_empty();
        settings
    }

    /// The settings as they would be with these variables set.
    pub fn with_vars(&self, vars: &[(&str, &Path)]) -> Self {
        let others =
            self.environment.iter().filter(|(key, _)| vars.iter().all(|(name, _)| key != name));
        let vars = vars.iter().map(|(name, value)| (name.into(), value.into()));
        Self::from_environment(vars.chain(others.cloned()).collect())
    }

    /// An environment variable that is set and not empty.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.os_var(name)?.to_str()
    }

    pub fn path_var(&self, name: &str) -> Option<PathBuf> {
        self.os_var(name).map(PathBuf::from)
    }

    fn os_var(&self, name: &str) -> Option<&OsString> {
        let (_, value) = self.environment.iter().find(|(key, _)| key == name)?;
        // The XDG specification says to ignore a relative path.
        let is_xdg_folder = name.starts_with("XDG_") && name.ends_with("_HOME");
        (!value.is_empty() && (!is_xdg_folder || Path::new(value).is_absolute())).then_some(value)
    }

    /// The `SKILL_AUDIT_*` variables that are set, to pass on to a pane.
    pub fn own_vars(&self) -> impl Iterator<Item = (&str, &str)> {
        self.environment
            .iter()
            .filter_map(|(key, value)| Some((key.to_str()?, value.to_str()?)))
            .filter(|(key, _)| key.starts_with("SKILL_AUDIT_"))
    }

    /// `$XDG_CONFIG_HOME`, or its default.
    pub fn config_home(&self) -> PathBuf {
        self.path_var("XDG_CONFIG_HOME").unwrap_or_else(|| self.home.join(".config"))
    }

    /// `$XDG_DATA_HOME`, or its default.
    pub fn data_home(&self) -> PathBuf {
        self.path_var("XDG_DATA_HOME").unwrap_or_else(|| self.home.join(".local/share"))
    }

    /// Where `install` unpacks the plugins.
    pub fn plugin_dir(&self) -> PathBuf {
        self.data_home().join("skill-audit")
    }

    pub fn file(&self) -> PathBuf {
        self.config_home().join("skill-audit/config.toml")
    }

    fn apply_file(&mut self) {
        let file = self.file();
        let table = match read_typed(&file) {
            Ok(None) => return,
            Ok(Some(text)) => text.parse::<toml::Table>().map_err(|error| {
                self.apply_readable_lines(&text);
                toml_problem(&text, &error)
            }),
            Err(error) => Err(error.to_string()),
        };
        let problems = match table {
            Err(problem) => vec![problem],
            Ok(table) => (table.iter())
                .filter_map(|(key, value)| {
                    let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                    self.set(key, &value).err().map(|problem| format!("{key}: {problem}"))
                })
                .collect(),
        };
        self.problems.extend(problems.iter().map(|p| format!("{}: {p}", file.display())));
    }

    /// Takes what it can from a file that is not valid TOML. Above all, a mistake in one line must
    /// not send events to another folder than `dir` names. Nothing here can turn a safeguard off.
    fn apply_readable_lines(&mut self, text: &str) {
        for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
            let key = key.trim().trim_matches(['"', '\'']);
            let table = format!("value = {value}").parse::<toml::Table>().unwrap_or_default();
            // The mistake may be this line's own quotes.
            let bare = value
                .split(" #")
                .next()
                .unwrap_or(value)
                .trim()
                .trim_matches(['"', '\'', '“', '”']);
            if ["dir", "idle_minutes", "icons", "trail"].contains(&key) {
                // The file's first mistake is reported already.
                let _ =
                    self.set(key, table.get("value").and_then(toml::Value::as_str).unwrap_or(bare));
            }
        }
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let wrong = |expected: &str| format!("{value:?} is not {expected}");
        let switch = || match value.trim().to_ascii_lowercase().as_str() {
            "on" | "true" | "yes" | "1" => Ok(true),
            "off" | "false" | "no" | "0" => Ok(false),
            _ => Err(wrong("on or off")),
        };
        match key {
            "dir" => {
                let dir = expand_tilde(value.as_ref(), &self.home);
                self.dir = std::path::absolute(dir).map_err(|_| wrong("a folder"))?;
            }
            "idle_minutes" => {
                let minutes = value.trim().parse::<f64>().ok().filter(|m| (0.0..=1e9).contains(m));
                self.idle = (minutes.ok_or_else(|| wrong("a number of minutes"))? * 6e4) as Millis;
            }
            "icons" => {
                self.icons = clap::ValueEnum::from_str(value.trim(), true)
                    .map_err(|_| wrong("default, emoji or ascii"))?;
            }
            "prompts" => self.prompts = switch()?,
            "trail" => self.trail = switch()?,
            "approve_all" => self.approve_all = switch()?,
            "notify" if value == "bell" => self.notify = Notify::Bell,
            "notify" if switch() == Ok(false) => self.notify = Notify::Off,
            "notify" => {
                let list = value.parse::<toml::Value>().ok().and_then(|it| it.try_into().ok());
                let words: Vec<String> = list.unwrap_or_default();
                let expected = r#"off, bell, or a command as a list, such as ["notify-send"]"#;
                let (program, args) = words.split_first().ok_or_else(|| wrong(expected))?;
                self.notify = Notify::Command(program.clone(), args.to_vec());
            }
            _ => {
                return Err("unknown setting; the keys are dir, idle_minutes, icons, prompts, \
                            trail, approve_all and notify"
                    .into());
            }
        }
        Ok(())
    }
}

/// `path` with the home folder in place of a leading `~`.
pub fn expand_tilde(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(file: &[u8], vars: &[(&str, &str)]) -> Settings {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(home.path().join(".config/skill-audit")).unwrap();
        std::fs::write(home.path().join(".config/skill-audit/config.toml"), file).unwrap();
        let vars = vars.iter().map(|(key, value)| (key.into(), value.into()));
        Settings::from_environment(vars.chain([("HOME".into(), home.path().into())]).collect())
    }

    #[test]
    fn the_environment_overrides_a_file_saved_on_windows() {
        let file = "\u{feff}dir = \"~/logs\"\r\n\r\nicons = \"ASCII\"\r\nidle_minutes = 5\r\n";
        let settings = with(file.as_bytes(), &[("SKILL_AUDIT_IDLE_MINUTES", "0.5")]);
        assert_eq!(settings.problems, [""; 0]);
        assert_eq!(settings.dir, settings.home.join("logs"));
        assert_eq!((settings.icons, settings.idle), (IconSet::Ascii, 30_000));
    }

    #[test]
    fn a_file_that_is_not_toml_still_names_the_folder() {
        for file in [
            "dir = \"~/my #logs\" # mine\nprompts = off",
            "prompts = off\r\n'dir'='~/my #logs'\r\n# dir = '/other'\r\napprove_all = true",
        ] {
            let settings = with(file.as_bytes(), &[]);
            assert_eq!(settings.dir, settings.home.join("my #logs"));
            assert!(settings.problems.len() == 1 && !settings.prompts && !settings.approve_all);
        }
        for file in ["dir = ~/logs # mine", "dir = \"~/logs", "dir = “~/logs”"] {
            let settings = with(file.as_bytes(), &[]);
            assert_eq!(settings.dir, settings.home.join("logs"), "{file}");
        }
    }

    #[test]
    fn relative_xdg_folders_are_ignored() {
        let vars =
            [("XDG_DATA_HOME", "data"), ("XDG_CONFIG_HOME", "./config"), ("XDG_CACHE_HOME", "/c")];
        let settings = with(b"icons = 'ascii'", &vars);
        assert_eq!(settings.data_home(), settings.home.join(".local/share"));
        assert_eq!((settings.icons, settings.var("XDG_CACHE_HOME")), (IconSet::Ascii, Some("/c")));
    }

    #[test]
    fn a_mistake_is_named_and_keeps_prompts_out_of_the_log() {
        for (file, cause) in [("\nprompts = off", "line 2"), ("promts = false", "promts: unknown")]
        {
            let settings = with(file.as_bytes(), &[]);
            assert!(settings.problems[0].contains(cause), "{:?}", settings.problems);
            assert!(!settings.prompts);
        }
        let settings = with(b"", &[("SKILL_AUDIT_IDLE_MINUTES", "abc")]);
        assert!(settings.problems[0].starts_with("SKILL_AUDIT_IDLE_MINUTES: \"abc\" is not"));
    }
}
