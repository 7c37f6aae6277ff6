//! The folders that are open in the MCP client, which say where the user works when the server's
//! own working directory does not.

use std::{path::PathBuf, time::Duration};

use percent_encoding::percent_decode_str;
use rmcp::{Peer, RoleServer, service::RequestContext};
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, timeout_at},
};

/// How long calls wait for the client's answer. A later answer still serves the calls after it.
const TIMEOUT: Duration = Duration::from_secs(2);

/// The client is asked at the first call, and again after it says that its roots have changed.
#[derive(Default)]
pub struct Roots(Mutex<Option<Inquiry>>);

#[derive(Clone)]
struct Inquiry {
    answer: watch::Receiver<Option<Vec<PathBuf>>>,
    deadline: Instant,
}

impl Roots {
    /// The roots on this machine. There are none if the client declares none or does not answer.
    pub async fn get(&self, context: &RequestContext<RoleServer>) -> Vec<PathBuf> {
        let capabilities = context.client_capabilities().unwrap_or_default();
        if capabilities.roots.is_none() {
            return Vec::new();
        }
        let mut inquiry = self
            .0
            .lock()
            .await
            .get_or_insert_with(|| Inquiry::start(context.peer.clone()))
            .clone();
        match timeout_at(inquiry.deadline, inquiry.answer.wait_for(Option::is_some)).await {
            Ok(Ok(roots)) => roots.clone().unwrap_or_default(),
            Ok(Err(_)) | Err(_) => Vec::new(),
        }
    }

    pub async fn forget(&self) {
        *self.0.lock().await = None;
    }
}

impl Inquiry {
    #[expect(
        deprecated,
        reason = "editors still name their workspace through roots"
    )]
    fn start(client: Peer<RoleServer>) -> Self {
        let (sender, answer) = watch::channel(None);
        tokio::spawn(async move {
            // This fails at once on protocol 2026-07-28, where a server sends no requests.
            if let Ok(listed) = client.list_roots().await {
                let paths = listed.roots.iter().filter_map(|root| local_path(&root.uri));
                sender.send_replace(Some(paths.collect()));
            }
        });
        Self {
            answer,
            deadline: Instant::now() + TIMEOUT,
        }
    }
}

/// The path of a `file:` URI on this machine. A client that sends a bare path is understood too.
fn local_path(uri: &str) -> Option<PathBuf> {
    if uri.starts_with('/') {
        return Some(uri.into());
    }
    let rest = uri.strip_prefix("file:")?;
    let path = match rest.strip_prefix("//") {
        Some(rest) => rest.strip_prefix("localhost").unwrap_or(rest),
        None => rest,
    };
    if !path.starts_with('/') {
        return None;
    }
    let decoded = percent_decode_str(path).decode_utf8().ok()?;
    Some(decoded.as_ref().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_is_a_folder_on_this_machine_or_nothing() {
        let table = [
            ("file:///work/app", Some("/work/app")),
            ("file://localhost/work/app/", Some("/work/app")),
            ("file:/work/app", Some("/work/app")),
            ("file:///my%20work/%E6%96%87%2525", Some("/my work/文%25")),
            ("/work/100%25", Some("/work/100%25")),
            ("file://server/work/app", None),
            ("file:///work/%FF", None),
            ("vscode-remote://ssh/work/app", None),
            ("app", None),
        ];
        for (uri, expected) in table {
            assert_eq!(local_path(uri), expected.map(PathBuf::from), "{uri}");
        }
    }
}
