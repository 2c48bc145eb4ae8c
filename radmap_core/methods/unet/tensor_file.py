"""Tensors with a JSON header, as safetensors."""

import json
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from radmap_core.files import FilePath, written_whole

_KEY = "radmap_unet"


def write_tensors(path: FilePath, tensors: dict[str, Tensor], header: dict[str, Any]) -> None:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with written_whole(path) as draft:
        draft.write_bytes(safetensors.torch.save(packed, {_KEY: json.dumps(header)}))


def read_tensors(path: FilePath) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with safetensors.safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in list(file.keys())}, json.loads(
            (file.metadata() or {})[_KEY]
        )


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
