//! Scopes and times as people type them, and which scope covers which.

use anyhow::Result;

use crate::error::hinted;
use crate::event::Millis;
use crate::project::Project;

pub const EDIT: &str = "code.edit";
pub const TEST: &str = "test.run";
pub const COMMIT: &str = "git.commit";
pub const PUSH: &str = "git.push";
/// Needed besides the push scope, by a push that may remove commits from the remote.
pub const FORCE: &str = "git.force";
pub const PUBLISH: &str = "publish";
pub const PUBLISHING: [&str; 6] = [
    "publish.merge",
    "publish.release",
    "publish.package",
    "publish.deploy",
    "publish.push",
    "publish.api",
];
pub const TOOL: &str = "tool";
/// The scopes, as hints list them.
pub const SYNOPSIS: &str = "code.read, code.edit, test.run, git.commit[.REPO], \
    git.push[.REPO[.BRANCH]], git.force, publish[.merge|release|package|deploy|push|api], tool[.NAME]";

pub const DEFAULT_TTL: Millis = 4 * 3_600_000;
const LONGEST_TTL: f64 = 3650.0 * 86_400.0;

/// Each preset, and what it allows.
pub const PRESETS: [(&str, &str); 3] = [
    ("dev", "edit, test, commit and push"),
    ("readonly", "read and test"),
    ("repo", "edit, test, commit, and push the current branch only"),
];

/// Whether `held` covers `wanted`. What follows `git.push.{repo}.` is one whole branch name.
pub fn covers(held: &str, wanted: &str, repo: &str) -> bool {
    let Some(below) = wanted.strip_prefix(held) else { return false };
    if below.is_empty() {
        return true;
    }
    let in_repo = [PUSH, COMMIT].iter().find_map(|kind| held.strip_prefix(kind)?.strip_prefix('.'));
    let whole = |name: &str| {
        // The current repository's name may hold dots. Any other name is taken to end at a dot.
        let here = wanted[held.len() - name.len()..].strip_prefix(repo);
        let here = here.is_some_and(|branch| branch.is_empty() || branch.starts_with('.'));
        if here { name == repo } else { !name.contains('.') }
    };
    below.starts_with('.') && in_repo.is_none_or(whole)
}

/// The name of a project's repository in scopes.
pub fn repo_name(project: &Project) -> String {
    project.repo().file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Scopes and presets, separated by commas, as a sorted list of scopes.
pub fn parse(text: &str, project: &Project) -> Result<Vec<String>> {
    let mut scopes = Vec::new();
    for word in text.split(',').map(str::trim).filter(|word| !word.is_empty()) {
        match word.to_ascii_lowercase().as_str() {
            "dev" => scopes.extend([EDIT, TEST, COMMIT, PUSH].map(String::from)),
            "readonly" | "read-only" => scopes.extend(["code.read", TEST].map(String::from)),
            "repo" => {
                let branch = project.branch().ok_or_else(|| {
                    hinted(
                        "the preset repo needs a current branch, and there is none here",
                        "check out a branch, or list the scopes",
                    )
                })?;
                let repo = repo_name(project);
                let own = [format!("{COMMIT}.{repo}"), format!("{PUSH}.{repo}.{branch}")];
                scopes.extend([EDIT, TEST].map(String::from).into_iter().chain(own));
            }
            _ => scopes.push(checked(word, &repo_name(project))?),
        }
    }
    if scopes.is_empty() {
        return Err(hinted("no scope is given", "to allow only reading, grant code.read"));
    }
    scopes.sort();
    scopes.dedup();
    Ok(scopes)
}

/// Accepts any dotted name, such as `deploy.prod`, because other tools use our tokens too. A
/// misspelling of one of our own scopes, such as `code.edits`, is an error.
fn checked(scope: &str, repo: &str) -> Result<String> {
    let lower = scope.to_ascii_lowercase();
    let family = [EDIT, "code.read", TEST, COMMIT, PUSH, FORCE, TOOL]
        .into_iter()
        .chain(PUBLISHING)
        .chain([PUBLISH, "code", "test", "git"])
        .find(|family| covers(family, &lower, ""));
    let misspelt = match family {
        Some(family @ (FORCE | PUBLISH | "code" | "test" | "git")) => family != lower,
        Some(_) => false,
        None => !scope.contains('.'),
    };
    // Only a repository's folder may have a space in its name.
    let malformed = scope.replace(repo, "").contains(|c: char| c.is_whitespace() || c == '*');
    if misspelt || malformed || scope.ends_with('.') || scope.contains(char::is_control) {
        return Err(hinted(
            format!("{scope:?} is not a scope or a preset"),
            format!("join with commas any of {SYNOPSIS}, dev, readonly and repo"),
        ));
    }
    let family = family.unwrap_or_default();
    Ok(format!("{family}{}", &scope[family.len()..]))
}

/// A length of time such as `4h`, `1.5d`, `1h30m`, or bare seconds.
pub fn parse_ttl(text: &str) -> Result<Millis> {
    let lower = text.trim().to_ascii_lowercase();
    let unit = |(unit, seconds): (&str, f64)| {
        Some(lower.strip_suffix(unit)?.trim_end().parse::<f64>().ok()? * seconds)
    };
    let units = [("", 1.0), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0)];
    let spelled = || Some(lower.parse::<jiff::SignedDuration>().ok()?.as_secs_f64());
    let seconds = units.into_iter().find_map(unit).or_else(spelled);
    let seconds = seconds.filter(|seconds| (0.001..=LONGEST_TTL).contains(seconds));
    seconds.map(|seconds| (seconds * 1000.0).round() as Millis).ok_or_else(|| {
        hinted(
            format!("{text:?} is not a time above zero and within ten years"),
            "write it as 90s, 30m, 4h or 2d",
        )
    })
}

/// A length of time in one unit, with a decimal where it needs one: `42s`, `23m`, `1.7h`.
pub fn show_ttl(length: Millis) -> String {
    let seconds = length as f64 / 1000.0;
    let (amount, unit) = match seconds {
        ..60.0 => (seconds.round(), 's'),
        ..3570.0 => ((seconds / 60.0).round(), 'm'),
        ..172_800.0 => (seconds / 3600.0, 'h'),
        _ => (seconds / 86_400.0, 'd'),
    };
    format!("{}{unit}", (amount * 10.0).round() / 10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_covers_those_below_it_but_no_longer_branch_or_repository() {
        for (held, wanted, repo, covered) in [
            ("git", "git.push.proj.main", "proj", true),
            ("git.push", "git.push.proj.v1.2", "proj", true),
            ("git.push.proj", "git.push.proj.v1.2", "proj", true),
            ("git.push.proj.v1", "git.push.proj.v1.2", "proj", false),
            ("git.push.proj.v1", "git.push.proj.v1.2", "other", false),
            ("git.push.proj.feature", "git.push.proj.feature-x", "proj", false),
            ("git.push.my.app", "git.push.my.app.main", "my.app", true),
            ("git.push.my", "git.push.my.app.main", "my.app", false),
            ("git.commit.my", "git.commit.my.app", "my.app", false),
            ("code.edit", "code.editor", "", false),
            ("tool", "tool.mcp__db__query", "", true),
        ] {
            assert_eq!(covers(held, wanted, repo), covered, "{held} {wanted}");
        }
    }

    #[test]
    fn typed_scopes_and_times_are_tidied_or_refused() {
        let project = Project::unmanaged("/my proj".as_ref());
        let scopes = parse(" Test.Run, readonly,,Git.Push.my proj.Main,deploy.prod", &project);
        let tidy = ["code.read", "deploy.prod", "git.push.my proj.Main", "test.run"];
        assert_eq!(scopes.unwrap(), tidy);
        for misspelt in [
            "",
            "code.edits",
            "edit",
            "git.push.*",
            "code.edit test.run",
            "repo",
            "publish.pkg",
            "git.force.proj",
        ] {
            assert!(parse(misspelt, &project).is_err(), "{misspelt}");
        }
        for (text, shown) in [("4H", "4h"), ("90", "2m"), ("1.5 d", "36h"), ("1h30m", "1.5h")] {
            assert_eq!(show_ttl(parse_ttl(text).unwrap()), shown);
        }
        for misspelt in ["0", "-1h", "nan", "inf", "soon", "1e30d", ""] {
            assert!(parse_ttl(misspelt).is_err(), "{misspelt}");
        }
    }
}
