import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import XLMRobertaConfig, XLMRobertaModel

from cl_engine import Example, Learner, Settings
from cl_engine.assembly import published_encoder
from cl_engine.features.encoder import Encoder, PublishedEncoder
from cl_engine.tuning.encoder import TunedEncoder
from tests.corpus import labels
from tests.encoder import write_tiny_encoder

TEXTS = ["", "violin tempo " * 200, *(row["text"] for row in labels(20))]


def error(exact, quantised, texts=TEXTS):
    """As a share of how far the texts' vectors lie apart."""
    wanted = exact(texts)
    return np.linalg.norm(quantised(texts) - wanted) / np.linalg.norm(wanted - wanted.mean(axis=0))


def both(source):
    return [published_encoder(Settings.of("balanced", {"int8": int8} | source)) for int8 in (False, True)]


@pytest.mark.usefixtures("default_encoder")
def test_the_default_encoder_stays_close_to_its_exact_vectors():
    exact, quantised = both({})
    texts = ["Die Rosen blühen schon.", "The train is late again 🙂", "Das glaube ich dir nicht!", "Où est la gare ?"]
    assert 0 < error(exact, quantised, texts) < 0.08
    assert quantised.version == "encoder4-b3d5f359bc9c8fe5"


def test_so_does_a_roberta(tmp_path):
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 48}
    write_tiny_encoder(tmp_path)
    XLMRobertaModel(XLMRobertaConfig(vocab_size=200, initializer_range=0.1, **sizes)).save_pretrained(tmp_path)
    assert 0 < error(*both({"encoder": str(tmp_path)})) < 0.05


def test_so_does_a_tuned_encoder(tiny_encoder):
    encoders, name = both({"encoder": str(tiny_encoder)}), "encoder.layer.1.output.dense.weight"
    weights = {name: np.random.default_rng(0).normal(size=(32, 64)).astype(np.float16)}
    exact, quantised = (TunedEncoder(each, weights, []) for each in encoders)
    assert 0 < error(exact, quantised) < 0.05
    assert (exact.version[:6], quantised.version[:6]) == ("tuned1", "tuned2")


@pytest.mark.parametrize("threads", [1, 3])
def test_a_text_has_the_same_bits_alone_and_in_a_batch(tiny_encoder, monkeypatch, threads):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    embed = PublishedEncoder(str(tiny_encoder), "cpu", int8=True)
    assert embed(TEXTS).tolist() == [embed([text])[0].tolist() for text in TEXTS]


@pytest.mark.parametrize("int8", [False, True])
def test_a_saved_learner_keeps_its_choice(tiny_encoder, tmp_path, int8):
    learner = Learner(Settings.of("balanced", {"encoder": str(tiny_encoder), "int8": int8}))
    learner.learn(Example(**row) for row in labels(20))
    learner.save(tmp_path / "learner")
    assert Learner.load(tmp_path / "learner").predict(TEXTS) == learner.predict(TEXTS)


def test_a_gpu_computes_in_32_bits(tiny_encoder, monkeypatch):
    exact = PublishedEncoder(str(tiny_encoder), "cpu")
    monkeypatch.setattr(exact.bert, "device", "cpu:0")  # To torch that is the CPU, and to the encoder another device.
    assert Encoder(exact.bert, exact.tokenizer, [1, 2], "", int8=True)(TEXTS).tolist() == exact(TEXTS).tolist()


def test_settings_that_were_pickled_without_it_compute_in_32_bits():
    earlier = Settings.of("balanced")
    del vars(earlier)["int8"]
    assert pickle.loads(pickle.dumps(earlier)) == Settings.of("balanced", {"int8": False})


def test_the_runtime_is_told_to_send_no_telemetry_before_it_loads():
    program = """
import os, sys
def stop(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        os._exit(0 if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else 1)
sys.addaudithook(stop)
import cl_engine.features.encoder, cl_engine.features.quantised
sys.exit(2)
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.run([sys.executable, "-c", program], env=environment).returncode == 0
