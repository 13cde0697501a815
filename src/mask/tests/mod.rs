mod generated;

use super::masked;

const WHOLE: usize = usize::MAX;

#[test]
fn only_the_credential_is_hidden() {
    let uuid = ["8f4ffabb", "c225", "400a", "ba9d", "1c67a2d28fce"].join("-");
    let hex = "9f86d081".repeat(4);
    for (text, shown) in [
        (format!("use sk-ant-{} here", "a1".repeat(20)).as_str(), "use *** here"),
        (&format!("try shpat_{hex}."), "try ***."),
        (&format!("use {hex} there"), "use *** there"),
        (&format!("API Key: {uuid}"), "API Key: ***"),
        (&format!("try {} now", "q7Xk2mPz".repeat(3)), "try *** now"),
        (&format!("-----BEGIN RSA {} KEY-----\nMIIE\nabc", "PRIVATE"), "***"),
        ("postgres://app:aB3/xYz9Qq@db/app", "postgres://***@db/app"),
        ("cut at postgres://app:aB3/xYz9", "cut at postgres://***"),
        ("git push https://me:p@ss@example.com/r", "git push https://***@example.com/r"),
        ("Server=db;Pwd=open sesame;Encrypt=yes", "Server=db;Pwd=***;Encrypt=yes"),
        (
            "the password for staging is swordfish, log in",
            "the password for staging is ***, log in",
        ),
        ("my password is blue horse and it fails", "my password is *** and it fails"),
        ("use hunter2 as the password", "use *** as the password"),
        ("**Password:** swordfish", "**Password:** ***"),
        ("DB_PASSWORD_PROD=swordfish make", "DB_PASSWORD_PROD=*** make"),
        ("AWS_SECRET_ACCESS_KEY='a b/c' x", "AWS_SECRET_ACCESS_KEY='***' x"),
        (r#"secretKey: "a \" b", next"#, r#"secretKey: "***", next"#),
        ("'password' => 'it''s me',", "'password' => '***',"),
        (r#"{"api_key": "abc"}"#, r#"{"api_key": "***"}"#),
        ("db:\n  password: expired\n  port: 5432", "db:\n  password: ***\n  port: 5432"),
        ("mysql -u root -pswordfish app", "mysql -u root -p*** app"),
        ("-H 'Authorization: Bearer abc123xyz'", "-H 'Authorization: Bearer ***'"),
        ("-H 'Authorization: Basic dXNlcjpw'", "-H 'Authorization: Basic ***'"),
        ("login --password swordfish now", "login --password *** now"),
        ("curl -u me:pw x?token=abc&page=2", "curl -u *** x?token=***&page=2"),
        ("password: correct horse battery staple", "password: ***"),
        ("DB_PASSWORD=my.secret.password", "DB_PASSWORD=***"),
        ("sshpass -p '-a b' ssh host", "sshpass -p '***' ssh host"),
        ("my PIN is 4821", "my PIN is ***"),
        ("数据库密码是swordfish，请登录", "数据库密码是***，请登录"),
    ] {
        assert_eq!(masked(text, WHOLE), shown);
    }
}

#[test]
fn prose_and_code_about_credentials_are_kept() {
    let prompts = include_str!("readable.txt").lines();
    let changed = prompts.map(|it| (it, masked(it, WHOLE))).filter(|(it, shown)| it != shown);
    assert_eq!(changed.collect::<Vec<_>>(), []);
}

#[test]
fn the_cut_comes_after_masking_and_between_characters() {
    assert_eq!(masked(&format!("🤖 ghp_{}", "x".repeat(36)), 8), "🤖 ***");
    assert_eq!(masked("🤖🤖🤖", 2), "🤖🤖");
    assert_eq!(masked("use hunter2 as the password", 9), "use *** a");
    assert_eq!(masked(&format!("token={} and so on", "x".repeat(5000)), 13), "token=*** and");
}

/// At this size, a rule that read to the end from each word would take minutes.
#[test]
fn repeated_syntax_takes_linear_time() {
    for piece in [
        "token=f(",
        "pwd='",
        "pwd: a ",
        "a://b:",
        "a/",
        "-u ",
        "echo ",
        "key ",
        "sk-",
        "密码",
        "v1",
        "<pwd>",
        "pwd=$(",
        "mysql -p-",
        "-----BEGIN ",
        "pwd is ",
        "pwd   ",
        "a;",
        "pwd=“ ",
        "pwd=\"\"",
    ] {
        let text = format!("password {}", piece.repeat(50_000 / piece.len()));
        let started = std::time::Instant::now();
        masked(&text, WHOLE);
        assert!(started.elapsed().as_secs() < 20, "{piece}");
    }
}
