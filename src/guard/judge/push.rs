//! The branches that a `git push` would update.

use super::{Judge, Need};
use crate::git::Config;
use crate::guard::scope::{FORCE, PUSH};
use crate::project::Project;
use crate::shell::Command;
use crate::shell::git::Git;
use crate::shell::options::Options;

const VALUED: &str = "-o --push-option --repo --receive-pack --exec --recurse-submodules";

/// What one refspec updates.
enum Target {
    Branch(String),
    /// Any branch, so that the push needs a scope for the whole repository.
    Any,
}

/// One push, with all that decides where it goes.
struct Push<'p> {
    config: Config,
    project: &'p Project,
    /// Each branch that may be the current one; `None` if that is not known.
    current: Option<Vec<String>>,
    /// False if an earlier command in the same text may change the branches or what they track.
    branches_unchanged: bool,
}

impl Judge<'_> {
    pub(super) fn push(&self, git: &Git<'_>, project: Option<&Project>, by: &Command) -> Vec<Need> {
        let unknown = || vec![Need::unknown("the push target")];
        let options = Options::anywhere(git.args, VALUED);
        // A variable could expand to anything, even an option. It is accepted only inside the
        // remote's URL, as in `https://$TOKEN@host/repo.git`.
        let url = options.operands.first().is_some_and(|remote| {
            remote.text.starts_with("https://") && remote.text.ends_with(".git")
        });
        let hidden = options.operands.iter().skip(usize::from(url)).any(|word| word.has_hole())
            || options.given.iter().any(|(name, _)| name.contains('\0'));
        if hidden || git.dir.is_none() {
            return unknown();
        }
        let nested =
            options.values("--recurse-submodules").any(|how| how != "check" && how != "no");
        let Some(project) = project.filter(|_| !nested) else {
            return [Need::scope(PUSH)].into_iter().chain(force_need(git)).collect();
        };
        let Some(config) = Config::read(project.git(), self.settings) else {
            return unknown();
        };
        let config = config.with(git.settings());
        let exists = git.dir.as_ref().is_some_and(|dir| self.absolute(dir).is_dir());
        let current = self.git.branches(project, by).filter(|_| exists);
        let push =
            Push { config, project, current, branches_unchanged: !self.git.branches_changed };
        let spelled_out = options.operands.len() > 1
            && options.operands[1..].iter().all(|spec| spec.text.contains(':'));
        // The settings on disk are then not those that the push will use.
        let unsettled = self.git.reconfigured && !spelled_out;
        let targets = match push.targets(&options) {
            Some(_) if unsettled => vec![Target::Any],
            Some(targets) => targets,
            None => return unknown(),
        };
        let need = |target: &Target| match target {
            Target::Branch(branch) => Need::in_repo(PUSH, Some(project), Some(branch)),
            Target::Any => Need::in_repo(PUSH, Some(project), None),
        };
        let by_settings =
            (unsettled || push.is_forced_by_settings(&options)).then(|| Need::scope(FORCE));
        targets.iter().map(need).chain(force_need(git).or(by_settings)).collect()
    }
}

/// What a push needs because its arguments may remove commits or branches from the remote.
///
/// `--force-with-lease` needs nothing more. It replaces only commits that this clone has fetched.
pub fn force_need(git: &Git<'_>) -> Option<Need> {
    let options = Options::anywhere(git.args, VALUED);
    let mut refspecs = options.operands.iter().skip(1);
    let forced = options.has("-f --force -d --delete --mirror --prune")
        || refspecs.any(|refspec| overwrites(&refspec.text));
    forced.then(|| Need::scope(FORCE))
}

/// `+main` forces, and `:main` deletes. A lone `:` pushes the branches that both sides have.
fn overwrites(refspec: &str) -> bool {
    refspec.starts_with(['+', ':']) && refspec != ":"
}

impl Push<'_> {
    /// The branches that the push updates; `None` if they are not known.
    fn targets(&self, options: &Options<'_>) -> Option<Vec<Target>> {
        let words = options.operands.iter().skip(1).map(|word| word.text.as_str());
        let refspecs: Vec<&str> = words.filter(|word| *word != "tag").collect();
        let remotes = self.remotes(options);
        let mirrors = |remote: &&str| self.config.is_on(&format!("remote.{remote}.mirror"));
        if options.has("--mirror --prune --tags") || remotes.iter().any(mirrors) {
            return Some(vec![Target::Any]);
        } else if options.has("--all --branches") {
            return Some(self.all_branches());
        }
        let mut targets = Vec::new();
        for remote in remotes {
            let configured = self.config.all(&format!("remote.{remote}.push"));
            let given = match (&refspecs[..], self.config.get("push.default")) {
                ([], _) if !configured.is_empty() => &configured[..],
                ([], Some("matching")) => &[":"],
                ([], _) => &["HEAD"],
                (given, _) => given,
            };
            for refspec in given {
                targets.extend(self.resolve(refspec, &configured, options.has("-d --delete"))?);
            }
        }
        Some(targets)
    }

    /// Git also applies a configured `+` to a branch that the command names without a colon.
    fn is_forced_by_settings(&self, options: &Options<'_>) -> bool {
        let refspecs = options.operands.get(1..).unwrap_or_default();
        let uses_settings =
            refspecs.is_empty() || refspecs.iter().any(|spec| !spec.text.contains(':'));
        self.remotes(options).iter().any(|remote| {
            let configured = self.config.all(&format!("remote.{remote}.push"));
            self.config.is_on(&format!("remote.{remote}.mirror"))
                || (uses_settings && configured.into_iter().any(overwrites))
        })
    }

    /// The remote that the command names, or else each that may be the default.
    fn remotes<'r>(&'r self, options: &'r Options<'_>) -> Vec<&'r str> {
        if let Some(named) = options.operands.first().copied().or(options.values("--repo").last()) {
            return vec![&named.text];
        }
        let remote = |branch: &String| {
            (self.config.get(&format!("branch.{branch}.pushremote")))
                .or(self.config.get("remote.pushdefault"))
                .or(self.config.get(&format!("branch.{branch}.remote")))
        };
        let remotes = self.current.iter().flatten().filter_map(remote);
        remotes.chain(["origin"]).collect()
    }

    fn resolve(&self, refspec: &str, configured: &[&str], deletes: bool) -> Option<Vec<Target>> {
        let refspec = refspec.trim_start_matches('+');
        if refspec == ":" || refspec.contains(['*', '?', '[']) {
            return Some(vec![Target::Any]);
        }
        let sources = match refspec.rsplit_once(':') {
            // `$(git branch --show-current)` reads as HEAD.
            Some((_, "HEAD")) => return Some(self.current.as_ref()?.iter().map(branch).collect()),
            Some((_, target)) => return Some(vec![branch(target)]),
            None if matches!(refspec, "HEAD" | "@") => self.current.clone()?,
            None if refspec.contains("@{") => return None,
            None => vec![short(refspec).to_owned()],
        };
        if deletes {
            return Some(sources.iter().map(branch).collect());
        }
        // Without a colon, the settings may send a branch to another name.
        let follows = matches!(self.config.get("push.default"), Some("upstream" | "tracking"));
        let mut targets = Vec::new();
        for source in &sources {
            let mapped =
                configured.iter().filter_map(|spec| spec.trim_start_matches('+').split_once(':'));
            let mut mapped = mapped.filter(|(from, _)| short(from) == source || from.contains('*'));
            let upstream = self.config.get(&format!("branch.{source}.merge")).filter(|_| follows);
            targets.push(match (mapped.next(), upstream) {
                (Some((from, to)), _) if from == to => branch(source),
                (Some((_, to)), _) if to.contains('*') => Target::Any,
                (Some((_, to)), _) => branch(to),
                _ if follows && !self.branches_unchanged => Target::Any,
                (None, upstream) => branch(upstream.unwrap_or(source)),
            });
        }
        Some(targets)
    }

    fn all_branches(&self) -> Vec<Target> {
        match self.branches_unchanged.then(|| self.project.git().branches()).flatten() {
            Some(listed) => listed.lines().map(branch).collect(),
            None => vec![Target::Any],
        }
    }
}

fn branch(name: impl AsRef<str>) -> Target {
    Target::Branch(short(name.as_ref()).to_owned())
}

fn short(name: &str) -> &str {
    name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/")).unwrap_or(name)
}
