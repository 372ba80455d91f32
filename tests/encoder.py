"""A small BERT of random weights whose vocabulary is that of `tests.corpus`."""

import torch
from tokenizers.implementations import BertWordPieceTokenizer
from transformers import BertConfig, BertModel

from tests.corpus import FILLER, TOPICS


def write_tiny_encoder(folder, depth=2):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *FILLER, *" ".join(TOPICS.values()).split()]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": depth, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    BertWordPieceTokenizer({word: number for number, word in enumerate(words)}).save(str(folder / "tokenizer.json"))
    return folder


def tunable(folder, **changes):
    """Settings with which that encoder learns `tests.corpus.negated` from 300 labels."""
    return {"encoder": str(folder), "tuning.passes": 20} | {name.replace("__", "."): v for name, v in changes.items()}
