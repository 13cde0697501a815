//! The attribution rules, case by case, and folding as a property.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::event::{
    Command, CommandKind, CommandResult, Compaction, Fork, Note, Rewind, Seen, Skill, Source, Stop,
};
use crate::text::Text;

const MINUTE: Millis = 60_000;

/// Properties run on the same cases every time; `PROPTEST_CASES` asks for more of them.
pub(crate) fn seeded() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// An event from `MINUTE VERB SUBJECT [@AGENT] [#TURN] [=ID] [~WORKTREE]`.
///
/// The subject of `start` and `clone` is the parent. That of `keep` (a compaction) and `fork` is a
/// list of skills, and that of `back` and `undo` (rewinds) a list of turns. `-` is none.
/// That of a command is `[LABEL:]RESULT`; `some` is a partial test run, and `slow` a long one.
/// That of `accept` and `withdraw` is `KIND[:PATH]`, of an event in the same minute.
pub(crate) fn event(line: &str) -> Event<'_> {
    let words: Vec<&str> = line.split(' ').collect();
    let marked = |mark| words[3..].iter().find_map(|w| w.strip_prefix(mark)).unwrap_or("").into();
    let subject: Text = words[2].into();
    let place = Place { path: subject.clone(), worktree: marked('~'), repo: marked('~') };
    let list = || words[2].split(',').filter(|word| *word != "-").map(Text::from).collect();
    let what = match words[1] {
        "call" => What::Skill(Skill { name: subject, ..Skill::default() }),
        "type" => What::Skill(Skill { name: subject, source: Source::Prompt, ..Skill::default() }),
        "edit" => What::Edit(Edit { place, ..Edit::default() }),
        "plan" => What::Edit(Edit { place, scratch: true, ..Edit::default() }),
        "deny" => What::Denied(Note { place, ..Note::default() }),
        "hand" => What::Handoff(Box::new(Handoff { outcome: subject, ..Handoff::default() })),
        "maybe" => What::Edit(Edit {
            place,
            seen: Seen::Possible,
            during: "npm test".into(),
            ..Edit::default()
        }),
        "ask" => What::Prompt,
        "stop" => What::Stop(
            serde_json::from_value(words[2].replace('-', "done").into()).unwrap_or(Stop::Done),
        ),
        "inline" => What::Edit(Edit { place, adds_test: true, ..Edit::default() }),
        "answer" => What::Answer,
        verb @ ("accept" | "withdraw") => {
            let (kind, path) = words[2].split_once(':').unwrap_or((words[2], ""));
            let kind = serde_json::from_value(kind.into()).unwrap();
            What::Accept(Box::new(Acceptance {
                of: crate::event::Flagged { kind, path: path.into(), nth: 0 },
                by: "Ann".into(),
                reason: "fine".into(),
                decided: 0,
                withdrawn: verb == "withdraw",
            }))
        }
        "untracked" => What::Untracked(Note::default()),
        verb @ ("test" | "some" | "slow" | "lint" | "build" | "commit" | "push" | "run") => {
            let (label, result) = words[2].rsplit_once(':').unwrap_or((verb, words[2]));
            let kind = if matches!(verb, "some" | "slow") { "test" } else { verb };
            What::Command(Box::new(Command {
                kind: serde_json::from_value::<CommandKind>(kind.into()).unwrap(),
                label: label.into(),
                result: serde_json::from_value::<CommandResult>(result.into()).unwrap(),
                partial: verb == "some",
                duration_ms: (verb == "slow").then_some(90_000),
                place: Place { path: Text::default(), ..place },
                ..Command::default()
            }))
        }
        verb @ ("start" | "clone") => {
            let parent = words[2].trim_matches('-').into();
            What::Subagent(Subagent { parent, inherits: verb == "clone", ..Subagent::default() })
        }
        "keep" => What::Compaction(Box::new(Compaction { kept: list(), ..Compaction::default() })),
        verb @ ("back" | "undo") => What::Rewind(Box::new(Rewind {
            turns: list(),
            lost: Vec::new(),
            kept: Vec::new(),
            restored: verb == "undo",
            direct_only: false,
        })),
        "fork" => What::Fork(Box::new(Fork { from: "other".into(), skills: list() })),
        other => panic!("unknown verb {other}"),
    };
    let (agent, turn, id) = (marked('@'), marked('#'), marked('='));
    let at = words[0].parse::<Millis>().unwrap() * MINUTE;
    Event { at, cwd: "/p".into(), agent, turn, id, ..Event::new(what) }
}

pub(crate) fn fold<'l>(lines: impl IntoIterator<Item = &'l str>) -> Timeline {
    let mut timeline = Timeline::new(30 * MINUTE);
    lines.into_iter().for_each(|line| timeline.push(&event(line)));
    timeline.settle();
    timeline
}

/// Each run as `skill: edits`, with `+` on a follow-up and `!` on an edit outside.
fn runs(script: &str) -> String {
    let timeline = fold(script.split("; "));
    let run = |run: &Run| {
        let edits = run.items.iter().map(|&item| timeline.entry(item)).filter_map(|entry| {
            let mark = if entry.follow_up {
                "+"
            } else if entry.outside {
                "!"
            } else {
                ""
            };
            Some(format!(" {}{mark}", &timeline[entry.edit()?.place.path]))
        });
        format!("{}:{}", &timeline[run.name], edits.collect::<String>())
    };
    timeline.runs().iter().map(run).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_skill_claims_edits_until_the_next_skill_or_a_pause() {
    let script = "0 edit a; 1 call x; 31 edit b; 62 edit c; 200 edit d; 201 call y; 202 edit e";
    assert_eq!(runs(script), ": a!; x: b; : c! d!; y: e");
    let timeline = fold(script.split("; "));
    let (pause, after) = timeline.runs()[2].gap.unwrap();
    assert_eq!((pause, &timeline[after]), (31 * MINUTE, "x"));
}

#[test]
fn a_subagent_inherits_the_main_run_until_it_has_its_own() {
    let script = "0 call x; 1 edit a @s; 2 call y @s; 3 edit b @s; 4 edit c; 5 edit d @t";
    assert_eq!(runs(script), "x: a c d; y: b");
}

#[test]
fn an_edit_in_a_later_turn_is_a_follow_up() {
    assert_eq!(runs("0 call x #1; 1 edit a #1; 2 edit b #2; 3 edit c"), "x: a b+ c");
}

#[test]
fn typed_and_then_called_in_one_turn_is_one_run() {
    assert_eq!(runs("0 type p:x #1; 1 call x #1; 2 edit a #1"), "p:x: a");
    assert_eq!(runs("0 type x #1; 1 call x #2"), "x:; x:");
    assert_eq!(runs("0 type x #1; 1 call y #1; 2 call x #1"), "x:; y:; x:");
}

#[test]
fn a_subagent_stays_under_the_run_in_which_it_was_started() {
    let script = "0 start - @r; 1 call x; 2 start - @s; 3 call y; 4 start s @t; 5 edit a @s; 6 edit b @t; 7 edit c @r; 8 edit d";
    assert_eq!(runs(script), "x: a b; y: d; : c!");
}

#[test]
fn only_a_pause_between_turns_ends_a_run() {
    assert_eq!(runs("0 call x #1; 40 edit a #1"), "x: a");
    assert_eq!(runs("0 call x #1; 1 stop - #1; 20 ask - #2; 40 ask - #3; 41 edit a #3"), "x: a+");
    assert_eq!(runs("0 call x; 20 deny a; 44 edit a"), "x: a");
    assert_eq!(runs("0 call x #1; 1 stop - #1; 40 ask - #2; 41 edit a #2"), "x:; : a!");
    assert_eq!(runs("0 call x #1; 1 stop - #1; 40 keep - #1; 41 edit a #2"), "x:; : a!");
}

#[test]
fn a_fork_or_a_rewind_carries_a_run_on_and_is_no_invocation() {
    assert_eq!(runs("0 fork x,y; 1 edit a"), "y: a");
    assert_eq!(fold(["0 fork x,y", "1 edit a"]).counts().runs, 0);
    assert_eq!(runs("0 call x #1; 1 call y #2; 2 back 2 #3; 3 edit a #3"), "x:; y:; x: a");
    assert_eq!(runs("0 call x #1; 2 back 1 #2; 3 edit a #2"), "x:; : a!");
}

#[test]
fn possible_and_undone_edits_are_not_outside() {
    assert_eq!(
        runs("0 maybe a #1; 1 edit b #2; 2 undo 2 #3; 3 edit c #3; 4 back 3 #4"),
        ": a b c!"
    );
}

#[test]
fn a_short_id_is_another_call_in_another_turn() {
    assert_eq!(
        runs("0 edit a #1 =1; 0 edit a #1 =1; 1 edit a #2 =1; 1 edit a #2 =1 @s"),
        ": a! a! a!"
    );
}

#[test]
fn scratch_files_are_listed_and_never_outside() {
    assert_eq!(runs("0 plan a; 1 edit b"), ": a b!");
}

#[test]
fn a_repeat_is_dropped_and_an_event_without_id_is_not() {
    assert_eq!(runs("0 edit a =1; 1 edit b =1; 9 edit a =1; 9 edit a; 9 edit a"), ": a! b! a! a!");
}

#[test]
fn a_hand_off_is_one_item_that_shows_its_latest_outcome() {
    let timeline = fold("0 call x; 1 hand running @h; 2 edit a @h; 3 hand ok @h".split("; "));
    assert_eq!(timeline.runs()[0].items.len(), 2);
    assert_eq!(&timeline[timeline.handoff(timeline.entry(1).agent).unwrap().outcome], "ok");
}

/// Scripts for [`event`], with times in any order.
pub(crate) fn scripts() -> impl Strategy<Value = Vec<String>> {
    let line = "[0-2]?[0-9]{1,2} (call|type|edit|edit|edit|plan|deny|hand|maybe|ask|stop|start|keep|test|commit|undo|fork) (a|b|p:a|/p/c|1)\
                ( @[st])?( #[12])?( =[1-4])?";
    prop::collection::vec(line, 0..40)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn folding_in_any_chunks_equals_folding_at_once(lines in scripts(), chunk in 1usize..8) {
        let whole = fold(lines.iter().map(String::as_str));
        let mut pieces = Timeline::new(30 * MINUTE);
        for lines in lines.chunks(chunk) {
            lines.iter().for_each(|line| pieces.push(&event(line)));
            pieces.settle();
        }
        prop_assert_eq!(pieces.entries(), whole.entries());
        prop_assert_eq!(pieces.fold, whole.fold);
    }
}
