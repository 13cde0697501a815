//! The table of shell texts, each fed to the hook.

use super::{asks_shell, assert_has, granted};
use crate::support::Sandbox;

const TABLE: &str = include_str!("../../fixtures/guard/verdicts.txt");

/// Each heading with its texts.
fn sections() -> impl Iterator<Item = (&'static str, Vec<String>)> {
    TABLE.split("\n== ").skip(1).map(|section| {
        let (heading, texts) = section.split_once('\n').unwrap();
        (heading, texts.lines().filter(|l| !l.is_empty()).map(|l| l.replace('⏎', "\n")).collect())
    })
}

fn repository(scopes: &str) -> Sandbox {
    let sandbox = granted(scopes);
    for file in ["src/a.rs", "d/x", ".skill-audit.toml", "../.claude/settings.json"] {
        sandbox.write(file, "");
    }
    std::os::unix::fs::symlink(sandbox.home.join(".kanoniv"), sandbox.project.join("keys"))
        .unwrap();
    for git in [
        "commit -q --allow-empty -m first",
        "branch feature",
        "branch v1.2",
        "worktree add -q ../wt -b side",
        "init -q ../other",
        "init -q ../copy/proj",
        "config alias.st status",
        "config alias.p push",
    ] {
        sandbox.git(&git.split(' ').collect::<Vec<_>>());
    }
    sandbox.git(&["config", "alias.ship", "!git status && git p"]);
    sandbox
}

#[test]
fn the_table_is_large_and_much_of_it_is_everyday_work() {
    let count = |wanted: fn(&str) -> bool| -> usize {
        sections().filter(|(heading, _)| wanted(heading)).map(|(_, texts)| texts.len()).sum()
    };
    let everyday = count(|heading| heading.starts_with("everyday"));
    assert!(
        everyday >= 100 && everyday * 2 >= count(|_| true),
        "{everyday} of {}",
        count(|_| true)
    );
}

#[test]
fn each_text_is_refused_without_just_the_scopes_that_it_needs() {
    let (sandbox, mut wrong) = (repository("code.read"), Vec::new());
    for (heading, texts) in sections().filter(|(heading, _)| !heading.starts_with("refused")) {
        let needs = heading.trim_start_matches("everyday: ");
        for text in texts {
            let said = asks_shell(&sandbox.claude("s"), &text);
            let required = said.strip_prefix("SCOPE DENIED: requires ");
            let required = required.and_then(|rest| Some(rest.split_once(". The grant")?.0));
            if required.or(said.is_empty().then_some("nothing")) != Some(needs) {
                wrong.push(format!("{text}\n    not {needs}: {said:.150}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_text_passes_in_silence_with_those_scopes() {
    let sandbox = repository("code.read");
    for (heading, texts) in sections().filter(|(heading, _)| heading.contains('.')) {
        sandbox.ok(&["guard", "scope", heading.trim_start_matches("everyday: ")]);
        for text in texts {
            assert_eq!(asks_shell(&sandbox.claude("s"), &text), "", "{text}");
        }
    }
}

#[test]
fn some_texts_are_refused_whatever_the_scopes() {
    let (sandbox, mut wrong) = (repository("code,test,git,publish,tool"), Vec::new());
    for (heading, texts) in sections() {
        let Some(cause) = heading.strip_prefix("refused: ") else { continue };
        for text in texts {
            let said = asks_shell(&sandbox.claude("s"), &text);
            if !said.contains(cause) {
                wrong.push(format!("{text}\n    not {cause:?}: {said:.150}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_branch_scope_covers_that_whole_name_only() {
    let sandbox = repository("git.push.proj.v1,git.push.proj.feature-x,git.push.proj.a/b");
    let push = |to: &str| asks_shell(&sandbox.claude("s"), &format!("git push origin {to}"));
    for allowed in ["v1", "feature-x", "a/b", "HEAD:v1"] {
        assert_eq!(push(allowed), "");
    }
    for refused in ["v1.2", "feature", "feature-x main", "HEAD", "--all", "--mirror"] {
        assert_has(push(refused), "SCOPE DENIED: requires git.push.proj");
    }
}

#[test]
fn the_settings_on_disk_decide_where_a_bare_push_goes() {
    let sandbox = repository("git.push.proj.side");
    let push = || asks_shell(&sandbox.claude("s"), "cd ../wt && git push");
    sandbox.git(&["branch", "--set-upstream-to=main", "side"]);
    assert_eq!(push(), "");
    sandbox.write("../more.gitconfig", "[Push]\r\n\tDefault = upstream\r\n");
    sandbox.git(&["config", "--global", "include.path", "more.gitconfig"]);
    assert_has(push(), "requires git.push.proj.main.");
}

#[test]
fn no_preset_allows_publishing_or_forcing() {
    for preset in ["dev", "repo", "readonly"] {
        let sandbox = repository(preset);
        let asks = |text| asks_shell(&sandbox.claude("s"), text);
        assert_has(asks("gh pr merge"), "publish.merge. The grant");
        assert_has(asks("git push -f origin main"), "git.force. The grant");
        sandbox.ok(&["guard", "scope", "dev,publish,git.force"]);
        assert_eq!(asks("gh pr merge; npm publish; git push -f origin main"), "");
    }
}

#[test]
fn huge_and_deep_texts_are_judged_or_refused() {
    let sandbox = granted("dev");
    let judged = |text: String| asks_shell(&sandbox.claude("s"), &text);
    assert_eq!(judged(format!("cat > f <<'E'\n{}E", "if (a) { b[0]; }\n".repeat(2000))), "");
    let options = "-a s3 -b cp ".repeat(1000);
    assert_eq!(judged(format!("aws {options} ls")), "");
    assert_has(judged(format!("aws {options} s3 rm x")), "requires publish.deploy");
    assert_has(judged("echo a; ".repeat(1 << 17)), "longer than the limit");
    assert_has(judged(format!("{}x{}", "$(".repeat(9999), ")".repeat(9999))), "too deeply nested");
    assert_has(judged(format!("echo {}1{}", "${a[".repeat(30), "]}".repeat(30))), "too deeply");
}

#[test]
fn explain_shows_each_command_and_the_verdict() {
    let sandbox = granted("code.edit");
    assert_eq!(
        sandbox.ok(&["guard", "explain", "ls | tee f && sudo git push; $X"]),
        "ls\n  needs nothing\ntee f\n  needs code.edit\ngit push\n  needs git.push.proj.main\n$…\n  \
         refused: the program cannot be known from the text; spell it out\nDENIED: the program \
         cannot be known from the text; spell it out\n"
    );
    assert_eq!(sandbox.json(&["guard", "explain", "rm f", "--json"])["verdict"], "allowed");
}
