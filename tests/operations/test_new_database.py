"""A new database is made from the models, and must be what the migrations would have made."""

import sqlite3
from contextlib import closing

import psycopg

from tests.support.app import App
from tests.support.database import FILE_NAME

# Without the order of columns and the names of constraints, which depend on the steps taken.
SQLITE = [
    """SELECT t.name, c.name, lower(c.type), c."notnull", c.dflt_value, c.pk
    FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'""",
    """SELECT t.name, k."from", k."table", k."to"
    FROM sqlite_master t, pragma_foreign_key_list(t.name) k WHERE t.type = 'table'""",
    """SELECT t.name, i."unique", i.partial, (SELECT group_concat(name) FROM pragma_index_info(i.name))
    FROM sqlite_master t, pragma_index_list(t.name) i WHERE t.type = 'table'""",
    "SELECT name, length(sql) - length(replace(sql, 'CHECK', '')) FROM sqlite_master WHERE type = 'table'",
    "SELECT sql FROM sqlite_master WHERE type = 'trigger'",
]
POSTGRESQL = [
    # Django's migrations give the id of that unused table another width than its model has.
    """SELECT table_name, column_name, data_type, character_maximum_length, is_nullable, column_default,
    is_identity FROM information_schema.columns WHERE table_schema = 'public'
    AND (table_name, column_name) <> ('auth_group_permissions', 'id')""",
    """SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace = 'public'::regnamespace""",
    """SELECT tablename, indexdef LIKE 'CREATE UNIQUE%', split_part(indexdef, ' USING ', 2) FROM pg_indexes
    WHERE schemaname = 'public'""",
    "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal",
]
ROWS = ["SELECT app, name FROM django_migrations", "SELECT codename FROM auth_permission"]


def described(app, url):
    app.cli("config", "memory.budget")
    with closing(psycopg.connect(url) if url else sqlite3.connect(app.home / FILE_NAME)) as database:
        queries = [*(POSTGRESQL if url else SQLITE), *ROWS]
        return [sorted(database.execute(query).fetchall(), key=str) for query in queries]


def test_it_equals_a_migrated_one(tmp_path, empty_database_url, request):
    migrated_url = empty_database_url and request.getfixturevalue("postgres").new_database()

    new = described(App(tmp_path / "new", empty=True, DATABASE_URL=empty_database_url), empty_database_url)
    migrated = described(App(tmp_path / "migrated", DATABASE_URL=migrated_url), migrated_url)

    assert all(new)
    pairs = zip(new, migrated, strict=True)
    assert [set(found) ^ set(expected) for found, expected in pairs if found != expected] == []
