import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from service.registry import Record, Registry, connect, migrate
from service.registry.records import Base


@pytest.fixture
def database(tmp_path):
    database = connect(f"sqlite:///{tmp_path / 'db'}")
    migrate(database)
    yield database
    database.dispose()


@pytest.fixture
def registry(database):
    registry = Registry(database)
    with registry.adding(Record(id="m", kind="model", options={}, caller_metadata={}, outcome={})):
        pass
    return registry


def test_the_migrations_build_the_tables_that_the_code_expects(database):
    migrate(database)  # a second start finds nothing to do
    with database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_crash_counts_against_a_job_and_a_clean_stop_does_not(registry):
    assert registry.claim("m", "first-1").crashes == 0
    registry.release("first")
    assert registry.claim("m", "second-1").crashes == 0
    assert registry.claim("m", "third-1").crashes == 1


@pytest.mark.parametrize(
    "interrupt", [lambda r: r.claim("m", "later"), lambda r: r.cancel("model", "m")]
)
def test_a_run_that_lost_its_job_cannot_publish(registry, interrupt):
    late = registry.claim("m", "late")
    interrupt(registry)
    registry.finish(late, {}, "checksum", publish=pytest.fail)
    assert registry.get("model", "m").checksum is None
    assert not registry.report(late, 0.5, "learning")
