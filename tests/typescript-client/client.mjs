// Calls every tool with the official client, which validates each answer against the tool's output schema.
// Usage: node client.mjs SHIM ACTIVE_RULE_ID
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, id] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, env: process.env }));
const uncalled = new Set((await client.listTools()).tools.map((tool) => tool.name));
assert.equal(uncalled.size, 13);

async function call(name, args = {}) {
  const { isError, content, structuredContent } = await client.callTool({ name, arguments: args });
  assert.ok(!isError, content[0].text);
  uncalled.delete(name);
  return structuredContent.result ?? structuredContent;
}

assert.equal((await call("sync_repo")).discovered, 81);
assert.equal((await call("ingest_pr", { pr_number: 2522 })).new_threads, 0);
const [{ job_id, lease_token, lease_generation, thread_fingerprint }] = (await call("prepare_distillation")).jobs;
const skip = { phase: "extract", request_schema_version: 1, submission_id: "one", candidates: [], skip_reason: "pr_specific" };
assert.equal((await call("submit_distillation", { ...skip, job_id, lease_token, lease_generation, thread_fingerprint })).state, "skipped");
const { batch } = await call("distill_reviews");
const answer = { conventions: [{ summary: "Explain it", threads: [1] }] };
assert.ok((await call("distill_reviews", { batch_id: batch.batch_id, answer })).finished_threads > 0);

assert.equal((await call("get_rules", { file_paths: ["src/a.rs"] })).rules[0].id, id);
assert.ok((await call("check_change")).data.includes("## new.rs"));
assert.equal((await call("search_knowledge", { query: "unsafe" })).results[0].id, id);
const { revision, etag } = (await call("get_knowledge", { id })).knowledge;
await call("update_knowledge", { id, expected_revision: revision, expected_etag: etag, patch: { severity: "must" } });
await call("add_knowledge", { rule: "A rule.", detail: "Why.", category: "docs", severity: "should", scope: [] });
const seen = { outcome: "applied", at: new Date().toISOString(), event_key: "k", result_observed: true, note: "Seen." };
await call("record_outcome", { ...seen, knowledge_id: id, context: { task_id: "t" } });
assert.equal((await call("stats")).outcomes.total, 1);

const failure = await client.callTool({ name: "ingest_pr", arguments: { pr_number: 1 } });
assert.equal(failure.structuredContent.error.code, "PULL_REQUEST_NOT_FOUND");
assert.deepEqual([...uncalled], []);
await client.close();
