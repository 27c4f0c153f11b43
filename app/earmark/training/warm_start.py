"""Weights back from a network that `export` wrote, so that training can go on from them."""

from collections.abc import Callable

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from earmark.errors import InvalidInputError
from earmark.training.network import Network

_TYPICAL_WEIGHT = 0.04  # Before a batch norm, the scale sets only how fast a layer learns.


def load_exported(network: Network, content: bytes, features: Tensor) -> None:
    """The export folded each batch norm into its layer. `features` sets them apart again."""
    layers = _exported_layers(content)
    weighted = [m for m in network.modules() if isinstance(m, nn.Conv2d | nn.Linear)]
    if [weight.numel() for weight, _ in layers] != [m.weight.numel() for m in weighted]:
        raise InvalidInputError(
            "bad_embedder", "Training can go on only from a network of `earmark train embedder`."
        )
    norms = {
        block[place]: block[place + 1]
        for block in network.modules()
        if isinstance(block, nn.Sequential)
        for place in range(len(block) - 1)
        if isinstance(block[place + 1], nn.BatchNorm1d | nn.BatchNorm2d)
    }
    stored = _initialisers(onnx.load_from_string(content))
    pooled_norm = {k.rpartition(".")[2]: v for k, v in stored.items() if k.startswith("head.0.")}
    network.head[0].load_state_dict(pooled_norm, strict=False)
    hooks = []
    with torch.no_grad():
        for module, (weight, bias) in zip(weighted, layers, strict=True):
            module.weight.copy_(weight)
            if module.bias is not None:
                module.bias.copy_(bias)
                continue
            lengths = weight.flatten(1).square().mean(1).sqrt() / _TYPICAL_WEIGHT + 1e-9
            module.weight.div_(lengths.view(-1, *[1] * (weight.ndim - 1)))
            hooks.append(norms[module].register_forward_pre_hook(_unfolder(lengths, bias)))
        network.eval()(features)
    for hook in hooks:
        hook.remove()
    network.train()


def _unfolder(scale: Tensor, bias: Tensor) -> Callable[..., None]:
    def unfold(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        assert norm.running_mean is not None
        assert norm.running_var is not None
        variance, mean = torch.var_mean(inputs[0].transpose(0, 1).flatten(1), 1)
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
        if norm.affine:
            norm.weight.copy_(scale * (variance + norm.eps).sqrt())
            norm.bias.copy_(scale * mean + bias)

    return unfold


def _initialisers(model: onnx.ModelProto) -> dict[str, Tensor]:
    return {
        each.name: torch.from_numpy(numpy_helper.to_array(each).astype(np.float32))
        for each in model.graph.initializer
    }


def _exported_layers(content: bytes) -> list[tuple[Tensor, Tensor]]:
    """Each layer's weight and bias, in order, with outputs on the first axis."""
    model = onnx.load_from_string(content)
    values, layers = _initialisers(model), []
    for node in model.graph.node:
        inputs = [values[name] for name in node.input if name in values]
        if node.op_type == "DequantizeLinear" and node.input[0] in values:
            axis = next((field.i for field in node.attribute if field.name == "axis"), 0)
            values[node.output[0]] = (inputs[0].movedim(axis, -1) * inputs[1]).movedim(-1, axis)
        elif node.op_type == "Conv" and len(inputs) == 2:
            layers.append((inputs[0], inputs[1]))
        elif node.op_type in ("MatMul", "Gemm") and inputs:
            layers.append((inputs[0].T, inputs[-1]))
        elif node.op_type == "Add" and inputs and layers:  # The bias that follows a MatMul.
            layers[-1] = layers[-1][0], inputs[0]
    return layers
