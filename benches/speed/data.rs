//! Seeded, made-up text, and stores of it in repo-knowledge-mcp's format, which either program reads.

use std::{fmt::Write, fs, path::Path};

use fastrand::Rng;

use crate::{support::*, world::World};

const AT: &str = "2026-01-01T00:00:00.000Z";
const AREAS: usize = 10;
const EXTENSIONS: [&str; 4] = ["rs", "ts", "go", "py"];
pub const KINDS_OF_PLACE: usize = AREAS * EXTENSIONS.len();
pub const FILES_TO_A_RULE: usize = 2;
const THREADS_TO_A_RULE: usize = 3;

/// Few words are common and many are rare, as in real text.
pub fn words(random: &mut Rng, count: usize) -> String {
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

/// The numbers go round the areas and the kinds of file.
pub fn place(number: usize) -> (String, &'static str) {
    let extension = EXTENSIONS[number / AREAS % EXTENSIONS.len()];
    (format!("area{}", number % AREAS), extension)
}

pub fn source_path(number: usize) -> String {
    let (area, extension) = place(number);
    format!("{area}/src/f{number}.{extension}")
}

pub fn question(random: &mut Rng) -> Value {
    let path = source_path(random.usize(..KINDS_OF_PLACE));
    json!({"repo": REPO, "file_paths": [path], "task": words(random, 20)})
}

pub fn edit_rules(home: &Path, mut edit: impl FnMut(String) -> String) {
    for file in walkdir::WalkDir::new(home).sort_by_file_name() {
        let path = file.unwrap().into_path();
        if path.extension().is_some_and(|end| end == "md") {
            fs::write(&path, edit(fs::read_to_string(&path).unwrap())).unwrap();
        }
    }
}

/// A world with a store of active rules, which no program has opened yet.
pub fn adopted(rules: usize) -> World {
    let world = World::new(rules);
    write_home(&world, 1);
    world
}

/// The first is the repository that the stand-in for GitHub has.
pub fn repo_id(number: usize) -> String {
    format!("R_{}", number + 1)
}

/// Writes so many stores, and returns their repositories' names.
pub fn write_home(world: &World, repositories: usize) -> Vec<String> {
    let mut names = vec![REPO.to_owned()];
    names.extend((1..repositories).map(|number| format!("{REPO}{number}")));
    let mut registry = json!({});
    for (number, name) in names.iter().enumerate() {
        let repo_id = repo_id(number);
        let path = format!("repos/{}", &proto::sha256_hex(&repo_id)[..32]);
        write_store(&world.sandbox.home.join(&path), &repo_id, world.rules);
        registry[repo_id] = json!({"aliases": [], "currentName": name, "path": path});
    }
    let registry = format!("{}\n", json!({"repositories": registry}));
    write(&world.sandbox.home.join("repositories.json"), registry);
    names
}

fn id(prefix: &str, number: usize) -> String {
    format!("{prefix}_{number:026}")
}

fn write_store(store: &Path, repo_id: &str, rules: usize) {
    let mut random = Rng::with_seed(1);
    let mut log = String::new();
    let mut records = 0;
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
    for number in 0..rules {
        let rule = id("kn", number);
        let (area, extension) = place(random.usize(..));
        let text = format!(
            "---\nschema_version: 1\nid: {rule}\nrepo_id: {repo_id}\nrevision: 1\nrule: {}\ncategory: other\nseverity: should\n\
             scope:\n  - {area}/**/*.{extension}\nstatus: active\ncreated_at: {AT}\nupdated_at: {AT}\n---\n{}\n",
            words(&mut random, 12),
            words(&mut random, 100),
        );
        write(&store.join(format!("knowledge/{rule}.md")), text);
        for position in 0..THREADS_TO_A_RULE {
            let index = number * THREADS_TO_A_RULE + position;
            let pull_request = 100_000 + number + position;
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
                "url": "https://example.com/comment", "created_at": AT, "updated_at": AT, "actor": actor,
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
            record("EvidenceCreated", &[&thread, &evidence]);
        }
    }
    write(&store.join("raw/all.jsonl"), log);
}
