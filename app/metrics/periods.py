"""The evaluator's cache. Its rule: what follows from a period's cases is kept until one of those cases changes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from app.labels.form import Question
from app.metrics.codebooks import NO_ANSWER, Codebook, codebook_for
from app.metrics.figures import Figures, PeriodFigures, Retained
from app.metrics.forgetting import AnswersOf, Column, answers_by_column, joined, matrix, score_ends
from app.metrics.intervals import Reals, Sample
from app.metrics.ledger import CASE, Cases, Ledger
from app.metrics.scoring import agreement, agreement_counts, held_out_figures, label_figures, pooled_figures
from app.metrics.trend import learning_curve, trend
from app.metrics.words import NewWords, Words
from app.versions.progress import Progress
from cl_engine.features.base import Ints


class Period:
    def __init__(self, codebook: Codebook, cases: Cases, words: Words) -> None:
        counted = cases["weight"] > 0
        held_out, scored_first = (
            cases[counted & cases["held_out"]],
            cases[counted & (cases["first_answer"] != NO_ANSWER)],
        )
        scored_first = scored_first[np.argsort(scored_first["learned_at"], kind="stable")]
        self.words = words
        self.column = Column(
            codebook, held_out["id"].astype(np.int64), held_out["truth"].astype(np.int64), held_out["weight"].copy()
        )
        self.first_held_out = int(held_out["event"][0]) if len(held_out) else 0
        self.prequential = _first_answers(scored_first)
        self.label_figures = label_figures(codebook, _first_answers(cases))
        self.agreement_counts = agreement_counts(cases)


def _first_answers(cases: Cases) -> Sample:
    return Sample(*(cases[field].copy() for field in ("truth", "first_answer", "weight")))


class Periods:
    """Those of one lineage and one question. A failure in `follow` leaves them half changed."""

    def __init__(self, lineage_id: int, question: Question) -> None:
        self.codebook = codebook = codebook_for(question)
        self._ledger, self._new_words = Ledger(lineage_id, codebook), NewWords()
        self._by_name: defaultdict[str, Period] = defaultdict(lambda: Period(codebook, np.zeros(0, CASE), Words()))
        self._ends: Sequence[int] = ()
        self._trained: Sequence[str] = ()

    def can_follow(self, progress: Progress, question: Question, ends: Sequence[int]) -> bool:
        """Not after a merge, nor when the lineage has gone back because of a damaged checkpoint."""
        return (
            self.codebook.current.items() <= question.classes.current.items()
            and self.codebook.is_listed == bool(question.listed)
            and progress.last_event >= self._ledger.progress.last_event
            and list(ends[: len(self._ends)]) == list(self._ends)
        )

    def follow(
        self,
        connection: Connection,
        progress: Progress,
        question: Question,
        trained: Sequence[str],
        ends: Sequence[int],
    ) -> None:
        """Catch up with a version that has trained on these periods, the first of which have these ends."""
        self.codebook.current |= question.classes.current
        for name, cases in self._ledger.follow(connection, progress, question):
            before = self._by_name[name]
            period = self._by_name[name] = Period(self.codebook, cases, before.words.following(connection, cases["id"]))
            if period.column.has_cases_of(before.column):
                period.column = before.column
        self._trained, self._ends = trained, ends

    def held_out(self) -> tuple[Ints, Ints, Reals]:
        """The ids, classes and weights of all held-out cases."""
        columns = [period.column for period in self._in_order().values()]
        return (
            joined([each.case_ids for each in columns]),
            joined([each.truth for each in columns]),
            joined([each.weights for each in columns]),
        )

    def figures(self, version: int, answers_of: AnswersOf) -> Figures:
        """`version` is the one that was last followed."""
        periods, trained, codebook = self._in_order(), len(self._trained), self.codebook
        columns = [period.column for period in periods.values()]
        live = answers_by_column(columns, version, answers_of)
        score_ends(columns[:trained], self._ends, answers_of)
        over_time = matrix(columns[:trained], live[:trained])
        shares = self._new_words.shares([period.words for period in periods.values()])
        each = [
            PeriodFigures(
                period=name,
                new_word_share=share,
                **own.label_figures,
                **held_out_figures(codebook, Sample(own.column.truth, answers, own.column.weights)),
            )
            for (name, own), answers, share in zip(periods.items(), live, shares, strict=True)
        ]
        for figures, forgetting, retained in zip(each, over_time.forgetting, over_time.retained, strict=False):
            figures.forgetting, figures.at_end = forgetting, retained
        _, truth, weights = self.held_out()
        prequential = Sample(*(joined([own.prequential[field] for own in periods.values()]) for field in range(3)))
        return Figures(
            **dict(over_time.retained[-1] if trained else Retained()),
            **pooled_figures(codebook, Sample(truth, joined(live), weights)),
            periods=each,
            matrix=over_time.rows,
            agreement=agreement([own.agreement_counts for own in periods.values()]),
            learning_curve=learning_curve(codebook, prequential),
            trend=trend(codebook, prequential),
        )

    def _in_order(self) -> dict[str, Period]:
        """Those that were trained on, then those that only have held-out cases."""
        held_out_in = sorted((each.first_held_out, name) for name, each in self._by_name.items() if each.first_held_out)
        return {name: self._by_name[name] for name in [*self._trained, *(name for _, name in held_out_in)]}
