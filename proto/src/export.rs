//! The formats of an export, and where their readers look for them.

use crate::vocabulary::words;

words!(Format in "kebab-case" { Rules, AgentsMd, Claude, Cursor, Copilot, ReviewMd, Bugbot });

/// A folder with one exported file for each scope.
#[derive(Clone, Copy)]
pub struct RuleFolder {
    /// From the checkout's root.
    pub path: &'static str,
    pub extension: &'static str,
}

pub const CLAUDE_RULES: RuleFolder = RuleFolder {
    path: ".claude/rules",
    extension: "md",
};
pub const CURSOR_RULES: RuleFolder = RuleFolder {
    path: ".cursor/rules",
    extension: "mdc",
};
pub const COPILOT_RULES: RuleFolder = RuleFolder {
    path: ".github/instructions",
    extension: "instructions.md",
};

pub const AGENTS_MD: &str = "AGENTS.md";

impl Format {
    /// From the checkout's root.
    pub const fn usual_folder(self) -> &'static str {
        match self {
            Self::Rules => ".repo-knowledge/rules",
            Self::AgentsMd | Self::ReviewMd => "",
            Self::Claude => CLAUDE_RULES.path,
            Self::Cursor => CURSOR_RULES.path,
            Self::Copilot => COPILOT_RULES.path,
            Self::Bugbot => ".cursor",
        }
    }

    /// The file of which the export is one section, if people write the rest of it.
    pub fn shared_file(self) -> Option<&'static str> {
        match self {
            Self::AgentsMd => Some(AGENTS_MD),
            Self::ReviewMd => Some("REVIEW.md"),
            Self::Bugbot => Some("BUGBOT.md"),
            Self::Rules | Self::Claude | Self::Cursor | Self::Copilot => None,
        }
    }
}
