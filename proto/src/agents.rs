//! What is known about each coding agent, as far as more than one program needs it.
//!
//! `connect` registers the events that the shim then reads, and the daemon looks for exports where
//! `export` writes them. Where an agent keeps its settings, and how it wants a reply worded, is code
//! in the one program that needs it.

use self::EventKind::{
    AfterTool, BeforeTool, Compaction, Prompt, SessionStart, Stop, SubagentTool,
};
use crate::{
    export::{CLAUDE_RULES, COPILOT_RULES, CURSOR_RULES, RuleFolder},
    vocabulary::Agent,
};

pub struct Facts {
    /// The name that its makers give it.
    pub product_name: &'static str,
    pub events: &'static [HookEvent],
    /// The tool that runs a subagent whose events cannot be told from its parent's.
    pub subagent_tool: Option<&'static str>,
    pub instructions: Instructions,
    /// The folders from which it loads an exported file when it works within the file's scope.
    pub rule_folders: &'static [RuleFolder],
    /// This is set if it takes less of a tool's result than the daemon gives by default.
    pub result_size: Option<ResultSize>,
}

pub struct HookEvent {
    pub name: &'static str,
    pub kind: EventKind,
    /// `connect` adds a hook for these. The shim also understands a hook that the user adds.
    pub is_registered: bool,
    /// A pattern for the tools or causes that the hook is limited to.
    pub matcher: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    SessionStart,
    Compaction,
    Prompt,
    BeforeTool,
    AfterTool,
    /// This is registered only for the `subagent_tool`. The agent takes no context in reply to it.
    SubagentTool,
    Stop,
}

/// What an agent loads at the start of a conversation.
pub struct Instructions {
    /// If one of these exists, it loads the first in place of `AGENTS.md`.
    pub own_files: &'static [&'static str],
    /// Whether `@AGENTS.md` in its own file makes it load that.
    pub follows_imports: bool,
    pub falls_back_to_agents_md: bool,
    pub max_bytes: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct ResultSize {
    pub characters: u32,
    /// Whether the agent shows its model both the text and the structure, which say the same.
    pub shows_both_copies: bool,
}

impl Agent {
    pub fn facts(self) -> &'static Facts {
        match self {
            Self::Claude => &CLAUDE,
            Self::Codex => &CODEX,
            Self::Cursor => &CURSOR,
            Self::Gemini => &GEMINI,
            Self::Copilot => &COPILOT,
            Self::Opencode => &OPENCODE,
        }
    }
}

impl Facts {
    pub fn registered_events(&self) -> impl Iterator<Item = &'static HookEvent> {
        self.events.iter().filter(|event| event.is_registered)
    }
}

const CLAUDE: Facts = Facts {
    product_name: "Claude Code",
    events: &[
        matching(
            "PreToolUse",
            BeforeTool,
            "Read|Edit|MultiEdit|Write|NotebookEdit|Bash",
        ),
        always("UserPromptSubmit", Prompt),
        always("SessionStart", SessionStart),
        always("Stop", Stop),
        // This tells when a command has ended, and so which lines it cannot have written.
        matching("PostToolUse", AfterTool, "Bash"),
        understood("PreCompact", Compaction),
        understood("PostCompact", Compaction),
    ],
    subagent_tool: None,
    instructions: Instructions {
        own_files: &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"],
        follows_imports: true,
        ..AGENTS_MD
    },
    rule_folders: &[CLAUDE_RULES],
    result_size: None,
};

const CODEX: Facts = Facts {
    product_name: "Codex",
    // Changing a registered one makes Codex skip it until the person trusts it again. Older
    // versions reject context at `PreToolUse`.
    events: &[
        matching("PostToolUse", AfterTool, "Edit|Write|Bash"),
        always("UserPromptSubmit", Prompt),
        always("SessionStart", SessionStart),
        always("Stop", Stop),
        understood("PreCompact", Compaction),
        understood("PostCompact", Compaction),
    ],
    subagent_tool: None,
    instructions: Instructions {
        own_files: &["AGENTS.override.md"],
        max_bytes: 32 << 10,
        ..AGENTS_MD
    },
    rule_folders: &[],
    // It cuts the middle out of anything over 10,000 tokens, counting four bytes to each.
    result_size: Some(ResultSize {
        characters: 36_000,
        shows_both_copies: true,
    }),
};

const CURSOR: Facts = Facts {
    product_name: "Cursor",
    events: &[
        matching(
            "postToolUse",
            AfterTool,
            "Read|Write|StrReplace|ApplyPatch|Shell",
        ),
        always("beforeSubmitPrompt", Prompt),
        always("sessionStart", SessionStart),
        always("preCompact", Compaction),
        always("stop", Stop),
        // These may arrive when Cursor runs a hook that was written for Claude Code.
        understood("PostCompact", Compaction),
        understood("UserPromptSubmit", Prompt),
    ],
    subagent_tool: None,
    instructions: AGENTS_MD,
    rule_folders: &[CURSOR_RULES],
    result_size: None,
};

const GEMINI: Facts = Facts {
    product_name: "Gemini CLI",
    events: &[
        matching(
            "AfterTool",
            AfterTool,
            "^(read_file|replace|write_file|run_shell_command|invoke_agent)$",
        ),
        matching("BeforeTool", SubagentTool, "^invoke_agent$"),
        always("BeforeAgent", Prompt),
        always("SessionStart", SessionStart),
        matching("PreCompress", Compaction, "manual"),
        always("AfterAgent", Stop),
    ],
    subagent_tool: Some("invoke_agent"),
    instructions: Instructions {
        own_files: &["GEMINI.md"],
        follows_imports: true,
        falls_back_to_agents_md: false,
        ..AGENTS_MD
    },
    rule_folders: &[],
    // It cuts the middle out of anything over 40,000 characters.
    result_size: Some(ResultSize {
        characters: 39_000,
        shows_both_copies: false,
    }),
};

const COPILOT: Facts = Facts {
    product_name: "Copilot CLI",
    // With these names, rather than those in camel case, events come in Claude Code's form.
    events: &[
        matching("PostToolUse", AfterTool, "Read|Edit|Write|Bash"),
        always("UserPromptSubmit", Prompt),
        always("SessionStart", SessionStart),
        always("PreCompact", Compaction),
        always("Stop", Stop),
        // Copilot refuses the tool when this hook fails, as it would without the shim.
        understood("PreToolUse", BeforeTool),
    ],
    subagent_tool: None,
    instructions: AGENTS_MD,
    rule_folders: &[COPILOT_RULES, CLAUDE_RULES],
    // It moves anything over 20 KiB into a file.
    result_size: Some(ResultSize {
        characters: 19_000,
        shows_both_copies: true,
    }),
};

const OPENCODE: Facts = Facts {
    product_name: "OpenCode",
    // Our plugin sends these.
    events: &[
        understood("SessionStart", SessionStart),
        understood("PostToolUse", AfterTool),
        understood("UserPromptSubmit", Prompt),
        understood("PostCompact", Compaction),
    ],
    subagent_tool: None,
    instructions: AGENTS_MD,
    rule_folders: &[],
    result_size: None,
};

const AGENTS_MD: Instructions = Instructions {
    own_files: &[],
    follows_imports: false,
    falls_back_to_agents_md: true,
    max_bytes: usize::MAX,
};

const fn always(name: &'static str, kind: EventKind) -> HookEvent {
    HookEvent {
        name,
        kind,
        is_registered: true,
        matcher: None,
    }
}

const fn matching(name: &'static str, kind: EventKind, matcher: &'static str) -> HookEvent {
    HookEvent {
        matcher: Some(matcher),
        ..always(name, kind)
    }
}

const fn understood(name: &'static str, kind: EventKind) -> HookEvent {
    HookEvent {
        is_registered: false,
        ..always(name, kind)
    }
}
