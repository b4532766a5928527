"""The search index: FTS5 on SQLite, and a tsvector on PostgreSQL.

It is no model, so backups neither copy nor need it. Triggers give each searchable text an entry, and drop it
when the text changes or goes, whoever writes. `indexing` then fills in the entry's terms.

SQLite drops a table's triggers when a migration remakes it, and refuses some changes while they exist. So
the whole index is taken down before migrations run, and set up again after them.
"""

from typing import Any, NamedTuple

from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from memoryapp.formats.wire.spoken import OPENINGS, PRODUCERS

ENTRIES = "memoryapp_search_entry"
TERMS = "memoryapp_search_terms"


class Source(NamedTuple):
    table: str
    # The entry's column that points at the row.
    key: str
    # When a row is searchable, with {0} for the row.
    condition: str
    watched: tuple[str, ...]
    # The row's column that holds its conversation's id.
    owner: str = "conversation_id"


_MAY_BE_SPOKEN = " OR ".join(
    [
        "{0}.kind IN ('user', 'assistant')",
        *(f"{{0}}.kind = 'injection' AND {{0}}.producer = '{producer}'" for producer in PRODUCERS),
        *(
            f"{{0}}.kind = '{kind}' AND {{0}}.text LIKE '{opening.replace('{', '{{')}'"
            for kind, openings in OPENINGS.items()
            for opening in openings
        ),
    ]
)
SOURCES = (
    Source(
        "memoryapp_record",
        "record_id",
        "{0}.thread = '' AND {0}.text <> '' AND (" + _MAY_BE_SPOKEN + ")",
        ("text", "kind", "memory_was_on", "created_at", "conversation_id"),
    ),
    Source(
        "memoryapp_compaction",
        "compaction_id",
        "{0}.thread = '' AND {0}.summary <> '' AND {0}.state = 'done'",
        ("summary", "state", "created_at", "conversation_id"),
    ),
    Source(
        "memoryapp_conversation",
        "title_id",
        "{0}.title <> '' AND ({0}.source = 'chat' OR {0}.expired_at IS NULL)",
        ("title", "created_at", "expired_at"),
        owner="id",
    ),
)


class Trigger(NamedTuple):
    name: str
    table: str
    event: str
    body: str
    when: str = ""


def take_down(*, using: str, plan: Any = None, **_: Any) -> None:
    if plan:
        with transaction.atomic(using=using):
            _run(connections[using], _drops(connections[using]))


def set_up(*, using: str, **_: Any) -> None:
    """Does nothing where the index is whole. Otherwise every searchable text waits to be indexed."""
    connection = connections[using]
    if is_set_up(connection):
        return
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    tables = _SQLITE_TABLES if connection.vendor == "sqlite" else _POSTGRESQL_TABLES
    triggers = [sql for trigger in _triggers(connection) for sql in _create(connection, trigger)]
    entries = [_add_entries(source, source.table, f"FROM {source.table}") for source in SOURCES]
    with transaction.atomic(using=using):
        _run(connection, [*_drops(connection), *tables, *_INDEXES, *triggers, *entries])


def is_set_up(connection: BaseDatabaseWrapper) -> bool:
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
            if is_sqlite
            else "SELECT tgname FROM pg_trigger"
        )
        return {name for (name,) in cursor.fetchall()} >= {each.name for each in _triggers(connection)}


# `said_at` is in seconds since 1970, so that it holds in any time zone.
# `terms` is NULL while the entry waits. Ids are never reused, so a slow indexer cannot fill a newer entry.
_SQLITE_TABLES = [
    f"""CREATE TABLE {ENTRIES} (
        id integer PRIMARY KEY AUTOINCREMENT, conversation_id char(32) NOT NULL, record_id bigint,
        compaction_id char(32), title_id char(32), said_at bigint, for_agents bool, terms text)""",
    f"CREATE VIRTUAL TABLE {TERMS} USING fts5(terms, content={ENTRIES}, content_rowid=id, tokenize=ascii)",
]
_POSTGRESQL_TABLES = [
    f"""CREATE TABLE {ENTRIES} (
        id bigserial PRIMARY KEY, conversation_id uuid NOT NULL, record_id bigint,
        compaction_id uuid, title_id uuid, said_at bigint, for_agents boolean, terms tsvector)""",
    f"CREATE INDEX {TERMS} ON {ENTRIES} USING gin (terms) WITH (fastupdate = off)",
]
_INDEXES = [
    f"CREATE INDEX search_entry_waiting ON {ENTRIES} (id) WHERE terms IS NULL",
    *(
        f"CREATE INDEX search_entry_by_{column} ON {ENTRIES} ({column})"
        for column in ("conversation_id", "record_id", "compaction_id", "title_id")
    ),
]


def _add_entries(source: Source, row: str, origin: str = "") -> str:
    return (
        f"INSERT INTO {ENTRIES} (conversation_id, {source.key}) "
        f"SELECT {row}.{source.owner}, {row}.id {origin} WHERE {source.condition.format(row)};"
    )


def _triggers(connection: BaseDatabaseWrapper) -> list[Trigger]:
    again = f"UPDATE {ENTRIES} SET terms = NULL WHERE conversation_id = new.id;"
    triggers = [
        Trigger("search_privacy", "memoryapp_conversation", "UPDATE", again, "old.private <> new.private")
    ]
    for source in SOURCES:
        name, add = f"search_{source.key.removesuffix('_id')}", _add_entries(source, "new")
        remove = f"DELETE FROM {ENTRIES} WHERE {source.key} = old.id;"
        is_not = "IS NOT" if connection.vendor == "sqlite" else "IS DISTINCT FROM"
        differs = " OR ".join(f"old.{column} {is_not} new.{column}" for column in source.watched)
        triggers += [
            Trigger(f"{name}_added", source.table, "INSERT", add),
            Trigger(f"{name}_changed", source.table, "UPDATE", remove + add, differs),
            Trigger(f"{name}_removed", source.table, "DELETE", remove),
        ]
        if connection.vendor != "sqlite":
            every = f"DELETE FROM {ENTRIES} WHERE {source.key} IS NOT NULL;"
            triggers.append(Trigger(f"{name}_emptied", source.table, "TRUNCATE", every))
    if connection.vendor == "sqlite":
        add = f"INSERT INTO {TERMS} (rowid, terms) SELECT new.id, new.terms WHERE new.terms <> '';"
        remove = f"INSERT INTO {TERMS} ({TERMS}, rowid, terms) "
        remove += "SELECT 'delete', old.id, old.terms WHERE old.terms <> '';"
        triggers += [
            Trigger("search_terms_changed", ENTRIES, "UPDATE", remove + add),
            Trigger("search_terms_removed", ENTRIES, "DELETE", remove),
        ]
    return triggers


def _create(connection: BaseDatabaseWrapper, trigger: Trigger) -> list[str]:
    each = "STATEMENT" if trigger.event == "TRUNCATE" else "ROW"
    when = f"WHEN ({trigger.when})" if trigger.when else ""
    head = f"CREATE TRIGGER {trigger.name} AFTER {trigger.event} ON {trigger.table} FOR EACH {each} {when}"
    if connection.vendor == "sqlite":
        return [f"{head} BEGIN {trigger.body} END"]
    return [
        f"CREATE FUNCTION {trigger.name}() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN {trigger.body} RETURN NULL; END $$",
        f"{head} EXECUTE FUNCTION {trigger.name}()",
    ]


def _drops(connection: BaseDatabaseWrapper) -> list[str]:
    names = [trigger.name for trigger in _triggers(connection)]
    if connection.vendor == "sqlite":
        drops = [*(f"DROP TRIGGER IF EXISTS {name}" for name in names), f"DROP TABLE IF EXISTS {TERMS}"]
    else:
        drops = [f"DROP FUNCTION IF EXISTS {name}() CASCADE" for name in names]
    return [*drops, f"DROP TABLE IF EXISTS {ENTRIES}"]


def _run(connection: BaseDatabaseWrapper, statements: list[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
