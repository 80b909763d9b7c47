"""A trained network as an ONNX file: plain arrays, and metadata that says where they came from."""

import json
from dataclasses import asdict

from onnx import TensorProto, helper, numpy_helper

from xapp.learning.dqn import Trained
from xapp.learning.mlp import q_function
from xapp.models import probe_rows

# Old enough for every supported onnxruntime; the onnx package would default to its newest.
_OPSET = 17
_IR_VERSION = 8


def to_onnx(trained: Trained) -> bytes:
    """Serialise the model that `xapp.models.load` reads."""
    signature = trained.agent.signature
    nodes = []
    arrays: list[TensorProto] = []
    source = "features"
    for index, (weights, biases) in enumerate(trained.layers):
        names = f"weights{index}", f"biases{index}"
        arrays += map(numpy_helper.from_array, (weights, biases), names)
        if index == len(trained.layers) - 1:
            nodes.append(helper.make_node("Gemm", [source, *names], ["q"]))
        else:
            nodes.append(helper.make_node("Gemm", [source, *names], [f"sum{index}"]))
            source = f"hidden{index}"
            nodes.append(helper.make_node("Relu", [f"sum{index}"], [source]))
    graph = helper.make_graph(
        nodes,
        signature.agent,
        [
            helper.make_tensor_value_info(
                "features", TensorProto.FLOAT, ["rows", signature.features]
            )
        ],
        [helper.make_tensor_value_info("q", TensorProto.FLOAT, ["rows", signature.outputs])],
        arrays,
    )
    model = helper.make_model(
        graph,
        producer_name="rrm-xapp",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    records = {
        "feature_version": signature.feature_version,
        "seed": trained.seed,
        "settings": asdict(trained.agent.settings),
        "evaluation": trained.evaluation,
        "history": [[p.step, *(float(f"{x:.4g}") for x in p[1:])] for p in trained.history],
        "probe": q_function(trained.layers)(probe_rows(signature)).tolist(),
    }
    texts = {key: json.dumps(value, default=float) for key, value in records.items()}
    helper.set_model_props(model, {"agent": signature.agent, **texts})
    data: bytes = model.SerializeToString()
    return data
