//! Where a command may write, as far as its text shows, and so where to look for changes.

use std::path::{Path, PathBuf};

use heck::ToSnakeCase;
use indexmap::IndexSet;

use super::known_writers::name_says_writes;
use super::writes::{self, Target};
use crate::changes::{GitUse, Scope};
use crate::hosts;
use crate::project::resolve;
use crate::record::Recording;
use crate::settings::{Settings, expand_tilde};
use crate::shell::git::Git;
use crate::shell::options::listed;
use crate::shell::{self, Command, Word};

/// Paths beyond this many are seen only if they are in a project that is listed anyway.
const MOST_PATHS: usize = 500;

/// Subcommands of git that put files in place from elsewhere in a repository.
const MOVING: &str = "checkout switch restore reset pull merge rebase cherry-pick revert stash \
    clone worktree submodule sparse-checkout";
/// Subcommands that change the repository and no file.
const BOOKKEEPING: &str = "add fetch push branch tag remote gc";
const STAGING: &str = "add commit mv rm apply am";
/// Arguments with which git leaves what it moved to be committed.
const UNCOMMITTED: &str = "--squash --no-commit -n -- --ours --theirs pop apply";
/// The same for jj: its subcommands that may put files in place, and those that change no file.
const JJ_MOVING: &str = "new edit next prev rebase abandon undo redo restore squash revert op git";
const JJ_BOOKKEEPING: &str = "st status log diff show evolog root describe commit bookmark tag";
/// Programs that write inside a folder which they are given, and do not just read or run there.
const FOLDER_WRITERS: &str = "cp mv rm ln install rsync sed perl";
/// What programs other than the hosts keep writing in the home folder.
const BUSY_IN_HOME: [&str; 3] = [".kanoniv", ".cache", ".local"];

#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    /// What may be paths: absolute, under `~`, or from where the command starts.
    paths: IndexSet<PathBuf>,
    /// Those that were given to a program of [`FOLDER_WRITERS`].
    written_folders: IndexSet<PathBuf>,
    git: GitUse,
    pub targets: Vec<Target>,
    /// Whether only the files that it names are certain, however quick it is. That holds where
    /// its edits cannot be told from what git or jj moved.
    pub needs_names: bool,
    /// Whether something that it starts may go on writing after it.
    pub detaches: bool,
    /// Whether it is a patch in a here-document, which the host applies and reports itself.
    pub is_patch: bool,
}

impl Effects {
    /// `None` for a command that edits nothing: it only reads, or has git move files.
    pub fn of(text: &str) -> Option<Self> {
        let mut effects = Effects::default();
        let Ok(script) = shell::parse(text) else { return Some(effects) };
        let doubts = script.doubts();
        let (mut edits, mut loops, mut uncommitted) = (false, false, false);
        let (mut moves, mut unstashes) = (0, false);
        let values: Vec<Word> = script.assignments.iter().map(|(_, value)| value.clone()).collect();
        for command in &script.commands {
            let git = Git::of(command);
            let does = |names| {
                git.as_ref().and_then(|git| git.subcommand).is_some_and(|s| listed(names, s))
            };
            let jj_does = |names| {
                let first = command.args().first().filter(|_| command.program() == Some("jj"));
                first.is_some_and(|subcommand| listed(names, &subcommand.text))
            };
            let only_reads = command.only_reads(doubts);
            let has = |args| command.args().iter().any(|arg| listed(args, &arg.text));
            let edits_modules = does("submodule") && has("add set-url set-branch");
            if !only_reads {
                effects.git.moves |= does(MOVING) || does("bisect") || jj_does(JJ_MOVING);
                moves += usize::from(does(MOVING));
                effects.git.stashes |= does("stash");
                effects.git.stages |= does(STAGING) || edits_modules;
            }
            uncommitted |= does(MOVING) && has(UNCOMMITTED);
            unstashes |= does("stash") && has("pop apply");
            effects.needs_names |= (does(MOVING) && has("--autostash")) || jj_does(JJ_MOVING);
            let is_harmless = only_reads
                || jj_does(JJ_MOVING)
                || jj_does(JJ_BOOKKEEPING)
                || does(BOOKKEEPING)
                || (does(MOVING) && !has("-x --exec foreach") && !edits_modules)
                // A commit's hooks may edit, but that cannot be told from what git has just moved.
                || (does("commit") && uncommitted);
            let loop_values = if command.repeats { &values[..] } else { &[] };
            let targets = writes::targets(command, is_harmless, loop_values);
            effects.targets.extend(targets);
            if !is_harmless {
                let dir = git.as_ref().map_or(&command.dir, |git| &git.dir);
                effects.paths.extend(dir.clone());
                let named = named(command.args(), dir.as_deref());
                if command.program().is_some_and(|program| listed(FOLDER_WRITERS, program)) {
                    effects.written_folders.extend(named.clone());
                }
                effects.paths.extend(named);
            }
            effects.paths.extend(named(&command.outputs, command.dir.as_deref()));
            if !is_harmless || !command.outputs.is_empty() {
                edits = true;
                loops |= command.repeats;
                effects.detaches |= command.background;
                effects.is_patch |= hosts::listed_by_any(|host| host.patch_commands)
                    .any(|name| command.program() == Some(name));
            }
        }
        effects.needs_names |= (uncommitted && effects.git.stages) || (unstashes && moves > 1);
        if loops {
            // A path with a loop's variable in it is unknown, so look at the variable's values.
            effects.paths.extend(named(&values, Some(Path::new(""))));
        }
        let is_wait =
            |command: &Command| command.program() == Some("wait") && command.args().is_empty();
        let mut after_last_start =
            script.commands.iter().rev().take_while(|command| !command.background);
        effects.detaches &= !after_last_start.any(is_wait);
        edits.then_some(effects)
    }

    /// For an MCP tool, of which we know only its name. Any tool may write, so each is watched.
    pub fn of_tool(name: &str) -> Self {
        let words = name.to_snake_case();
        let has = |list| words.split('_').any(|word| listed(list, word));
        // `create_issue` writes too, but not here.
        let writes = name_says_writes(name) && has("file files generate scaffold format");
        let reads = has("get list read search find fetch query view describe lookup")
            && !name_says_writes(name);
        let targets = Vec::from_iter(writes.then_some(Target::Anything));
        Effects { targets, needs_names: reads, ..Effects::default() }
    }

    pub fn scope(&self, recording: &mut Recording<'_>) -> Scope {
        let Recording { step, settings, state, places, .. } = recording;
        let (here, start) = (places.of_dir(&step.cwd), Path::new(&state.cwd));
        let is_below_start = !here.project.is_repository() && here.dir.starts_with(start);
        let own = if is_below_start { start } else { &here.project.root };
        let mut scope = Scope { roots: vec![own.to_owned()], git: self.git, ..Scope::default() };
        for named in self.paths.iter().take(MOST_PATHS) {
            let path = here.dir.join(expand_tilde(named, &settings.home));
            let path = if path.is_symlink() { resolve(&path) } else { path };
            let file = (!path.is_dir()).then(|| places.of_file(&path));
            let (file, place) = file
                .map_or_else(|| (None, places.of_dir(&path)), |(file, place)| (Some(file), place));
            let in_repository = place.project.is_repository();
            if in_repository || place.dir.starts_with(start) {
                scope
                    .roots
                    .push(if in_repository { &place.project.root } else { start }.to_owned());
                scope.likely.extend(file);
            } else if let Some(file) = file {
                scope
                    .files
                    .extend(Some(file).filter(|file| !is_in_temporary_folder(file, settings)));
            } else if self.written_folders.contains(named) && is_users_folder(&place.dir, settings)
            {
                scope.roots.push(place.dir.clone());
            }
        }
        scope.roots.sort_unstable();
        scope.roots.dedup();
        Scope { skipped: never_counted(&scope.roots, settings), ..scope }
    }
}

/// The words that may be paths.
fn named(words: &[Word], dir: Option<&Path>) -> Vec<PathBuf> {
    let path = |word: &Word| {
        // Of a pattern, the folders before the first wildcard are known.
        let pattern = word.pattern();
        let known = word.known().or_else(|| {
            let start = pattern.split(['*', '?', '[']).next()?;
            Some(start.rsplit_once('/')?.0)
        });
        let path = known.map(|text| text.rsplit_once('=').map_or(text, |option| option.1));
        let path = path.filter(|path| !path.starts_with('-') && !path.contains('\n'));
        Word::literal(path?).path_from(dir)
    };
    words.iter().filter_map(path).take(MOST_PATHS).collect()
}

fn busy_in_home() -> impl Iterator<Item = &'static str> {
    hosts::listed_by_any(|host| host.busy_in_home).chain(BUSY_IN_HOME)
}

/// Our own files; and in a project that is the home folder, those that the hosts keep writing.
pub fn never_counted(roots: &[PathBuf], settings: &Settings) -> Vec<PathBuf> {
    let home = resolve(&settings.home);
    let busy = busy_in_home().filter(|_| roots.contains(&home)).map(|name| home.join(name));
    let trails = roots.iter().map(|root| root.join(".claude/audit.jsonl"));
    busy.chain(trails).chain([resolve(&settings.dir)]).collect()
}

/// Whether a folder is below the home folder, away from where other programs keep writing.
fn is_users_folder(dir: &Path, settings: &Settings) -> bool {
    let apart =
        |dir: &Path, busy: &str| !dir.starts_with(busy) && !Path::new(busy).starts_with(dir);
    dir.strip_prefix(resolve(&settings.home)).is_ok_and(|dir| busy_in_home().all(|b| apart(dir, b)))
}

/// Whether a file outside any project is in a temporary folder, or is a device.
fn is_in_temporary_folder(file: &Path, settings: &Settings) -> bool {
    let shared = ["/tmp", "/private/tmp", "/var/tmp", "/dev", "/proc", "/sys"].map(PathBuf::from);
    let own = settings.path_var("TMPDIR").map(|dir| resolve(&dir));
    let home = resolve(&settings.home);
    let holds = |dir: PathBuf| {
        file.starts_with(&dir) && !(file.starts_with(&home) && home.starts_with(&dir))
    };
    shared.into_iter().chain(own).any(holds)
}

#[test]
fn a_text_shows_whether_it_edits_and_whether_it_outlives_its_call() {
    for text in ["ls | wc -l", "git checkout main", "git merge --squash x && git commit"] {
        assert_eq!(Effects::of(text), None, "{text}");
    }
    for (text, detaches) in [("make &", true), ("make & wait", false), ("ls > out", false)] {
        assert_eq!(Effects::of(text).map(|effects| effects.detaches), Some(detaches), "{text}");
    }
}
