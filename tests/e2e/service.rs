//! The service's files and the commands that manage it, against stand-ins for the managers.

use std::sync::{Arc, Mutex};

use crate::support::{
    stand_ins::{self, Exit},
    *,
};

/// Installs a stand-in for a manager's control program, and returns the log of its calls.
fn manager(sandbox: &Sandbox, program: &str, exit: Exit) -> Arc<Mutex<Vec<String>>> {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&calls);
    stand_ins::install(&sandbox.root.join("bin").join(program), move |invocation| {
        log.lock().unwrap().push(invocation.args.join(" "));
        exit.clone()
    });
    calls
}

#[test]
fn systemd_units_are_installed_and_removed() {
    let mut sandbox = Sandbox::bare();
    sandbox.move_home(sandbox.root.join("my 100% home"));
    sandbox.set("GH_TOKEN", "never-written");
    let calls = manager(&sandbox, "systemctl", Exit::ok(""));
    assert_has(
        &sandbox.ok(&["service", "install", "--manager", "systemd"]),
        json!({"installed": true, "active": true, "is_current": true}),
    );
    assert!(
        calls.lock().unwrap().contains(
            &"--user enable --now repo-knowledge.socket repo-knowledge.service".to_owned()
        )
    );
    let units: String = snapshot(&sandbox.cwd)
        .into_values()
        .map(|bytes| String::from_utf8(bytes).unwrap())
        .collect();
    assert_says(
        &units,
        &format!(
            "Environment=\"REPO_KNOWLEDGE_HOME={}/my 100%% home\"",
            sandbox.root.display()
        ),
    );
    assert_says(
        &units,
        &format!("Environment=\"PATH={}/bin:", sandbox.root.display()),
    );
    assert!(!units.contains("never-written"), "{units}");
    assert!(!units.contains("{{"), "{units}");

    assert_has(
        &sandbox.ok(&["service", "uninstall"]),
        json!({"installed": false}),
    );
    assert!(snapshot(&sandbox.cwd).is_empty());
}

#[test]
fn a_manager_that_refuses_leaves_no_files() {
    let sandbox = Sandbox::bare();
    manager(
        &sandbox,
        "systemctl",
        Exit::failure(1, "Failed to connect to bus"),
    );
    assert_says(
        &sandbox.fails(
            &["service", "install", "--manager", "systemd"],
            1,
            "CLI_OPERATION_FAILED",
        ),
        "Failed to connect to bus",
    );
    assert!(snapshot(&sandbox.cwd).is_empty());
}

#[test]
fn the_plist_parses_whatever_the_paths_hold() {
    let mut sandbox = Sandbox::bare();
    sandbox.move_home(sandbox.root.join("R&D <home>"));
    let printed = sandbox
        .run(&["service", "install", "--print", "--manager", "launchd"])
        .stdout;
    let plist =
        serde_json::to_value(plist::Value::from_reader_xml(printed.as_bytes()).unwrap()).unwrap();
    assert_has(
        &plist,
        json!({"RunAtLoad": true, "ProcessType": "Interactive", "EnvironmentVariables": {"REPO_KNOWLEDGE_HOME": sandbox.home}}),
    );
    assert!(snapshot(&sandbox.cwd).is_empty());

    let calls = manager(&sandbox, "launchctl", Exit::ok("state = running"));
    assert_has(
        &sandbox.ok(&["service", "install", "--manager", "launchd"]),
        json!({"active": true}),
    );
    let plist = sandbox
        .cwd
        .join("Library/LaunchAgents/repo-knowledge.plist");
    let bootstrap = format!(
        "bootstrap gui/{} {}",
        nix::unistd::geteuid(),
        plist.display()
    );
    assert_says(&calls.lock().unwrap().join("\n"), &bootstrap);
}

#[test]
fn installing_again_waits_for_launchd_and_never_costs_the_working_service() {
    let mut sandbox = Sandbox::bare();
    let refusals = Arc::new(Mutex::new(Vec::new()));
    let left = Arc::clone(&refusals);
    stand_ins::install(&sandbox.root.join("bin/launchctl"), move |call| {
        let refusal = (call.args[0] == "bootstrap").then(|| left.lock().unwrap().pop());
        refusal.flatten().unwrap_or(Exit::ok("state = running"))
    });
    let install = ["service", "install", "--manager", "launchd"];
    sandbox.ok(&install);
    *refusals.lock().unwrap() = vec![Exit::failure(5, "5: Input/output error"); 2];
    assert_has(&sandbox.ok(&install), json!({"installed": true}));
    assert!(refusals.lock().unwrap().is_empty());

    let working = snapshot(&sandbox.cwd);
    sandbox.move_home(sandbox.root.join("another"));
    *refusals.lock().unwrap() = vec![Exit::failure(1, "Operation not permitted")];
    sandbox.fails(&install, 1, "CLI_OPERATION_FAILED");
    assert_eq!(snapshot(&sandbox.cwd), working);
}

#[test]
fn a_service_takes_over_and_makes_way_only_when_its_program_was_replaced() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["list"]);
    let link = sandbox.root.join("bin/repo-knowledge");
    std::os::unix::fs::symlink(CLI, &link).unwrap();
    let mut service = sandbox
        .command(&link, &["daemon", "run", "--launch", "service"])
        .spawn()
        .unwrap();
    eventually("the take-over", || {
        sandbox.ok(&["ctl", "status"])["launch"] == "service"
    });
    let ask = || {
        http(
            &sandbox.socket(),
            "POST /v1/hand_over",
            r#"{"input": {"version": "99.0.0"}}"#,
        )["leaving"]
            .clone()
    };
    assert_eq!(ask(), false);
    std::fs::remove_file(&link).unwrap();
    write(&link, "a newer build");
    assert_eq!(ask(), true);
    assert_eq!(service.wait().unwrap().code(), Some(75));
}
