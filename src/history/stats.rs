//! Activity by day, month and session, with the share of edits outside any skill.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use serde::Serialize;

use super::survey::{Session, Survey};
use crate::event::{Millis, SessionId, Source};

/// How many sessions are listed.
const TOP: usize = 10;

/// What happened in a period or a session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Activity {
    /// Skill runs.
    pub invocations: u64,
    /// Those that the user typed.
    pub typed: u64,
    /// Edits.
    pub edits: u64,
    /// Those outside any skill.
    pub outside: u64,
    /// `outside` over `edits`; `None` with no edit.
    pub outside_share: Option<f64>,
}

/// A local day or month.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Period {
    /// Its first day.
    pub date: Date,
    /// What happened in it.
    #[serde(flatten)]
    pub activity: Activity,
}

/// One of the busiest sessions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TopSession {
    /// Its id.
    pub session: SessionId,
    /// Its starting directory.
    pub cwd: String,
    /// What happened in it.
    #[serde(flatten)]
    pub activity: Activity,
}

/// A store in figures.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stats {
    /// Everything that the filter selects.
    pub totals: Activity,
    /// How many sessions that is in.
    pub sessions: usize,
    /// The days with any activity, oldest first.
    pub days: Vec<Period>,
    /// The months with any activity, oldest first.
    pub months: Vec<Period>,
    /// The ten sessions with the most invocations, and then edits.
    pub top_sessions: Vec<TopSession>,
}

impl Activity {
    fn add(&mut self, more: &Activity) {
        self.invocations += more.invocations;
        self.typed += more.typed;
        self.edits += more.edits;
        self.outside += more.outside;
        self.outside_share = (self.edits > 0).then(|| self.outside as f64 / self.edits as f64);
    }
}

pub fn of(survey: &Survey<'_>, zone: &TimeZone) -> Result<Stats> {
    let sessions = survey.map(|session| {
        (session.id.clone(), session.timeline.cwd().to_owned(), by_day(session, zone))
    })?;
    let mut stats = Stats { sessions: sessions.len(), ..Stats::default() };
    let [mut days, mut months]: [BTreeMap<Date, Activity>; 2] = Default::default();
    for (session, cwd, periods) in sessions {
        let mut whole = Activity::default();
        for Period { date, activity } in &periods {
            whole.add(activity);
            days.entry(*date).or_default().add(activity);
            months.entry(date.first_of_month()).or_default().add(activity);
        }
        stats.totals.add(&whole);
        stats.top_sessions.push(TopSession { session, cwd, activity: whole });
    }
    let busy = |top: &TopSession| std::cmp::Reverse((top.activity.invocations, top.activity.edits));
    stats.top_sessions.sort_by_key(busy);
    stats.top_sessions.truncate(TOP);
    [stats.days, stats.months] = [days, months]
        .map(|all| all.into_iter().map(|(date, activity)| Period { date, activity }).collect());
    Ok(stats)
}

fn by_day(session: &Session<'_>, zone: &TimeZone) -> Vec<Period> {
    let (mut days, mut today) = (Vec::<Period>::new(), 0..0);
    for entry in session.entries() {
        let (skill, edit) = (session.invocation(entry), entry.edit());
        if skill.is_none() && edit.is_none() {
            continue;
        }
        if !today.contains(&entry.at) {
            let date;
            (date, today) = day_of(entry.at, zone);
            days.push(Period { date, activity: Activity::default() });
        }
        let Some(Period { activity, .. }) = days.last_mut() else { continue };
        activity.invocations += u64::from(skill.is_some());
        activity.typed += u64::from(skill.is_some_and(|skill| skill.source == Source::Prompt));
        activity.edits += u64::from(edit.is_some());
        activity.outside += u64::from(entry.outside);
    }
    days
}

/// The local date at `at`, and what is left of it.
fn day_of(at: Millis, zone: &TimeZone) -> (Date, Range<Millis>) {
    let date = zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or_default()).date();
    let end = date.tomorrow().and_then(|next| zone.to_timestamp(next.to_datetime(Time::MIN)));
    (date, at..end.map_or(at, Timestamp::as_millisecond))
}
