//! The provider `local`, against stand-ins for each kind of server.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use crate::{
    providers::{LESSONS, synced},
    support::{
        model::{self, Log},
        *,
    },
};

type Chat = fn(&Value) -> (u16, Value);
type Requests = Log<(String, Value)>;

pub fn local(address: &str) -> Value {
    json!({"mode": "local", "model": "small", "baseUrl": address})
}

/// A server that has the model `small`, and answers its chat requests with `chat`.
pub fn openai(chat: impl Fn(&Value) -> (u16, Value) + Send + 'static) -> (String, Requests) {
    model::server(move |route, request| match route {
        "/v1/chat/completions" => chat(request),
        "/v1/models" => (200, json!({"data": [{"id": "small"}]})),
        _ => (404, json!({})),
    })
}

/// Ollama, which says `shown` of any model. It thinks without end, and keeps only the end of a long
/// prompt, unless the request forbids it.
fn ollama(shown: (u16, Value)) -> (String, Requests) {
    model::server(move |route, request| match route {
        "/api/version" => (200, json!({"version": "0.30.0"})),
        "/api/show" => shown.clone(),
        "/api/chat" if request["think"] != false => (
            200,
            json!({"message": {"content": "", "thinking": "Hm."}, "done_reason": "length"}),
        ),
        "/api/chat" => {
            let context = request["options"]["num_ctx"].as_u64().unwrap_or(4096);
            let kept = end_of(request, context as usize);
            if kept != prompt(request) && request["truncate"] == false {
                return (400, json!({"error": "longer than the context length"}));
            }
            let answer = model::answer(&kept, &request["format"].to_string());
            let message = json!({"content": answer.to_string()});
            (
                200,
                json!({"message": message, "done_reason": "stop", "prompt_eval_count": tokens(&kept)}),
            )
        }
        _ => (404, json!({})),
    })
}

fn prompt(request: &Value) -> String {
    column(&request["messages"], "content").join("\n")
}

fn tokens(text: &str) -> usize {
    text.chars().count() / 4
}

/// What fits of the prompt into a context of so many tokens.
fn end_of(request: &Value, context: usize) -> String {
    let characters: Vec<char> = prompt(request).chars().collect();
    String::from_iter(&characters[characters.len().saturating_sub(context * 4)..])
}

fn completion(message: Value, finish_reason: &str) -> Value {
    json!({"choices": [{"message": message, "finish_reason": finish_reason}]})
}

fn answer(request: &Value) -> String {
    let schema = request["response_format"]["json_schema"]["schema"].to_string();
    model::answer(&prompt(request), &schema).to_string()
}

fn answered(request: &Value) -> (u16, Value) {
    (200, completion(json!({"content": answer(request)}), "stop"))
}

/// More threads than fit a context of 4,096 tokens, which all ask for the same.
fn with_many_threads(llm: Value) -> Sandbox {
    let lessons: Vec<_> = (0..90)
        .map(|number| format!("{} That is place{number}.", "Wrap the error. ".repeat(9)))
        .collect();
    synced(&Vec::from_iter(lessons.iter().map(String::as_str)), llm)
}

#[track_caller]
fn assert_all_learned_without_a_retry(sandbox: &Sandbox) {
    let summary = sandbox.ok(&["distill"]);
    assert_has(
        &summary,
        json!({"distilled": 90, "pending": 0, "created_rules": 1}),
    );
    let rule = sandbox.ok(&["ctl", "inbox"])["items"][0].take();
    assert_eq!(rule["pull_requests"], 90);
    let retried = sandbox.rows("SELECT doc FROM jobs WHERE doc ->> 'failures' > 0");
    assert_eq!(retried, [] as [Value; 0]);
}

fn chats(requests: &Requests) -> Vec<Value> {
    let requests = requests.lock().unwrap();
    let bodies = requests.iter().map(|(_, body)| body.clone());
    bodies.filter(|body| body["messages"].is_array()).collect()
}

#[test]
fn a_local_model_needs_no_cloud_consent_and_ingest_distils_at_once() {
    let (address, _) = openai(answered);
    let mut sandbox = Sandbox::new();
    sandbox.set("http_proxy", "http://127.0.0.1:1");
    sandbox.configure(json!({"llm": local(&address)}));
    sandbox
        .github()
        .thread(1, "a.rs", &[("reviewer", LESSONS[0])]);
    assert_has(
        &sandbox.ok(&["ingest", "1"]),
        json!({"jobs_created": 1, "distilled": 1, "pending": 0}),
    );
}

#[test]
fn ollama_with_its_defaults_reads_a_batch_larger_than_its_default_context() {
    let (address, requests) = ollama((200, json!({})));
    let sandbox = with_many_threads(local(&address));
    assert_all_learned_without_a_retry(&sandbox);
    let first = &chats(&requests)[0];
    assert!(tokens(&prompt(first)) > 4096);
    assert_has(first, json!({"truncate": false, "shift": false}));
}

#[test]
fn a_thread_that_a_server_cut_in_silence_does_not_count_as_read() {
    // The larger context cuts so little that the count of tokens looks right.
    for context in [2_048, 4_400] {
        let read = Arc::new(Mutex::new(BTreeSet::new()));
        let places = Arc::clone(&read);
        let (address, requests) = openai(move |request| {
            let kept = end_of(request, context);
            let mut reply = completion(json!({"content": r#"{"conventions":[]}"#}), "stop");
            if kept == prompt(request) {
                let words = kept.split([' ', '\n']).map(str::to_owned);
                places
                    .lock()
                    .unwrap()
                    .extend(words.filter(|word| word.starts_with("place")));
                reply = answered(request).1;
            }
            reply["usage"] = json!({"prompt_tokens": tokens(&kept)});
            (200, reply)
        });
        assert_all_learned_without_a_retry(&with_many_threads(local(&address)));
        assert!(tokens(&prompt(&chats(&requests)[0])) > context);
        let read = read.lock().unwrap();
        assert!((0..90).all(|number| read.contains(&format!("place{number}."))));
    }
}

#[test]
fn a_context_too_small_for_any_batch_leaves_the_threads_unread_and_says_so() {
    let (address, _) = openai(|request| {
        let usage = json!({"usage": {"prompt_tokens": 512}});
        (200, with(&answered(request).1, usage))
    });
    let summary = synced(&LESSONS, local(&address)).ok(&["distill"]);
    assert_has(&summary, json!({"distilled": 0, "pending": 3}));
    assert_says(text(&summary["error"]["hint"]), "llm.contextTokens");
}

#[test]
fn however_a_server_says_that_a_batch_is_too_long_it_is_halved() {
    let lm_studio = "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)";
    for refusal in [
        (200, completion(json!({"content": null}), "length")),
        (400, json!({"error": lm_studio})),
        (200, json!({"error": {"message": lm_studio}})),
    ] {
        let (address, _) = openai(move |request| match tokens(&prompt(request)) {
            4096.. => refusal.clone(),
            _ => answered(request),
        });
        assert_all_learned_without_a_retry(&with_many_threads(local(&address)));
    }
}

#[test]
fn a_server_that_reserves_room_for_the_longest_answer_works_with_a_small_context() {
    let (address, _) = openai(|request| {
        let reserved = request["max_tokens"].as_u64().unwrap_or(1) as usize;
        match tokens(&prompt(request)) + reserved {
            4097.. => (
                400,
                json!({"message": "This model's maximum context length is 4096"}),
            ),
            _ => answered(request),
        }
    });
    assert_all_learned_without_a_retry(&with_many_threads(local(&address)));
}

#[test]
fn a_thinking_model_is_understood_on_each_kind_of_server() {
    let servers: [Chat; 5] = [
        |request| match request["reasoning_effort"].as_str() {
            Some("none") => answered(request),
            _ => (200, completion(json!({"content": ""}), "length")),
        },
        |request| match request["reasoning_effort"].as_str() {
            Some(_) => (400, json!({"message": "should be low, medium or high"})),
            None => answered(request),
        },
        |request| {
            let message = json!({"content": "", "reasoning_content": answer(request)});
            (200, completion(message, "stop"))
        },
        |request| {
            let content = format!("<think>Is it {{this}}?</think>\n{}", answer(request));
            (200, completion(json!({"content": content}), "stop"))
        },
        |request| match request.to_string().contains(r#""type":["#) {
            true => (400, json!({"error": "'type' must be a string"})),
            false => answered(request),
        },
    ];
    for server in servers {
        let summary = synced(&LESSONS, local(&openai(server).0)).ok(&["distill"]);
        assert_has(&summary, json!({"created_rules": 3, "model_calls": 2}));
    }
}

#[test]
fn a_refused_request_gives_the_servers_reason_and_spends_no_retry() {
    let (address, _) = openai(|_| (400, json!({"error": "no grammar support"})));
    let sandbox = synced(&LESSONS, local(&address));
    let error = sandbox.ok(&["distill"])["error"].take();
    assert_eq!(error["code"], "INVALID_CONFIGURATION");
    assert_says(text(&error["message"]), "no grammar support");
    assert_eq!(sandbox.rows("SELECT doc FROM jobs")[0]["failures"], 0);
}

#[test]
fn doctor_notices_a_model_that_the_server_lacks() {
    let sandbox = Sandbox::new();
    let (other, _) = openai(answered);
    let (lacking, _) = ollama((404, json!({"error": "model 'large' not found"})));
    let (llama_cpp, _) = model::server(|_, _| {
        (
            200,
            json!({"data": [{"id": "a.gguf", "owned_by": "llamacpp"}]}),
        )
    });
    for (address, model, status) in [
        (&other, "small", "pass"),
        (&other, "large", "warn"),
        (&lacking, "large", "fail"),
        (&llama_cpp, "large", "pass"),
    ] {
        sandbox.configure(json!({"llm": with(&local(address), json!({"model": model}))}));
        let check = sandbox.check("config.provider_transmission");
        assert_eq!(check["status"], status, "{check}");
    }
}

#[test]
fn a_model_that_ollama_would_forward_gets_text_only_with_cloud_consent() {
    for (model, shown) in [
        ("large:120b-Cloud", json!({})),
        ("my-copy", json!({"remote_host": "https://cloud.example"})),
    ] {
        let (address, requests) = ollama((200, shown));
        let llm = with(&local(&address), json!({"model": model}));
        let sandbox = synced(&LESSONS, llm.clone());
        let policy = |allows: bool| json!({REPO: {"allowCloudTransmission": allows}});
        let allowed = with(&llm, json!({"allowCloudTransmission": true}));
        for config in [
            json!({"llm": llm}),
            json!({"llm": allowed, "repoPolicies": policy(false)}),
        ] {
            sandbox.configure(config);
            let summary = sandbox.ok(&["distill"]);
            let refusal = json!({"code": "TRANSMISSION_NOT_ALLOWED"});
            assert_has(
                &summary,
                json!({"model_calls": 0, "pending": 3, "error": refusal}),
            );
            assert_says(text(&summary["error"]["hint"]), "allowCloudTransmission");
            sandbox.fails(&["eval"], 1, "TRANSMISSION_NOT_ALLOWED");
            let check = sandbox.check("config.provider_transmission");
            assert_eq!(check["status"], "fail");
            assert_says(text(&check["message"]), "would forward");
        }
        assert_eq!(chats(&requests), [] as [Value; 0]);
        let sent = sandbox.ok(&["ctl", "transmissions"]);
        assert_eq!(sent["transmissions"], json!([]));

        sandbox.configure(json!({"llm": llm, "repoPolicies": policy(true)}));
        assert_has(&sandbox.ok(&["distill"]), json!({"created_rules": 3}));
    }
}

#[test]
fn ollama_gets_no_text_while_it_cannot_say_where_the_model_runs() {
    let (address, requests) = ollama((500, json!({})));
    let summary = synced(&LESSONS, local(&address)).ok(&["distill"]);
    assert_has(&summary, json!({"model_calls": 0, "pending": 3}));
    assert_eq!(chats(&requests), [] as [Value; 0]);
}
