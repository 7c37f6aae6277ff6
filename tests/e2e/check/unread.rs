//! What `check` could not read is named, and never passes.

use std::fs;

use super::{ORIGIN, places, shell, turn, with_rule};
use crate::support::*;

#[track_caller]
fn assert_incomplete(sandbox: &Sandbox, cause: &str) {
    let strict = sandbox.run(&["check", "--strict"]);
    assert_eq!(strict.code, 2);
    assert_says(&strict.json()["problems"].to_string(), cause);
    let lenient = sandbox.run(&["check", "--text"]);
    assert_eq!(lenient.code, 0);
    assert_says(&lenient.stdout, "Not checked:");
    assert_says(&lenient.stdout, "The check is incomplete");
}

#[test]
fn a_mistake_in_a_rule_file_is_named_wherever_people_look() {
    let (sandbox, id) = with_rule();
    shell(&sandbox, "add new src/a.rs");
    let path = sandbox.rule_path(&id);
    let sound = fs::read_to_string(&path).unwrap();
    for (from, to, cause, is_served) in [
        (
            "status: active",
            "status: activ",
            "did you mean `active`",
            false,
        ),
        (";?$'", "(?!x)'", "look-around", true),
        ("**/*.rs", "src/[", "does not close its [", true),
    ] {
        assert!(sound.contains(from), "{sound}");
        write(&path, sound.replace(from, to));
        sandbox.ok(&["reindex"]);
        assert_incomplete(&sandbox, cause);
        assert_says(&sandbox.ok(&["list"])["problems"].to_string(), cause);
        assert_says(&sandbox.run(&["doctor"]).stdout, cause);
        let found = sandbox.ok(&["search", "unwrapping"]);
        assert_eq!(items(&found["results"]).len(), usize::from(is_served));
    }
}

#[test]
fn a_folder_in_a_rule_file_means_its_files() {
    let (sandbox, id) = with_rule();
    shell(&sandbox, "add new src/a.rs; add new b.rs");
    replace_in(&sandbox.rule_path(&id), "**/*.rs", "./src");
    sandbox.ok(&["reindex"]);
    assert_eq!(places(&sandbox, &[]), ["src/a.rs:4"]);
}

#[test]
fn only_the_files_that_a_trigger_covers_can_be_too_large() {
    let (sandbox, _) = with_rule();
    sandbox.active_rule(
        &mut sandbox.mcp(),
        "Name things well.",
        json!({"scope": []}),
    );
    let huge = format!("{}\n", "x".repeat(1 << 20)).repeat(33);
    write(&sandbox.cwd.join("a.json"), &huge);
    write(&sandbox.cwd.join("image.rs"), b"\x89PNG\r\n\0");
    for stage in ["", "git add -A"] {
        shell(&sandbox, stage);
        assert_has(
            &sandbox.ok(&["check", "--strict"]),
            json!({"problems": [], "skipped_files": ["image.rs"], "changed_file_count": 2}),
        );
    }
    for stage in ["git reset; mv a.json a.rs", "git add -A"] {
        shell(&sandbox, stage);
        assert_incomplete(&sandbox, "too large");
    }
    shell(&sandbox, "add new src/a.rs; add new z.rs");
    assert_eq!(places(&sandbox, &[]), ["src/a.rs:4", "z.rs:1"]);
    assert_eq!(sandbox.run(&["check", "--strict"]).code, 1);
}

#[test]
fn a_text_that_git_is_told_not_to_compare_is_read() {
    let (sandbox, _) = with_rule();
    shell(
        &sandbox,
        "echo '*.rs -diff' > .gitattributes; add new src/a.rs",
    );
    assert_eq!(places(&sandbox, &[]), ["src/a.rs:4"]);
}

#[test]
fn a_partial_clone_is_never_fetched_into() {
    let (mut sandbox, _) = with_rule();
    shell(
        &sandbox,
        &format!(
            "git mv .gitignore .ignore; echo x >> .ignore; git mv src/a.rs src/b.rs; save Move
             add new src/b.rs; save More
             git config uploadpack.allowFilter true
             git clone --filter=blob:none \"file://$PWD\" ../partial
             git -C ../partial remote add upstream {ORIGIN}"
        ),
    );
    sandbox.cwd = sandbox.root.join("partial");
    sandbox.configure(json!({"workspaceMappings": {sandbox.cwd.to_str().unwrap(): REPO}}));
    let before = snapshot(&sandbox.cwd);
    let refusal = sandbox.fails(&["check", "--diff", "HEAD~"], 2, "CLI_OPERATION_FAILED");
    assert_says(&refusal, "partial clone");
    sandbox.ok(&["ctl", "inbox"]);
    sandbox.ok(&["report"]);
    assert!(snapshot(&sandbox.cwd) == before, "git has fetched");
    turn::begin(&sandbox);
    turn::step(&sandbox, "add own src/b.rs");
    assert_eq!(turn::stop_places(&sandbox), "src/b.rs:5");
    shell(&sandbox, "git checkout .; git diff HEAD~");
    assert_eq!(places(&sandbox, &["--diff", "HEAD~"]), ["src/b.rs:4"]);
}

#[test]
fn a_scope_that_misses_the_subfolders_by_mistake_is_named() {
    let (sandbox, id) = with_rule();
    let file = fs::read_to_string(sandbox.rule_path(&id)).unwrap();
    assert_says(&file, "**/*.rs");
    write(&sandbox.rule_path(&id), file.replace("**/*.rs", "*.rs"));
    sandbox.ok(&["reindex"]);
    shell(&sandbox, "add new src/a.rs");
    let ran = sandbox.run(&["check", "--strict"]);
    assert_eq!(ran.code, 2);
    assert_says(&ran.stdout, "did you mean `**/*.rs`?");
    // With such a file at the root, the scope may be meant as it is.
    shell(&sandbox, "echo one > build.rs");
    sandbox.ok(&["check", "--strict"]);
}
