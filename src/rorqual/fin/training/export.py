"""Networks to ONNX files and back. The file is the only store of the weights."""

import copy
import io
import warnings

import onnx
import torch
from onnx import numpy_helper
from pydantic import JsonValue

from rorqual.errors import UsageError
from rorqual.fin import RATE
from rorqual.fin.model import METADATA_KEY, ModelInfo, load_model, model_path
from rorqual.fin.networks.base import Network
from rorqual.fin.networks.paper import PaperNetwork
from rorqual.fin.networks.rhythm import RhythmNetwork
from rorqual.fin.networks.template import TemplateMatcher

NETWORKS: dict[str, type[Network]] = {kind.name: kind for kind in (RhythmNetwork, PaperNetwork, TemplateMatcher)}


def to_onnx(network: Network, threshold: float, training: dict[str, JsonValue]) -> bytes:
    """The content of a model file. `training` is kept in it as a record."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter warns that it is old, but it takes a tenth of the time and keeps the weights' names.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            (torch.zeros(1, 60 * RATE),),
            buffer,
            input_names=["waveform"],
            output_names=["logits"],
            dynamic_axes={"waveform": {1: "samples"}, "logits": {1: "frames"}},
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    info = ModelInfo(
        network=network.name,
        arguments=network.arguments,
        features=network.features,
        hop=network.hop,
        threshold=threshold,
        training=training,
    )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, {METADATA_KEY: info.model_dump_json()})
    return model.SerializeToString()


def load_network(name: str) -> Network:
    """A shipped model by its name, or a model file by its path, as a network that can be trained further."""
    info = load_model(name).info
    graph = onnx.load(model_path(name), load_external_data=False).graph
    stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    # The exporter stores equal tensors once, and copies them by name.
    stored |= {
        node.output[0]: stored[node.input[0]]
        for node in graph.node
        if node.op_type == "Identity" and node.input[0] in stored
    }
    try:
        network = NETWORKS[info.network](**info.arguments)
        network.load_state_dict({key: stored[key] for key in network.state_dict() if "num_batches" not in key})
    except (KeyError, TypeError, RuntimeError) as error:
        raise UsageError(f"{name}: its weights fit no network in this version of Rorqual") from error
    return network.eval()
