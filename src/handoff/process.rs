//! Runs a program within a time limit, follows what it prints, and ends all that it started.
//!
//! Its output goes to unnamed files, not pipes: opencode exits without draining a full pipe, and
//! a child that it leaves behind could hold one open for ever.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{self, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGTERM};

use crate::process::with_descendants;
use crate::split::{Piece, Splitter};

const TICK: Duration = Duration::from_millis(20);
/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);
pub const LONGEST_LINE: usize = 16 << 20;
pub const STOP_SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// We got this signal.
    Interrupted(u8),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
    /// Comes with no line, when all the output so far has been passed on.
    CaughtUp,
}

/// Lets a signal stop the program, and lets us find the orphaned processes that it leaves.
pub struct Supervision {
    pub signal: Interrupt,
    /// `NAME=value`, in the environment of this run's processes and no others.
    pub marker: OsString,
}

/// Catches the signals that ask us to stop, so that they no longer end this process at once.
#[derive(Clone)]
pub struct Interrupt {
    signal: Arc<AtomicUsize>,
    /// Our parent process. It forwards signals, so if it is gone it must have got SIGKILL.
    launcher: u32,
}

impl Interrupt {
    pub fn listen(launcher: u32) -> io::Result<Self> {
        let signal = Arc::default();
        for number in STOP_SIGNALS {
            signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        }
        Ok(Interrupt { signal, launcher })
    }

    pub fn received(&self) -> Option<u8> {
        match self.signal.load(Ordering::Relaxed) {
            0 => (parent_id() != self.launcher).then_some(SIGKILL as u8),
            signal => u8::try_from(signal).ok(),
        }
    }
}

pub struct Running {
    tails: [Tail; 2],
    ending: Receiver<Ending>,
}

pub fn start(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
    supervision: Option<Supervision>,
) -> Result<Running> {
    let file = || tempfile::tempfile().context("cannot make a temporary file");
    let (stdin, stdout, stderr) = (file()?, file()?, file()?);
    stdin.write_all_at(input, 0)?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    let context = format!("cannot start {}", command.get_program().display());
    let (started, mut child) = (Instant::now(), command.spawn().context(context)?);
    let (pid, (exited, exit), (ended, ending)) = (child.id(), mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || child.wait().map(|status| exited.send(status)));
    // The time limit has its own thread, so that it applies even while the reader is blocked.
    std::thread::spawn(move || {
        let why = loop {
            match (exit.recv_timeout(TICK), supervision.as_ref().and_then(|l| l.signal.received()))
            {
                (_, Some(signal)) => break Ending::Interrupted(signal),
                (Ok(status), _) => return ended.send(Ending::Exited(status)),
                _ if started.elapsed() >= limit => break Ending::TimedOut,
                _ => {}
            }
        };
        end_process_tree(pid, supervision.map(|supervision| supervision.marker));
        ended.send(why)
    });
    let tail =
        |file, source| Tail { file, source, offset: 0, lines: Splitter::new("\n", LONGEST_LINE) };
    Ok(Running { tails: [tail(stdout, Stream::Stdout), tail(stderr, Stream::Stderr)], ending })
}

impl Running {
    /// Calls `each` with every line until the program has ended. A line that is too long is `None`.
    pub fn follow(&mut self, mut each: impl FnMut(Stream, Option<&[u8]>)) -> Result<Ending> {
        loop {
            let ending = match self.ending.recv_timeout(TICK) {
                Err(RecvTimeoutError::Disconnected) => bail!("lost track of the program"),
                ending => ending.ok(),
            };
            for tail in &mut self.tails {
                tail.read(&mut each).context("cannot read the program's output")?;
            }
            if let Some(ending) = ending {
                self.tails
                    .iter()
                    .for_each(|tail| pass_on(tail.lines.rest(), tail.source, &mut each));
                return Ok(ending);
            }
            each(Stream::CaughtUp, None);
        }
    }
}

/// Reads the lines of a file that is still being written.
struct Tail {
    file: File,
    source: Stream,
    offset: u64,
    lines: Splitter,
}

impl Tail {
    /// Reads up to the file's present end, however fast it grows.
    fn read(&mut self, each: &mut impl FnMut(Stream, Option<&[u8]>)) -> io::Result<()> {
        let (size, mut block) = (self.file.metadata()?.len(), [0; 64 * 1024]);
        // By position, because the program writes through the same open file.
        while self.offset < size
            && let length @ 1.. = self.file.read_at(&mut block, self.offset)?
        {
            self.offset += length as u64;
            self.lines.read(&block[..length], |line| pass_on(line, self.source, each))?;
        }
        Ok(())
    }
}

fn pass_on(line: Piece<'_>, source: Stream, each: &mut impl FnMut(Stream, Option<&[u8]>)) {
    match line {
        Piece::Whole(line) if line.trim_ascii().is_empty() => {}
        Piece::Whole(line) => each(source, Some(line.strip_suffix(b"\n").unwrap_or(line))),
        Piece::Part(_) => {}
        Piece::LastPart(_) => each(source, None),
    }
}

/// Ends a process group, its leader's descendants, and orphans that carry the marker.
fn end_process_tree(leader: u32, marker: Option<OsString>) {
    let as_pid = |pid: u32| process::Pid::from_raw(pid.cast_signed());
    let (mut tree, started) = (vec![leader], Instant::now());
    let mut signal = Some(Signal::TERM);
    loop {
        // List them before sending a signal. Once a parent has ended, its children cannot be traced.
        tree = with_descendants(tree, marker.as_ref());
        if let Some(signal) = signal {
            // Any of them may have ended since it was listed.
            let _ = as_pid(leader).map(|group| process::kill_process_group(group, signal));
            for pid in tree.iter().filter_map(|&pid| as_pid(pid)) {
                let _ = process::kill_process(pid, signal);
            }
        }
        let was_forced = signal == Some(Signal::KILL);
        if (tree.is_empty() && was_forced) || started.elapsed() > 4 * GRACE {
            return;
        }
        signal = (tree.is_empty() || started.elapsed() > GRACE).then_some(Signal::KILL);
        std::thread::sleep(TICK);
    }
}
