//! What `install` writes, refuses and says. opencode needs no command of its own for it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::with_hosts;
use crate::support::{BIN, succeeded, text};

const TUI: &str = "../.config/opencode/tui.json";
const UNPACKED: &str = "../.local/share/skill-audit";

#[test]
fn a_bare_install_does_the_hosts_that_it_finds_and_says_what_comes_next() {
    let sandbox = with_hosts(&["opencode"]);
    let said = sandbox.ok(&["install"]);
    for words in [
        "opencode: installed",
        "300 characters",
        "subjects of commits",
        "prompts = false",
        "skill-audit scan",
    ] {
        assert!(said.contains(words), "{said}");
    }
    assert!(!said.contains("codex") && !said.contains("[Y/n]"), "{said}");
    assert!(said.lines().last().unwrap().starts_with("Next: restart opencode, and run"), "{said}");

    sandbox.claude("s1").edit("a.rs");
    assert!(sandbox.ok(&["uninstall"]).contains("opencode: uninstalled"));
    assert_eq!(sandbox.home.join(".config/opencode").read_dir().unwrap().count(), 0);
    assert!(!sandbox.project.join(UNPACKED).exists());
    assert_eq!(sandbox.story("s1"), ["-: a.rs"]);
}

#[test]
fn a_missing_host_is_named_and_does_not_stop_the_others() {
    let sandbox = with_hosts(&[]);
    assert!(sandbox.fails(1, &["install"]).contains("found no claude, codex, "));
    assert!(sandbox.fails(1, &["install", "codex", "--project"]).contains("Claude Code only"));
    let said = sandbox.fails(1, &["install", "claude", "opencode"]);
    assert!(
        said.contains("claude is not on PATH") && said.contains("opencode: installed"),
        "{said}"
    );
    assert!(!sandbox.project.join(UNPACKED).join("claude").exists());
}

#[test]
fn the_tui_file_keeps_its_comments_order_mode_and_link() {
    let sandbox = with_hosts(&["opencode"]);
    let before = "{\n  // dark\n  \"theme\": \"x\",\n  \"plugin\": [\"mine\"], /* last */\n}\n";
    let real = sandbox.write("../dotfiles/tui.json", before);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let link = sandbox.project.join(TUI);
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink("../../dotfiles/tui.json", &link).unwrap();

    sandbox.ok(&["install"]);
    sandbox.ok(&["install"]);
    let sidebar = sandbox.home.join(".local/share/skill-audit/opencode/plugin/sidebar.tsx");
    assert_eq!(sandbox.read(&real), before.replace('[', &format!("[{sidebar:?},")));
    sandbox.ok(&["uninstall"]);
    assert_eq!(sandbox.read(&real), before);
    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_tui_file_comes_back_as_it_was_and_goes_only_if_install_made_it() {
    for text in [None, Some("{}\n"), Some(r#"{"theme":"x"}"#), Some(r#"{"plugin":[]}"#)] {
        let sandbox = with_hosts(&["opencode"]);
        let before = text.map(|text| sandbox.read(sandbox.write(TUI, text)));
        for command in ["install", "install", "uninstall"] {
            sandbox.ok(&[command]);
        }
        assert_eq!(fs::read_to_string(sandbox.project.join(TUI)).ok(), before);
    }
}

#[test]
fn settings_that_do_not_parse_are_refused_and_untouched() {
    for (host, file, broken) in [
        ("claude", "../.claude/settings.json", "{\n\"model\": \"opus\",}"),
        ("codex", "../.codex/config.toml", "\nmodel = "),
        ("opencode", TUI, "{\n\"theme\" \"x\"}"),
    ] {
        let sandbox = with_hosts(&[host]);
        sandbox.write(file, broken);
        let said = sandbox.fails(1, &["install"]);
        assert!(said.contains(&file[3..]) && said.contains("line 2"), "{said}");
        assert_eq!(sandbox.read(file), broken);
        assert!(!sandbox.project.join(UNPACKED).exists());
        sandbox.ok(&["uninstall"]);
    }
}

#[test]
fn another_plugin_is_neither_overwritten_nor_removed() {
    let sandbox = with_hosts(&["opencode"]);
    let theirs = sandbox.write("../.config/opencode/plugins/skill-audit.ts", "// older");
    assert!(sandbox.fails(1, &["install"]).contains("another plugin of the same name"));
    sandbox.ok(&["uninstall"]);
    assert_eq!(sandbox.read(&theirs), "// older");

    fs::rename(&theirs, theirs.with_extension("js")).unwrap();
    assert!(sandbox.ok(&["install"]).contains("skill-audit.js writes the same logs"));
}

#[test]
fn features_stay_until_they_are_uninstalled() {
    let sandbox = with_hosts(&["claude"]);
    let files = || {
        let plugin = sandbox.project.join(UNPACKED).join("claude/plugin");
        let found = sandbox.program("/usr/bin/find").arg(plugin).output().unwrap();
        succeeded(found).lines().map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    sandbox.ok(&["install"]);
    let plain = files();
    sandbox.ok(&["install", "--with", "handoff"]);
    let more = files();
    assert!(more.len() > plain.len() && more.is_superset(&plain));
    let added: String = more.difference(&plain).flat_map(fs::read_to_string).collect();
    assert!(added.contains(BIN) && !added.contains("{{skill-audit}}"), "{added}");

    assert!(sandbox.ok(&["install"]).contains(", with handoff"));
    assert_eq!(files(), more);
    sandbox.ok(&["uninstall", "--with", "handoff"]);
    assert_eq!(files(), plain);
}

#[test]
fn hooks_name_the_link_on_path_which_survives_an_upgrade() {
    let sandbox = with_hosts(&["claude"]);
    let link = sandbox.home.join("bin/skill-audit");
    symlink(BIN, &link).unwrap();
    sandbox.ok(&["install"]);
    let hooks = sandbox.read(format!("{UNPACKED}/claude/plugin/hooks/hooks.json"));
    assert!(hooks.contains(&format!("exec {} hook claude", text(&link))), "{hooks}");
}

#[test]
fn hooks_call_a_copy_of_a_packaged_binary_which_follows_its_upgrades() {
    for folder in ["node_modules/native/bin", "venv/bin"] {
        let sandbox = with_hosts(&["opencode"]);
        // Bytes after the end of a program tell the versions apart.
        let unpack = |version: &str| {
            sandbox.write(format!("../{version}/venv/pyvenv.cfg"), "");
            let script = r#"mkdir -p "${1%/*}" && cp "$0" "$1" && printf "$2" >>"$1""#;
            let file = sandbox.home.join(version).join(folder).join("skill-audit");
            let mut copy = sandbox.program("/bin/sh");
            copy.env("PATH", "/usr/bin:/bin").args(["-c", script, BIN, text(&file), version]);
            succeeded(copy.output().unwrap());
            move |args: &[&str], sandbox: &crate::support::Sandbox| {
                let output = sandbox.program(&file).args(args).output().unwrap();
                String::from_utf8(output.stdout).unwrap()
            }
        };
        let copy = sandbox.home.join(".local/share/skill-audit/bin/skill-audit");
        let copy_is = |version: &str| fs::read(&copy).unwrap().ends_with(version.as_bytes());
        let first = unpack("first");
        first(&["install"], &sandbox);
        assert!(sandbox.read(format!("{UNPACKED}/opencode/installed.json")).contains(text(&copy)));
        assert!(copy_is("first") && !first(&["doctor"], &sandbox).contains("its hooks run"));

        let second = unpack("second");
        assert!(second(&["doctor"], &sandbox).contains("a copy of another binary"));
        fs::remove_dir_all(sandbox.home.join("first")).unwrap();
        succeeded(sandbox.program(&copy).arg("list").output().unwrap());
        assert!(copy_is("first"));
        assert!(!second(&["doctor"], &sandbox).contains("its hooks run") && copy_is("second"));

        // An upgrade in place.
        let long_ago = std::time::UNIX_EPOCH;
        let file = fs::File::open(sandbox.home.join("second").join(folder).join("skill-audit"));
        file.unwrap().set_modified(long_ago).unwrap();
        second(&["list"], &sandbox);
        assert_eq!(copy.metadata().unwrap().modified().unwrap(), long_ago);
    }
}
