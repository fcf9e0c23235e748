"""The workers' heartbeats. They are counts, so that no two machines' clocks need agree."""

from sqlalchemy import Engine, delete, insert, select, update

from service.registry.records import Worker


class Workers:
    def __init__(self, database: Engine) -> None:
        self._database = database

    def beat(self, name: str) -> None:
        again = update(Worker).filter_by(name=name).values(beats=Worker.beats + 1)
        with self._database.begin() as connection:
            if not connection.execute(again).rowcount:
                connection.execute(insert(Worker).values(name=name, beats=0))

    def beats(self) -> dict[str, int]:
        with self._database.connect() as connection:
            return {row.name: row.beats for row in connection.execute(select(Worker))}

    def remove(self, names: list[str]) -> None:
        with self._database.begin() as connection:
            connection.execute(delete(Worker).where(Worker.name.in_(names)))
