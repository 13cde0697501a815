//! What is ignored is what git ignores.

use super::*;

/// Creates the files in one command, and checks that those are listed which git finds new.
/// Returns them.
fn kept(sandbox: &Sandbox, files: &str) -> Vec<String> {
    sh(sandbox, "git add -A; git commit -qm rules --allow-empty");
    let found = after(sandbox, &format!("touch {files}"));
    let new = sandbox.git(&["ls-files", "--others", "--exclude-standard"]);
    assert_eq!(found, new.lines().map(|file| format!("create {file}")).collect::<Vec<_>>());
    new.lines().map(str::to_owned).collect()
}

#[test]
fn the_excludes_file_is_found_wherever_git_finds_it() {
    for setting in [
        "git config core.excludesFile '~/rules'",
        "git config core.excludesfile ../rules",
        "git config -f ~/more core.excludesFile ~/rules; git config --global include.path more",
        "git config -f ~/more core.excludesFile ~/rules; git config includeIf.onbranch:main.path ~/more",
    ] {
        let sandbox = committed();
        sandbox.write("../rules", "*.mine\n");
        sandbox.write("../.config/git/ignore", "*.default\n");
        sh(&sandbox, setting);
        assert_eq!(kept(&sandbox, "a.mine a.default"), ["a.default"], "{setting}");
    }
}

#[test]
fn case_is_ignored_only_where_git_is_set_to() {
    for (setting, expected) in [("true", &["b.rs2"][..]), ("false", &["A.LOG", "b.rs2", "out"])] {
        let sandbox = committed();
        sandbox.write(".git/info/exclude", "/OUT\n");
        sandbox.git(&["config", "core.ignorecase", setting]);
        assert_eq!(kept(&sandbox, "A.LOG out b.rs2"), expected);
    }
}

#[test]
fn patterns_mean_what_they_mean_to_git() {
    let sandbox = committed();
    sandbox.write(".gitignore", b"*.{js,map}\n\\{x\n\xff\nv[[:digit:]]\n[unclosed\nlast \n");
    sandbox.write("../rules", "*\n");
    sh(&sandbox, "ln -s ~/rules src/.gitignore");
    let files = "a.js 'a.{js,map}' '{x' v1 vx last src/n.rs";
    assert_eq!(kept(&sandbox, files), ["a.js", "src/n.rs", "vx"]);
}
