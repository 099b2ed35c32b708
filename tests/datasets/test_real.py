import pytest

import syflow_widgets as sw


@pytest.mark.parametrize(
    ("load", "shape"),
    [
        (sw.datasets.penguins, (344, 8)),
        (sw.datasets.storms, (7608, 8)),
        (sw.datasets.flights, (15_000, 5)),
        (sw.datasets.diabetes, (442, 11)),
        (sw.datasets.breast_cancer, (569, 31)),
    ],
)
def test_a_table_is_whole_and_its_names_need_no_quotes_in_a_rule(load, shape):
    table = load()
    assert table.shape == shape
    assert all(name.isidentifier() for name in table)


def test_diabetes_is_unscaled_and_each_name_is_on_its_column():
    patients = sw.datasets.diabetes()
    assert (patients.age.min(), patients.age.max()) == (19, 79)
    assert (patients.cholesterol / patients.hdl).corr(patients.cholesterol_to_hdl) > 0.95
    assert (patients.ldl < patients.cholesterol).all()


def test_the_diagnosis_is_spelled_out():
    counts = sw.datasets.breast_cancer().diagnosis.value_counts()
    assert counts.to_dict() == {"benign": 357, "malignant": 212}


def test_digits_are_images_with_their_labels():
    images, labels = sw.datasets.digits()
    assert images.shape == (1797, 8, 8)
    centres = images[:, 3:5, 3:5]
    assert centres[labels == 0].mean() < 1 < 10 < centres[labels == 1].mean()
