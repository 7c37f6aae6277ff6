//! Seeded, made-up rules with evidence, in repo-knowledge-mcp's format, so that either program can
//! read them.

use std::{fmt::Write, fs, io, os::unix::fs::PermissionsExt, path::Path};

use fastrand::Rng;
use serde_json::{Value, json};

const AT: &str = "2026-01-01T00:00:00.000Z";
const EXTENSIONS: [&str; 4] = ["rs", "ts", "go", "py"];
const THREADS_TO_A_PULL_REQUEST: usize = 4;
const HOURS_BETWEEN_THREADS: i64 = 2;

/// How much a store holds.
#[derive(Clone, Copy)]
pub struct Size {
    pub rules: usize,
    threads_to_a_rule: usize,
    /// The other threads ask for nothing.
    cited_threads_to_a_rule: usize,
}

impl Size {
    /// Eleven months of reviews, in which more threads are repeats than in the real ones we know.
    pub const LONG_HISTORY: Self = Self {
        rules: 160,
        threads_to_a_rule: 25,
        cited_threads_to_a_rule: 8,
    };

    pub fn of_rules(rules: usize) -> Self {
        Self {
            rules,
            threads_to_a_rule: 2,
            cited_threads_to_a_rule: 2,
        }
    }

    pub fn threads(self) -> usize {
        self.rules * self.threads_to_a_rule
    }
}

/// The pull request and the time of each thread, which has nothing to do with its rule.
fn timeline(size: Size) -> Vec<(usize, String)> {
    let start: jiff::Timestamp = "2025-01-01T00:00:00Z".parse().unwrap_or_default();
    let moment = |position: usize| {
        let hours = jiff::SignedDuration::from_hours(position as i64 * HOURS_BETWEEN_THREADS);
        let pull_request = 100_000 + position / THREADS_TO_A_PULL_REQUEST;
        (pull_request, (start + hours).to_string())
    };
    let mut timeline: Vec<_> = (0..size.threads()).map(moment).collect();
    Rng::with_seed(3).shuffle(&mut timeline);
    timeline
}

/// Few words are common and many are rare, as in real text.
fn words(random: &mut Rng, count: usize) -> String {
    let word = |_| {
        let mut rank = 20_000_f64.powf(random.f64()) as usize;
        let mut word = String::new();
        while rank > 0 || word.len() < 4 {
            word.push_str(["ka", "ri", "to", "mu", "ne", "so", "ba", "lu", "pi", "do"][rank % 10]);
            rank /= 10;
        }
        word
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

fn place(random: &mut Rng) -> (String, &'static str) {
    (
        format!("area{}", random.usize(..10)),
        EXTENSIONS[random.usize(..EXTENSIONS.len())],
    )
}

pub fn question(random: &mut Rng, repo: &str) -> Value {
    let (area, extension) = place(random);
    json!({"repo": repo, "file_paths": [format!("{area}/src/file.{extension}")], "task": words(random, 20)})
}

/// The paths go round the areas and the kinds of file.
pub fn source_path(number: usize) -> String {
    let extension = EXTENSIONS[number / 5 % EXTENSIONS.len()];
    format!("area{}/src/f{number}.{extension}", number % 10)
}

/// Gives every other rule two triggers. This is done last, since repo-knowledge-mcp has none.
pub fn add_triggers(home: &Path) -> io::Result<()> {
    let mut random = Rng::with_seed(4);
    let mut gets_triggers = false;
    edit_rules(home, |text| {
        gets_triggers = !gets_triggers;
        if !gets_triggers {
            return text;
        }
        let rare = words(&mut random, 2).replace(' ', r"\s*\.");
        let with_triggers =
            format!("status: active\ntriggers: ['\\blegacy_\\w+\\(', '\\b{rare}\\b']\n");
        text.replace("status: active\n", &with_triggers)
    })
}

pub fn edit_rules(home: &Path, mut edit: impl FnMut(String) -> String) -> io::Result<()> {
    for file in walkdir::WalkDir::new(home).sort_by_file_name() {
        let path = file?.into_path();
        if path.extension().is_some_and(|end| end == "md") {
            fs::write(&path, edit(fs::read_to_string(&path)?))?;
        }
    }
    Ok(())
}

pub fn id(prefix: &str, number: usize) -> String {
    format!("{prefix}_{number:026}")
}

/// About one line in 200 trips a trigger of [`add_triggers`].
pub fn source_lines(random: &mut Rng, count: usize) -> String {
    let mut text = String::new();
    for _ in 0..count {
        let call = if random.usize(..200) == 0 {
            "legacy_call"
        } else {
            "call"
        };
        let _ = writeln!(text, "    {call}({});", words(random, 6));
    }
    text
}

pub fn write_home(home: &Path, repo: &str, repo_id: &str, size: Size) -> io::Result<()> {
    let mut random = Rng::with_seed(1);
    let mut log = String::new();
    let mut records = 0;
    let path = format!("repos/{}", &proto::sha256_hex(repo_id)[..32]);
    let store = home.join(&path);
    fs::create_dir_all(store.join("knowledge"))?;
    fs::create_dir_all(store.join("raw"))?;
    fs::set_permissions(home, fs::Permissions::from_mode(0o700))?;
    let mut record = |kind: &str, parts: &[&Value]| {
        records += 1;
        let mut payload: serde_json::Map<_, _> = parts
            .iter()
            .filter_map(|part| part.as_object().cloned())
            .flatten()
            .collect();
        payload
            .entry("observation_id")
            .and_modify(|own| *own = id("obs", records).into());
        let line = json!({"schema_version": 1, "record_id": id("evt", records), "record_type": kind, "recorded_at": AT, "transaction_id": id("txn", 0), "payload": payload});
        let _ = writeln!(log, "{line}");
    };
    let timeline = timeline(size);
    for number in 0..size.rules {
        let rule = id("kn", number);
        let (area, extension) = place(&mut random);
        let text = format!(
            "---\nschema_version: 1\nid: {rule}\nrepo_id: {repo_id}\nrevision: 1\nrule: {}\ncategory: other\nseverity: should\n\
             scope:\n  - {area}/**/*.{extension}\nstatus: active\ncreated_at: {AT}\nupdated_at: {AT}\n---\n{}\n",
            words(&mut random, 12),
            words(&mut random, 100),
        );
        fs::write(store.join(format!("knowledge/{rule}.md")), text)?;
        for position in 0..size.threads_to_a_rule {
            let index = number * size.threads_to_a_rule + position;
            let (pull_request, written_at) = &timeline[index];
            let comment = format!("C{index}");
            let digest = format!("sha256:{index:064}");
            let observed = |kind| json!({"observation_id": "", "observation_type": kind, "observed_at": AT, "snapshot_id": id("snap", index)});
            let actor = json!({"actor_kind": "user", "login": "reviewer", "provider": "human", "trust": "unknown"});
            let thread = json!({
                "repo_id": repo_id, "pr_number": pull_request, "thread_id": format!("T{index}"), "path": format!("{area}/src/f{index}.{extension}"),
                "comment_ids": [comment], "content_fingerprint": digest, "state_fingerprint": digest,
            });
            let hunk: String = (0..15)
                .map(|_| format!("+    {}\n", words(&mut random, 6)))
                .collect();
            let said = json!({
                "comment_id": comment, "thread_id": thread["thread_id"], "body": words(&mut random, 50), "diff_hunk": hunk,
                "url": "https://example.com/comment", "created_at": written_at, "updated_at": written_at, "actor": actor,
            });
            let cited = json!({"comment_id": comment, "actor_kind": "user", "provider": "human", "trust": "unknown"});
            let evidence = json!({
                "evidence_id": id("ev", index), "knowledge_id": rule, "occurrence_key": format!("{rule}:T{index}"), "status": "active",
                "eligible_for_count": true, "actors": [cited], "originator": cited, "sources": ["human"], "url": said["url"], "observed_at": AT,
            });
            record("CommentObservation", &[&observed("comment"), &said]);
            record(
                "ThreadObservation",
                &[
                    &observed("thread"),
                    &thread,
                    &json!({"is_resolved": true, "is_outdated": false}),
                ],
            );
            if position < size.cited_threads_to_a_rule {
                record("EvidenceCreated", &[&thread, &evidence]);
            }
        }
    }
    fs::write(store.join("raw/all.jsonl"), log)?;
    let registry =
        json!({"repositories": {repo_id: {"aliases": [], "currentName": repo, "path": path}}});
    fs::write(home.join("repositories.json"), format!("{registry}\n"))
}
