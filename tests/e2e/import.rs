//! `import`: what a team has written becomes proposals, once, and an export comes back whole.

use std::{fs, os::unix::fs::symlink};

use crate::support::*;

mod by_model;

const FORMATS: [&str; 4] = ["agents-md", "claude", "cursor", "copilot"];

/// A sandbox that works in a checkout with these files, and has no model.
fn checkout(files: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.cwd = sandbox.checkout("app", "https://github.com/acme/app", &["src/a.rs"]);
    allow_agent_model(&sandbox, false);
    for (path, content) in files {
        write(&sandbox.cwd.join(path), content);
    }
    sandbox
}

fn allow_agent_model(sandbox: &Sandbox, is_allowed: bool) {
    let switches = json!({"enabled": is_allowed, "allowReviewContentTransmission": is_allowed});
    sandbox.configure(json!({"hostAssistedDistillation": switches}));
}

fn inbox(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["ctl", "inbox"])["items"].take()
}

fn activate(sandbox: &Sandbox, id: &str) {
    replace_in(&sandbox.rule_path(id), "status: proposed", "status: active");
    sandbox.ok(&["reindex"]);
}

#[track_caller]
fn assert_nothing_new(sandbox: &Sandbox, args: &[&str]) {
    let before = (snapshot(&sandbox.store().join("knowledge")), inbox(sandbox));
    assert_has(&sandbox.ok(args), json!({"proposed": [], "revisions": []}));
    assert_eq!(
        (snapshot(&sandbox.store().join("knowledge")), inbox(sandbox)),
        before
    );
}

#[test]
fn every_tools_files_become_proposals_with_their_scope_and_source() {
    let mut sandbox = checkout(&[
        (
            "AGENTS.md",
            "\u{feff}# Guide\r\n\r\n- Never log tokens.\r\n",
        ),
        ("web/CLAUDE.md", "@../docs/web.md\n@../AGENTS.md\n"),
        ("docs/web.md", "- Use named exports.\n\n@web.md"),
        (
            ".claude/rules/db/sql.md",
            "---\npaths:\n  - db/**\n---\n- Use UTC.",
        ),
        (
            ".cursor/rules/a.mdc",
            "---\nglobs: **/*.rs,**/*.go\n---\n- Use UTC.",
        ),
        (
            ".github/copilot-instructions.md",
            "・コミットは小さくしてください。",
        ),
        (
            ".github/instructions/t.instructions.md",
            "---\napplyTo: 'tests/**'\n---\n- Avoid sleeps.",
        ),
        (".gitignore", ".cursor\nbuild\n"),
        ("build/AGENTS.md", "- Never read this."),
        ("vendor/lib/AGENTS.md", "- Never read that."),
    ]);
    symlink("AGENTS.md", sandbox.cwd.join("CLAUDE.md")).unwrap();
    sandbox.cwd.push("src");

    let preview = sandbox.ok(&["import", "--dry-run"]);
    assert_eq!(inbox(&sandbox), json!([]));
    let summary = sandbox.ok(&["import"]);
    assert_eq!(
        column(&preview["proposed"], "rule"),
        column(&summary["proposed"], "rule")
    );
    assert_has(
        &summary,
        json!({"skipped": [], "problems": [], "proposed": [
            {"rule": "Never log tokens.", "scope": [], "source": {"path": "AGENTS.md", "line": 3}},
            {"rule": "コミットは小さくしてください。", "scope": []},
            {"rule": "Use UTC.", "scope": ["**/*.go", "**/*.rs", "db/**"]},
            {"rule": "Avoid sleeps.", "scope": ["tests/**"]},
            {"rule": "Use named exports.", "scope": ["web/**"], "source": {"path": "docs/web.md"}},
        ]}),
    );
    let waiting = inbox(&sandbox);
    assert_eq!(column(&waiting, "kind"), ["candidate"; 5]);
    assert_eq!(
        waiting[0]["imported_from"],
        json!({"path": "AGENTS.md", "line": 3})
    );
    assert_eq!(waiting[0].get("stated_in"), None);
    assert!(sandbox.mcp().rules_for("src/a.rs").is_empty());
}

#[test]
fn a_second_import_does_nothing_whatever_became_of_the_proposals() {
    let rules = "- Use tabs.\n- Use UTC.\n- Use cents.\n- Use pnpm.\n";
    let sandbox = checkout(&[("src/AGENTS.md", rules)]);
    let summary = sandbox.ok(&["import"]);
    let ids = column(&summary["proposed"], "id");
    assert_nothing_new(&sandbox, &["import"]);

    sandbox.confirm(&["approve", ids[0]]);
    sandbox.confirm(&["reject", ids[1]]);
    sandbox.confirm(&[
        "edit",
        ids[2],
        "--rule",
        "Money is whole.",
        "--scope",
        "pay/**",
    ]);
    fs::remove_file(sandbox.rule_path(ids[3])).unwrap();
    sandbox.ok(&["reindex"]);
    let reformatted = rules.replace("- Use", "\n* **use**");
    write(
        &sandbox.cwd.join("src/AGENTS.md"),
        format!("# Moved\n{reformatted}"),
    );
    assert_nothing_new(&sandbox, &["import"]);
    sandbox.ok(&["export", "--format", "agents-md", "--out", "."]);
    assert_nothing_new(&sandbox, &["import"]);

    write(
        &sandbox.cwd.join("web/AGENTS.md"),
        "- Use cents.\n- Use UTC.\n- Use Vite.",
    );
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"proposed": [{"rule": "Use Vite."}], "revisions": [{"id": ids[2]}]}),
    );
    let waiting = inbox(&sandbox);
    let revision = items(&waiting)
        .iter()
        .find(|item| item["kind"] == "revision");
    assert_eq!(revision.unwrap()["scope"], json!(["pay/**", "web/**"]));
    assert_nothing_new(&sandbox, &["import"]);
}

#[test]
fn review_bots_files_are_found_and_a_linked_guide_is_named() {
    let yaml = "reviews:\n  path_instructions:\n    - path: db/**\n      instructions: Never drop a column.\n";
    let sandbox = checkout(&[
        (".coderabbit.yaml", yaml),
        (
            "REVIEW.md",
            "- Use UTC.\n\nFollow [this](docs/規約.md#a), `web/.cursor/BUGBOT.md` and gone.md.",
        ),
        (".gemini/styleguide.md", "- Use tabs."),
        ("web/.cursor/BUGBOT.md", "- Use Vite."),
        ("docs/規約.md", "- Use cents."),
        ("docs/REVIEW.md", "- Looks good."),
    ]);
    assert_has(
        &sandbox.ok(&["import"]),
        json!({
            "proposed": [
                {"rule": "Never drop a column.", "scope": ["db/**"], "source": {"line": 4}},
                {"rule": "Use UTC."}, {"rule": "Use tabs.", "scope": []}, {"rule": "Use Vite.", "scope": ["web/**"]},
            ],
            "skipped": [{"path": "REVIEW.md", "line": 3, "message": "it refers to docs/規約.md; name that file to import it"}],
        }),
    );
}

#[test]
fn a_rule_whose_instruction_was_reversed_comes_back_until_it_is_restored() {
    let original = "## Do\n- Commit the lock file.\n- Use UTC.";
    let sandbox = checkout(&[("AGENTS.md", original)]);
    let summary = sandbox.ok(&["import"]);
    let ids = column(&summary["proposed"], "id");
    ids.iter().for_each(|id| activate(&sandbox, id));

    let reversed = "## Do\n- Use UTC.\n## Don't\n- Commit the lock file.";
    write(&sandbox.cwd.join("AGENTS.md"), reversed);
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"rechecks": [{"id": ids[0]}]}),
    );
    assert_has(
        &inbox(&sandbox),
        json!([{"kind": "recheck", "id": ids[0]}, {"text": "Don't: Commit the lock file."}]),
    );

    write(&sandbox.cwd.join("AGENTS.md"), original);
    sandbox.ok(&["import"]);
    assert_eq!(column(&inbox(&sandbox), "kind"), ["candidate"]);
}

#[test]
fn packages_share_a_rule_only_if_they_say_the_same() {
    let file = |good, bad, logger| {
        format!(
            "- Name fields like `{good}`, never `{bad}`.\n- Use UTC.\n- Use our logger.\n  - It is {logger}."
        )
    };
    let sandbox = checkout(&[
        ("api/AGENTS.md", &file("user_id", "userId", "slog")),
        ("web/AGENTS.md", &file("userId", "user_id", "pino")),
    ]);
    let (api, web) = (json!({"scope": ["api/**"]}), json!({"scope": ["web/**"]}));
    assert_has(
        &sandbox.ok(&["import"])["proposed"],
        json!([api, {"rule": "Use UTC.", "scope": ["api/**", "web/**"]}, api, web, web]),
    );
    assert_nothing_new(&sandbox, &["import"]);

    write(
        &sandbox.cwd.join("admin/AGENTS.md"),
        "- Use our logger.\n  - It is zap.",
    );
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"proposed": [{"scope": ["admin/**"]}], "revisions": []}),
    );
}

#[test]
fn prose_is_named_as_unread_and_data_is_refused() {
    let yaml = "reviews:\n  - path: db/**\n    instructions: Never drop a column.\n";
    let sandbox = checkout(&[
        ("AGENTS.md", "- Use tabs.\n\nNever log tokens."),
        ("bot.yaml", yaml),
        ("a.py", "# Never\n- 1"),
    ]);
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"files": [{"instructions": 1, "unread_lines": [3]}]}),
    );
    assert_has(
        &sandbox.ok(&["import", "--all"]),
        json!({"files": [{"unread_lines": []}], "proposed": [{"rule": "Never log tokens."}]}),
    );
    write(&sandbox.cwd.join(".cursorrules"), yaml);
    for name in ["bot.yaml", "a.py", ".cursorrules"] {
        let error = sandbox.fails(&["import", "--all", name], 1, "CLI_OPERATION_FAILED");
        assert_says(&error, "not Markdown or plain text");
    }
    assert_eq!(items(&inbox(&sandbox)).len(), 2);
}

#[test]
#[cfg(debug_assertions)]
fn an_import_that_is_killed_at_any_step_can_be_run_again() {
    for step in [
        "before-commit",
        "after-commit",
        "before-rename",
        "after-rename",
        "after-files",
    ] {
        let sandbox = checkout(&[("AGENTS.md", "- Use tabs.\n- Use UTC.\n- Use cents.")]);
        sandbox.ok(&["sync"]);
        sandbox.crash_at(step);
        sandbox.run(&["import"]);
        assert!(!sandbox.root.join("crash").join(step).exists(), "{step}");
        sandbox.ok(&["import"]);
        assert_eq!(items(&inbox(&sandbox)).len(), 3, "{step}");
        assert_eq!(
            snapshot(&sandbox.store().join("knowledge")).len(),
            3,
            "{step}"
        );
    }
}

/// Returns the id of an active rule that has a trigger and a thread.
fn learn_a_rule(sandbox: &Sandbox) -> String {
    allow_agent_model(sandbox, true);
    add_thread(sandbox);
    let fields = json!({
        "scope": ["src/[id]/*.{rs,go}", "my docs/**"], "severity": "must",
        "reason": "It panics.\n\n```rust\nlet a = b?;\n```",
    });
    let id = sandbox
        .learn_from(&[("Do not unwrap", &[1])], fields)
        .remove(0);
    let triggers = "triggers: ['\\.unwrap\\(\\) -->|@Ignore']\nstatus:";
    replace_in(&sandbox.rule_path(&id), "status:", triggers);
    activate(sandbox, &id);
    id
}

fn add_thread(sandbox: &Sandbox) {
    let comments = [("reviewer", "We never unwrap.")];
    sandbox.github().thread(7, "src/a.rs", &comments)["comments"][0]["url"] =
        json!("https://github.com/acme/app/pull/7#discussion_r1");
    sandbox.ok(&["sync"]);
}

#[test]
fn committed_rules_reach_another_person_with_their_triggers_and_links() {
    let giver = checkout(&[]);
    let id = learn_a_rule(&giver);
    let original = giver.ok(&["show", &id]);
    let link = &original["threads"][0]["url"];
    let folder = giver.root.join("rules").display().to_string();
    giver.ok(&["export", "--format", "rules", "--out", &folder]);
    assert_nothing_new(&giver, &["import", &folder]);

    for has_synced in [false, true] {
        let taker = checkout(&[]);
        if has_synced {
            add_thread(&taker);
        }
        taker.ok(&["import", &folder]);
        let copy = taker.ok(&["show", &id]);
        let front = &copy["document"]["frontmatter"];
        for key in ["rule", "severity", "category", "scope", "triggers"] {
            assert_eq!(front[key], original["document"]["frontmatter"][key]);
        }
        assert_says(text(&copy["document"]["body"]), "```");
        assert_eq!(front["status"], "proposed");
        assert_eq!(
            front["origin"]["imported_from"]["evidence_links"],
            json!([link])
        );
        assert_eq!(items(&copy["threads"]).len(), usize::from(has_synced));

        activate(&taker, &id);
        taker.ok(&["export", "--check", "--format", "rules", "--out", &folder]);
    }
}

#[test]
fn a_changed_export_is_a_revision_and_an_old_one_is_nothing() {
    for format in FORMATS.into_iter().chain(["rules"]) {
        let (giver, taker) = (checkout(&[]), checkout(&[]));
        let id = learn_a_rule(&giver);
        let export_to = |name: &str| {
            let folder = giver.root.join(name).display().to_string();
            giver.ok(&["export", "--format", format, "--out", &folder]);
            folder
        };
        let old = export_to("old");
        let copy = taker.ok(&["import", &old])["proposed"][0].take();
        let original = giver.ok(&["show", &id])["document"]["frontmatter"].take();
        for key in ["rule", "severity"] {
            assert_eq!(copy[key], original[key], "{format}");
        }
        activate(&taker, text(&copy["id"]));
        giver.confirm(&["edit", &id, "--rule", "Return the error."]);
        assert_nothing_new(&giver, &["import", &old]);

        let new = export_to("new");
        assert_has(
            &taker.ok(&["import", &new]),
            json!({"revisions": [{"id": copy["id"]}]}),
        );
        assert_has(
            &inbox(&taker),
            json!([{"kind": "revision", "text": "Return the error."}]),
        );
        assert_nothing_new(&taker, &["import", &new]);
        assert_nothing_new(&taker, &["import", &old]);
    }
}

#[test]
fn a_candidate_that_the_files_state_is_marked_with_how_often_it_was_still_asked() {
    let sandbox = checkout(&[]);
    for number in 1..=3 {
        let comments = [("reviewer", "Can this fail?")];
        sandbox.github().thread(number, "src/a.rs", &comments);
    }
    sandbox.ok(&["sync"]);
    allow_agent_model(&sandbox, true);
    let rule = "Return errors instead of calling unwrap.";
    sandbox.learn_from(&[(rule, &[1, 2]), ("Close each socket.", &[3])], json!({}));
    assert_eq!(inbox(&sandbox)[0].get("stated_in"), None);

    let agents_md = sandbox.cwd.join("AGENTS.md");
    write(
        &agents_md,
        "# Rules\nNever unwrap; return the error.\n- Use tabs.",
    );
    let waiting = inbox(&sandbox);
    assert_eq!(
        waiting[0]["stated_in"],
        json!({"path": "AGENTS.md", "line": 2, "text": "Never unwrap; return the error.", "still_asked": 2})
    );
    assert_eq!(waiting[1].get("stated_in"), None);
    let mut console = sandbox.pty(&["review"]);
    console.wait_for("thin evidence");
    console.send("j");
    console.wait_for("AGENTS.md:2 already says");
    console.send("q");
    assert_eq!(console.finish(), 0);

    fs::rename(&agents_md, sandbox.cwd.join("STYLE.md")).unwrap();
    assert_eq!(inbox(&sandbox)[0].get("stated_in"), None);
    sandbox.ok(&["import", "STYLE.md"]);
    assert_eq!(inbox(&sandbox)[0]["stated_in"]["path"], "STYLE.md");
}

#[test]
fn a_file_cannot_reach_outside_the_checkout_or_bring_a_credential_or_a_foreign_link() {
    let note = json!({
        "id": "kn_00000000000000000000000001", "category": "style",
        "evidence": ["https://example.com/acme/app/pull/1", "https://github.com/acme/app/pull/1"],
    });
    let rules = format!(
        "@../private.md\n\n- Use the key ghp_{}.\n- Use \x1b[2J\u{202e}tabs.\n\
         - **must**: Use UTC.\n  <!-- repo-knowledge rule {note} -->",
        "A1".repeat(12)
    );
    let sandbox = checkout(&[("AGENTS.md", &rules), (".env", "Never show this.")]);
    write(&sandbox.root.join("private.md"), "- Never show that.");
    symlink("../private.md", sandbox.cwd.join("CLAUDE.md")).unwrap();
    symlink(".env", sandbox.cwd.join("GEMINI.md")).unwrap();

    let mut terminal = sandbox.pty(&["import", "--dry-run"]);
    assert_eq!(terminal.finish(), 0);
    assert_says(&terminal.screen(), "Use [invisible][2J[invisible]tabs.");
    let summary = sandbox.ok(&["import"]);
    assert_eq!(items(&summary["proposed"]).len(), 2);
    assert_has(
        &summary["skipped"],
        json!([{"line": 1}, {"line": 3}, {"path": "CLAUDE.md"}, {"path": "GEMINI.md"}]),
    );
    let shown = sandbox.ok(&["show", text(&note["id"])]);
    let source = &shown["document"]["frontmatter"]["origin"]["imported_from"];
    assert_eq!(source["evidence_links"], json!([note["evidence"][1]]));
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_the_others_are_imported() {
    let sandbox = checkout(&[]);
    assert_has(
        &sandbox.ok(&["import"]),
        json!({"files": [], "proposed": []}),
    );
    sandbox.fails(&["import", "AGENTS.md"], 2, "CLI_ARGUMENT_INVALID");

    write(&sandbox.cwd.join("AGENTS.md"), "- Use tabs.");
    write(
        &sandbox.cwd.join("CLAUDE.md"),
        b"# Rules\n- Use \x83\x5e\x83\x75.",
    );
    let error = sandbox.fails(&["import"], 1, "CLI_OPERATION_FAILED");
    assert_says(&error, "CLAUDE.md, line 2: this is not UTF-8");
    assert_eq!(column(&inbox(&sandbox), "text"), ["Use tabs."]);
}

#[test]
fn a_proposal_whose_instruction_changed_is_tagged_so() {
    let sandbox = checkout(&[("AGENTS.md", "- Indent with tabs.")]);
    sandbox.ok(&["import"]);
    write(&sandbox.cwd.join("AGENTS.md"), "- Indent with spaces.");
    sandbox.ok(&["import"]);
    let pty = sandbox.pty(&["review"]);
    pty.wait_for("instruction changed");
    assert!(!pty.screen().contains("dropped code"));
}
