CREATE TABLE messages (
    ts TEXT PRIMARY KEY,
    channel TEXT NOT NULL REFERENCES channels,
    user TEXT NOT NULL REFERENCES users,
    text TEXT NOT NULL,
    thread_ts TEXT REFERENCES messages,
    subtype TEXT CHECK (subtype IN ('thread_broadcast', 'tombstone')),
    blocks TEXT,
    attachments TEXT,
    edited_at INTEGER
) STRICT;
CREATE INDEX messages_by_channel ON messages (channel, ts);
CREATE INDEX messages_by_thread ON messages (thread_ts, ts);

CREATE TABLE reactions (
    ts TEXT NOT NULL REFERENCES messages ON DELETE CASCADE,
    name TEXT NOT NULL,
    user TEXT NOT NULL REFERENCES users,
    PRIMARY KEY (ts, name, user)
) STRICT;

CREATE TABLE pins (
    ts TEXT PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    user TEXT NOT NULL REFERENCES users,
    created INTEGER NOT NULL
) STRICT;

CREATE TABLE scheduled_messages (
    id TEXT PRIMARY KEY,
    channel TEXT NOT NULL REFERENCES channels,
    user TEXT NOT NULL REFERENCES users,
    text TEXT NOT NULL,
    thread_ts TEXT,
    reply_broadcast INTEGER NOT NULL DEFAULT 0,
    blocks TEXT,
    attachments TEXT,
    post_at INTEGER NOT NULL,
    created INTEGER NOT NULL
) STRICT;

CREATE TABLE files (
    id TEXT PRIMARY KEY,
    user TEXT NOT NULL REFERENCES users,
    name TEXT NOT NULL,
    created INTEGER NOT NULL,
    -- NULL until the content is sent.
    content TEXT,
    encoding TEXT NOT NULL DEFAULT 'utf-8' CHECK (encoding IN ('utf-8', 'base64')),
    -- NULL until the upload is completed.
    title TEXT
) STRICT;

CREATE TABLE shares (
    ts TEXT NOT NULL REFERENCES messages ON DELETE CASCADE,
    file TEXT NOT NULL REFERENCES files ON DELETE CASCADE,
    PRIMARY KEY (ts, file)
) STRICT;
CREATE INDEX shares_by_file ON shares (file);
