//! One step's verdict, worked out fact by fact.

use serde::{Deserialize, Serialize};

use super::fact::{Fact, Observed};
use super::pattern::{Patterns, Role};
use super::{Asks, Step};
use crate::event::{CommandKind, Millis, Seen, Stop};

/// Whether a step was followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It was done.
    Kept,
    /// It was due, and was not done.
    Broken,
    /// It was not done, and a person has accepted that.
    Accepted,
    /// It is not due yet.
    Pending,
    /// What was recorded does not tell.
    Unknown,
}

/// Why a verdict is unknown. Where several hold, the last one here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Doubt {
    /// A script ran that may or may not run the tests.
    Script,
    /// A command's result is not known.
    Result,
    /// Files may have changed unseen, or by someone else.
    Untracked,
}

/// Whether something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Known {
    #[default]
    No,
    Maybe(Doubt),
    Yes,
}

impl From<bool> for Known {
    fn from(happened: bool) -> Self {
        if happened { Known::Yes } else { Known::No }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub doubt: Option<Doubt>,
    pub reason: String,
    /// The index of the event that decided it.
    pub by: Option<u32>,
}

/// Whether one of a step's events has happened, and which event says so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Flag {
    known: Known,
    by: Option<(u32, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracker {
    when: Flag,
    unless: Flag,
    since: Flag,
    /// When the latest `since` edit was made by hand. A run that began before it did not see it.
    edited_at: Millis,
    /// The `need` or `until` event.
    met: Flag,
    /// The failure of a command that must pass, if that is the latest word on it.
    failure: Option<String>,
    /// The verdict at the latest `before` event, until something that matters happens.
    latest: Option<Judgement>,
    /// The verdict at the latest stop, if the step was broken there.
    broken_at_stop: Option<Judgement>,
    /// The worst verdict anywhere else. That is not judged again.
    lasting: Option<Judgement>,
    /// Whether a `before` event has found it kept.
    was_kept: bool,
    /// Who accepted that the needed event is missing, and why. That holds until the next edit or
    /// `since` event, so that the same work is not flagged again at each stop.
    accepted: Option<String>,
}

impl Flag {
    fn raise(&mut self, known: Known, seen: &Observed<'_>) {
        if known > self.known {
            *self = Flag { known, by: Some((seen.index, seen.fact.describe())) };
        }
    }
}

impl Tracker {
    /// `earlier` is what happened before the skill began. Only `since` looks at that.
    pub fn new(step: &Step, earlier: &[Fact<'_>]) -> Self {
        let mut tracker = Tracker::default();
        tracker.when.known = step.when.is_empty().into();
        tracker.since.known = match &step.asks {
            Asks::Need { since, .. } if !since.is_empty() => earlier
                .iter()
                .map(|fact| since.matches(fact, Role::Resets))
                .max()
                .unwrap_or_default(),
            Asks::Need { .. } | Asks::Never { .. } => Known::Yes,
        };
        tracker
    }

    /// Takes in a fact, and returns the verdict if the step is judged at it.
    pub fn take(&mut self, step: &Step, seen: &Observed<'_>) -> Option<Judgement> {
        if self.when.known != Known::Yes {
            self.unless.raise(step.unless.matches(&seen.fact, Role::Keeps), seen);
            self.when.raise(step.when.matches(&seen.fact, Role::Starts), seen);
        }
        if seen.fact == Fact::Stop(Stop::Question) && self.broken_at_stop.take().is_some() {
            self.latest = None;
        }
        match &step.asks {
            Asks::Need { need, before, since } => {
                if matches!(seen.fact, Fact::Edit { .. }) {
                    self.accepted = None;
                }
                let judged = self.judge(step, before.matches(&seen.fact, Role::Breaks), seen);
                self.note_need(need, since, seen);
                judged
            }
            Asks::Never { never, until } => {
                self.met.raise(until.matches(&seen.fact, Role::Keeps), seen);
                let forbidden = never.matches(&seen.fact, Role::Breaks);
                self.judge(
                    step,
                    if self.met.known == Known::Yes { Known::No } else { forbidden },
                    seen,
                )
            }
        }
    }

    fn note_need(&mut self, need: &Patterns, since: &Patterns, seen: &Observed<'_>) {
        let before = (self.met.known, self.since.known);
        let reset = since.matches(&seen.fact, Role::Resets);
        self.since.raise(reset, seen);
        match reset {
            Known::Yes => (self.met, self.failure, self.accepted) = Default::default(),
            Known::Maybe(_) if self.met.known == Known::Yes => {
                self.met = Flag::default();
                self.met.raise(reset, seen);
            }
            Known::Maybe(_) | Known::No => {}
        }
        if reset == Known::Yes && matches!(seen.fact, Fact::Edit { seen: Seen::Direct, .. }) {
            self.edited_at = seen.at;
        }
        if need.are_failed_by(&seen.fact) {
            self.met = Flag::default();
            self.failure = Some(match &seen.fact {
                Fact::Command { kind: CommandKind::Test, .. } => "with failing tests".into(),
                other => format!("after {}", other.describe()),
            });
        }
        if !matches!(seen.fact, Fact::Command { began, .. } if began < self.edited_at) {
            self.met.raise(need.matches(&seen.fact, Role::Keeps), seen);
        }
        if before != (self.met.known, self.since.known) {
            self.latest = None;
        }
    }

    fn applies(&self) -> bool {
        self.when.known != Known::No
            && self.since.known != Known::No
            && self.unless.known != Known::Yes
    }

    /// Judges the step if `reached` says that this is one of its `before` or `never` events.
    fn judge(&mut self, step: &Step, reached: Known, seen: &Observed<'_>) -> Option<Judgement> {
        if reached == Known::No || !self.applies() {
            return None;
        }
        let mut here = Flag::default();
        here.raise(reached, seen);
        let mut judgement = self.kept().or_else(|| self.unknown(&here)).unwrap_or_else(|| {
            let how = match &step.asks {
                Asks::Need { need, .. } => {
                    self.failure.clone().unwrap_or_else(|| format!("with no {need}"))
                }
                Asks::Never { until, .. } if until.is_empty() => "against this step".into(),
                Asks::Never { until, .. } => format!("before a {until}"),
            };
            let reason = format!("{} {how}", seen.fact.verb());
            Judgement { verdict: Verdict::Broken, doubt: None, reason, by: Some(seen.index) }
        });
        let accepted = seen.accepted.map(str::to_owned).or(self.accepted.clone());
        if let (Verdict::Broken, Some(accepted)) = (judgement.verdict, accepted) {
            judgement.verdict = Verdict::Accepted;
            judgement.reason += &format!(" ({accepted})");
            self.accepted = matches!(step.asks, Asks::Need { .. }).then_some(accepted);
        }
        let is_worse = |old: &Judgement| {
            matches!(
                (old.verdict, judgement.verdict),
                (Verdict::Unknown | Verdict::Accepted, Verdict::Broken)
                    | (Verdict::Accepted, Verdict::Unknown)
            )
        };
        match (&seen.fact, judgement.verdict) {
            (Fact::Stop(_) | Fact::End, verdict) => {
                self.broken_at_stop = (verdict == Verdict::Broken).then(|| judgement.clone());
            }
            (_, Verdict::Broken | Verdict::Unknown | Verdict::Accepted)
                if self.lasting.as_ref().is_none_or(is_worse) =>
            {
                self.lasting = Some(judgement.clone());
            }
            _ => {}
        }
        self.was_kept |= judgement.verdict == Verdict::Kept;
        self.latest = Some(judgement.clone());
        Some(judgement)
    }

    fn kept(&self) -> Option<Judgement> {
        let (by, reason) = self.met.by.clone().filter(|_| self.met.known == Known::Yes)?;
        Some(Judgement { verdict: Verdict::Kept, doubt: None, reason, by: Some(by) })
    }

    /// The verdict if anything that it rests on is in doubt.
    fn unknown(&self, here: &Flag) -> Option<Judgement> {
        let flags = [&self.when, &self.unless, &self.since, here, &self.met];
        let doubts = flags.into_iter().filter_map(|flag| match flag.known {
            Known::Maybe(doubt) => Some((doubt, flag)),
            Known::No | Known::Yes => None,
        });
        let (doubt, flag) = doubts.max_by_key(|(doubt, _)| *doubt)?;
        let (by, what) = flag.by.clone().unzip();
        let what = what.unwrap_or("files may have changed earlier".into());
        let reason = if doubt == Doubt::Script {
            format!("{what}, which may or may not run the tests")
        } else {
            what
        };
        Some(Judgement { verdict: Verdict::Unknown, doubt: Some(doubt), reason, by })
    }

    /// How the step stands; `None` if it does not apply. `is_over` says that no more facts will come.
    pub fn standing(&self, step: &Step, is_over: bool) -> Option<Judgement> {
        let broken = self
            .lasting
            .iter()
            .chain(&self.broken_at_stop)
            .find(|it| it.verdict == Verdict::Broken);
        if let Some(settled) = broken.or(self.lasting.as_ref()).or(self.latest.as_ref()) {
            return Some(settled.clone());
        }
        let plain = |verdict, reason| Judgement { verdict, doubt: None, reason, by: None };
        let standing = match &step.asks {
            _ if !self.applies() => return None,
            Asks::Need { before, .. }
                if is_over && !before.name_a_stop() && self.met.known != Known::Yes =>
            {
                // No `before` event came after the last change, and none will.
                self.was_kept.then(|| plain(Verdict::Kept, "it was kept each time".into()))?
            }
            Asks::Need { need, .. } => match self.met.known {
                Known::No => plain(Verdict::Pending, format!("no {need} yet")),
                Known::Maybe(_) | Known::Yes => {
                    self.kept().or_else(|| self.unknown(&Flag::default()))?
                }
            },
            Asks::Never { never, until } => self.kept().unwrap_or_else(|| {
                let verdict =
                    if is_over || until.is_empty() { Verdict::Kept } else { Verdict::Pending };
                plain(verdict, format!("no {never}{}", if is_over { "" } else { " so far" }))
            }),
        };
        Some(standing)
    }

    /// Whether the step is broken, by the stop at `index` or at any event that is no stop.
    pub fn is_broken_at(&self, index: u32, at_stop: bool) -> bool {
        !at_stop || self.broken_at_stop.as_ref().is_some_and(|broken| broken.by == Some(index))
    }

    pub fn is_broken(&self) -> bool {
        self.lasting.iter().chain(&self.broken_at_stop).any(|it| it.verdict == Verdict::Broken)
    }
}
