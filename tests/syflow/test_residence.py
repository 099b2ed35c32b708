"""What stays on a GPU between searches."""

from unittest import mock

import torch

from syflow_widgets.search.syflow import devices, residence


def test_kept_bins_outlast_a_search_and_are_freed_when_the_keeping_ends(pose, clinic, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "empty_cache", emptied := mock.Mock())
    discretizer = pose(clinic, "cost")[0].discretizer
    with residence.keeping(discretizer):
        with devices.Placement("cuda", 0, lambda: None) as placement:
            residence.BINNED[discretizer] = {placement.device: torch.zeros(1)}
        assert placement.device in residence.BINNED[discretizer]
    assert discretizer not in residence.BINNED
    assert emptied.call_count == 2
