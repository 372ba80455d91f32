from datetime import UTC, datetime

from app.files.rows import Row
from app.files.streams import as_stream
from app.settings import LabelRules


def test_rows_go_oldest_first_under_one_spelling_and_their_last_label():
    rows = [
        Row("", "c", "third", {"label": ("Spam",)}, period="pilot"),
        Row("", "b", "second", {"label": ("SPAM",)}, datetime(2024, 5, 1, tzinfo=UTC)),
        Row("", "a", "first", {"label": ("spam",)}, datetime(2024, 1, 1, tzinfo=UTC)),
        Row("", "a", "first", {"label": ("ham",)}, datetime(2024, 9, 1, tzinfo=UTC)),
    ]
    train = as_stream(rows, LabelRules(period="quarter")).train
    assert [(each.text, each.label, each.period) for each in train] == [
        ("first", "ham", "2024-Q1"),
        ("second", "spam", "2024-Q2"),
        ("third", "spam", "pilot"),
    ]


def test_the_first_hundred_train_and_a_text_keeps_its_side():
    stream = as_stream(
        [Row("", str(n), f"text {n % 500}", {"label": ("spam",)}) for n in range(1000)], LabelRules(holdout=0.5)
    )
    assert [each.id for each in stream.train[:100]] == [str(n) for n in range(100)]
    assert 350 < len(stream.test) < 450
    assert not {each.text for each in stream.train} & {each.text for each in stream.test}
