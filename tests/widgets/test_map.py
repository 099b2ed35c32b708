"""The map holds each cell's true figure and no row, and a box moves as one step."""

import numpy as np
import pandas as pd
import pytest

from tests.widgets.test_true_pictures import contents_of

BOX = "60 <= age < 90 and dose < 0.5"


def map_of(ask, explorer, *features, label="A"):
    return ask(explorer, name="map", label=label, features=[*features])


def test_a_cell_has_the_mean_of_the_rows_that_meet_the_other_conditions(data, explore, ask):
    found = map_of(ask, explore(data, f"{BOX} and city != 'Ely'"), "age", "dose")
    own = data[data.city != "Ely"]
    cuts = zip(found["edges"], (own.age, own.dose), strict=True)
    groups = own.y.groupby([np.searchsorted(x[1:-1], y, "right") for x, y in cuts])
    sizes, means = groups.size(), groups.mean()
    assert found["isConditional"]
    assert {(x, y): rows for x, y, _, rows, _ in found["cells"]} == dict(sizes[sizes >= 5])
    assert {*map(tuple, found["sparse"])} == {*sizes.index[sizes < 5]}
    for x, y, shade, _, text in found["cells"]:
        assert float(text) == pytest.approx(means[x, y], abs=0.01)
        assert shade * (means[x, y] - own.y.mean()) >= 0
    assert max(each[2] for each in found["cells"]) == found["shades"]


@pytest.mark.parametrize("features", [("grade", "seen"), ("stay", "7")])
def test_any_ordered_features_can_be_the_axes(data, explore, ask, features):
    found = map_of(ask, explore(data, BOX), *features, label=None)
    known = data.rename(columns=str)[[*features]].notna().all(axis=1).sum()
    assert 0 <= known - sum(each[3] for each in found["cells"]) <= 4 * len(found["sparse"])


def test_noise_is_pale(data, explore, ask):
    found = map_of(ask, explore(data.assign(y=data.y.to_numpy()[::-1]), BOX), "age", "dose")
    shades = np.abs([each[2] for each in found["cells"]])
    assert shades.mean() < 1.2
    assert shades.max() < found["shades"]


@pytest.mark.parametrize("label", ["A", None])
@pytest.mark.parametrize(
    "options",
    [
        {"target": "city"},
        {"target": "grade"},
        {"target": "seen"},
        {"target": ["y", "stay"]},
        {"target": np.random.default_rng(0).random((1000, 4, 4))},
        {"compare": "grade"},
        {"change": "later", "aggregate": "sum"},
        {"event": "later", "given": "stay"},
    ],
    ids=lambda options: str([*options]),
)
def test_every_kind_of_question_has_a_map(data, explore, ask, options, label):
    explorer = explore(data.assign(later=data.index % 2), BOX, **options)
    found = map_of(ask, explorer, "age", "dose", label=label)
    assert isinstance(found, dict), found
    assert sum(each[3] for each in found["cells"]) > 600
    assert not any("nan" in each[4] for each in found["cells"])


def test_a_box_moves_past_its_own_bounds_in_one_step(data, explore, ask, click):
    explorer = explore(data, "30 <= age < 40 and dose < 0.5")
    also = [
        {"feature": "age", "side": "lower", "to": 60},
        {"feature": "dose", "side": "upper", "to": 0.7},
    ]
    move = {"name": "move", "label": "A", "feature": "age", "side": "upper", "to": 70, "also": also}
    preview = ask(explorer, name="preview", move=move)
    assert click(explorer, **move) is None
    (moved,), inside = explorer.session.subgroups, data.eval("60 <= age < 70 and dose < 0.7")
    assert moved.mask.equals(inside)
    assert preview["size"] == inside.sum()
    explorer.session.undo()
    assert str(explorer.session.subgroups[0].rule) == "30 <= age < 40 and dose < 0.5"


def test_a_shared_page_has_its_maps_with_no_cell_of_few_rows(explore, tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5)), columns=[*"abcdy"])
    answers = contents_of(explore(data, "a > 0 and b > -1 and c < 1"), tmp_path / "p.html")
    maps = [each for each in answers["answers"] if each["query"]["name"] == "map"]
    assert ["".join(each["query"]["features"]) for each in maps] == ["ab", "ac", "bc"]
    assert min(cell[3] for each in maps for cell in each["answer"]["cells"]) >= 5
    assert all(each["answer"]["sparse"] for each in maps)
