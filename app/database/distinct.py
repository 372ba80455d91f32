"""The distinct values of an indexed column, at one look-up each. SELECT DISTINCT would read the whole index."""

from sqlalchemy import ColumnElement, ScalarSelect, Subquery, select


def distinct_values(column: ColumnElement[str], *among: ColumnElement[bool]) -> Subquery:
    """Has the one column `value`, without null. Some index must begin with `column`."""

    def least(condition: ColumnElement[bool]) -> ScalarSelect[str]:
        return select(column).where(condition, *among).order_by(column).limit(1).scalar_subquery()

    found = select(least(column >= "").label("value")).cte(recursive=True)
    found = found.union_all(select(least(column > found.c.value)).where(found.c.value.is_not(None)))
    return select(found.c.value).where(found.c.value.is_not(None)).subquery()
