//! A made-up review history behind the stand-in for GitHub, and a model's answers to it.

use std::time::Duration;

use fastrand::Rng;

use crate::{
    data::{self, words},
    support::*,
    world::World,
};

const THREADS_TO_A_RULE: usize = 20;
/// The other threads ask for nothing. This is more repeats than in the real histories we know.
const REQUESTS_TO_A_RULE: usize = 8;
const THREADS_TO_A_PULL_REQUEST: usize = 4;
const HOURS_BETWEEN_PULL_REQUESTS: i64 = 3;
const HUNK_LINES: usize = 15;

/// The model takes two comments for the same request if they share their first 100 characters.
fn request(rule: usize) -> String {
    let reason = words(&mut Rng::with_seed(rule as u64), 20);
    format!("Please always replace `legacy_{rule}` with {reason}.")
}

/// Fills GitHub with the threads from which `world.rules` rules can be learned.
pub fn write(world: &mut World) {
    let random = &mut world.random;
    let mut numbers = Vec::from_iter(0..world.rules * THREADS_TO_A_RULE);
    random.shuffle(&mut numbers);
    let mut github = world.sandbox.github();
    let mut pull_requests = Vec::new();
    for (pull_request, threads) in (1..).zip(numbers.chunks(THREADS_TO_A_PULL_REQUEST)) {
        let second = 1_640_995_200 + pull_request as i64 * HOURS_BETWEEN_PULL_REQUESTS * 3600;
        let at = json!(jiff::Timestamp::from_second(second).unwrap().to_string());
        for number in threads {
            let rule = number / THREADS_TO_A_RULE;
            let mut hunk = format!("@@ -0,0 +1,{HUNK_LINES} @@\n");
            for _ in 1..HUNK_LINES {
                hunk += &format!("+    call({});\n", words(random, 4));
            }
            let opening = if number % THREADS_TO_A_RULE < REQUESTS_TO_A_RULE {
                hunk += &format!("+    legacy_{rule}();");
                request(rule)
            } else {
                hunk += "+    done();";
                format!("Only here, {}?", words(random, 10))
            };
            let remark = format!("{opening} See {}.", words(random, 15));
            let comments = [("reviewer", remark.as_str()), ("author", "Done.")];
            // Each rule is asked for in one area, and on one kind of file.
            let files = world.rules * data::FILES_TO_A_RULE / data::KINDS_OF_PLACE;
            let file = random.usize(..files) * data::KINDS_OF_PLACE + rule % data::KINDS_OF_PLACE;
            let path = data::source_path(file);
            let thread = github.thread(pull_request, &path, &comments[..=number % 2]);
            for comment in thread["comments"].as_array_mut().unwrap() {
                let dated = json!({"diffHunk": hunk, "createdAt": at, "updatedAt": at});
                *comment = with(comment, dated);
            }
        }
        // The stand-in searches its list for each thread, so the list is kept short meanwhile.
        let written = github.pull_requests.pop().unwrap();
        pull_requests.push(with(&written, json!({"closedAt": at, "updatedAt": at})));
    }
    github.pull_requests = pull_requests;
}

/// Answers `distill_reviews` to its end, and returns the daemon's processor time.
pub fn learn(world: &mut World) -> Duration {
    let took = world.daemon().time_during(|| {
        let client = world.client();
        let (_, mut step) = client.call("distill_reviews", &json!({}));
        while step["state"] == "working" {
            let batch = &step["batch"];
            let answer = answer(text(&batch["data"]));
            let input = json!({"batch_id": batch["batch_id"], "answer": answer});
            (_, step) = client.call("distill_reviews", &input);
        }
    });
    let stats = world.sandbox.ok(&["stats"]);
    assert_eq!(stats["knowledge"]["total"], world.rules);
    assert_eq!(stats["evidence"]["total"], world.rules * REQUESTS_TO_A_RULE);
    took
}

/// Every other rule gets a trigger, and one in three a scope that spans all areas.
fn answer(data: &str) -> Value {
    let mut answer = model::Batch::of(data).answer();
    let written = answer.get_mut("rules").and_then(Value::as_array_mut);
    for entry in written.into_iter().flatten() {
        let name = text(&entry["rule"]).split('`').nth(1).unwrap();
        let rule: usize = name.trim_start_matches("legacy_").parse().unwrap();
        let (area, extension) = data::place(rule);
        let folder = if rule.is_multiple_of(3) {
            ""
        } else {
            &format!("{area}/")
        };
        let trigger = rule.is_multiple_of(2).then(|| format!(r"\b{name}\("));
        let fields = json!({
            "scope": [format!("{folder}**/*.{extension}")],
            "triggers": Vec::from_iter(trigger),
            "reason": words(&mut Rng::with_seed(rule as u64), 40),
        });
        *entry = with(entry, fields);
    }
    answer
}
