//! The one set of filters that every question takes.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::event::Millis;
use crate::host::Host;

/// Which events a question is about. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// This skill's invocations, and the edits that they claim. A bare name matches its prefixed form.
    pub skill: Option<String>,
    /// A session's id, or any unique start of it.
    pub session: Option<String>,
    /// A folder, which stands for every worktree of its repository; or a project's name.
    pub project: Option<String>,
    /// Lines that name no host are taken for Claude Code's.
    pub host: Option<Host>,
    /// The earliest time, inclusive.
    pub since: Option<Millis>,
    /// The latest time, inclusive.
    pub before: Option<Millis>,
}

impl Filter {
    /// Those that are set, as the name of each one's option and a value for it.
    pub(crate) fn given(&self, zone: &TimeZone) -> impl Iterator<Item = (&'static str, String)> {
        let local = |at: Millis, whole_day: &str| {
            let time = zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or_default());
            time.strftime("%Y-%m-%dT%H:%M").to_string().trim_end_matches(whole_day).to_owned()
        };
        let all = [
            ("skill", self.skill.clone()),
            ("session", self.session.clone()),
            ("project", self.project.clone()),
            ("host", self.host.map(|host| host.name().to_owned())),
            ("since", self.since.map(|at| local(at, "T00:00"))),
            ("before", self.before.map(|at| local(at, "T23:59"))),
        ];
        all.into_iter().filter_map(|(option, value)| Some((option, value?)))
    }

    pub(crate) fn covers(&self, at: Millis) -> bool {
        self.since.is_none_or(|since| at >= since) && self.before.is_none_or(|before| at <= before)
    }
}
