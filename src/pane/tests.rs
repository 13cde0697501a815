//! Properties of the pane under any events, inputs and size.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;

use super::input::{Input, Key};
use super::outline::{Outline, Outlines};
use super::scene::{Listed, Scene, Summary, Waiting};
use super::state::{Size, State};
use super::{update::update, view::view};
use crate::event::{Edit, SessionId};
use crate::render::clock::Clock;
use crate::render::evidence::standing;
use crate::render::icons::Icons;
use crate::render::{Audit, cells};
use crate::rules::{Rules, Setting, Verdicts};
use crate::settings::IconSet;
use crate::status::{Activity, Need, Status};
use crate::store::tests::{spliced, splices};
use crate::timeline::Timeline;
use crate::timeline::tests::{event, scripts, seeded};

const AWKWARD: &str =
    "/p/文档/🤖\u{202f}⚠\u{fe0f}👨\u{200d}👩\u{200d}👧e\u{301}👍🏽🇯🇵\x1b[2J/名前\u{202e}.txt";

/// Runs `look` on the scene after each event of `script`.
fn play(script: &[String], icons: IconSet, mut look: impl FnMut(&Scene<'_>)) {
    let rules = Rules::parse("[[rule]]\npaths = ['a', '*.txt']\nskills = ['b']").unwrap().rules;
    let (mut timeline, mut verdicts) = (Timeline::new(1_800_000), Verdicts::default());
    let (id, clock) = (SessionId::new("session"), Clock::new(jiff::tz::TimeZone::UTC));
    for line in script {
        timeline.push(&event(&line.replace("/p/c", AWKWARD)));
        timeline.settle();
        let applying = &mut |edit: &Edit<&str>| {
            let path = edit.place.path.trim_start_matches('/');
            rules.iter().filter(|rule| rule.covers(path)).cloned().collect()
        };
        verdicts.update(
            &timeline,
            Setting {
                applying,
                project: &Rules::default(),
                skill_steps: &mut |skill, _| {
                    crate::steps::profiles::of(&skill.replace("b", "tdd"), || true)
                },
                subagents_inherit: |_| false,
            },
        );
        let audit = || Audit {
            id: &id,
            cwd: "/p",
            timeline: &timeline,
            verdicts: &verdicts,
            rule_problems: vec![],
            has_rules: true,
        };
        let (host, project, branch) = ("claude".into(), AWKWARD.into(), "main".into());
        let summary = Summary {
            id: id.clone(),
            host,
            project,
            branch,
            title: AWKWARD.into(),
            counts: audit().counts(),
            active: Some(0),
            skill: AWKWARD.into(),
            tests: standing(&audit()),
        };
        let listed = |(name, activity)| Listed {
            summary: Summary { id: SessionId::new(name), ..summary.clone() },
            status: Status { activity, since: -90_000 },
            pane: None,
            is_new: true,
        };
        let sessions = [
            ("waits", Activity::Waiting(Need::Permission)),
            ("failed", Activity::Error),
            ("done", Activity::Done),
            ("session", Activity::Working),
            ("old", Activity::Ended),
        ]
        .map(listed);
        look(&Scene {
            session: Some((audit(), &summary)),
            edition: timeline.generation().into(),
            branch_edition: timeline.entries().len() as u64,
            branch: Some(Ok((vec![audit()], summary.counts))),
            earlier: Some(&summary).filter(|_| script.len() % 3 == 2),
            preview: Err(AWKWARD),
            sessions: &sessions[..if script.len() > 1 { 5 } else { 0 }],
            waiting: &Waiting::default(),
            grant: None,
            problems: if timeline.counts().denied == 2 { vec![AWKWARD] } else { vec![] },
            now: 0,
            clock: &clock,
            icons: Icons::of(icons),
            home: Path::new("/home/dev"),
        });
    }
}

fn inputs() -> impl Strategy<Value = Vec<Input>> {
    let named = [Key::Enter, Key::Esc, Key::PageUp, Key::PageDown, Key::Backspace];
    let keys: Vec<Key> = "jjkkgGhlinNfvb/s?deapD漢".chars().map(Key::Char).chain(named).collect();
    let input = prop_oneof![
        8 => select(keys).prop_map(Input::Key),
        1 => (1usize..30).prop_map(Input::Click),
        1 => (-9isize..9).prop_map(Input::Wheel),
    ];
    prop::collection::vec(input, 80)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_state_that_an_embedder_sends_back_is_safe(
        script in scripts(),
        inputs in inputs(),
        splices in splices(),
    ) {
        let mut state = State::default();
        play(&script, IconSet::Default, |scene| {
            let mut outline = Outline::default();
            for input in inputs.iter().skip(scene.audit().unwrap().timeline.entries().len()).take(2) {
                let sent = spliced(serde_json::to_vec(&state).unwrap(), splices.clone());
                state = serde_json::from_slice(&sent).unwrap_or(state.clone());
                state.size = Size { width: 30, height: Some(12), bare: false };
                outline.sync(&state, scene);
                update(&mut state, &outline, scene, input.clone());
                outline.sync(&state, scene);
                assert!(view(&state, &outline, scene).len() <= 12);
            }
        });
    }

    #[test]
    fn the_rows_fit_and_an_outline_that_grew_equals_a_fresh_one(
        mut script in scripts(),
        in_order in any::<bool>(),
        inputs in inputs(),
        (width, height) in (1usize..90, prop::option::of(1usize..30)),
        icons in select(&[IconSet::Default, IconSet::Emoji, IconSet::Ascii][..]),
    ) {
        if in_order {
            script.sort_by_key(|line| event(line).at);
        }
        let (mut state, mut outlines, mut inputs) = (State::default(), Outlines::default(), inputs.into_iter());
        state.size = Size { width, height, bare: false };
        play(&script, icons, |scene| {
            for input in inputs.by_ref().take(2) {
                let outline = outlines.sync(&state, scene);
                update(&mut state, outline, scene, input);
                let outline = outlines.sync(&state, scene);
                let rows = view(&state, outline, scene);
                assert!(rows.len() <= height.unwrap_or(usize::MAX));
                rows.iter().for_each(|row| assert!(cells::width(&row.text()) <= width, "{row:?}"));
                let mut fresh = Outline::default();
                fresh.sync(&state, scene);
                assert_eq!((&outline.lines, &outline.files), (&fresh.lines, &fresh.files));
            }
        });
    }
}

#[test]
fn an_awkward_path_fits_at_every_width() {
    play(&["0 edit /p/c".into()], IconSet::Emoji, |scene| {
        let (mut state, mut outline) = (State::default(), Outline::default());
        for width in 1..=80 {
            state.size.width = width;
            outline.sync(&state, scene);
            let rows: Vec<String> =
                view(&state, &outline, scene).iter().map(|row| row.text()).collect();
            assert!(rows.iter().all(|row| cells::width(row) <= width), "{width}: {rows:?}");
            assert!(width < 20 || rows[5].contains("名前\\u202e.txt"), "{width}: {rows:?}");
        }
    });
}
