//! Prompts that are generated around a secret, of which no part may be left.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::WHOLE;
use crate::mask::masked;
use crate::mask::shapes::PREFIXES;

/// In these, `{n}` is a name and `{s}` the secret, which may have spaces.
const QUOTED: &[&str] = &[
    "export {n}=\"{s}\"",
    "{n}='{s}' ./deploy.sh",
    "app --{n} '{s}' --verbose",
    "{\"user\":\"bob\",\"{n}\":\"{s}\",\"port\":5432}",
    "curl -d \"{\\\"{n}\\\": \\\"{s}\\\"}\"",
    "db:\r\n  {n}: '{s}'\r\n  port: 5432",
    "- name: {n}\n  value: \"{s}\"",
    "[db]\n{n} = \"{s}\"",
    "<{n}>{s}</{n}>",
    "<add key=\"{n}\" value=\"{s}\" />",
    "CREATE USER bob IDENTIFIED BY '{s}';",
    "alter user bob identified with caching_sha2_password by '{s}';",
    "ALTER ROLE bob WITH PASSWORD '{s}';",
    "UPDATE users SET {n} = '{s}' WHERE id = 1",
    "connect(host=\"db\", {n}=\"{s}\")",
    "{n}: str = b'{s}'",
    "{n} = \"\"\"{s}\"\"\"",
    "os.environ[\"{n}\"] = \"{s}\"",
    "os.getenv(\"{n}\", \"{s}\")",
    "const {n} = `{s}`;",
    "process.env.{n} || '{s}'",
    "if ({n} === \"{s}\") {",
    "const {n}: &str = \"{s}\";",
    "{n} := \"{s}\"",
    "char {n}[] = \"{s}\";",
    "source.setPassword(\"{s}\");",
    "['{n}' => '{s}']",
    "define('{n}', '{s}');",
    "$env:{n} = \"{s}\"",
    "Server=db;User Id=sa;Pwd=\"{s}\";",
    "the {n} is “{s}”.",
    "set the password to \"{s}\"",
    "- **{n}**: `{s}`",
    "sshpass -p '{s}' ssh host",
    "ssh-keygen -t ed25519 -N \"{s}\"",
    "curl -u 'bob:{s}' https://example.com",
    "echo '{s}' | sudo -S make install",
];

/// Here the secret is one word, which may be a plain one.
const BARE: &[&str] = &[
    "{n}={s}",
    "HOST=db\n{n}={s}\nPORT=5432",
    "docker run -e {n}={s} app",
    "ENV {n}_PROD {s}",
    "app --{n}={s}",
    "app --{n} {s}",
    "{n}: {s}",
    "{n}:\n  {s}\nport: 1",
    "{n} = {s}",
    "spring.datasource.{n}={s}",
    "https://example.com/hook?{n}={s}&page=2",
    "Server=db;Uid=sa;Pwd={s};Encrypt=yes",
    "postgres://app:{s}@db/app",
    "REDIS_URL=redis://:{s}@cache:6379/0",
    "app:{s}@tcp(db:3306)/app",
    "mysql -u root -p{s} app",
    "/usr/bin/mysqldump \\\n  -p{s} app",
    "docker login -u bob -p {s}",
    "redis-cli -h cache -a {s} ping",
    "sqlcmd -S db -U sa -P {s}",
    "ldapsearch -x -w {s}",
    "keytool -list -storepass {s}",
    "openssl rsa -passin pass:{s}",
    "htpasswd -b users bob {s}",
    "smbclient //nas/share -U bob%{s}",
    "machine example.com login bob password {s}",
    "Authorization: Bearer {s}",
    "Cookie: theme=dark; sid={s}",
    "the password is {s}",
    "the password for the staging database is {s}.",
    "user: bob, pass: {s}\n",
    "change the admin password to {s}",
    "log in with password {s} and look",
    "| Password | {s} |",
    "**Password:** {s}",
    "API Key: {s}",
    "Password:\n```\n{s}\n```",
    "das Passwort lautet {s}",
    "la contraseña es {s}",
    "le mot de passe est {s}",
    "a senha é {s}",
    "пароль: {s}",
    "密码：{s}",
    "パスワードは{s}です",
    "비밀번호는 {s}",
];

/// Here only a word nearby shows the secret, so it must not be a plain word.
const NEARBY: &[&str] = &[
    "log in with {n} {s} and look around",
    "use {s} as the {n}",
    "{s} is my {n}",
    "the {n} that ops gave me yesterday, {s}, does not work",
    "here is the {n} you asked for\n\n{s}",
    "credentials are admin / {s}",
    "login as admin with {s}",
    "| user | {n} |\n|---|---|\n| bob | {s} |",
    "INSERT INTO users (name, {n}) VALUES ('bob', '{s}');",
    "client.login(\"bob\", \"{s}\")",
    "requests.get(url, auth=('bob', '{s}'))",
    "gh secret set DEPLOY --body {s}",
];

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "password", "PASSWORD", "Passwd", "pwd", "DB_PASS", "DB_PASSWORD_PROD", "PGPASSWORD",
    "adminPassword2", "passphrase", "secret", "secretKey", "client_secret", "SECRET_KEY_BASE",
    "apikey", "APIKey", "x-api-key", "STRIPE_KEY", "token", "accessToken", "_authToken", "Kennwort",
    "wachtwoord", "hasło",
];

const PLAIN: &[&str] = &["swordfish", "Sunshine", "letmein", "dragon", "changeme", "qwerty"];

/// What people choose, and what password managers and services make.
fn odd_secret() -> impl Strategy<Value = String> {
    let from = |characters: &str, length| {
        let characters: Vec<char> = characters.chars().collect();
        prop::collection::vec(select(characters), length).prop_map(String::from_iter)
    };
    let letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let random = |symbols: &str| {
        let half = || from(&format!("{letters}{symbols}"), 4..16);
        (half(), 0..10, half()).prop_map(|(a, digit, b)| format!("Q{a}{digit}{b}z"))
    };
    prop_oneof![
        (select(PLAIN), select(&["", "-", "_", "@", "#"][..]), 1..3000, select(&["", "!"][..]))
            .prop_map(|(word, joint, number, end)| format!("{word}{joint}{number}{end}")),
        random(""),
        random("+/_-"),
        random("!@#$%^&*()?.,;:="),
        any::<u128>().prop_map(|bits| uuid::Uuid::from_u128(bits).to_string()),
    ]
}

/// A prompt, and the secret in it.
fn prompt() -> impl Strategy<Value = (String, String)> {
    let word = || prop_oneof![select(PLAIN).prop_map(String::from), odd_secret()];
    let words = prop::collection::vec(word(), 1..4).prop_map(|words| words.join(" "));
    let form = prop_oneof![
        (select(QUOTED), words),
        (select(BARE), word()),
        (select(NEARBY), odd_secret()),
    ];
    let before = select(&["", "/deploy ", "This fails:\n", "```sh\n", "🤖 try\t"][..]);
    let after = select(&["", "\n", "\r\nWhy?", "\n```"][..]);
    (before, form, select(NAMES), after).prop_map(|(before, (form, secret), name, after)| {
        let text = form.replace("{n}", name).replace("{s}", &secret);
        (format!("{before}{text}{after}"), secret)
    })
}

/// Five characters in a row of `secret` that `shown` has, and that the rest of `text` has not.
fn leak<'s>(secret: &'s str, text: &str, shown: &str) -> Option<&'s str> {
    let rest = text.replace(secret, "");
    let mut pieces = (5..=secret.len()).map(|end| &secret[end - 5..end]);
    pieces.find(|piece| shown.contains(piece) && !rest.contains(piece))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_part_of_a_secret_is_left_wherever_the_cut_is((text, secret) in prompt(), limit in 0..80usize) {
        for limit in [limit, WHOLE] {
            let shown = masked(&text, limit);
            prop_assert_eq!(leak(&secret, &text, &shown), None, "in {:?}", shown);
        }
    }

    #[test]
    fn a_token_is_known_by_its_prefix(prefix in select(PREFIXES), body in any::<u64>()) {
        let text = format!("try ({prefix}{body:016x}) now");
        prop_assert_eq!(masked(&text, WHOLE), "try (***) now");
    }

    /// On scraps of prompts, so that quotes stay open and characters of all widths meet.
    #[test]
    fn masking_twice_changes_nothing(
        prompts in prop::collection::vec((prompt(), 0..40usize, 0..40usize), 1..5),
        limit in 0..200usize,
    ) {
        let cut = |((text, _), skip, take): &((String, String), usize, usize)| {
            text.chars().skip(*skip).take(*take).collect::<String>()
        };
        let text: String = prompts.iter().map(cut).collect();
        for limit in [limit, WHOLE] {
            let shown = masked(&text, limit);
            prop_assert_eq!(masked(&shown, limit), shown);
        }
    }
}
