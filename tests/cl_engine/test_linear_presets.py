import pytest

from cl_engine import Settings
from tests.cl_engine.conformance import Conformance, ManyConformance


class TestLinearPresets(Conformance):
    @pytest.fixture(params=["fast replay", "fast naive", "balanced replay"])
    def settings(self, request, tiny_encoder):
        preset, strategy = request.param.split()
        return Settings.of(preset, {"strategy": strategy, "encoder": str(tiny_encoder)})


class TestLinearPresetsWithMany(TestLinearPresets, ManyConformance):
    pass
