//! HTTP requests that follow no redirect, and that end when their future is dropped.

use reqwest::{
    Client, ClientBuilder, RequestBuilder, StatusCode, header::HeaderMap, redirect::Policy,
};

use super::Failure;

const MAX_BODY_BYTES: usize = 8 << 20;

/// A response that has been read to its end.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Why there is no response.
#[derive(Debug, strum::Display)]
pub enum NoResponse {
    #[strum(to_string = "cannot be reached")]
    Unreachable,
    #[strum(to_string = "gave no answer in time")]
    TimedOut,
    #[strum(to_string = "sent too long an answer")]
    TooLong,
    #[strum(to_string = "broke off its answer")]
    Broken,
}

impl From<reqwest::Error> for NoResponse {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            Self::TimedOut
        } else if error.is_connect() {
            Self::Unreachable
        } else {
            Self::Broken
        }
    }
}

/// A client for `url`. Plain HTTP is only ever for loopback, so it gets no proxy, which would take
/// the text off the machine, and it needs no certificates.
pub fn client_for(url: &str) -> Result<Client, Failure> {
    let mut builder = ClientBuilder::new().redirect(Policy::none());
    if !url.starts_with("https:") {
        builder = builder.no_proxy().tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        Failure::misconfigured(
            format!("cannot prepare a request to {url}: {error}"),
            "Check that the system has its CA certificates.",
        )
    })
}

pub async fn send(request: RequestBuilder) -> Result<Response, NoResponse> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY_BYTES {
            return Err(NoResponse::TooLong);
        }
    }
    Ok(Response {
        status: response.status(),
        headers: response.headers().clone(),
        body,
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
        time::timeout,
    };

    use super::*;

    /// A server on loopback, and a request to it.
    async fn server_and_request() -> (TcpListener, RequestBuilder) {
        let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", server.local_addr().unwrap());
        (server, client_for(&url).unwrap().post(url).body("{}"))
    }

    #[tokio::test]
    async fn dropping_a_request_closes_its_connection() {
        let (server, request) = server_and_request().await;
        let call = tokio::spawn(send(request));
        let (mut connection, _) = server.accept().await.unwrap();
        connection.read_u8().await.unwrap();

        call.abort();
        let mut rest = Vec::new();
        // The timeout only bounds how long a failure takes.
        let closed = timeout(Duration::from_mins(1), connection.read_to_end(&mut rest)).await;
        assert!(closed.is_ok(), "the connection stayed open");
    }

    #[tokio::test]
    async fn a_redirect_is_not_followed() {
        let (server, request) = server_and_request().await;
        let call = tokio::spawn(send(request));
        let (mut connection, _) = server.accept().await.unwrap();
        drop(server);
        connection.read_u8().await.unwrap();
        let redirect = b"HTTP/1.1 307 X\r\nLocation: /other\r\nConnection: close\r\n\
            Content-Length: 0\r\n\r\n";
        connection.write_all(redirect).await.unwrap();

        assert_eq!(call.await.unwrap().unwrap().status, 307);
    }
}
