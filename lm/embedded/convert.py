"""Turning a publisher's safetensors into a GGUF, with numpy in place of torch."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from rich.console import Console
from rich.progress import track

_Kind = gguf.GGMLQuantizationType
_PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "smaug-bpe"}  # llama.cpp's name for each one's splitting rule
_ROWS_AT_ONCE = 128  # stays in the processor's cache


def convert(folder: Path, target: Path, quantization: str) -> None:
    """Write the SmolLM2 or SmolLM3 model in `folder` to `target`. `quantization` is a name such as Q4_0."""
    config = json.loads((folder / "config.json").read_bytes())
    with closing(gguf.GGUFWriter(target, config["model_type"])) as writer:
        _add_architecture(writer, config)
        _add_tokenizer(writer, folder, config)
        _add_tensors(writer, folder, config, getattr(_Kind, quantization))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()


def _add_tensors(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], usual: _Kind) -> None:
    """The writer holds them until the end, in less memory than it takes to run the model."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    shards = [SafetensorsLocal(path).tensors for path in sorted(folder.glob("*.safetensors"))]
    tensors = [pair for shard in shards for pair in shard.items()]
    for source, tensor in track(tensors, "Converting the model", console=Console(stderr=True)):
        name = names.get_name(source, try_suffixes=(".weight",)) or source
        role = name.split(".")[-2]
        rows = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
        if heads := rotary_heads.get(role):  # Transformers pairs a head's two halves, llama.cpp neighbouring rows
            rows = rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
        # The embeddings also choose each next token, and suffer most from rounding.
        kind = _Kind.F32 if rows.ndim == 1 else _Kind.Q8_0 if role == "token_embd" else usual
        parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        quantized = [gguf.quantize(gguf.dequantize(part, getattr(_Kind, tensor.dtype)), kind) for part in parts]
        writer.add_tensor(name, np.concatenate(quantized), raw_dtype=kind)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = tokenizer["added_tokens"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = {t["content"]: gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED for t in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True, special_token_types=("bos", "eos")).add_to_gguf(writer)
