//! Finds the words for a credential, in any case style and in several languages.

use std::ops::Range;

use super::words::{ahead, before, is_name, is_unspaced, listed, parts, range_of, runs, span};

/// What a name says about the text around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It often means something else (`key`), or describes a credential (`password_length`).
    Hint,
    /// A credential that a program makes up.
    Token,
    /// A credential that a person makes up, so it may look like any word.
    Password,
}

/// After a credential's word, these name something about it: `token_count`.
const PROPERTIES: &str = "age budget column count dir enabled endpoint env error expires expiry \
    field file form format header id index input kind label len length lifetime limit list manager \
    max min mode name path pattern policy prefix prompt provider ref regex required reset rules \
    service size stdin store stream strength timeout ttl type uri url usage validator var version";

/// Before `key`, `token` or `pass`, these show that it is no credential: `primary_key`.
const OTHER_MEANINGS: &str = "alt arrow bos cache cancellation composite ctrl design dict eos \
    first foreign group hot i18n idempotency index item last lookup map max meta object on pad \
    partition primary pub public query render routing row second shift short single sort \
    translation unique";

/// Before the word `key`, these show that it is a credential: `API key`.
const KEY_KINDS: &str =
    "access account api app auth client encryption licence license master private secret signing";

/// Words for a password that are looked for anywhere in a name, to allow for their endings.
#[rustfmt::skip]
const NON_ASCII_PASSWORDS: [&str; 17] = [
    "contraseña", "lösenord", "hasło", "jelszó", "şifre", "khẩu", "парол", "κωδικ", "סיסמ",
    "المرور", "密码", "密碼", "口令", "パスワード", "暗証番号", "비밀번호", "암호",
];

#[rustfmt::skip]
const NON_ASCII_TOKENS: [&str; 13] = [
    "schlüssel", "clé", "токен", "ключ", "секрет", "密钥", "密鑰", "金鑰", "秘钥", "令牌", "トークン",
    "キー", "토큰",
];

/// Each name of a credential in `text`, in order.
pub fn find(text: &str) -> impl Iterator<Item = (Range<usize>, Kind)> {
    // `密码是abc` is two names.
    let by_script = |(_, mut rest): (usize, _)| {
        std::iter::from_fn(move || {
            let unspaced = str::starts_with(rest, is_unspaced);
            let name;
            (name, rest) = rest.split_at(span(rest, |c| is_unspaced(c) == unspaced));
            (!name.is_empty()).then_some(name)
        })
    };
    let names = runs(text, |c| is_name(c) || c.is_alphabetic()).flat_map(by_script);
    names.filter_map(|name| {
        let (kind, range) = (kind_of(name)?, range_of(name, text));
        let kind = if kind == Kind::Hint { in_context(text, &range) } else { kind };
        Some((range, kind))
    })
}

/// What a name says by itself.
pub fn kind_of(name: &str) -> Option<Kind> {
    if name.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return kind_of_part(name, "");
    } else if !name.is_ascii() {
        let name = name.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if has(&NON_ASCII_PASSWORDS) {
            return Some(Kind::Password);
        } else if has(&NON_ASCII_TOKENS) {
            return Some(Kind::Token);
        }
    }
    let (mut found, mut previous) = (None, "");
    for part in parts(name) {
        found = match kind_of_part(part, previous) {
            None if found.is_some() && listed(PROPERTIES, part) => Some(Kind::Hint),
            kind => found.max(kind),
        };
        previous = part;
    }
    found
}

fn kind_of_part(part: &str, previous: &str) -> Option<Kind> {
    let mut buffer = [0; 32];
    let lower = buffer.get_mut(..part.len())?;
    lower.copy_from_slice(part.as_bytes());
    lower.make_ascii_lowercase();
    let qualified = |kind| match previous {
        "" => Some(Kind::Hint),
        _ => (!listed(OTHER_MEANINGS, previous)).then_some(kind),
    };
    match &*lower {
        b"pwd" | b"pw" | b"psw" | b"pswd" | b"pword" | b"psk" | b"passphrase" | b"passcode"
        | b"passin" | b"passout" | b"passwort" | b"kennwort" | b"contrasena" | b"senha"
        | b"mdp" | b"motdepasse" | b"wachtwoord" | b"losenord" | b"passord" | b"adgangskode"
        | b"salasana" | b"haslo" | b"heslo" | b"parola" | b"sifre" | b"sandi" | b"masterauth" => {
            Some(Kind::Password)
        }
        b"pin" if part == "PIN" => Some(Kind::Password),
        b"word" | b"phrase" if previous.eq_ignore_ascii_case("pass") => Some(Kind::Password),
        b"pass" | b"passe" | b"clave" => qualified(Kind::Password),
        b"key" => qualified(Kind::Token),
        b"token" if !previous.is_empty() => qualified(Kind::Token),
        b"credential" | b"credentials" | b"creds" | b"authorization" | b"bearer" | b"cookie"
        | b"secreto" | b"segredo" | b"geheimnis" | b"jeton" | b"chave" | b"chiave" | b"otp"
        | b"totp" | b"mnemonic" => Some(Kind::Token),
        b"auth" | b"authenticate" | b"basic" | b"login" | b"username" | b"keys" | b"tokens"
        | b"secrets" | b"pin" | b"pat" | b"jwt" | b"salt" | b"sig" | b"signature"
        | b"identified" | b"sessionid" | b"hmac" => Some(Kind::Hint),
        b"bypass" | b"compass" | b"surpass" | b"encompass" | b"lowpass" | b"highpass"
        | b"sshpass" | b"getpass" | b"monkey" | b"hotkey" | b"turkey" | b"turnkey" | b"pubkey"
        | b"htpasswd" | b"passwordless" => None,
        // Names without separators, such as `PGPASSWORD`, `storepass` and `apikey`.
        _ if lower.ends_with(b"pass") || lower.ends_with(b"pwd") => Some(Kind::Password),
        _ if lower.array_windows().any(|window| window == b"passw") => Some(Kind::Password),
        _ if lower.ends_with(b"secret") || lower.ends_with(b"token") || lower.ends_with(b"key") => {
            Some(Kind::Token)
        }
        _ => None,
    }
}

/// A word with several meanings is a credential's name in `API key`, `pass=x` or `mot de passe`.
fn in_context(text: &str, name: &Range<usize>) -> Kind {
    let (word, rest) = (&text[name.clone()], ahead(&text[name.end..]));
    let previous = || {
        let word = before(text, name.start).next().unwrap_or_default();
        parts(word).last().unwrap_or_default()
    };
    let is_setting = || {
        let line = rest.lines().next().unwrap_or_default().trim_start();
        word.starts_with('-')
            || line.starts_with(['=', '"', '\''])
            || (line.starts_with(':') && line.split_whitespace().count() <= 2)
    };
    let is = |names| listed(names, word.trim_start_matches('-'));
    let is_sql = || {
        let mut words = rest.split_whitespace().take(4).skip_while(|word| !listed("by", word));
        words.nth(1).is_some_and(|value| value.starts_with(['\'', '"']) || word == "IDENTIFIED")
    };
    if is("key") && listed(KEY_KINDS, previous()) {
        Kind::Token
    } else if (is("pass sig") && is_setting())
        || (is("passe") && listed("de", previous()))
        || (is("identified") && is_sql())
        || is("clave")
    {
        Kind::Password
    } else {
        Kind::Hint
    }
}
