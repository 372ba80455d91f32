"""Once sure reports skip the desk, the labels are no fair sample. A case's weight makes up for that.

It is the number of reports that the case stands for, one over its chance of being reviewed: 1 for the usual case, and
more for an audit. An appeal is not drawn at random, and has 0.
"""

from sqlalchemy import func

from app.database.tables import cases

APPEAL = 0.0
HEAVIEST = 1e9

WEIGHT = func.coalesce(cases.c.weight, 1.0).label("weight")
