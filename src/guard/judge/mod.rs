//! What a tool call needs, whatever the grant. It looks at the disk, and changes nothing.

mod command;
mod git;
mod git_state;
mod label;
mod own;
mod own_commands;
mod protected;
mod publishing;
mod push;
mod runners;

use std::cell::OnceCell;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::scope::{self, COMMIT, EDIT, TOOL};
use crate::action::{Call, Intent};
use crate::host::Host;
use crate::hosts::{self, install::bundle};
use crate::project::Project;
use crate::settings::{Settings, expand_tilde};
use crate::shell::{self, Unreadable, Word};
use git_state::GitState;
pub use own::{ACCEPT, text_accepts_flag};
use protected::{Depth, Protected};

/// How many shell texts within a call are followed. A git alias or `rebase --exec` holds such a
/// text, which may hold another.
const MOST_INNER_TEXTS: usize = 32;
/// A host runs the call if its hook times out, so we give up and refuse well before that.
const TIME_LIMIT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// `repo` is the name of the repository in the scope, if there is one.
    Scope { scope: String, repo: String },
    /// No scope allows it.
    Refused(Reason),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    /// In our own words only, so that it is safe to store.
    pub why: String,
    /// The part of the call that is meant, if any. It is shown to the agent and never stored.
    pub quoted: String,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.quoted.as_str() {
            "" => f.write_str(&self.why),
            quoted => write!(f, "{} ({quoted:.300})", self.why),
        }
    }
}

/// One command, file or tool of a call, and what it needs.
#[derive(Clone, Debug)]
pub struct Finding {
    /// As the call spells it, for `guard explain`.
    pub subject: String,
    /// For the audit log: a file's path, or a command without its arguments.
    pub label: String,
    pub needs: Vec<Need>,
}

pub struct Judge<'j> {
    host: Host,
    cwd: &'j Path,
    /// Where the session started, and the repository of that, which the grant belongs to.
    start: (&'j Path, OnceCell<PathBuf>),
    settings: &'j Settings,
    protected: Protected<'j>,
    git: GitState,
    inner_texts: usize,
    deadline: Instant,
}

impl Need {
    fn scope(scope: impl Into<String>) -> Self {
        Need::Scope { scope: scope.into(), repo: String::new() }
    }

    /// `kind` for one repository, or for all where that is not known.
    fn in_repo(kind: &str, project: Option<&Project>, branch: Option<&str>) -> Self {
        let Some(repo) = project.map(scope::repo_name) else { return Need::scope(kind) };
        let branch = branch.map(|branch| format!(".{branch}")).unwrap_or_default();
        Need::Scope { scope: format!("{kind}.{repo}{branch}"), repo }
    }

    fn refused(why: impl Into<String>) -> Self {
        Need::refused_quoting(why, "")
    }

    fn refused_quoting(why: impl Into<String>, quoted: impl ToString) -> Self {
        Need::Refused(Reason { why: why.into(), quoted: quoted.to_string() })
    }

    fn unreadable(why: &Unreadable) -> Self {
        match why {
            Unreadable::Syntax(cause) => Need::refused_quoting("the command does not parse", cause),
            Unreadable::TooLong | Unreadable::TooIntricate => Need::refused(why.to_string()),
        }
    }

    fn too_complex() -> Self {
        Need::unreadable(&Unreadable::TooIntricate)
    }

    fn unknown(what: &str) -> Self {
        Need::refused(format!("{what} cannot be known from the text; spell it out"))
    }
}

impl<'j> Judge<'j> {
    /// For a call made in `cwd`, by a session that started in `start`.
    pub fn new(host: Host, cwd: &'j Path, start: &'j Path, settings: &'j Settings) -> Self {
        let protected = Protected::new([start, cwd], settings);
        let (git, deadline) = (GitState::default(), Instant::now() + TIME_LIMIT);
        let start = (start, OnceCell::new());
        Judge { host, cwd, start, settings, protected, git, inner_texts: 0, deadline }
    }

    pub fn call(mut self, call: &Call) -> Vec<Finding> {
        let about = |path: &Path, needs| {
            let subject = path.display().to_string();
            Finding { label: subject.clone(), subject, needs }
        };
        let word = |path: &Path| Word::literal(path.to_string_lossy());
        let here = Some(Path::new(""));
        match &call.intent {
            Intent::Shell { command, .. } if command.is_empty() => {
                vec![about(call.tool.as_ref(), vec![Need::unknown("the command")])]
            }
            Intent::Shell { command, .. } => self.text(command),
            Intent::Edit(edits) if edits.is_empty() => {
                vec![about(call.tool.as_ref(), vec![Need::unknown("the edited file")])]
            }
            Intent::Edit(edits) => {
                edits.iter().map(|e| about(&e.path, self.write(&word(&e.path), here))).collect()
            }
            Intent::Read(paths) => {
                // A search prints what the files below a folder hold; a listing does not.
                let searches = hosts::profile(self.host).search_tools.contains(&&*call.tool);
                let depth = if searches { Depth::Recursive } else { Depth::Shallow };
                let needs = |path| Vec::from_iter(self.refuse_read(&word(path), here, depth));
                paths.iter().map(|path| about(path, needs(path))).collect()
            }
            Intent::Skill { name, .. } => vec![about(name.as_ref(), Vec::new())],
            Intent::Agent { .. } | Intent::Harmless => Vec::new(),
            Intent::Unknown => {
                vec![about(call.tool.as_ref(), vec![Need::scope(format!("{TOOL}.{}", call.tool))])]
            }
        }
    }

    /// A finding for each simple command of a shell text.
    pub fn text(&mut self, text: &str) -> Vec<Finding> {
        match shell::parse(text) {
            Ok(script) => self.script(&script),
            Err(why) => {
                let (subject, needs) = ("the text".into(), vec![Need::unreadable(&why)]);
                vec![Finding { subject, label: String::new(), needs }]
            }
        }
    }

    /// What a text needs that another program will hand to a shell in `dir`.
    fn inner_text(&mut self, text: &Word, dir: Option<&Path>) -> Vec<Need> {
        self.inner_texts += 1;
        if self.inner_texts > MOST_INNER_TEXTS {
            return vec![Need::too_complex()];
        }
        let mut script = match shell::parse(&text.text) {
            Ok(script) if !text.has_hole() => script,
            Ok(_) => return vec![Need::unknown("the program")],
            Err(why) => return vec![Need::unreadable(&why)],
        };
        for command in &mut script.commands {
            let within = command.dir.as_ref().map(|dir| Word::literal(dir.to_string_lossy()));
            command.dir = within.and_then(|within| within.path_from(dir));
            // Its place among the outer text's commands is not known.
            command.chain = usize::MAX;
        }
        self.script(&script).into_iter().flat_map(|finding| finding.needs).collect()
    }

    /// What writing a file needs.
    fn write(&self, file: &Word, dir: Option<&Path>) -> Vec<Need> {
        if let Some(refused) = self.refuse_change(file, dir, Depth::Shallow) {
            return vec![refused];
        }
        let Some(path) = file.path_from(dir).map(|path| self.protected.real(&self.absolute(&path)))
        else {
            return vec![Need::scope(EDIT)];
        };
        if hosts::is_scratch(self.host, &path, self.settings) {
            return Vec::new();
        }
        let repository = path.ancestors().find(|dir| dir.ends_with(".git")).and_then(Path::parent);
        let project = |root| Some(Project::of(root)).filter(|project| !self.is_namesake(project));
        let commit = repository.map(|root| Need::in_repo(COMMIT, project(root).as_ref(), None));
        [Need::scope(EDIT)].into_iter().chain(commit).collect()
    }

    /// A refusal, if the command would change a protected file through this word.
    fn refuse_change(&self, file: &Word, dir: Option<&Path>, depth: Depth) -> Option<Need> {
        if self.is_late() {
            return Some(Need::too_complex());
        }
        let what = self.protected.changed_by(file, self.locate(file, dir).as_deref(), depth)?;
        Some(Need::refused_quoting(format!("an agent may not change {what}"), file))
    }

    /// A refusal, if the command would read a private key through this word.
    fn refuse_read(&self, file: &Word, dir: Option<&Path>, depth: Depth) -> Option<Need> {
        if self.is_late() {
            return Some(Need::too_complex());
        }
        let is_key = self.protected.reveals_keys(file, self.locate(file, dir).as_deref(), depth);
        is_key.then(|| Need::refused_quoting("an agent may not read private keys", file))
    }

    /// Whether this is another repository with the same folder name as the grant's. A scope with
    /// that name means only the grant's own repository.
    fn is_namesake(&self, project: &Project) -> bool {
        let (own, other) =
            (self.start.1.get_or_init(|| Project::of(self.start.0).repo()), project.repo());
        *own != other && own.file_name() == other.file_name()
    }

    fn is_late(&self) -> bool {
        Instant::now() > self.deadline
    }

    /// The absolute path that a word names, with `*` for its unknown parts. `None` if its start is
    /// unknown.
    fn locate(&self, file: &Word, dir: Option<&Path>) -> Option<PathBuf> {
        let path = Word::literal(file.pattern()).path_from(dir).filter(|_| !file.starts_unknown());
        Some(self.absolute(&path?))
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        self.cwd.join(expand_tilde(path, &self.settings.home))
    }
}

/// Words as shell text that gives the same words.
fn quoted(words: &[Word]) -> Word {
    let quoted = words.iter().map(|word| bundle::quoted(&word.text));
    Word::literal(quoted.collect::<Vec<_>>().join(" "))
}

/// The command that a program such as tmux runs. One word is shell text; several are a program
/// and its arguments.
fn as_text(words: &[Word]) -> Word {
    match words {
        [text] => text.clone(),
        words => quoted(words),
    }
}
