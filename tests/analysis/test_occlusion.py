import numpy as np
import pytest
import torch
from models.test_brainmoe import build, literal_forward

from brainmoe.analysis.attribution import Drops, chance_of_the_commonest, rank_regions, top_region_stability
from brainmoe.models.interface import Batch
from brainmoe.training.silencing import occlude


@pytest.mark.parametrize("modality", ["eeg", "fmri"])
@pytest.mark.parametrize("rows_are_edges", [False, True])
def test_batched_occlusion_equals_one_literal_pass_per_region(modality, rows_are_edges):
    model, record = build(regions=75, points=(75, 75), records=1, width=8)

    def probability(region=None):
        nodes, graph = record.nodes[modality].clone(), record.graphs[modality].clone()
        if region is not None:
            nodes[:, region] = graph[:, region] = graph[:, :, region] = 0
            if rows_are_edges:
                nodes[:, :, region] = 0
        batch = Batch(record.nodes | {modality: nodes}, record.graphs | {modality: graph})
        with torch.no_grad():
            return literal_forward(model.eval(), batch, (1, 1)).softmax(-1)[0, 1].item()

    expected = [probability() - probability(region) for region in range(75)]
    assert np.abs(expected).max() > 1e-3
    np.testing.assert_allclose(occlude(model, record, "full", modality, rows_are_edges), expected, atol=1e-6)


def test_ranking_and_stability_by_hand():
    by_fold = [
        Drops(np.array([0, 1]), np.array([[0.4, -0.9, 0.0], [0.2, -0.9, 0.1]])),
        Drops(np.array([2]), np.array([[0.0, 0.0, 0.2]])),
        Drops(np.array([], dtype=int), np.empty((0, 3))),
    ]
    ranked = rank_regions(by_fold, list("abc"))
    assert list(ranked.score) == pytest.approx([0.2, -0.6, 0.1]) and list(ranked["rank"]) == [1, 3, 2]
    stability = top_region_stability(by_fold, list("abc"))
    assert [stability[key] for key in ("region", "top_1_folds", "folds", "folds_without_a_correct_case")] == [
        "a",
        1,
        3,
        1,
    ]
    assert rank_regions(by_fold[2:], list("abc"))["rank"].isna().all()
    assert chance_of_the_commonest(2, 3) == pytest.approx(4 / 3, abs=0.03)  # two folds agree one time in three
