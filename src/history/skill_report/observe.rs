//! Notes what each session shows about the skills in question.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Question;
use super::catalog::Known;
use crate::event::{CommandKind, Millis, Seen, SessionId, Source, What, bare_name, same_skill};
use crate::history::repository::{Repository, logged_repo};
use crate::history::survey::Session;
use crate::host::Host;
use crate::render::cells::{file_name, one_line};
use crate::review::subagents_inherit;
use crate::rules::Holdings;
use crate::steps::JudgedStep;
use crate::text::relative;
use crate::timeline::{Entry, Timeline};

#[derive(Default)]
pub struct Observations {
    /// By the skill's name in the log.
    pub(super) records: HashMap<String, Vec<Record>>,
    /// The edits of each installed skill's `paths`, by its name.
    pub(super) edits: HashMap<String, Vec<PathEdit>>,
    /// The skills of whose `paths` a file was read.
    pub(super) paths_read: HashSet<String>,
    /// The hosts that have sessions.
    pub(super) hosts: Vec<Host>,
    /// A cache: for a path, the indexes in the catalog of the skills whose `paths` match it.
    matching: HashMap<String, Vec<usize>>,
}

pub(super) struct Record {
    pub at: Millis,
    pub session: Arc<SessionId>,
    /// The text of the skill that the session loaded last; empty if that is not known.
    pub version: String,
    pub fact: Fact,
}

pub(super) enum Fact {
    Run(Box<Run>),
    /// A compaction while an agent held the skill.
    Compaction {
        lost: bool,
        cut: bool,
    },
    /// An agent that held the skill started a subagent.
    Subagent {
        missing: bool,
    },
    /// A path within the skill's folder.
    Read(String),
    /// The file name of a script, which may or may not be the skill's.
    Ran(String),
}

pub(super) struct Run {
    pub host: Option<Host>,
    pub alias: String,
    pub typed: bool,
    pub prompt: Option<String>,
    pub tokens: Option<u32>,
    pub steps: Vec<JudgedStep>,
    /// Whether its log is of a kind that records reads.
    pub has_reads: bool,
}

pub(super) struct PathEdit {
    pub at: Millis,
    pub session: Arc<SessionId>,
    pub with_skill: bool,
}

/// Which skills the agents hold. Most sessions are never asked, so it is folded only on demand.
struct Held<'t> {
    timeline: &'t Timeline,
    holdings: Holdings,
    folded: usize,
}

impl<'t> Held<'t> {
    fn new(timeline: &'t Timeline) -> Self {
        Held { timeline, holdings: Holdings::default(), folded: 0 }
    }

    /// The holdings just before the entry at `index`, which must not be lower than the last one asked for.
    fn before(&mut self, index: usize) -> &Holdings {
        let new = &self.timeline.entries()[self.folded..index];
        self.holdings.fold(self.timeline, new, subagents_inherit);
        self.folded = index;
        &self.holdings
    }
}

impl Observations {
    pub fn take(&mut self, session: &Session<'_>, question: &Question<'_>) {
        let host = session.entries().next().and_then(|first| Host::named(session.host(first)));
        self.hosts.extend(host.filter(|host| !self.hosts.contains(host)));
        let id = Arc::new(session.id.clone());
        self.take_uses(session, &id, question);
        self.take_paths(session, &id, question);
    }

    pub fn merge(mut self, other: Observations) -> Observations {
        other.records.into_iter().for_each(|(k, v)| self.records.entry(k).or_default().extend(v));
        other.edits.into_iter().for_each(|(k, v)| self.edits.entry(k).or_default().extend(v));
        self.paths_read.extend(other.paths_read);
        self.hosts.retain(|host| !other.hosts.contains(host));
        self.hosts.extend(other.hosts);
        self
    }

    fn take_uses(&mut self, session: &Session<'_>, id: &Arc<SessionId>, question: &Question<'_>) {
        let (timeline, is_wanted) = (session.timeline, question.wanted());
        let mut held = Held::new(timeline);
        // The skills in question that the session has loaded so far, each with its version.
        let mut loaded: HashMap<&str, &str> = HashMap::default();
        let mut started = HashSet::default();
        for (index, entry) in timeline.entries().iter().enumerate() {
            if let Some(skill) = entry.skill()
                && (is_wanted(&timeline[skill.name]) || is_wanted(&timeline[skill.alias]))
            {
                loaded.insert(&timeline[skill.name], &timeline[skill.version]);
            } else if let What::Fork(fork) = &entry.what {
                let carried = fork.skills.iter().map(|&name| &timeline[name]);
                loaded.extend(carried.filter(|name| is_wanted(name)).map(|name| (name, "")));
            }
            let is_start = matches!(entry.what, What::Subagent(_)) && started.insert(entry.agent);
            if loaded.is_empty() || entry.edit().is_some() || !session.covers(entry) {
                continue;
            }
            let mut note = |name: &str, fact| {
                let Some(&version) = loaded.get(name) else { return };
                let record =
                    Record { at: entry.at, session: Arc::clone(id), version: version.into(), fact };
                self.records.entry(name.into()).or_default().push(record);
            };
            let agent = &timeline[entry.agent];
            if let Some(skill) = session.invocation(entry)
                && loaded.contains_key(&timeline[skill.name])
            {
                let run = Run {
                    host: Host::named(session.host(entry)),
                    alias: timeline[skill.alias].into(),
                    typed: skill.source == Source::Prompt,
                    prompt: session.prompt(entry).map(one_line),
                    tokens: skill.tokens,
                    steps: session.steps(entry),
                    has_reads: timeline.has_turns(),
                };
                note(&timeline[skill.name], Fact::Run(Box::new(run)));
            } else if let What::Compaction(compaction) = &entry.what {
                for name in held.before(index).held(agent) {
                    let cut = compaction.cut.iter().any(|&it| same_skill(&timeline[it], &name));
                    let lost = !held.before(index + 1).holds(agent, &name);
                    note(&name, Fact::Compaction { lost, cut });
                }
            } else if let (What::Subagent(subagent), true) = (&entry.what, is_start) {
                for name in held.before(index).held(&timeline[subagent.parent]) {
                    let has_it = held.before(index + 1).holds(agent, &name)
                        || loads_later(timeline, index, &name);
                    note(&name, Fact::Subagent { missing: !has_it });
                }
            } else if let What::Read(place) = &entry.what {
                for name in loaded.keys() {
                    let file = inside(&timeline[place.path], name, question.catalog.get(name));
                    file.into_iter().for_each(|file| note(name, Fact::Read(file.into())));
                }
            } else if let Some(command) = entry.what.command()
                && command.kind == CommandKind::Other
            {
                let script = timeline[command.label].split(' ').rfind(|it| it.contains(['.', '/']));
                for (name, script) in loaded.keys().filter_map(|name| Some((name, script?))) {
                    note(name, Fact::Ran(file_name(script).into()));
                }
            }
        }
    }

    fn take_paths(&mut self, session: &Session<'_>, id: &Arc<SessionId>, question: &Question<'_>) {
        let (timeline, skills) = (session.timeline, &question.catalog.skills);
        let applies = |skill: &Known| {
            let is_there = |it| Repository::holds(it, timeline.cwd(), logged_repo(timeline));
            skill.paths.is_some()
                && question.name().is_none_or(|name| skill.answers_to(name))
                && skill.project.as_ref().is_none_or(is_there)
        };
        let applies: Vec<bool> = skills.iter().map(applies).collect();
        if !applies.contains(&true) {
            return;
        }
        let mut held = Held::new(timeline);
        for (index, entry) in timeline.entries().iter().enumerate() {
            let is_sure = entry.edit().is_some_and(|it| !it.scratch && it.seen != Seen::Possible);
            let is_read = matches!(entry.what, What::Read(_));
            let place = entry.what.place().filter(|_| is_read || (is_sure && !entry.undone));
            let path = place.map(|place| timeline.short_path(place));
            let Some(path) = path.filter(|it| !it.starts_with('/') && session.covers(entry)) else {
                continue;
            };
            if !self.matching.contains_key(path) {
                let covers =
                    |&at: &usize| skills[at].paths.as_ref().is_some_and(|it| it.cover(path));
                self.matching.insert(path.into(), (0..skills.len()).filter(covers).collect());
            }
            for skill in
                self.matching[path].iter().filter(|&&at| applies[at]).map(|&at| &skills[at])
            {
                if is_read {
                    self.paths_read.insert(skill.name().into());
                    continue;
                }
                let (holdings, agent) = (held.before(index + 1), &timeline[entry.agent]);
                let with_skill = skill.names.iter().any(|name| holdings.holds(agent, name));
                let edit = PathEdit { at: entry.at, session: Arc::clone(id), with_skill };
                self.edits.entry(skill.name().into()).or_default().push(edit);
            }
        }
    }
}

/// Whether the subagent that starts at this entry loads the skill by itself.
fn loads_later(timeline: &Timeline, start: usize, name: &str) -> bool {
    let loads = |entry: &Entry| {
        let started_with = if let What::Subagent(it) = &entry.what { Some(it.skill) } else { None };
        let skill = entry.skill().map(|skill| skill.name).or(started_with);
        skill.is_some_and(|skill| same_skill(&timeline[skill], name))
    };
    let entries = &timeline.entries()[start..];
    entries.iter().filter(|entry| entry.agent == entries[0].agent).any(loads)
}

/// Where a file is within the skill's folder. That may be another copy than the one on this disk: in
/// a worktree, an older version of its plugin, or on a teammate's machine.
fn inside<'p>(path: &'p str, name: &str, known: Option<&Known>) -> Option<&'p str> {
    let mut folders = known.into_iter().flat_map(Known::folders);
    let in_copy = || {
        let (above, file) = path.rsplit_once(&format!("/{}/", bare_name(name)))?;
        above.split('/').any(|folder| matches!(folder, "skills" | "skill")).then_some(file)
    };
    let file = folders.find_map(|folder| relative(path, folder.to_str()?)).or_else(in_copy);
    file.filter(|file| *file != "SKILL.md")
}
