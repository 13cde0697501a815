//! The dashboard in real browsers.

use std::fmt::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::browser::{Browser, DESKTOP, PHONE};
use crate::support::planted::{NEVER_FIRE, STEP, plant};
use crate::support::{Sandbox, eventually, merged, text};

/// Each scenario is a test in Chromium. Firefox is slow to start, so one test plays them all there.
macro_rules! scenarios {
    ($($scenario:ident),* $(,)?) => {
        mod in_chromium {
            $(#[test]
            fn $scenario() {
                let mut page = super::Browser::chromium();
                super::$scenario(&mut page);
                super::it_asked_for_nothing_and_raised_no_error(&mut page);
            })*
        }

        #[test]
        fn every_scenario_holds_in_firefox() {
            let mut page = Browser::firefox();
            $($scenario(&mut page);)*
        }
    };
}

scenarios!(
    the_planted_facts_and_no_others_are_found,
    markup_stays_text,
    findings_and_the_timeline_are_as_the_commands_show_them,
    the_figures_are_the_commands_under_each_filter,
    the_address_keeps_the_view_and_the_page_names_its_filters,
    a_teams_exports_are_one_page,
);

fn it_asked_for_nothing_and_raised_no_error(page: &mut Browser) {
    let requests = page.heard("Network.requestWillBeSent");
    let urls = Vec::from_iter(requests.iter().filter_map(|sent| sent["request"]["url"].as_str()));
    // The browser draws the icons of its own fields from `data:`.
    let is_own = |url: &&str| url.ends_with("/page.html") || url.starts_with("data:");
    assert!(!urls.is_empty() && urls.iter().all(is_own), "{urls:?}");
    let errors = [page.heard("Runtime.exceptionThrown"), page.heard("Log.entryAdded")].concat();
    assert!(errors.is_empty(), "{errors:?}");
}

fn written(sandbox: &Sandbox, options: &[&str]) -> PathBuf {
    sandbox.ok(&[&["dashboard", "--no-open", "-o", "../page.html"], options].concat());
    sandbox.home.join("page.html")
}

/// Nothing is beside the screen or cut off, with every line that opens opened.
#[track_caller]
fn assert_fits(page: &mut Browser) {
    page.eval("document.querySelectorAll('details').forEach(e => e.open = true)");
    let unfilled = "document.querySelectorAll('details > :only-child').length";
    eventually(|| page.eval(unfilled), |left| *left == 0);
    let too_wide = "[...document.querySelectorAll('body *')].filter(e => \
                    e.getBoundingClientRect().right > innerWidth || \
                    (e.matches('section') && e.scrollWidth > e.clientWidth)).map(e => e.textContent)";
    assert_eq!(page.eval(too_wide), json!([]));
}

const WEB: &str = "019d7a52-0000-7000-8000-0000c0ffee42";

/// Writes a log of `events`, a minute apart from `start`.
fn log(sandbox: &Sandbox, id: &str, cwd: &str, start: &str, events: &[Value]) {
    let (mut lines, mut turn) = (String::new(), 0);
    for (minute, event) in (0..).zip(events) {
        let ts =
            start.parse::<jiff::Timestamp>().unwrap() + jiff::SignedDuration::from_mins(minute);
        turn += u32::from(event["kind"] == "prompt");
        let shared = json!({"ts": ts, "cwd": cwd, "turn_id": format!("{id}-{turn}")});
        let mut line = merged(shared, event.clone());
        if let Some(path) = event["path"].as_str() {
            line["path"] = json!(format!("{cwd}/{path}"));
        }
        writeln!(lines, "{line}").unwrap();
    }
    sandbox.write(sandbox.log(id), lines);
}

/// One session with every kind of finding, and four in a repository that is not on this disk.
fn history() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['db/**']\nskills = ['migrate']\n");
    let (prompt, stop) = (json!({"kind": "prompt"}), json!({"kind": "stop"}));
    let edit = |path: &str| json!({"kind": "file", "tool": "Edit", "path": path});
    let skill = |name, source, trigger| json!({"kind": "skill", "name": name, "source": source, "trigger": trigger});
    let test = |result, failed| json!({"kind": "command", "command": "test", "label": "pytest", "result": result, "passed": 4, "failed": failed});
    let commit = |hash, subject| json!({"kind": "command", "command": "commit", "label": "git commit", "result": "pass", "commit": hash, "subject": subject});
    let handoff = |outcome, cost: Option<f64>| json!({"kind": "handoff", "agent": "h", "model": "mock/coder", "outcome": outcome, "cost": cost});
    let events = [
        prompt.clone(),
        json!({"kind": "file", "tool": "Write", "path": "db/rates.py", "change": "create", "added": 9, "trigger": "store the quokka rates"}),
        json!({"kind": "denied", "tool": "Bash", "reason": "needs git.push"}),
        commit("1a2b3c4d", "Store rates"),
        stop.clone(),
        prompt.clone(),
        skill(
            "tdd",
            "tool",
            "now add the tax to the cart, and round it in the way that the finance team asked for",
        ),
        json!({"kind": "subagent", "agent": "a", "description": "Find the callers"}),
        json!({"kind": "file", "tool": "Bash", "path": "src/checkout/pricing/legacy_tax_calculation_rules.py", "change": "delete", "agent": "a"}),
        handoff("running", None),
        json!({"kind": "file", "tool": "edit", "path": "src/tax.py", "agent": "h", "host": "opencode"}),
        handoff("ok", Some(0.42)),
        test("pass", 0),
        commit("5e6f7a8b", "Add the tax"),
        test("fail", 1),
        stop.clone(),
    ];
    log(&sandbox, WEB, text(&sandbox.project), "2026-04-10T23:52:00Z", &events);
    sandbox.write(sandbox.log(WEB), sandbox.read(sandbox.log(WEB)) + "{\"ts\":\"2026-04\n");
    for (id, folder, day, host) in [
        ("gone-main", "", "02", "claude"),
        ("gone-one", "/.worktrees/1", "13", "codex"),
        ("gone-two", "/.claude/worktrees/2/src", "14", "claude"),
        ("gone-below", "/docs", "20", "claude"),
    ] {
        let mut events = [
            prompt.clone(),
            edit("a.md"),
            skill("pack:review", "prompt", "/review"),
            edit("b.md"),
            stop.clone(),
        ];
        events.iter_mut().for_each(|event| event["host"] = json!(host));
        log(
            &sandbox,
            id,
            &format!("/gone/api{folder}"),
            &format!("2026-04-{day}T09:00:00Z"),
            &events,
        );
    }
    sandbox
}

fn the_planted_facts_and_no_others_are_found(page: &mut Browser) {
    let sandbox = Sandbox::new();
    plant(&sandbox);
    let file = written(&sandbox, &[]);
    let report = |name| sandbox.json(&["skills", name, "--json"]);
    let with_cause = |(name, kind)| {
        let cause = report(name)["causes"][0].take();
        assert_eq!(cause["kind"], kind);
        format!("{name}{}", cause["text"].as_str().unwrap())
    };
    let mut unused = Vec::from(NEVER_FIRE.map(with_cause));
    unused.push("quietNo cause was found.".into());
    unused.sort();
    let data = sandbox.json(&["dashboard", "--json"]);
    assert_eq!(data["reports"][0], report("migrate"));
    for (width, theme) in [(PHONE, "light"), (DESKTOP, "dark")] {
        page.resize(width);
        page.open(&file, &format!("#theme={theme}"));
        page.screenshot(&format!("overview-{width}"));
        assert_eq!(
            page.texts("#act section h2"),
            ["Broken steps9", "Untested commits1", "Unused skills9"]
        );
        assert_eq!(
            page.texts("#steps summary"),
            [format!("migrate: {STEP}|9 times in 9 sessions")]
        );
        page.click("#unused .more", "");
        assert_eq!(page.texts("#unused li"), unused);
        page.click("#skills .more", "");
        assert!(
            page.texts("#skills tr").contains(&"house-rules|0|0|0|0|0|loaded by a hook".into())
        );
        assert_fits(page);
        assert_eq!(page.texts("#commits details a"), ["stray"]);

        page.click("#steps a", "migrate");
        assert_eq!(page.texts("#kept summary"), [format!("{STEP}|kept 15 of 24 (63%), 9 broken")]);
        let versions = page.texts("#versions tbody tr");
        let helped = format!("Kept: {STEP}|4 of 12 (33%)|11 of 12 (92%) better");
        assert!(versions.contains(&helped), "{versions:?}");
        assert_eq!(
            page.texts("#fires > .line"),
            ["Typed|6 of 25 (24%)", "Chosen by the model|19 of 25 (76%)"]
        );
        let reads = ["reference.md|read 12×", "scripts/check.py|ran 1×", "rollback.md|never read"];
        assert_eq!(page.texts("#reads .line"), reads);
        let missing = [
            "Compactions that lost it|1 of 2",
            "Compactions that cut it short|1 of 2",
            "Subagents that started without it|2 of 3",
        ];
        assert_eq!(page.texts("#missing .line"), missing);
        // The folder that belongs to it.
        assert_eq!(page.texts("#files .count"), ["24"]);
        assert!(page.texts("#files .path").iter().all(|path| path.starts_with("db/migrations/")));
        assert_fits(page);
        page.screenshot(&format!("report-{width}"));
        page.click("#kept details a", "");
        assert_eq!(page.texts(".about")[0].split(' ').next(), Some("mig-17"));
        assert!(page.texts(".flagged")[0].starts_with(&format!("broken step|migrate: {STEP}")));

        page.act("location.hash = 'skill=api-style'");
        assert_eq!(page.texts("#missing .line"), ["Edits of its paths made without it|2 of 5"]);
        page.act("location.hash = 'skill=house-rules'");
        assert_eq!(page.texts("#causes h2"), ["Loaded by a hook"]);
    }
}

fn markup_stays_text(page: &mut Browser) {
    const NAME: &str = "</script><img src=x>&a=#b";
    const PROMPT: &str = "<!--<script> then </script><script>document.title = 1</script>";
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("first");
    claude.prompt(PROMPT);
    claude.skill(NAME);
    claude.edit("<!--<script>\x1b.rs");
    let mut claude = sandbox.claude("constructor");
    for name in ["tdd", "constructor", "tdd"] {
        claude.types(name, "the parser");
    }
    page.open(&written(&sandbox, &[]), "");
    let skills = "#skills td:first-child";
    assert_eq!(page.texts(skills), ["tdd", NAME, "constructor"]);
    page.click("#skills th button", "Skill");
    assert_eq!(page.texts(skills), [NAME, "constructor", "tdd"]);
    page.click("#skills th button", "Skill");
    assert_eq!(page.texts(skills), ["tdd", "constructor", NAME]);
    page.click("#skills a", NAME);
    assert_eq!(page.texts(".title"), [NAME]);
    assert_eq!(page.texts("#sessions .id"), ["first"]);
    page.click("#sessions a", "first");
    assert_eq!(page.texts(".prompt .what, .event .path"), [PROMPT, r"<!--<script>\x1b.rs"]);
    page.act("location.hash = 'session=<img src=x>'");
    assert_eq!(page.texts(".title"), ["No session of this page matches “<img src=x>”"]);
    assert_eq!(page.eval("[document.title, document.images.length]"), json!(["Skill audit", 0]));
}

fn findings_and_the_timeline_are_as_the_commands_show_them(page: &mut Browser) {
    let sandbox = history();
    let (file, report) = (written(&sandbox, &[]), sandbox.json(&["report", WEB, "--json"]));
    assert_eq!([&report["counts"]["broken"], &report["counts"]["denied"]], [1, 1]);
    let steps = report["runs"][1]["steps"].as_array().unwrap().iter();
    let broken = steps.filter(|step| step["verdict"] == "broken");
    let mut broken =
        Vec::from_iter(broken.map(|it| format!("tdd: {}", it["name"].as_str().unwrap())));
    assert!(!broken.is_empty());
    broken.sort();
    for (width, theme) in [(PHONE, "#theme=dark"), (DESKTOP, "#theme=light")] {
        page.resize(width);
        page.open(&file, theme);
        assert_eq!(page.texts("main > :first-child > h2"), ["To act on"]);
        let mut shown = page.texts("#steps .what");
        shown.sort();
        assert_eq!(shown, broken);
        assert_eq!(page.texts("#rules summary"), ["needs migrate|once"]);
        assert_eq!(page.texts("#refusals .what"), ["needs git.push"]);
        assert_eq!(page.texts("#damaged li"), ["c0ffee42 has 1 line that cannot be read"]);
        assert_fits(page);
        assert_eq!(page.texts("#commits details li > :first-child"), ["1a2b3c4 Store rates"]);
        page.screenshot(&format!("findings-{width}"));

        page.click("#rules details a", "c0ffee42");
        assert_eq!(page.texts(".target"), ["broken rule|needs migrate"]);
        assert_eq!(page.texts(".notice"), ["Its log has 1 line that cannot be read."]);
        let timeline = page.texts(".prompt .what, .event");
        let expected = [
            "store the quokka rates",
            "created|db/rates.py +9 −0 · outside any skill",
            "broken rule|needs migrate",
            "denied|needs git.push",
            "commit|1a2b3c4 Store rates",
            "untested|no test has run since the code changed",
            "now add the tax to the cart, and round it in the way that the finance team asked for",
            "automatic|tdd",
            "subagent|Find the callers",
            "deleted|src/checkout/pricing/legacy_tax_calculation_rules.py by Bash Find the callers",
            "hand-off|ok $0.42 mock/coder",
            "edit|src/tax.py  hand-off",
            "test|pytest 4 passed",
            "commit|5e6f7a8 Add the tax",
            "test|pytest 1 failed",
            "broken step|tdd: tests pass at the end — ended with failing tests",
        ];
        assert_eq!(timeline, expected);
        assert_fits(page);
        page.screenshot(&format!("timeline-{width}"));
    }
}

/// The tiles, and the table of skills, equal those of `stats` and `skills` with these options.
#[track_caller]
fn assert_figures(page: &mut Browser, sandbox: &Sandbox, options: &[&str]) {
    let asked = |command| sandbox.json(&[&[command, "--json"], options].concat());
    let (stats, skills) = (asked("stats"), asked("skills"));
    let totals = ["invocations", "typed", "edits", "outside"].map(|key| &stats["totals"][key]);
    let tiles =
        Vec::from_iter([&stats["sessions"]].into_iter().chain(totals).map(Value::to_string));
    assert_eq!(page.texts(".tile b"), tiles, "{options:?}");
    let row = |skill: &Value| {
        let figures =
            ["total", "auto", "byUser", "edits", "files"].map(|key| skill[key].to_string());
        let last =
            skill["lastUsed"].as_str().map_or(String::new(), |at| at[..16].replace('T', " "));
        format!("{}|{}|{last}", skill["name"].as_str().unwrap(), figures.join("|"))
    };
    if !page.texts("#skills").is_empty() {
        let rows = Vec::from_iter(skills.as_array().unwrap().iter().map(row));
        assert_eq!(page.texts("#skills tbody tr"), rows, "{options:?}");
    }
}

fn the_figures_are_the_commands_under_each_filter(page: &mut Browser) {
    let sandbox = history();
    let whole = sandbox.home.join("whole/page.html");
    sandbox.write(&whole, sandbox.read(written(&sandbox, &[])));
    for filters in [
        "",
        "project=/gone/api",
        "project=/gone/api/docs",
        "host=codex",
        "host=opencode",
        "since=2026-04-11",
        "before=2026-04-10",
        "skill=review",
        "session=c0ffee42",
        "project=/gone/api&host=claude&since=2026-04-13&before=2026-04-19",
    ] {
        let options = filters.split_terminator('&').map(|filter| format!("--{filter}"));
        let options: Vec<String> = options.collect();
        let options = Vec::from_iter(options.iter().map(String::as_str));
        page.open(&whole, &format!("#{filters}"));
        assert_figures(page, &sandbox, &options);
        if page.is_chromium() {
            page.open(&written(&sandbox, &options), "");
            assert_figures(page, &sandbox, &options);
        }
    }
    page.open(&whole, "");
    assert_eq!(
        page.texts("#project option"),
        ["All projects", "/gone/api", "/gone/api/docs", "~/proj"]
    );
    page.enter("project", "/gone/api");
    assert_eq!(page.texts(".tile b")[0], "4");
    page.click("#chart-edits a[title^='2026-04-13']", "");
    assert_eq!(
        page.eval("['since', 'before'].map(id => document.getElementById(id).value)"),
        json!(["2026-04-13", "2026-04-13"])
    );
    page.enter("before", "2026-04-19");
    assert_eq!(page.texts("#sessions .id"), ["gone-two", "gone-one"]);
}

fn the_address_keeps_the_view_and_the_page_names_its_filters(page: &mut Browser) {
    let sandbox = history();
    let file = written(&sandbox, &[]);
    page.open(&file, "#theme=light");
    let ground = |page: &mut Browser| page.eval("getComputedStyle(document.body).backgroundColor");
    let light = ground(page);
    page.click("#theme", "");
    page.enter("before", "2026-04-10");
    page.enter("q", "QUOKKA");
    let address = page.eval("location.hash");
    let is_as_left = |page: &mut Browser| {
        assert_eq!(
            page.eval("['q', 'before'].map(id => document.getElementById(id).value)"),
            json!(["QUOKKA", "2026-04-10"])
        );
        assert_eq!(
            page.texts("#prompts tbody tr"),
            ["store the quokka rates|0|1|1|c0ffee42|2026-04-10 23:53"]
        );
        assert_eq!(page.texts("#files td:first-child"), ["db/rates.py"]);
        assert_ne!(ground(page), light);
    };
    page.open(&file, address.as_str().unwrap());
    is_as_left(page);
    // The session goes on after midnight, and is shown whole.
    page.click("#sessions a", "c0ffee42");
    assert_eq!(page.texts(".tile b"), ["1", "1", "0", "3", "1"]);
    page.back();
    is_as_left(page);
    page.enter("q", "B.MD");
    assert_eq!(page.texts("#files tbody tr"), ["b.md|/gone/api|1|0|1|gone-mai|2026-04-02 09:03"]);
    page.enter("q", "no such thing");
    assert_eq!(
        page.texts("#nothing"),
        ["Nothing matches “no such thing”, before 2026-04-10. Clear the filters"]
    );
    page.act("location.hash = 'session=gone-'");
    assert_eq!(page.texts(".title"), ["4 sessions of this page match “gone-”"]);

    let file = written(&sandbox, &["--project", "proj", "--since", "2026-04-11"]);
    assert!(!sandbox.read(&file).contains("quokka"));
    page.open(&file, "");
    let chosen = page.texts("#project :checked, #period :checked");
    assert_eq!(chosen, ["--project proj", "--since 2026-04-11"]);
    page.click("#sessions a", "c0ffee42");
    let part = "This is part of the session. The page was written with --project proj --since 2026-04-11, \
                which leaves out 8 events.";
    assert_eq!(page.texts(".notice")[0], part);
    page.open(&written(&sandbox, &["--skill", "absent"]), "");
    assert_eq!(page.texts("#nothing"), ["Nothing matches --skill absent."]);
}

fn a_teams_exports_are_one_page(page: &mut Browser) {
    let (ada, bob, lead) = (history(), Sandbox::new(), Sandbox::new());
    bob.write(".skill-audit.toml", "[[rule]]\npaths = 1\n");
    bob.claude("bobs").edit("db/rates.py");
    for (user, sandbox) in [("ada", &ada), ("bob", &bob)] {
        lead.write(user, sandbox.ok(&["export", "--format", "ndjson", "--user", user]));
    }
    drop((ada, bob));
    page.open(&written(&lead, &["--from", "ada", "bob", "ada"]), "");
    assert_eq!(page.texts(".tile b"), ["6", "5", "4", "12", "6"]);
    assert_eq!(page.texts("#rules summary"), ["needs migrate|once"]);
    assert!(matches!(&page.texts("#mistakes li")[..], [only] if only.contains("toml: line 2")));
    assert!(page.texts("#prompts tbody tr, #unused").is_empty());
    page.enter("project", "proj");
    assert!(page.texts("#files tbody tr")[0].starts_with("db/rates.py|proj|2|2|2|"));
    page.enter("user", "bob");
    assert_eq!(page.texts("#sessions .id"), ["bobs"]);
}

#[test]
fn a_long_history_draws_only_its_first_rows_and_follows_the_systems_theme() {
    let sandbox = Sandbox::new();
    let edit = |n| json!({"kind": "file", "tool": "Edit", "path": format!("f{n}.rs")});
    log(&sandbox, "long", "/gone", "2026-04-10T09:00:00Z", &Vec::from_iter((0..5000).map(edit)));
    let (mut page, file) = (Browser::chromium(), written(&sandbox, &[]));
    page.open(&file, "");
    assert_eq!(page.texts("#files .count, #files .more"), ["5,000", "Show more (4,992 left)"]);
    page.click("#files .more", "");
    assert_eq!(page.texts("#files tbody tr").len(), 108);
    page.enter("q", "f3333.");
    page.click("#files a", "long");
    assert_eq!(page.texts(".target .path"), ["f3333.rs"]);
    assert_eq!(page.texts(".event").len(), 400);
    let grounds = ["dark", "light"].map(|theme| {
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": theme}]});
        page.send("Emulation.setEmulatedMedia", media);
        page.eval("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(grounds[0], grounds[1]);
}
