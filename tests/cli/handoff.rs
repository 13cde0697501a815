//! `handoff run` against a stand-in for opencode, which is a shell script.

mod caller;
mod ending;
mod report;
mod switches;

use serde_json::{Value, json};

use crate::shell::{committed, sh};
use crate::support::{Sandbox, feed, succeeded};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/handoff");
const LEDGER: &str = "../.local/share/delegate-runs.jsonl";
const STOP: &str = r#"echo '{"type":"step_finish","part":{"reason":"stop","cost":0.02}}'"#;

/// Puts an `opencode` on PATH that keeps its arguments and stdin in the home folder, then runs
/// `script`, in which `stop` prints a final stop.
fn stand_in(sandbox: &mut Sandbox, script: &str) {
    let start = "#!/bin/bash\n[ \"$1\" = --version ] && exec echo \"${VERSION-1.19.5}\"\n\
                 printf '%s\\n' \"$@\" > ~/args; cat > ~/stdin";

    sandbox.write_program("../bin/opencode", format!("{start}\nstop() {{ {STOP}; }}\n{script}\n"));
    sandbox
        .set("PATH", &format!("{}/bin:{}", sandbox.home.display(), std::env::var("PATH").unwrap()));
}

pub fn project(script: &str) -> Sandbox {
    let mut sandbox = committed();
    stand_in(&mut sandbox, script);
    sandbox
}

/// The result of a run that must exit with `code`.
fn result(sandbox: &Sandbox, code: i32, args: &[&str]) -> Value {
    let said = sandbox.fails(code, &[&["handoff", "run", "--json", "task"], args].concat());
    serde_json::from_str(&said).unwrap()
}

fn last_logged(sandbox: &Sandbox) -> Value {
    serde_json::from_str(sandbox.read(LEDGER).lines().last().unwrap()).unwrap()
}

/// The lines of a run, without the one that holds its duration.
fn lines(said: &str) -> Vec<&str> {
    said.lines().filter(|line| !line.starts_with("[used]")).collect()
}

#[test]
fn a_run_streams_short_lines_and_logs_its_sums_without_the_prompt() {
    let stream = format!(r#"sed "s|/home/dev/proj|$PWD|g" {FIXTURES}/run.jsonl"#);
    let sandbox = project(&format!("echo two >> a.rs; echo '{{}}' > n.json; rm b.rs; {stream}"));
    let said = sandbox.ok(&["handoff", "run", "a secret task"]);
    let expected = "\
[handoff]  opencode's default model in ~/proj, 300 s at most
[tool]     skill my-skill
[opencode] Reading the file.
[read]     a.txt
[edit]     a.txt (+1 -1)
[write]    src/new.txt
[shell]    sed -i 's/one/ONE/' a.txt
[warn]     edit a.txt: Could not find oldString in the file. It must match exactly, including whitespace, indentation, and line endings.
[warn]     write denied.txt: out of scope: denied.txt
[shell]    exit 3 (exit 3)
[tool]     task Sub task
[opencode] All done.
[syntax]   1 file ok
[modified] a.rs +1 -0
[deleted]  b.rs +0 -1
[created]  n.json +1 -0
[diff]     3 files changed +2 -1
[note]     the tokens and cost leave out a subagent's
[ok]       finished";
    assert_eq!(lines(&said).join("\n"), expected);
    assert!(
        said.contains(
            "12500 tokens (10000 in, 400 out, 100 reasoning, 2000 cached), $0.04, 9 tool calls"
        ),
        "{said}"
    );

    let (line, logged) = (sandbox.read(LEDGER), last_logged(&sandbox));
    let expected = format!(
        r#"{{"ts":{},"delegate":"opencode","workdir":{},"project":"proj","prompt_words":3,"model":"default","timeout_secs":300,"exit_code":0,"timed_out":false,"files_changed":3,"syntax_errors":0,"duration_secs":{},"tool_calls":9,"tokens_in":10000,"tokens_out":400,"tokens_total":12500,"tokens_reasoning":100,"tokens_cache_read":2000,"tokens_cache_write":0,"cost_usd":0.0381,"cost_claude_eq":0.036,"wrote_nothing":false,"warn_count":2}}"#,
        logged["ts"],
        json!(sandbox.project),
        logged["duration_secs"],
    );
    assert_eq!(line, expected + "\n");
}

#[test]
fn the_prompt_arrives_unchanged_from_an_argument_or_stdin() {
    let sandbox = project("stop");
    let prompt = "--help \"quoted\" 'single' $(id) `id` \\ é 文\r\n\n";
    sandbox.ok(&["handoff", "run", "--", prompt]);
    assert_eq!(sandbox.read("../stdin"), prompt);
    let large = [prompt.repeat(30_000).as_bytes(), b"\0\xff"].concat();
    succeeded(feed(&mut sandbox.command(&["handoff", "run", "-"]), &large));
    assert!(std::fs::read(sandbox.home.join("stdin")).unwrap() == large);
}

#[test]
fn dirty_untracked_staged_and_committed_files_all_count_and_are_checked() {
    let sandbox = project(
        "for f in dirty loose staged committed né; do echo 'def (' >> $f.py; done
         git add committed.py; git commit -qm 'Add it'; git add staged.py; stop",
    );
    sh(
        &sandbox,
        "echo a > dirty.py; git add -A; git commit -qm x; echo b >> dirty.py; echo c > loose.py",
    );
    sh(&sandbox, "echo 'def (' > untouched.py");
    let run = result(&sandbox, 1, &[]);
    let names = ["committed", "dirty", "loose", "né", "staged"];
    assert_eq!(run["files"].as_array().unwrap().len(), names.len());
    for (file, name) in run["files"].as_array().unwrap().iter().zip(names) {
        assert_eq!(file["path"], json!(sandbox.project.join(format!("{name}.py"))));
        assert_eq!(
            (&file["added"], &file["syntax"]["result"]),
            (&json!(1), &json!("error")),
            "{file}"
        );
    }
    assert_eq!(run["files"][1]["syntax"]["message"], "line 3: invalid syntax");
    assert_eq!(run["reason"], "5 syntax errors");
    assert!(run["commits"][0].as_str().unwrap().ends_with(" Add it"));
    assert_eq!(sandbox.git(&["status", "--porcelain", "--ignored"]).lines().count(), 5);
    assert_eq!(last_logged(&sandbox)["exit_code"], 1);
}

#[test]
fn an_old_file_gets_its_line_counts_from_git_unless_it_was_dirty() {
    let sandbox = project("echo two | tee -a h.rs >> a.rs; git commit -qm x a.rs; rm b.rs; stop");
    sh(&sandbox, "echo mine >> h.rs");
    let old = sandbox.project.join("h.rs").metadata().unwrap().modified().unwrap();
    crate::support::eventually(|| old.elapsed().unwrap().as_millis(), |age| *age > 20);
    sh(&sandbox, "touch {1..200}.txt");
    let said = sandbox.ok(&["handoff", "run", "task"]);
    let files = "[modified] a.rs +1 -0\n[deleted]  b.rs +0 -1\n[modified] h.rs\n";
    assert!(said.contains(files), "{said}");
}

#[test]
fn a_relative_folder_with_a_trailing_slash_works_in_git_and_outside() {
    let sandbox = project("echo '{' > x.json; echo \"$PWD\" > ~/pwd; stop");
    sandbox.write("../plain é/x.json", "{}\n");
    for (given, real, name) in [("src/", "proj/src", "src"), ("../plain é/", "plain é", "plain é")]
    {
        let (run, real) = (result(&sandbox, 1, &["--dir", given]), sandbox.home.join(real));
        assert_eq!(run["files"][0]["path"], json!(real.join("x.json")));
        assert_eq!(
            sandbox.read("../args"),
            format!("run\n--format\njson\n--dir\n{}\n", real.display())
        );
        assert_eq!(sandbox.read("../pwd").trim_end(), real.to_str().unwrap());
        assert_eq!(last_logged(&sandbox)["project"], name);
    }
}

#[test]
fn after_an_upgrade_opencode_2_is_run_without_its_service() {
    let mut sandbox = project("stop");
    sandbox.ok(&["handoff", "run", "task"]);
    sandbox.set("VERSION", "opencode v2.2.5");
    stand_in(&mut sandbox, "stop # upgraded");
    sandbox.ok(&["handoff", "run", "task"]);
    assert_eq!(sandbox.read("../args"), "run\n--standalone\n--format\njson\n");
}

#[test]
fn each_kind_of_file_is_checked_as_its_tools_read_it_and_none_is_run() {
    let sandbox = project("cp -r ~/made/. .; stop");
    let good = [
        ("ok.py", "\u{feff}open('ran', 'w')\r\n"),
        ("module.js", "import fs from 'fs'; fs.writeFileSync('ran', ''); await 1;"),
        ("script.js", "with (Math) { require('fs') }"),
        ("ok.sh", "touch ran; case x in +(a|b)) ;; esac"),
        ("ok.json", "\u{feff}{\r\n\"a\": 1e999}\r\n"),
        ("tsconfig.json", "{ // comment\n \"a\": 1, }"),
        ("ok.toml", "\u{feff}a = 1\r\n"),
    ];
    let bad = [
        ("bad.js", "\nlet = = 1"),
        ("bad.sh", "\nfi"),
        ("BAD.JSON", "{\n,}"),
        ("bad.toml", "\na = "),
    ];
    good.iter()
        .chain(&bad)
        .for_each(|(name, text)| drop(sandbox.write(format!("../made/{name}"), text)));
    let said = sandbox.fails(1, &["handoff", "run", "task"]);
    assert!(
        said.contains("[syntax]   7 files ok") && said.ends_with("[failed]   4 syntax errors\n"),
        "{said}"
    );
    for (name, _) in bad {
        let line = said.lines().find(|line| line.starts_with(&format!("[syntax]   {name}: ")));
        assert!(line.unwrap().contains("line 2"), "{said}");
    }
    assert!(!sandbox.project.join("ran").exists());
}

#[test]
fn a_dialect_that_the_checker_lacks_is_skipped_and_fails_nothing() {
    let sandbox = project("cp -r ~/made/. .; stop");
    sandbox.write("../made/app.js", "import x from 'x';\nexport default () => <p>{x}</p>;\n");
    sandbox.write("../made/z.sh", "#!/usr/bin/env zsh\nfor f (*.rs) print $f\n");
    sandbox.write("../made/flow.js", "/** @flow strict */\nconst n: number = 1;\n");
    sandbox.write("../made/store.js", "export class A {\n  @observable n = 1;\n}\n");
    let said = sandbox.ok(&["handoff", "run", "task"]);
    assert!(said.contains("[skipped]  app.js: node cannot check JSX"), "{said}");
    assert!(said.contains("[skipped]  flow.js: node cannot check Flow"), "{said}");
    assert!(said.contains("[skipped]  z.sh: "), "{said}");
    sandbox.write("../made/app.js", "<<<<<<< ours\nlet a = '</p>'\n");
    assert_eq!(result(&sandbox, 1, &[])["reason"], "1 syntax error");
}

#[test]
fn a_missing_checker_is_reported_as_skipped() {
    let mut sandbox = project("echo 'def (' > x.py; stop");
    sandbox.set("PATH", &format!("{}/bin", sandbox.home.display()));
    let said = sandbox.ok(&["handoff", "run", "task"]);
    assert!(said.contains("[skipped]  x.py: python3 is not installed"), "{said}");
}

#[test]
fn a_long_run_stays_short_and_hides_credentials_and_control_characters() {
    let sandbox = project(
        r#"echo '{"type":"tool_use","part":{"tool":"bash","state":{"status":"completed","input":{"command":"API_KEY=hunter2hunter2 x \u001b]0;"}}}}'
        yes '{"type":"tool_use","part":{"tool":"grep","state":{"status":"completed","input":{"pattern":"p"}}}}' | head -5000
        head -c 17000000 /dev/zero | tr '\0' x; echo
        echo '{"type":"text","part":{"text":"The end."}}'; stop"#,
    );
    let said = sandbox.ok(&["handoff", "run", "task"]);
    assert_eq!(lines(&said)[1..3], [r"[shell]    API_KEY=*** x \x1b]0;", "[search]   p"]);
    assert_eq!(lines(&said)[61..63], ["[more]     4942 not shown", "[opencode] The end."]);
    assert_eq!(last_logged(&sandbox)["wrote_nothing"], true);
}

#[test]
fn bad_input_is_refused_before_anything_runs() {
    let mut sandbox = project("stop");
    for (code, args, cause) in [
        (1, &["--dir", "nowhere", "task"][..], "cannot use nowhere"),
        (1, &["--dir", "a.rs", "task"], "is not a folder"),
        (1, &[" \n"], "the prompt is empty"),
        (1, &["--model", "gpt", "task"], "provider/model"),
        (2, &["--timeout", "0", "task"], "seconds above 0"),
    ] {
        assert!(
            sandbox.fails(code, &[&["handoff", "run"], args].concat()).contains(cause),
            "{cause}"
        );
    }
    sandbox.set("PATH", "/nowhere");
    assert!(sandbox.fails(1, &["handoff", "run", "task"]).contains("opencode is not on PATH"));
    assert!(!sandbox.home.join("args").exists() && !sandbox.project.join(LEDGER).exists());
}
