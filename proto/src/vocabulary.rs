//! The closed sets of words that rules, evidence and jobs are described with.

use std::collections::BTreeMap;

macro_rules! words {
    ($(#[$meta:meta])* $name:ident in $case:literal { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[derive(schemars::JsonSchema, strum::Display, strum::EnumString, strum::IntoStaticStr)]
        #[derive(strum::VariantArray, strum::VariantNames)]
        $(#[$meta])*
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }
    };
}
pub(crate) use words;

words!(Category in "kebab-case" { Style, Naming, Architecture, ErrorHandling, Security, Perf, Test, Docs, Other });

// Strongest first, so that sorting puts `must` on top.
words!(Severity in "snake_case" { Must, Should, Consider });

// The tools that the MCP server lists. It answers a call to any other tool all the same.
words!(Tools in "snake_case" { All, Core });

words!(Status in "snake_case" { Proposed, Active, Stale, Deprecated, Rejected });
words!(Source in "snake_case" { Human, Devin, Greptile, Bugbot, Other });
words!(ActorKind in "snake_case" { User, Bot, Unknown });
words!(Trust in "snake_case" { Trusted, Untrusted, Unknown });
words!(EvidenceStatus in "snake_case" { Active, Superseded, Withdrawn });
words!(Outcome in "snake_case" { Applied, Violated, NotApplicable, FalsePositive });
words!(JobState in "snake_case" { Pending, Processing, AwaitingFinalize, Done, Skipped, Failed });
words!(ProposalStatus in "snake_case" { Pending, Approved, Rejected });
words!(Agent in "snake_case" { Claude, Codex, Cursor, Gemini, Copilot, Opencode });

words!(LlmMode in "lowercase" { Disabled, Anthropic, OpenAi, Xai, Local });

words!(Association in "SCREAMING_SNAKE_CASE" {
    Owner, Member, Collaborator, Contributor, FirstTimeContributor, FirstTimer, Mannequin, None,
});

words!(SkipReason in "snake_case" {
    Typo, PraiseOrChitchat, QuestionWithoutConclusion, PrSpecific, DuplicateNoise, InsufficientContext,
});

/// A count for every word of a set, zeros included.
pub type Tally<K> = BTreeMap<K, u64>;

pub fn tally<K: strum::VariantArray + Ord + Copy>(
    counts: impl IntoIterator<Item = (K, u64)>,
) -> Tally<K> {
    let mut tally: Tally<K> = K::VARIANTS.iter().map(|&word| (word, 0)).collect();
    for (word, count) in counts {
        *tally.entry(word).or_default() += count;
    }
    tally
}

impl Status {
    /// Not yet closed by a person's "no": such a rule can be edited and revised.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Proposed | Self::Active | Self::Stale)
    }

    pub fn awaits_review(self) -> bool {
        matches!(self, Self::Proposed | Self::Stale)
    }
}

impl JobState {
    pub fn is_unfinished(self) -> bool {
        matches!(
            self,
            Self::Pending | Self::Processing | Self::AwaitingFinalize
        )
    }
}

impl Association {
    pub fn is_outsider(self) -> bool {
        matches!(
            self,
            Self::None | Self::FirstTimeContributor | Self::FirstTimer
        )
    }

    pub fn is_maintainer(self) -> bool {
        matches!(self, Self::Owner | Self::Member | Self::Collaborator)
    }
}

impl SkipReason {
    /// Whether the reason says that the thread teaches nothing, rather than that nobody can tell.
    pub fn withdraws_evidence(self) -> bool {
        !matches!(self, Self::DuplicateNoise | Self::InsufficientContext)
    }
}
