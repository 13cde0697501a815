//! One step of the pane for a program that draws it, and the wait between two steps.

use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mio::unix::SourceFd;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Pane;
use super::input::{Effect, Input};
use super::loader::{Loader, until};
use super::sessions::{RECENT, is_wanted};
use super::state::{State, View};
use crate::event::{Millis, SessionId};
use crate::hosts;
use crate::render::clock::Clock;
use crate::render::row::Row;
use crate::settings::Settings;
use crate::store::files::stamp;
use crate::store::live::Live;
use crate::store::watch::Watcher;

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
struct Cursor {
    asked: State,
    files: Vec<PathBuf>,
    deadline: Option<Millis>,
    digest: u64,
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

/// Returns once a frame would differ from the one that gave `cursor`, or the caller has gone.
/// With no cursor, at the next change to the store. A caller that cannot end its children gives
/// a `wait_file`: a file that it removes to end this wait.
pub fn wait(
    cursor: Option<&str>,
    wait_file: Option<PathBuf>,
    settings: Settings,
    clock: Clock,
) -> Result<()> {
    let cursor: Option<Cursor> =
        cursor.map(decode).transpose().context("--since is not a frame's cursor")?;
    let mut loader = Loader::new(settings, clock);
    let (sender, changes) = mpsc::channel();
    let mut watcher = Watcher::new(&loader.store, move |changed| drop(sender.send(changed)))?;
    exit_with_caller();
    let Some(Cursor { asked, files, deadline, digest: before }) = cursor else {
        watcher.watch(&[])?;
        return Ok(changes.recv().map(drop)?);
    };
    let watched: Vec<PathBuf> = files.iter().chain(&wait_file).cloned().collect();
    loop {
        watcher.watch(&watched)?;
        hosts::silence::look_soon(&loader.settings);
        let cancelled = wait_file.as_ref().is_some_and(|wait_file| !wait_file.exists());
        let (digest, live) = digest(&mut loader, &asked, &files);
        if cancelled || digest != before {
            return Ok(());
        }
        watcher.follow_hosts(&live);
        match changes.recv_timeout(until(deadline)) {
            Ok(first) => {
                for changed in std::iter::once(first).chain(changes.try_iter()) {
                    watcher.note_change(&changed);
                    loader.note_change(&changed);
                }
            }
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

/// Ends the process when nothing reads its output any more: the embedder is gone.
///
/// This uses epoll or kqueue. On macOS, `poll` does not report a hang-up unless it is also asked
/// about reading or writing, and then it would return at once.
fn exit_with_caller() {
    fn await_hangup() -> io::Result<()> {
        let (mut poll, mut events) = (mio::Poll::new()?, mio::Events::with_capacity(1));
        let stdout = &mut SourceFd(&io::stdout().as_raw_fd());
        poll.registry().register(stdout, mio::Token(0), mio::Interest::WRITABLE)?;
        while !events.iter().any(|event| event.is_write_closed() || event.is_error()) {
            match poll.poll(&mut events, None) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
    // It fails if the output is a file, which never hangs up.
    std::thread::spawn(|| await_hangup().map(|()| std::process::exit(0)));
}

/// Also returns the running sessions, if the pane shows their state.
fn digest(loader: &mut Loader, asked: &State, files: &[PathBuf]) -> (u64, Vec<Live>) {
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
    (crate::digest::digest((&chosen, silent, loader.waiting(), own, stamps, wanted, everything)), live)
}

fn encode(value: &impl Serialize) -> Result<String> {
    Ok(URL_SAFE_NO_PAD.encode(serde_json::to_vec(value)?))
}

pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T> {
    Ok(serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text.trim())?)?)
}
