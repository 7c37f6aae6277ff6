//! Nothing acknowledged is ever lost: seeded work against a daemon that keeps being killed.
//! `KILLS` and `SEED` choose a longer or another run.

#![cfg(debug_assertions)]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, thread,
    time::Duration,
};

use nix::sys::signal::{Signal, kill};
use rusqlite::{Connection, OpenFlags};

use crate::support::{model::Batch, *};

const STEPS: [&str; 5] = [
    "before-commit",
    "after-commit",
    "before-rename",
    "after-rename",
    "after-files",
];
const KILLS_TO_A_HOME: u64 = 25;

#[derive(Debug, Clone, Copy)]
enum Work {
    Propose,
    Sync,
    Distil,
    Survey,
    Import,
    Approve,
    RecordOutcome,
    EditByHand,
}

/// In this order, each kind of work finds what it needs.
const WORK: [Work; 8] = [
    Work::Sync,
    Work::Distil,
    Work::Survey,
    Work::Import,
    Work::Propose,
    Work::Approve,
    Work::RecordOutcome,
    Work::EditByHand,
];

struct KnownRule {
    /// No two rules have the same title.
    title: String,
    is_approved: bool,
}

/// What the daemon has said is stored.
#[derive(Default)]
struct Acknowledged {
    rules: BTreeMap<String, KnownRule>,
    /// The last line that was added to each rule by hand.
    hand_edits: BTreeMap<String, String>,
    outcomes: Vec<Value>,
    threads: u64,
}

struct Harness<'a> {
    sandbox: &'a Sandbox,
    mcp: Mcp,
    known: Acknowledged,
    random: &'a mut fastrand::Rng,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn every_acknowledged_write_is_there_exactly_once() {
    let mut random = fastrand::Rng::with_seed(setting("SEED", 1));
    let mut acknowledged = 0;
    for _ in 0..setting("KILLS", KILLS_TO_A_HOME).div_ceil(KILLS_TO_A_HOME) {
        let sandbox = Sandbox::new();
        let mut harness = Harness {
            sandbox: &sandbox,
            mcp: sandbox.mcp(),
            known: Acknowledged::default(),
            random: &mut random,
        };
        for kill in 0..KILLS_TO_A_HOME {
            // A daemon that refused all work would lose nothing, so from time to time, with no kill
            // due, every kind of work must succeed.
            if kill % 8 == 0 {
                for work in WORK {
                    assert!(
                        harness.attempt(work).is_some(),
                        "{work:?} was not acknowledged"
                    );
                }
            }
            harness.work_until_killed();
            harness.check_files_before_recovery();
            harness.check_acknowledged_work();
            harness.check_files_after_recovery();
        }
        let known = &harness.known;
        acknowledged += known.rules.len() + known.outcomes.len() + known.hand_edits.len();
    }
    println!("{acknowledged} rules, outcomes and edits were acknowledged and kept");
}

impl Harness<'_> {
    fn work_until_killed(&mut self) {
        let pid = self.sandbox.daemon_pid().unwrap();
        let killer = match STEPS.get(self.random.usize(..2 * STEPS.len())) {
            Some(step) => {
                self.sandbox.crash_at(step);
                None
            }
            None => {
                let delay = Duration::from_micros(self.random.u64(..120_000));
                Some(thread::spawn(move || {
                    thread::sleep(delay);
                    kill(pid, Signal::SIGKILL).unwrap();
                }))
            }
        };
        while self.sandbox.daemon_pid() == Some(pid) {
            let work = self.random.choice(WORK).unwrap();
            self.attempt(work);
        }
        if let Some(killer) = killer {
            killer.join().unwrap();
        }
    }

    /// Returns `None` if the work was not acknowledged, or if there was nothing to do it on.
    fn attempt(&mut self, work: Work) -> Option<()> {
        let title = format!("Rule {}", self.random.u64(..));
        match work {
            Work::Propose => {
                let draft = json!({"rule": title, "detail": "d", "category": "docs", "severity": "must", "scope": []});
                let added = self.call("add_knowledge", draft)?;
                self.remember(&added["id"], title);
            }
            Work::Sync => self.sync(&["Only here: fix it."])?,
            Work::Survey => {
                self.sync(&[&title, &title])?;
                self.learn()?;
                self.remember_listed(title)?;
            }
            Work::Import => {
                // The file keeps its earlier lines, so a later import meets one that was cut short.
                let sentence = format!("Never break {title}.");
                let file = self.sandbox.cwd.join("AGENTS.md");
                let earlier = fs::read_to_string(&file).unwrap_or_default();
                write(&file, format!("{earlier}- {sentence}\n"));
                self.run(&["import", "--no-model", "AGENTS.md"])?;
                self.remember_listed(sentence)?;
            }
            Work::Distil => {
                let prepared = self.call("prepare_distillation", json!({}))?;
                let job = prepared["jobs"].get(0)?;
                // A kill between the two phases leaves a job that only has to be finalized.
                let mut question = job.clone();
                if job["phase"] == "extract" {
                    let extraction = Mcp::extraction(job, json!([candidate(job, &title)]));
                    question = self.call("submit_distillation", extraction)?;
                }
                let finalization = Mcp::finalization(job, &question, "different", None);
                let done = self.call("submit_distillation", finalization)?;
                let title = text(&question["candidates"][0]["candidate"]["rule"]);
                self.remember(&done["created_proposed"][0], title.to_owned());
            }
            Work::Approve => {
                let id = self.choose_rule(|rule| !rule.is_approved)?;
                let mut pty = self.sandbox.pty(&["approve", &id]);
                pty.send(&format!("approve {id}\r"));
                if pty.finish() != 0 {
                    return None;
                }
                self.known.rules.get_mut(&id)?.is_approved = true;
            }
            Work::RecordOutcome => {
                let id = self.choose_rule(|rule| rule.is_approved)?;
                let mut recorded = self.call("record_outcome", crate::mcp::outcome(&id, &title))?;
                self.known.outcomes.push(recorded["event_id"].take());
            }
            Work::EditByHand => {
                let id = self.choose_rule(|_| true)?;
                let line = format!("\nEdit of {title}");
                // The file is saved as editors do it, so that the daemon never reads half of it.
                let draft = self.sandbox.root.join("draft");
                write(&draft, self.text_of(&id) + &line);
                fs::rename(draft, self.sandbox.rule_path(&id)).unwrap();
                self.known.hand_edits.insert(id, line);
            }
        }
        Some(())
    }

    /// Syncs one new pull request for each request.
    fn sync(&mut self, requests: &[&str]) -> Option<()> {
        let mut number = self.sandbox.github().pull_requests.len() as u64;
        for request in requests {
            number += 1;
            self.sandbox
                .github()
                .thread(number, "a.rs", &[("reviewer", request)]);
        }
        self.call("sync_repo", json!({}))?;
        self.known.threads = number;
        Some(())
    }

    /// Answers surveys and write-ups until none is left.
    fn learn(&mut self) -> Option<()> {
        let mut step = self.call("distill_reviews", json!({}))?;
        while step["state"] == "working" {
            let batch = &step["batch"];
            let answer = Batch::of(text(&batch["data"])).answer();
            let arguments = json!({"batch_id": batch["batch_id"], "answer": answer});
            step = self.call("distill_reviews", arguments)?;
        }
        Some(())
    }

    fn run(&self, args: &[&str]) -> Option<Value> {
        let ran = self.sandbox.run(args);
        (ran.code == 0).then(|| ran.json())
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        let result = self.mcp.call(tool, arguments)["structuredContent"]["result"].take();
        Some(result).filter(Value::is_object)
    }

    fn remember(&mut self, id: &Value, title: String) {
        let rule = KnownRule {
            title,
            is_approved: false,
        };
        self.known.rules.insert(text(id).to_owned(), rule);
    }

    /// For work that was acknowledged without the rule's id, as a repeated call is.
    fn remember_listed(&mut self, title: String) -> Option<()> {
        let listed = self.run(&["list"])?;
        let mut rules = items(&listed["knowledge"]).iter();
        let rule = rules.find(|rule| rule["rule"] == title).expect(&title);
        self.remember(&rule["id"], title);
        Some(())
    }

    fn choose_rule(&mut self, fits: fn(&KnownRule) -> bool) -> Option<String> {
        let fitting: Vec<_> = self
            .known
            .rules
            .iter()
            .filter(|(_, rule)| fits(rule))
            .collect();
        let (id, _) = self.random.choice(fitting)?;
        Some(id.clone())
    }

    fn text_of(&self, id: &str) -> String {
        fs::read_to_string(self.sandbox.rule_path(id)).unwrap()
    }

    /// Reads the ledger without writing to it, so that the test itself recovers nothing.
    fn last_versions(&self) -> Vec<LastVersion> {
        let path = self.sandbox.store().join("ledger.sqlite");
        let ledger = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        let sql = "SELECT rule_id, etag, rule_id || '.md' IN (SELECT file_name FROM pending_writes), max(position)
                   FROM history GROUP BY rule_id";
        let mut query = ledger.prepare(sql).unwrap();
        let versions = query.query_map([], |row| {
            Ok(LastVersion {
                id: row.get(0)?,
                etag: row.get(1)?,
                is_pending: row.get(2)?,
            })
        });
        versions.unwrap().map(Result::unwrap).collect()
    }

    fn file_is(&self, version: &LastVersion) -> bool {
        proto::sha256_hex(self.text_of(&version.id)) == version.etag
    }

    /// As the kill left them, a file differs from its history only through a pending write or a
    /// hand edit.
    fn check_files_before_recovery(&self) {
        for version in self.last_versions() {
            if version.is_pending || self.file_is(&version) {
                continue;
            }
            let edit = self.known.hand_edits.get(&version.id);
            let text = self.text_of(&version.id);
            assert!(edit.is_some_and(|line| text.ends_with(line)), "{text}");
        }
    }

    fn check_acknowledged_work(&mut self) {
        let listed = self.sandbox.ok(&["list"]);
        assert_eq!(listed.get("problems"), None);
        // Work that was cut short and then done again must not double a rule either.
        let titles = column(&listed["knowledge"], "rule");
        assert_eq!(titles.iter().collect::<BTreeSet<_>>().len(), titles.len());
        for (id, rule) in &mut self.known.rules {
            let copies: Vec<_> = items(&listed["knowledge"])
                .iter()
                .filter(|copy| copy["rule"] == rule.title)
                .collect();
            assert_eq!(copies.len(), 1, "{}", rule.title);
            assert_eq!(copies[0]["id"], *id);
            if rule.is_approved {
                assert_eq!(copies[0]["status"], "active", "{id}");
            }
            // An approval that was cut off before its answer may have taken effect all the same.
            rule.is_approved = copies[0]["status"] == "active";
        }
        for (id, line) in &self.known.hand_edits {
            assert_says(&self.text_of(id), line);
        }
        let outcomes = self.sandbox.rows("SELECT json_quote(id) FROM outcomes");
        assert_eq!(outcomes.len(), self.known.outcomes.len());
        for id in &self.known.outcomes {
            assert!(outcomes.contains(id), "{id}");
        }
        assert!(self.count("threads") >= self.known.threads);
        assert_eq!(self.count("jobs"), self.count("threads"));
        assert_eq!(
            self.count("evidence"),
            self.count("jobs WHERE state = 'done'")
        );
    }

    /// An ordinary start is all the recovery that there is. Nothing here runs `reindex`.
    fn check_files_after_recovery(&self) {
        assert_eq!(self.count("pending_writes"), 0);
        let files = snapshot(&self.sandbox.store().join("knowledge"));
        assert_eq!(
            files.len(),
            self.last_versions().len(),
            "{:?}",
            files.keys()
        );
        // The watcher may still be recording the last hand edit.
        eventually("each file to be the last version in its history", || {
            self.last_versions()
                .iter()
                .all(|version| self.file_is(version))
        });
    }

    fn count(&self, rows: &str) -> u64 {
        let counts = self
            .sandbox
            .rows(&format!("SELECT json_quote(count(*)) FROM {rows}"));
        counts[0].as_u64().unwrap()
    }
}

/// The newest entry in a rule's history.
struct LastVersion {
    id: String,
    etag: String,
    is_pending: bool,
}
