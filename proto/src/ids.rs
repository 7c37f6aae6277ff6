//! Identifiers, each a type of its own so that they cannot be mixed up.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_with::{DeserializeFromStr, SerializeDisplay};

const CROCKFORD: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $expected:expr, $schema:tt, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(text) { Ok(Self(text.to_owned())) } else { Err(format!("expected {}", $expected)) }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

macro_rules! prefixed_id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        checked_string!(
            $(#[$doc])* $name,
            concat!("an id like ", $prefix, "01ARZ3NDEKTSV4RRFFQ69G5FAV"),
            {"type": "string", "pattern": concat!("^", $prefix, "[0-9A-Z]{26}$")},
            |text| text.strip_prefix($prefix).is_some_and(is_base32)
        );

        impl From<u128> for $name {
            fn from(bits: u128) -> Self {
                Self(format!("{}{}", $prefix, base32(bits)))
            }
        }
    };
}

macro_rules! node_id {
    ($(#[$doc:meta])* $name:ident) => {
        checked_string!($(#[$doc])* $name, "a GitHub node id", {"type": "string"}, |text| !text.is_empty());
    };
}

prefixed_id!(
    /// Names a rule.
    KnowledgeId, "kn_"
);
prefixed_id!(EvidenceId, "ev_");
prefixed_id!(JobId, "job_");
prefixed_id!(EventId, "evt_");
prefixed_id!(CandidateId, "cand_");
prefixed_id!(SnapshotId, "snap_");
prefixed_id!(ProposalId, "proposal_");
prefixed_id!(TransactionId, "txn_");

node_id!(
    /// A repository's node id. Ids repeat between hosts, so off github.com it is `host/id`.
    RepoId
);
node_id!(PullRequestId);
node_id!(
    /// A review thread's node id, or a prefix and the id of a review or of a comment.
    ThreadId
);
node_id!(CommentId);

checked_string!(
    /// A SHA-256, as in an ETag.
    Hex,
    "64 lower-case hex digits",
    {"type": "string", "pattern": "^[0-9a-f]{64}$"},
    is_hex
);
checked_string!(
    /// A SHA-256 that says so, as in a fingerprint.
    Digest,
    "sha256: and 64 lower-case hex digits",
    {"type": "string", "pattern": "^sha256:[0-9a-f]{64}$"},
    |text| text.strip_prefix("sha256:").is_some_and(is_hex)
);
checked_string!(
    /// One pattern of a rule's scope.
    Glob,
    "a glob of 1 to 512 characters that does not start with !",
    {"type": "string", "minLength": 1, "maxLength": 512, "pattern": "^[^!]"},
    |text| (1..=512).contains(&text.encode_utf16().count()) && !text.starts_with('!')
);

impl Glob {
    /// The glob for the files below this folder, or this one if that would be too long.
    pub fn contents(&self) -> Self {
        let text = match self.0.trim_end_matches('/') {
            "." => "**".to_owned(),
            text if text.ends_with("**") => text.to_owned(),
            text => format!("{text}/**"),
        };
        text.parse().unwrap_or_else(|_| self.clone())
    }

    /// Its [contents](Self::contents) if it looks like a folder by its name alone: `src` does, and
    /// `a.rs` and `Makefile` do not.
    pub fn for_files(&self) -> Self {
        let name = self.0.rsplit('/').next().unwrap_or_default();
        let is_plain = !name.contains(['.', '*', '?']) && !name.starts_with(char::is_uppercase);
        if name == "." || is_plain {
            self.contents()
        } else {
            self.clone()
        }
    }
}

checked_string!(
    /// The language of a code example, safe to put after a Markdown fence.
    Language,
    "a language name in lower case, such as rust",
    {"type": "string", "pattern": "^[a-z0-9][a-z0-9+#.-]{0,31}$"},
    |text| {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        text.len() <= 32
            && text.bytes().next().is_some_and(is_plain)
            && text.bytes().all(|byte| is_plain(byte) || b"+#.-".contains(&byte))
    }
);

impl Hex {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(crate::sha256_hex(bytes))
    }
}

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(format!("sha256:{}", crate::sha256_hex(bytes)))
    }
}

impl RepoId {
    pub fn on_host(host: &str, node: &Self) -> Self {
        if host == crate::RepoName::GITHUB {
            node.clone()
        } else {
            Self(format!("{host}/{node}"))
        }
    }

    /// The id as `host` knows it.
    pub fn node(&self, host: &str) -> &str {
        self.0
            .strip_prefix(host)
            .and_then(|rest| rest.strip_prefix('/'))
            .unwrap_or(&self.0)
    }
}

impl ThreadId {
    const REVIEW: &str = "review-summary:";
    const CONVERSATION: &str = "conversation:";

    /// The one-comment thread that stands for a review's body.
    pub fn of_review(review: &CommentId) -> Self {
        Self(format!("{}{review}", Self::REVIEW))
    }

    /// The thread that begins with a comment in a pull request's conversation tab.
    pub fn of_conversation(comment: &CommentId) -> Self {
        Self(format!("{}{comment}", Self::CONVERSATION))
    }

    pub fn is_conversation(&self) -> bool {
        self.0.starts_with(Self::CONVERSATION)
    }
}

fn base32(bits: u128) -> String {
    (0..26)
        .rev()
        .map(|place| char::from(CROCKFORD[(bits >> (5 * place)) as usize & 31]))
        .collect()
}

fn is_base32(text: &str) -> bool {
    text.len() == 26
        && is_all(text, |byte| {
            byte.is_ascii_digit()
                | (byte.is_ascii_uppercase() & !matches!(byte, b'I' | b'L' | b'O' | b'U'))
        })
}

fn is_hex(text: &str) -> bool {
    text.len() == 64
        && is_all(text, |byte| {
            byte.is_ascii_digit() | matches!(byte, b'a'..=b'f')
        })
}

/// It does not stop early, because a branch on each random digit costs more than reading them all.
fn is_all(text: &str, is_valid: impl Fn(u8) -> bool) -> bool {
    text.bytes().fold(true, |all, byte| all & is_valid(byte))
}
