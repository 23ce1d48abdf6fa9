"""Turning a publisher's safetensors into a GGUF, with numpy in place of torch and one tensor in memory at a time."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

_Kind = gguf.GGMLQuantizationType
_PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "smaug-bpe"}  # llama.cpp's name for each one's splitting rule
_ROWS_AT_ONCE = 128  # stays in the processor's cache


def convert(folder: Path, target: Path, quantization: str) -> None:
    """Write the SmolLM2 or SmolLM3 model in `folder` to `target`. `quantization` is a name such as Q4_0."""
    config = _read_json(folder / "config.json")
    writer = gguf.GGUFWriter(target, config["model_type"])
    _add_architecture(writer, config)
    _add_tokenizer(writer, folder, config)
    tensors = list(_tensors(folder, config, getattr(_Kind, quantization)))
    for tensor in tensors:
        size = gguf.quant_shape_to_byte_shape(tensor.halves.shape, tensor.kind)
        writer.add_tensor_info(tensor.name, size, np.dtype(np.uint8), int(np.prod(size)), tensor.kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for _ in track(range(len(tensors)), "Converting the model", console=Console(stderr=True)):
            writer.write_tensor_data(tensors.pop(0).quantized())  # dropping it unmaps its pages
    finally:
        writer.close()


@dataclass(frozen=True)
class _Tensor:
    """bfloat16 numbers on disk. numpy has no such type, but each number is the upper half of a float32."""

    name: str
    halves: NDArray[np.uint16]
    kind: gguf.GGMLQuantizationType
    rotary_heads: int = 0

    def quantized(self) -> NDArray[Any]:
        rows = np.atleast_2d(self.halves)
        if self.rotary_heads:  # Transformers rotates a head's halves against each other, llama.cpp neighbouring rows
            rows = rows.reshape(self.rotary_heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
        parts = (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
        return np.concatenate([gguf.quantize((p.astype(np.uint32) << 16).view(np.float32), self.kind) for p in parts])


def _tensors(folder: Path, config: dict[str, Any], kind: gguf.GGMLQuantizationType) -> Iterator[_Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    for shard in sorted(folder.glob("*.safetensors")):
        for source, halves in _map_tensors(shard):
            name = names.get_name(source, try_suffixes=(".weight",)) or source
            role = name.split(".")[-2]
            # The embeddings also choose each next token, and suffer most from rounding.
            stored = _Kind.F32 if halves.ndim == 1 else _Kind.Q8_0 if role == "token_embd" else kind
            yield _Tensor(name, halves, stored, heads.get(role, 0))


def _map_tensors(path: Path) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data_start = file.tell()
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, not BF16")
        yield name, np.memmap(path, "<u2", "r", data_start + entry["data_offsets"][0], tuple(entry["shape"]))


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
    tokenizer = _read_json(folder / "tokenizer.json")
    added, merges = tokenizer["added_tokens"], tokenizer["model"]["merges"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = {t["content"]: gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED for t in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = _read_json(folder / "tokenizer_config.json").get("chat_template")
    writer.add_chat_template(template or (folder / "chat_template.jinja").read_text(encoding="utf-8"))


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
