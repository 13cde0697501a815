//! What an edit changed, from its call's result or else from its input.

use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use crate::action::FileEdit;
use crate::commands::adds_inline_test;
use crate::event::Change;
use crate::fingerprint::Lines;
use crate::handwritten::read_typed;
use crate::hosts::shared::json::or_default;
use crate::hosts::shared::patch;
use crate::text::Text;

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Input<'a> {
    content: Option<Text<'a>>,
    old_string: Text<'a>,
    new_string: Text<'a>,
    replace_all: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
pub struct Hunk<'a> {
    new_start: u32,
    /// Of most only the first character matters, so they stay undecoded.
    lines: Vec<&'a RawValue>,
}

/// For an edit that has yet to be made.
pub fn will_add_test(file: &Path, input: &RawValue) -> bool {
    let input: Input = or_default(Some(input));
    let new = input.content.as_ref().unwrap_or(&input.new_string);
    adds_inline_test(new.lines()) && {
        let on_disk = input.content.as_ref().and_then(|_| read_typed(file).ok().flatten());
        let old = on_disk.as_deref().unwrap_or(&input.old_string);
        patch::adds_test(old.lines(), new.lines())
    }
}

/// A file that is new, with this content.
pub fn measure_new(edit: &mut FileEdit, content: Option<&RawValue>) {
    let content = content.and_then(|raw| serde_json::from_str::<Text>(raw.get()).ok());
    let new = content.as_deref().map_or(patch::created(None), patch::created_with);
    *edit = FileEdit { path: std::mem::take(&mut edit.path), ..new };
}

pub fn measure_patch(edit: &mut FileEdit, hunks: &[Hunk<'_>]) {
    let Some(first) = hunks.first() else { return };
    let starts = |line: &RawValue, sign: u8| line.get().as_bytes().get(1) == Some(&sign);
    let lines =
        |sign| hunks.iter().flat_map(|hunk| &hunk.lines).filter(move |line| starts(line, sign));
    let context = first.lines.iter().take_while(|line| starts(line, b' ')).count() as u32;
    edit.change = Some(Change::Modify);
    (edit.added, edit.removed) =
        (Some(lines(b'+').count() as u32), Some(lines(b'-').count() as u32));
    edit.line = Some(first.new_start.saturating_add(context).max(1));
    for line in lines(b'+').chain(lines(b'-')) {
        edit.lines.take_diff_line(&serde_json::from_str::<Text>(line.get()).unwrap_or_default());
    }
    edit.adds_test = patch::adds_test(edit.lines.removed.lines(), edit.lines.added.lines());
}

/// For a call whose result has no details, as in a subagent's transcript.
pub fn measure_input(edit: &mut FileEdit, input: &RawValue, created: bool) {
    #[derive(Default, Deserialize)]
    struct Content<'a> {
        #[serde(borrow)]
        content: Option<&'a RawValue>,
    }
    if created {
        let content = or_default::<Content>(Some(input)).content;
        if content.is_some() {
            measure_new(edit, content);
        }
        return;
    }
    let input: Input = or_default(Some(input));
    let changes = changed_lines(&input.old_string, &input.new_string);
    let lines = |wanted| changes.iter().filter(move |(sign, _)| *sign == wanted).map(|it| it.1);
    edit.adds_test = patch::adds_test(lines('-'), lines('+'));
    // The first and last line of the text may be only a part of a line in the file.
    let whole = |sign, text: &str| -> String {
        let ends =
            [text.split('\n').next(), text.rsplit('\n').next()].map(|end| end.map(str::trim));
        lines(sign)
            .filter(|line| !ends.contains(&Some(line.trim())))
            .flat_map(|line| [line, "\n"])
            .collect()
    };
    edit.lines =
        Lines { added: whole('+', &input.new_string), removed: whole('-', &input.old_string) };
    if !changes.is_empty() && input.replace_all != Some(true) {
        (edit.added, edit.removed) =
            (Some(lines('+').count() as u32), Some(lines('-').count() as u32));
    }
}

/// The lines of a diff between two texts, each with its sign.
pub fn changed_lines<'t>(old: &'t str, new: &'t str) -> Vec<(char, &'t str)> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    let operations = capture_diff_slices(Algorithm::Myers, &old, &new);
    let changes = operations.iter().flat_map(|operation| operation.iter_changes(&old, &new));
    let sign = |tag| match tag {
        ChangeTag::Equal => ' ',
        ChangeTag::Delete => '-',
        ChangeTag::Insert => '+',
    };
    changes.map(|change| (sign(change.tag()), change.value())).collect()
}
