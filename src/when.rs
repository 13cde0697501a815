//! A moment as people type it after `--since` and `--before`.

use anyhow::Result;
use jiff::civil::{Date, DateTime, Time};
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::error::hinted;
use crate::event::Millis;

/// Which end of a period the text bounds. It matters for a bare date, which is a whole day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Start,
    End,
}

/// Reads a local date, a time (today's), a date and time, or a span back from `now` such as `7d`.
/// The bound is inclusive.
pub fn parse(text: &str, edge: Edge, now: &ZonedDateTime) -> Result<Millis> {
    moment(text.trim(), edge, now).map(Timestamp::as_millisecond).ok_or_else(|| {
        hinted(
            format!("{text:?} is not a date, a time or a span"),
            "write it as 2026-04-10, 2026-04-10T14:30, 14:30, or 30m, 12h, 7d, 2w",
        )
    })
}

fn moment(text: &str, edge: Edge, now: &ZonedDateTime) -> Option<Timestamp> {
    let local = |time: DateTime| now.time_zone().to_timestamp(time).ok();
    let day = match text.to_ascii_lowercase().as_str() {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ => Date::strptime("%Y-%m-%d", text.replace('/', "-")).ok().filter(|day| day.year() > 999),
    };
    if let Some(day) = day {
        return local(day.to_datetime(if edge == Edge::End { Time::MAX } else { Time::MIN }));
    }
    (text.parse::<Timestamp>().ok())
        .or_else(|| local(text.parse().ok()?))
        .or_else(|| local(now.date().to_datetime(Time::strptime("%H:%M", text).ok()?)))
        .or_else(|| {
            let span: Span = text.to_ascii_lowercase().parse().ok()?;
            Some(now.checked_sub(span.abs()).ok()?.timestamp())
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_times_and_spans_are_local() {
        let now: ZonedDateTime = "2026-04-10T12:00+02:00[+02:00]".parse().unwrap();
        let at = |text, edge| {
            Timestamp::from_millisecond(parse(text, edge, &now).unwrap()).unwrap().to_string()
        };
        assert_eq!(at("2026-04-10", Edge::Start), "2026-04-09T22:00:00Z");
        assert_eq!(at("2026/4/10", Edge::End), "2026-04-10T21:59:59.999Z");
        assert_eq!(at("2026-04-10 09:30", Edge::End), "2026-04-10T07:30:00Z");
        assert_eq!(at("2026-04-10T09:30:00Z", Edge::End), "2026-04-10T09:30:00Z");
        assert_eq!(at("9:30", Edge::Start), "2026-04-10T07:30:00Z");
        assert_eq!(at("7D", Edge::Start), "2026-04-03T10:00:00Z");
        for unclear in ["01/02/2026", "01/02/03", "7", "soon"] {
            assert!(parse(unclear, Edge::Start, &now).is_err(), "{unclear}");
        }
    }
}
