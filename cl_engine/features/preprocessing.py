"""From a text to its words, as in Demus (2023, 5.2.2): lower case, base forms, no stop words and no punctuation.

A token is a run of letters, since NLTK's stop lists are written for that ("don", "t"), and so digits go as well.
"""

import unicodedata
from collections.abc import Callable
from functools import lru_cache

from nltk.corpus import stopwords
from nltk.stem import SnowballStemmer, WordNetLemmatizer
from nltk.tokenize import RegexpTokenizer

from cl_engine.errors import SettingsError
from cl_engine.settings import PreprocessingSettings

FORMAT = 1
_TOKENIZER = RegexpTokenizer(r"[^\W\d_]{1,100}")


class Preprocessor:
    def __init__(self, settings: PreprocessingSettings) -> None:
        self.version = f"{settings.language}-{settings.forms}{FORMAT}"
        try:
            self._stop_words = frozenset(stopwords.words(settings.language))
            self._reduce = _reducer(settings)
            self._reduce("roses")  # WordNet loads at its first use, which is not safe on several threads.
        except LookupError:
            wanted = "stopwords wordnet" if settings.forms == "lemmas" else "stopwords"
            raise SettingsError(
                "no_nltk_data",
                "NLTK's data is missing.",
                hint="Fetch it with `python -m nltk.downloader {wanted}`, or set NLTK_DATA to a folder that has it.",
                wanted=wanted,
            ) from None
        self._form = lru_cache(maxsize=1 << 17)(self._form_of)

    def __call__(self, text: str) -> list[str]:
        tokens = _TOKENIZER.tokenize(unicodedata.normalize("NFKC", text).lower())
        return list(filter(None, map(self._form, tokens)))

    def _form_of(self, token: str) -> str:
        """Empty for a stop word, which is tested before reduction too: WordNet makes "wa" of "was"."""
        form = "" if token in self._stop_words else self._reduce(token)
        return "" if form in self._stop_words else form


def _reducer(settings: PreprocessingSettings) -> Callable[[str], str]:
    reducers: dict[str, Callable[[str], str]] = {
        "lemmas": WordNetLemmatizer().lemmatize,
        "stems": SnowballStemmer(settings.language).stem,
        "unchanged": str,
    }
    return reducers[settings.forms]
