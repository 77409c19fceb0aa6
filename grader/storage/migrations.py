"""Create the tables of results.db, and upgrade a database from an earlier format version."""

import sqlite3

# The script at index N converts version N to version N + 1. A released script is never edited.
_MIGRATIONS = (
    """
    CREATE TABLE assignment (
        name TEXT NOT NULL,
        handout TEXT NOT NULL DEFAULT '[]',
        solution TEXT NOT NULL DEFAULT '[]'
    );
    CREATE TABLE results (
        id INTEGER PRIMARY KEY,
        student TEXT NOT NULL,
        inputs TEXT,
        bundle TEXT NOT NULL,
        graded_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        brief TEXT NOT NULL,
        grade TEXT NOT NULL
    );
    CREATE INDEX results_by_inputs ON results (student, inputs);
    CREATE TABLE current (student TEXT PRIMARY KEY, result INTEGER NOT NULL REFERENCES results);
    CREATE TABLE manual_marks (
        student TEXT NOT NULL,
        question TEXT NOT NULL,
        part TEXT NOT NULL,
        decision TEXT NOT NULL,
        PRIMARY KEY (student, question, part)
    );
    CREATE TABLE rubric (
        id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, because manual scores refer to it
        question TEXT NOT NULL,
        text TEXT NOT NULL,
        points REAL NOT NULL
    );
    CREATE TABLE memos (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    """,
    # Version 2 adds optional fields to the JSON columns.
    """
    """,
)
FORMAT_VERSION = len(_MIGRATIONS)


def get_format_version(connection: sqlite3.Connection) -> int:
    """Return the version of the database; 0 if it is empty."""
    return connection.execute("PRAGMA user_version").fetchone()[0]


def migrate_database(connection: sqlite3.Connection) -> None:
    """Apply each missing migration in a transaction of its own."""
    for version in range(get_format_version(connection), FORMAT_VERSION):
        connection.executescript(
            f"BEGIN; {_MIGRATIONS[version]} PRAGMA user_version = {version + 1}; COMMIT;"
        )
