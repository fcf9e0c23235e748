import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from service.callers import DEFAULT, acting_for
from service.registry import Record, Registry, connect, migrate, new_id
from service.registry.records import Base
from service.settings import Settings

JOB = new_id("model")


@pytest.fixture
def database(tmp_path, backend, request):
    url = f"sqlite:///{tmp_path / 'db'}"
    if backend == "postgresql":
        url = request.getfixturevalue("production").database.new_database()
    database = connect(Settings(database_url=url).database)
    migrate(database)
    yield database
    database.dispose()


@pytest.fixture
def registry(database):
    registry = Registry(database)
    fields = {"kind": "model", "task": "model", "options": {}, "caller_metadata": {}, "outcome": {}}
    with acting_for(DEFAULT), registry.adding(Record(id=JOB, **fields)):
        pass
    return registry


def test_the_migrations_build_the_tables_that_the_code_expects(database):
    migrate(database)  # a second start finds nothing to do
    with database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_crash_counts_against_a_job_and_a_clean_stop_does_not(registry):
    assert registry.claim(JOB, "first-1").crashes == 0
    registry.release("first")
    assert registry.claim(JOB, "second-1").crashes == 0
    assert registry.claim(JOB, "third-1").crashes == 1


@pytest.mark.parametrize(
    "interrupt", [lambda r: r.claim(JOB, "later"), lambda r: r.cancel("model", JOB)]
)
def test_a_run_that_lost_its_job_cannot_publish(registry, interrupt):
    late = registry.claim(JOB, "late")
    interrupt(registry)
    registry.finish(late, {}, "artifact", "checksum")
    assert registry.get("model", JOB).checksum is None
    assert not registry.report(late, 0.5, "learning")
