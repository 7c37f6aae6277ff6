//! Decisions and their undoing, on a real store.

use proto::{
    Code, Result,
    calls::{Evidence, Judgement, Patch, Proposal, RuleDraft, UndoStep},
    ids::{KnowledgeId, ThreadId},
    vocabulary::{Category, EvidenceStatus, ProposalStatus, Severity, Status},
};
use rk_core::{
    model::{config::Config, kv::Confirmation},
    testing::{numbered_rule, stored_sample},
};

use super::{concerns::Concern, item::Item, judge::Writer, undo};
use crate::store::{evidence, testing::TestStore};

fn judge(store: &TestStore, item: &Item, judgement: &Judgement) -> Result<Vec<UndoStep>> {
    store.write(|change| {
        let config = Config::default();
        let mut writer = Writer::new(change, &config, None);
        writer.judge(item, &item.seen(), judgement)?;
        Ok(writer.judged.undo.0)
    })
}

fn undo(store: &TestStore, steps: Vec<UndoStep>) -> Result<()> {
    store.write(|change| undo::undo_steps(change, steps))
}

fn confirmed(store: &TestStore, id: &KnowledgeId) -> Vec<proto::ids::Hex> {
    let record = store.read(|ledger| ledger.record::<Confirmation>(id.as_str()));
    record.unwrap().unwrap_or_default().0
}

#[test]
fn undoing_one_keep_leaves_the_earlier_ones() {
    let store = TestStore::new();
    let id = store.add(1, Status::Active);
    let keep = |concerns| {
        let item = Item::Doubted(store.entry(&id), concerns);
        judge(&store, &item, &Judgement::Approve).unwrap()
    };
    keep(vec![Concern::EvidenceWithdrawn]);
    let steps = keep(vec![
        Concern::FalsePositives(3),
        Concern::FilesGone(Vec::new()),
    ]);
    assert_eq!(confirmed(&store, &id).len(), 3);
    undo(&store, steps).unwrap();
    assert_eq!(confirmed(&store, &id), [Concern::EvidenceWithdrawn.key()]);
}

#[test]
fn undoing_the_edit_of_a_revision_does_not_reopen_it_once_it_is_applied() {
    let store = TestStore::new();
    let id = store.add(1, Status::Active);
    let proposal: Proposal = stored_sample("proposal");
    store
        .write(|change| change.put_proposal(&proposal))
        .unwrap();
    let stored = || {
        store
            .read(|ledger| ledger.proposal(&proposal.proposal_id))
            .unwrap()
            .unwrap()
    };
    let decide = |judgement| {
        judge(
            &store,
            &Item::Revision(store.entry(&id), stored()),
            &judgement,
        )
        .unwrap()
    };
    let edit = |severity| {
        Judgement::Edit(Patch {
            severity: Some(severity),
            ..Patch::default()
        })
    };

    let (first, second) = (
        decide(edit(Severity::Must)),
        decide(edit(Severity::Consider)),
    );
    undo(&store, second).unwrap();
    undo(&store, first).unwrap();
    assert_eq!(stored(), proposal);

    let edited = decide(edit(Severity::Must));
    decide(Judgement::Approve);
    assert_eq!(
        undo(&store, edited).unwrap_err().code,
        Code::ReviewItemChanged
    );
    assert_eq!(stored().status, ProposalStatus::Approved);
    assert_eq!(store.entry(&id).file.rule.body, "It panics.");
}

#[test]
fn a_merge_into_a_closed_rule_moves_no_evidence() {
    let store = TestStore::new();
    let id = store.add(1, Status::Proposed);
    let closed = store.add(2, Status::Rejected);
    let cited = store.write(|change| {
        change.put_thread(&stored_sample("thread"))?;
        change.put_evidence(&stored_sample::<Evidence>("evidence"))
    });
    cited.unwrap();
    let merged = judge(
        &store,
        &Item::Rule(store.entry(&id)),
        &Judgement::MergeInto(closed.clone()),
    );
    assert_eq!(merged.unwrap_err().code, Code::InvalidAdminState);
    assert_eq!(store.entry(&closed).counts.evidence_count, 0);
}

#[test]
fn a_judgement_is_refused_after_a_hand_edit_that_the_watcher_has_not_reported() {
    let store = TestStore::new();
    let id = store.add(1, Status::Proposed);
    let shown = Item::Rule(store.entry(&id));
    store.edit_by_hand(&id, " Edited.");
    let judged = judge(&store, &shown, &Judgement::Approve);
    assert_eq!(judged.unwrap_err().code, Code::ReviewItemChanged);
}

#[test]
fn an_undo_restores_only_a_version_from_the_history() {
    let store = TestStore::new();
    let id = store.add(1, Status::Proposed);
    let steps = judge(&store, &Item::Rule(store.entry(&id)), &Judgement::Reject).unwrap();

    let never_had = numbered_rule(1, Status::Active);
    let wrong_step = undo::restore_step(&never_had, &store.entry(&id).file.rule);
    assert_eq!(
        undo(&store, vec![wrong_step]).unwrap_err().code,
        Code::RequestInvalid
    );

    undo(&store, steps).unwrap();
    assert_eq!(store.entry(&id).file.status(), Status::Proposed);
}

#[test]
fn undoing_an_added_rule_leaves_a_candidate_with_its_text() {
    for (detail, body) in [("Other\r\nline ends.", "Other\nline ends."), ("", "")] {
        let store = TestStore::new();
        let draft = RuleDraft {
            rule: "Use UTC.".parse().unwrap(),
            detail: detail.to_owned(),
            category: Category::Other,
            severity: Severity::Should,
            scope: Vec::new(),
            triggers: Vec::new(),
            related_ids: Vec::new(),
        };
        let added = store.write(|change| {
            let config = Config::default();
            let mut writer = Writer::new(change, &config, None);
            Ok((
                writer.add_active(draft, &Patch::default())?,
                writer.judged.undo.0,
            ))
        });
        let (id, steps) = added.unwrap();
        undo(&store, steps).unwrap();
        let file = &store.entry(&id).file;
        assert_eq!(
            (file.status(), file.rule.body.as_str()),
            (Status::Proposed, body)
        );
    }
}

/// A rule with the sample thread as its evidence, and the steps that undo removing that thread.
fn with_thread_removed(store: &TestStore) -> (KnowledgeId, ThreadId, Vec<UndoStep>) {
    let id = store.add(1, Status::Active);
    let cited: Evidence = stored_sample("evidence");
    let stored = store.write(|change| {
        change.put_thread(&stored_sample("thread"))?;
        change.put_evidence(&cited)
    });
    stored.unwrap();
    let removal = Judgement::RemoveThread(cited.thread_id.clone());
    let steps = judge(store, &Item::Rule(store.entry(&id)), &removal).unwrap();
    (id, cited.thread_id, steps)
}

#[test]
fn a_removed_thread_neither_counts_as_withdrawn_nor_comes_back_with_a_merge() {
    let store = TestStore::new();
    let (id, _, _) = with_thread_removed(&store);
    assert!(!store.entry(&id).has_lost_its_evidence);

    let twin = store.add(2, Status::Proposed);
    let cited = store.write(|change| {
        evidence::add_request(change, &Config::default(), &stored_sample("thread"), &twin)
    });
    cited.unwrap();
    let merge = Judgement::MergeInto(id.clone());
    judge(&store, &Item::Rule(store.entry(&twin)), &merge).unwrap();
    assert_eq!(store.entry(&id).counts.evidence_count, 0);
}

#[test]
fn a_thread_that_was_deleted_since_its_removal_comes_back_as_withdrawn() {
    let store = TestStore::new();
    let (id, thread, steps) = with_thread_removed(&store);
    store.write(|change| change.remove_thread(&thread)).unwrap();
    undo(&store, steps).unwrap();
    let evidence = store.read(|ledger| ledger.evidence_for(&id)).unwrap();
    assert_eq!(evidence[0].status, EvidenceStatus::Withdrawn);
}

#[test]
fn nothing_is_approved_if_the_rule_to_replace_has_changed() {
    let store = TestStore::new();
    let old = store.add(1, Status::Active);
    let new = store.add(2, Status::Proposed);
    let replace = Judgement::Replace(Item::Rule(store.entry(&old)).seen());
    store.edit_by_hand(&old, " Edited.");
    let judged = judge(&store, &Item::Rule(store.entry(&new)), &replace);
    assert_eq!(judged.unwrap_err().code, Code::ReviewItemChanged);
    assert_eq!(store.entry(&new).file.status(), Status::Proposed);
}

#[test]
fn rules_that_are_approved_together_stay_candidates_if_one_has_changed() {
    let store = TestStore::new();
    let ids = [1, 2].map(|number| store.add(number, Status::Proposed));
    let shown = ids.each_ref().map(|id| Item::Rule(store.entry(id)));
    store.edit_by_hand(&ids[1], " Edited.");
    let judged = store.write(|change| {
        let config = Config::default();
        let mut writer = Writer::new(change, &config, None);
        let mut items = shown.iter();
        items.try_for_each(|item| writer.judge(item, &item.seen(), &Judgement::Approve))
    });
    assert_eq!(judged.unwrap_err().code, Code::ReviewItemChanged);
    assert_eq!(store.entry(&ids[0]).file.status(), Status::Proposed);
}
