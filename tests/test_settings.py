import pytest

from gardenpath import settings
from gardenpath.settings import SettingError
from gardenpath.v1.trainer_pb2 import Network, Sweep, Training


def test_stating_a_default_changes_no_key():
    stated, other = Training(batch=100, momentum=0.9), Training(batch=101)
    keys = [settings.fingerprint(settings.resolved(training)) for training in (Training(), stated, other)]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"networks": None}, "networks: this is required"),
        ({"networks": [Network()]}, r"networks\[0\].architecture: this is required"),
        ({"networks": [Network(architecture=9)]}, "not one of its values"),
        ({"training": Training(checkpoints=[5, 0])}, r"training.checkpoints\[1\]: must be at least 1"),
        ({"training": Training(momentum=1)}, "must be at most 0.999"),
        ({"training": Training(learning_rate=float("nan"))}, "finite"),
    ],
)
def test_a_broken_constraint_names_its_field(change, message):
    sweep = Sweep(name="a", corpus="b", networks=[Network(architecture=Network.GRU)])
    settings.check(sweep)
    with pytest.raises(SettingError, match=message):
        settings.check(settings.changed(sweep, **change))
