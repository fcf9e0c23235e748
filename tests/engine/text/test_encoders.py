import os
import subprocess
import sys
from zipfile import ZipFile

import numpy as np
import pytest
import tokenizers

import engine
from engine.text import directory, hub, text_model
from engine.text.config import EncoderConfig
from engine.text.sentences import import_onnxruntime
from engine.text.text_model import DEFAULT, DEFAULT_CHECKSUM, DEFAULT_REVISION, TextModel, obtain
from tests.hub import (
    MAIN,
    assert_only_the_default_was_downloaded,
    encoder_folder,
    mock_hub,
    new_machine,
)

TEXT = "my order has not turned up at all"
POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
CLS = {POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}


@pytest.fixture(autouse=True)
def text_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("NEARMARGIN_TEXT_DIR", str(tmp_path / "text"))
    text_model._opened.cache_clear()
    yield tmp_path / "text"
    text_model._opened.cache_clear()
    for copy in tmp_path.glob("text/" + "?" * 64):  # 90 MB each
        copy.unlink()


@pytest.fixture(scope="module")
def token_states():
    """By onnxruntime alone, with no padding."""
    snapshot = hub.download_model(DEFAULT, DEFAULT_REVISION)
    session = import_onnxruntime().InferenceSession(snapshot / "onnx/model.onnx")
    splitter = tokenizers.Tokenizer.from_file(str(snapshot / "tokenizer.json"))
    splitter.padding = splitter.truncation = None
    tokenizer = splitter.compile()

    def run(text):
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return session.run(None, inputs)[0][0]

    return run


def mean(states):
    return states.mean(axis=0)


def run_python(script, variables):
    command = sys.executable, "-c", script
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    ("configs", "read", "pool"),
    [
        ({}, TEXT, mean),
        (CLS, TEXT, lambda states: states[0]),
        ({POOLING: {"pooling_mode": "max"}}, TEXT, lambda states: states.max(axis=0)),
        ({POOLING: {"pooling_mode": "lasttoken"}}, TEXT, lambda states: states[-1]),
        ({POOLING: {"pooling_mode": "weightedmean"}}, TEXT, lambda s: np.arange(1, 11) @ s),
        ({"sentence_bert_config.json": {"max_seq_length": 5}}, "my order has", mean),
        (
            {"tokenizer_config.json": {"model_max_length": 5, "truncation_side": "left"}},
            "up at all",
            mean,
        ),
        ({PROMPTS: {"prompts": {"query": "query: ", "passage": "p: "}}}, f"query: {TEXT}", mean),
    ],
)
def test_an_encoder_is_run_as_its_files_ask(tmp_path, token_states, configs, read, pool):
    model = obtain(str(encoder_folder(tmp_path / "encoder", configs)))
    expected = pool(token_states(read))
    (vector,) = model.open().embed([TEXT])
    np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=5e-4)
    assert (model.checksum == DEFAULT_CHECKSUM) == (not configs)


@pytest.mark.parametrize(
    ("configs", "expected"),
    [
        (
            {
                "tokenizer_config.json": {"model_max_length": 1e30},
                "config.json": {"max_position_embeddings": 130, "pad_token_id": 1},
            },
            EncoderConfig(max_tokens=128),
        ),
        (
            {
                "sentence_bert_config.json": {"max_seq_length": 8192, "do_lower_case": True},
                "tokenizer_config.json": {"model_max_length": 512},
            },
            EncoderConfig(max_tokens=8192, lowercase=True),
        ),
        (
            {PROMPTS: {"prompts": {"query": "q", "Own": "own"}, "default_prompt_name": "Own"}},
            EncoderConfig(prompt="own"),
        ),
        ({PROMPTS: {"prompts": {"query": "", "document": ""}}}, EncoderConfig()),
    ],
)
def test_the_most_specific_file_decides(tmp_path, configs, expected):
    assert EncoderConfig.read(encoder_folder(tmp_path, configs)) == expected


@pytest.mark.parametrize(
    ("configs", "words"),
    [
        ({"modules.json": [{"type": "sentence_transformers.models.Dense", "path": "2"}]}, "Dense"),
        ({"modules.json": [{"type": "models.Pooling", "path": "1_Pooling"}]}, "no config.json"),
        ({POOLING: {"pooling_mode": ["cls", "mean"]}}, "cls and mean"),
        ({PROMPTS: {"prompts": {"odd": "odd: "}}}, "default_prompt_name"),
        (
            {PROMPTS: {"prompts": {"query": "q: "}}, POOLING: {"include_prompt": False}},
            "include_prompt",
        ),
    ],
)
def test_an_encoder_that_asks_for_more_is_refused(tmp_path, monkeypatch, configs, words):
    monkeypatch.setenv("NEARMARGIN_TEXT_MODELS", str(encoder_folder(tmp_path / "odd", configs)))
    rows = [{"said": f"this is message number {n}", "kind": "ab"[n % 2]} for n in range(20)]
    with pytest.raises(engine.InvalidOption, match=f"odd cannot be used.*{words}"):
        engine.train(rows, label="kind", text=["said"])


def test_a_stored_model_keeps_its_own_vectors_whatever_its_folder_asks(
    tmp_path, monkeypatch, text_dir, token_states
):
    monkeypatch.setenv("NEARMARGIN_TEXT_MODELS", str(encoder_folder(tmp_path / "own", CLS)))
    newer = obtain(str(tmp_path / "own"))
    (text_dir / newer.checksum).unlink()
    older = TextModel(name="own", revision=None, checksum=DEFAULT_CHECKSUM, width=384)
    states = token_states(TEXT)
    for model, expected in ((older, mean(states)), (newer, states[0])):
        (vector,) = model.open().embed([TEXT])
        np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=5e-4)


def test_a_copy_that_format_2_left_is_used_with_no_hub(tmp_path, text_dir):
    folder = encoder_folder(tmp_path / "encoder")
    text_dir.mkdir()
    with ZipFile(text_dir / DEFAULT_CHECKSUM, "w") as copy:
        for name in ("onnx/model.onnx", "tokenizer.json"):
            copy.write(folder / name, name)
    script = "from engine.text.text_model import *; print(obtain(DEFAULT).revision)"
    no_hub = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    assert run_python(script, no_hub) == [DEFAULT_REVISION]


@pytest.mark.parametrize("folder", ["somebody/encoder", "encoder"])
def test_a_folder_under_the_encoders_name_is_used(text_dir, folder):
    encoder_folder(text_dir / folder, CLS)
    model = obtain("somebody/encoder")
    assert (model.name, directory.load(model.checksum).config.pooling) == (
        "somebody/encoder",
        "cls",
    )


def test_a_hubs_encoder_comes_with_its_configuration_and_then_needs_no_hub(tmp_path):
    script = "from engine.text.text_model import *; print(*vars(obtain('a/b')).values())"
    with mock_hub(encoder_folder(tmp_path / "encoder", CLS)) as (address, requests):
        first = run_python(script, new_machine(tmp_path / "home", address))
        requests.clear()
        assert run_python(script, new_machine(tmp_path / "another", address)) == first
    assert not requests
    name, revision, checksum, _ = first
    assert (name, revision, directory.load(checksum).config.pooling) == ("a/b", MAIN, "cls")


def test_nothing_leaves_but_the_download_even_if_the_client_was_imported_first(tmp_path):
    script = "import huggingface_hub.constants; from engine.text.text_model import *; "
    script += "print(obtain(DEFAULT).checksum)"
    with mock_hub(encoder_folder(tmp_path / "encoder")) as (address, requests):
        assert run_python(script, new_machine(tmp_path / "home", address)) == [DEFAULT_CHECKSUM]
    assert_only_the_default_was_downloaded(requests, tmp_path / "home")
