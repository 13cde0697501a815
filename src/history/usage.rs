//! Each skill's use across sessions, and the invocations themselves.

use anyhow::Result;
use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::filter::Filter;
use super::skill_report::Catalog;
use super::survey::{Session, Survey};
use crate::digest::digest;
use crate::event::{Millis, SessionId, Skill, Source, same_skill};
use crate::steps::JudgedStep;
use crate::timeline::{Entry, Sym};

/// One invocation, under cc-skill-trace's field names.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    pub id: String,
    #[serde(serialize_with = "in_millis")]
    pub timestamp: Millis,
    pub session_id: SessionId,
    pub skill_name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub skill_args: String,
    /// `user` if it was typed, and `claude` for any host's model.
    pub source: &'static str,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub trigger_message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injected_tokens: Option<u32>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cwd: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub git_branch: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<JudgedStep>,
    /// Its place in its log.
    #[serde(skip)]
    pub serial: u32,
}

/// `2026-04-10T14:01:00.000Z`.
pub fn stamp(at: Millis) -> String {
    format!("{:.3}", Timestamp::from_millisecond(at).unwrap_or_default())
}

pub fn in_millis<S: Serializer>(at: &Millis, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&stamp(*at))
}

impl Invocation {
    pub fn of(session: &Session<'_>, entry: &Entry, skill: &Skill<Sym>) -> Self {
        let text = |sym: Sym| session.timeline[sym].to_owned();
        Invocation {
            id: if entry.id.is_some() {
                text(entry.id)
            } else {
                format!("{}:{}", session.id, entry.serial)
            },
            timestamp: entry.at,
            session_id: session.id.clone(),
            skill_name: text(skill.name),
            skill_args: text(skill.args),
            source: if skill.source == Source::Prompt { "user" } else { "claude" },
            trigger_message: text(entry.trigger),
            injected_tokens: skill.tokens,
            cwd: session.timeline.cwd().to_owned(),
            git_branch: text(entry.branch),
            steps: Vec::new(),
            serial: entry.serial,
        }
    }

    pub fn is_typed(&self) -> bool {
        self.source == "user"
    }
}

/// One skill's figures. The first four are cc-skill-trace's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SkillUse {
    /// The skill.
    pub name: String,
    /// Its invocations.
    pub total: u64,
    /// Those that the model chose.
    pub auto: u64,
    /// Those that the user typed.
    pub by_user: u64,
    /// The time of the latest.
    pub last_used: Option<Timestamp>,
    /// The edits that it claimed.
    pub edits: u64,
    /// The distinct files among those.
    pub files: usize,
    /// Whether a SessionStart hook puts it into the context, with no invocation.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub injected: bool,
}

/// What is gathered beside each skill's counts.
#[derive(Clone, Copy)]
pub struct Gather {
    /// How many of the latest invocations.
    pub recent: usize,
    pub files: bool,
    /// Whether the invocations get the verdicts on their steps.
    pub steps: bool,
}

#[derive(Clone, Default)]
pub struct Usage {
    /// With hashes of each one's files.
    skills: IndexMap<String, (SkillUse, HashSet<u64>), RandomState>,
    recent: Vec<Invocation>,
    /// Nothing older than this can be among the latest any more.
    floor: Option<Millis>,
}

impl Usage {
    pub fn of(survey: &Survey<'_>, gather: Gather) -> Result<Usage> {
        survey.sum(|sum: &mut Usage, session| sum.take(session, gather), |a, b| a.merge(b, gather))
    }

    pub fn take(&mut self, session: &Session<'_>, gather: Gather) {
        for (entry, skill) in session.invocations().rev() {
            let (figures, _) = self.skill(session.claimed_by(entry));
            let typed = u64::from(skill.source == Source::Prompt);
            figures.count(1 - typed, typed, 0, Timestamp::from_millisecond(entry.at).ok());
            if gather.recent > 0 && self.floor.is_none_or(|floor| entry.at >= floor) {
                let steps = if gather.steps { session.steps(entry) } else { Vec::new() };
                self.recent.push(Invocation { steps, ..Invocation::of(session, entry, skill) });
                self.prune(gather.recent);
            }
        }
        if !gather.files {
            return;
        }
        for (entry, edit) in session.edits() {
            if !session.claimed_by(entry).is_empty() {
                let (figures, files) = self.skill(session.claimed_by(entry));
                figures.edits += 1;
                files.insert(digest(&session.timeline[edit.place.path]));
            }
        }
    }

    pub fn merge(mut self, other: Usage, gather: Gather) -> Usage {
        for (name, (theirs, more)) in other.skills {
            let (figures, files) = self.skill(&name);
            figures.count(theirs.auto, theirs.by_user, theirs.edits, theirs.last_used);
            files.extend(more);
        }
        self.recent.extend(other.recent);
        self.prune(gather.recent);
        self
    }

    fn skill(&mut self, name: &str) -> &mut (SkillUse, HashSet<u64>) {
        let known = self.skills.get_index_of(name);
        let index =
            known.unwrap_or_else(|| self.skills.insert_full(name.into(), Default::default()).0);
        &mut self.skills[index]
    }

    /// Waits until there are twice as many as are wanted, so that sorting is rare.
    fn prune(&mut self, count: usize) {
        if self.recent.len() / 2 >= count {
            self.keep(count);
        }
    }

    /// Keeps the latest `count` invocations, oldest first.
    fn keep(&mut self, count: usize) {
        self.recent.sort_by(|a, b| {
            (a.timestamp, &a.session_id, a.serial).cmp(&(b.timestamp, &b.session_id, b.serial))
        });
        if self.recent.len() > count {
            self.recent.drain(..self.recent.len() - count);
            self.floor = self.recent.first().map(|oldest| oldest.timestamp);
        }
    }

    /// The latest invocations, oldest first.
    pub fn recent(mut self, count: usize) -> Vec<Invocation> {
        self.keep(count);
        self.recent
    }

    /// The same as [`skills`](Self::skills), with those in the catalog that the filter's hosts load.
    pub fn with_installed(&self, catalog: &Catalog, filter: &Filter) -> Vec<SkillUse> {
        let loaded = catalog.skills.iter().flat_map(|skill| &skill.loaded_by);
        let asked = loaded.filter(|(host, name)| {
            filter.host.is_none_or(|only| only == *host)
                && filter.skill.as_ref().is_none_or(|only| same_skill(only, name))
        });
        let mut skills = self.skills(asked.map(|(_, name)| name.clone()));
        for skill in &mut skills {
            skill.injected = catalog.get(&skill.name).is_some_and(|known| known.is_injected);
        }
        skills
    }

    /// The most used first, and then those of `installed` that never fired.
    pub fn skills(&self, installed: impl IntoIterator<Item = String>) -> Vec<SkillUse> {
        let mut skills: Vec<SkillUse> = (self.skills.iter())
            .map(|(name, (figures, files))| SkillUse {
                name: name.clone(),
                files: files.len(),
                ..*figures
            })
            .collect();
        for name in installed {
            let fired = |used: &SkillUse| used.total > 0 && same_skill(&used.name, &name);
            if !skills.iter().any(|used| used.name == name || fired(used)) {
                skills.push(SkillUse { name, ..SkillUse::default() });
            }
        }
        skills.sort_by(|a, b| b.total.cmp(&a.total).then_with(|| a.name.cmp(&b.name)));
        skills
    }
}

impl SkillUse {
    fn count(&mut self, auto: u64, typed: u64, edits: u64, at: Option<Timestamp>) {
        self.total += auto + typed;
        self.auto += auto;
        self.by_user += typed;
        self.edits += edits;
        self.last_used = self.last_used.max(at);
    }
}
