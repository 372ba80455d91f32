"""BERT's forward pass with 8-bit multiplications, as a graph for ONNX Runtime. It runs on a CPU.

Each row of a weight matrix has a scale of its own, and so has each token's state. A sequence runs alone and on one
thread, so its result depends on no other, to the bit. Processors of different kinds round a little differently.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper

from cl_engine.features.base import Floats
from cl_engine.features.bert import Bert

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or it reports its use to its maker. It reads this as it loads.
import onnxruntime

OPSET, IR_VERSION = 23, 11  # The first that have the operator Attention.
MOST_WEIGHT = 63  # Seven bits. Without VNNI, a processor adds two products in 16 bits, which eight would overflow.
STEP, ZERO = np.float32(1 / 127), np.uint8(128)  # How a state between -1 and 1 becomes a byte.

Value = str
"""The name of a node's output."""


class QuantisedBert:
    def __init__(self, bert: Bert, layers: Sequence[int]) -> None:
        """`layers` count from 1."""
        weights = {name: tensor.numpy() for name, tensor in bert.weights.items()}
        self._words = weights["embeddings.word_embeddings.weight"]  # Too large to copy into the graph.
        self._positions = (
            weights["embeddings.position_embeddings.weight"][bert.architecture.first_position :]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = _Graph(bert, weights).model(layers)
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def sums(self, sequences: Sequence[Sequence[int]]) -> list[Floats]:
        """Of each sequence's states in those layers, side by side. It uses as many threads as torch would."""
        if (threads := min(len(sequences), torch.get_num_threads())) == 1:
            return list(map(self._sum, sequences))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(self._sum, sequences))

    def _sum(self, tokens: Sequence[int]) -> Floats:
        embedded = self._words.take(tokens, axis=0) + self._positions[: len(tokens)]
        total: Floats = self._session.run(None, {"embedded": embedded[None]})[0]
        return total


class _Graph:
    """The steps of `Bert.states`, on (1, tokens, width)."""

    def __init__(self, bert: Bert, weights: dict[str, Floats]) -> None:
        self._architecture, self._weights = bert.architecture, weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def model(self, layers: Sequence[int]) -> bytes:
        states = [self._normalise("embeddings", "embedded")]
        for layer in range(max(layers)):
            states.append(self._layer(f"encoder.layer.{layer}", states[-1]))
        kept = self._node("Concat", *(states[layer] for layer in layers), axis=2)
        total = self._node("ReduceSum", kept, np.array([0, 1]), keepdims=0)
        graph = helper.make_graph(
            self._nodes,
            "bert",
            [helper.make_tensor_value_info("embedded", TensorProto.FLOAT, [1, "tokens", self._architecture.width])],
            [helper.make_tensor_value_info(total, TensorProto.FLOAT, None)],
            self._constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
        return bytes(model.SerializeToString())

    def _layer(self, name: str, state: Value) -> Value:
        projected, heads = self._linear(f"{name}.attention.self", state), self._architecture.heads
        roles = [f"{projected}.{role}" for role in ("query", "key", "value")]
        self._nodes.append(helper.make_node("Split", [projected], roles, axis=2, num_outputs=3))
        attended = self._node("Attention", *roles, q_num_heads=heads, kv_num_heads=heads)
        state = self._add(f"{name}.attention.output", attended, state)
        return self._add(f"{name}.output", self._node("Gelu", self._linear(f"{name}.intermediate.dense", state)), state)

    def _add(self, name: str, inner: Value, residual: Value) -> Value:
        return self._normalise(name, self._node("Add", self._linear(f"{name}.dense", inner), residual))

    def _normalise(self, name: str, state: Value) -> Value:
        weight, bias = self._weights[f"{name}.LayerNorm.weight"], self._weights[f"{name}.LayerNorm.bias"]
        return self._node("LayerNormalization", state, weight, bias, epsilon=self._architecture.epsilon)

    def _linear(self, name: str, state: Value) -> Value:
        node, weight = self._node, self._weights[f"{name}.weight"]
        steps = np.abs(weight).max(axis=1).clip(1e-12) / MOST_WEIGHT
        largest = node("Max", node("ReduceMax", node("Abs", state), np.array([-1])), np.float32(1e-12))
        rounded = node("QuantizeLinear", node("Div", state, largest), STEP, ZERO)
        product = node("MatMulInteger", rounded, np.rint(weight.T / steps).astype(np.int8), ZERO)
        scaled = node("Mul", node("Cast", product, to=TensorProto.FLOAT), steps * STEP)
        return node("Add", node("Mul", scaled, largest), self._weights[f"{name}.bias"])

    def _node(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """An input is a `Value`, or an array that becomes a constant."""
        names = [each if isinstance(each, Value) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, [output := f"node{len(self._nodes)}"], **attributes))
        return output

    def _constant(self, array: Any) -> Value:
        self._constants.append(numpy_helper.from_array(np.asarray(array), name := f"constant{len(self._constants)}"))
        return name
