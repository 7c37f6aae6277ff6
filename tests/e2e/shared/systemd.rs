//! The units and socket activation, against systemd's own tools. No service manager is touched.

use std::fs;

use crate::support::{stand_ins, *};

#[test]
#[ignore = "needs systemd's tools"]
fn systemd_accepts_the_units_with_spaces_in_their_paths() {
    let mut sandbox = Sandbox::bare();
    sandbox.move_home(sandbox.root.join("my home"));
    let program = sandbox.root.join("my programs/repo-knowledge");
    fs::create_dir(program.parent().unwrap()).unwrap();
    assert!(
        std::process::Command::new("cp")
            .arg(CLI)
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    stand_ins::script(&sandbox.root.join("bin/systemctl"), "exit 0");
    assert!(
        sandbox
            .command(&program, &["service", "install"])
            .output()
            .unwrap()
            .status
            .success()
    );

    let mut verify = sandbox.command(
        which::which("systemd-analyze").unwrap(),
        &[
            "--user",
            "verify",
            "repo-knowledge.service",
            "repo-knowledge.socket",
        ],
    );
    let output = verify
        .env("XDG_RUNTIME_DIR", &sandbox.root)
        .current_dir(sandbox.cwd.join(".config/systemd/user"))
        .output()
        .unwrap();
    assert!(
        output.status.success()
            && !String::from_utf8_lossy(&output.stderr).contains("repo-knowledge"),
        "{output:?}"
    );
}

#[test]
#[ignore = "needs systemd's tools"]
fn an_activated_daemon_serves_the_socket_that_it_is_given_and_leaves_it() {
    let sandbox = Sandbox::new();
    write(&sandbox.home.join("run/placeholder"), "");
    let socket = sandbox.socket();
    let arguments = [
        "--listen",
        socket.to_str().unwrap(),
        "--setenv=REPO_KNOWLEDGE_HOME",
        CLI,
        "daemon",
        "run",
        "--launch",
        "service",
    ];
    let mut activator = sandbox
        .command(which::which("systemd-socket-activate").unwrap(), &arguments)
        .spawn()
        .unwrap();
    eventually("the socket", || socket.exists());
    assert_eq!(sandbox.daemon_pid(), None, "status does not activate it");
    sandbox.ok(&["list"]);
    assert_has(
        &sandbox.ok(&["ctl", "status"]),
        json!({"pid": activator.id(), "launch": "service"}),
    );
    sandbox.ok(&["ctl", "stop"]);
    assert!(activator.wait().unwrap().success() && socket.exists());
}
