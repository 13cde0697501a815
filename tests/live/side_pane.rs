//! The side pane in real tmux: opening, following, keeping its width, and leaving.

use std::path::Path;

use crate::rig::*;
use crate::support::{BIN, Sandbox, eventually, feed, succeeded, text};
use crate::tmux::Tmux;

const SHELL: [&str; 2] = ["bash", "--norc"];

/// Runs `skill-audit` as if it were typed in `pane`.
fn from_pane(sandbox: &Sandbox, tmux: &Tmux<'_>, pane: &str, args: &[&str]) -> String {
    succeeded(sandbox.command(args).envs(tmux.env(pane)).output().unwrap())
}

/// A session in `pane` and `dir`, whose host is the pane's own process, invokes a skill.
fn agent(sandbox: &Sandbox, tmux: &Tmux<'_>, pane: &str, dir: &Path, name: &str) {
    let mut claude = sandbox.claude(name);
    claude.base["cwd"] = text(dir).into();
    for (tool, input) in [("Skill", "skill"), ("Edit", "file_path")] {
        let call = serde_json::json!({"tool_name": tool, "tool_input": {input: format!("{name}-{input}")}});
        let mut hook = sandbox.command(&["hook", "claude"]);
        hook.envs(tmux.env(pane)).env("CLAUDE_PID", tmux.show(pane, "#{pane_pid}"));
        succeeded(feed(&mut hook, claude.payload("PostToolUse", call).to_string().as_bytes()));
    }
}

/// Waits for the side pane of `pane`'s window.
fn side(tmux: &Tmux<'_>, pane: &str) -> String {
    let find = || {
        tmux.run(&["list-panes", "-t", pane, "-f", "#{@skill-audit-side-pane}", "-F", "#{pane_id}"])
    };
    let side = eventually(find, |id| !id.is_empty());
    tmux.sees(&side, "? help");
    side
}

fn shows(tmux: &Tmux<'_>, pane: &str, format: &str, wanted: &str) {
    eventually(|| tmux.show(pane, format), |shown| shown == wanted);
}

fn hooks(tmux: &Tmux<'_>) -> String {
    tmux.run(&["show-hooks", "-gw"]).lines().filter(|hook| hook.contains('[')).collect()
}

#[test]
fn it_follows_the_focus_and_each_session_keeps_its_folds() {
    let sandbox = Sandbox::new();
    let other = sandbox.home.join("other #1");
    sandbox.git(&["init", "-q", text(&other)]);
    let tmux = Tmux::start(&sandbox, 160, 50, &SHELL);
    for dir in [&sandbox.project, &other, &other, &sandbox.home] {
        tmux.run(
            &[&["split-window", "-d", "-l", "6", "-c", &text(dir).replace('#', "##")], &SHELL[..]]
                .concat(),
        );
    }
    for (pane, dir, name) in
        [("%0", &sandbox.project, "one"), ("%1", &sandbox.project, "two"), ("%2", &other, "three")]
    {
        agent(&sandbox, &tmux, pane, dir, name);
    }
    // A hook of the window's own hides the global ones.
    tmux.run(&["set-hook", "-w", "window-pane-changed", "set -g @mine fired"]);
    let own_hooks = || tmux.run(&["show-hooks", "-w"]) + &hooks(&tmux);
    let before = own_hooks();
    from_pane(&sandbox, &tmux, "%0", &["pane"]);
    let side = &side(&tmux, "%0");
    let focus = |pane: &str, expected: &str| {
        tmux.run(&["select-pane", "-t", pane]);
        tmux.sees(side, expected)
    };
    tmux.sees(side, "one-file");
    tmux.click(side, 3, 3);
    tmux.sees(side, "▶ one-skill (1)");
    focus("%1", "two-file");
    focus(side, "two-file");
    focus("%2", "three-file");
    focus("%4", "Waiting for a session in ~");
    focus("%3", "three-file");
    focus("%0", "▶ one-skill (1)");
    agent(&sandbox, &tmux, "%0", &sandbox.project, "cleared");
    tmux.sees(side, "cleared-file");
    assert_eq!(
        from_pane(&sandbox, &tmux, "%0", &["segment", "--pane", "%1"]),
        "⚡1 ✎1 two-skill\n"
    );

    // A `cd` sends no event; the next key does.
    focus("%4", "Waiting");
    tmux.keys("%4", &["cd other*", "Enter"]);
    shows(&tmux, "%4", "#{b:pane_current_path}", "other #1");
    tmux.keys(side, &["G"]);
    tmux.sees(side, "three-file");
    tmux.keys(side, &["s"]);
    tmux.sees(side, "  other #1");
    from_pane(&sandbox, &tmux, "%0", &["pane", "close"]);
    eventually(own_hooks, |now| *now == before);
}

#[test]
fn it_keeps_its_width_and_leaves_nothing_behind() {
    let mut sandbox = Sandbox::new();
    let tmux_sandbox = Sandbox::new();
    let tmux = Tmux::start(&tmux_sandbox, 150, 30, &SHELL);
    sandbox.set("SKILL_AUDIT_ICONS", "ascii");
    tmux.run(&["set-hook", "-g", "window-pane-changed", "set -g @mine fired"]);
    tmux.run(&[&["split-window", "-d"], &SHELL[..]].concat());
    let (before, pane) = (hooks(&tmux), |args: &[&str]| {
        from_pane(&sandbox, &tmux, "%0", &[&["pane"], args].concat())
    });

    pane(&["open"]);
    pane(&["open"]);
    let first = &side(&tmux, "%0");
    assert_eq!(
        tmux.show(
            first,
            "#{window_panes} #{pane_width}x#{pane_height} #{pane_active} #{pane_at_right}"
        ),
        "3 40x30 0 1"
    );
    tmux.sees(first, "v Skill audit");
    assert_eq!(pane(&["status"]), "open\n");
    tmux.run(&["resize-window", "-x", "200"]);
    shows(&tmux, first, "#{pane_width}", "40");
    tmux.run(&["resize-pane", "-t", first, "-x", "70"]);
    tmux.sees(first, "No hook has fired yet. Run `skill-audit install`, then");
    tmux.run(&["select-pane", "-t", "%1"]);
    shows(&tmux, "%1", "#{@mine}", "fired");
    tmux.run(&["resize-window", "-x", "160"]);
    shows(&tmux, first, "#{pane_width}", "70");

    pane(&["toggle"]);
    eventually(|| hooks(&tmux), |now| *now == before);
    assert_eq!(tmux.show("%1", "#{window_panes} #{pane_active}"), "2 1");

    pane(&["--side", "left", "--width", "25%"]);
    let second = &side(&tmux, "%0");
    assert_eq!(tmux.show(second, "#{pane_width} #{pane_at_left}"), "40 1");
    assert_ne!(hooks(&tmux), before);
    sandbox.program("kill").args(["-KILL", &tmux.show(second, "#{pane_pid}")]).status().unwrap();
    eventually(|| hooks(&tmux), |now| *now == before);
    assert_eq!(tmux.show("%1", "#{window_panes} #{pane_in_mode}"), "2 0");
}

#[test]
fn it_opens_in_a_background_window_under_fish_and_goes_with_the_last_pane() {
    let mut sandbox = Sandbox::new();
    let folder = sandbox.home.join("a b #S;");
    let binary = sandbox.write_program(folder.join("skill-audit"), std::fs::read(BIN).unwrap());
    sandbox.set("SKILL_AUDIT_DIR", text(&folder));
    sandbox.claude("s").skill("visible");
    let tmux = Tmux::start(&sandbox, 120, 20, &SHELL);
    let fish = succeeded(sandbox.program("which").arg("fish").output().unwrap());
    tmux.run(&["set", "-g", "default-shell", fish.trim()]);
    tmux.run(&[&["new-window", "-d", "-c", text(&sandbox.project)], &SHELL[..]].concat());

    succeeded(sandbox.program(&binary).arg("pane").envs(tmux.env("%1")).output().unwrap());
    tmux.sees(&side(&tmux, "%1"), "visible");
    assert_eq!(tmux.show("%0", "#{window_active} #{pane_active} #{window_panes}"), "1 1 1");
    tmux.keys("%1", &["exit", "Enter"]);
    shows(&tmux, "%0", "#{session_windows}", "1");
    eventually(|| hooks(&tmux), String::is_empty);
}

#[test]
fn the_plugin_binds_the_key_fills_the_status_line_and_opens_with_an_agent() {
    let rig = Rig::new();
    rig.add_skill("tdd");
    rig.ok(&["install", "claude"]);
    let tmux = Tmux::start(&rig, 130, 30, &SHELL);
    let options = [
        ("@skill-audit-bin", BIN),
        ("@skill-audit-key", "A"),
        ("@skill-audit-width", "33"),
        ("@skill-audit-auto-open", "on"),
    ];
    for (option, value) in options.into_iter().chain([
        ("status", "on"),
        ("status-interval", "1"),
        ("status-right", "[#{skill_audit}]"),
    ]) {
        tmux.run(&["set", "-g", option, value]);
    }
    tmux.run(&["run-shell", concat!(env!("CARGO_MANIFEST_DIR"), "/skill-audit.tmux")]);
    let user = tmux.attach(130, 31);

    user.keys("%0", &["C-b", "A"]);
    assert_eq!(tmux.show(&side(&tmux, "%0"), "#{pane_width}"), "33");
    user.keys("%0", &["C-b", "A"]);
    shows(&tmux, "%0", "#{window_panes}", "1");

    tmux.keys("%0", &[&tui_command(Host::Claude).join(" "), "Enter"]);
    await_ready(&tmux, "%0", Host::Claude);
    let side = &side(&tmux, "%0");
    rig.script("OUTER", [skill("tdd"), shell("claude -p INNER </dev/null"), say("outer done")]);
    rig.script("INNER", [say("inner done")]);
    submit(&tmux, "%0", "OUTER");
    user.sees("%0", "[⚡1 ✎0 tdd]");
    tmux.sees("%0", "outer done");
    assert!(rig.model_saw("inner done") && tmux.screen(side).contains("tdd"));
    submit(&tmux, "%0", "/clear");
    tmux.sees(side, "← earlier: ");
}

#[test]
fn however_it_closes_the_other_panes_get_their_widths_back() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::start(&sandbox, 200, 40, &SHELL);
    let layout = || tmux.show("%0", "#{window_layout}");
    let split = |how: &str, pane: &str| {
        tmux.run(&[&["split-window", how, "-t", pane], &SHELL[..]].concat())
    };
    split("-hd", "%0");
    let before = layout();
    for options in [&[][..], &["--side", "left"], &["--width", "37"]] {
        from_pane(&sandbox, &tmux, "%0", &[&["pane"], options].concat());
        assert_ne!(layout(), before);
        from_pane(&sandbox, &tmux, "%0", &["pane"]);
        assert_eq!(layout(), before);
    }

    split("-vd", "%1");
    split("-hd", "%1");
    let before = layout();
    for ending in [&["send-keys", "q"][..], &["kill-pane"]] {
        from_pane(&sandbox, &tmux, "%0", &["pane"]);
        let side = side(&tmux, "%0");
        tmux.run(&[&[ending[0], "-t", &side], &ending[1..]].concat());
        eventually(layout, |now| *now == before);
    }

    // A border that the user has moved meanwhile stays in proportion: here, at a quarter.
    from_pane(&sandbox, &tmux, "%0", &["pane"]);
    tmux.run(&["resize-pane", "-t", "%0", "-x", "39"]);
    from_pane(&sandbox, &tmux, "%0", &["pane"]);
    assert_eq!(tmux.show("%0", "#{pane_width}"), "49");
    assert_eq!(tmux.run(&["show-options", "-w"]), "");
}

/// A sandbox whose `tmux` is the one that `.ci/fetch-tools` links as `tmux-VERSION`.
fn with_tmux(version: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let bin = sandbox.home.join("bin");
    std::fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink(which::which(format!("tmux-{version}")).unwrap(), bin.join("tmux"))
        .unwrap();
    sandbox.set("PATH", &format!("{}:{}", text(&bin), std::env::var("PATH").unwrap()));
    sandbox
}

#[test]
fn a_dollar_sign_survives_tmux_3_4_which_escapes_it() {
    for sandbox in [with_tmux("3.4"), Sandbox::new()] {
        let tmux = Tmux::start(&sandbox, 120, 20, &SHELL);
        for (session, name) in [("one", "$work ${a} $1"), ("two", "\\$work\\")] {
            let dir = sandbox.write(sandbox.home.join(name).join("a"), "").with_file_name("");
            let mut claude = sandbox.claude(session);
            claude.base["cwd"] = text(&dir).into();
            claude.skill(session);
            let pane = tmux
                .run(&[&["new-window", "-PF#{pane_id}", "-c", text(&dir)], &SHELL[..]].concat());
            let segment = || from_pane(&sandbox, &tmux, "%0", &["segment", "--pane", &pane]);
            eventually(segment, |text| text.contains(session));
        }
        tmux.run(&["set", "-g", "@skill-audit-bin", BIN]);
        tmux.run(&["set", "-g", "status-right", "#{skill_audit} #(echo $HOME)"]);
        tmux.run(&["run-shell", concat!(env!("CARGO_MANIFEST_DIR"), "/skill-audit.tmux")]);
        assert_eq!(tmux.show("%0", "#{m:*segment*echo ?HOME*,#{status-right}}"), "1");
    }
}

#[test]
fn doctor_finds_tmux_3_2_too_old() {
    let sandbox = with_tmux("3.2a");
    let tmux = Tmux::start(&sandbox, 80, 20, &SHELL);
    let said = sandbox.command(&["doctor"]).envs(tmux.env("%0")).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&said).contains("needs tmux 3.3 or later"));
}

#[test]
fn a_container_that_shares_the_logs_leaves_a_running_session_alone() {
    let mut sandbox = Sandbox::new();
    sandbox.set("CLAUDE_PID", &std::process::id().to_string());
    sandbox.claude("outside").prompt("keep this");
    sandbox.set("CLAUDE_PID", "1");
    // With no idle time, the session looks silent from inside, too.
    sandbox.set("SKILL_AUDIT_IDLE_MINUTES", "0");
    let mut hook = sandbox.program("unshare");
    hook.args(["--map-root-user", "--pid", "--fork", "--mount-proc", BIN, "hook", "claude"]);
    let start = sandbox.claude("inside").payload("SessionStart", serde_json::json!({}));
    succeeded(feed(&mut hook, start.to_string().as_bytes()));
    assert!(sandbox.logs.join("state/live/inside").exists());

    sandbox.claude("outside").skill("tdd");
    sandbox.claude("inside").skill("tdd");
    assert!(sandbox.logs.join("state/live/outside").exists());
    // Out here, process 1 is not that session's host.
    let list = sandbox.json(&["list", "--json"]);
    let live = list.as_array().unwrap().iter().filter(|it| it["live"] == true);
    assert_eq!(live.map(|it| &it["session"]).collect::<Vec<_>>(), ["outside"]);
}
