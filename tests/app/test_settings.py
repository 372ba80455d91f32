import pytest

from app.errors import Invalid
from app.settings import ServiceSettings, gather, validated


def test_a_flag_beats_a_variable_and_each_setting_reaches_its_owner():
    environment = {
        "REPLAYDESK_HOLDOUT": "0.2",
        "REPLAYDESK_CLASSES": "hate, other",
        "REPLAYDESK_REPLAY_SIZE": "15",
        "REPLAYDESK_PERSPECTIVE_SEVERE_TOXICITY": "hate",
        "REPLAYDESK_SERVICE_HOST": "set by an orchestrator",
    }
    given = gather({"holdout": "0.3", "update_every": "5"}, environment)
    settings = validated(ServiceSettings, given.service)
    assert (settings.holdout, settings.classes) == (0.3, ("hate", "other"))
    assert settings.perspective == {"SEVERE_TOXICITY": ("hate",)}
    assert given.learner == {"replay.size": "15", "update_every": "5"}


def test_a_wrong_setting_is_refused_with_the_choices():
    with pytest.raises(Invalid, match=r"no setting 'holdot'.*holdout.*replay\.size"):
        gather({"holdot": "0"}, {})
    with pytest.raises(Invalid, match=r"period=decade: .*'quarter'"):
        validated(ServiceSettings, {"period": "decade"})


@pytest.mark.parametrize("value", ["alle", "-1", "1.5"])
def test_keep_period_ends_takes_a_count_or_all(value):
    assert [validated(ServiceSettings, {"keep_period_ends": each}).keep_period_ends for each in ("0", "all")] == [
        0,
        "all",
    ]
    with pytest.raises(Invalid, match=f"keep_period_ends={value}: .* or all"):
        validated(ServiceSettings, {"keep_period_ends": value})
