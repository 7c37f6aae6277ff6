//! The daemon's life: starting, being alone, stopping, handing over, and bad clients.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    os::unix::{
        fs::PermissionsExt,
        net::{UnixListener, UnixStream},
    },
    thread,
};

use nix::sys::signal::Signal;

use crate::support::*;

#[test]
fn fifty_shims_at_once_share_one_daemon() {
    let sandbox = Sandbox::new();
    let shims: Vec<_> = (0..50).map(|_| sandbox.mcp()).collect();
    thread::scope(|scope| {
        for mut mcp in shims {
            scope.spawn(move || {
                assert_eq!(
                    mcp.ok("get_rules", json!({}))["readiness"]["state"],
                    "setup_required"
                )
            });
        }
    });
    let log = sandbox.run(&["logs", "--lines", "500"]).stdout;
    assert_eq!(log.matches("is listening").count(), 1, "{log}");
    assert!(
        !sandbox.home.join("repositories.json").exists(),
        "a read registers nothing"
    );
}

#[test]
fn status_and_stop_start_nothing() {
    let sandbox = Sandbox::bare();
    assert_has(
        &sandbox.ok(&["ctl", "status"]),
        json!({"running": false, "pid": null, "repos": []}),
    );
    assert_has(&sandbox.ok(&["ctl", "stop"]), json!({"stopped": false}));
    assert!(!sandbox.home.exists());
}

#[test]
fn sigterm_cleans_up_and_sigkill_is_recovered_from() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["list"]);
    assert_eq!(
        sandbox
            .home
            .join("run")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
    sandbox.signal_daemon(Signal::SIGKILL);
    assert!(sandbox.socket().exists());
    sandbox.ok(&["list"]);
    sandbox.signal_daemon(Signal::SIGTERM);
    assert!(!sandbox.socket().exists());
}

#[test]
fn a_start_up_failure_reaches_the_client_in_its_own_words() {
    let mut sandbox = Sandbox::bare();
    write(&sandbox.home.join("config.json"), "{\n\"repoz\": []}");
    assert_says(
        &sandbox.fails(&["list", REPO], 1, "CONFIG_INVALID"),
        "line 2: unknown key `repoz`; did you mean `repos`?",
    );
    sandbox
        .mcp()
        .fails("get_rules", json!({}), "CONFIG_INVALID");
    sandbox.move_home(sandbox.cwd.clone());
    sandbox.fails(&["list", REPO], 1, "CONFIG_PATH_UNSAFE");
}

#[test]
fn a_deep_home_works_and_the_daemon_leaves_when_it_is_deleted() {
    let mut sandbox = Sandbox::bare();
    sandbox.move_home(sandbox.root.join("deep/".repeat(30)));
    sandbox.ok(&["list", REPO]);
    let socket = sandbox.socket();
    assert!(socket.exists());
    assert!(!socket.starts_with(&sandbox.home));
    fs::remove_dir_all(&sandbox.home).unwrap();
    eventually("the daemon's exit", || !socket.exists());
}

#[test]
fn the_daemon_keeps_no_descriptor_of_its_starter() {
    let sandbox = Sandbox::new();
    // Reading to the end would hang if the daemon held the pipe as descriptor 7.
    let output = sandbox
        .command("sh", &["-c", "\"$0\" list 7>&1", CLI])
        .output()
        .unwrap();
    assert!(output.status.success());
    assert!(sandbox.daemon_pid().is_some());
}

#[test]
fn only_a_newer_client_is_handed_over_to() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["list"]);
    let ask = |version| {
        http(
            &sandbox.socket(),
            "POST /v1/hand_over",
            &json!({"input": {"version": version}}).to_string(),
        )["leaving"]
            .clone()
    };
    assert_eq!(
        (ask("0.9.0"), ask(env!("CARGO_PKG_VERSION")), ask("99.0.0")),
        (json!(false), json!(false), json!(true))
    );
    eventually("the daemon's exit", || sandbox.daemon_pid().is_none());
}

#[test]
fn an_older_daemon_that_stays_is_asked_only_once() {
    let sandbox = Sandbox::new();
    write(&sandbox.home.join("run/placeholder"), "");
    let listener = UnixListener::bind(sandbox.socket()).unwrap();
    let old_daemon = thread::spawn(move || {
        let mut routes = Vec::new();
        while !routes
            .last()
            .is_some_and(|route: &String| route.contains("list"))
        {
            let stream = listener.accept().unwrap().0;
            let mut request = BufReader::new(&stream);
            let head: Vec<String> = (&mut request)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let length = head
                .iter()
                .find_map(|line| line.strip_prefix("content-length: "))
                .unwrap()
                .parse()
                .unwrap();
            request.read_exact(&mut vec![0; length]).unwrap();
            let body = json!({"version": "0.1.0", "protocol": 1, "pid": 1, "leaving": true, "repo": REPO, "knowledge": [], "revision_proposals": []}).to_string();
            write!(
                &stream,
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            )
            .unwrap();
            routes.push(head[0].split(' ').nth(1).unwrap().to_owned());
        }
        routes
    });
    sandbox.ok(&["list"]);
    assert_eq!(
        old_daemon.join().unwrap(),
        ["/v1/hello", "/v1/hand_over", "/v1/hello", "/v1/ctl/list"]
    );
}

#[test]
fn bad_clients_harm_nobody_else() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["list"]);
    let (socket, pid) = (sandbox.socket(), sandbox.daemon_pid());
    let mut stalled = UnixStream::connect(&socket).unwrap();
    stalled
        .write_all(b"POST /v1/agent/get_rules HTTP/1.1\r\nContent-Length: 99\r\n\r\n{")
        .unwrap();
    UnixStream::connect(&socket)
        .unwrap()
        .write_all(&[0xff; 5000])
        .unwrap();
    assert_eq!(
        http(&socket, "POST /v1/agent/get_rules", "{]")["code"],
        "REQUEST_INVALID"
    );
    assert_eq!(
        http(&socket, "POST /v1/agent/get_rules", &" ".repeat(9 << 20))["code"],
        "REQUEST_TOO_LARGE"
    );
    assert_eq!(
        http(&socket, "POST /v2/new", "{}")["code"],
        "PROTOCOL_MISMATCH"
    );
    if cfg!(debug_assertions) {
        sandbox.crash_at("panic");
        assert_eq!(
            http(&socket, "POST /v1/ctl/list", r#"{"input": {}}"#)["code"],
            "INTERNAL_ERROR"
        );
    }
    assert_eq!(sandbox.daemon_pid(), pid);
}

#[test]
fn every_call_has_a_handler() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["list"]);
    let calls = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("proto/src/calls");
    let mut routes = Vec::new();
    for source in snapshot(&calls).into_values() {
        for call in String::from_utf8_lossy(&source).split("\ncall!(").skip(1) {
            routes.push(call.split('"').nth(1).unwrap().to_owned());
        }
    }
    assert!(routes.contains(&"hello".to_owned()));
    for route in routes {
        // The body is malformed, so no handler runs.
        let answer = http(&sandbox.socket(), &format!("POST /v1/{route}"), "{");
        assert_ne!(text(&answer["code"]), "PROTOCOL_MISMATCH", "{route}");
    }
}

#[test]
#[cfg(debug_assertions)]
fn calls_that_take_long_do_not_hold_up_other_calls() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["list"]);
    let socket = sandbox.socket();
    let request = json!({"target": {"repo": REPO}, "input": {}}).to_string();
    let get_rules = || http(&socket, "POST /v1/agent/get_rules", &request);
    thread::scope(|scope| {
        // The daemon has two async workers, so two held calls would stop everything if they ran
        // there.
        for step in ["hold-1", "hold-2"] {
            sandbox.crash_at(step);
            scope.spawn(get_rules);
            eventually("a held call", || {
                !sandbox.root.join("crash").join(step).exists()
            });
        }
        let greeting = http(&socket, "POST /v1/hello", r#"{"input": {}}"#);
        let rules = get_rules();
        sandbox.crash_at("release-1");
        sandbox.crash_at("release-2");
        assert_eq!(greeting["protocol"], 1);
        assert_eq!(rules["readiness"]["state"], "setup_required");
    });
}
