from app.cli.options import Store


def test_asking_whether_there_is_a_database_creates_none(database_url):
    store = Store(database_url=database_url)
    assert not store.exists() and not store.exists()
    store.open().close()
    assert store.exists()
