-- Most tables hold one JSON document a row, because rows are read and written whole.
-- The columns that queries need are generated from it, so the two cannot disagree.

CREATE TABLE pull_requests (
    number INTEGER PRIMARY KEY,
    doc TEXT NOT NULL,
    state TEXT AS (doc ->> 'state') STORED,
    closed_at REAL AS (unixepoch(doc ->> 'closed_at', 'subsec')) STORED,
    read_at TEXT AS (doc ->> 'read_at') STORED
) STRICT;

CREATE TABLE threads (
    id TEXT PRIMARY KEY,
    pr_number INTEGER AS (doc ->> 'pr_number') STORED,
    doc TEXT NOT NULL
) STRICT;
CREATE INDEX threads_by_pull_request ON threads (pr_number);

-- Pull requests that a listing found and no read has stored yet.
CREATE TABLE sync_queue (
    number INTEGER PRIMARY KEY,
    updated_at INTEGER NOT NULL,
    doc TEXT NOT NULL
) STRICT;
CREATE INDEX sync_queue_in_order ON sync_queue (updated_at, number);

CREATE TABLE jobs (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    thread_id TEXT AS (doc ->> 'thread_id') STORED,
    state TEXT AS (doc ->> 'state') STORED,
    updated_at TEXT AS (doc ->> 'updated_at') STORED,
    doc TEXT NOT NULL
) STRICT;
CREATE INDEX jobs_by_thread ON jobs (thread_id);
CREATE INDEX jobs_by_state ON jobs (state, updated_at);

-- What a submission was answered, so that a repeat gets the same answer.
CREATE TABLE receipts (
    submission_id TEXT PRIMARY KEY,
    job_id TEXT AS (doc ->> 'job_id') STORED,
    doc TEXT NOT NULL
) STRICT;
CREATE INDEX receipts_by_job ON receipts (job_id);

CREATE TABLE evidence (
    id TEXT PRIMARY KEY,
    rule_id TEXT AS (doc ->> 'knowledge_id') STORED,
    thread_id TEXT AS (doc ->> 'thread_id') STORED,
    doc TEXT NOT NULL
) STRICT;
CREATE INDEX evidence_by_rule ON evidence (rule_id);
CREATE INDEX evidence_by_thread ON evidence (thread_id);

CREATE TABLE outcomes (
    id TEXT PRIMARY KEY,
    rule_id TEXT AS (doc ->> 'knowledge_id') STORED,
    outcome TEXT AS (doc ->> 'outcome') STORED,
    doc TEXT NOT NULL
) STRICT;
CREATE INDEX outcomes_by_rule ON outcomes (rule_id, outcome);

CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    status TEXT AS (doc ->> 'status') STORED,
    doc TEXT NOT NULL
) STRICT;
CREATE INDEX proposals_by_status ON proposals (status);

-- Every version of every rule file that the daemon has written or seen.
CREATE TABLE history (
    position INTEGER PRIMARY KEY,
    rule_id TEXT NOT NULL,
    etag TEXT NOT NULL,
    doc TEXT NOT NULL,
    content BLOB NOT NULL
) STRICT;
CREATE INDEX history_by_rule ON history (rule_id, position, etag);

-- Rule files that a committed change still has to write.
CREATE TABLE pending_writes (
    position INTEGER PRIMARY KEY,
    file_name TEXT NOT NULL,
    replaces TEXT,
    content BLOB NOT NULL
) STRICT;

-- What was sent to a model: never the text itself.
CREATE TABLE transmissions (
    position INTEGER PRIMARY KEY,
    at TEXT AS (doc ->> 'at') STORED,
    doc TEXT NOT NULL
) STRICT;
CREATE INDEX transmissions_by_time ON transmissions (at);

-- Small records that need no column of their own, such as conventions and the sync checkpoint.
CREATE TABLE notes (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    doc TEXT NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT, WITHOUT ROWID;
