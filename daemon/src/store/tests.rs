//! What a write looks at, and what it leaves alone.

use std::{
    fs,
    sync::{LazyLock, mpsc},
    thread,
};

use proto::{Code, Error, Result, calls::Action, ids::KnowledgeId, vocabulary::Status};
use rk_core::{
    model::{kv::PilotCandidate, thread::Thread},
    ranking::Question,
    testing::{numbered_rule, stored_sample},
};

use super::{Change, LedgerChange, testing::TestStore};

fn activate(change: &mut Change, id: &KnowledgeId) -> Result<()> {
    let mut rule = change.existing_rule(id)?.rule.clone();
    rule.front.status = Status::Active;
    change.save_rule(rule, Action::Approved)?;
    Ok(())
}

fn mark(ledger: LedgerChange, key: &str) -> Result<()> {
    ledger.put_record(key, &PilotCandidate {})
}

fn marks(store: &TestStore) -> Vec<String> {
    let marks = store.read(|ledger| ledger.records::<PilotCandidate>());
    marks.unwrap().into_keys().collect()
}

#[test]
fn a_write_leaves_other_files_to_the_watcher() {
    let store = TestStore::new();
    let written = store.add(1, Status::Proposed);
    let other = store.add(2, Status::Proposed);
    store.edit_by_hand(&other, " Edited.");

    store.write(|change| activate(change, &written)).unwrap();
    store.add(3, Status::Proposed);
    store.rescan_files(vec![format!("{written}.md")]).unwrap();
    assert_eq!(store.entry(&written).file.status(), Status::Active);
    assert_eq!(store.entry(&other).file.rule.body, "Why.");

    store.rescan_files(vec![format!("{other}.md")]).unwrap();
    assert_eq!(store.entry(&other).file.rule.body, "Why. Edited.");
    assert_eq!(
        store.actions(&other),
        [Action::Proposed, Action::EditedByHand]
    );
}

#[test]
fn a_write_builds_on_a_hand_edit_that_the_watcher_has_not_reported() {
    let store = TestStore::new();
    let id = store.add(1, Status::Proposed);
    store.edit_by_hand(&id, " Edited.");
    store.write(|change| activate(change, &id)).unwrap();
    assert!(store.text_of(&id).ends_with("Why. Edited."));
    assert_eq!(
        store.actions(&id),
        [Action::Proposed, Action::EditedByHand, Action::Approved]
    );
}

#[test]
fn a_write_follows_a_renamed_file_and_does_not_bring_back_a_deleted_one() {
    let store = TestStore::new();
    let id = store.add(1, Status::Proposed);
    let renamed = store.path_of(&id).with_file_name("renamed.md");
    fs::rename(store.path_of(&id), &renamed).unwrap();
    store.write(|change| activate(change, &id)).unwrap();
    assert_eq!(store.entry(&id).file.file_name, "renamed.md");

    fs::remove_file(renamed).unwrap();
    let error = store.write(|change| activate(change, &id)).unwrap_err();
    assert_eq!(error.code, Code::KnowledgeNotFound);
}

#[test]
fn a_rule_from_an_outdated_catalog_does_not_overwrite_a_hand_edit() {
    let store = TestStore::new();
    let id = store.add(1, Status::Proposed);
    let outdated = store.entry(&id).file.rule.clone();
    store.edit_by_hand(&id, " Edited.");
    let saved = store.write(|change| change.save_rule(outdated, Action::Reconciled));
    assert_eq!(saved.unwrap_err().code, Code::KnowledgeConflict);
    assert!(store.text_of(&id).ends_with("Why. Edited."));
    assert_eq!(store.entry(&id).file.rule.body, "Why. Edited.");
}

#[test]
fn a_hand_edit_during_a_write_stands() {
    let store = TestStore::new();
    let id = store.add(1, Status::Proposed);
    let written = store.write(|change| {
        activate(change, &id)?;
        store.edit_by_hand(&id, " Edited.");
        Ok(())
    });
    assert_eq!(written.unwrap_err().code, Code::KnowledgeConflict);
    assert_eq!(store.entry(&id).file.rule.body, "Why. Edited.");
    assert!(store.path_of(&id).with_extension("md.displaced").exists());
}

#[test]
fn a_ledger_write_neither_reads_the_folder_nor_changes_the_version() {
    let store = TestStore::new();
    let id = store.add(1, Status::Active);
    store.edit_by_hand(&id, " Edited.");
    let version = store.version();

    store.write_ledger(|ledger| mark(ledger, "a")).unwrap();
    assert_eq!(marks(&store), ["a"]);
    assert!(!version.has_changed().unwrap());
    assert_eq!(store.entry(&id).file.rule.body, "Why.");

    store
        .write(|change| change.put_record("b", &PilotCandidate {}))
        .unwrap();
    assert!(version.has_changed().unwrap());
}

#[tokio::test]
async fn a_failing_deferred_write_loses_only_itself() {
    let store = TestStore::new();
    // The open write holds the three back, so that they share one transaction.
    let deferred = store.write(|_| {
        store.write_soon(|ledger| mark(ledger, "before"));
        store.write_soon(|ledger| {
            mark(ledger, "failed")?;
            Err(Error::internal("this write fails"))
        });
        store.write_soon(|ledger| mark(ledger, "after"));
        Ok(())
    });
    deferred.unwrap();
    assert_eq!(marks(&store.reopened()), ["after", "before"]);
}

#[test]
fn a_read_does_not_wait_for_a_write() {
    let store = TestStore::new();
    let (began, has_begun) = mpsc::channel();
    let (finish, may_finish) = mpsc::channel::<()>();
    let writing = store.store.clone();
    let writer = thread::spawn(move || {
        writing.write(|change| {
            change.put_record("a", &PilotCandidate {})?;
            began.send(()).unwrap();
            may_finish.recv().map_err(Error::internal)
        })
    });
    has_begun.recv().unwrap();

    store.rescan_if_idle();
    assert!(marks(&store).is_empty());

    finish.send(()).unwrap();
    writer.join().unwrap().unwrap();
    assert_eq!(marks(&store), ["a"]);
}

#[test]
fn storing_a_thread_renews_the_entries_of_the_rules_that_cite_it() {
    let store = TestStore::new();
    let citing = store.save(numbered_rule(1, Status::Active));
    let other = store.add(2, Status::Active);
    store
        .write(|change| change.put_evidence(&stored_sample("evidence")))
        .unwrap();
    let before = store.catalog();

    store
        .write(|change| change.put_thread(&stored_sample::<Thread>("thread")))
        .unwrap();
    let is_renewed = |id| !std::sync::Arc::ptr_eq(before.get(id).unwrap(), &store.entry(id));
    assert!(is_renewed(&citing));
    assert!(!is_renewed(&other));
}

#[test]
fn an_unused_index_is_freed_and_comes_back_whole() {
    let store = TestStore::new();
    let id = store.add(1, Status::Active);
    let mut thread: Thread = stored_sample("thread");
    thread.comments[0].is_hidden = false;
    let cite = |change: &mut Change| {
        change.put_evidence(&stored_sample("evidence"))?;
        change.put_thread(&thread)
    };
    store.write(cite).unwrap();
    let holds_threads = || LazyLock::get(&store.entry(&id).doc.threads).is_some();
    let is_found_by_its_thread = || {
        let question = Question::new(&[], Some("unwrap"), None);
        store.catalog().index().rank(&question)[0].is_hit
    };
    assert!(!holds_threads());
    assert!(is_found_by_its_thread());

    store.age_index().unwrap();
    assert!(holds_threads());
    for _ in 0..3 {
        store.age_index().unwrap();
    }
    assert!(!holds_threads());
    assert!(is_found_by_its_thread());
}
