// The plugin of repo-knowledge for OpenCode. `repo-knowledge connect opencode` writes this file
// anew, and `repo-knowledge disconnect opencode` removes it.
//
// It passes OpenCode's events to a hook, and the hook's answers to the model. It decides nothing.

import { exec } from "node:child_process";

const COMMAND = "repo-knowledge-shim hook opencode";
/** The hook gives up sooner by itself. */
const TIMEOUT_MS = 10_000;
const TOOLS = new Set(["read", "edit", "multiedit", "write", "apply_patch", "bash"]);

/**
 * The parts of OpenCode's interface that are used here.
 *
 * @typedef {object} Part
 * @property {string} id
 * @property {string} type
 * @property {string} [text]
 * @property {boolean} [synthetic] Whether a program wrote it, and not the user.
 *
 * @typedef {object} Message
 * @property {string} id
 * @property {string} sessionID
 *
 * @typedef {{type: "session.created", properties: {info: {id: string, parentID?: string}}}} Created
 * @typedef {{type: "session.compacted", properties: {sessionID: string}}} Compacted
 */

/**
 * Runs the hook on one event. If anything goes wrong, it has nothing to say.
 *
 * @param {Record<string, unknown>} event
 * @returns {Promise<string | undefined>} The text for the model.
 */
async function runHook(event) {
  try {
    /** @type {string} */
    const stdout = await new Promise((resolve) => {
      const hook = exec(COMMAND, { timeout: TIMEOUT_MS }, (_error, stdout) => resolve(stdout));
      // A hook that has given up no longer reads its input.
      hook.stdin?.on("error", () => {});
      hook.stdin?.end(JSON.stringify(event));
    });
    return stdout ? JSON.parse(stdout).additionalContext : undefined;
  } catch {
    return undefined;
  }
}

/** @param {{directory: string}} context */
export const RepoKnowledge = async ({ directory }) => {
  /**
   * @param {string} name
   * @param {string} session
   * @param {Record<string, unknown>} [fields]
   */
  const send = (name, session, fields) =>
    runHook({ hook_event_name: name, session_id: session, cwd: directory, ...fields });
  /** The user's sessions that have had no message yet, and so nothing to add a text to. */
  const fresh = new Set();

  return {
    /**
     * @param {unknown} _input
     * @param {{message: Message, parts: Part[]}} output
     */
    "chat.message": async (_input, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const reminder = fresh.delete(message.sessionID) && (await send("SessionStart", message.sessionID));
      const rules = await send("UserPromptSubmit", message.sessionID, { prompt });
      const text = [reminder, rules].filter(Boolean).join("\n\n");
      const last = parts.at(-1);
      if (text && last) {
        // Parts are ordered by their ids.
        const place = { id: `${last.id}r`, sessionID: message.sessionID, messageID: message.id };
        parts.push({ ...place, type: "text", text, synthetic: true });
      }
    },

    /**
     * @param {{tool: string, sessionID: string, args: unknown}} input
     * @param {{output: string}} result
     */
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!TOOLS.has(tool)) return;
      const text = await send("PostToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (text) result.output += `\n\n${text}`;
    },

    /** @param {{event: Created | Compacted}} input */
    event: async ({ event }) => {
      if (event.type === "session.created" && !event.properties.info.parentID) fresh.add(event.properties.info.id);
      if (event.type === "session.compacted") await send("PostCompact", event.properties.sessionID);
    },
  };
};
