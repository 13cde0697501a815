//! A `notify` command that writes down what it is told.

use super::{Sandbox, eventually, succeeded, text};

/// Sets a command that writes each notification as a line to `~/told`.
pub fn set_command(sandbox: &Sandbox) {
    let told = sandbox.write("../told", "");
    let script = r#"echo "$SKILL_AUDIT_NOTIFY_SESSION $SKILL_AUDIT_NOTIFY_STATE|$1|$2" >>"$0""#;
    let setting = format!("notify = ['sh', '-c', '{script}', '{}']", text(&told));
    sandbox.write("../.config/skill-audit/config.toml", setting);
}

/// The notifications of the sandbox's one session, once no more of them are on their way. No other
/// test may use the session's id, because its processes are found by that.
pub fn told(sandbox: &Sandbox) -> Vec<String> {
    let list = sandbox.json(&["list", "--json"]);
    let session = list[0]["session"].as_str().unwrap();
    let processes = || succeeded(sandbox.program("ps").args(["-Awwo", "args="]).output().unwrap());
    eventually(processes, |running| !running.contains(&format!("alert -- {session}")));
    let of_session = |line: &str| line.strip_prefix(session).unwrap().trim_start().to_owned();
    sandbox.read("../told").lines().map(of_session).collect()
}
