import pytest
from sqlalchemy import select

from app.database.opening import locate, open_database
from app.database.search import contains, equals
from app.database.tables import audit, now

TEXTS = ["Straße", "STRASSE", "STRAẞE", "Über", "u\u0308ber", "uber", "100% a_b c\\d", "İzmir", "ΟΔΟΣΤΡΩΜΑ", "", None]


@pytest.fixture(scope="module", params=["sqlite", "C", "C.UTF-8"])
def found(request, tmp_path_factory):
    """Gives the texts that a comparison finds, on SQLite and on PostgreSQL in two locales."""
    url = None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database(locale=request.param)
    database = open_database(locate(tmp_path_factory.mktemp("search"), url))
    with database.writing() as connection:
        connection.execute(audit.insert().values(at=now(), actor="", action=""), [{"subject": each} for each in TEXTS])

    def found(compare, needle):
        with database.reading() as connection:
            query = select(audit.c.subject).where(compare(audit.c.subject, needle)).order_by(audit.c.id)
            return connection.scalars(query).all()

    yield found
    database.close()


@pytest.mark.parametrize("compare", [contains, equals])
def test_spellings_of_one_word_find_each_other(found, compare):
    for spellings in TEXTS[:3], TEXTS[3:5]:
        for needle in spellings:
            assert found(compare, needle) == spellings
    assert found(compare, "UBER") == ["uber"]
    assert found(compare, "izmir") == ["İzmir"]


def test_a_part_is_contained_but_not_equal(found):
    assert found(contains, "aß") == TEXTS[:3]
    assert found(contains, "οδος") == ["ΟΔΟΣΤΡΩΜΑ"]
    assert found(equals, "aß") == []


def test_no_character_is_special(found):
    for needle in "%", "_", "\\", "0% A_B C\\":
        assert found(contains, needle) == ["100% a_b c\\d"]
    for needle in "s%e", "_ber", "'", "\0", "\ud800":
        assert found(contains, needle) == []
