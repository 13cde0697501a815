//! `handoff report`, over lines that several tools wrote.

use super::*;

fn with_ledger(more: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let others = std::fs::read_to_string(format!("{FIXTURES}/delegate-runs.jsonl")).unwrap();
    sandbox.write(LEDGER, others + more);
    sandbox
}

#[test]
fn the_report_counts_a_syntax_error_as_a_failure_and_names_its_price() {
    let sandbox = with_ledger("");
    let expected = std::fs::read_to_string(format!("{FIXTURES}/report.txt")).unwrap();
    let said =
        sandbox.ok(&["handoff", "report"]) + "\n" + &sandbox.ok(&["handoff", "report", "--fails"]);
    assert_eq!(said, expected);
}

#[test]
fn only_runs_that_succeeded_save_anything_at_the_price_given() {
    let sandbox = with_ledger("");
    let report = sandbox.json(&["handoff", "report", "--json", "--price", "10,20"]);
    // Two runs: 3600 in, 900 out, 150 reasoning, 750 read from the cache and 150 written to it.
    assert_eq!(
        report["overview"]["saved_usd"],
        (36_000 + 18_000 + 3000 + 750 + 1875 - 3750) as f64 / 1e6
    );
    assert_eq!(report["by_model"][1]["name"], "google/gemini-2.5-flash");
    assert_eq!(report["by_model"][1]["saved_usd"], 0.0);
}

#[test]
fn any_key_may_be_missing_null_or_of_another_type() {
    let sandbox = with_ledger(concat!(
        "\r\n{}\r\n7\n{\"torn\n",
        r#"{"ts": null, "model": null, "project": "", "workdir": "/a/web/", "cost_usd": null, "exit_code": "0", "tokens_in": 5.0}"#,
        "\n",
        r#"{"ts": "2027-01-02T08:41:26.123456", "delegate": "claude-manual", "project": "web", "cost_usd": 0.5, "cost_estimated": true}"#,
    ));
    sandbox.write(LEDGER, format!("\u{feff}{}", sandbox.read(LEDGER)));
    let all = sandbox.json(&["handoff", "report", "--json"]);
    assert_eq!((&all["overview"]["runs"], &all["damaged_lines"]), (&json!(7), &json!(2)));
    let web = &sandbox.json(&["handoff", "report", "--json", "--project", "web"])["overview"];
    assert_eq!(
        (&web["runs"], &web["ok"], &web["saved_usd"]),
        (&json!(1), &json!(1), &json!(-0.499985))
    );
    assert!(
        sandbox.ok(&["handoff", "report"]).contains("after $0.50 of work that Claude did itself")
    );
}

#[test]
fn the_log_reads_the_same_however_it_was_saved() {
    let sandbox = with_ledger("");
    let (clean, expected) = (sandbox.read(LEDGER), sandbox.ok(&["handoff", "report"]));
    let runs: Vec<Value> = clean.lines().filter_map(|line| line.parse().ok()).collect();
    let (pretty, array) = (runs.iter().map(|run| format!("{run:#}\n")).collect(), json!(runs));
    for saved in [clean.replace('\n', "\r"), pretty, format!("{array}"), format!("{array:#}")] {
        sandbox.write(LEDGER, &saved);
        assert_eq!(sandbox.ok(&["handoff", "report"]), expected, "{saved}");
    }
}

#[test]
fn since_counts_days_back_and_a_run_follows_a_torn_line() {
    let sandbox = project("stop");
    assert!(sandbox.ok(&["handoff", "report"]).starts_with("No hand-offs in "));
    let earlier = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(36);
    sandbox.write(LEDGER, format!("{}\n{{\"torn", json!({"ts": earlier})));
    sandbox.ok(&["handoff", "run", "task"]);
    let runs = |days| {
        sandbox.json(&["handoff", "report", "--json", "--since", days])["overview"]["runs"].clone()
    };
    assert_eq!([runs("1"), runs("2"), runs("1w")], [1, 2, 2]);
}
