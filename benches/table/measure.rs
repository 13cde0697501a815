//! Times work beside its floor, and prints the rows of the table.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{BIN, Sandbox};

/// Runs a command that must succeed, discarding its output, and returns how long that took.
pub fn time(command: &mut Command) -> Duration {
    command.stdout(Stdio::null());
    let start = Instant::now();
    let status = command.status().unwrap();
    let took = start.elapsed();
    assert!(status.success(), "{command:?}: {status}");
    took
}

/// [`time`], with `input` in a pipe on stdin, as hosts give it.
pub fn time_fed(command: &mut Command, input: impl ToString) -> Duration {
    const FITS: usize = 16 << 10;
    let ((reader, mut writer), input) = (std::io::pipe().unwrap(), input.to_string());
    if input.len() <= FITS {
        writer.write_all(input.as_bytes()).unwrap();
        drop(writer);
    } else {
        std::thread::spawn(move || writer.write_all(input.as_bytes()).unwrap());
    }
    time(command.stdin(reader))
}

/// Has the binary read from disk anew, as after a boot. A fresh copy of it is cached in larger
/// pages, and starts a fifth of a bare process quicker than users would see.
pub fn read_binary_from_disk() {
    let binary = std::fs::File::open(BIN).unwrap();
    binary.sync_all().unwrap();
    #[cfg(target_os = "linux")]
    rustix::fs::fadvise(&binary, 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

/// [`time`] of a viewer that has to parse the whole log.
pub fn first_look(sandbox: &Sandbox, args: &[&str]) -> Duration {
    forget_checkpoints(sandbox);
    time(&mut sandbox.command(args))
}

pub fn forget_checkpoints(sandbox: &Sandbox) {
    let kept = sandbox.logs.join("state/checkpoints").read_dir().into_iter().flatten();
    kept.for_each(|file| std::fs::remove_file(file.unwrap().path()).unwrap());
}

/// The floor of anything that starts a process.
pub fn bare_process(sandbox: &Sandbox) -> Duration {
    time(&mut sandbox.program("/usr/bin/true"))
}

/// The medians of `work` and `floor`, run in turn so that noise hits both alike.
pub fn side_by_side(
    runs: usize,
    mut work: impl FnMut() -> Duration,
    mut floor: impl FnMut() -> Duration,
) -> (Duration, Duration) {
    let (works, floors) = (0..runs).map(|_| (work(), floor())).unzip();
    (percentile(works, 50), percentile(floors, 50))
}

pub fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort_unstable();
    times[(times.len() * percent).div_ceil(100) - 1]
}

/// The most memory that a command had resident, in MB, by GNU time.
pub fn peak_mb(sandbox: &Sandbox, command: &Command) -> f64 {
    peak_mb_fed(sandbox, command, "")
}

/// The same with `input` on stdin.
pub fn peak_mb_fed(sandbox: &Sandbox, command: &Command, input: impl ToString) -> f64 {
    let report = sandbox.home.join("peak");
    let mut timed = sandbox.program("/usr/bin/time");
    timed.args(["-f", "%M", "-o"]).arg(&report).arg(command.get_program()).args(command.get_args());
    time_fed(timed.envs(command.get_envs().filter_map(|(key, value)| Some((key, value?)))), input);
    sandbox.read(report).trim().parse::<f64>().unwrap() / 1024.0
}

pub fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn heading() {
    println!("| work | measured | floor | ratio | target | met |\n|---|---|---|---|---|---|");
}

/// A row whose target is at most `target` times the floor.
pub fn ratio_row(
    work: &str,
    floor_name: &str,
    (took, floor): (Duration, Duration),
    target: Option<f64>,
) {
    let (took, floor) = (ms(took), ms(floor));
    let verdict = verdict(took / floor, "x", target);
    println!(
        "| {work} | {took:.2} ms | {floor_name}: {floor:.2} ms | {:.3} x | {verdict} |",
        took / floor
    );
}

/// A row whose target is at most `target`, in `unit`.
pub fn limit_row(work: &str, measured: f64, unit: &str, target: Option<f64>) {
    // Rounded first, so that nothing prints as -0.0.
    let shown = (measured * 10.0).round() / 10.0 + 0.0;
    println!("| {work} | {shown:.1} {unit} | | | {} |", verdict(measured, unit, target));
}

/// A row for a viewer's resident memory, beside that of a bare `tail -f`.
pub fn memory_row(work: &str, mb: f64) {
    let mut tail = Command::new("tail");
    let tail = tail.args(["-n1", "-f", file!()]).current_dir(env!("CARGO_MANIFEST_DIR"));
    let mut tail = tail.stdout(Stdio::piped()).spawn().unwrap();
    // It has started once it prints.
    tail.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let floor = memory_mb(tail.id(), "VmRSS");
    tail.kill().and(tail.wait()).unwrap();
    let (ratio, verdict) = (mb / floor, verdict(mb, "MB", Some(8.0)));
    println!("| {work} | {mb:.1} MB | `tail -f`: {floor:.1} MB | {ratio:.1} x | {verdict} |");
}

/// One of the sizes in a process's status, such as `VmRSS`.
pub fn memory_mb(pid: u32, name: &str) -> f64 {
    status_field(&std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap(), name) / 1024.0
}

pub fn status_field(status: &str, name: &str) -> f64 {
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn verdict(measured: f64, unit: &str, target: Option<f64>) -> String {
    target.map_or(" | ".into(), |most| {
        format!("{most} {unit} | {}", if measured <= most { "yes" } else { "NO" })
    })
}
