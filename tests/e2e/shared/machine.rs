//! A full disk, a read-only home, another user and a memory cap. These need root on Linux.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use crate::support::*;

/// A small disk of the test's own.
struct Disk(PathBuf);

impl Disk {
    fn mount(&self, options: &str) {
        assert!(
            Command::new("mount")
                .args(["-t", "tmpfs", "-o", options, "tmpfs"])
                .arg(&self.0)
                .status()
                .unwrap()
                .success()
        );
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

#[test]
#[ignore = "needs root"]
fn a_full_or_read_only_disk_is_a_clear_error_and_loses_nothing() {
    let sandbox = Sandbox::bare();
    fs::create_dir(&sandbox.home).unwrap();
    let disk = Disk(sandbox.home.clone());
    disk.mount("size=4m");
    sandbox.configure(json!({}));
    let mut mcp = sandbox.mcp();
    sandbox.active_rule(&mut mcp, "Before.", json!({}));

    assert!(fs::write(sandbox.home.join("filler"), vec![1; 5 << 20]).is_err());
    let draft = json!({"rule": "During.", "detail": "d", "category": "docs", "severity": "must", "scope": []});
    let advice = mcp.fails("add_knowledge", draft, "STORAGE_FAILED")["next_action"].take();
    assert_says(text(&advice), "disk space");
    // The ledger's log may have room left, and then only the rule's file has to wait.
    let expected: &[&str] = if text(&advice).contains("The change is recorded") {
        &["Before.", "During.", "After."]
    } else {
        &["Before.", "After."]
    };
    assert_eq!(mcp.rules_for("src/a.rs"), ["Before."]);
    assert_says(&sandbox.run(&["doctor"]).stdout, "disk is full");
    fs::remove_file(sandbox.home.join("filler")).unwrap();
    mcp.propose("After.", json!({}));
    assert_eq!(
        column(&sandbox.ok(&["list"])["knowledge"], "rule"),
        expected
    );

    sandbox.ok(&["ctl", "stop"]);
    disk.mount("remount,ro");
    assert_says(&sandbox.fails(&["list"], 1, "STORAGE_FAILED"), "writable");
    assert_says(&sandbox.run(&["doctor"]).stdout, "cannot be written");
}

#[test]
#[ignore = "needs root and Python"]
fn another_user_is_refused_even_if_the_modes_let_them_in() {
    use std::os::unix::process::CommandExt;
    let sandbox = Sandbox::new();
    sandbox.ok(&["list"]);
    let socket = sandbox.socket();
    socket
        .ancestors()
        .take(4)
        .for_each(|path| fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap());
    let script = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); \
        s.send(b'POST /v1/hello HTTP/1.0\\r\\n\\r\\n'); print(s.makefile().read())";
    let output = Command::new("/usr/bin/python3")
        .args(["-c", script])
        .arg(&socket)
        .uid(65534)
        .current_dir("/")
        .output()
        .unwrap();
    assert_says(&String::from_utf8_lossy(&output.stdout), "PEER_REFUSED");
}

#[test]
#[ignore = "needs prlimit"]
fn a_request_larger_than_memory_is_refused() {
    let sandbox = Sandbox::new();
    let mut mcp = Mcp::connect(sandbox.command(
        which::which("prlimit").unwrap(),
        &["--data=200000000", SHIM],
    ));
    mcp.ok("get_rules", json!({}));
    let (pid, huge) = (sandbox.daemon_pid(), "x".repeat(256 << 20));
    let call = format!(r#"{{"name":"get_rules","arguments":{{"diff":"{huge}"}}}}"#);
    mcp.send(&format!(
        r#"{{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{call}}}"#
    ));
    let answer = mcp.next_message();
    assert_says(text(&answer["error"]["message"]), "larger than 8 MiB");
    assert_eq!(
        http(&sandbox.socket(), "POST /v1/agent/get_rules", &huge)["code"],
        "REQUEST_TOO_LARGE"
    );
    mcp.ok("get_rules", json!({}));
    assert_eq!(sandbox.daemon_pid(), pid);
}
