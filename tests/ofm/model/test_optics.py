import random

from ofm.model.optics import every_path_closes, flaws_of, path_between
from ofm.model.plant import Plant
from tests.support.fabrics import clos


def test_the_shortcut_never_hides_a_path_that_does_not_close():
    fabric, verdicts = clos(), set()
    for seed in range(100):
        rng = random.Random(seed)
        details = {
            port: {"optic": rng.choice(["FR4", "FR4", "LR4", "SR8"]), "loss_db": str(rng.uniform(0, 2.5))}
            for port in rng.sample(sorted(fabric.plant.fibers), 3)
        }
        plant = Plant(fabric.plant.devices.values(), fabric.plant.fibers, details)
        one_by_one = [flaw for link in fabric.links if (flaw := path_between(plant, *link).flaw)]
        assert flaws_of(plant, fabric.links) == one_by_one
        verdicts.add(every_path_closes(plant))
        if every_path_closes(plant):
            assert not any(path_between(plant, a, b).flaw for a in details for b in details)
    assert verdicts == {True, False}
