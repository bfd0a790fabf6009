import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from models.features.columns import Coded
from models.features.encoder import Encoder
from models.features.text import Text
from models.features.words import MOST_CHARACTERS, tokens

TEXTS = [
    "My card was declined, declined again!",
    "Where is my card?",
    "The transfer was declined",
    "my transfer is late",
    "late late late",
    "nothing in common",
]


def learnt(texts, most_tokens=1000):
    return Text("message", most_tokens=most_tokens).learn(0, Coded(np.arange(len(texts)), texts), None)


def test_the_terms_are_scikit_learns_tf_idf():
    text = learnt(TEXTS)
    oracle = TfidfVectorizer(analyzer=tokens, min_df=2, sublinear_tf=True).fit(TEXTS)
    assert list(text.vocabulary) == oracle.get_feature_names_out().tolist()
    new = [*TEXTS, "MY CARD", "unheard"]
    found = Encoder((text,)).encode(np.zeros((len(new), 1)), texts={0: new}).basis.toarray()
    np.testing.assert_allclose(found, oracle.transform(new).toarray(), atol=1e-15)
    assert found[0].any() and not found[-1].any()


def test_a_full_vocabulary_keeps_the_commonest_tokens():
    assert learnt(TEXTS, most_tokens=1).vocabulary == ("my",)


@pytest.mark.parametrize(
    ("text", "some"),
    [
        ("Card  DECLINED?", {"card", "declined", "?", "card declined", "decl…"}),
        ("信用卡被拒", {"信", "信 用", "被 拒"}),
        ("カードｏｋ", {"カ ー", "ok"}),
        ("कार्ड नहीं", {"कार्ड", "नहीं"}),
    ],
)
def test_words_are_found_in_any_script(text, some):
    assert some <= set(tokens(text))


def test_only_the_start_of_a_very_long_text_is_read():
    assert "late" not in tokens("a " * MOST_CHARACTERS + "late")
