"""BrainMoE's building blocks."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def normalise_graph(graph: Tensor) -> Tensor:
    """Scale (..., region, region) connectivity by degree, keeping signs, with self-loops of weight 1.

    Degrees use absolute weights because anticorrelated regions can sum to below zero.
    """
    graph = graph.clone()
    graph.diagonal(dim1=-2, dim2=-1).fill_(1)
    scale = graph.abs().sum(-1).rsqrt()
    return graph.mul_(scale[..., :, None]).mul_(scale[..., None, :])


def convolve_regions(hidden: Tensor, taps: Tensor, bias: Tensor | None = None) -> Tensor:
    """A length-preserving convolution along the regions of (record, region, channel).

    `taps` is (tap, output, input): for the same region alone, or for the previous, the same and the next.
    """
    if len(taps) == 1:
        return F.linear(hidden, taps[0], bias)
    device = hidden.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else hidden.dtype
    result = _RegionConvolution.apply(hidden.to(dtype), taps.to(dtype))
    return result if bias is None else result.add_(bias)


class _RegionConvolution(torch.autograd.Function):
    """Three matrix products on shifted views. PyTorch's own spends a third of its time changing layouts."""

    @staticmethod
    def forward(hidden: Tensor, taps: Tensor) -> Tensor:
        return _apply_taps(hidden, *taps.mT)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        hidden, taps = ctx.saved_tensors
        gradient = gradient.contiguous()
        outputs, inputs = gradient.flatten(0, 1).T, hidden.flatten(0, 1)
        # Shifting all rows at once also pairs one record's end with the next one's start: take those out.
        previous = outputs[:, 1:] @ inputs[:-1] - gradient[1:, 0].T @ hidden[:-1, -1]
        following = outputs[:, :-1] @ inputs[1:] - gradient[:-1, -1].T @ hidden[1:, 0]
        by_tap = torch.stack([previous, outputs @ inputs, following])
        return _apply_taps(gradient, taps[2], taps[1], taps[0]), by_tap

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int, ...], hidden: Tensor, taps: Tensor) -> tuple[Tensor, int]:
        """For a stack of folds, one batched product over each region's three neighbours."""

        def convolve(hidden: Tensor, taps: Tensor) -> Tensor:
            padded = F.pad(hidden, (0, 0, 1, 1))
            return torch.cat([padded[:, :-2], hidden, padded[:, 2:]], -1) @ taps.mT.flatten(0, 1)

        return torch.vmap(convolve, in_dims)(hidden, taps), 0


def _apply_taps(hidden: Tensor, previous: Tensor, same: Tensor, following: Tensor) -> Tensor:
    """Shifts the rows of all records at once, and restores each row that reached into another record."""
    result = hidden.new_empty(*hidden.shape[:2], same.shape[1])
    inputs, outputs = hidden.flatten(0, 1), result.flatten(0, 1)
    torch.mm(inputs, same, out=outputs)
    first = result[:, 0].clone()
    outputs[1:].addmm_(inputs[:-1], previous)
    result[:, 0] = first
    last = result[:, -1].clone()
    outputs[:-1].addmm_(inputs[1:], following)
    result[:, -1] = last
    return result


class Dropout(nn.Dropout):
    """Dropout whose CPU masks take four 16-bit draws from each random word, several times faster."""

    bulk = True  # off in a stack, where every fold needs a mask of its own

    def forward(self, hidden: Tensor) -> Tensor:
        if not (self.training and self.p and self.bulk and hidden.is_cpu):
            return super().forward(hidden)
        words = torch.empty(hidden.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: hidden.numel()].view(hidden.shape)
        kept = draws.float().ge_(round(self.p * 2**16) - 2**15)
        return hidden * kept.mul_(1 / (1 - self.p)).to(hidden.dtype)


class Dense(nn.Module):
    """Linear, LayerNorm, GELU, dropout."""

    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, width)
        self.norm = nn.LayerNorm(width)
        self.dropout = Dropout(dropout)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.activate(self.linear(hidden))

    def activate(self, linear_output: Tensor) -> Tensor:
        return self.dropout(F.gelu(self.norm(linear_output)))


class GraphEncoder(nn.Module):
    """`project` takes each region's features to the width. Calling it then passes messages along the graph twice."""

    def __init__(self, features: int, width: int, dropout: float) -> None:
        super().__init__()
        self.project = Dense(features, width, dropout)
        self.layers = nn.ModuleList(Dense(width, width, dropout) for _ in range(2))

    def forward(self, hidden: Tensor, graph: Tensor | None) -> Tensor:
        """No graph means the identity: each region hears only itself."""
        adjacency = None if graph is None else normalise_graph(graph).to(hidden.dtype)
        for layer in self.layers:
            hidden = hidden + layer(hidden if adjacency is None else adjacency @ hidden)
        return hidden
