//! What a git command needs.

use std::path::Path;

use super::git_state::{Switch, switch};
use super::protected::Depth;
use super::push::force_need;
use super::{Judge, MOST_INNER_TEXTS, Need};
use crate::git::Config;
use crate::guard::scope::{COMMIT, EDIT, PUSH};
use crate::project::Project;
use crate::shell::git::{Git, READING};
use crate::shell::options::{Options, listed};
use crate::shell::{Command, Word};

const CHANGING: &str = "add stage am bisect branch checkout checkout-index cherry-pick commit \
    commit-tree config fast-import fetch filter-branch filter-repo gc hash-object lfs maintenance \
    merge mktag mktree mv notes pack-refs prune pull read-tree rebase reflog refs remote repack \
    replace rerere reset restore revert rm sparse-checkout stash submodule subtree switch \
    symbolic-ref tag update-index update-ref worktree write-tree commit-graph";
/// These write or delete files, and leave the repository alone.
const WRITING: &str = "apply archive bundle clean clone init format-patch difftool mergetool \
    merge-file";
const PUBLISHING: &str = "send-pack http-push svn p4";
/// The last parts of the config keys whose value git runs as a command.
const COMMAND_KEYS: &str = "pager editor sshcommand fsmonitor external textconv command cmd \
    program helper askpass clean smudge process driver receivepack uploadpack";
/// The prefixes of the config keys that decide what a push updates or an alias means.
const REDIRECTING_KEYS: [&str; 6] = ["push.", "remote.", "branch.", "alias.", "include", "help."];

impl Judge<'_> {
    pub(super) fn git_command(&mut self, git: &Git<'_>, command: &Command) -> Vec<Need> {
        let Some(subcommand) = git.subcommand else {
            return vec![Need::unknown("the git command")];
        };
        let (dir, project) = (git.dir.as_deref(), self.repository(git));
        let options = Options::anywhere(git.args, "-m --message -F -x --exec -f --file");
        let action = options.operands.first().map_or("", |action| action.text.as_str());
        let named = project.as_ref().filter(|project| !self.is_namesake(project));
        let commit = || Need::in_repo(COMMIT, named, None);

        let mut needs = self.settings_given(git);
        needs.extend(self.files_restored(git));
        for text in texts(subcommand, git.args) {
            // A submodule is another repository.
            needs.extend(self.inner_text(&text, dir.filter(|_| subcommand != "submodule")));
        }
        match subcommand {
            "push" => needs.extend(self.push(git, named, command)),
            "subtree" | "lfs" if action == "push" => {
                needs.push(Need::in_repo(PUSH, named, None));
            }
            _ if listed(PUBLISHING, subcommand) || subcommand.starts_with("remote-") => {
                needs.push(Need::in_repo(PUSH, named, None));
                needs.extend(force_need(git));
            }
            "for-each-repo" | "hook" => needs.push(Need::unknown("the git command")),
            // It updates only remote-tracking branches.
            "fetch" if only_updates_remote_branches(git) => {}
            "config" if !git.subcommand_only_reads() => {
                let outside = options.has("--global --system -f --file");
                needs.extend([commit()].into_iter().chain(outside.then(|| Need::scope(EDIT))));
                let mut words = options.operands.iter().skip(usize::from(action == "set"));
                let key = words.next().map(|key| key.text.to_ascii_lowercase()).unwrap_or_default();
                self.git.reconfigured |= redirects(&key) || !key.contains('.');
                needs.extend(words.next().map_or(Vec::new(), |to| self.setting(&key, to, dir)));
            }
            "apply" if options.has("--index --cached -3 --3way") => {
                needs.extend([Need::scope(EDIT), commit()]);
            }
            _ if listed(CHANGING, subcommand) && !git.subcommand_only_reads() => {
                needs.push(commit());
            }
            _ if [CHANGING, WRITING, READING].iter().any(|list| listed(list, subcommand)) => {
                needs.push(Need::scope(EDIT));
            }
            _ => needs.extend(self.alias(git, subcommand, project.as_ref(), command)),
        }

        if subcommand == "worktree"
            && let [add, path, ..] = Options::anywhere(git.args, "-b -B --reason").operands[..]
            && add == "add"
        {
            let path = self.locate(path, dir).map(|path| self.protected.real(&path));
            self.git.worktrees.extend(path.zip(project.clone()));
        }
        self.git.reconfigured |= subcommand == "remote" && options.has("--mirror");
        self.git.branches_changed |=
            listed("branch checkout switch worktree update-ref", subcommand);
        if let Some((branch, certain)) = switch(git).filter(|_| !self.checks_out_file(git)) {
            let (root, certain_in) = (project.map(|p| p.root), certain.then_some(command.chain));
            let certain_in = certain_in.filter(|_| root.is_some());
            self.git.switches.push(Switch { root, branch, certain_in });
        }
        needs
    }

    /// `None` if it is not known. A folder that does not exist yet belongs to the repository above it.
    fn repository(&self, git: &Git<'_>) -> Option<Project> {
        let mut dir = git.dir.clone().filter(|_| !self.git.elsewhere);
        if let Some(git_dir) = git.globals.values("--git-dir").last() {
            let git_dir = git_dir.path_from(dir.as_deref()).filter(|dir| dir.ends_with(".git"));
            dir = git_dir?.parent().map(Path::to_owned);
        }
        let dir = self.protected.real(&self.absolute(&dir?));
        let added = self.git.worktrees.iter().find(|(path, _)| dir.starts_with(path));
        if let Some((_, project)) = added.filter(|_| !dir.exists()) {
            return Some(project.clone());
        }
        Some(Project::of_resolved(&dir)).filter(|project| project.git_dir.is_some() || dir.is_dir())
    }

    /// Whether the name in `git checkout NAME` is a file's and no branch's.
    fn checks_out_file(&self, git: &Git<'_>) -> bool {
        let (Some("checkout"), [name]) = (git.subcommand, git.args) else { return false };
        let no_branch = |project: Project| {
            let full = format!("refs/heads/{}", name.text);
            let found = project.git().run(&["show-ref", "--verify", "--quiet", &full]);
            found.is_ok_and(|found| !found.status.success())
        };
        self.locate(name, git.dir.as_deref()).is_some_and(|file| file.exists())
            && self.repository(git).is_some_and(no_branch)
    }

    /// What `-c KEY=VALUE` makes git run.
    fn settings_given(&mut self, git: &Git<'_>) -> Vec<Need> {
        let included = git.settings().any(|(key, _)| key.starts_with("include"));
        let hidden = git.globals.values("-c").any(Word::has_hole) && !git.has_inert_settings();
        self.git.reconfigured |= included || hidden || git.globals.has("--config-env");
        let mut needs = Vec::new();
        for (key, value) in git.settings().filter(|(key, _)| !key.starts_with("alias.")) {
            needs.extend(self.setting(&key, &Word::literal(value), git.dir.as_deref()));
        }
        needs
    }

    fn setting(&mut self, key: &str, value: &Word, dir: Option<&Path>) -> Vec<Need> {
        let last = key.rsplit('.').next().unwrap_or_default();
        if !listed(COMMAND_KEYS, last) && !key.starts_with("pager.") {
            return Vec::new();
        }
        self.inner_text(&Word::literal(value.text.trim_start_matches('!')), dir)
    }

    /// The refusal to remove, replace or write over one of the guard's own files by name.
    fn files_restored(&self, git: &Git<'_>) -> Option<Need> {
        let options = Options::anywhere(git.args, "--output -o");
        let names = listed("rm mv checkout restore clean config clone init", git.subcommand?);
        let files = options.operands.iter().copied().filter(|_| names && !options.has("--staged"));
        let mut files = files.chain(options.values("--output -o"));
        files.find_map(|file| self.refuse_change(file, git.dir.as_deref(), Depth::Shallow))
    }

    fn alias(
        &mut self,
        git: &Git<'_>,
        name: &str,
        project: Option<&Project>,
        command: &Command,
    ) -> Vec<Need> {
        let unknown = || {
            let why = "what the git command does cannot be known from the text; spell it out";
            vec![Need::refused_quoting(why, name)]
        };
        self.inner_texts += 1;
        let readable = !self.git.reconfigured && self.inner_texts <= MOST_INNER_TEXTS;
        let Some(project) = project.filter(|_| readable) else { return unknown() };
        let config = Config::read(project.git(), self.settings);
        let Some(config) = config.map(|config| config.with(git.settings())) else {
            return unknown();
        };
        let Some(meaning) = config.get(&format!("alias.{name}")) else {
            return if config.is_on("help.autocorrect") {
                unknown()
            } else {
                vec![Need::scope(EDIT)]
            };
        };
        if let Some(text) = meaning.strip_prefix('!') {
            let text = format!("{text} {}", super::quoted(git.args).text);
            return self.inner_text(&Word::literal(text), Some(&project.root));
        }
        let Some(words) = shlex::split(meaning) else { return unknown() };
        let before = &command.words[..command.words.len() - git.args.len() - 1];
        let words = before.iter().cloned().chain(words.into_iter().map(Word::literal));
        let meant = Command { words: words.chain(git.args.to_vec()).collect(), ..command.clone() };
        match Git::of(&meant) {
            Some(git) if git.subcommand_only_reads() => self.settings_given(&git),
            Some(git) => self.git_command(&git, &meant),
            None => unknown(),
        }
    }
}

/// Whether it is one of git's own subcommands, and so no alias.
pub fn is_builtin(name: &str) -> bool {
    ["push", CHANGING, WRITING, READING, PUBLISHING].iter().any(|list| listed(list, name))
}

fn redirects(key: &str) -> bool {
    REDIRECTING_KEYS.iter().any(|start| key.starts_with(start)) && !key.ends_with("url")
}

fn only_updates_remote_branches(git: &Git<'_>) -> bool {
    let options = Options::anywhere(git.args, "--depth --deepen -j --jobs");
    let plain = "--all -p --prune -q --quiet -v --verbose -t --tags -n --no-tags --depth --deepen \
                 --unshallow --dry-run -j --jobs";
    let refspecs = options.operands.iter().skip(1);
    git.has_inert_settings()
        && options.only(plain)
        && refspecs.map(|spec| spec.known()).all(|spec| spec.is_some_and(|s| !s.contains(':')))
}

/// The shell texts among a subcommand's arguments.
fn texts(subcommand: &str, args: &[Word]) -> Vec<Word> {
    let valued = match subcommand {
        "rebase" | "difftool" => "-x --exec --extcmd",
        "push" | "fetch" | "pull" | "clone" | "ls-remote" | "archive" => {
            "--exec --receive-pack --upload-pack"
        }
        "filter-branch" => "--setup --env-filter --tree-filter --index-filter --msg-filter",
        "submodule" | "bisect" => {
            let rest = args.splitn(2, |arg| listed("foreach run", &arg.text)).nth(1);
            return Vec::from_iter(rest.map(|rest| super::as_text(Options::leading(rest, "").1)));
        }
        _ => return Vec::new(),
    };
    Options::anywhere(args, valued).values(valued).cloned().collect()
}
