//! Hides the credentials that can be told by their shape alone, wherever they stand.

use std::ops::Range;

use super::words::{ahead, runs, span};

/// How the tokens of services start. To add a service, add its prefix: the tests go through them all.
#[rustfmt::skip]
pub const PREFIXES: &[&str] = &[
    // Models
    "sk-", "gsk_", "xai-", "pplx-", "hf_", "api_org_", "r8_", "nvapi-", "tvly-", "pcsk_", "lsv2_",
    // Code hosts and CI
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "gldt-", "glrt-", "glptt-",
    "glcbt-", "glft-", "glffct-", "glimt-", "gloas-", "glsoat-", "glagent-", "GR1348941", "ATATT",
    "ATBB", "bkua_", "CCIPAT_", "sgp_", "sqp_", "squ_", "sqa_",
    // Package registries
    "npm_", "pypi-", "rubygems_", "CLOJARS_", "dckr_pat_", "AKCp", "cmVmd", "cio_tp_",
    // Clouds and hosting
    "AKIA", "ASIA", "ABIA", "ACCA", "ABSK", "AIza", "GOCSPX-", "ya29.", "1//0", "LTAI", "dop_v1_",
    "doo_v1_", "dor_v1_", "HRKU-", "fo1_", "fm1a_", "fm1r_", "fm2_", "nfp_", "tk-us-", "pul-",
    "sha256~", "tskey-", "sbp_", "sb_secret_", "pscale_", "dapi", "pnu_",
    // Secret stores
    "hvs.", "hvb.", "hvr.", "dp.pt.", "dp.st.", "dp.sa.", "dp.ct.", "ops_", "AGE-SECRET-KEY-",
    // Payments and shops
    "sk_", "rk_live_", "rk_test_", "rk_prod_", "whsec_", "shpat_", "shpca_", "shppa_", "shpss_",
    "sq0atp-", "sq0csp-", "EAA", "FLWSECK", "EZAK", "EZTK", "shippo_", "duffel_",
    // Chat and mail
    "xoxa-", "xoxb-", "xoxc-", "xoxd-", "xoxe-", "xoxe.", "xoxo-", "xoxp-", "xoxr-", "xoxs-",
    "xapp-", "SG.", "xkeysib-",
    // Monitoring and other tools
    "glc_", "glsa_", "sntrys_", "sntryu_", "dt0c01.", "NRAK-", "phx_", "PMAK-", "lin_api_", "ntn_",
    "figd_", "rdme_", "fio-u-", "p8e-", "ico-",
    // Webhooks, whose address is the credential
    "hooks.slack.com/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/",
    "api.telegram.org/bot", "webhook.office.com/",
    // JSON web tokens
    "eyJ",
];

/// Private keys in PEM or PGP armour.
pub fn private_keys(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    if !text.contains("-----BEGIN") {
        return found;
    }
    for (at, _) in text.match_indices("-----BEGIN") {
        let is_private = ahead(&text[at..]).lines().next().is_some_and(|it| it.contains("PRIVATE"));
        if is_private && found.last().is_none_or(|last| last.end <= at) {
            found.push(at..text[at..].find("-----END").map_or(text.len(), |length| at + length));
        }
    }
    found
}

/// Tokens with a known prefix, and long stretches of hexadecimal or random base64.
pub fn tokens(text: &str) -> Vec<Range<usize>> {
    const SHORTEST: usize = 16;
    let mut found: Vec<Range<usize>> = Vec::new();
    for (start, run) in runs(text, is_token).filter(|(_, run)| run.len() >= SHORTEST) {
        for (at, word) in runs(run, |c| c.is_ascii_alphanumeric()) {
            let (rest, at) = (&run[at..], start + at);
            if found.last().is_some_and(|last| last.end > at) {
                continue;
            } else if has_prefix(ahead(rest)) {
                found.push(at..at + rest.trim_end_matches(['.', ':']).len());
            } else if is_hex_key(word) {
                found.push(at..at + word.len());
            } else if is_random(&rest[..span(ahead(rest), is_base64)]) {
                found.push(at..at + span(rest, is_base64));
            }
        }
    }
    found
}

fn is_token(c: char) -> bool {
    is_base64(c) || matches!(c, '.' | '~' | ':')
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '_' | '-')
}

/// Names such as `npm_config_registry` start like a token too, but go on with words.
fn has_prefix(text: &str) -> bool {
    let is_no_word = |(_, word): (usize, &str)| {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
        let is_mixed = digits > 0 || (capitals >= 3 && capitals < word.len());
        word.len() >= 16 || (word.len() >= 8 && is_mixed)
    };
    let first = text.bytes().next();
    let prefixes = PREFIXES.iter().filter(|prefix| prefix.bytes().next() == first);
    prefixes.filter_map(|prefix| text.strip_prefix(prefix)).any(|body| {
        let body = &body[..span(body, |c| c != '.')];
        body.len() >= 12 && runs(body, |c| c.is_ascii_alphanumeric()).any(is_no_word)
    })
}

/// At least 32 hexadecimal digits, but not the 40 of a commit's id.
fn is_hex_key(word: &str) -> bool {
    let digits = word.bytes().rev().take_while(u8::is_ascii_hexdigit).count();
    digits >= 32 && (digits, word.len()) != (40, 40)
}

/// Whether base64 changes between capitals, small letters and digits more often than a name does.
fn is_random(run: &str) -> bool {
    let bytes = run.as_bytes();
    let classes = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    let changes = bytes.array_windows().filter(|[a, b]| {
        (a.is_ascii_lowercase() && b.is_ascii_uppercase())
            || (a.is_ascii_alphabetic() && b.is_ascii_digit())
            || (a.is_ascii_digit() && b.is_ascii_alphabetic())
    });
    let syllables = bytes.split(|byte| !byte.is_ascii_lowercase()).map(<[u8]>::len);
    run.len() >= 24
        && classes.iter().all(|class| bytes.iter().any(class))
        && changes.count() * 4 >= run.len()
        && syllables.filter(|&length| length >= 3).sum::<usize>() * 2 < run.len()
}
