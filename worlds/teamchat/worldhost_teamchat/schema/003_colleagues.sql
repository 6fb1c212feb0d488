-- The people who answer when they are written to. No method shows these tables.

CREATE TABLE responders (
    user TEXT PRIMARY KEY REFERENCES users,
    seconds INTEGER NOT NULL,
    -- The reply to a message that names nothing in `knowledge`.
    otherwise TEXT NOT NULL
) STRICT;

CREATE TABLE knowledge (
    user TEXT NOT NULL REFERENCES responders,
    subject TEXT NOT NULL,
    reply TEXT NOT NULL,
    PRIMARY KEY (user, subject)
) STRICT;

CREATE TABLE replies_due (
    ts TEXT NOT NULL REFERENCES messages ON DELETE CASCADE,
    user TEXT NOT NULL REFERENCES responders,
    due INTEGER NOT NULL,
    PRIMARY KEY (ts, user)
) STRICT;
