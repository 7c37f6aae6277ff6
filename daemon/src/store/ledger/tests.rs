//! One unreadable row is named, loses nothing, and harms no other.

use proto::{
    Code, Time,
    calls::{Evidence, Proposal},
    ids::{EventId, KnowledgeId},
    vocabulary::Status,
};
use rk_core::{
    model::{
        job::Job,
        kv::Catch,
        sync_record::{Queued, SyncRecord},
        thread::Thread,
    },
    testing::stored_sample,
};

use crate::store::testing::TestStore;

/// Returns a store with one active rule, and with a row about it in each table.
fn filled_store() -> (TestStore, KnowledgeId) {
    let store = TestStore::new();
    let id = store.add(1, Status::Active);
    let filled = store.write(|change| {
        change.put_pull_request(&stored_sample("pull_request"))?;
        change.put_thread(&stored_sample("thread"))?;
        change.enqueue(&stored_sample("queued"))?;
        change.put_job(&stored_sample("job"))?;
        change.put_receipt("s1", &stored_sample("receipt"))?;
        change.put_evidence(&stored_sample("evidence"))?;
        change.put_outcome(&EventId::from(1), &stored_sample("outcome"))?;
        change.put_proposal(&stored_sample("proposal"))?;
        change.add_transmission(&stored_sample("transmission"))?;
        change.put_record::<Catch>("c1", &stored_sample("catch"))?;
        change.put_singleton::<SyncRecord>(&stored_sample("sync"))
    });
    filled.unwrap();
    (store, id)
}

fn spoil(store: &TestStore, table: &str, field: &str) {
    store.execute(&format!(
        "UPDATE {table} SET doc = json_set(doc, '$.{field}', 'private words')"
    ));
}

fn problems(store: &TestStore) -> Vec<String> {
    let problems = store.read(|ledger| ledger.unreadable_rows()).unwrap();
    problems
        .into_iter()
        .map(|problem| problem.message)
        .collect()
}

#[test]
fn an_unreadable_row_of_any_table_is_named_and_the_rules_are_served() {
    let (store, id) = filled_store();
    assert_eq!(problems(&store), [""; 0]);
    for (table, field) in [
        ("pull_requests", "snapshot_id"),
        ("threads", "comments"),
        ("sync_queue", "failures"),
        ("jobs", "state"),
        ("receipts", "phase"),
        ("evidence", "sources[0]"),
        ("outcomes", "outcome"),
        ("proposals", "patch"),
        ("transmissions", "route"),
    ] {
        spoil(&store, table, field);
    }
    store.execute(
        "UPDATE history SET etag = 'private words';
         UPDATE notes SET doc = 'private words';
         INSERT INTO pending_writes VALUES (7, 'a.md', 'private words', x'00')",
    );

    let store = store.reopened();
    assert_eq!(store.entry(&id).file.status(), Status::Active);
    store.add(2, Status::Proposed);
    insta::assert_snapshot!("unreadable_rows", problems(&store).join("\n"));
    let jobs = store.read(|ledger| ledger.jobs_by_state()).unwrap();
    assert_eq!(jobs.values().sum::<u64>(), 0);
    let pruned = store.write_ledger(|ledger| ledger.remove_records_before::<Catch>(&Time::now()));
    pruned.unwrap();
}

#[test]
fn an_unreadable_row_does_not_prove_that_something_is_absent() {
    let (store, id) = filled_store();
    for table in ["jobs", "receipts", "evidence", "outcomes", "proposals"] {
        store.execute(&format!(
            "UPDATE {table} SET doc = json_remove(doc, '$.at', '$.round', '$.status')"
        ));
    }
    let job: Job = stored_sample("job");
    let proposal: Proposal = stored_sample("proposal");
    let errors = store.read(|ledger| {
        Ok([
            ledger.job(&job.id).err(),
            ledger.receipt("s1").err(),
            ledger.receipts_of(&job.id).err(),
            ledger.outcome(&EventId::from(1)).err(),
            ledger.proposal(&proposal.proposal_id).err(),
        ])
    });
    for (position, error) in errors.unwrap().into_iter().enumerate() {
        assert_eq!(
            error.map(|error| error.code),
            Some(Code::LedgerDamaged),
            "{position}"
        );
    }
    assert!(
        store
            .read(|ledger| ledger.may_have_active_evidence(&id))
            .unwrap()
    );
    assert!(!store.read(|ledger| ledger.has_unfinished_jobs()).unwrap());
}

#[test]
fn an_unreadable_row_gives_way_to_a_record_that_is_made_again() {
    let (store, _) = filled_store();
    spoil(&store, "threads", "comments");
    spoil(&store, "sync_queue", "failures");
    spoil(&store, "evidence", "status");
    store.execute("UPDATE notes SET doc = 'private words' WHERE kind = 'sync'");
    let replaced = store.write(|change| {
        change.put_thread(&stored_sample::<Thread>("thread"))?;
        change.dequeue(1)?;
        change.put_evidence(&stored_sample::<Evidence>("evidence"))?;
        change.update_singleton(|record: &mut SyncRecord| record.failures_in_a_row = 1)
    });
    replaced.unwrap();
    assert_eq!(problems(&store), [""; 0]);
}

#[test]
fn an_unreadable_row_does_not_use_up_a_limit() {
    let (store, _) = filled_store();
    spoil(&store, "sync_queue", "failures");
    let second = Queued {
        number: 2,
        ..stored_sample("queued")
    };
    store.write(|change| change.enqueue(&second)).unwrap();
    let first = store.read(|ledger| ledger.queued_after((0, 0), 1)).unwrap();
    assert_eq!(first[0].number, 2);
}

#[test]
fn the_commented_code_follows_its_thread_and_is_filled_in_for_format_1() {
    let code_in = |store: &TestStore, glob: &str| -> Vec<String> {
        let scope = [glob.parse().unwrap()];
        let code = store.read(|ledger| ledger.commented_code(&ledger.commented_paths()?, &scope));
        code.unwrap().into_iter().map(|it| it.added_lines).collect()
    };
    let store = TestStore::new();
    let mut thread: Thread = stored_sample("thread");
    for (path, line) in [("web/a.ts", "old()"), ("src/a.rs", "new()")] {
        thread.path = Some(path.to_owned());
        thread.comments[0].diff_hunk = Some(format!("@@ -1 +1,2 @@\n kept()\n+{line}"));
        store.write(|change| change.put_thread(&thread)).unwrap();
    }
    assert_eq!(code_in(&store, "**"), ["new()\n"]);
    assert_eq!(code_in(&store, "web/**"), [""; 0]);

    store.execute(
        "DROP TRIGGER thread_changed; DROP TRIGGER thread_deleted; DROP TABLE commented_code;
         DROP INDEX unfinished_jobs; DROP INDEX threads_in_brief;
         ALTER TABLE threads DROP COLUMN path; ALTER TABLE threads DROP COLUMN written_at;
         PRAGMA user_version = 1",
    );
    let store = store.reopened();
    assert_eq!(code_in(&store, "src/**"), ["new()\n"]);
    let date = store.read(|ledger| ledger.thread_date(&thread.id)).unwrap();
    assert_eq!(date.as_ref(), Some(&thread.comments[0].created_at));

    store
        .write(|change| change.remove_thread(&thread.id))
        .unwrap();
    assert_eq!(code_in(&store, "**"), [""; 0]);
}
