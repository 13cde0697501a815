//! What the system knows about other processes: their parents, command lines and environments.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use rustix::fs::OFlags;
use rustix::io::Errno;
use sha2::{Digest, Sha256};
pub use sysinfo::Process;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use waitpid_any::WaitHandle;

use crate::event::Millis;

/// All processes, as they were at one moment. It is empty if the system does not list them.
pub struct Processes(Option<System>);

impl Processes {
    /// Reads the name, parent and start time of every process.
    pub fn list() -> Self {
        Self::read(ProcessesToUpdate::All, basics())
    }

    fn read(which: ProcessesToUpdate<'_>, what: ProcessRefreshKind) -> Self {
        let mut system = System::new().ok();
        system.as_mut().map(|system| system.refresh_processes_specifics(which, true, what));
        Processes(system)
    }

    /// Also reads the directory, command line and environment, which is slower, of those `wanted`.
    pub fn with_details(mut self, wanted: impl Fn(&Self, &Process) -> bool) -> Self {
        let pids: Vec<Pid> = self.all().filter(|p| wanted(&self, p)).map(Process::pid).collect();
        let always = UpdateKind::Always;
        let details = basics().with_cwd(always).with_cmd(always).with_environ(always);
        if let Some(system) = &mut self.0 {
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), true, details);
        }
        self
    }

    pub fn all(&self) -> impl Iterator<Item = &Process> {
        self.0.iter().flat_map(|system| system.processes().values())
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.0.as_ref()?.process(Pid::from_u32(pid))
    }

    pub fn parent_of(&self, process: &Process) -> Option<&Process> {
        self.get(process.parent()?.as_u32())
    }

    pub fn children_of(&self, pid: u32) -> impl Iterator<Item = &Process> {
        self.all().filter(move |process| process.parent() == Some(Pid::from_u32(pid)))
    }

    /// This process, its parent, and so on.
    pub fn own_lineage(&self) -> impl Iterator<Item = &Process> {
        std::iter::successors(self.get(std::process::id()), |process| self.parent_of(process))
    }
}

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

/// Reads a single process, which costs far less than listing all.
fn inspect<T>(pid: u32, what: ProcessRefreshKind, take: impl FnOnce(&Process) -> T) -> Option<T> {
    Processes::read(ProcessesToUpdate::Some(&[Pid::from_u32(pid)]), what).get(pid).map(take)
}

/// The parent of `pid`, the parent of that, and so on.
pub fn ancestors(pid: u32) -> impl Iterator<Item = u32> {
    let parent = |&pid: &u32| Some(inspect(pid, basics(), Process::parent)??.as_u32());
    std::iter::successors(Some(pid), parent).skip(1)
}

/// Whether the process that had this id at the time `seen` still runs. Ids are used again, so a
/// process that started later does not count.
pub fn is_running(pid: u32, seen: Millis) -> bool {
    // Start times derive from the boot time, which moves when the clock is set.
    const SLACK: Millis = 60_000;
    let is_same = |process: &Process| process.start_time().cast_signed() * 1000 <= seen + SLACK;
    inspect(pid, basics(), |process| !has_exited(process) && is_same(process)).unwrap_or(false)
}

/// Calls `then` from another thread once the process has exited. The thread sleeps until that
/// moment. Where the system cannot tell of an exit, `then` is never called.
pub fn on_exit(pid: u32, then: impl FnOnce() + Send + 'static) {
    let _ = std::thread::Builder::new().spawn(move || {
        let waited = WaitHandle::open(pid.cast_signed()).and_then(|mut process| {
            loop {
                match process.wait() {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    other => break other,
                }
            }
        });
        if waited.map_or_else(|error| Errno::from_io_error(&error) == Some(Errno::SRCH), |()| true)
        {
            then();
        }
    });
}

/// Names the system whose process ids this process sees. In a container, or on another machine, the
/// same id is another process.
pub fn system_id() -> &'static str {
    static ID: LazyLock<String> = LazyLock::new(|| {
        // Linux has both of these, and macOS neither.
        let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
        let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        // The machine's id is meant to stay private, so only a digest of it is stored.
        let digest = Sha256::digest(format!("{machine}{}", namespace.display()));
        hex::encode(&digest[..8])
    });
    &ID
}

fn has_exited(process: &Process) -> bool {
    process.status() == ProcessStatus::Zombie
}

pub fn command_line(pid: u32) -> Option<Vec<String>> {
    inspect(pid, basics().with_cmd(UpdateKind::Always), |process| {
        process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect()
    })
}

pub fn environment(pid: u32) -> Option<Vec<(OsString, OsString)>> {
    inspect(pid, basics().with_environ(UpdateKind::Always), |process| {
        let pairs = process.environ().iter().filter_map(|it| it.to_str()?.split_once('='));
        pairs.map(|(name, value)| (name.into(), value.into())).collect()
    })
}

/// A variable of the environment that the process started with. See [`Processes::with_details`].
pub fn variable<'p>(process: &'p Process, name: &str) -> Option<&'p str> {
    let mut variables = process.environ().iter().filter_map(|variable| variable.to_str());
    variables.find_map(|variable| variable.strip_prefix(name)?.strip_prefix('='))
}

/// Whether a child of `pid` started with this value in a variable of its environment.
pub fn has_child_with(pid: u32, name: &str, value: &str) -> bool {
    let children: Vec<Pid> = match fs::read_dir(format!("/proc/{pid}/task")) {
        // Linux lists them by thread, which is far quicker than reading every process.
        Ok(threads) => {
            let lists = threads.flatten().map(|it| fs::read_to_string(it.path().join("children")));
            lists
                .flatten()
                .collect::<String>()
                .split(' ')
                .filter_map(|it| it.parse().ok())
                .collect()
        }
        Err(_) => Processes::list().children_of(pid).map(Process::pid).collect(),
    };
    let what = basics().with_environ(UpdateKind::Always);
    let children = Processes::read(ProcessesToUpdate::Some(&children), what);
    children.all().any(|child| variable(child, name) == Some(value))
}

/// Starts this program with other arguments, and does not wait for it.
pub fn start_own(args: &[&str]) -> std::io::Result<()> {
    let mut own = Command::new(std::env::current_exe()?);
    own.args(args).process_group(0);
    own.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// Opens the terminal device of a process, so that its size can be read.
pub fn terminal(pid: u32) -> Result<File> {
    open_terminal(&terminal_path(pid)?)
}

pub fn terminal_path(pid: u32) -> Result<PathBuf> {
    let ps = Command::new("ps").args(["-o", "tty=", "-p", &pid.to_string()]).output();
    Ok(Path::new("/dev").join(String::from_utf8(ps.context("cannot run ps")?.stdout)?.trim()))
}

pub fn open_terminal(path: &Path) -> Result<File> {
    let flags = (OFlags::NOCTTY | OFlags::NONBLOCK).bits().cast_signed();
    let opened = File::options().read(true).write(true).custom_flags(flags).open(path);
    opened.with_context(|| path.display().to_string())
}

/// Those of `pids` that still run, any process with the entry `marker` (`NAME=value`) in its
/// environment, and the descendants of both. Processes that are older than this one are left out.
pub fn with_descendants(mut pids: Vec<u32>, marker: Option<&OsString>) -> Vec<u32> {
    let (processes, own) = (Processes::list(), std::process::id());
    let Some(started) = processes.get(own).map(Process::start_time) else { return Vec::new() };
    let is_younger = |p: &Process| p.start_time() >= started && p.pid().as_u32() != own;
    let processes = processes.with_details(|_, process| is_younger(process));
    let mut others: Vec<_> = processes.all().filter(|p| is_younger(p) && !has_exited(p)).collect();
    let given = pids.len();
    loop {
        let is_related = |p: &mut &Process| {
            p.parent().into_iter().chain([p.pid()]).any(|pid| pids.contains(&pid.as_u32()))
                || marker.is_some_and(|marker| p.environ().contains(marker))
        };
        let more: Vec<u32> = others.extract_if(.., is_related).map(|p| p.pid().as_u32()).collect();
        if more.is_empty() {
            return pids.split_off(given);
        }
        pids.extend(more);
    }
}
