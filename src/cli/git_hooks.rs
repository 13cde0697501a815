//! `install git` and `uninstall git`: our hooks in this repository. Other hooks are never changed.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::Context;
use super::install::say;
use crate::error::hinted;
use crate::hosts::install::binary;
use crate::hosts::install::bundle::quoted;
use crate::project::{Project, resolve};
use crate::store::files;

const HEADER: &str = "#!/bin/sh\n# Written by `skill-audit install git`.\n";
/// The first one checks pushes. The others write the trailer.
const HOOKS: [&str; 3] = ["pre-push", "prepare-commit-msg", "commit-msg"];
const LEFTHOOK_SCRIPT: &str = ".lefthook/pre-push/skill-audit";

/// The arguments that a hook gives us. `first` stands for its own: the remote, or the message's file.
fn arguments(hook: &str, first: &str) -> String {
    match hook {
        "pre-push" => format!("check --pre-push {first}"),
        // Not even a binary that was removed may block a commit.
        _ => format!("trailer {hook} {first} || true"),
    }
}

fn script(hook: &str, program: &str) -> String {
    format!("{HEADER}{} {}\n", quoted(program), arguments(hook, "\"$1\""))
}

/// The binary that a hook calls, if we wrote that hook and nobody has changed it.
pub fn program_of(file: &Path) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let program = shlex::Shlex::new(text.strip_prefix(HEADER)?).next()?;
    (text == script(file.file_name()?.to_str()?, &program)).then_some(program)
}

/// Where the user must add a hook, because something else manages the repository's hooks.
enum Manager {
    /// A folder of shell scripts: husky's, or that of `core.hooksPath`.
    Folder(&'static str, PathBuf),
    Lefthook(PathBuf),
    PreCommit(PathBuf),
}

pub struct Hooks {
    /// The repository's own `hooks` folder, which is the only one that we write in.
    own: PathBuf,
    manager: Option<Manager>,
}

impl Hooks {
    /// `None` outside a git repository.
    pub fn of(dir: &Path) -> Option<Self> {
        let project = Project::of(dir);
        let own = project.git().common_dir()?.join("hooks");
        let used = project.root.join(project.git().text(&["rev-parse", "--git-path", "hooks"])?);
        let find = |name: &str| Some(project.root.join(name)).filter(|path| path.exists());
        let mut lefthook =
            ["lefthook", ".lefthook", ".config/lefthook"].into_iter().flat_map(|name| {
                ["yml", "yaml", "toml", "json"].map(|extension| format!("{name}.{extension}"))
            });
        let manager = find(".husky")
            .map(|dir| Manager::Folder("husky", dir))
            .or_else(|| lefthook.find_map(|name| find(&name)).map(Manager::Lefthook))
            .or_else(|| find(".pre-commit-config.yaml").map(Manager::PreCommit))
            .or_else(|| {
                (resolve(&used) != resolve(&own)).then_some(Manager::Folder("core.hooksPath", used))
            });
        Some(Hooks { own, manager })
    }

    fn here(context: &Context) -> Result<Self> {
        Hooks::of(&context.cwd()?).ok_or_else(|| {
            hinted("this is not a git repository", "run it in the repository that you push from")
        })
    }

    /// The files that may say what runs at `hook`.
    fn files_of(&self, hook: &str) -> impl Iterator<Item = PathBuf> {
        let managed = self.manager.iter().map(move |manager| match manager {
            Manager::Folder(_, dir) => dir.join(hook),
            Manager::Lefthook(file) | Manager::PreCommit(file) => file.clone(),
        });
        managed.chain([self.own.join(hook)])
    }

    /// The files that mention us, outside a comment, each with those lines.
    pub fn calls(&self) -> Vec<(PathBuf, Vec<String>)> {
        let mut files: Vec<_> = HOOKS.iter().flat_map(|hook| self.files_of(hook)).collect();
        files.sort();
        files.dedup();
        let calls = |file: PathBuf| {
            let text = String::from_utf8_lossy(&files::read_whole(&file).ok()?).into_owned();
            let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
            let lines: Vec<_> =
                code.filter(|line| line.contains("skill-audit")).map(str::to_owned).collect();
            (!lines.is_empty()).then_some((file, lines))
        };
        files.into_iter().filter_map(calls).collect()
    }
}

pub fn install(trailer: bool, context: &Context) -> Result<()> {
    let (hooks, program) = (Hooks::here(context)?, binary(&context.settings)?);
    // Installing again keeps the trailer on, and updates the binary's path in every hook.
    let trailer = trailer || HOOKS[1..].iter().any(|it| program_of(&hooks.own.join(it)).is_some());
    let wanted = if trailer { &HOOKS[..] } else { &HOOKS[..1] };
    if let Some(manager) = &hooks.manager {
        return manager.advice(wanted).iter().try_for_each(|line| say(line));
    }
    for hook in wanted {
        let file = hooks.own.join(hook);
        if program_of(&file).is_some() {
            files::remove(&file)?;
        } else if file.symlink_metadata().is_ok() {
            say(&format!("git: not installed: {} exists. Add this line to it:", file.display()))?;
            say(&format!("  {}", shell_line(hook)))?;
            continue;
        }
        fs::create_dir_all(&hooks.own)
            .and_then(|()| File::options().write(true).create_new(true).mode(0o755).open(&file))
            .and_then(|mut new| new.write_all(script(hook, &program).as_bytes()))
            .with_context(|| format!("cannot write {}", file.display()))?;
        say(&format!("git: installed {}", file.display()))?;
    }
    Ok(())
}

pub fn uninstall(only_trailer: bool, context: &Context) -> Result<()> {
    let hooks = Hooks::here(context)?;
    let named = HOOKS[usize::from(only_trailer)..].iter().map(|hook| hooks.own.join(hook));
    let ours: Vec<_> = named.filter(|file| program_of(file).is_some()).collect();
    for file in &ours {
        files::remove(file)?;
        say(&format!("git: removed {}", file.display()))?;
    }
    let mut left = hooks.calls();
    left.retain(|(file, _)| program_of(file).is_none());
    for (file, _) in &left {
        say(&format!("git: {} is yours; remove skill-audit from it by hand", file.display()))?;
    }
    if ours.is_empty() && left.is_empty() { say("git: was not installed") } else { Ok(()) }
}

/// The line for a script that may go on to run other things.
fn shell_line(hook: &str) -> String {
    let stop = if hook == HOOKS[0] { " || exit 1" } else { "" };
    format!("skill-audit {}{stop}", arguments(hook, "\"$1\""))
}

impl Manager {
    /// What to add, and where, for these hooks to run.
    fn advice(&self, hooks: &[&str]) -> Vec<String> {
        let (name, steps) = match self {
            Manager::Folder(name, dir) => {
                let step = |hook: &&str| {
                    format!("Add to {}:\n  {}\n", dir.join(hook).display(), shell_line(hook))
                };
                (*name, hooks.iter().map(step).collect())
            }
            Manager::Lefthook(file) => {
                // Lefthook skips a pre-push command if HEAD has no files to push, even when another
                // branch is pushed. It always runs a script.
                let mut entries =
                    "pre-push:\n  scripts:\n    skill-audit:\n      runner: sh\n      use_stdin: true\n"
                        .to_owned();
                for hook in &hooks[1..] {
                    let run = arguments(hook, "{1}");
                    entries += &format!(
                        "{hook}:\n  commands:\n    skill-audit:\n      run: skill-audit {run}\n"
                    );
                }
                let (file, line) = (file.display(), shell_line(HOOKS[0]));
                let steps = format!(
                    "Add to {file}:\n{entries}Add to {LEFTHOOK_SCRIPT}:\n  {line}\n\
                     Then run: lefthook install"
                );
                ("lefthook", steps)
            }
            Manager::PreCommit(file) => {
                let shipped = include_str!("../../.pre-commit-hooks.yaml").split("\n\n");
                let entries = shipped.take(hooks.len()).flat_map(str::lines);
                let entries: String = entries.map(|line| format!("      {line}\n")).collect();
                let (file, types) = (file.display(), hooks.join(" -t "));
                let steps = format!(
                    "Add under `repos:` in {file}:\n  - repo: local\n    hooks:\n{entries}\
                     Then run: pre-commit install -t {types}"
                );
                ("pre-commit", steps)
            }
        };
        let text = format!("git: not installed: {name} manages this repository's hooks.\n{steps}");
        text.lines().map(str::to_owned).collect()
    }
}
