-- What is asked of all threads or all jobs at once, so that their long documents need not be read.

ALTER TABLE threads ADD COLUMN path TEXT AS (doc ->> 'path');
ALTER TABLE threads ADD COLUMN written_at TEXT AS (doc ->> '$.comments[0].created_at');
CREATE INDEX threads_in_brief ON threads (id, pr_number, path, written_at);

CREATE INDEX unfinished_jobs ON jobs (updated_at, id, thread_id)
    WHERE state IN ('pending', 'processing', 'awaiting_finalize');

-- The added lines at the end of each thread's hunk. Writing a thread writes its row.
CREATE TABLE commented_code (
    path TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    pr_number INTEGER NOT NULL,
    added_lines TEXT NOT NULL,
    PRIMARY KEY (path, thread_id)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER thread_changed AFTER UPDATE ON threads BEGIN
    DELETE FROM commented_code WHERE path = old.path AND thread_id = old.id;
END;
CREATE TRIGGER thread_deleted AFTER DELETE ON threads BEGIN
    DELETE FROM commented_code WHERE path = old.path AND thread_id = old.id;
END;
CREATE INDEX commented_paths ON commented_code (path);
