//! What a history of several batches needs: numbers that stay, a second look, and several agents.

use super::*;

const SMALL: u64 = 8000;

/// The first thread is in the first batch and the last in the last, with others between.
fn history(first: &str, last: &str) -> Sandbox {
    let fillers: Vec<_> = (2..40)
        .map(|number| {
            (
                number,
                format!("Only here: {number} is {}", "wrong ".repeat(30)),
            )
        })
        .collect();
    let mut threads = vec![(1, "src/a.rs", first)];
    threads.extend(
        fillers
            .iter()
            .map(|(number, text)| (*number, "src/m.rs", &**text)),
    );
    threads.push((40, "src/z.rs", last));
    synced(&threads)
}

fn small_step(mcp: &mut Mcp, last: &Value, answer: Value) -> Value {
    let batch_id = &last["batch"]["batch_id"];
    step(
        mcp,
        json!({"max_characters": SMALL, "batch_id": batch_id, "answer": answer}),
    )
}

#[test]
fn a_thread_that_was_left_over_gets_one_second_look_with_all_conventions_known() {
    const TERSE: &str = "Only here: no context?";
    let sandbox = history(TERSE, WRAP);
    let mut mcp = sandbox.mcp();
    let mut last = small_step(&mut mcp, &Value::Null, Value::Null);
    let mut looks = 0;
    while last["state"] == "working" {
        let batch = batch_of(&last);
        let mut reply = batch.answer();
        if let Some((number, _)) = batch.threads.iter().find(|(_, request)| request == TERSE) {
            looks += 1;
            reply["conventions"] = match batch.known.iter().find(|(_, text)| text == WRAP) {
                Some((known, _)) => json!([{"known": known, "threads": [number]}]),
                None => json!([{"summary": SORT, "threads": [number + 1]}]),
            };
        }
        last = small_step(&mut mcp, &last, reply);
    }
    assert_eq!(looks, 2);
    assert_has(
        &inbox(&sandbox)[0],
        json!({"text": WRAP, "pull_requests": 2}),
    );
    assert_eq!(sandbox.jobs()["pending"], 0);
}

#[test]
fn a_convention_keeps_its_number_when_a_later_one_is_asked_for_more() {
    let sandbox = synced(&[(1, "src/a.rs", SORT)]);
    learn(&sandbox, |_, _| {});
    add_threads(&sandbox, &[(2, "src/a.rs", WRAP), (3, "src/a.rs", WRAP)]);
    learn(&sandbox, |_, _| {});
    add_threads(&sandbox, &[(4, "src/a.rs", WRAP)]);
    let known = batch_of(&step(&mut sandbox.mcp(), json!({}))).known;
    assert_eq!(known, [(1, SORT.to_owned()), (2, WRAP.to_owned())]);
}

#[test]
fn two_agents_get_different_batches_and_one_that_is_abandoned_comes_again() {
    let sandbox = history(SORT, WRAP);
    let ask = || small_step(&mut sandbox.mcp(), &Value::Null, Value::Null);
    let (first, second) = std::thread::scope(|scope| {
        let other = scope.spawn(ask);
        (ask(), other.join().unwrap())
    });
    let requests = |step| {
        batch_of(step)
            .threads
            .into_iter()
            .map(|(_, request)| request)
    };
    assert!(requests(&first).all(|ours| requests(&second).all(|theirs| ours != theirs)));

    learn(&sandbox, |_, _| {});
    assert_has(&inbox(&sandbox), json!([{"text": WRAP}, {"text": SORT}]));
}

#[test]
fn same_here_is_shown_with_the_request_that_it_refers_to() {
    let sandbox = synced(&[
        (1, "src/a.rs", WRAP),
        (1, "src/b.rs", "Same here."),
        (1, "src/c.rs", "ここも同様です。"),
        (2, "src/d.rs", "Same here."),
    ]);
    let first = step(&mut sandbox.mcp(), json!({}));
    let data = text(&first["batch"]["data"]);
    assert_eq!(
        data.matches(&format!("before: {WRAP}")).count(),
        2,
        "{data}"
    );
}

#[test]
fn a_write_up_splits_a_convention_that_bundles_two_requests() {
    let sandbox = synced(&[
        (1, "src/a.rs", WRAP),
        (2, "src/a.rs", WRAP),
        (3, "src/a.rs", WRAP),
        (4, "src/a.rs", SORT),
        (5, "src/a.rs", SORT),
    ]);
    let mut mcp = sandbox.mcp();
    let survey = step(&mut mcp, json!({}));
    let bundle = json!({"conventions": [{"summary": "Be tidy", "threads": [1, 2, 3, 4, 5]}]});
    let write_up = answer(&mut mcp, &survey, bundle);
    let about_sorting: Vec<u64> = text(&write_up["batch"]["data"])
        .lines()
        .filter(|line| line.contains(SORT))
        .map(|line| line.split([' ', ':']).nth(1).unwrap().parse().unwrap())
        .collect();
    let part = with(&model::rule(1, SORT), json!({"threads": about_sorting}));
    let done = answer(
        &mut mcp,
        &write_up,
        json!({"rules": [model::rule(1, WRAP), part]}),
    );
    assert_has(&done, json!({"state": "done", "created_rules": 2}));
    assert_has(
        &inbox(&sandbox),
        json!([
            {"text": WRAP, "pull_requests": 3},
            {"text": SORT, "evidence": [{"pr_number": 5}, {"pr_number": 4}]},
        ]),
    );
}
