//! The dashboard in a browser.

use std::fmt::Write;

use jiff::Timestamp;
use serde_json::json;

use super::browser::Browser;
use crate::support::Sandbox;

fn open(sandbox: &Sandbox) -> Browser {
    sandbox.ok(&["dashboard", "--no-open", "-o", "page.html"]);
    Browser::open(sandbox, &sandbox.project.join("page.html"))
}

#[test]
fn it_filters_sorts_and_drills_down_with_markup_as_text_and_no_request() {
    const NAME: &str = "</script><img src=x>&a=#b";
    const PROMPT: &str = "<!--<script> then </script><script>document.title = 1</script>";
    let sandbox = Sandbox::new();
    let mut claude = sandbox.claude("first");
    claude.edit("early.rs");
    claude.prompt(PROMPT);
    claude.skill(NAME);
    claude.edit("<!--<script>.rs");
    let mut claude = sandbox.claude("second");
    for name in ["tdd", "constructor", "tdd"] {
        claude.types(name, "the parser");
    }
    let mut page = open(&sandbox);
    let skills = "#skills td:first-child";
    assert_eq!(page.texts(".tile b"), json!(["4", "25%", "2", "2", "2", "50%"]));
    assert_eq!(page.texts(skills)[0], "tdd");
    page.click("#skills th button", "Skill");
    assert_eq!(page.texts(skills), json!([NAME, "constructor", "tdd"]));
    page.click("#skills th button", "Skill");
    assert_eq!(page.texts(skills), json!(["tdd", "constructor", NAME]));

    page.enter("search", "PARSER");
    assert_eq!(page.texts(skills), json!(["tdd", "constructor"]));
    assert_eq!(page.texts("#sessions td:first-child"), json!(["second"]));
    page.enter("search", "no such thing");
    assert_eq!(page.texts("#main"), json!(["Nothing matches."]));
    page.enter("search", "");

    page.click("#skills a", NAME);
    assert_eq!(page.sees("nav b"), json!([NAME]));
    assert_eq!(page.texts("#sessions td:first-child"), json!(["first"]));
    page.click("#sessions a", "first");
    assert_eq!(
        page.sees("#timeline td:nth-child(4)"),
        json!(["early.rs", PROMPT, "<!--<script>.rs"])
    );
    assert_eq!(page.texts("#timeline td:nth-child(3)"), json!(["outside", "auto", "edit"]));
    page.screenshot("markup");
    page.eval("history.back()");
    page.sees("#sessions");

    assert_eq!(page.eval("[document.title, document.images.length]"), json!(["Skill audit", 0]));
    let requests = page.heard("Network.requestWillBeSent");
    let urls: Vec<&str> =
        requests.iter().filter_map(|sent| sent["request"]["url"].as_str()).collect();
    assert!(matches!(urls[..], [only] if only.ends_with("/page.html")), "{urls:?}");
    let errors = [page.heard("Runtime.exceptionThrown"), page.heard("Log.entryAdded")].concat();
    assert!(errors.is_empty(), "{errors:?}");
}

#[test]
fn with_100_000_events_it_draws_only_what_is_in_sight_in_light_and_dark() {
    const SKILLS: [&str; 7] =
        ["pack:tdd", "commit", "pack:brainstorming", "review", "debug", "docs", "release"];
    let sandbox = Sandbox::new();
    for session in 0..1000_usize {
        let (mut log, host) =
            (String::new(), ["claude", "claude", "codex", "opencode"][session % 4]);
        let cwd = format!("/work/{}", ["web", "api", "tools"][session % 3]);
        for n in 0..100 {
            let second = 1_770_000_000 + (session * session % 997) * 5000 + n * 40;
            let ts = Timestamp::from_second(second as i64).unwrap();
            let mut event = json!({"ts": ts, "cwd": cwd, "host": host});
            let own = if n % 10 == session % 10 {
                let (name, source) =
                    (SKILLS[(n + session) % 7 * (n % 9) / 8], ["tool", "tool", "prompt"][n % 3]);
                json!({"kind": "skill", "name": name, "source": source, "trigger": format!("Fix the failing test number {session}-{n}")})
            } else {
                json!({"kind": "file", "tool": "Edit", "path": format!("{cwd}/src/f{}.rs", n * 7 % 50), "added": n % 17, "removed": n % 5})
            };
            event.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
            writeln!(log, "{event}").unwrap();
        }
        sandbox.write(sandbox.log(&format!("{:08x}", session * 2_654_435)), log);
    }
    let mut page = open(&sandbox);
    assert_eq!(page.texts(".tile b")[3], "90,000");
    assert!(page.eval("document.querySelectorAll('*').length").as_u64().unwrap() < 2000);
    let mut grounds = Vec::new();
    for theme in ["dark", "light"] {
        page.send(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": theme}]}),
        );
        grounds.push(page.eval("getComputedStyle(document.body).backgroundColor"));
        page.screenshot(theme);
    }
    assert_ne!(grounds[0], grounds[1]);
    page.click("#theme", "");
    assert_eq!(page.eval("getComputedStyle(document.body).backgroundColor"), grounds[0]);
    page.enter("host", "codex");
    assert_eq!(page.texts(".tile b")[2], "250");
    page.click("#sessions .more", "Show more");
    assert_eq!(page.texts("#sessions tbody tr").as_array().unwrap().len(), 210);
    page.click("#sessions a", "");
    assert_eq!(page.sees("#timeline tbody tr").as_array().unwrap().len(), 100);
    page.screenshot("timeline");
}
