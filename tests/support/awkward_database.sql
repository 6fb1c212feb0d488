-- Names that clash or are reserved, composite and missing keys, blobs, and a deferred foreign key.
CREATE TABLE "class" (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    "from" VARCHAR(20) NOT NULL UNIQUE,
    "limit" DECIMAL(5, 2),
    ctx BOOLEAN NOT NULL DEFAULT 1,
    "名前" TEXT,
    "a""""""b {c}\" REAL,
    userName TEXT,
    user_name TEXT,
    picture BLOB,
    made DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO "class" VALUES
    (1, 'ada@real.example', 1.5, 1, '"""', 9e999, NULL, NULL, x'00ff', '2024-03-02 00:00:00'),
    (2, 'bo@real.example', 2, 0, NULL, 0.5, NULL, NULL, NULL, '2024-03-03 00:00:00');
CREATE TABLE classes (token BLOB PRIMARY KEY, anything);
INSERT INTO classes VALUES (x'01', 1), (x'02', 'two'), (x'03', x'03');
CREATE TABLE "Order Lines" (
    class_id INTEGER REFERENCES "class" DEFERRABLE INITIALLY DEFERRED,
    line INTEGER,
    "select" TEXT,
    PRIMARY KEY (class_id, line)
) WITHOUT ROWID;
INSERT INTO "Order Lines" VALUES (1, 1, 'first'), (1, 2, '${x} '' --');
CREATE TABLE links (a INTEGER REFERENCES "class", b BLOB REFERENCES classes, PRIMARY KEY (a, b));
INSERT INTO links VALUES (1, x'01');
CREATE TABLE "日志" (line TEXT);
INSERT INTO "日志" VALUES ('same'), ('same');
CREATE TABLE scenarios (code TEXT PRIMARY KEY);
CREATE TABLE "all" (only_id INTEGER PRIMARY KEY);
CREATE VIEW recent AS SELECT * FROM "class";
