//! Git's settings for one checkout, with includes followed.
//!
//! They are read in this process, because starting git would cost more than the rest of a hook.

use std::path::PathBuf;

use gix_config::file::{Metadata, includes, init};
use gix_config::path::interpolate;
use gix_config::{File, KeyRef, Source};

use super::Checkout;
use crate::settings::Settings;

/// Keys and their values. Where a key is repeated, the last one wins.
#[derive(Default)]
pub struct Config(Vec<(String, String)>);

impl Config {
    /// `None` if a file does not parse.
    pub fn read(git: Checkout<'_>, settings: &Settings) -> Option<Self> {
        // `File::from_globals` would run git to find the system's file, so we name the files.
        let mut all = File::default();
        for path in
            shared_files(settings).into_iter().chain(git.common_dir().map(|dir| dir.join("config")))
        {
            all.append(parse(path)?).ok()?;
        }
        if let (Some(git_dir), Ok(Some(true))) =
            (git.git_dir, all.boolean("extensions.worktreeConfig"))
        {
            all.append(parse(git_dir.join("config.worktree"))?).ok()?;
        }
        for (key, value) in from_environment(settings)? {
            let key = KeyRef::parse_unvalidated(key.as_str().into())?;
            let mut section = all
                .new_section(key.section_name, key.subsection_name.map(ToOwned::to_owned))
                .ok()?;
            section.push(key.value_name, Some(value.as_str().into())).ok()?;
        }

        let branch = git.branch().map(|branch| format!("refs/heads/{branch}"));
        let branch_name = branch.as_deref().and_then(|branch| branch.try_into().ok());
        let includes = includes::Options::follow(
            interpolate::Context { home_dir: Some(&settings.home), ..Default::default() },
            includes::conditional::Context { git_dir: git.git_dir, branch_name },
        );
        all.resolve_includes(init::Options { includes, lossy: true, ..Default::default() }).ok()?;
        Some(Config(all.sections().flat_map(entries).collect()))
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

/// The system's file and the user's, in the order in which git reads them.
fn shared_files(settings: &Settings) -> Vec<PathBuf> {
    // A git that is installed under a prefix, as Homebrew's is, has its own `etc`.
    let of_installation = || {
        let git =
            std::env::split_paths(settings.var("PATH")?).find(|dir| dir.join("git").exists())?;
        Some(git.with_file_name("etc/gitconfig")).filter(|file| file.exists())
    };
    let system = settings.path_var("GIT_CONFIG_SYSTEM").or_else(of_installation);
    let system = system.unwrap_or("/etc/gitconfig".into());
    let uses_system =
        settings.var("GIT_CONFIG_NOSYSTEM").is_none_or(|no| ["0", "false"].contains(&no));
    let users = match settings.path_var("GIT_CONFIG_GLOBAL") {
        Some(file) => vec![file],
        None => vec![settings.config_home().join("git/config"), settings.home.join(".gitconfig")],
    };
    uses_system.then_some(system).into_iter().chain(users).collect()
}

/// As for git, a file that is missing or cannot be read is empty.
fn parse(path: PathBuf) -> Option<File> {
    // Opening a FIFO would hold up the agent.
    let bytes = path.is_file().then(|| std::fs::read(&path).ok()).flatten().unwrap_or_default();
    let options = init::Options { lossy: true, ..Default::default() };
    let origin = Metadata::from(Source::Local).at(path);
    File::from_bytes_no_includes(&bytes, origin, options).ok()
}

/// The settings in `GIT_CONFIG_KEY_0` and so on, then those that an outer `git -c` passes down.
fn from_environment(settings: &Settings) -> Option<Vec<(String, String)>> {
    let count: usize =
        settings.var("GIT_CONFIG_COUNT").map_or(Some(0), |count| count.parse().ok())?;
    let numbered = (0..count).map(|n| {
        let value = settings.var(&format!("GIT_CONFIG_VALUE_{n}")).unwrap_or_default();
        Some((settings.var(&format!("GIT_CONFIG_KEY_{n}"))?.to_owned(), value.to_owned()))
    });
    let passed = shlex::split(settings.var("GIT_CONFIG_PARAMETERS").unwrap_or_default())?;
    let passed = passed.iter().map(|pair| pair.split_once('=').unwrap_or((pair, "true")));
    numbered.chain(passed.map(|(key, value)| Some((key.into(), value.into())))).collect()
}

/// A section's whole keys, such as `remote.origin.push`, with their values.
fn entries(section: gix_config::file::SectionRef<'_>) -> Vec<(String, String)> {
    let header = section.header();
    let subsection = header.subsection_name().map(|name| format!(".{name}")).unwrap_or_default();
    let names: std::collections::BTreeSet<String> =
        section.value_names().map(|name| name.to_ascii_lowercase()).collect();
    let of_name = |name: &String| {
        let key = format!("{}{subsection}.{name}", header.name());
        let values = match section.value_implicit(name) {
            // A name with no `=` means true.
            Some(None) => vec!["true".into()],
            _ => section.values(name),
        };
        values.into_iter().map(move |value| (key.clone(), value.to_string()))
    };
    names.iter().flat_map(of_name).collect()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const FILES: [(&str, &str); 8] = [
        ("system", "[t]\nsystem = 1\nlast = system\n"),
        (".config/git/config", "[t]\nxdg = 1\nlast = xdg\n"),
        (
            ".gitconfig",
            "\u{feff}[T]\r\n\tLast = \"a \\\"b\\\" ; c\" ; comment\r\nflag\r\nempty =\r\nlong = a\\\n b\n\
             [t \"Sub.x\"]\nmany = 1\nMany = 2\n[include]\npath = missing\npath = ~/plain\n\
             [includeIf \"gitdir:~/proj/\"]\npath = by-dir\n[includeIf \"gitdir:other/\"]\npath = never\n\
             [includeIf \"onbranch:feat/\"]\npath = by-dir\n\
             [includeIf \"hasconfig:remote.*.url:https://example.com/**\"]\npath = plain\n",
        ),
        ("plain", "[t]\nplain = 1\n"),
        ("by-dir", "[t]\nbydir = 1\n[include]\npath = plain\n"),
        ("never", "[t]\nnever = 1\n"),
        (
            "proj/.git/config",
            "[core]\nrepositoryformatversion = 1\n[extensions]\nworktreeConfig\n[remote \"o\"]\nurl = https://example.com/a\n[t]\nlast = local\n",
        ),
        ("proj/.git/config.worktree", "[t]\nlast = worktree\n"),
    ];

    #[test]
    fn the_values_are_those_that_git_gives() {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let (root, git_dir) = (home.join("proj"), home.join("proj/.git"));
        let (path, system) = (std::env::var("PATH").unwrap(), home.join("system"));
        let base = [
            ("HOME", home.to_str().unwrap()),
            ("PATH", &path),
            ("GIT_CONFIG_SYSTEM", system.to_str().unwrap()),
        ];
        let git = |more: &[(&str, &str)], args: &[&str]| {
            let mut git = Command::new("git");
            git.env_clear().envs(base).envs(more.iter().copied()).current_dir(&home).args(args);
            String::from_utf8(git.output().unwrap().stdout).unwrap()
        };
        git(&[], &["init", "-q", "-b", "feat/x", "proj"]);
        std::fs::create_dir_all(home.join(".config/git")).unwrap();
        FILES.iter().for_each(|(name, text)| std::fs::write(home.join(name), text).unwrap());

        for more in [
            &[][..],
            &[("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null")],
            &[
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "t.last"),
                ("GIT_CONFIG_VALUE_0", "a; b"),
            ],
            &[("GIT_CONFIG_PARAMETERS", "'t.last'='c d' 'include.path'='~/never'")],
        ] {
            let vars = base.iter().chain(more).map(|(key, value)| (key.into(), value.into()));
            let settings = Settings::from_environment(vars.collect());
            let config =
                Config::read(Checkout { root: &root, git_dir: Some(&git_dir) }, &settings).unwrap();
            let listed = git(more, &["-C", "proj", "config", "--get-regexp", "-z", r"^t\."]);
            let theirs: Vec<_> = listed
                .split_terminator('\0')
                .map(|e| e.split_once('\n').unwrap_or((e, "true")))
                .collect();
            for (key, _) in &theirs {
                let values =
                    theirs.iter().filter(|(other, _)| other == key).map(|(_, value)| *value);
                assert_eq!(config.all(key), Vec::from_iter(values), "{key} with {more:?}");
            }
            let ours = config.0.iter().filter(|(key, _)| key.starts_with(['t', 'T']));
            assert_eq!(ours.count(), theirs.len(), "{more:?}");
        }
    }
}
