//! The ways in which credentials are written.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::pattern;

/// One way in which a credential is written.
pub struct Form {
    pub kind: &'static str,
    /// Text of this form has one of these, in lower case. Most text has none, and needs no regex.
    pub hints: &'static [&'static str],
    /// The group `value`, or else `bare`, is the secret part. It is matched in ASCII mode, because a
    /// key may follow Japanese text without a space.
    pub pattern: LazyLock<Regex>,
    /// Tells a credential from code or prose of the same shape.
    pub is_real: fn(&Captures, &str) -> bool,
}

/// The words that name a secret, as in `DB_PASSWORD`, `clientSecret` or `SECRET_KEY_BASE`.
const NAME: &str = r"(?<name>(?i:secret|token|credential|(?:api[_-]?)?key|auth|salt|pass(?:word|wd|phrase)?|pwd)|(?u:パスワード))(?<suffix>[\w-]*)";
const NAME_HINTS: &[&str] = &[
    "secret",
    "token",
    "credential",
    "key",
    "auth",
    "salt",
    "pass",
    "pwd",
    "パスワード",
];
const QUOTED: &str = r#"[bru@]?\\?["'`](?<value>(?u:[^\s"'`]){3,}?)\\?["'`]"#;

const BARE: &str = r"(?<bare>[\w+/~!@#^.-][\w+/=~!@#$%^*?.-]{2,})(?<code>[(<\[]|::)?";

pub static FORMS: [Form; 20] = [
    Form {
        kind: "provider_api_key",
        hints: &["sk-"],
        pattern: LazyLock::new(|| ascii(r"\bsk-(?<value>[\w-]{10,})")),
        is_real: |_, _| true,
    },
    Form {
        kind: "github_token",
        hints: &["gho_", "ghp_", "ghr_", "ghs_", "ghu_", "github_pat_"],
        pattern: LazyLock::new(|| ascii(r"(?:\bgh[oprsu]_|github_pat_)(?<value>\w{20,})")),
        is_real: |_, _| true,
    },
    Form {
        kind: "slack_token",
        hints: &["xox", "xapp-"],
        pattern: LazyLock::new(|| ascii(r"(?:xox[abeprs]|xapp)-(?<value>[[:alnum:]-]{10,})")),
        is_real: |_, _| true,
    },
    Form {
        kind: "aws_access_key_id",
        hints: &["akia", "asia"],
        pattern: LazyLock::new(|| ascii(r"\bA[KS]IA(?<value>[A-Z0-9]{16})\b")),
        is_real: |_, _| true,
    },
    Form {
        kind: "google_api_key",
        hints: &["aiza"],
        pattern: LazyLock::new(|| ascii(r"\bAIza(?<value>[\w-]{35,})")),
        is_real: |_, _| true,
    },
    Form {
        kind: "private_key_block",
        hints: &["private key"],
        pattern: LazyLock::new(|| {
            ascii(
                r#"(?<value>BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?(?:(?:[\s"',#*>-]|\\[rn])+[[:alnum:]+/=]{16,})*)"#,
            )
        }),
        is_real: |_, _| true,
    },
    Form {
        kind: "authorization_header",
        hints: &["authorization"],
        // A value that starts with any other character is a template, as in `${TOKEN}`.
        pattern: LazyLock::new(|| {
            ascii(
                r#"(?i)\bauthorization["']?\s*:\s*["'`]?(?:bearer|basic)\s+["'<]?(?<value>[\w+/=~-][\w+/=~.-]*)"#,
            )
        }),
        is_real: |_, _| true,
    },
    Form {
        kind: "generic_secret_assignment",
        hints: NAME_HINTS,
        pattern: LazyLock::new(|| {
            let operator =
                r"(?::[ \t]*[&'\w ]*[Ss]tr(?:ing)?[ \t]*=|string[ \t]*=|:=|=>|===?|[:=]|(?u:：))";
            ascii(&format!(
                r#"{NAME}\\?["'`]?\]?[ \t]*{operator}[ \t]*(?:{QUOTED}|{BARE})"#
            ))
        }),
        is_real: is_assigned_secret,
    },
    Form {
        kind: "generic_secret_assignment",
        hints: NAME_HINTS,
        // As in `setPassword("…")`, `getenv("API_KEY", "…")`, `#define KEY "…"` or `<password>…</`.
        pattern: LazyLock::new(|| {
            ascii(&format!(
                r#"{NAME}(?:(?:\(|(?<pair>["'`],[\s+-]*)|["'`]?,?[ \t]+){QUOTED}|(?:>|(?u:は) ?|[ \t]+(?:is )?)(?<bare>[\w+/=!@#$%-]{{8,}}))"#
            ))
        }),
        is_real: |found, value| {
            let is_sure = is_password(found) || (found.name("pair").is_some() && is_sure(found));
            is_random(value) && value.len() >= if is_sure { 8 } else { 20 }
        },
    },
    Form {
        kind: "generic_secret_assignment",
        hints: NAME_HINTS,
        pattern: LazyLock::new(|| value_in_own_field("?")),
        is_real: is_assigned_secret,
    },
    Form {
        kind: "generic_secret_assignment",
        hints: NAME_HINTS,
        // A hunk that changes the value has two of them under one name.
        pattern: LazyLock::new(|| value_in_own_field("")),
        is_real: is_assigned_secret,
    },
    Form {
        kind: "generic_secret_assignment",
        hints: &["auth", "credential", "login"],
        // A user and a password, as in `auth=("admin", "…")` or `SetBasicAuth(user, "…")`.
        pattern: LazyLock::new(|| {
            ascii(&format!(
                r#"(?i:auth|credentials?|login)["']?[ :=]*\([\s+-]*["']?[\w.@-]+["']?,[\s+-]*{QUOTED}"#
            ))
        }),
        is_real: |_, value| value.len() >= 6 && (has_digit(value) || is_random(value)),
    },
    Form {
        kind: "generic_secret_assignment",
        hints: &["mysql", "mariadb", "sshpass", "docker login", "redis-cli"],
        pattern: LazyLock::new(|| {
            let options = r"(?: (?:[[:print:]]|\\\n){0,200}?)?";
            ascii(&format!(
                r#"\b(?:(?:mysql|mariadb)[a-z-]*{options} -p|(?:sshpass|docker login{options}) -p ?|redis-cli{options} -a )["']?(?<value>(?u:[^\s"'`])+)"#
            ))
        }),
        // Other programs have `-p3306:3306` and `-pthread`.
        is_real: |found, value| {
            let is_word = value.chars().all(|c| c.is_ascii_lowercase());
            value.contains(char::is_alphabetic) && (!is_word || found[0].contains(" -u"))
        },
    },
    Form {
        kind: "generic_secret_assignment",
        hints: &["password="],
        // In an environment variable even a plain word is the value itself, and no name for it.
        pattern: LazyLock::new(|| ascii(r#"\b[A-Z_]*PASSWORD=(?<value>[a-z]{6,})(?:$|[\s`"';])"#)),
        is_real: |_, _| true,
    },
    Form {
        kind: "authorization_header",
        hints: &["curl "],
        pattern: LazyLock::new(|| {
            ascii(
                r#"\bcurl [[:print:]]{0,200}?(?:-u|--user) +["']?[\w.@-]+:(?<value>(?u:[^\s"'`])+)"#,
            )
        }),
        is_real: |_, _| true,
    },
    Form {
        kind: "url_password",
        hints: &["://"],
        pattern: LazyLock::new(|| {
            ascii(r#"://(?u:[^\s:/@"'`])*:(?<value>(?u:[^\s/"'`]+|[^\s"'`]+?))@[\w\[$]"#)
        }),
        // A port and a path have the same shape, as in `host:8080/a@b`.
        is_real: |_, value| {
            value.split_once('/').is_none_or(|(port, _)| {
                is_random(value) && port.parse::<u16>().is_err() && !port.starts_with([':', '$'])
            })
        },
    },
    Form {
        kind: "url_password",
        hints: &["@tcp(", "@unix(", "oracle:", "sqlplus "],
        // The connection strings of Go's MySQL driver and of Oracle.
        pattern: LazyLock::new(|| {
            ascii(concat!(
                r#"(?:oracle:\w+:|sqlplus (?:-\w+ )*)\w+/(?<value>(?u:[^\s"'`])+)@"#,
                r#"|\w:(?<bare>(?u:[^\s/"'`][^\s"'`]*))@(?:tcp|unix)\("#,
            ))
        }),
        is_real: |_, _| true,
    },
    Form {
        kind: "jwt",
        hints: &["eyj"],
        pattern: LazyLock::new(|| ascii(r"\b(?<value>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)")),
        is_real: |_, _| true,
    },
    Form {
        kind: "service_token",
        hints: &[
            "k_live_",
            "k_test_",
            "whsec_",
            "glpat-",
            "npm_",
            "pypi-",
            "hf_",
            "xai-",
            "gsk_",
            "sg.",
            "shpat_",
            "dop_v1_",
            "dckr_pat_",
            "gocspx-",
            "ya29.",
            "hvs.",
            "age-secret-key-",
            "bearer ",
        ],
        pattern: LazyLock::new(|| {
            ascii(concat!(
                r"\b(?:[rs]k_(?:live|test)_|whsec_|glpat-|npm_|pypi-|hf_|xai-|gsk_|SG\.|shpat_|dop_v1_|",
                r"dckr_pat_|GOCSPX-|ya29\.|hvs\.|AGE-SECRET-KEY-|Bearer )(?<value>[\w.-]{20,})",
            ))
        }),
        is_real: |_, value| is_random(value),
    },
    Form {
        kind: "webhook_url",
        hints: &["hooks.slack.com/", "/api/webhooks/"],
        pattern: LazyLock::new(|| {
            ascii(r"(?:hooks\.slack\.com|/api/webhooks)/(?:\w+/)+(?<value>[\w-]{20,})")
        }),
        is_real: |_, value| is_random(value),
    },
];

pub fn ascii(source: &str) -> Regex {
    pattern(&format!("(?-u){source}"))
}

/// The name is in one field and the value in another, as in Kubernetes' `name:` and `value:`, or a
/// Terraform variable's `default`. `lazy` is `?` for the first such value, and empty for the last.
fn value_in_own_field(lazy: &str) -> Regex {
    let value = format!(r#"(?:["',\r]*\n-(?u:.)*)?{lazy}[\s\\"',+-]+(?i:value)\\?["']?"#);
    let default = format!(r#""[ \t]*\{{(?u:[^{{}}])*{lazy}\bdefault"#);
    ascii(&format!(
        r"{NAME}(?:{value}|{default})[ \t]*[:=][ \t]*(?:{QUOTED}|{BARE})"
    ))
}

fn is_password(found: &Captures) -> bool {
    let name = found["name"].to_ascii_lowercase();
    name.starts_with(['p', 'パ']) && matches!(&found["suffix"], "" | "s")
}

/// Whether the name means a secret and little else. Maps have keys, and compilers have passes.
fn is_sure(found: &Captures) -> bool {
    let name = found["name"].to_ascii_lowercase();
    matches!(name.as_str(), "secret" | "token" | "credential") || name.starts_with("api")
}

fn has_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
}

/// The surer the name is, the less the value has to look like a secret.
fn is_assigned_secret(found: &Captures, value: &str) -> bool {
    let is_quoted = found.name("value").is_some();
    // Such as `self.token` or `next_token`, but not `hunter2` or `correct-horse`.
    let is_name = value.split('.').all(|word| {
        word.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
            || (value.contains('.') && !is_random(word))
    });
    if found.name("code").is_some()
        || (!is_quoted && is_name && !is_random(value))
        || !value.is_ascii()
    {
        return false;
    }
    let name = found["name"].to_ascii_lowercase();
    if is_password(found) && name != "pass" && name != "pwd" {
        return value.len() >= 6 && (is_quoted || has_digit(value) || value.len() >= 16);
    }
    let is_sure = is_sure(found);
    if is_sure && matches!(&found["suffix"], "" | "s") && value.len() >= 16 {
        return true;
    }
    is_random(value) && value.len() >= if is_sure || is_password(found) { 8 } else { 16 }
}

/// Whether letters of either case, digits and signs change places more often than in a name.
fn is_random(value: &str) -> bool {
    let class = |c: char| {
        (
            c.is_ascii_uppercase(),
            c.is_ascii_lowercase(),
            c.is_ascii_digit(),
        )
    };
    let characters: Vec<char> = value.chars().filter(|c| !"_-./".contains(*c)).collect();
    let starts_word = |a: char, b: char| a.is_ascii_uppercase() && b.is_ascii_lowercase();
    let changes = characters
        .windows(2)
        .filter(|pair| class(pair[0]) != class(pair[1]) && !starts_word(pair[0], pair[1]));
    let changes = changes.count();
    changes >= 3 && changes * 5 >= characters.len()
}
