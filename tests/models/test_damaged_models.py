"""Model files on which their own libraries would end the process, or never return."""

import json
import re
import signal
import subprocess
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

import evenhand
from evenhand.models import load_model

RANDOM = np.random.default_rng(0)
INPUTS = pd.DataFrame(RANDOM.random((600, 3)), columns=["a", "b", "c"])
OUTCOME = (INPUTS.a + INPUTS.b + RANDOM.random(600) > 1.5).astype(int)


def lightgbm_model(**more):
    settings = {"objective": "binary", "verbose": -1, "num_leaves": 4, **more}
    return lightgbm.train(settings, lightgbm.Dataset(INPUTS, OUTCOME), 3)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("leaf_value=", "leaf_value=1"),
        (r"left_child=\d", "left_child=0"),
        (r"left_child=\d", "left_child=9"),
        (r"split_feature=\d", "split_feature=7"),
        ("threshold=", "threshole="),
        ("num_leaves=4", "num_leaves=5"),
    ],
)
def test_a_damaged_lightgbm_file_is_bad_input(tmp_path, old, new):
    text = lightgbm_model().model_to_string()
    (path := tmp_path / "model.txt").write_text(re.sub(old, new, text, count=1))
    with pytest.raises(evenhand.InputError, match=r"model\.txt"):
        load_model(path)


def test_an_xgboost_tree_with_a_cycle_is_bad_input(tmp_path):
    xgboost.XGBClassifier(n_estimators=2).fit(INPUTS, OUTCOME).save_model(
        path := tmp_path / "m.json"
    )
    model = json.loads(path.read_text())
    model["learner"]["gradient_booster"]["model"]["trees"][0]["left_children"][1] = 1
    path.write_text(json.dumps(model))
    with pytest.raises(evenhand.InputError, match="circle"):
        load_model(path)


def test_linear_trees_are_explained_by_sampling():
    table = INPUTS.assign(sex=np.where(INPUTS.a > RANDOM.random(600), "m", "f"))
    result = evenhand.explain(table, group="sex", model=lightgbm_model(linear_tree=True))
    assert "sampled" in json.dumps(result.to_dict())


@pytest.mark.parametrize("kind", [object, str])
def test_the_estimator_takes_an_array_with_text_groups(kind):
    random = np.random.default_rng(0)
    merit = random.normal(size=4000)
    rows = np.column_stack([random.choice(["f", "m"], 4000).astype(object), merit]).astype(kind)
    outcome = merit + random.normal(size=4000) > 0
    model = evenhand.RepairedClassifier(group=0).fit(rows, outcome)
    assert (model.predict(rows) == outcome).mean() > 0.7


def test_sigterm_ends_a_model_that_never_returns(tmp_path):
    (tmp_path / "t.csv").write_text("sex,a\nf,1\nm,2\n")
    # Locking a mutex twice blocks in C, where no handler of Python's can run.
    (tmp_path / "stuck.py").write_text(
        "import ctypes, os\n"
        "def score(rows):\n"
        "    lock, library = ctypes.create_string_buffer(64), ctypes.CDLL(None)\n"
        "    library.pthread_mutex_init(lock, None)\n"
        "    library.pthread_mutex_lock(lock)\n"
        "    os.write(1, b'stuck')\n"
        "    library.pthread_mutex_lock(lock)\n"
    )
    words = "-m evenhand audit t.csv --group sex --threshold 0.5 --model stuck.py:score"
    with subprocess.Popen([sys.executable, *words.split()], cwd=tmp_path, stdout=-1) as process:
        try:
            assert process.stdout.read(5) == b"stuck"
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 130
        finally:
            process.kill()
