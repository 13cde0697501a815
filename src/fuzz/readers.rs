//! What must hold of each reader, whatever it is given.

use std::path::Path;

use ed25519_dalek::SigningKey;
use jiff::tz::TimeZone;

use super::Scratch;
use crate::action::FileEdit;
use crate::event::{Event, SessionId};
use crate::guard::judge::Judge;
use crate::guard::token::{Delegate, Token, from_base64, to_base64};
use crate::handoff::progress::Progress;
use crate::handoff::totals::Totals;
use crate::handoff::{report, run_log};
use crate::history::scan::{self, Scan};
use crate::host::Host;
use crate::hosts::{self, Document, patch};
use crate::mask;
use crate::pane::input::Input;
use crate::pane::state::{Size, State};
use crate::pane::{Pane, embed};
use crate::record::memory::Recorder;
use crate::record::place::Places;
use crate::record::shell::effects::Effects;
use crate::render::clock::Clock;
use crate::render::row::Row;
use crate::render::text::Page;
use crate::render::{cells, json};
use crate::review::Review;
use crate::rules::Rules;
use crate::settings::Settings;
use crate::store::{Follower, Store};
use crate::timeline::Timeline;

/// As any host's, it gives events that read back as they were written, or an error.
pub fn payload(input: &[u8], Scratch { settings }: &Scratch) {
    for host in Host::all() {
        let Ok(Some(mut step)) = hosts::parse(host, input, settings) else {
            hosts::locate_unparsed(host, input, settings);
            hosts::unexpected(host, input);
            hosts::call_without_session(host, input);
            continue;
        };
        hosts::unreported(&mut step, &mut Default::default(), settings);
        let (state, places) = (&mut Default::default(), &mut Places::past());
        for event in (Recorder { step: &step, settings, state, places }).take_step(0) {
            let line = serde_json::to_string(&event).unwrap();
            assert_eq!(serde_json::from_str::<Event>(&line).unwrap(), event);
        }
    }
}

pub fn patch(input: &[u8], scratch: &Scratch) {
    let text = String::from_utf8_lossy(input);
    scratch.write("to", b"two\nthree\n");
    let applied = patch::applied_edits(&text, &scratch.settings.home);
    assert_eq!(applied.len(), patch::edits(&text).len());
    patch::measure(&mut FileEdit::default(), &text);
}

/// It reads the same in two pieces as in one, and every view of it is text that fits.
pub fn log(input: &[u8], scratch: &Scratch) {
    let Settings { dir, idle, home, .. } = &scratch.settings;
    let (store, id) = (Store::new(dir), SessionId::new("s"));
    let (mut follower, mut followed) = (Follower::new(store.log_path(&id)), Timeline::new(*idle));
    for end in [input.len() / 2, input.len()] {
        scratch.write(store.log_path(&id), &input[..end]);
        follower.fold_into(&mut followed).unwrap();
    }
    let review = Review::load(&store, id.clone(), &scratch.settings).unwrap();
    assert_eq!(followed.entries(), review.timeline.entries());

    let mut page = Page { out: Vec::new(), clock: clock(), home, colour: false };
    page.report(&review.audit()).unwrap();
    String::from_utf8(page.out).unwrap().lines().for_each(assert_is_text);
    serde_json::to_vec(&json::report(&review.audit())).unwrap();
    let mut state = State::default();
    state.pinned = Some(id);
    for keys in ["", "ki", "v"] {
        let key = |key| serde_json::from_value(serde_json::json!({"key": key})).unwrap();
        show(state.clone(), keys.chars().map(key).collect(), 1 + input.len() % 60, scratch);
    }
}

/// Its events are written whole, and a second scan adds none.
pub fn transcript(input: &[u8], scratch: &Scratch) {
    let (settings, file) = (&scratch.settings, scratch.write("t.jsonl", input));
    let (store, all) =
        (Store::new(&settings.dir), Scan { files: vec![file], since: None, rescan: true });
    if scan::run(&store, settings, &all, |_, _| ()).is_ok() {
        let again = scan::run(&store, settings, &all, |_, _| ()).unwrap();
        assert_eq!((again.skills, again.edits), (0, 0));
        for id in store.sessions().unwrap() {
            assert_eq!(store.read(&id, |_| ()).unwrap(), 0);
        }
    }
}

/// The text is judged, and never run.
pub fn shell(input: &[u8], Scratch { settings }: &Scratch) {
    let (text, home) = (String::from_utf8_lossy(input), &settings.home);
    if is_deeply_nested(&text) {
        return;
    }
    Judge::new(hosts::DEFAULT, home, home, settings).text(&text);
    Effects::of(&text);
}

/// Such a command runs into the parser's deadline, whose threads would pile up in this process.
pub fn is_deeply_nested(command: &str) -> bool {
    command.matches(['{', '(', '[']).count() > 12
}

fn root() -> SigningKey {
    SigningKey::from_bytes(&[1; 32])
}

pub fn signed_json() -> Vec<u8> {
    let to = Delegate { name: "é".into(), did: "did:agent:1".into(), key: None };
    let token = Token::sign(&root(), &to, &["test.run".into()], (0, 5000), [7; 16]).unwrap();
    from_base64(&token.encode()).unwrap()
}

/// No change to a token's JSON gets more than was signed.
pub fn token(input: &[u8], _: &Scratch) {
    let token = Token::decode(&to_base64(input));
    if let Ok(claims) = token.and_then(|token| token.verify(&root().verifying_key(), "proj")) {
        assert_eq!((claims.scopes, claims.ends), (vec!["test.run".into()], Some(5000)));
    }
}

/// A frame's state, as JSON, with inputs.
pub fn state(input: &[u8], scratch: &Scratch) {
    let Ok((mut state, mut inputs)) = serde_json::from_slice::<(State, Vec<Input>)>(input) else {
        return;
    };
    // A focus has other programs asked for their processes.
    inputs.retain(|input| !matches!(input, Input::Focus(_)));
    state.focus.pane = None;
    let log = include_bytes!("../../tests/fixtures/logs/f3a91c2e.ndjson");
    scratch.write(scratch.settings.dir.join("s.ndjson"), log);
    show(state, inputs, 30, scratch);
}

/// What people type: settings, rules, opencode's list of plugins, a date, a prompt.
pub fn typed(input: &[u8], scratch: &Scratch) {
    let (text, home) = (String::from_utf8_lossy(input), &scratch.settings.home);
    scratch.write(scratch.settings.file(), input);
    Settings::from_environment(vec![("HOME".into(), home.into())]);
    match Rules::parse(&text) {
        Ok(rules) => rules.rules.iter().for_each(|rule| _ = rule.covers("src/é.rs")),
        Err(problem) => assert!(problem.starts_with("line "), "{problem}"),
    }
    if let Ok(mut document) = Document::parse(&text) {
        let added = document.add("ours").unwrap();
        assert!(Document::parse(&document.text()).unwrap().plugins().contains(&"ours".into()));
        document.remove(|name| name == "ours", &added);
        assert!(!Document::parse(&document.text()).unwrap().plugins().contains(&"ours".into()));
    }
    let now = "2026-03-29T01:30+01:00[+01:00]".parse().unwrap();
    let _ = crate::when::parse(&text, crate::when::Edge::End, &now);
    assert!(mask::masked(&text, 40).chars().count() <= 40);
}

/// As opencode's stream and as the log of runs, it is shown as text.
pub fn handoff(input: &[u8], scratch: &Scratch) {
    let mut progress = Progress::new(Path::new("/home/dev/proj"));
    let lines = input.split(|&byte| byte == b'\n');
    let mut rows: Vec<Row> = lines.filter_map(|line| progress.take(Some(line))).collect();
    progress.failure(None);
    let mut totals = Totals::new("3,15".parse().unwrap());
    run_log::read(&scratch.write("runs", input), |run| totals.take(run, run.ts.time())).unwrap();
    totals.finish(10);
    rows.extend(report::whole(&totals, &clock()));
    rows.iter().for_each(|row| assert_is_text(&row.text()));
}

fn show(mut state: State, inputs: Vec<Input>, width: usize, scratch: &Scratch) {
    state.size = Size { width, height: Some(12), bare: false };
    let pane = Pane::new(state, scratch.settings.clone(), clock());
    let rows = embed::frame(pane, inputs, false).unwrap().rows;
    assert!(rows.len() <= 12);
    for row in rows.iter().map(Row::text) {
        assert_is_text(&row);
        assert!(cells::width(&row) <= width, "{row:?} is wider than {width}");
    }
}

fn clock() -> Clock {
    Clock::new(TimeZone::fixed(jiff::tz::offset(9)))
}

fn assert_is_text(line: &str) {
    assert!(!line.contains(char::is_control), "{line:?}");
}
