"""A trained network as ONNX with WeSpeaker's interface: `feats` (batch, frames, 80) to `embs`."""

import re
import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization
from torch import Tensor

from earmark.extractors.network import FRONT_END_KEY
from earmark.training.network import Network

# The first layer, the gates and what follows the pooling are too small to gain from it.
_QUANTISED = re.compile(r"/(stem/stem\.[2-9]|project|blocks|gather|attend.*MatMul)(?!.*excite)")


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, features: Tensor) -> None:
        self._rows = iter(features.numpy())

    def get_next(self) -> dict[str, object] | None:
        row = next(self._rows, None)
        return None if row is None else {"feats": row[None]}


def export_onnx(network: Network, features: Tensor, path: Path) -> None:
    """The large layers are stored in 8 bits, with ranges taken from `features`, for speed."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        traced, fused = Path(scratch, "traced.onnx"), Path(scratch, "fused.onnx")
        torch.onnx.export(
            network.eval(),
            (features[:1],),
            traced,
            input_names=["feats"],
            output_names=["embs"],
            dynamic_axes={"feats": {0: "B", 1: "T"}, "embs": {0: "B"}},
            dynamo=False,
        )
        quantization.quant_pre_process(traced, fused, skip_symbolic_shape=True)
        nodes = onnx.load(fused).graph.node
        quantization.quantize_static(
            fused,
            path,
            _Examples(features),
            op_types_to_quantize=["Conv", "Relu", "Add", "Mul", "MatMul"],
            nodes_to_exclude=[node.name for node in nodes if not _QUANTISED.match(node.name)],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # Full-range weights overflow on processors without VNNI.
        )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {FRONT_END_KEY: "earmark"})
    onnx.save(model, path)
