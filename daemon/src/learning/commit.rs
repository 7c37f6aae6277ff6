//! What every route does with a model's verdict: creating a rule, counting a repeat, skipping a
//! job.

use proto::{
    Result,
    bounded::Text,
    calls::{
        Action, Activation, Activator, CodeExample, Evidence, Origin, OriginKind, OtherKeys, Patch,
        RuleDraft,
    },
    ids::{Digest, Glob, KnowledgeId},
    vocabulary::{Category, Severity, SkipReason, Status},
};
pub use rk_core::learning::write_up::Relative;
use rk_core::{
    learning::{
        self,
        revision::{self, Place},
    },
    model::{
        config::Config,
        example,
        job::{Job, PROMPT_VERSION},
        kv::{Contradiction, PilotCandidate},
        rule::Rule,
        scope,
        thread::Thread,
    },
};

use super::activation;
use crate::{
    delivery::tools::curate,
    store::{Change, evidence, exclusion},
};

/// Which model wrote a rule, and from which instructions. A new rule's `origin` records it.
#[derive(Debug, Clone)]
pub struct Author {
    pub provider: &'static str,
    pub model: String,
    pub prompt: PromptIdentity,
    /// Whether this model has passed `eval`.
    pub has_passed_eval: bool,
}

#[derive(Debug, Clone)]
pub struct PromptIdentity {
    pub version: &'static str,
    pub digest: Digest,
    pub schema_version: &'static str,
    pub schema_digest: Digest,
}

impl Author {
    /// The connected agent. Its model is unknown, so it cannot have passed `eval`.
    pub fn agent(prompt: PromptIdentity) -> Self {
        Self {
            provider: "host-assisted",
            model: "mcp-host".to_owned(),
            prompt,
            has_passed_eval: false,
        }
    }

    fn origin(&self, config: &Config) -> Origin {
        let mut other = OtherKeys::default();
        other.set("prompt_digest", &self.prompt.digest);
        other.set("output_schema_version", self.prompt.schema_version);
        other.set("output_schema_digest", &self.prompt.schema_digest);
        other.set("trust_policy_digest", config.trust.digest());
        Origin {
            kind: OriginKind::Distilled,
            provider: Some(self.provider.to_owned()),
            model: Some(self.model.clone()),
            prompt_version: Some(self.prompt.version.to_owned()),
            other,
        }
    }
}

impl PromptIdentity {
    /// The survey and the write-up.
    pub fn of_batches() -> Self {
        Self {
            version: PROMPT_VERSION,
            digest: learning::prompt_digest(),
            schema_version: "conventions-output-v1",
            schema_digest: Digest::of(learning::write_up::SCHEMA),
        }
    }
}

/// A rule that a model wrote, after its checks.
#[derive(Debug, Clone)]
pub struct NewRule {
    pub id: KnowledgeId,
    pub rule: Text,
    pub detail: Text,
    pub category: Category,
    pub severity: Severity,
    pub scope: Vec<Glob>,
    pub triggers: Vec<String>,
    pub example: Option<CodeExample>,
    pub relative: Option<Relative>,
}

/// Saves a rule that `threads` ask for, and returns its status. The caller adds the evidence.
pub fn create_rule(
    change: &mut Change,
    config: &Config,
    new: NewRule,
    threads: &[Thread],
    author: &Author,
) -> Result<Status> {
    let related = new
        .relative
        .as_ref()
        .and_then(|relative| change.rule(relative.id()));
    let is_contested = match &new.relative {
        Some(Relative::Contradicts(other)) => {
            change.put_record(
                new.id.as_str(),
                &Contradiction {
                    rule: other.clone(),
                },
            )?;
            true
        }
        Some(Relative::Overlaps(_)) => related
            .as_ref()
            .is_some_and(|file| !file.status().is_open()),
        None => false,
    };
    let qualifies =
        !is_contested && activation::qualifies(config, threads, new.severity, &new.scope);

    let draft = RuleDraft {
        rule: new.rule,
        detail: new.detail.to_string(),
        triggers: new.triggers,
        category: new.category,
        severity: new.severity,
        scope: new.scope,
        related_ids: related.iter().map(|file| file.id().clone()).collect(),
    };
    let mut rule = Rule::proposed(
        new.id.clone(),
        draft,
        author.origin(config),
        change.repo_id.clone(),
        &change.now,
    );
    rule.front.activation = Some(Activation {
        origin: Activator::Automatic,
        pinned: false,
        other: OtherKeys::default(),
    });
    if let Some(code) = &new.example {
        rule.body = example::append(&rule.body, code);
    }

    let starts_active = qualifies
        && author.has_passed_eval
        && config.trust.auto_activate_trusted_human
        && activation::Pilot::of(change.ledger(), change.catalog)?.has_passed();
    if starts_active {
        rule.front.status = Status::Active;
        change.save_rule(rule, Action::AutoActivated)?;
        return Ok(Status::Active);
    }
    if qualifies {
        change.put_record(new.id.as_str(), &PilotCandidate {})?;
    }
    change.save_rule(rule, Action::Proposed)?;
    Ok(Status::Proposed)
}

/// Counts `thread` as another request for an existing rule, and widens the rule's scope if its
/// threads now show that it is too narrow. A thread that a person removed from the rule stays out.
pub fn add_repeat(
    change: &mut Change,
    config: &Config,
    thread: &Thread,
    id: &KnowledgeId,
) -> Result<()> {
    if exclusion::is_excluded(change.ledger(), id, &thread.id)? {
        return Ok(());
    }
    let added = evidence::add_request(change, config, thread, id)?;
    let file = change.existing_rule(id)?;
    let old_scope = &file.front().scope;
    let Some(path) = thread
        .path
        .as_deref()
        .filter(|path| !scope::covers(old_scope, path))
    else {
        return Ok(());
    };
    let is_proposed_already = change.pending_proposals()?.iter().any(|proposal| {
        proposal.knowledge_id == *id
            && proposal
                .patch
                .scope
                .as_ref()
                .is_some_and(|wider| scope::covers(wider, path))
    });
    if is_proposed_already || !file.status().is_open() {
        return Ok(());
    }
    let evidence = evidence::active_for(change.ledger(), id)?;
    let places: Vec<_> = evidence.iter().filter_map(Place::of_evidence).collect();
    let Some(wider) = revision::wider_scope(old_scope, &places) else {
        return Ok(());
    };

    let patch = Patch {
        scope: Some(wider),
        ..Patch::default()
    };
    curate::amend(change, &file, patch, vec![added.evidence_id])
}

/// Ends a job whose thread teaches nothing, and withdraws what the thread supported before.
pub fn skip(
    change: &mut Change,
    mut job: Job,
    thread: &Thread,
    reason: SkipReason,
) -> Result<evidence::Withdrawal> {
    job.skip(Some(reason), &change.now);
    change.put_job(&job)?;
    if reason.withdraws_evidence() {
        withdraw_unconfirmed(change, thread, &[])
    } else {
        Ok(evidence::Withdrawal::default())
    }
}

/// Withdraws the thread's evidence for all rules but the `confirmed` ones. A model does not
/// overrule a person who tied these very words to a rule.
pub fn withdraw_unconfirmed(
    change: &mut Change,
    thread: &Thread,
    confirmed: &[KnowledgeId],
) -> Result<evidence::Withdrawal> {
    let catalog = change.catalog;
    let is_a_persons = |evidence: &Evidence| {
        let rule = catalog.get(&evidence.knowledge_id);
        rule.is_some_and(|entry| !evidence::is_distilled(&entry.file))
            && evidence.content_fingerprint == thread.content_fingerprint()
    };
    evidence::withdraw(change, &thread.id, |evidence| {
        !confirmed.contains(&evidence.knowledge_id) && !is_a_persons(evidence)
    })
}
