-- Rows are keyed by the names that people use, so a change log reads without look-ups.

CREATE TABLE users (
    id    TEXT PRIMARY KEY,
    name  TEXT NOT NULL,
    email TEXT NOT NULL UNIQUE COLLATE NOCASE,
    role  TEXT NOT NULL CHECK (role IN ('admin', 'member', 'viewer'))
) STRICT;

CREATE TABLE teams (
    key  TEXT PRIMARY KEY,
    name TEXT NOT NULL
) STRICT;

CREATE TABLE team_members (
    team    TEXT NOT NULL REFERENCES teams (key),
    user_id TEXT NOT NULL REFERENCES users (id),
    PRIMARY KEY (team, user_id)
) STRICT;

CREATE TABLE projects (
    slug        TEXT PRIMARY KEY,
    team        TEXT NOT NULL REFERENCES teams (key),
    name        TEXT NOT NULL,
    description TEXT NOT NULL,
    status      TEXT NOT NULL CHECK (status IN ('planned', 'active', 'completed'))
) STRICT;

CREATE TABLE labels (
    name        TEXT PRIMARY KEY,
    description TEXT NOT NULL
) STRICT;

-- What a new workspace starts with, so that even a blank instance can take an issue.
INSERT INTO users VALUES ('admin', 'Workspace Admin', 'admin@example.com', 'admin');
INSERT INTO teams VALUES ('ENG', 'Engineering');
