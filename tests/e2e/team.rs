//! A team shares rules as committed files: with each other, with its hooks and with its CI.

mod ci;
mod elsewhere;

use std::{fs, path::Path};

use crate::support::*;

const RULES: &str = ".repo-knowledge/rules";
const UNWRAP: &str = "Never unwrap.";
const UTC: &str = "Store times in UTC.";

/// A machine with a clone of `forge`, which is `acme/app` as far as the program can tell.
fn machine(mut sandbox: Sandbox, forge: &Path) -> Sandbox {
    sandbox.git(&sandbox.root, &["clone", forge.to_str().unwrap(), "app"]);
    sandbox.cwd = sandbox.root.join("app");
    git(
        &sandbox,
        &["remote", "add", "github", "https://github.com/acme/app"],
    );
    sandbox
}

#[track_caller]
fn git(sandbox: &Sandbox, args: &[&str]) {
    sandbox.git(&sandbox.cwd, args);
}

fn push(sandbox: &Sandbox) {
    git(sandbox, &["add", "-A"]);
    git(sandbox, &["commit", "-m", "Change"]);
    git(sandbox, &["push", "origin", "HEAD"]);
}

#[track_caller]
fn export(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["export", "--format", "rules", "--out", RULES])
}

fn file_names(sandbox: &Sandbox) -> Vec<String> {
    let files = snapshot(&sandbox.cwd.join(RULES)).into_keys();
    files.map(|name| name.display().to_string()).collect()
}

/// Pulls, and returns the kind, the sentence and the id of each item that then waits.
fn pull(sandbox: &Sandbox) -> Vec<[String; 3]> {
    git(sandbox, &["pull", "--ff-only", "origin", "main"]);
    let inbox = sandbox.ok(&["ctl", "inbox"]);
    let waiting = items(&inbox["items"])
        .iter()
        .filter(|it| it["kind"] != "suggestion");
    waiting
        .map(|it| ["kind", "text", "id"].map(|key| text(&it[key]).to_owned()))
        .collect()
}

#[track_caller]
fn only(waiting: Vec<[String; 3]>, kind: &str, sentence: &str) -> String {
    let [[found_kind, found, id]] = &waiting[..] else {
        panic!("{waiting:?}");
    };
    assert_eq!([found_kind, found], [kind, sentence]);
    id.clone()
}

fn served(sandbox: &Sandbox) -> Vec<String> {
    let mut rules = sandbox.mcp().rules_for("src/lib.rs");
    rules.sort();
    rules
}

struct Team {
    maintainer: Sandbox,
    colleague: Sandbox,
    unwrap: String,
    utc: String,
    forge: tempfile::TempDir,
}

/// A maintainer learns, approves, exports and commits, and a colleague clones and takes over.
fn team() -> Team {
    let forge = tempfile::tempdir().unwrap();
    let maintainer = Sandbox::new();
    maintainer.git(forge.path(), &["init", "--bare"]);
    let maintainer = machine(maintainer, forge.path());
    git(&maintainer, &["checkout", "-B", "main"]);
    write(&maintainer.cwd.join("src/lib.rs"), "fn main() {}\n");
    for (number, comment) in [(1, "Please don't unwrap here."), (2, "UTC, please.")] {
        maintainer
            .github()
            .thread(number, "src/lib.rs", &[("a-reviewer", comment)]);
    }
    maintainer.ok(&["sync"]);
    let ids = maintainer.learn_from(&[(UNWRAP, &[1]), (UTC, &[2])], json!({}));
    let [unwrap, utc] = <[String; 2]>::try_from(ids).unwrap();
    maintainer.confirm(&["approve", &unwrap]);
    maintainer.confirm(&["approve", &utc]);
    maintainer.confirm(&["edit", &unwrap, "--trigger", r"\.unwrap\("]);
    export(&maintainer);
    push(&maintainer);

    let colleague = machine(Sandbox::bare(), forge.path());
    let mut setup = colleague.pty(&["setup"]);
    setup.wait_for("Take 2 committed rules? [y/N]");
    assert_says(&setup.screen(), &format!("[should] {UNWRAP}"));
    assert_says(&setup.screen(), "Reviewers ask for it.");
    assert_eq!(served(&colleague), [""; 0]);
    setup.send("y\r");
    setup.wait_for("Run it as a service?");
    // Their GitHub has no reviews, so there is nothing to send.
    assert!(!setup.screen().contains("model"), "{}", setup.screen());
    setup.send("n\r");
    assert_eq!(setup.finish(), 0, "{}", setup.screen());
    assert_eq!(served(&colleague), [UNWRAP, UTC]);
    Team {
        maintainer,
        colleague,
        unwrap,
        utc,
        forge,
    }
}

#[test]
fn two_people_and_their_ci_share_rules_and_lose_none() {
    let team = team();
    let (maintainer, colleague) = (&team.maintainer, &team.colleague);
    assert_eq!(
        file_names(maintainer),
        ["never-unwrap.md", "store-times-in-utc.md"]
    );
    let file = fs::read_to_string(maintainer.cwd.join(RULES).join("never-unwrap.md")).unwrap();
    assert_says(
        &file,
        "triggers:\n  - '\\.unwrap\\('\nlinks:\n  - 'https://github.com/acme/app/pull/",
    );
    assert!(
        !file.contains("Please") && !file.contains("a-reviewer"),
        "{file}"
    );
    let committed = snapshot(&colleague.cwd.join(RULES));
    export(colleague);
    assert_eq!(snapshot(&colleague.cwd.join(RULES)), committed);

    // Each changes another field of one rule, and the colleague writes a new one by hand.
    let reworded = "Return errors instead of unwrapping.";
    maintainer.confirm(&["edit", &team.unwrap, "--rule", reworded]);
    colleague.confirm(&["edit", &team.unwrap, "--severity", "must"]);
    export(maintainer);
    push(maintainer);
    assert!(pull(maintainer).is_empty());
    let revision = only(pull(colleague), "revision", reworded);
    assert_has(&export(colleague), json!({"held": [UNWRAP], "removed": []}));
    assert_eq!(served(colleague), [UNWRAP, UTC]);
    colleague.confirm(&["approve-revision", &revision]);
    export(colleague);
    write(
        &colleague.cwd.join(RULES).join("cents.md"),
        "Keep money in cents.\n",
    );
    push(colleague);

    for [kind, _, id] in pull(maintainer) {
        let command = if kind == "revision" {
            "approve-revision"
        } else {
            "approve"
        };
        maintainer.confirm(&[command, &id]);
    }
    colleague.confirm(&[
        "approve",
        &only(pull(colleague), "candidate", "Keep money in cents."),
    ]);
    for home in [maintainer, colleague] {
        assert_eq!(served(home), ["Keep money in cents.", reworded, UTC]);
        assert_has(
            &home.ok(&["export", "--check"]),
            json!({"rules": 3, "kept": 0}),
        );
    }

    let ci = machine(Sandbox::bare(), team.forge.path());
    fs::remove_file(ci.root.join("bin/gh")).unwrap();
    git(&ci, &["checkout", "-b", "change"]);
    write(
        &ci.cwd.join("src/lib.rs"),
        "fn main() {\n    run().unwrap();\n}\n",
    );
    git(&ci, &["commit", "-am", "Run"]);
    let ran = ci.run(&[
        "check",
        "--rules",
        RULES,
        "--diff",
        "origin/main...HEAD",
        "--strict=must",
    ]);
    assert_eq!(ran.code, 1, "{ran:?}");
    assert_has(
        &ran.json(),
        json!({"active_rule_count": 3, "findings": [{"rule": reworded, "path": "src/lib.rs", "line": 2}]}),
    );
    assert!(!ci.home.exists());
    assert!(snapshot(&ci.root.join("user")).is_empty());
}

#[test]
fn a_rule_that_the_team_removes_comes_back_for_a_decision_and_is_not_exported_again() {
    let Team {
        maintainer,
        colleague,
        utc,
        forge: _forge,
        ..
    } = team();
    colleague.confirm(&["retire", &utc]);
    export(&colleague);
    push(&colleague);

    only(pull(&maintainer), "recheck", UTC);
    assert_eq!(served(&maintainer), [UNWRAP, UTC]);
    assert_has(&export(&maintainer), json!({"held": [UTC]}));
    assert_eq!(file_names(&maintainer), ["never-unwrap.md"]);
    maintainer.confirm(&["edit", &utc, "--severity", "must"]);
    export(&maintainer);
    assert_eq!(file_names(&maintainer).len(), 2);
}

#[test]
fn only_the_newest_change_waits_and_a_revert_is_a_change() {
    let Team {
        maintainer,
        colleague,
        utc,
        forge: _forge,
        ..
    } = team();
    let publish = |option, value| {
        maintainer.confirm(&["edit", &utc, option, value]);
        export(&maintainer);
        push(&maintainer);
    };
    publish("--rule", "Use TAI.");
    only(pull(&colleague), "revision", "Use TAI.");
    publish("--rule", UTC);
    assert!(pull(&colleague).is_empty());
    publish("--rule", "Use GPS time.");
    pull(&colleague);
    publish("--severity", "must");
    colleague.confirm(&[
        "approve-revision",
        &only(pull(&colleague), "revision", "Use GPS time."),
    ]);
    assert_has(&colleague.ok(&["export", "--check"]), json!({"kept": 0}));
    publish("--severity", "should");
    only(pull(&colleague), "revision", "Use GPS time.");

    // The maintainer's own export is no news, although they have edited the rule again since.
    maintainer.confirm(&["edit", &utc, "--rule", "Use sidereal time."]);
    assert!(pull(&maintainer).is_empty());
}

#[test]
fn a_file_that_cannot_be_read_is_neither_gone_nor_overwritten() {
    let Team {
        maintainer,
        colleague,
        forge: _forge,
        ..
    } = team();
    let path = maintainer.cwd.join(RULES).join("never-unwrap.md");
    replace_in(&path, "severity: should", "severity: shuold");
    push(&maintainer);
    assert!(pull(&colleague).is_empty());
    let args = ["export", "--format", "rules", "--out", RULES];
    assert_says(
        &colleague.fails(&args, 1, "INVALID_KNOWLEDGE_STATE"),
        "never-unwrap.md, line 3",
    );
}

#[test]
fn committed_rules_are_not_served_and_a_change_is_not_clean_until_a_person_takes_them() {
    let team = team();
    git(&team.maintainer, &["mv", RULES, "conventions"]);
    push(&team.maintainer);
    assert!(pull(&team.colleague).is_empty());

    let newcomer = machine(Sandbox::new(), team.forge.path());
    write(&newcomer.cwd.join("src/new.rs"), "a.unwrap();\n");
    let ran = newcomer.run(&["check", "--strict", "--text"]);
    assert_eq!(ran.code, 2, "{ran:?}");
    assert_says(&ran.stdout, "add `--rules conventions/`");

    assert_eq!(items(&newcomer.ok(&["import"])["proposed"]).len(), 2);
    assert_eq!(served(&newcomer), [""; 0]);
    let mut import = newcomer.pty(&["import"]);
    import.wait_for("Take 2 committed rules?");
    import.send("y\r");
    assert_eq!(import.finish(), 0);
    assert_eq!(newcomer.run(&["check", "--strict"]).code, 1);
}

#[test]
fn a_rule_that_the_team_restores_is_proposed_again_and_stays_in_the_folder() {
    let Team {
        maintainer,
        colleague,
        utc,
        forge: _forge,
        ..
    } = team();
    maintainer.confirm(&["retire", &utc]);
    export(&maintainer);
    push(&maintainer);
    only(pull(&colleague), "recheck", UTC);
    colleague.confirm(&["retire", &utc]);
    git(&colleague, &["revert", "--no-commit", "HEAD"]);
    push(&colleague);
    for home in [&maintainer, &colleague] {
        only(pull(home), "candidate", UTC);
        assert_has(&export(home), json!({"removed": []}));
    }
}

#[test]
fn an_export_leaves_what_somebody_did_by_hand_on_this_branch() {
    let Team {
        maintainer,
        utc,
        forge: _forge,
        ..
    } = team();
    maintainer.confirm(&["edit", &utc, "--severity", "must"]);
    export(&maintainer);
    push(&maintainer);
    let folder = maintainer.cwd.join(RULES);
    fs::remove_file(folder.join("never-unwrap.md")).unwrap();
    replace_in(&folder.join("store-times-in-utc.md"), "must", "should");
    let by_hand = snapshot(&folder);
    assert_eq!(items(&export(&maintainer)["held"]).len(), 2);
    assert_eq!(snapshot(&folder), by_hand);

    fs::remove_dir_all(&folder).unwrap();
    assert_has(&export(&maintainer), json!({"rules": 2, "held": []}));
}

#[test]
fn a_colleague_knows_which_rules_are_requested_most() {
    let Team {
        colleague,
        forge: _forge,
        ..
    } = team();
    let folder = colleague.cwd.join(RULES);
    write(&folder.join("a.md"), "---\npull_requests: 6\n---\nOften.");
    write(&folder.join("b.md"), "---\npull_requests: 16\n---\nAlways.");
    for rule in items(&colleague.ok(&["import"])["proposed"]) {
        colleague.confirm(&["approve", text(&rule["id"])]);
    }
    let ran = colleague.run(&["export", "--format", "review-md", "--top", "1"]);
    assert_says(
        &ran.stdout,
        "\n- **should** (16 pull requests): Always.\n<!--",
    );
}

#[test]
fn a_reason_that_the_team_deletes_is_not_written_back() {
    let Team {
        maintainer,
        colleague,
        forge: _forge,
        ..
    } = team();
    let path = |home: &Sandbox| home.cwd.join(RULES).join("store-times-in-utc.md");
    let file = fs::read_to_string(path(&colleague)).unwrap();
    let without_reason = format!("{}{UTC}\n", file.split_once(UTC).unwrap().0);
    write(&path(&colleague), &without_reason);
    push(&colleague);
    maintainer.confirm(&[
        "approve-revision",
        &only(pull(&maintainer), "revision", UTC),
    ]);
    assert_has(&export(&maintainer), json!({"rules": 2, "held": []}));
    assert_eq!(
        fs::read_to_string(path(&maintainer)).unwrap(),
        without_reason
    );
}
