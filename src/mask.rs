//! Hides credentials in text that is about to be stored.

/// How the tokens of well-known services start.
const TOKEN_PREFIXES: [&str; 24] = [
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "npm_",
    "pypi-",
    "hf_",
    "eyJ",
    "dop_v1_",
];

/// How the names of settings that hold credentials end, in lower case.
const SECRET_NAMES: [&str; 13] = [
    "password",
    "passwd",
    "passphrase",
    "_pass",
    "_pwd",
    "secret",
    "token",
    "_key",
    "-key",
    "apikey",
    "credentials",
    "authorization",
    "cookie",
];

/// The first `limit` characters of `text`, with each credential replaced by `***`.
///
/// A credential is recognised whole, so one that the cut runs through is hidden too.
pub fn masked(text: &str, limit: usize) -> String {
    let (mut shown, mut rest, mut count) = (String::new(), text, 0);
    while !rest.is_empty() && count < limit {
        let (keep, hide) = next_piece(rest);
        let stars = if hide > 0 { "***" } else { "" };
        shown.extend([&rest[..keep], stars]);
        count += rest[..keep].chars().count() + stars.len();
        rest = &rest[keep + hide..];
    }
    if count > limit { shown.chars().take(limit).collect() } else { shown }
}

/// How many bytes at the start of `text` stay, and how many after those are a credential.
fn next_piece(text: &str) -> (usize, usize) {
    if let Some(address) = text.strip_prefix("://") {
        let authority = &address[..span(address, |c| c != '/' && !c.is_whitespace())];
        return (3, authority.rfind('@').unwrap_or(0));
    }
    if text.starts_with("-----BEGIN") && text.lines().next().is_some_and(|l| l.contains("PRIVATE"))
    {
        return (0, text.find("-----END").unwrap_or(text.len()));
    }
    let (word, after) = text.split_at(span(text, is_word));
    if word.is_empty() {
        return (text.ceil_char_boundary(1), 0);
    }
    if is_token(word) {
        return (0, span(text, |c| is_word(c) || c == '.'));
    }
    if let Some(length) = random_run(text) {
        return (0, length);
    }
    match value_of(word, after) {
        Some((skip, hide)) => (word.len() + skip, hide),
        None => (word.len(), 0),
    }
}

fn is_token(word: &str) -> bool {
    word.len() >= 16
        && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && !word.starts_with("npm_config")
}

/// The length of the key that `text` starts with, if it is one by its looks alone: hexadecimal but
/// no commit's id, or base64 that changes between capitals, small letters and digits as no name does.
fn random_run(text: &str) -> Option<usize> {
    let is_base64 = |c: char| is_word(c) || c == '+' || c == '/';
    // Each folder of a path starts a word, so looking to the end would take quadratic time.
    let run = &text[..text.bytes().take(200).take_while(|&byte| is_base64(byte.into())).count()];
    if run.len() < 24 {
        return None;
    }
    let hex = span(run, |c| c.is_ascii_hexdigit());
    if hex >= 32 && hex != 40 && !run[hex..].starts_with(is_word) {
        return Some(span(text, |c| c.is_ascii_hexdigit()));
    }
    let bytes = run.as_bytes();
    let classes = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    let changes = bytes.array_windows().filter(|[a, b]| {
        (a.is_ascii_lowercase() && b.is_ascii_uppercase())
            || (a.is_ascii_alphabetic() && b.is_ascii_digit())
            || (a.is_ascii_digit() && b.is_ascii_alphabetic())
    });
    let syllables = bytes.split(|byte| !byte.is_ascii_lowercase()).map(<[u8]>::len);
    let is_random = classes.iter().all(|class| bytes.iter().any(class))
        && changes.count() * 4 >= run.len()
        && syllables.filter(|&length| length >= 3).sum::<usize>() * 2 < run.len();
    is_random.then(|| span(text, is_base64))
}

/// Where the credential that `name` introduces starts in `after`, and its length.
fn value_of(name: &str, after: &str) -> Option<(usize, usize)> {
    let is = |word: &&str| name.eq_ignore_ascii_case(word);
    let ends = |end: &&str| {
        let mut pairs = name.bytes().rev().zip(end.bytes().rev());
        name.len() >= end.len() && pairs.all(|(a, b)| a.to_ascii_lowercase() == b)
    };
    let (scheme, login) = (["bearer", "basic"].iter().any(is), ["-u", "--user"].iter().any(is));
    if !(scheme || login || SECRET_NAMES.iter().any(ends)) {
        return None;
    }
    let name = name.to_ascii_lowercase();
    let blank = [' ', '\t'];
    let rest = after.strip_prefix(['"', '\'']).unwrap_or(after).trim_start_matches(blank);
    let separator = ["=", ":", "is "].into_iter().find(|s| rest.starts_with(s)).unwrap_or("");
    let mut value = rest[separator.len()..].trim_start_matches(blank);
    let quote = value.chars().next().filter(|c| matches!(c, '"' | '\''));
    value = &value[quote.map_or(0, char::len_utf8)..];
    let length = match quote {
        Some(quote) => span(value, |c| c != quote),
        None if name == "cookie" => span(value, |c| !"\"'\n".contains(c)),
        None => span(value, |c| !c.is_whitespace() && !"\"'&;".contains(c)),
    };
    let found = &value[..length];
    if ["bearer", "basic", "token"].iter().any(|scheme| found.eq_ignore_ascii_case(scheme)) {
        return None; // The credential follows, and that word introduces it.
    }
    // In prose ("the token expires") only a value that is no ordinary word is a credential.
    let odd = length >= 6 && (length >= 20 || found.chars().any(|c| c.is_ascii_digit()))
        || (scheme && found.chars().skip(1).any(|c| c.is_ascii_uppercase()));
    let is_credential = if login {
        found.contains(':')
    } else {
        separator == "="
            || name.starts_with("--")
            || (separator == ":" && (quote.is_some() || name.contains("pass")))
            || (odd && after.len() > value.len() && !found.starts_with(['.', '/']))
    };
    is_credential.then_some((after.len() - value.len(), length))
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn span(text: &str, within: impl Fn(char) -> bool) -> usize {
    text.find(|c| !within(c)).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn credentials_are_hidden() {
        let key = format!("sk-ant-{}", "a1".repeat(20));
        for (text, shown) in [
            (format!("use {key} here").as_str(), "use *** here"),
            ("DB_PASSWORD=hunter2 make", "DB_PASSWORD=*** make"),
            ("AWS_SECRET_ACCESS_KEY='a b/c' x", "AWS_SECRET_ACCESS_KEY='***' x"),
            (r#"{"api_key": "abc"}"#, r#"{"api_key": "***"}"#),
            ("git push https://me:p@ss@example.com/r", "git push https://***@example.com/r"),
            ("-H 'Authorization: Bearer abc123xyz'", "-H 'Authorization: Bearer ***'"),
            ("-H 'Authorization: Basic dXNlcjpw'", "-H 'Authorization: Basic ***'"),
            ("login --password swordfish now", "login --password *** now"),
            ("curl -u me:pw x?token=abc&page=2", "curl -u *** x?token=***&page=2"),
            ("my password is hunter22", "my password is ***"),
            ("try q7Xk2mPz9RtV4bNw8LcY3hJd now", "try *** now"),
            ("with wJ4lrXUt8FEMI/K7MDeNG+bPx2fiCY9aMpLe3Key.", "with ***."),
            ("use 9f86d081884c7d659a2feaa0c55ad015 there", "use *** there"),
            ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\nabc", "***"),
        ] {
            assert_eq!(masked(text, 300), shown);
        }
    }

    #[test]
    fn prose_about_credentials_is_kept() {
        for text in [
            "fix the token refresh in src/auth/token.ts and token.v2.test.ts",
            "the password is wrong; add basic tests",
            "git push -u origin main",
            "revert 2fd4e1c67a2d28fced849ee1bb76e7391b93eb12 in 8f4ffabb-c225-400a-ba9d-1c67a2d28fce",
            "rename getS3BucketForV2UploadHandler in src/Api/V2/OAuth2/Sha256Base64Codec.test.ts",
            "see https://example.com/a@b",
        ] {
            assert_eq!(masked(text, 300), text);
        }
    }

    #[test]
    fn the_cut_comes_after_masking_and_between_characters() {
        assert_eq!(masked(&format!("🤖 ghp_{}", "x".repeat(36)), 8), "🤖 ***");
        assert_eq!(masked("🤖🤖🤖", 2), "🤖🤖");
    }
}
