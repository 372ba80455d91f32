"""What the pages call each field and option. Their controls and their messages both take the words from here."""

from app.wording.message import translatable

CAPTIONS = {
    "text": translatable("Text"),
    "label": translatable("Label"),
    "id": translatable("Id"),
    "link": translatable("Link"),
    "officer": translatable("Officer"),
    "suggested": translatable("Suggestion"),
    "occurred_at": translatable("Date"),
    "decided_at": translatable("Time of the decision"),
    "legal_hold": translatable("Legal hold"),
    "review_weight": translatable("Weight"),
    "period": translatable("Period"),
    "split": translatable("Split"),
    "items": translatable("The list"),
    "q": translatable("Search"),
    "name": translatable("Class"),
    "to": translatable("New name"),
    "into": translatable("Into the class"),
    "days": translatable("Days to keep them"),
    "since": translatable("Given from"),
    "until": translatable("Given before"),
    "import_id": translatable("From the import"),
    "preset": translatable("Preset"),
    "settings": translatable("Settings to change"),
    "file": translatable("File"),
    "text_column": translatable("Text column"),
    "label_column": translatable("Label column"),
    "answer": translatable("Columns of the answers"),
    "threshold": translatable("Share of votes for yes"),
    "list_separator": translatable("Separator within a cell"),
    "blank_is_none": translatable("A blank means “none”"),
    "time_column": translatable("Date column"),
    "id_column": translatable("Id column"),
    "officer_column": translatable("Officer column"),
    "sheet": translatable("Sheet"),
    "encoding": translatable("Encoding"),
    "rejected_class": translatable("Class for rejected rows"),
    "skip_unlabelled": translatable("Skip rows without a label"),
    "mend_dates": translatable("Mend stored dates"),
    "source": translatable("Prefix for ids"),
    "map": translatable("Rename classes"),
    "date_order": translatable("Dates"),
    "delimiter": translatable("Separator"),
    "header": translatable("First row"),
    "quotes": translatable("Quotation marks"),
    "new_classes": translatable("Allow new classes"),
    "when": translatable("Condition"),
}

# The fields of a form, by their paths with # for each place in a list.
FORM_CAPTIONS = {
    "questions.#.key": translatable("Key of question {question}"),
    "questions.#.kind": translatable("Kind of question {question}"),
    "questions.#.title": translatable("Title of question {question}"),
    "questions.#.when": translatable("Condition of question {question}"),
    "questions.#.classes.#.name": translatable("Name of class {listed} in question {question}"),
    "questions.#.classes.#.description": translatable("Description of class {listed} in question {question}"),
}

# The choices of the options that a page offers as a list.
CHOICES: dict[str, dict[str | bool, str]] = {
    "date_order": {"dmy": translatable("day first"), "mdy": translatable("month first")},
    "split": {"train": translatable("for training"), "test": translatable("held out")},
    "header": {True: translatable("names the columns"), False: translatable("is data")},
    "quotes": {True: translatable("enclose cells"), False: translatable("are text")},
}
