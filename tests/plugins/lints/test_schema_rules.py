import pytest

EXAMPLES = {
    "not strict": """
        -- CREATE TABLE a (id TEXT PRIMARY KEY) STRICT;
        create table if not exists "a b" (  -- !WH101
            id TEXT PRIMARY KEY, strict TEXT DEFAULT 'STRICT; yes'
        );
        CREATE TABLE b (id TEXT PRIMARY KEY) WITHOUT ROWID;  -- !WH101
        """,
    "strict": """
        CREATE TABLE a (id INTEGER PRIMARY KEY AUTOINCREMENT) strict;
        CREATE TABLE b (id TEXT PRIMARY KEY) WITHOUT ROWID, STRICT;
        CREATE VIRTUAL TABLE search USING fts5(text);
        CREATE TABLE scratch (x); DROP TABLE scratch;
        """,
    "renamed": """
        CREATE TABLE draft (id TEXT PRIMARY KEY);  -- !WH101
        ALTER TABLE draft RENAME TO final;
        """,
    "no key": "CREATE TABLE a (id TEXT UNIQUE /* PRIMARY KEY */) STRICT;  -- !WH102",
    "composite key": "CREATE TABLE a (x TEXT, y TEXT, PRIMARY KEY (x, y)) STRICT;",
    "clock": """
        CREATE TABLE a (
            id TEXT PRIMARY KEY,
            b TEXT DEFAULT current_timestamp,  -- !WH103
            c TEXT DEFAULT (datetime('NOW', '+1 day')),  -- !WH103
            d INT DEFAULT (unixepoch()),  -- !WH103
            e TEXT DEFAULT (strftime('%Y')),  -- !WH103
            f REAL DEFAULT (unixepoch('subsec')),  -- !WH103
            g TEXT DEFAULT (date(datetime('now')))  -- !WH103
        ) STRICT;
        CREATE TRIGGER stamp AFTER INSERT ON a BEGIN
            SELECT 1;
            UPDATE a SET b = julianday(coalesce(new.c, 'now'));  -- !WH103
        END;
        CREATE VIEW late AS SELECT * FROM a WHERE c < CURRENT_DATE;  -- !WH103
        ALTER TABLE a ADD COLUMN h TEXT DEFAULT CURRENT_TIME;  -- !WH103
        """,
    "clock words that read no clock": """
        CREATE TABLE time (  -- not CURRENT_TIMESTAMP
            id TEXT PRIMARY KEY, /* datetime('now') */
            urgency TEXT DEFAULT 'now' CHECK (urgency IN ('now', 'later')),
            hint TEXT DEFAULT 'use datetime(''now'') or CURRENT_DATE',
            "current_date" TEXT,
            current_time TEXT,
            day TEXT AS (date(hint)),
            due TEXT AS (date(CASE urgency WHEN 'now' THEN hint END)),
            other TEXT AS (date(iif(urgency IN ('now'), hint, id))),
            word TEXT AS (strftime('now', hint))
        ) STRICT;
        """,
    "syntax error": """
        -- é
        CREATE TABLE a (
            id TEXT PRIMARY KEY DEFAULT 'éééééééééééééééééééééééééééééééééééé',
        ) STRICT;  -- !WH104
        """,
    "a statement repeated": """
        CREATE TABLE notes (id TEXT PRIMARY KEY, text TEXT) STRICT;  -- !WH104
        """,
    "a row refused": """
        INSERT INTO notes VALUES ('a', 'b');
        INSERT INTO notes VALUES ('a', 'b');  -- !WH104
        """,
    "dangling names": """
        CREATE TABLE a (id TEXT PRIMARY KEY, b TEXT REFERENCES nots (id)) STRICT;  -- !WH104
        CREATE VIEW v AS SELECT missing FROM notes;  -- !WH104
        """,
    "a key to a later table": """
        CREATE TABLE a (id TEXT PRIMARY KEY, b TEXT REFERENCES b (id)) STRICT;
        CREATE TABLE b (id TEXT PRIMARY KEY) STRICT;
        CREATE VIEW v AS SELECT added_at_startup(id) FROM a
        """,
    "ignored": """
        CREATE TABLE a (id TEXT);  -- worldhost: ignore[WH101, WH102]
        CREATE TABLE b (id TEXT);  /* worldhost: ignore[WH101] !WH102 */
        CREATE TABLE c (id TEXT DEFAULT '-- worldhost: ignore[WH102]') STRICT;  -- !WH102
        """,
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_sql_file(project, name):
    project.write({"schema/002.sql": EXAMPLES[name]})
    project.assert_finds_marked_lines()


def test_a_file_saved_on_windows_is_located_and_an_unused_copy_is_not(project):
    project.write({"a_backup/001.sql": "CREATE TABLE a (id TEXT PRIMARY KEY); -- old"})
    (project.package / "schema/002.sql").write_bytes(
        b"\xef\xbb\xbf\r\n\r\nCREATE TABLE a (id TEXT PRIMARY KEY); -- !WH101\r\n"
    )
    project.assert_finds_marked_lines()


INLINE = {
    "triple quotes": '''
        SCHEMA = textwrap.dedent("""\\
            CREATE TABLE a (id TEXT PRIMARY KEY); -- worldhost: ignore[WH101]
            CREATE TABLE b (  -- !WH101
                id TEXT PRIMARY KEY DEFAULT (date('now'))  -- !WH103
            );""")
        ''',
    "joined pieces": """
        SCHEMA = (
            "-- it's a comment\\nCREATE TABLE a (id TEXT PRIMARY KEY);"  # worldhost: ignore[WH101]
            "CREATE TABLE b (\\n"  # !WH101
            'id TEXT PRIMARY KEY DEFAULT (date(\\'now\\')));'  # !WH103
        )
        """,
    "f-string": """
        KEY = "id TEXT PRIMARY KEY"
        SCHEMA = f"CREATE TABLE a ({KEY});"  # !WH101
        """,
}


@pytest.mark.parametrize("name", INLINE)
def test_inline_schema(project, name):
    project.write({"schema/001.sql": "", "ddl.py": "\n        import textwrap" + INLINE[name]})
    project.extend_world("from .ddl import SCHEMA\nworld = worldhost.World('jotter', '1', SCHEMA)")
    project.assert_finds_marked_lines()


def test_a_computed_schema_is_reported_at_the_world(project):
    project.extend_world("""
        schema = "create table a (id text primary key)".upper()
        world = worldhost.World("jotter", "1", schema)  # !WH101
        """)
    project.assert_finds_marked_lines()


def test_untracked_tables_need_no_key_but_must_exist(project):
    project.extend_world("""
        schema = "CREATE TABLE cache (x TEXT) STRICT"
        world = worldhost.World("jotter", "1", schema, untracked_tables=["Cache", "cach"]) # !WH102
        """)
    (finding,) = project.assert_finds_marked_lines()
    assert "Did you mean 'cache'?" in finding["fix"]


def test_another_package_is_held_only_to_what_stops_an_instance(project):
    vendor = """
        import worldhost
        world = worldhost.World("vendor", "1",
            "CREATE TABLE a (id TEXT)")  # !WH102
        """
    project.write({"src/vendor.py": vendor}, project.root)
    project.extend_world("""
        import vendor
        world.add_world(vendor.world)
        own = worldhost.World("own", "1", "CREATE TABLE b (id TEXT PRIMARY KEY)")  # !WH101
        world.add_world(own)
        """)
    project.assert_finds_marked_lines()
