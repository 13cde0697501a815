//! One step of the pane for a program that draws it.

use std::path::PathBuf;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Pane;
use super::input::{Effect, Input};
use super::loader::Loader;
use super::sessions::{RECENT, is_wanted};
use super::state::{State, View};
use crate::event::{Millis, SessionId};
use crate::hosts;
use crate::render::row::Row;
use crate::store::files::stamp;
use crate::store::live::Live;

#[derive(Serialize)]
pub struct Frame {
    session: Option<SessionId>,
    pub rows: Vec<Row>,
    effects: Vec<EffectJson>,
    state: String,
    cursor: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum EffectJson {
    Quit,
    Open { argv: Vec<String> },
}

/// What a frame depended on, with a digest of that from just before the frame read it.
#[derive(Serialize, Deserialize)]
pub(super) struct Cursor {
    pub asked: State,
    pub files: Vec<PathBuf>,
    pub deadline: Option<Millis>,
    pub digest: u64,
}

/// Applies `inputs` in order, and lays the pane out. If it `gives_way`, there are no rows while a
/// side pane shows the pinned session.
pub fn frame(mut pane: Pane, inputs: Vec<Input>, gives_way: bool) -> Result<Frame> {
    let mut effects = Vec::new();
    for input in inputs {
        // A key or click applies to the session that was on screen, so load that first.
        if input.is_users() {
            pane.refresh();
        }
        effects.extend(pane.input(input));
    }
    let mut asked = State::default();
    (asked.pinned, asked.focus) = (pane.state.pinned.clone(), pane.state.focus.clone());
    (asked.view, asked.size.bare) = (pane.state.view, pane.state.size.bare);
    asked.board.is_open = pane.state.board.is_open;

    // The digest comes before the reading, so a change in between wakes the next wait. Reading can
    // turn up more files to depend on, and then both are done again.
    let session = asked.pinned.as_ref().filter(|_| gives_way);
    let mark = session.map(|id| pane.loader.store.side_pane_file(id));
    let files_of = |loader: &Loader| Vec::from_iter(loader.files().into_iter().chain(mark.clone()));
    let mut files = files_of(&pane.loader);
    let digest = loop {
        let (digest, _) = digest(&mut pane.loader, &asked, &files);
        pane.refresh();
        let read = files_of(&pane.loader);
        if read == std::mem::replace(&mut files, read.clone()) {
            break digest;
        }
    };
    pane.mark_focused();
    let effects = effects.into_iter().filter_map(|effect| match effect {
        Effect::Quit => Some(Ok(EffectJson::Quit)),
        Effect::Open(opening) => {
            Some(opening.argv(&pane.loader.settings).map(|argv| EffectJson::Open { argv }))
        }
        Effect::GoTo(_) | Effect::Show(_) => None,
    });
    let is_hidden = session.is_some_and(|id| pane.loader.store.is_in_side_pane(id));
    Ok(Frame {
        effects: effects.collect::<Result<_>>()?,
        rows: if is_hidden { Vec::new() } else { pane.rows() },
        session: pane.state.shown.clone(),
        state: encode(&pane.state)?,
        cursor: encode(&Cursor {
            asked,
            files,
            deadline: pane.loader.deadline(&pane.state),
            digest,
        })?,
    })
}

/// Also returns the running sessions, if the pane shows their state.
pub(super) fn digest(loader: &mut Loader, asked: &State, files: &[PathBuf]) -> (u64, Vec<Live>) {
    let chosen = loader.choose(asked).map_err(|error| error.to_string());
    let store = &loader.store;
    let own = chosen
        .iter()
        .flatten()
        .map(|id| (stamp(&store.log_path(id)), store.state(id).map(|state| state.cwd)));
    let own: Vec<_> = own.collect();
    let stamps: Vec<_> = files.iter().map(|file| stamp(file)).collect();
    let live =
        if asked.size.bare { Vec::new() } else { hosts::live_sessions(store, &loader.settings) };
    let shown = chosen.iter().flatten().next();
    let wanted = live.iter().filter(|live| is_wanted(live, asked, shown)).map(|it| {
        let state = (it.status.activity.rank(), it.status.since, &it.state.turn.trigger);
        (&it.id, state, store.is_unseen(it), stamp(&store.log_path(&it.id)))
    });
    let wanted: Vec<_> = wanted.collect();
    // Whichever log changes, it is then among the newest.
    let everything = (asked.view == View::Branch || asked.board.is_open).then(|| {
        let logs = store.newest_logs(RECENT + live.len()).unwrap_or_default().into_iter();
        logs.map(|log| (log.id, log.modified, log.size)).collect::<Vec<_>>()
    });
    let silent = hosts::silence::warning(store, &loader.settings);
    let all = (&chosen, silent, loader.waiting(), own, stamps, wanted, everything);
    (crate::digest::digest(all), live)
}

fn encode(value: &impl Serialize) -> Result<String> {
    Ok(URL_SAFE_NO_PAD.encode(serde_json::to_vec(value)?))
}

pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text.trim())?)?)
}
