"""Finding and writing the rows of one table in bulk, with values of the fields' types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain, groupby
from operator import itemgetter

from fieldwright.connectors.sql.layout import Column, Layout, dumped, loaded, shown
from fieldwright.connectors.sql.session import Clause, Session
from fieldwright.ports import Operator, Row
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.substrings import containing
from fieldwright.records.values import as_text

MOST_PATTERNS = 500  # a server tries each on every row, so for more it is quicker to search all rows here


class Rows:
    """All but `comparable` work in the transaction that the session has open."""

    def __init__(self, session: Session, layout: Layout) -> None:
        self._session, self._layout = session, layout

    def find(
        self, columns: Sequence[Column], by: Sequence[Column], values: Sequence[Row], operator: Operator = "="
    ) -> list[Row]:
        if operator != "=" and len(by) == 1 and len(values) > MOST_PATTERNS:
            return self._sifted(columns, by[0], values, str.lower if operator == "ilike" else str)
        found: list[Row] = []
        chunks = list(self._session.chunks(values))
        seen: set[str] = set()
        for chunk in chunks:
            if operator == "=":
                rows = self._session.find(self._layout, columns, by, dumped(by, chunk))
            else:
                rows = self._session.select(self._layout, columns, self._condition(by, chunk, operator))
            if len(chunks) > 1:  # values in two chunks can match the same record
                rows = [row for row in rows if repr(row) not in seen]
                seen.update(map(repr, rows))
            found += rows
        return loaded(columns, found)

    def _sifted(
        self, columns: Sequence[Column], by: Column, values: Sequence[Row], case: Callable[[str], str]
    ) -> list[Row]:
        self._session.scans[""] += 1  # which no index would spare
        parts, found = {case(as_text(value)) for (value,) in values}, []
        sql = f"SELECT {shown([by, *columns])} FROM {self._layout.quoted} WHERE {by.quoted} IS NOT NULL"
        for _, page in self._session.pages(sql, [], typed=True):
            rows = loaded([by, *columns], page)
            places = containing(parts, ((case(as_text(row[0])), n) for n, row in enumerate(rows))).values()
            found += [rows[n][1:] for n in sorted(set(chain.from_iterable(places)))]
        return found

    def _condition(self, by: Sequence[Column], values: Sequence[Row], operator: Operator) -> Clause:
        if operator == "=":
            return self._session.matching(by, dumped(by, values))
        sql, params = self._session.containing(by[0], [as_text(value[0]) for value in values], operator == "ilike")
        if len(by) == 1:
            return sql, params
        rest, more = self._condition(by[1:], [value[1:] for value in values], "=")
        return f"{sql} AND {rest}", params + more

    def comparable(self, by: Sequence[Column], values: Sequence[Row], operator: Operator) -> list[Row]:
        """Without the values that the columns could not hold, such as `n/a` for a UUID: they match nothing."""
        try:
            with self._session.transaction():
                for chunk in self._session.chunks(values):
                    sql, params = self._condition(by, chunk, operator)
                    self._session.select(self._layout, by, (f"{sql} LIMIT 0", params))
        except RecordError:
            half = len(values) // 2
            parts = (values[:half], values[half:]) if half else ()
            return [value for part in parts for value in self.comparable(by, part, operator)]
        return list(values)

    def insert(self, columns: Sequence[Column], rows: Sequence[Row], id_: Sequence[Column] = ()) -> list[Row]:
        """Gives the `id_` of each row. A null in an auto-numbered column asks for a number."""
        if not rows:
            return []
        at = next((at for at, column in enumerate(columns) if column.serial), None)
        if at is None or None not in map(itemgetter(at), rows):
            return self._insert(columns, rows, id_)
        ids = []
        for unnumbered, run in groupby(rows, lambda row: row[at] is None):
            if unnumbered:
                ids += self.insert([*columns[:at], *columns[at + 1 :]], [(*r[:at], *r[at + 1 :]) for r in run], id_)
            else:
                ids += self._insert(columns, list(run), id_)
        return ids

    def _insert(self, columns: Sequence[Column], rows: Sequence[Row], id_: Sequence[Column]) -> list[Row]:
        layout = self._layout
        self._require_atomic()
        for name in layout.primary_key:  # SQLite lets a null into most primary keys
            column = layout.columns[name]
            given = None not in map(itemgetter(columns.index(column)), rows) if column in columns else None
            if given is False or (given is None and not column.field.has_default):
                raise RecordError(f"{layout.name}.{name} may not be null", field=name)
        known = not layout.triggers and all(column in columns and not column.rewrites for column in id_)
        with self._session.translating(layout):
            found = self._session.insert(layout, columns, dumped(columns, rows), () if known else id_)
        if known and id_:
            return list(zip(*(map(itemgetter(columns.index(column)), rows) for column in id_), strict=True))
        return loaded(id_, found)

    def update(self, columns: Sequence[Column], rows: Sequence[Row], by: Sequence[Column], keys: Sequence[Row]) -> None:
        self._require_atomic()
        sent = [(*row, *key) for key, row in dict(zip(keys, rows, strict=True)).items()]
        if not sent:
            return
        with self._session.translating(self._layout):
            # One key that matches twice and one that is gone would add up, so these are told apart beforehand.
            if not self._layout.primary_key and len(set(found := self.find(by, by, keys))) < len(found):
                raise self.ambiguous(by)
            count = self._session.update(self._layout, columns, by, dumped([*columns, *by], sent))
        if count > len(sent):
            raise self.ambiguous(by)
        if count < len(sent) and not self._layout.view:
            raise RecordError(
                f"{self._layout.name} did not take the update: the record is gone, or a trigger or policy held it back",
                "If it was deleted, the next run creates it.",
            )

    def delete(self, by: Sequence[Column], values: Sequence[Row]) -> int:
        self._require_atomic()
        with self._session.translating():
            return self._session.delete(self._layout, by, dumped(by, values))

    def clear(self) -> None:
        self._require_atomic()
        self._session.run(f"DELETE FROM {self._layout.quoted}")

    def ambiguous(self, by: Sequence[Column]) -> RecordError:
        names = ", ".join(column.name for column in by)
        return RecordError(f"several records of {self._layout.name} have this {names}", "Remove the duplicate.")

    def _require_atomic(self) -> None:
        if not self._layout.atomic:
            raise Abort(
                f"{self._layout.name} has no transactions, so a refused batch would stay half written",
                f"Convert it: ALTER TABLE {self._layout.name} ENGINE = InnoDB",
            )
