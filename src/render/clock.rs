//! Times as the user's wall clock shows them.

use std::cell::Cell;
use std::fmt;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::event::Millis;
use crate::timeline::Timeline;

pub const MINUTE: Millis = 60_000;
const HOUR: Millis = 60 * MINUTE;

#[derive(Clone, Debug)]
pub struct Clock {
    zone: TimeZone,
    /// The start of the local hour that was last asked about, and its number.
    hour: Cell<(Millis, i8)>,
}

/// A local time of day; shows as `14:05`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HourMinute(pub i8, pub i8);

impl Clock {
    pub fn new(zone: TimeZone) -> Self {
        Clock { zone, hour: Cell::new((Millis::MIN, 0)) }
    }

    pub fn local(&self, at: Millis) -> DateTime {
        self.zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or_default())
    }

    /// `at` by a `strftime` pattern.
    pub fn format(&self, at: Millis, pattern: &str) -> String {
        self.local(at).strftime(pattern).to_string()
    }

    /// `2026-07-10 14:02`.
    pub fn date_and_time(&self, at: Millis) -> String {
        self.format(at, "%Y-%m-%d %H:%M")
    }

    fn hour(&self, at: Millis) -> (Millis, i8) {
        let (start, _) = self.hour.get();
        if !(start..start + HOUR).contains(&at) {
            let local = self.local(at);
            let into = Millis::from(local.minute()) * MINUTE
                + Millis::from(local.second()) * 1000
                + Millis::from(local.millisecond());
            self.hour.set((at - into, local.hour()));
        }
        self.hour.get()
    }

    pub fn time(&self, at: Millis) -> HourMinute {
        let (start, hour) = self.hour(at);
        HourMinute(hour, ((at - start) / MINUTE) as i8)
    }

    /// Whether `later` is still in the local hour of `first`.
    pub fn same_hour(&self, first: Millis, later: Millis) -> bool {
        later < self.hour(first).0 + HOUR
    }

    /// Whether the session's events fall on more than one local day.
    pub fn spans_days(&self, timeline: &Timeline) -> bool {
        let day = |entry: &crate::timeline::Entry| self.local(entry.at).date();
        timeline.entries().first().map(day) != timeline.entries().last().map(day)
    }
}

impl HourMinute {
    pub fn on_the_hour(self) -> Self {
        HourMinute(self.0, 0)
    }

    pub fn digits(self) -> [u8; 5] {
        let digit = |value: i8| b'0' + value.cast_unsigned();
        [digit(self.0 / 10), digit(self.0 % 10), b':', digit(self.1 / 10), digit(self.1 % 10)]
    }
}

impl fmt::Display for HourMinute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(str::from_utf8(&self.digits()).unwrap_or_default())
    }
}

/// A length of time in its one natural unit: `45s`, `88m`, `5h`, `3d`.
pub fn span(length: Millis) -> String {
    match length {
        ..MINUTE => format!("{}s", length / 1000),
        _ if length < 3 * HOUR => format!("{}m", length / MINUTE),
        _ if length < 48 * HOUR => format!("{}h", length / HOUR),
        _ => format!("{}d", length / (24 * HOUR)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::tests::fold;

    #[test]
    fn the_hour_that_daylight_saving_repeats_is_two_hours() {
        // Clocks go back from 02:00 to 01:00 on the second day of 1970, at 01:00 UTC.
        let clock = Clock::new(TimeZone::posix("GMT0BST,J300,J2").unwrap());
        let timeline = fold(["1450 edit a", "1490 edit b", "1510 edit c"]);
        let at = |index| timeline.entry(index).at;
        assert!(clock.same_hour(at(0), at(1)) && !clock.same_hour(at(1), at(2)));
        let times = timeline.entries().iter().map(|entry| clock.time(entry.at).to_string());
        assert_eq!(times.collect::<Vec<_>>(), ["01:10", "01:50", "01:10"]);
    }
}
