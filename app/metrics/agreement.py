"""The document of GET /agreement: how far officers agree with each other. It names none of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Select, func, select

from app.database.tables import opinions, reviews
from app.labels.form import Form, Question
from app.metrics.figures import Interval
from app.metrics.latest import Latest
from app.metrics.reliability import JudgedCases, Measured, Named

MOST_READ = 50_000  # Opinions, the newest.
MOST_PAIRS = 10
HIGH, MODERATE = 0.8, 0.667  # The customary bounds for relying on labels, and for tentative conclusions from them.

Reading = Literal["high", "moderate", "low", "unclear"]


class ClassAgreement(BaseModel):
    f1: float
    cases: int = Field(description="Those in which anybody names the class.")


class Confused(BaseModel):
    classes: tuple[str, str]
    cases: int = Field(description="Those in which one officer names the first and another the second in its place.")


class OfficerAgreement(BaseModel):
    """From the opinions that were drawn at random or imported."""

    cases: int = Field(description="Those with two or more such opinions on the question.")
    opinions: int = Field(description="On those cases.")
    imported: int = Field(description="Those of the cases in which a file's annotator is among them.")
    requested: int = Field(description="Cases whose second opinion was asked for. They are hard, and so left out.")
    only_newest: int | None = Field(description="The number of opinions that were read, if older ones were not.")
    alpha: float | None = Field(description="Krippendorff's: 1 if officers always agree, 0 if as often as by chance.")
    alpha_interval: Interval | None
    reading: Reading | None = Field(description="`unclear` without an interval, or with one from `low` to `high`.")
    macro_f1: float | None = Field(description="The officers' F1 against each other.")
    macro_f1_interval: Interval | None
    classes: dict[str, ClassAgreement]
    confused: list[Confused] = Field(description="The commonest first.")


class Reviews(BaseModel):
    """Cases, whatever the question."""

    waiting: int = Field(0, description="For a second opinion.")
    conflicts: int = Field(0, description="Not yet settled.")
    settled: int = 0


class AgreementReport(OfficerAgreement):
    question: str
    reviews: Reviews


_measured = Latest[dict[int, OfficerAgreement]]()


def read_agreement(connection: Connection, key: str | None = None) -> AgreementReport:
    """About the question with that key, or the first."""
    form = Form(connection)
    question = form.get(key)
    states = {"waiting": "waiting", "conflict": "conflicts", "settled": "settled"}
    by_state = select(reviews.c.state, func.count()).where(reviews.c.state.in_(states)).group_by(reviews.c.state)
    counts = Reviews(**{states[state]: count for state, count in connection.execute(by_state)})
    return AgreementReport(**dict(agreements(connection, form)[question.id]), question=question.key, reviews=counts)


def agreements(connection: Connection, form: Form) -> dict[int, OfficerAgreement]:
    """By question. They are measured again only when the opinions or the classes have changed."""
    classes = [(each.id, each.classes.current, each.classes.names) for each in form.questions]
    ids = _newest("id").subquery().c.id
    # Opinions are never edited and their ids never reused, so a new, withdrawn or erased one shows in these.
    fingerprint = connection.execute(select(func.count(), func.max(ids), func.sum(ids))).one()
    return _measured.get((connection.engine, fingerprint, classes), lambda: _measure(connection, form))


def _newest(*columns: str) -> "Select[*tuple[Any, ...]]":
    """One more than are counted, to tell whether any are left out."""
    return select(*opinions.c[columns]).where(~opinions.c.withdrawn).order_by(opinions.c.id.desc()).limit(MOST_READ + 1)


def _measure(connection: Connection, form: Form) -> dict[int, OfficerAgreement]:
    rows = connection.execute(_newest("id", "case_id", "officer", "answers", "origin")).all()
    # By question and whether they were requested, then by case, then by whoever gave them.
    given: defaultdict[tuple[int, bool], defaultdict[int, dict[object, Named]]] = defaultdict(lambda: defaultdict(dict))
    imported = set[tuple[int, int]]()  # Questions and cases.
    for id, case_id, officer, answers, origin in rows[:MOST_READ]:
        for question_id, class_ids in answers:
            if question := form.by_id.get(question_id):
                # Agreeing with oneself shows nothing, so only an officer's newest opinion on a case counts.
                own = given[question_id, origin == "requested"][case_id]
                own.setdefault(officer or id, question.classes.merged(class_ids))
                if origin == "import":
                    imported.add((question_id, case_id))

    def judged_twice(question_id: int, requested: bool) -> dict[int, list[Named]]:
        return {id: list(own.values()) for id, own in given[question_id, requested].items() if len(own) > 1}

    def figures(question: Question) -> OfficerAgreement:
        cases, requested = judged_twice(question.id, False), len(judged_twice(question.id, True))
        from_files = sum((question.id, case_id) in imported for case_id in cases)
        return _figures(question, cases.values(), from_files, requested, MOST_READ if len(rows) > MOST_READ else None)

    return {id: figures(question) for id, question in form.by_id.items()}


def _figures(
    question: Question, cases: Iterable[list[Named]], imported: int, requested: int, only_newest: int | None
) -> OfficerAgreement:
    judged, names = JudgedCases(cases), question.classes.names
    alpha, f1 = judged.alpha(), judged.macro_f1()
    return OfficerAgreement(
        cases=judged.cases,
        opinions=judged.opinions,
        imported=imported,
        requested=requested,
        only_newest=only_newest,
        alpha=alpha.value,
        alpha_interval=alpha.interval,
        reading=reading_of(alpha),
        macro_f1=f1.value,
        macro_f1_interval=f1.interval,
        classes={names[id]: ClassAgreement(f1=own, cases=count) for id, (own, count) in judged.class_f1().items()},
        confused=[
            Confused(classes=(names[one], names[other]), cases=count)
            for (one, other), count in judged.confused().most_common(MOST_PAIRS)
        ],
    )


def reading_of(alpha: Measured) -> Reading | None:
    if alpha.value is None:
        return None
    if alpha.interval is None or (alpha.interval[0] < MODERATE and alpha.interval[1] >= HIGH):
        return "unclear"
    return "high" if alpha.value >= HIGH else "moderate" if alpha.value >= MODERATE else "low"
