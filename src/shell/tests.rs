//! How texts are taken apart, and that none can crash or stall the parser.

use proptest::prelude::*;

use super::*;

fn is_read_only(text: &str) -> bool {
    parse(text).is_ok_and(|script| {
        let doubts = script.doubts();
        script.commands.iter().all(|each| each.outputs.is_empty() && each.only_reads(doubts))
    })
}

/// Each command as `dir: words >outputs`.
fn outline(text: &str) -> Vec<String> {
    let line = |command: &Command| {
        let dir = command.dir.as_ref().map_or("?".into(), |dir| dir.display().to_string());
        let outputs = command.outputs.iter().map(|file| format!(">{file}"));
        let words: Vec<_> = command.words.iter().map(Word::to_string).chain(outputs).collect();
        format!("{dir}: {}", words.join(" "))
    };
    parse(text)
        .unwrap_or_else(|error| panic!("{text}: {error}"))
        .commands
        .iter()
        .map(line)
        .collect()
}

#[test]
fn wrappers_substitutions_and_directories_are_followed() {
    for (text, commands) in [
        ("sudo -u x env A=1 timeout 5 ls -l", &[": ls -l"][..]),
        ("bash -lc 'cd a && ls' > out; pwd", &[": >out", ": cd a", "a: ls", ": pwd"]),
        ("echo \"$(rm x)\" `id`", &[": rm x", ": id", ": echo $… $…"]),
        ("cd a || exit; ls", &[": cd a", "?: exit", "a: ls"]),
        ("true && cd a; ls", &[": true", ": cd a", "?: ls"]),
        ("F='a b'; cat $F \"$F\" ~/x $HOME/y", &[": cat a b a b ~/x ~/y"]),
        ("F=a; true && F=b; cat $F", &[": true", ": cat $…"]),
        ("touch {a,b}.rs", &[": touch a.rs b.rs"]),
        ("ls | xargs -n1 rm", &[": ls", ": rm $…"]),
        ("( ( rm x ) )", &[": rm x"]),
        ("((rm x) )", &[": rm x"]),
        ("!(rm x)", &[": rm x"]),
        ("cat <<E > \"${D}/f\" $(rm x)\nrm y\nE", &[": rm x", ": cat $… >$…/f"]),
        ("echo \"$(cat <<'E'\n1) it's \"odd `rm x`\nE\n)\"", &[": cat", ": echo $…"]),
        ("cat <<E\n$(rm x)\nE", &[": rm x", ": cat"]),
        ("sh <<'E'\nrm x\nE", &[": rm x"]),
        ("curl x | sh", &[": curl x", ": $…"]),
    ] {
        assert_eq!(outline(text), commands, "{text}");
    }
}

#[test]
fn reading_is_told_from_writing() {
    for text in [
        "",
        "cat <<'' \\",
        "cat <<-E | wc -l # é\n\t$HOME\n\tE\n  ls \\\n  $x",
        "git log --oneline | head -5",
        "cd src && rg -n 'a|b' 2>/dev/null",
        "sed -n '1,20p;/w x/p' a.rs",
        "awk '$3 > 1 {print $1}' f | sort -u",
        "for f in *.rs; do wc -l \"$f\"; done",
        "find . -name '*.rs' -exec grep -l x {} +",
    ] {
        assert!(is_read_only(text), "{text}");
    }
    for text in [
        "echo x > f",
        "sed -ni p f",
        "sed 's/a/b/w out' f",
        "awk '{print > \"f\"}'",
        "sort -uo f f",
        "X=-delete; find . $X",
        "find . $(echo -delete)",
        "git branch -D main",
        "./ls",
        "echo $(rm x <<E $(ls)\nE\n)",
        "echo 'unclosed",
        "$(<<  $(()])E",
        "<<$[ ]}$((  ",
    ] {
        assert!(!is_read_only(text), "{text}");
    }
}

#[test]
fn huge_and_deep_texts_are_refused() {
    assert_eq!(parse(&"a ".repeat(1 << 19)).err(), Some(Unreadable::TooLong));
    for (open, close) in [
        ("$(", ")"),
        ("( ", " )"),
        ("$( ')' ", ")"),
        ("${a:-'}'", "}"),
        ("{ echo }; ", "; }"),
        ("if ", "; then :; fi"),
        ("eval ", ""),
        ("env ", ""),
    ] {
        let text = format!("{}a{}", open.repeat(10_000), close.repeat(10_000));
        assert_eq!(parse(&text).err(), Some(Unreadable::TooIntricate), "{open}");
    }
}

proptest! {
    #![proptest_config(crate::timeline::tests::seeded())]

    #[test]
    fn no_text_panics(parts in prop::collection::vec(prop::sample::select(&PARTS[..]), 0..14)) {
        is_read_only(&parts.concat());
    }
}

const PARTS: [&str; 48] = [
    " ",
    " ",
    "\n",
    ";",
    "&&",
    "|",
    "(",
    ")",
    "{",
    "}",
    "$(",
    "${",
    "$((",
    "`",
    "'",
    "\"",
    "\\",
    "<<",
    "<<-",
    "E",
    "''",
    ">",
    "<(",
    "é",
    "\0",
    "~",
    "a=",
    "$a",
    "[[",
    "]]",
    "[",
    "]",
    ",",
    "#",
    "$'",
    "-",
    "-c ",
    "eval ",
    "bash ",
    "env ",
    "git ",
    "sed ",
    "awk ",
    "xargs ",
    "find -exec ",
    "cd ",
    "s/",
    "..",
];
