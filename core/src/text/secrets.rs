//! Finds and masks credentials in what is about to leave the machine, and masks e-mail addresses.
//!
//! The patterns are our own because no crate fits. secrets_scanner 0.2.3, with the rules of gitleaks
//! and Kingfisher, took 3 s and 653 MiB to start, and missed a short password and a private key that
//! a hunk had cut. leakguard 1.0 found 2 of 6 common forms.

mod forms;

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use aho_corasick::AhoCorasick;
use proto::calls::Finding;
use regex::{Match, Regex};
use serde::Serialize;
use serde_json::Value;

use self::forms::{FORMS, ascii};
use super::{pattern, sorted_set};

const MASK: &str = "[credential]";

/// No more than this is read twice, so that the search takes linear time.
const MAX_NAME_BYTES: usize = 80;

/// A value that is made only of these words describes a credential and is not one.
const PLACEHOLDER_WORDS: &str = "a access account admin an and ant api api03 app auth aws bar base64 bearer bot \
    change changeit changeme client credential credentials database db default dev dummy empty encoded env \
    example fake false foo for gh github goes guest header headers here hidden id in insert invalid is jwt \
    key me my mypass mypassword mysecret mysql name new nil none not null oauth of old openai optional or p pass \
    passphrase passwd password pat personal placeholder postgres proj put pw pwd real redacted refresh removed replace \
    required root sample scheme secret service session slack some string test the this tiger to todo token tokens \
    true undefined user username value with wrong your";

/// One word of a name in snake, kebab or camel case.
static PART: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Z]?[a-z0-9]+|[A-Z0-9]+"));

/// What stands for a value that is filled in elsewhere, or names the place where it is kept.
static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\{.*\}|^<[\w -]*[ _-][\w -]*>$|^\$(?:\(|[A-Z_][A-Z0-9_]*$|[A-Za-z_.:]+$)|^%(?:\(|\w+%?$)|\(\)$|^(?:[~.]*/|\w+://)[a-z./_-]",
    )
});

/// Finds the hints of all forms in one pass. Each hint's number leads to its form.
static HINTS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let all = FORMS
        .iter()
        .enumerate()
        .flat_map(|(number, form)| form.hints.iter().map(move |hint| (*hint, number)));
    let (hints, forms): (Vec<_>, Vec<_>) = all.unzip();
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(hints);
    (finder.expect("a few short words fit"), forms)
});

static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
    ascii(r"\w[\w.%+-]*@(?:(?:[[:alnum:]-]+\.)+[[:alpha:]]{2,}|\d{1,3}(?:\.\d{1,3}){3})")
});

pub fn mask_emails(text: &str) -> Cow<'_, str> {
    EMAIL.replace_all(text, "[email]")
}

/// Replaces the secret part of each credential by [`MASK`].
pub fn mask(text: &str) -> Cow<'_, str> {
    masked(text, "")
}

/// As [`mask`], but what follows a credential of several lines stays on its own line.
pub fn mask_keeping_lines(text: &str) -> Cow<'_, str> {
    masked(text, "\n")
}

fn masked<'a>(text: &'a str, for_line_break: &str) -> Cow<'a, str> {
    let credentials = find(text);
    if credentials.is_empty() {
        return Cow::Borrowed(text);
    }

    let mut masked = String::new();
    let mut done = 0;
    for (_, place) in credentials {
        if place.start >= done {
            masked.push_str(&text[done..place.start]);
            masked.push_str(MASK);
        }
        let secret = &text[done.max(place.start)..done.max(place.end)];
        masked.push_str(&for_line_break.repeat(secret.matches('\n').count()));
        done = done.max(place.end);
    }
    Cow::Owned(masked + &text[done..])
}

/// Scans every string in the JSON form of `payload`, so that a field added later cannot be
/// forgotten.
pub fn scan(payload: &impl Serialize) -> Vec<Finding> {
    let mut findings = Vec::new();
    visit(
        &serde_json::to_value(payload).unwrap_or_default(),
        "$",
        &mut findings,
    );
    findings.dedup();
    findings
}

fn visit(value: &Value, path: &str, findings: &mut Vec<Finding>) {
    match value {
        Value::String(text) => {
            findings.extend(find(text).into_iter().map(|(kind, _)| Finding {
                kind: kind.to_owned(),
                path: path.to_owned(),
            }));
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                visit(item, &format!("{path}[{index}]"), findings);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                visit(field, &format!("{path}.{key}"), findings);
            }
        }
        _ => {}
    }
}

/// The kind and the secret part of each credential, in order.
fn find(text: &str) -> Vec<(&'static str, Range<usize>)> {
    let (finder, form_of_hint) = &*HINTS;
    let hinted = finder
        .find_overlapping_iter(text)
        .map(|hint| form_of_hint[hint.pattern()]);
    let mut credentials = Vec::new();
    for form in sorted_set(hinted.collect())
        .into_iter()
        .map(|number| &FORMS[number])
    {
        let mut from = 0;
        while let Some(found) = form.pattern.captures_at(text, from) {
            let Some(value) = found.name("value").or(found.name("bare")) else {
                break;
            };
            let is_public = found
                .name("name")
                .is_some_and(|name| names_public_key(text, name));
            if (form.is_real)(&found, value.as_str())
                && !is_public
                && !is_placeholder(value.as_str())
            {
                credentials.push((form.kind, value.range()));
                from = value.end();
            } else {
                // What was taken for a value may end in the next name, as in `auth: password: …`.
                from = value
                    .start()
                    .max(text.floor_char_boundary(value.end().saturating_sub(MAX_NAME_BYTES)));
            }
        }
    }
    credentials.sort_by_key(|(_, place)| place.start);
    credentials.dedup_by_key(|(_, place)| place.start);
    credentials
}

/// As in `scriptPubKey` or `SSH_PUBLIC_KEY`.
fn names_public_key(text: &str, name: Match) -> bool {
    let before = &text[text.floor_char_boundary(name.start().saturating_sub(7))..name.start()];
    let before = before.trim_end_matches(['_', '-']).to_ascii_lowercase();
    name.as_str().eq_ignore_ascii_case("key")
        && (before.ends_with("pub") || before.ends_with("public"))
}

/// Whether every part of the value is a word such as `YOUR` or `token`, or a filler such as `xxxx`.
/// One part that could be random makes it a credential, whatever stands around that part.
fn is_placeholder(value: &str) -> bool {
    // The examples in AWS's documentation end like this.
    if value.ends_with("EXAMPLE") || value.ends_with("EXAMPLEKEY") || TEMPLATE.is_match(value) {
        return true;
    }
    PART.find_iter(value).all(|part| {
        let part = part.as_str().to_ascii_lowercase();
        let is_filler =
            part.bytes().all(|byte| byte == b'x') || part.bytes().all(|byte| byte == b'0');
        is_filler
            || PLACEHOLDER_WORDS
                .split_whitespace()
                .any(|word| word == part)
    })
}

#[cfg(test)]
mod tests {
    use super::{forms::Form, *};

    #[test]
    fn every_kind_is_found_with_its_place() {
        // Assembled here, so that no scanner takes this file for a leak.
        let filler = |length| "A1".repeat(length).chars().take(length).collect::<String>();
        let samples = [
            format!("鍵はsk-{}です", filler(12)),
            format!("ghp_{}", filler(24)),
            format!("xoxb-{}", filler(12)),
            format!("AKIA{}", filler(16)),
            format!("AIza{}", filler(35)),
            format!("-----BEGIN RSA {} KEY-----", "PRIVATE"),
            format!("Authorization: Bearer {}", filler(4)),
            format!("DB_PASSWORD = '{}'", filler(16)),
            format!("client.setPassword(\"{}\")", filler(8)),
            format!("name: DB_PASSWORD\nvalue: {}", filler(8)),
            format!(" name: DB_PASSWORD\n-value: todo\n+value: {}", filler(8)),
            format!("auth=('admin', '{}')", filler(8)),
            format!("mysql -p{}", filler(8)),
            format!("DB_PASSWORD={}", "sesame"),
            format!("curl -s -u admin:{} localhost", filler(8)),
            format!("postgres://deploy:{}@localhost/app", filler(8)),
            format!("root:{}@tcp(db)/app", filler(8)),
            format!("eyJ{0}.{0}.{0}", filler(12)),
            format!("sk_live_{}", filler(24)),
            format!("https://hooks.slack.com/services/T0/B0/{}", filler(24)),
        ];
        assert_eq!(samples.len(), FORMS.len());
        for (sample, Form { kind, .. }) in samples.iter().zip(&FORMS) {
            let findings = scan(&serde_json::json!({"comments": [{"body": sample}]}));
            assert_eq!(
                findings,
                [Finding {
                    kind: (*kind).to_owned(),
                    path: "$.comments[0].body".to_owned()
                }]
            );
        }
    }

    #[test]
    fn a_secret_is_masked_however_it_is_assigned() {
        let long = "q8Zt1vB7".repeat(4);
        let hex = "9f3a07c1".repeat(4);
        for (line, secret) in [
            (
                "SECRET_KEY = '@'",
                "django-insecure-4$k(x!0w=7^d9&c+2m#z_e8",
            ),
            ("secret_key_base: @", &hex),
            ("export AWS_SECRET_ACCESS_KEY=@", &format!("{long}/b+7Q")),
            ("aws_secret_access_key = @", &long),
            (r#"{\"apiKey\": \"@\"}"#, &hex),
            ("const API_KEY: &str = \"@\";", &long),
            ("var signingKey string = \"@\"", &long),
            ("config['password'] = '@'", "letmein"),
            ("'password' => '@',", "Hx7!pQ2#vLm9"),
            ("if password == \"@\":", "hunter2"),
            ("auth: password: @", "hunter2"),
            ("DB_PASS=@", "Hx7pQ2vL"),
            ("Server=db;Password=@;", "Summer2024!"),
            ("パスワード：@", "hunter2"),
            ("パスワードは @ です", "Hx7pQ2vL"),
            ("os.getenv(\"SECRET_KEY\", \"@\")", &long),
            ("#define API_KEY \"@\"", &hex),
            ("<password>@</password>", "Hx7!pQ2#vLm9"),
            ("mysql --password @", "Hx7pQ2vL"),
            ("ENV NPM_TOKEN @", &long),
            ("https://example.com/feed?token=@&page=2", &hex),
            ("headers.set('X-Auth', 'Bearer @')", &long),
            ("AccountName=a;AccountKey=@;", &format!("{long}==")),
        ] {
            assert_eq!(mask(&line.replace('@', secret)), line.replace('@', MASK));
        }
        assert_eq!(
            mask("redis://:p@ss1@cache:6379"),
            "redis://:[credential]@cache:6379"
        );
        let key = format!(
            "-----BEGIN {} KEY-----\n+{long}\n+{long}\nThen prose.",
            "PRIVATE"
        );
        assert_eq!(mask(&key), "-----[credential]\nThen prose.");
    }

    #[test]
    fn a_secret_apart_from_its_name_is_masked_and_a_placeholder_is_not() {
        for form in [
            r#"os.environ.setdefault("SECRET_KEY", "§")"#,
            "getenv('API_KEY','§')",
            r#"{"name":"DB_PASSWORD","value":"§"}"#,
            r#"{\"Name\": \"API_TOKEN\", \"Value\": \"§\"}"#,
            r#"<property name="password" value="§"/>"#,
            "- name: DB_PASSWORD\n  value: §",
            "+  - name: DB_PASSWORD\r\n+    value: '§'",
            "   - name: DB_PASSWORD\n-    value: §\n+    value: §",
            "variable \"db_password\" {\n  default = \"§\"\n}",
            "+variable \"db_password\" {\n+  description = \"本番\"\n+  default = \"§\"",
            " variable \"db_password\" {\n-  default = \"§\"\n+  default = \"§\"",
            "root:§@tcp(db:3306)/app",
            "mysql://bob:§@unix(/run/db.sock)/app",
            "postgres://app:§@db/app",
            "jdbc:oracle:thin:scott/§@db:1521:x",
            "sqlplus -s scott/§@db",
            "mysql -uroot -p§",
            "mysqldump -h db \\\n+  -p'§' app",
            "sshpass -p § ssh db",
            "docker login -u bob -p §",
            "redis-cli -h cache -a §",
            r#"get(url, auth=("admin", "§"))"#,
            r#"request.SetBasicAuth(user, "§")"#,
        ] {
            for secret in ["Xk29fLq7Zp41", "Xk2/9f#Lq7"] {
                assert_eq!(mask(&form.replace('§', secret)), form.replace('§', MASK));
            }
            for placeholder in ["changeme", "${DB_PW}", "$DB_PW", "<password>", "xxxx", MASK] {
                let text = form.replace('§', placeholder);
                assert_eq!(scan(&text), [], "{text}");
            }
        }
    }

    #[test]
    fn masked_text_is_clean() {
        let masked = mask("password = 'hunter2', postgres://a:hunter2@db").into_owned();
        assert_eq!(scan(&masked), []);
    }

    #[test]
    fn ordinary_code_and_prose_are_no_credential() {
        for text in [
            "let token = CancellationToken::new();",
            "token = next_token_from_the_stream",
            "password = request.form.password2",
            "password: Option<String>,",
            "password: SecretString",
            "task-scheduler-name",
            "password: short",
            "The password: never log it.",
            "key = \"user_profile_cache_v2\"",
            "cache_key: sha256_of_request_body",
            "PASSWORD_FIELD = \"login_password\"",
            "author = \"someone@example.com\"",
            "key_file = \"/etc/ssl/private/tls1.key\"",
            "token_url = \"https://example.com/oauth2/v1/token\"",
            "https://example.com:8080/a@b",
            "http://localhost:5173/node_modules/a1B2c3@v1",
            "http://[::1]:80/a1B2c3@v1",
            "ssh://host:team/tool@v1",
            "fields = ('password', 'first_name')",
            "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:",
            "- name: DB_PASSWORD\n- name: HOST\n  value: db1.internal",
            "variable \"password\" {}\nvariable \"region\" {\n  default = \"us-east-1\"",
            "variable \"password_length\" {\n  default = 128",
            "mysql -u root -p app_production",
            "docker run --name mysql -p3306:3306",
            "cc -I/usr/include/mysql -pthread",
            "Sprintf(\"%s:%s@tcp(%s)/app\", user, password, host)",
            "@auth('admin', 'editor')",
            "string.match(token, '(%d+)%.(%d+)')",
            "Pass `sha256sum` the file.",
            "npm_package_config_output_folder",
            "Or pass `GetMappedAS2()`.",
            "scriptPubKey: \"00149551411e0f0f106545cf2d7b4ffd\"",
            "SSH_PUBLIC_KEY=q8Zt1vB7q8Zt1vB7q8Zt1vB7",
        ] {
            assert_eq!(scan(&text), [], "{text}");
        }
    }

    #[test]
    fn a_placeholder_is_no_credential() {
        for text in [
            "Send `Authorization: Bearer <token>`, never a query.",
            "Authorization: Bearer <your access token>",
            "Authorization: Bearer ${{ secrets.TOKEN }}",
            "Authorization: `Bearer ${token}`",
            r#"{"Authorization": "Bearer " + token}"#,
            "Authorization: Bearer %s",
            "Authorization: Bearer ...",
            "Authorization: Bearer ***",
            "Authorization: Bearer YOUR_API_KEY.",
            "Use the Authorization: Bearer header.",
            "Authorization: Basic base64(user:password)",
            "api_key = 'your-api-key-goes-here'",
            "token: yourAccessTokenHere",
            "sk-your-key-here",
            "postgres://user:password@localhost/db",
            "postgres://app:${DB_PASSWORD}@db/app",
            "mysql://%s:%s@%s/app",
            "http://u:p@localhost",
            "passphrase=\"passphrase\"",
            "https://x-access-token:$GH_TOKEN@github.com",
            "SECRET_KEY = os.environ[\"SECRET_KEY\"]",
            "SECRET_KEY = \"change-me\"",
            "POSTGRES_PASSWORD=postgres",
            "curl -u user:$API_TOKEN localhost",
            "password = \"<your-password>\"",
            "password: \"{{vault_password}}\"",
            "password = \"********\"",
            "AWS_SECRET_ACCESS_KEY=${{ secrets.AWS }}",
            &format!("sk-ant-api03-{}", "x".repeat(20)),
            &format!("ghp_{}", "X".repeat(36)),
            &format!("AKIA{}EXAMPLE", "IOSFODNN7"),
        ] {
            assert_eq!(scan(&text), [], "{text}");
        }
    }

    #[test]
    fn a_credential_is_found_beside_or_inside_a_placeholder() {
        let random = "q7Zk".repeat(5);
        for text in [
            format!("Authorization: Bearer <token>, so Authorization: Bearer {random}"),
            format!("Authorization: Bearer <{random}>"),
            format!("Authorization: Bearer token.{random}"),
            format!("Authorization: Basic {random}=="),
            format!("sk-test-{random}"),
            format!("token = your_token_{random}"),
            format!("password = {}", "correct-horse-battery-staple"),
        ] {
            assert_eq!(scan(&text).len(), 1, "{text}");
        }
    }

    #[test]
    fn addresses_are_masked_and_versions_are_not() {
        assert_eq!(
            mask_emails("+a.b@example.co.jp, root@10.0.0.1, left-pad@1.3.0"),
            "+[email], [email], left-pad@1.3.0"
        );
    }
}
