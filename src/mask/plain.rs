//! Tells the words, numbers, names and paths of ordinary text from what may be a password.

use super::STARS;
use super::words::{is_quote, listed, parts, range_of, runs, span};

/// Technical terms with a digit in them, other than a letter and a short number such as `v2`.
const TERMS: &str = "aes128 aes256 amd64 argon2 arm64 auth0 base32 base58 base64 boto3 ec2 ed25519 \
    es6 es256 fido2 hs256 hs512 http2 i18 int32 int64 ipv4 ipv6 log4 md5 neo4 oauth1 oauth2 p256 \
    pbkdf2 pkcs8 pkcs12 psycopg2 python2 python3 rs256 rs512 sha1 sha256 sha384 sha512 sqlite3 \
    uint8 urllib3 utf8 utf16 uuid4 vue3 web3 win32 x509";

/// Words that go on a sentence about a password, as in "the password is wrong".
const COMMON: &str = "a about absent after again all already also always an and any anything are \
    argument as at bad be because before below blank both broken built but by can case change check \
    clear correct could default different do does down each either else empty enough even ever \
    every expires fails field fine fix flag for forgotten from given gone good has have here hidden \
    how i identical if in incorrect input insecure inside instead into invalid is it its just kept \
    known left less like long longer lost make may me more must my necessary need needs never no \
    not nothing now null of off ok okay old on once one only option optional or other our out over \
    parameter part plain plaintext please present prompt public put rather read remove reset right \
    safe same secure see sent set short shorter should show shown since so something somewhere \
    still strong stronger such taken than that the their them then there they this to too under \
    unique unknown unsafe unset until up use valid validate very via was we weak weaker what \
    whatever when where whether which while why will with within without works would written \
    wrong you your add auth hash login mandatory page policy support user users \
    das der die ein falsch leer nicht und zu demasiado el incorrecta incorrecto la muy un una y \
    et le pas trop vide errada incorreta muito não не и неверный";

/// Endings of English words that describe something, as in "the password is hashed".
const ENDINGS: [&str; 9] = ["ed", "ing", "ly", "able", "ible", "ive", "less", "tion", "n't"];

/// Whether a sentence about a password is likely to go on with `word`.
pub fn is_common(word: &str) -> bool {
    let word = word.trim_end_matches(['?', '!', ':']);
    let is_described = || {
        word.len() >= 4
            && word.chars().all(|c| c.is_ascii_lowercase() || c == '-' || c == '\'')
            && ENDINGS.iter().any(|ending| word.ends_with(ending))
            && word.len() <= 16
            && is_plain(word)
    };
    let is_amount = word.len() <= 3 && !word.contains(char::is_alphabetic);
    is_amount || listed(COMMON, word) || listed(TERMS, word) || is_described()
}

/// Punctuation that code puts between names and values.
pub fn is_separator(c: char) -> bool {
    matches!(c, '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>' | ',' | ';' | ':' | '=' | '|' | ' ')
        || is_quote(c)
}

/// Whether `word` is made of words, names in code, small numbers, paths and addresses alone.
pub fn is_plain(word: &str) -> bool {
    const SHORTEST_PASSWORD: usize = 5;
    let word = word.trim_end_matches(['.', ',', ';', ':', '?', ')']);
    if word.len() < SHORTEST_PASSWORD {
        return true;
    }
    if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return reads_as_words(word);
    }
    if let Some((scheme, address)) = word.split_once("://") {
        let mut pieces = address.split(|c| is_separator(c) || "?&#@*".contains(c));
        return is_plain_piece(scheme.rsplit(is_separator).next().unwrap_or(scheme))
            && pieces.next().is_some_and(has_plain_folders)
            && pieces.all(|it| is_plain_piece(it) || (it.contains('/') && has_plain_folders(it)));
    }
    let pieces = || word.split(is_separator).filter(|piece| !piece.is_empty());
    // `k(9;Qz` is not code.
    let is_scattered = pieces().count() >= 3 && pieces().all(|piece| piece.len() < 4);
    !is_scattered && pieces().flat_map(|piece| piece.split(STARS)).all(is_plain_piece)
}

/// Like [`is_plain`], for what stands between two separators.
pub fn is_plain_piece(piece: &str) -> bool {
    let piece = piece.trim_start_matches(['$', '@', '#', '&', '*', '!', '%', '~', '?', '\\']);
    let piece = piece.trim_end_matches(['*', '?', '!', '%', '.', '\\', '+']);
    is_amount(piece) || is_name_in_code(piece) || is_path(piece) || is_ticket(piece)
}

/// A number, date, version or quantity: `401`, `2027-01-02`, `1.2.3`, `15m`, `256-bit`.
fn is_amount(piece: &str) -> bool {
    let (number, unit) =
        piece.split_at(span(piece, |c| c.is_ascii_digit() || "._-/+T".contains(c)));
    let is_small = |digits: &str| digits.len() <= 5 || digits.ends_with("00");
    let is_unit = unit.is_empty()
        || listed("s ms m min h d k kb mb gb px x xx st nd rd th fa z", unit)
        || (number.ends_with('-') && unit.bytes().all(|byte| byte.is_ascii_lowercase()));
    number.len() <= 15 && is_unit && number.split(|c: char| !c.is_ascii_digit()).all(is_small)
}

/// `PROJ-1234` or `AES-256-GCM`
fn is_ticket(piece: &str) -> bool {
    let is_capitals = |part: &str| part.bytes().all(|byte| byte.is_ascii_uppercase());
    let mut parts = piece.splitn(3, '-');
    parts.next().is_some_and(is_capitals)
        && parts.next().is_some_and(|number| number.parse::<u16>().is_ok())
        && parts.all(is_capitals)
}

/// Words joined in any case style, with digits only in known terms.
fn is_name_in_code(piece: &str) -> bool {
    let is_symbol = |c: char| c.is_ascii_punctuation() && !"_-./".contains(c);
    let is_term = |(at, number): (usize, &str)| {
        let end = at + number.len();
        let letters = at - piece[..at].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        // The term may be the last part or two of a longer name, as in `getS3` and `useOAuth2`.
        let mut last_parts =
            parts(&piece[at - letters..at]).map(|part| range_of(part, piece).start);
        let is_short = |start| {
            let (term, next) = (&piece[start..end], &piece[end..]);
            let is_alone = letters == 1 && !next.starts_with(char::is_uppercase);
            let is_version = term.len() == 2 && term.starts_with('V');
            at - start == 1 && number.len() <= 2 && (is_alone || is_version || term == "S3")
        };
        letters <= 40 && last_parts.any(|it| is_short(it) || listed(TERMS, &piece[it..end]))
    };
    !piece.split("?.").any(|name| name.contains(is_symbol))
        && reads_as_words(piece)
        && runs(piece, |c| c.is_ascii_digit()).all(is_term)
}

/// Whether the letters come in stretches that one can say, unlike those of `xKqPzR` or `xkqpzrt`.
fn reads_as_words(piece: &str) -> bool {
    const LONGEST_WORD: usize = 30;
    let is_consonant = |c: char| c.is_ascii_alphabetic() && !"aeiouyAEIOUY".contains(c);
    piece.split(|c: char| !c.is_alphanumeric()).all(|name| {
        let (mut count, mut letters) = (0, 0);
        let can_be_said =
            parts(name).filter(|it| it.starts_with(char::is_alphabetic)).all(|part| {
                (count, letters) = (count + 1, letters + part.len());
                part.chars().count() <= LONGEST_WORD
                    && part.split(|c| !is_consonant(c)).all(|consonants| consonants.len() <= 5)
            });
        can_be_said && (count < 3 || letters >= count * 3)
    })
}

/// A file's path, a host's name or an email address. These may have numbers anywhere.
pub fn is_path(piece: &str) -> bool {
    let has_extension = piece.rsplit_once('.').is_some_and(|(_, extension)| {
        (1..=6).contains(&extension.len()) && extension.bytes().all(|it| it.is_ascii_lowercase())
    });
    // Base64 has slashes too, but as many capitals as small letters.
    let has_few_capitals = || piece.matches(char::is_uppercase).count() * 5 <= piece.len();
    let has_folders = ["./", "../", "~/"].iter().any(|start| piece.starts_with(start))
        || ((piece.starts_with('/') || piece.matches(['/', '\\']).count() >= 2)
            && has_few_capitals());
    (has_extension || has_folders || piece.starts_with(".env")) && has_plain_folders(piece)
}

fn has_plain_folders(path: &str) -> bool {
    let is_plain = |name: &str| {
        let numbers = parts(name).filter(|part| part.starts_with(char::is_numeric)).count();
        !name.contains(|c: char| c.is_ascii_punctuation())
            && (is_name_in_code(name) || (numbers <= 1 && reads_as_words(name)))
    };
    path.split(['/', '\\', '.', '-', '_', '@', '~', '*', '$']).all(is_plain)
}
