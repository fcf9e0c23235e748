import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import engine
from engine import tables
from engine.options import Limits
from engine.stored import artifact
from engine.text import hub, text_model
from engine.text.grams import Vocabulary
from engine.text.sentences import SentenceEncoder
from tests.samples import ROOT, ask, revise

MESSAGES = pd.read_csv(ROOT / "examples/messages.csv")
NEW = {
    "my order has not turned up": "delivery",
    "I cannot remember my passcode": "account",
    "you took the money from my visa two times": "billing",
    "the gadget is cracked and dead": "faulty",
}


@pytest.fixture(scope="module")
def router():
    return engine.train(MESSAGES)


def read(content, **options):
    asked = tables.TableOptions(**options)
    return tables.interpret(tables.read(content, asked, Limits())[0], asked, Limits())


def reviews(rows, seed):
    """The stars follow one word and one number."""
    rng, moods = np.random.default_rng(seed), ["awful", "fine", "superb"]
    filler = "the room was and staff we it very stay our view bed quite with street".split()  # noqa: SIM905
    mood, nights = rng.integers(3, size=rows), rng.uniform(0, 2, rows).round(2)
    said = [" ".join(rng.permutation([moods[m], *rng.choice(filler, 6)])) for m in mood]
    table = pd.DataFrame({"review": said, "nights": nights, "desk": rng.choice([*"ab"], rows)})
    return table, mood + nights + rng.normal(0, 0.05, rows)


def test_grams_are_those_that_scikit_learn_counts():
    text = "the cat saw the other cats"
    runs = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5)).build_analyzer()(text)
    words = CountVectorizer(ngram_range=(1, 2)).build_analyzer()(text)
    bag = Vocabulary.fit([]).bag([text.upper()])
    for kind, grams in enumerate([runs, [*words, "^ the"]]):
        counts = np.sort([*Counter(grams).values()])
        squares = np.sort(bag.weights[bag.hashes & 1 == kind] ** 2)
        np.testing.assert_allclose(squares, counts / counts.sum() / 2)


def test_messages_train_with_no_options_and_meaning_counts(router):
    assert [feature.type for feature in router.outcome.data.features] == ["text"]
    assert router.outcome.text_model.name == "Xenova/all-MiniLM-L6-v2"
    assert router.outcome.evaluation.error < 0.3
    assert router.predict([*NEW]).tolist() == [*NEW.values()]


def test_the_deciding_messages_are_named_as_they_were_sent(router):
    (deciding,) = ask(router, ["I forgot my passwrd"], "neighbors", max_neighbors=3)["neighbors"]
    assert deciding[0]["fields"] == {"message": "I forgot my password"}


def test_an_answer_has_the_same_bits_in_any_batch_and_after_loading(router, tmp_path):
    odd = ["", "   ", "?!", "Wo ist mein Paket?", "荷物がまだ届きません", "🙂" * 9, "word " * 5000]
    texts = [*odd, *MESSAGES.message[:25].str[:-2]]
    together = ask(router, texts, "probabilities")
    engine.save(router, tmp_path / "model")
    loaded = engine.load(tmp_path / "model")
    for text, row in zip(texts, together["probabilities"], strict=True):
        assert ask(loaded, [text], "probabilities")["probabilities"][0].tolist() == row.tolist()
    codes = {each.code for each in together["warnings"]}
    assert codes == {"long_text", "filled_missing", "unfamiliar_rows"}


def test_an_added_intent_is_learned_at_once(router):
    added = [
        {"message": text, "intent": "jobs"}
        for text in ("Are you hiring?", "I'd like to apply for a job", "Where do I send my CV?")
    ]
    revised = revise(router, added)
    assert revised.predict(["do you have any job openings, I want to apply"]).tolist() == ["jobs"]
    assert revise(router, added, relearn=True).outcome.text_model == router.outcome.text_model


def test_text_mixes_with_other_columns_in_a_regression():
    (table, stars), (fresh, truth) = reviews(400, 0), reviews(100, 1)
    model = engine.train(table, stars, text_model="none", holdout=0)
    assert model.outcome.text_model is None
    assert np.std(model.predict(fresh) - truth) < 0.25  # the stars' own is 1
    row = {"review": "the stay was superb", "nights": 1.0, "desk": "a"}
    first = ask(model, [row], "reasons")["reasons"][0]["effects"][0]
    assert (first["column"], first["value"]) == ("review", row["review"])
    assert first["effect"] == pytest.approx(1, abs=0.4)
    with pytest.raises(engine.InvalidData, match="have 2 columns, but the model has 3"):
        ask(model, [[1.0, "a"]])


def test_names_and_addresses_count_only_when_named_and_then_by_their_spelling():
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice([*"aeioubdklmnrst"], 7)).title() for _ in range(900)]
    people = [" ".join(names[at : at + 3]) for at in range(0, 900, 3)]
    table = pd.DataFrame({"name": people, "home": [f"7 {n.lower()} road" for n in names[:300]]})
    table["x"], table["label"] = rng.normal(size=300), np.arange(300) % 2
    assert [each.name for each in read(table.to_csv(index=False).encode()).schema.ignored] == [
        "name",
        "home",
    ]

    records = [{"name": text} for name in people for text in (name, name[:4] + name[5:])]
    pairs = [{"a": a, "b": a + 1, "same": a % 2 == 0} for a in range(599) if a % 4 < 3]
    model = engine.train(
        records, pairs=pairs, text=["name"], text_model="none", algorithm="euclidean"
    )
    assert model.outcome.evaluation.auc > 0.99


@pytest.mark.parametrize(
    "template",
    [
        "order {} has not come yet",
        "WHERE IS MY CARD {} PLEASE TELL ME",
        "荷物{}がまだ届いていませんが",
    ],
)
def test_prose_is_recognised_in_any_case_or_script_and_is_never_guessed_to_be_the_label(template):
    lines = (f"{'ab'[n % 2]},{template.format(chr(97 + n) * 2)}\n" for n in range(26))
    schema = read(("intent,said\n" + "".join(lines)).encode()).schema
    assert (schema.label, schema.features[0].type) == ("intent", "text")


def test_sentences_from_a_short_list_stay_categories():
    answers = [
        f"I would say that it is {word} overall" for word in ["good", "bad", "fair", "poor", "odd"]
    ]
    content = "answer,label\n" + "".join(f"{answers[n % 5]},{n % 2}\n" for n in range(50))
    assert read(content.encode()).schema.features[0].type == "category"


def test_a_text_model_that_is_not_allowed_is_refused():
    with pytest.raises(engine.InvalidOption, match="NEARMARGIN_TEXT_MODELS"):
        engine.train(MESSAGES, text_model="somebody/else")


def test_loading_names_an_absent_encoder_and_takes_only_the_same_files(
    router, tmp_path, monkeypatch
):
    engine.save(router, path := tmp_path / "model")
    snapshot = hub.download_model(text_model.DEFAULT, text_model.DEFAULT_REVISION)
    shutil.copytree(snapshot, folder := tmp_path / "encoder")
    monkeypatch.setenv("NEARMARGIN_TEXT_DIR", str(tmp_path / "text"))
    monkeypatch.setenv("NEARMARGIN_TEXT_MODELS", str(folder))
    text_model._opened.cache_clear()
    sound = (tokenizer := folder / "tokenizer.json").read_bytes()
    tokenizer.write_bytes(sound + b" ")
    with pytest.raises(engine.ArtifactDamaged, match=router.outcome.text_model.checksum):
        engine.load(path)
    tokenizer.write_bytes(sound)
    assert engine.load(path).predict([*NEW]).tolist() == [*NEW.values()]


def test_a_text_is_embedded_once_however_its_rows_are_split_or_stored(monkeypatch, tmp_path):
    asked, embed = Counter(), SentenceEncoder.embed

    def counted(encoder, texts):
        asked.update(texts)
        return embed(encoder, texts)

    monkeypatch.setattr(SentenceEncoder, "embed", counted)
    model = engine.train(MESSAGES, algorithm="euclidean", refit=False)
    engine.save(model, tmp_path / "model")
    added = {"message": "Are you hiring?", "intent": "jobs"}
    revised = revise(engine.load(tmp_path / "model"), [added], relearn=True)
    ask(revised, ["Where is my parcel now?"], "reasons", "novelty")
    assert asked == Counter({*MESSAGES.message, added["message"], "Where is my parcel now?"})


def test_a_text_that_was_left_out_is_in_no_byte_of_the_stored_rows(tmp_path):
    data = read(
        b"said,y\nthe first text,a\nthe secret text,b\n,a\nthe last text,b\n", text=["said"]
    )
    artifact.write(tmp_path / "rows", data=data.take(np.array([0, 2, 3])))
    assert b"secret" not in (tmp_path / "rows").read_bytes()
    with (tmp_path / "rows").open("rb") as file:
        values = artifact.read(file)["data"].values
    assert [values.cell(row, 0) for row in range(3)] == ["the first text", None, "the last text"]
    np.testing.assert_array_equal(values.dense[:, 0], [14, np.nan, 13])
