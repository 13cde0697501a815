//! A host's version, and whether we have tried that major version.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::{Problem, Setup};

/// Some hosts unpack themselves the first time that they run.
const TIMEOUT: Duration = Duration::from_secs(15);

impl Setup<'_> {
    /// Such as `1.2.3`.
    pub fn version(&self) -> Option<String> {
        version_in(&printed_by(self.command().ok()?)?).map(Into::into)
    }

    pub fn untried(&self, version: &str) -> Option<Problem> {
        let tried = self.profile.tried_versions;
        let is_tried = tried.iter().any(|it| it.split('.').next() == version.split('.').next());
        let cause = format!(
            "{} {version} is a major version that we have not tried (only {})",
            self.profile.title,
            tried.join(" and ")
        );
        let fix = "use it for one prompt, then run skill-audit doctor to see if that was recorded";
        (!is_tried).then(|| Problem::new(cause, fix))
    }
}

/// What a program prints for `--version`. `None` if it does not start, or hangs.
pub fn printed_by(mut command: Command) -> Option<String> {
    command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut host = command.spawn().ok()?;
    let (output, (sender, printed)) = (host.stdout.take()?, mpsc::channel());
    std::thread::spawn(move || {
        let mut text = String::new();
        output.take(4096).read_to_string(&mut text).map(|_| sender.send(text))
    });
    let printed = printed.recv_timeout(TIMEOUT);
    // It has normally exited by now. This ends one that hangs.
    let _ = host.kill().and_then(|()| host.wait());
    printed.ok()
}

/// The first word that starts with `NUMBER.NUMBER`, after any `v`.
fn version_in(text: &str) -> Option<&str> {
    let mut words =
        text.split_whitespace().map(|it| it.trim_start_matches('v').trim_end_matches('.'));
    words.find(|word| {
        word.split_once('.').is_some_and(|(major, rest)| {
            major.parse::<u32>().is_ok() && rest.starts_with(|c: char| c.is_ascii_digit())
        })
    })
}

#[test]
fn the_version_is_found_in_what_each_host_prints() {
    for text in
        ["2.1.3 (Claude Code)", "codex-cli 2.1.3\n", "GitHub Copilot CLI 2.1.3.\nRun", "v2.1.3"]
    {
        assert_eq!(version_in(text), Some("2.1.3"));
    }
    assert_eq!(version_in("error 2. Try again"), None);
}
