"""The two databases of memory and threads, as fixtures."""

import os
from urllib.parse import quote
from uuid import uuid4

import pytest


@pytest.fixture
def postgres(monkeypatch):
    """Points the settings, and any subprocess, at a fresh schema on the tests' server, and gives its URL."""
    if not (server := os.environ.get("RECGRAPH_TEST_DATABASE_URL")):
        pytest.skip("needs PostgreSQL: run the tests under .ci/postgres, or set RECGRAPH_TEST_DATABASE_URL")
    import psycopg

    name = f"test_{uuid4().hex}"
    url = f"{server}{'&' if '?' in server else '?'}options={quote(f'-csearch_path={name}')}&application_name={name}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
        monkeypatch.setenv("RECGRAPH_DATABASE_URL", url)
        yield url
        connection.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s", [name])
        connection.execute(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """Runs a test on each. SQLite's files are those of the tests' one home, so use a memory space of your own."""
    if request.param == "postgres":
        request.getfixturevalue("postgres")
    return request.param
