//! `demo`: the sample repository through the real daemon and store, in a home that is thrown away.

mod sample;

use std::{env, fs, path::Path};

use console::style;
use proto::{
    Client, Error, Home, Result,
    bounded::{Count, Fraction},
    calls::{
        AddKnowledge, Candidate, Excerpt, GetRules, LeasedJob, Locate, MergeDecision, Phase,
        PrepareDistillation, Prepared, Relation, RuleView, RunSync, ShowRule, SubmitDistillation,
        Submitted, Target, Work,
    },
    ids::KnowledgeId,
};

use self::sample::Review;
use crate::{
    commands::decide::{describe_thread, scope},
    session::{Session, print_line},
    terminal::{count, indented},
};

const CONFIG: &str = r#"{
  "hostAssistedDistillation": {"enabled": true, "allowReviewContentTransmission": true},
  "trust": {"trustedLogins": ["sample-reviewer"]}
}"#;

pub fn run() -> Result<()> {
    let scratch = tempfile::Builder::new()
        .prefix("repo-knowledge-demo-")
        .tempdir()
        .map_err(Error::io("write into", &env::temp_dir()))?;
    let reviews = sample::reviews()?;
    let session = start(scratch.path(), &reviews)?;
    let shown = show(
        &session,
        &Target::named(sample::NAME.parse().map_err(Error::internal)?),
        &reviews,
    );
    session.stop_daemon()?;
    shown?;
    print_line(
        "The sample's home is gone again. For your own repository, run `repo-knowledge setup` in its checkout.",
    )
}

fn start(scratch: &Path, reviews: &[Review]) -> Result<Session> {
    let (home, programs) = (Home::at(scratch.join("home"))?, scratch.join("bin"));
    sample::install_gh(&programs, reviews)?;
    fs::create_dir(home.root())
        .and_then(|()| fs::write(home.config(), CONFIG))
        .map_err(Error::io("write", &home.config()))?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let directories = [programs, "/usr/bin".into(), "/bin".into()]
        .into_iter()
        .chain(env::split_paths(&inherited));
    Session::new(
        Client::new(home).with_search_path(env::join_paths(directories).map_err(Error::internal)?),
        false,
    )
}

fn show(session: &Session, target: &Target, reviews: &[Review]) -> Result<()> {
    let step = |title: &str, body: &str| {
        print_line(&format!(
            "{}\n{}",
            style(title).bold(),
            body.lines()
                .map(|line| format!("   {line}\n"))
                .collect::<String>()
        ))
    };
    let synced = session.call(
        target,
        RunSync {
            since: None,
            wait: true,
        },
    )?;
    print_line(&format!(
        "Synced {} of {}, a built-in sample. Nothing leaves this machine.\n",
        count(synced.discovered, "pull request"),
        sample::NAME
    ))?;

    let rules = distil(session, target, reviews)?;
    let first = rules
        .first()
        .ok_or_else(|| Error::internal("the sample gave no rule"))?;
    let view = session.call(target, ShowRule::Rule(first.clone()))?;
    let front = &view.document.frontmatter;
    step(
        "1. A reviewer corrects a pull request",
        &view.threads.iter().map(describe_thread).collect::<String>(),
    )?;
    let rule = format!(
        "{}\n{}{} · {} · {}",
        front.rule,
        indented(&view.document.body, ""),
        front.status,
        front.severity,
        scope(&front.scope)
    );
    step(
        "2. The comment becomes a proposed rule (written in advance: the demo calls no model)",
        &rule,
    )?;

    let mut question = GetRules::default();
    question
        .file_paths
        .push("src/orders/refund.rs".parse().map_err(Error::internal)?);
    let before = session.call(target, question.clone())?.rules.len();
    approve_by_editing(session, target, &view)?;
    let approval = format!(
        "Until then get_rules returns {}. The demo approves for you, by editing the rule's file.",
        count(before, "rule")
    );
    step("3. A person approves it", &approval)?;

    let answer = serde_json::to_string_pretty(&session.call(target, question)?.rules)
        .map_err(Error::internal)?;
    step(
        "4. An agent about to edit src/orders/refund.rs calls get_rules",
        &answer,
    )?;
    if crate::terminal::is_interactive()
        && crate::prompt::yes_or_no("Open the review console on the rest of the sample?", true)?
    {
        crate::console::run(session, target.clone())?;
    }
    Ok(())
}

/// Plays the agent's part in host-assisted distillation, for the threads that have a lesson.
fn distil(session: &Session, target: &Target, reviews: &[Review]) -> Result<Vec<KnowledgeId>> {
    let lessons: Vec<_> = reviews
        .iter()
        .filter_map(|review| Some((&review.path, review.lesson.as_ref()?)))
        .collect();
    let limit = Some(Count::clamped(lessons.len() as u32));
    let Prepared::Prepared { jobs, .. } = session.call(target, PrepareDistillation { limit })?
    else {
        return Ok(Vec::new());
    };
    let mut rules = Vec::new();
    for job in &jobs {
        if let Work::Extract { thread, .. } = &job.work
            && let Some((_, lesson)) = lessons
                .iter()
                .find(|(path, _)| thread.path.as_ref() == Some(path))
        {
            rules.extend(submit(session, target, job, candidate(lesson, thread))?);
        }
    }
    Ok(rules)
}

fn candidate(lesson: &AddKnowledge, thread: &Excerpt) -> Candidate {
    let AddKnowledge {
        rule,
        detail,
        category,
        severity,
        scope,
        ..
    } = lesson.clone();
    let evidence_comment_ids = thread
        .comments
        .iter()
        .take(1)
        .map(|comment| comment.id.clone())
        .collect();
    Candidate {
        rule,
        detail,
        category,
        severity,
        scope,
        confidence: Fraction::clamped(1.0),
        evidence_comment_ids,
        code_example: None,
    }
}

fn submit(
    session: &Session,
    target: &Target,
    job: &LeasedJob,
    candidate: Candidate,
) -> Result<Vec<KnowledgeId>> {
    let bare = |phase: Phase| -> Result<SubmitDistillation> {
        Ok(SubmitDistillation {
            phase,
            request_schema_version: Count::clamped(1),
            submission_id: format!("{}-{phase}", job.job_id)
                .parse()
                .map_err(Error::internal)?,
            job_id: job.job_id.clone(),
            lease_token: job.lease_token.parse().map_err(Error::internal)?,
            lease_generation: Count::clamped(job.lease_generation),
            thread_fingerprint: None,
            candidates: None,
            skip_reason: None,
            finalize_token: None,
            candidate_set_sha256: None,
            decisions: None,
        })
    };
    let extract = SubmitDistillation {
        thread_fingerprint: Some(job.thread_fingerprint.clone()),
        candidates: Some(vec![candidate]),
        ..bare(Phase::Extract)?
    };
    let Submitted::Extracted(request) = session.call(target, extract)? else {
        return Ok(Vec::new());
    };
    let decisions = request.candidates.into_iter().map(|each| MergeDecision {
        candidate_id: each.candidate_id,
        relation: Relation::Different,
        target_id: None,
    });
    let finalize = SubmitDistillation {
        finalize_token: request.question.finalize_handle.finalize_token.parse().ok(),
        candidate_set_sha256: Some(request.question.candidate_set_sha256),
        decisions: Some(decisions.collect()),
        ..bare(Phase::Finalize)?
    };
    Ok(match session.call(target, finalize)? {
        Submitted::Finalized(done) => done.created_proposed,
        _ => Vec::new(),
    })
}

/// The approving routes need a terminal, which the demo may not have; anyone may edit a rule's file.
fn approve_by_editing(session: &Session, target: &Target, view: &RuleView) -> Result<()> {
    let path = session
        .call(target, Locate {})?
        .storage_path
        .unwrap_or_default()
        .join(&view.document.path);
    let edited = fs::read_to_string(&path)
        .map(|text| text.replacen("status: proposed", "status: active", 1));
    edited
        .and_then(|text| fs::write(&path, text))
        .map_err(Error::io("edit", &path))?;
    session.call(target, proto::calls::Reindex {}).map(drop)
}
