//! Hides the user part of an address: `scheme://user:password@host`, with or without its scheme.

use std::ops::Range;

use super::plain::is_plain;
use super::words::{is_name, is_unspaced, listed, range_of, runs, span};

pub fn find(text: &str) -> Vec<Range<usize>> {
    if !text.contains('@') && !text.contains("://") {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (_, word) in runs(text, |c| !c.is_whitespace() && !is_unspaced(c) && c != '"' && c != '`') {
        let mut addresses = word.split("://");
        let first = addresses.next().and_then(without_scheme);
        let users = first.into_iter().chain(addresses.filter_map(user_part));
        found.extend(users.map(|user| range_of(user, text)));
    }
    found
}

/// A password may hold `/`, `?`, `#` and `@` unescaped, so a URL parser would end it too early.
fn user_part(address: &str) -> Option<&str> {
    let authority = &address[..span(address, |c| !"/?#".contains(c))];
    let up_to_host = address.rsplit_once('@').map(|(user, _)| user);
    let first = authority.split('@').next().unwrap_or(authority);
    let Some((name, rest)) = first.split_once(':').filter(|_| !first.starts_with('[')) else {
        // A name alone, as in `ssh://git@host`, or a token in its place.
        let (user, _) = authority.rsplit_once('@')?;
        return (user.contains(':') || user.len() > 16 || !is_plain(user)).then_some(user);
    };
    let port = rest.split([',', ';', ')', '\'', '>', '.', '\\']).next().unwrap_or(rest);
    let is_port = port.len() <= 5 && port.bytes().all(|byte| byte.is_ascii_digit())
        || port.starts_with(['$', '{', '<', '%'])
        || listed("port", port);
    match up_to_host {
        // `https://example.com:8080/@scope/name`
        Some(_) if is_port && first == authority && (name.contains('.') || name == "localhost") => {
            None
        }
        Some(user) => Some(user),
        // The text was cut before the `@`.
        None => (!is_port && !is_plain(&address[name.len() + 1..])).then_some(address),
    }
}

/// `user:password@host`, as in Go's database drivers, `scp` and proxy settings.
fn without_scheme(word: &str) -> Option<&str> {
    let (user, host) = word.rsplit_once('@')?;
    let (name, password) = user.split_once(':')?;
    let name = name.rsplit(['=', '\'', '(']).next().unwrap_or(name);
    let host = host.split([':', '/', '(', '\'', ',']).next().unwrap_or(host);
    let is_lower_case = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| (is_name(c) || c == '.') && !c.is_uppercase())
    };
    // `mailto:me@host`, `npm:name@1.2` and `image:tag@sha256:…` have the same form.
    let is_other = listed("mailto email from to cc npm jsr github uses", name) || host == "sha256";
    (is_lower_case(name) && is_lower_case(host) && !is_other).then_some(password)
}
