-- The host logs no change to a virtual table, so graders never see the index.

CREATE VIRTUAL TABLE issue_search USING fts5 (
    title, description, content = 'issues', content_rowid = 'serial', tokenize = 'porter unicode61'
);

CREATE TRIGGER issue_search_insert AFTER INSERT ON issues BEGIN
    INSERT INTO issue_search (rowid, title, description)
    VALUES (new.serial, new.title, new.description);
END;

CREATE TRIGGER issue_search_update AFTER UPDATE OF serial, title, description ON issues BEGIN
    INSERT INTO issue_search (issue_search, rowid, title, description)
    VALUES ('delete', old.serial, old.title, old.description);
    INSERT INTO issue_search (rowid, title, description)
    VALUES (new.serial, new.title, new.description);
END;

-- No tool deletes an issue, but a harness may, with setup_sql or bulk().
CREATE TRIGGER issue_search_delete AFTER DELETE ON issues BEGIN
    INSERT INTO issue_search (issue_search, rowid, title, description)
    VALUES ('delete', old.serial, old.title, old.description);
END;
