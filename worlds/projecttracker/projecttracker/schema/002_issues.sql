-- Times have no SQL default: tools write ctx.clock.iso(), so there is one format and one clock.

CREATE TABLE issues (
    key         TEXT PRIMARY KEY,
    -- The order of creation, for paging and search. A bare rowid may change in a VACUUM.
    serial      INTEGER NOT NULL UNIQUE,
    team        TEXT NOT NULL REFERENCES teams (key),
    project     TEXT REFERENCES projects (slug),
    title       TEXT NOT NULL,
    description TEXT NOT NULL,
    status      TEXT NOT NULL
                CHECK (status IN ('backlog', 'todo', 'in_progress', 'in_review', 'done', 'canceled')),
    priority    TEXT NOT NULL CHECK (priority IN ('low', 'medium', 'high', 'urgent')),
    assignee_id TEXT REFERENCES users (id),
    creator_id  TEXT NOT NULL REFERENCES users (id),
    due_date    TEXT,
    created_at  TEXT NOT NULL,
    updated_at  TEXT NOT NULL,
    closed_at   TEXT,
    archived_at TEXT
) STRICT;

CREATE INDEX issues_by_team ON issues (team, serial);
CREATE INDEX issues_by_project ON issues (project, serial);
CREATE INDEX issues_by_assignee ON issues (assignee_id, serial);

CREATE TABLE issue_labels (
    issue_key TEXT NOT NULL REFERENCES issues (key),
    label     TEXT NOT NULL REFERENCES labels (name),
    PRIMARY KEY (issue_key, label)
) STRICT;

CREATE TABLE comments (
    id         TEXT PRIMARY KEY,
    issue_key  TEXT NOT NULL REFERENCES issues (key),
    -- The order within its issue. Times cannot give it: a fixed clock makes them all equal.
    serial     INTEGER NOT NULL,
    author_id  TEXT NOT NULL REFERENCES users (id),
    body       TEXT NOT NULL,
    created_at TEXT NOT NULL,
    edited_at  TEXT,
    UNIQUE (issue_key, serial)
) STRICT;

CREATE TABLE issue_events (
    serial     INTEGER PRIMARY KEY,
    issue_key  TEXT NOT NULL REFERENCES issues (key),
    actor_id   TEXT NOT NULL REFERENCES users (id),
    kind       TEXT NOT NULL,
    old_value  TEXT,
    new_value  TEXT,
    created_at TEXT NOT NULL
) STRICT;

CREATE INDEX issue_events_by_issue ON issue_events (issue_key);
