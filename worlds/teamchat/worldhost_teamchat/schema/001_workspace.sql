-- Times are Unix seconds. A message's `ts` is both its time and its id.

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    real_name TEXT NOT NULL,
    email TEXT UNIQUE COLLATE NOCASE,
    title TEXT NOT NULL DEFAULT '',
    role TEXT NOT NULL DEFAULT 'member' CHECK (role IN ('admin', 'member', 'guest', 'bot')),
    deleted INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE channels (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN ('public_channel', 'private_channel', 'im', 'mpim')),
    creator TEXT NOT NULL REFERENCES users,
    created INTEGER NOT NULL,
    is_archived INTEGER NOT NULL DEFAULT 0,
    is_general INTEGER NOT NULL DEFAULT 0,
    -- Only admins may start a message here. Anyone may reply in a thread.
    is_read_only INTEGER NOT NULL DEFAULT 0,
    topic TEXT NOT NULL DEFAULT '',
    topic_by TEXT REFERENCES users,
    topic_at INTEGER,
    purpose TEXT NOT NULL DEFAULT '',
    purpose_by TEXT REFERENCES users,
    purpose_at INTEGER
) STRICT;

CREATE TABLE members (
    channel TEXT NOT NULL REFERENCES channels,
    user TEXT NOT NULL REFERENCES users,
    PRIMARY KEY (channel, user)
) STRICT;

-- Guests see only what they have been added to. Others also see every public channel.
CREATE VIEW visible AS
SELECT users.id AS user, channels.id AS channel FROM users, channels
WHERE (channels.kind = 'public_channel' AND users.role != 'guest')
    OR EXISTS (SELECT 1 FROM members WHERE channel = channels.id AND user = users.id);

-- Whoever calls without naming an actor.
INSERT INTO users (id, name, real_name, role) VALUES ('U0ASSISTANT', 'assistant', 'Assistant', 'bot');
