//! Hides the passwords that common programs take on their command lines.
//!
//! Long options such as `--password` need no entry here: they are names like any other.

use std::ops::Range;

use super::value::{after_option, any};
use super::words::{BLANK, ahead, listed, range_of, runs};

/// The short options after which a program takes a password.
fn password_options(program: &str) -> &'static [&'static str] {
    match program {
        // `login` is the subcommand of docker, podman, helm, az, oc, cf and others.
        "mysql" | "mysqldump" | "mysqladmin" | "mysqlimport" | "mysqlsh" | "mariadb"
        | "mariadb-dump" | "mongo" | "mongosh" | "mongodump" | "mongorestore" | "mongoexport"
        | "mongoimport" | "sshpass" | "login" | "7z" | "7za" | "rar" | "unrar" | "cqlsh"
        | "cypher-shell" | "useradd" | "usermod" | "rdesktop" => &["-p"],
        "sqlcmd" | "bcp" | "isql" | "zip" | "unzip" | "ipmitool" | "mosquitto_pub"
        | "mosquitto_sub" => &["-P"],
        "redis-cli" | "valkey-cli" => &["-a", "AUTH"],
        "ldapsearch" | "ldapadd" | "ldapmodify" | "ldapdelete" | "ldapwhoami" => &["-w"],
        "ssh-keygen" => &["-N", "-P"],
        "openssl" => &["-k", "-K"],
        "security" => &["-w", "-p", "-P"],
        _ => &[],
    }
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    let (mut options, mut last_end): (&[&str], _) = (&[], 0);
    for (at, word) in runs(text, |c| !c.is_whitespace()) {
        let is_new_line = text[last_end..at].contains('\n') && !text[..last_end].ends_with('\\');
        last_end = at + word.len();
        if found.last().is_some_and(|last| last.end > at) {
            continue;
        } else if is_new_line || matches!(word, "|" | "&&" | "||" | ";") {
            options = &[];
        }
        let next = || text[last_end..].trim_start_matches(BLANK);
        let program = word.rsplit(['/', '`', '(', '"', '\'']).next().unwrap_or(word);
        let value = match program {
            _ if let Some(option) = options.iter().find(|it| word.starts_with(**it)) => {
                if word == *option {
                    after_option(next())
                } else {
                    // Not `openssl -key`, whose options are words.
                    any(&text[at + option.len()..]).filter(|_| !listed("-k AUTH", option))
                }
            }
            "-u" | "-U" | "-a" | "--user" | "--proxy-user" | "--auth" => name_and_password(next()),
            _ if word.starts_with("--user=") => name_and_password(&text[at + "--user=".len()..]),
            _ if word.starts_with("-u") && word.contains(':') => name_and_password(&text[at + 2..]),
            "echo" | "printf" => piped(next()),
            "htpasswd" => last_argument(next()),
            "sqlplus" => any(ahead(next())).filter(|login| login.contains('/')),
            _ => None,
        };
        found.extend(value.map(|value| range_of(value, text)));
        if !password_options(program).is_empty() {
            options = password_options(program);
        }
    }
    found
}

/// `curl -u name:password` and `smbclient -U name%password`, but not `docker run -u 1000:1000`.
fn name_and_password(text: &str) -> Option<&str> {
    let (name, rest) = any(ahead(text))?.split_once([':', '%'])?;
    let is_other = name.starts_with(['+', '$']) || rest.starts_with("//");
    let is_ids = name.parse::<u32>().is_ok() && rest.parse::<u32>().is_ok();
    if is_other || is_ids { None } else { any(text) }
}

/// `echo password | sudo -S`
fn piped(text: &str) -> Option<&str> {
    const READERS: &str = "-S --password-stdin --with-token chpasswd passwd kinit cryptsetup";
    let text = text.strip_prefix("-n ").unwrap_or(text);
    let (_, reader) = ahead(text).lines().next()?.split_once("| ")?;
    let reads_password =
        reader.split_whitespace().any(|word| listed(READERS, word) && word != "-s");
    reads_password.then(|| any(text))?
}

/// `htpasswd -b file name password`
fn last_argument(text: &str) -> Option<&str> {
    let mut words = ahead(text).lines().next()?.split_whitespace();
    let flags = words.next().filter(|flags| flags.starts_with('-') && flags.contains('b'))?;
    let skipped = if flags.contains('n') { 1 } else { 2 };
    let password = words.filter(|word| !word.starts_with('-')).nth(skipped)?;
    any(&text[range_of(password, text).start..])
}
