//! The mistakes that a steps file can have.

use super::*;

#[test]
fn a_mistake_is_named_with_its_line_and_the_nearest_word() {
    for (step, problem) in [
        ("need = 'tset pass'", "line 3: need: \"tset\" is no event; did you mean \"test\"?"),
        (
            "need = ['lint', 'test passed']",
            "line 3: need: \"passed\" is no result; did you mean \"pass\"?",
        ),
        (
            "need = 'test'\nbefor = 'commit'",
            "line 4: \"befor\" is no key of a step; did you mean \"before\"?",
        ),
        (
            "never = 'edit sorce'",
            "line 3: never: \"sorce\" is no kind of file; did you mean \"source\"?",
        ),
        ("never = 'push'\nsince = 'commit'", "line 4: since does not go with never"),
        ("need = 'test'\nenforce = true", "line 4: only a project's"),
        ("need = 'test'\nskill = 'other'", "line 4: this file is for the skill mine"),
        ("need = 3", "line 3: need: write an event in quotes"),
        ("need = 'edit {a'", "line 3: need: error parsing glob"),
        ("when = 'commit'", "line 1: a step needs either need or never"),
    ] {
        let found = file::parse(&format!("[[step]]\nname = 'a'\n{step}"), "mine").unwrap_err();
        assert!(found.starts_with(problem), "{found}");
    }
}
