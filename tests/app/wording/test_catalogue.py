"""Every page and every error has its German, and names only what its reader can act on."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from html.parser import HTMLParser
from pathlib import Path

import pytest
from babel.messages.pofile import read_po

from app.wording.catalogues import catalogue

ROOT = Path(__file__).parents[3]
WORDED = {"Message", "Plural", "ServiceError", "Unauthorized", "Forbidden", "NotFound", "Conflict", "TooLarge"}
WORDED |= {"Invalid", "Unavailable"}


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    """What `make catalogue` finds in the source."""
    file = tmp_path_factory.mktemp("catalogue") / "messages.pot"
    options = "-F", "app/wording/babel.toml", "--no-default-keywords", "-k", "translatable", "--add-location=file"
    pybabel = Path(sys.executable).with_name("pybabel")
    subprocess.run([pybabel, "-q", "extract", *options, "-o", file, "app", "cl_engine"], cwd=ROOT, check=True)
    with file.open("rb") as opened:
        return [each for each in read_po(opened) if each.id]


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def calls():
    for file in (ROOT / "app").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in WORDED:
                yield file.relative_to(ROOT).as_posix(), node


def test_the_catalogue_holds_exactly_the_texts_of_the_source(texts):
    """If this fails, run `make catalogue`. The pages' scripts are sent the phrases whose location is a script."""
    found, kept = ({each.id: set(each.locations) for each in some if each.id} for some in (texts, catalogue("de")))
    assert found == kept


def test_every_text_has_its_german_with_the_same_blanks():
    def blanks(text):
        return [sorted(set(re.findall(r"{\w+(?:!r)?}", form))) for form in forms(text)]

    entries = [each for each in catalogue("de") if each.id]
    assert [each.id for each in entries if each.fuzzy or not all(forms(each.string))] == []
    assert [each.id for each in entries if blanks(each.id) != blanks(each.string)] == []


def test_no_text_for_a_page_names_a_flag_a_route_or_a_setting(texts):
    foreign = re.compile(r"(^|\s)--\w|\b(GET|PUT|POST|PATCH|DELETE) /|[Tt]he setting \w+_\w+")
    assert [each.id for each in texts if foreign.search(" ".join(forms(each.id)))] == []


def test_every_error_has_a_literal_text_and_a_code_of_its_own():
    texts_of = defaultdict(set)
    for file, call in calls():
        if not file.startswith("app/wording/") and file != "app/errors.py":
            code, *texts = call.args
            assert texts and all(isinstance(each, ast.Constant) for each in texts), (file, call.lineno)
            if isinstance(code, ast.Constant):  # Else it wraps another message, and passes that one's code on.
                texts_of[code.value].add(texts[0].value)
    assert {code: texts for code, texts in texts_of.items() if len(texts) > 1 or not code.isidentifier()} == {}


class Words(HTMLParser):
    """The words that a template shows without translating them."""

    def __init__(self, template):
        super().__init__()
        self.found = []
        template = re.sub(r"{% block script %}.*", "", template)
        self.feed(re.sub(r"{{.*?}}|{%.*?%}|{#.*?#}|<(code|kbd|style)\b.*?</\1>", "", template, flags=re.DOTALL))

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name in {"aria-label", "title", "placeholder", "alt"} and "=" not in value:
                self.handle_data(value)

    def handle_data(self, data):
        self.found += re.findall(r"[^\W\d]{2,}", data)


@pytest.mark.parametrize("template", sorted(ROOT.glob("app/web/templates/*.html")), ids=lambda file: file.name)
def test_a_template_shows_no_word_that_it_does_not_translate(template):
    names = {"Replaydesk", "API", "Excel", "CSV", "JSON", "Lines"}
    assert set(Words(template.read_text(encoding="utf-8")).found) - names == set()


@pytest.mark.parametrize("script", sorted(ROOT.glob("app/web/static/*.js")), ids=lambda file: file.name)
def test_a_script_holds_no_sentence_that_it_does_not_translate(script, texts):
    code = re.sub(r"/\*.*?\*/|(?<!:)//[^\n]*", "", script.read_text(encoding="utf-8"), flags=re.DOTALL)
    literals = {match[2] for match in re.finditer(r"""(["'`])((?:\\.|(?!\1).)*)\1""", code)}
    prose = {text for text in literals if re.match(r"[A-Z][a-z]+( |$|…|[.?:]$)", text)}
    keys = {"Enter", "Escape"}
    assert prose - keys - {form for each in texts for form in forms(each.id)} == set()
