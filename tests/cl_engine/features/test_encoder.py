import json
import shutil
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import BertModel, BertTokenizer, XLMRobertaConfig, XLMRobertaForMaskedLM

from cl_engine import EngineError, Example, Learner, Settings
from cl_engine.assembly import published_encoder
from cl_engine.features.encoder import WINDOW, PublishedEncoder
from cl_engine.features.encoder_files import FILES, WEIGHTS
from cl_engine.settings import ENCODER
from tests.encoder import write_tiny_encoder


def reference(folder, texts, layers, model=BertModel, tokenizer=None):
    """The same means from `transformers`, a text at a time."""
    model, tokenizer = model.from_pretrained(folder), tokenizer or own_tokenizer(folder)
    with torch.inference_mode():
        for text in texts:
            states = model(torch.tensor([tokenizer(text)]), output_hidden_states=True).hidden_states
            yield torch.cat([states[layer][0].mean(dim=0) for layer in layers]).numpy()


def own_tokenizer(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return lambda text: tokenizer.encode(text).ids


@pytest.fixture
def copy(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "copy")


def test_a_batch_agrees_with_transformers(tiny_encoder):
    texts = ["roses", "the oven really", "", "unheard of", *["violin tempo " * 60] * 5]
    np.testing.assert_allclose(
        PublishedEncoder(str(tiny_encoder), "cpu")(texts), [*reference(tiny_encoder, texts, (1, 2))], atol=1e-5
    )


def test_the_default_encoder_agrees_with_transformers(default_encoder):
    texts = ["Die Rosen blühen schon.", "The train is late again 🙂"]
    default = PublishedEncoder(ENCODER, "cpu")
    np.testing.assert_allclose(default(texts), [*reference(default_encoder, texts, (4, 7))], atol=1e-4)
    assert default.version == "encoder2-b3d5f359bc9c8fe5"  # As release 1.0 named it, in its models and its cache.


@pytest.mark.parametrize(
    ("depth", "layers", "fixed"), [(6, (2, 4), (4, 6)), (12, (4, 7), (4, 7)), (24, (8, 14), (4, 7))]
)
def test_the_layers_follow_the_depth_except_for_a_model_that_was_stored_with_others(tmp_path, depth, layers, fixed):
    settings = Settings.of("balanced", {"encoder": str(write_tiny_encoder(tmp_path, depth)), "int8": False})
    new, stored = published_encoder(settings), published_encoder(settings, "encoder2-0+ngrams2")
    np.testing.assert_allclose(new(["roses"]), [*reference(tmp_path, ["roses"], layers)], atol=1e-5)
    np.testing.assert_allclose(stored(["roses"]), [*reference(tmp_path, ["roses"], fixed)], atol=1e-5)
    assert (new.version == stored.version) == (layers == fixed)


@pytest.mark.parametrize("options", [{"do_lower_case": False, "strip_accents": False}, {}])
def test_an_older_bert_with_a_vocabulary_and_a_short_config(copy, options):
    words = Tokenizer.from_file(str(copy / "tokenizer.json")).get_vocab()
    (copy / "vocab.txt").write_text("\n".join(sorted(words, key=words.get)) + "\n")
    (copy / "tokenizer.json").unlink()
    (copy / "tokenizer_config.json").write_text(json.dumps(options))
    texts, tokenizer = ["Roses and rosés and roses", "the OVEN"], BertTokenizer.from_pretrained(copy).encode
    expected = [*reference(copy, texts, (1, 2), tokenizer=tokenizer)]
    config = json.loads((copy / "config.json").read_text())
    del config["model_type"], config["layer_norm_eps"]
    (copy / "config.json").write_text(json.dumps(config))
    np.testing.assert_allclose(PublishedEncoder(str(copy), "cpu")(texts), expected, atol=1e-5)


def test_xlm_roberta_agrees_with_transformers(copy):
    config = json.loads((copy / "config.json").read_text())
    sizes = {name: value for name, value in config.items() if name.startswith("num_") or name.endswith("_size")}
    XLMRobertaForMaskedLM(XLMRobertaConfig(**sizes | {"type_vocab_size": 1})).save_pretrained(copy)
    texts = ["roses", "the oven really"]  # No word is unknown, since here that token's id is the padding's.
    expected = [*reference(copy, texts, (1, 2), XLMRobertaForMaskedLM)]
    np.testing.assert_allclose(PublishedEncoder(str(copy), "cpu")(texts), expected, atol=1e-5)


def test_every_window_of_a_long_text_counts_alike(tiny_encoder):
    windows = [f"{word} " * WINDOW for word in ("roses", "oven", "ticket", "violin", "piano", "flour")]
    embed = PublishedEncoder(str(tiny_encoder), "cpu")
    np.testing.assert_allclose(embed(["".join(windows)])[0], embed(windows).mean(axis=0), atol=1e-5)


def test_a_failed_download_names_the_preset_that_needs_none(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(EngineError, match=r"Could not download the encoder never/cached.*--preset fast"):
        Learner(Settings.of("balanced", {"encoder": "never/cached"}))


@pytest.mark.parametrize(
    "cached", [["config.json"], ["config.json", "vocab.txt"], ["config.json", "vocab.txt", WEIGHTS]], ids=len
)
def test_offline_a_file_counts_as_absent_only_after_a_whole_download(copy, tmp_path, monkeypatch, cached):
    """Or a cased BERT whose tokenizer_config.json did not arrive would read its texts in lower case."""
    (copy / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n")
    model, commit = tmp_path / "hub" / "models--older--bert", "0" * 40
    shutil.copytree(copy, model / "snapshots" / commit, ignore=lambda _, names: set(names) - set(cached))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(model.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with nullcontext() if WEIGHTS in cached else pytest.raises(EngineError, match="Could not download"):
        assert PublishedEncoder(f"older/bert@{commit}", "cpu")(["roses"]).shape == (1, 64)


def test_a_mistyped_folder_is_not_called_a_failed_download(tmp_path):
    with pytest.raises(EngineError, match="missing is neither a folder nor a name on the hub"):
        PublishedEncoder(str(tmp_path / "missing"), "cpu")


def test_a_folder_that_lacks_a_file(copy):
    (copy / "tokenizer.json").unlink()
    with pytest.raises(EngineError, match=r"lacks tokenizer\.json"):
        PublishedEncoder(str(copy), "cpu")


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_was_cut_short(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:100])
    with pytest.raises(EngineError, match="cannot be read"):
        PublishedEncoder(str(copy), "cpu")


def test_another_architecture_is_refused(copy):
    (copy / "config.json").write_text(json.dumps({"model_type": "mpnet"}))
    with pytest.raises(EngineError, match="not a BERT model"):
        PublishedEncoder(str(copy), "cpu")


def test_a_missing_gpu_is_named(tiny_encoder, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(EngineError, match="device=cpu"):
        PublishedEncoder(str(tiny_encoder), "cuda")


def test_an_encoder_may_move_but_not_change(tiny_encoder, copy, tmp_path):
    learner = Learner(Settings.of("balanced", {"encoder": str(tiny_encoder)}))
    learner.learn([Example("roses", "garden"), Example("oven", "kitchen")])
    learner.save(tmp_path / "learner")
    assert Learner.load(tmp_path / "learner", {"encoder": str(copy)}).predict(["soil"]) == learner.predict(["soil"])

    other = shutil.copytree(copy, tmp_path / "other")
    save_file({name: 2 * each for name, each in load_file(copy / "model.safetensors").items()}, other / WEIGHTS)
    with pytest.raises(EngineError, match="replaydesk rebuild"):
        Learner.load(tmp_path / "learner", {"encoder": str(other)})
