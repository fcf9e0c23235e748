"""How a sentence encoder asks to be run, as its files say in sentence-transformers' layout."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

CONFIG_FILES = (
    "config.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "*Pooling/config.json",
)
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# Texts are compared with their like, so all take one prompt: the first of these that there is.
_PROMPT_NAMES = "classification", "sts", "clustering", "query", "document", "passage"
_MODULES_THAT_WE_RUN = "Transformer", "Pooling", "Normalize"
_NO_LIMIT = 10**6  # transformers writes 1e30 for a tokenizer that has no limit


@dataclass(frozen=True)
class EncoderConfig:
    """A stored encoder holds only the fields that differ, so these defaults may never change."""

    max_tokens: int = 512
    truncation_side: Literal["left", "right"] = "right"
    pooling: str = "mean"
    prompt: str = ""
    lowercase: bool = False
    other_modules: str = ""  # such as Dense, which the ONNX graph must then hold itself

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Raises `ValueError` if the files ask for what cannot be done."""
        modules = _json(folder / "modules.json")
        paths = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
        pooling_file = folder / paths.get("Pooling", "1_Pooling") / "config.json"
        if "Pooling" in paths and not pooling_file.exists():
            raise ValueError(f"its modules.json names {paths['Pooling']}, which has no config.json")
        pooling = _json(pooling_file)
        prompt = _prompt(_json(folder / "config_sentence_transformers.json"))
        if prompt and not pooling.get("include_prompt", True):
            raise ValueError("its pooling leaves out the prompt (`include_prompt` is false)")
        transformer = _json(folder / "sentence_bert_config.json")
        tokenizer = _json(folder / "tokenizer_config.json")
        limits = [
            transformer.get("max_seq_length") or tokenizer.get("model_max_length"),
            _positions(_json(folder / "config.json")),
        ]
        stated = [int(limit) for limit in limits if limit and 0 < limit < _NO_LIMIT]
        return cls(
            max_tokens=min(stated, default=cls.max_tokens),
            truncation_side=tokenizer.get("truncation_side", cls.truncation_side),
            pooling=_pooling_mode(pooling),
            prompt=prompt,
            lowercase=bool(transformer.get("do_lower_case")),
            other_modules=", ".join(kind for kind in paths if kind not in _MODULES_THAT_WE_RUN),
        )

    def changes(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        defaults = vars(EncoderConfig())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}


def _json(path: Path) -> Any:
    """An absent file says nothing."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ValueError(f"its {path.name} is not JSON: {error}") from None


def _positions(model: dict[str, Any]) -> int:
    """RoBERTa and its kin pad with token 1, and number their positions from the next."""
    reserved = 2 if model.get("pad_token_id") == 1 else 0
    return (model.get("max_position_embeddings") or 0) - reserved


def _pooling_mode(pooling: dict[str, Any]) -> str:
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(flag)]
    asked = pooling.get("pooling_mode") or flagged or "mean"
    mode = asked if isinstance(asked, str) else " and ".join(asked)
    if mode not in _POOLING_FLAGS.values():
        known = ", ".join(_POOLING_FLAGS.values())
        raise ValueError(f"its pooling is {mode}, where it must be one of {known}")
    return mode


def _prompt(settings: dict[str, Any]) -> str:
    prompts = {name.lower(): text for name, text in (settings.get("prompts") or {}).items()}
    default = settings.get("default_prompt_name")
    for name in [default.lower()] if default else _PROMPT_NAMES:
        if name in prompts:
            return prompts[name] or ""
    if default or any(prompts.values()):
        raise ValueError(f"its `default_prompt_name` must name one of its prompts, {[*prompts]}")
    return ""
