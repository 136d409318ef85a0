"""A network's answer when one region at a time is silenced."""

import numpy as np
import torch
from torch import Tensor, nn

from brainmoe.models.interface import Batch
from brainmoe.training.loop import case_probability

_CPU_ROWS, _GPU_ROWS = 1600, 50_000  # regions x variants in one pass; a CPU's should fit its cache


@torch.no_grad()
def occlude(network: nn.Module, record: Batch, state: str, modality: str, rows_are_edges: bool) -> np.ndarray:
    """(region,) signed drops in one record's probability. The other modality is encoded once per pass."""
    nodes, graph = record.nodes[modality], record.graphs[modality]
    count = nodes.shape[1]
    # The first variant silences nothing, so the intact record goes through the same arithmetic.
    kept = 1 - torch.eye(count + 1, device=nodes.device)[:, 1:]
    probabilities: list[Tensor] = []
    for keep in kept.split(max(1, (_CPU_ROWS if nodes.is_cpu else _GPU_ROWS) // count)):
        edges = keep[:, :, None] * keep[:, None, :]
        # Where features are the graph's rows, the region also appears as a column of every other row.
        silenced = nodes * (edges if rows_are_edges else keep[:, :, None])
        batch = Batch(record.nodes | {modality: silenced}, record.graphs | {modality: graph * edges})
        probabilities.append(case_probability(network(batch, [state]).logits[0]))
    intact, *occluded = torch.cat(probabilities).tolist()
    return intact - np.array(occluded)
