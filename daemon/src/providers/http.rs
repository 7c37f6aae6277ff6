//! One HTTP request that follows no redirect.

use std::time::Duration;

use ureq::{Agent, http::Response};

const MAX_ANSWER_BYTES: u64 = 8 << 20;

pub struct Request {
    pub url: String,
    /// `None` for a GET.
    pub json: Option<String>,
    pub bearer: Option<String>,
    pub deadline: Duration,
}

pub async fn send(request: Request) -> Result<Response<String>, ureq::Error> {
    // On a thread of its own, which a stopping daemon need not wait for.
    let (sender, answer) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(send_now(request)));
    answer.await.unwrap_or(Err(ureq::Error::ConnectionFailed))
}

fn send_now(
    Request {
        url,
        json,
        bearer,
        deadline,
    }: Request,
) -> Result<Response<String>, ureq::Error> {
    // Plain HTTP is only ever for loopback, and a proxy would take it off the machine.
    let proxy = url
        .starts_with("https:")
        .then(ureq::Proxy::try_from_env)
        .flatten();
    let config = Agent::config_builder()
        .timeout_global(Some(deadline))
        .max_redirects(0)
        .http_status_as_error(false)
        .proxy(proxy);
    let agent = config.build().new_agent();
    let response = match (json, bearer) {
        (None, _) => agent.get(&url).call()?,
        (Some(json), None) => agent
            .post(&url)
            .content_type("application/json")
            .send(json)?,
        (Some(json), Some(key)) => agent
            .post(&url)
            .content_type("application/json")
            .header("authorization", format!("Bearer {key}"))
            .send(json)?,
    };
    let (head, mut body) = response.into_parts();
    Ok(Response::from_parts(
        head,
        body.with_config()
            .limit(MAX_ANSWER_BYTES)
            .read_to_string()?,
    ))
}
