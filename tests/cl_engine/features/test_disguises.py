import pytest
from hypothesis import given
from hypothesis import strategies as st

from cl_engine.features.disguises import reveal, reveal_text


@pytest.mark.parametrize(
    "disguised",
    [
        "ｒａｄｉｓｈｅｓ",
        "ⓡⓐⓓⓘⓢⓗⓔⓢ",
        "𝐫𝐚𝐝𝐢𝐬𝐡𝐞𝐬",
        "ra\u200bdi\u00adsh\ufeffes",
        "r\u0336a\u0336d\u0336ishes",
        "rаdіshеs",
        "r4d1sh3s",
        "r@di$hes",
        "r a d i s h e s",
        "r.a.d.i.s.h.e.s",
        "r-a_d*i.s h e s",
    ],
)
def test_a_disguised_word_is_revealed(disguised):
    assert reveal_text(f"fresh {disguised} today") == "fresh radishes today"


def test_stretching_is_cut_to_two_and_line_breaks_are_blanks():
    assert reveal_text("sooooo\ngood!!!!\r\n") == "soo good!!"


@pytest.mark.parametrize(
    "text",
    ["Größe und Café", "привет всем", "καλημέρα", "1000000 on the B96", "@anna pays $5, wow!", "a b", "日本語 🙂"],
)
def test_ordinary_text_is_left_alone(text):
    assert reveal_text(text) == text


@given(st.lists(st.text("ab1 .@\0\u200bо\ud83d", max_size=8), max_size=4))
def test_neighbours_in_a_batch_do_not_matter(texts):
    assert reveal(texts).tolist() == [0, *(code for text in texts for code in reveal([text])[1:].tolist())]
