import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import BertModel

from cl_engine import EngineError, Example, Learner, Settings
from cl_engine.features import encoder
from cl_engine.features.encoder import LAYERS, WINDOW, Encoder
from cl_engine.settings import ENCODER


def reference(folder, texts):
    """The same means from `transformers`, a text at a time."""
    model, tokenizer = BertModel.from_pretrained(folder), Tokenizer.from_file(str(folder / "tokenizer.json"))
    with torch.inference_mode():
        for text in texts:
            states = model(torch.tensor([tokenizer.encode(text).ids]), output_hidden_states=True).hidden_states
            yield torch.cat([states[min(layer, len(states) - 1)][0].mean(dim=0) for layer in LAYERS]).numpy()


@pytest.fixture
def copy(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "copy")


def test_a_batch_agrees_with_transformers(tiny_encoder):
    texts = ["roses", "the oven really", "", "unheard of", *["violin tempo " * 60] * 5]
    np.testing.assert_allclose(Encoder(str(tiny_encoder), "cpu")(texts), [*reference(tiny_encoder, texts)], atol=1e-5)


def test_the_default_encoder_agrees_with_transformers():
    try:
        folder = encoder._files(ENCODER)[0].parent
    except EngineError:
        pytest.skip("the Hugging Face hub cannot be reached")
    texts = ["Die Rosen blühen schon.", "The train is late again 🙂"]
    np.testing.assert_allclose(Encoder(ENCODER, "cpu")(texts), [*reference(folder, texts)], atol=1e-4)


def test_every_window_of_a_long_text_counts_alike(tiny_encoder):
    windows = [f"{word} " * WINDOW for word in ("roses", "oven", "ticket", "violin", "piano", "flour")]
    embed = Encoder(str(tiny_encoder), "cpu")
    np.testing.assert_allclose(embed(["".join(windows)])[0], embed(windows).mean(axis=0), atol=1e-5)


def test_a_failed_download_names_the_preset_that_needs_none(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(EngineError, match=r"Could not download the encoder never/cached.*--preset fast"):
        Learner(Settings.of("balanced", {"encoder": "never/cached"}))


def test_a_mistyped_folder_is_not_called_a_failed_download(tmp_path):
    with pytest.raises(EngineError, match="missing is neither a folder nor a name on the hub"):
        Encoder(str(tmp_path / "missing"), "cpu")


def test_a_folder_that_lacks_a_file(copy):
    (copy / "tokenizer.json").unlink()
    with pytest.raises(EngineError, match=r"lacks tokenizer\.json"):
        Encoder(str(copy), "cpu")


@pytest.mark.parametrize("name", encoder.FILES)
def test_a_file_that_was_cut_short(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:100])
    with pytest.raises(EngineError, match="cannot be read"):
        Encoder(str(copy), "cpu")


def test_another_architecture_is_refused(copy):
    (copy / "config.json").write_text(json.dumps({"model_type": "mpnet"}))
    with pytest.raises(EngineError, match="not a BERT model"):
        Encoder(str(copy), "cpu")


def test_a_missing_gpu_is_named(tiny_encoder, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(EngineError, match="device=cpu"):
        Encoder(str(tiny_encoder), "cuda")


def test_an_encoder_may_move_but_not_change(tiny_encoder, copy, tmp_path):
    learner = Learner(Settings.of("balanced", {"encoder": str(tiny_encoder)}))
    learner.learn([Example("roses", "garden"), Example("oven", "kitchen")])
    learner.save(tmp_path / "learner")
    assert Learner.load(tmp_path / "learner", {"encoder": str(copy)}).predict(["soil"]) == learner.predict(["soil"])

    other = shutil.copytree(copy, tmp_path / "other")
    save_file(
        {name: 2 * each for name, each in load_file(copy / "model.safetensors").items()}, other / encoder.FILES[2]
    )
    with pytest.raises(EngineError, match="replaydesk rebuild"):
        Learner.load(tmp_path / "learner", {"encoder": str(other)})
