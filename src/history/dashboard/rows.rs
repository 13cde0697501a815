//! A session as rows of numbers, in the words and with the verdicts that the commands give.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::Serialize;

use super::visible;
use crate::event::{Change, CommandKind, CommandResult, Seen, SessionId, Source, What};
use crate::history::findings::Findings;
use crate::history::repository::logged_repo;
use crate::history::survey::Session;
use crate::render::icons::Icons;
use crate::render::present::{caveat, present};
use crate::render::row::Tone;
use crate::rules::{Tests, all_of};
use crate::settings::IconSet;
use crate::timeline::Entry;

pub type Texts = IndexSet<String, RandomState>;

/// The seconds since the session's `start`, a [`Role`], and the indexes of nine texts: the skill, the
/// host, the subagent and the prompt that it came under, and the texts of a [`Shown`].
type Row = [u64; 11];

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Packed {
    id: Option<SessionId>,
    short: String,
    title: String,
    host: String,
    user: String,
    cwd: String,
    /// Indexes into the page's projects.
    pub project: usize,
    pub projects: Vec<usize>,
    /// How many events of its log the filters of the page or of an export leave out.
    left_out: usize,
    rule_errors: Vec<String>,
    /// In seconds since the Unix epoch.
    start: i64,
    rows: Vec<Row>,
    #[serde(skip)]
    texts: Texts,
    #[serde(skip)]
    pub hosts: Texts,
    /// What decides its projects: its directory as logged, its repository, and whether an edit named that.
    #[serde(skip)]
    pub dir: String,
    #[serde(skip)]
    pub repo: String,
    #[serde(skip)]
    pub logged_repo: Option<String>,
}

/// What a row counts as. Those before `Prompt` are in a run, and make their session count.
#[derive(Clone, Copy, Default)]
enum Role {
    Automatic,
    Typed,
    Edit,
    Outside,
    Note,
    Refusal,
    /// Work that the timeline does not list, such as a stop.
    #[default]
    Unlisted,
    Prompt,
    Subagent,
    BrokenStep,
    BrokenRule,
    UntestedCommit,
    Flag,
}

#[derive(Default)]
struct Shown {
    role: Role,
    /// A class of `page.css`.
    tone: &'static str,
    label: &'static str,
    subject: String,
    detail: String,
    /// For an edit, its whole path. For a finding, what it is grouped by.
    key: String,
}

impl Packed {
    pub fn of(session: &Session<'_>) -> Self {
        let (timeline, first) = (session.timeline, session.entries().next());
        let mut packed = Packed {
            id: Some(session.id.clone()),
            short: session.id.short().into(),
            host: visible(first.map_or("", |first| session.host(first))),
            user: visible(session.user()),
            cwd: visible(timeline.cwd()),
            left_out: session.logged_events().saturating_sub(session.with_context().count()),
            rule_errors: session.rule_errors().iter().map(|error| visible(error)).collect(),
            start: session.with_context().next().map_or(0, |(_, it)| it.at.div_euclid(1000)),
            dir: timeline.cwd().into(),
            repo: session.repo(),
            logged_repo: logged_repo(timeline).map(str::to_owned),
            ..Packed::default()
        };
        // A page for one skill or period holds no prompt from outside it, not even as a title.
        let first_prompt = session.entries().find_map(|entry| session.prompt(entry));
        let title = if packed.left_out == 0 { Some(timeline.title()) } else { first_prompt };
        packed.title = visible(title.unwrap_or_default());
        let is_wanted =
            |(_, entry): &(u32, &Entry)| entry.run.is_some() || !session.is_of_one_skill();
        let mut started = HashSet::default();
        for (index, entry) in session.with_context().filter(is_wanted) {
            // A subagent or a hand-off has one row, which says all that is known of it.
            let is_repeat = matches!(entry.what, What::Subagent(_) | What::Handoff(_))
                && !started.insert(entry.agent);
            let unlisted = entry.run.map(|_| Shown::default());
            let own = describe(session, index, entry).filter(|_| !is_repeat).or(unlisted);
            for shown in own.into_iter().chain(findings(session, entry, session.findings(index))) {
                packed.push(session, entry, &shown);
            }
        }
        packed
    }

    fn push(&mut self, session: &Session<'_>, entry: &Entry, shown: &Shown) {
        let (timeline, host) = (session.timeline, session.host(entry));
        let is_handed_off = timeline.handoff(entry.agent).is_some();
        let agent = if is_handed_off { "hand-off" } else { timeline.agent_name(entry.agent) };
        let Shown { role, tone, label, subject, detail, key } = shown;
        let (skill, prompt) =
            (session.claimed_by(entry), session.prompt(entry).unwrap_or_default());
        let second = (entry.at.div_euclid(1000) - self.start).unsigned_abs();
        let mut row: Row = [second, *role as u64, 0, 0, 0, 0, 0, 0, 0, 0, 0];
        let texts = [skill, host, agent, prompt, tone, label, subject, detail, key];
        for (cell, text) in row[2..].iter_mut().zip(texts) {
            *cell = keep(&mut self.texts, text) as u64;
        }
        keep(&mut self.hosts, host);
        self.rows.push(row);
    }

    /// Moves its texts to those of the whole page.
    pub fn share(&mut self, texts: &mut Texts) {
        let own = std::mem::take(&mut self.texts).into_iter();
        let shared: Vec<u64> = own.map(|text| texts.insert_full(text).0 as u64).collect();
        let cells = self.rows.iter_mut().flat_map(|row| &mut row[2..]);
        cells.for_each(|cell| *cell = shared[*cell as usize]);
    }
}

fn keep(texts: &mut Texts, text: &str) -> usize {
    texts.get_index_of(text).unwrap_or_else(|| texts.insert_full(text.into()).0)
}

/// `None` for what the timeline does not list.
fn describe<'s>(session: &Session<'s>, index: u32, entry: &'s Entry) -> Option<Shown> {
    let timeline = session.timeline;
    let presented = present(timeline, entry, Icons::of(IconSet::Default));
    let (accepted, label, subject) = (timeline.accepted(index), presented.label, presented.detail);
    let tone = if matches!(presented.tone, Tone::Warn) { "warn" } else { "" };
    let detail = accepted.clone().unwrap_or_default();
    let shown = Shown { role: Role::Note, tone, label, subject, detail, key: String::new() };
    Some(match &entry.what {
        What::Skill(_) => {
            let skill = session.invocation(entry)?;
            let (role, tone, label) = match skill.source {
                Source::Prompt => (Role::Typed, "typed", "typed"),
                Source::Read | Source::Tool => (Role::Automatic, "auto", "automatic"),
            };
            Shown { role, tone, label, detail: timeline[skill.args].into(), ..shown }
        }
        What::Edit(edit) => {
            let (tone, label) = match edit.change {
                _ if edit.seen == Seen::Possible => ("", "possible edit"),
                Some(Change::Delete) => ("warn", "deleted"),
                Some(Change::Create) => ("", "created"),
                Some(Change::Modify) | None => ("", "edit"),
            };
            let remarks = [
                edit.lines().map(|(added, removed)| format!("+{added} −{removed}")),
                (edit.seen == Seen::Inferred).then(|| format!("by {}", &timeline[edit.tool])),
                entry.outside.then(|| "outside any skill".into()),
                entry.follow_up.then(|| "follow-up".into()),
                edit.scratch.then(|| "scratch".into()),
                caveat(timeline, entry, edit),
                accepted,
            ];
            let detail = Vec::from_iter(remarks.into_iter().flatten()).join(" · ");
            let role = if entry.outside { Role::Outside } else { Role::Edit };
            Shown { role, tone, label, detail, key: timeline[edit.place.path].into(), ..shown }
        }
        What::Command(command) if command.kind == CommandKind::Other => return None,
        What::Command(command) => match command.result {
            CommandResult::Pass => Shown { tone: "good", ..shown },
            CommandResult::Fail => Shown { tone: "bad", ..shown },
            CommandResult::Unknown => Shown { tone: "warn", ..shown },
        },
        What::Denied(note) if accepted.is_none() => {
            Shown { role: Role::Refusal, tone: "bad", key: timeline[note.reason].into(), ..shown }
        }
        What::Prompt => Shown { role: Role::Prompt, ..shown },
        What::Subagent(_) => Shown { role: Role::Subagent, tone: "agent", ..shown },
        What::Handoff(_) => Shown { tone: "agent", ..shown },
        What::Denied(_)
        | What::Untracked(_)
        | What::Compaction(_)
        | What::Rewind(_)
        | What::Fork(_) => shown,
        What::Answer | What::Read(_) | What::Title(_) | What::Stop(_) | What::Accept(_) => {
            return None;
        }
    })
}

fn findings(session: &Session<'_>, entry: &Entry, mut found: Findings) -> Vec<Shown> {
    let mut rows = Vec::new();
    let mut add = |role, label, key: String, subject: String, detail: String| {
        rows.push(Shown { role, tone: "bad", label, subject, detail, key });
    };
    let what = || present(session.timeline, entry, Icons::of(IconSet::Default)).detail;
    let needs = all_of(found.broken_rules.into_iter().map(|rule| rule.needs));
    if !needs.is_empty() {
        add(Role::BrokenRule, "broken rule", format!("needs {needs}"), what(), String::new());
    }
    for step in found.broken_steps {
        found.flags.retain(|flag| *flag != step.reason);
        let skill = step.skill.unwrap_or_default();
        add(Role::BrokenStep, "broken step", step.name, step.reason, skill);
    }
    for flag in found.flags {
        add(Role::Flag, "flag", flag, String::new(), String::new());
    }
    let why = match found.tests {
        Some(Tests::Stale) => Some("no test has run since the code changed"),
        Some(Tests::Fail) => Some("the last test run failed"),
        Some(Tests::None | Tests::Partial | Tests::Pass | Tests::Unknown) | None => None,
    };
    if let Some(why) = why {
        add(Role::UntestedCommit, "untested", why.into(), what(), String::new());
    }
    rows
}
