"""A network's answer when one region at a time is silenced."""

import numpy as np
import torch
from torch import Tensor

from brainmoe.data.cohort import STATES
from brainmoe.models.brainmoe import BrainMoE
from brainmoe.models.interface import Batch
from brainmoe.training.loop import case_probability

_CPU_ROWS, _GPU_ROWS = 5000, 50_000  # regions x variants in one pass


@torch.no_grad()
def occlude(network: BrainMoE, record: Batch, state: str, modality: str, rows_are_edges: bool) -> np.ndarray:
    """(region,) signed drops in one record's probability. What a silenced region cannot change is computed once."""
    nodes, graph, count = record.nodes[modality], record.graphs[modality], record.nodes[modality].shape[1]
    projected = {name: network.project(name, record.nodes[name]) for name in STATES[state]}
    others = {
        name: network.propagate(name, projected[name], record.graphs[name]) for name in projected.keys() - {modality}
    }
    silent = network.project(modality, torch.zeros_like(nodes[:, :1]))
    # The first variant silences nothing, so the intact record goes through the same arithmetic.
    kept = 1 - torch.eye(count + 1, device=nodes.device)[:, 1:]
    probabilities: list[Tensor] = []
    for keep in kept.split(max(1, (_CPU_ROWS if nodes.is_cpu else _GPU_ROWS) // count)):
        edges = keep[:, :, None] * keep[:, None, :]
        if rows_are_edges:  # the region is then also a column of every other row
            variants = network.project(modality, nodes * edges)
        else:
            variants = silent.lerp(projected[modality], keep[:, :, None])
        encoded = others | {modality: network.propagate(modality, variants, graph * edges)}
        probabilities.append(case_probability(network.mix(encoded, [state]).logits[0]))
    intact, *occluded = torch.cat(probabilities).tolist()
    return intact - np.array(occluded)
