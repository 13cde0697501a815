//! The wait between two frames of an embedded pane.

use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};

use anyhow::{Context, Result};
use mio::unix::SourceFd;

use super::embed::{Cursor, decode, digest};
use super::loader::{Loader, until};
use crate::hosts;
use crate::render::clock::Clock;
use crate::settings::Settings;
use crate::store::watch::Watcher;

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
