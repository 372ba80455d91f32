"""What trusted scores say about a case's answers. An answer that fits them stays, since it may be more exact."""

from collections.abc import Mapping

from app.errors import Invalid
from app.labels.choices import Choices
from app.labels.form import Answer, Form, Question
from app.settings import ServiceSettings
from app.web.adapters.perspective.attributes import (
    Class,
    class_named,
    class_of,
    classes_named,
    conditions,
    involved,
    names_of,
    stored_classes,
)

Need = list[Class]
"""Classes of one question, of which the comment has at least one."""

Answered = dict[Question, list[Class]]


class ImpliedAnswers:
    """For a case with these choices, given whether each attribute's score is high."""

    def __init__(self, form: Form, choices: Choices, is_high: Mapping[str, bool], settings: ServiceSettings) -> None:
        classes = {attribute: classes_named(form, names) for attribute, names in names_of(is_high, settings).items()}
        self._form, self._choices, self._settings = form, choices, settings
        self._high = {attribute: own for attribute, own in classes.items() if is_high[attribute]}
        self._low = {each for attribute, own in classes.items() if not is_high[attribute] for each in own}
        self._raised = involved(form, (each for own in self._high.values() for each in own))
        self._before = {form.by_id[id]: stored_classes(form.by_id[id], own.class_ids) for id, own in choices.items()}
        name = settings.harmless_class
        self._harmless = class_named(form, name) if ":" in name else class_of(form.first, name) if name else None

    def changed_answers(self) -> dict[str, Answer | None]:
        """None takes an answer back. A question whose answer the scores do not tell is left to an officer."""
        needs = {attribute: self._needs(classes) for attribute, classes in self._high.items()}
        after: Answered = {}
        asked, untold = list[Question](), dict[int, Question]()
        for question in involved(self._form, self._low.union(*self._high.values())):
            if all(_is_met(need, after) for need in conditions(self._form, question)):
                asked.append(question)
                own = [need for each in needs.values() for need in each if need[0].question is question]
                if (answer := (self._one if question.kind == "one" else self._many)(question, own)) is None:
                    untold[question.id] = question
                else:
                    after[question] = answer
            elif untold.keys() & question.when.keys():
                untold[question.id] = question
        for attribute, classes in self._high.items():
            is_left = any(each.question in asked and each.question not in after for each in classes)
            if not (_is_met(classes, after) or (is_left and any(_is_met(need, after) for need in needs[attribute]))):
                raise self._unclear(next(iter(untold.values()), classes[0].question))
        changed = {each.key: _as_sent(each, after) for each in asked if after.get(each) != self._before.get(each)}
        if not (changed or self._high) and all(each.question.id in untold for each in self._low):
            raise self._unclear(next(iter(untold.values())))
        return changed

    def _needs(self, classes: list[Class]) -> list[Need]:
        """What holds whichever of the classes the comment has."""
        chains = [
            [
                [each for each in need if each not in self._low]
                for need in [[own], *conditions(self._form, own.question)]
            ]
            for own in classes
        ]
        if not (possible := [chain for chain in chains if all(chain)]):
            raise self._contradiction()
        if len(possible) == 1:
            return possible[0]
        shared = set.intersection(*({need[0].question for need in chain} for chain in possible))
        every = dict.fromkeys(each for chain in possible for need in chain for each in need)
        return [[each for each in every if each.question is question] for question in shared]

    def _one(self, question: Question, needs: list[Need]) -> list[Class] | None:
        kept = [each for each in self._before.get(question, ()) if each not in self._low]
        if not needs:
            is_named = any(each.question is question for each in self._low)
            if (is_named or not kept) and (harmless := self._harmless_in(question)):
                return harmless
            left = [each for each in stored_classes(question, question.listed) if each not in self._low]
            return kept or (left if is_named and len(left) == 1 else None)
        if not (fitting := [each for each in needs[0] if all(each in need for need in needs)]):
            raise self._contradiction()
        if kept and kept[0] in fitting:
            return kept
        # Among several classes, only the first question has a default: the one that an attribute lists first.
        has_default = question.is_first and any(set(fitting) <= set(own) for own in self._high.values())
        return fitting[:1] if len(fitting) == 1 or has_default else None

    def _many(self, question: Question, needs: list[Need]) -> list[Class] | None:
        """An answer is a "no" to every class that it lacks, so each must be ruled out by a score or an old answer."""
        before = self._before.get(question)
        ruled_out = self._low | ({self._harmless} if self._harmless and needs else set())
        kept = [each for each in before or () if each not in ruled_out]
        answer = list(dict.fromkeys(kept + [need[0] for need in needs if len(need) == 1]))
        is_met = all(set(need) & set(answer) for need in needs)
        if is_met and answer == before:
            return before
        if not answer and (harmless := self._harmless_in(question)):
            return harmless
        if is_met and not set(self._unjudged(question)) - ruled_out - set(answer):
            return answer
        if before is not None:  # Taking it back would lose the classes that the scores say nothing about.
            raise self._unclear(question)
        return None

    def _harmless_in(self, question: Question) -> list[Class]:
        """The harmless class, if it is this question's and no high score concerns the question.

        If some other score is high, one of this question's classes must also have been scored low.
        """
        is_low = not self._high or any(each.question is question for each in self._low)
        is_meant = is_low and question not in self._raised
        return [self._harmless] if is_meant and self._harmless and self._harmless.question is question else []

    def _unjudged(self, question: Question) -> list[Class]:
        """The classes of a `many` question that the case has no answer about."""
        newest = self._choices[question.id].newest_class if question.id in self._choices else 0
        offered = question.allowed(self._settings) or question.classes.names
        return stored_classes(question, (id for id in offered if id > newest))

    def _contradiction(self) -> Invalid:
        if self._form.is_plain:
            return Invalid(
                "no_single_class",
                "attributeScores fit no single class, and a case has one label. Suggest one attribute at a time.",
            )
        return Invalid("scores_contradict", "attributeScores contradict each other. Suggest one attribute at a time.")

    def _unclear(self, question: Question) -> Invalid:
        told = self._low.union(*(own for own in self._high.values() if len(own) == 1), filter(None, [self._harmless]))
        if question.kind == "many" and (names := [each.name for each in self._unjudged(question) if each not in told]):
            return Invalid(
                "classes_untold",
                "attributeScores do not tell whether the comment has {names!r}, and an answer to the question {key!r} "
                "would deny it.",
                hint="Suggest a score for each of its classes, or turn trust_suggestions off.",
                names=names,
                key=question.key,
            )
        return Invalid(
            "answer_untold",
            "attributeScores do not tell the answer to the question {key!r}.",
            hint="Map each attribute to one class, set harmless_class, or turn trust_suggestions off.",
            key=question.key,
        )


def _is_met(classes: list[Class], after: Answered) -> bool:
    return any(each in after.get(each.question, ()) for each in classes)


def _as_sent(question: Question, after: Answered) -> Answer | None:
    if question not in after:
        return None
    return [each.name for each in after[question]] if question.kind == "many" else after[question][0].name
