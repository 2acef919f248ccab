"""run.json, as a typed manifest."""

import json
from pathlib import Path

import pytest

from recgraph.eval.spec.variants import PERTURBATIONS, Variant
from recgraph.eval.store.run_folder import RunFolder
from recgraph.graphs import RecgraphError

SAMPLES = Path(__file__).parents[2] / "formats" / "1"


def stored(sample):
    return json.loads((SAMPLES / sample / "run.json").read_text())


def manifest_of(content, folder):
    (folder / "run.json").write_text(json.dumps(content))
    return RunFolder(folder).manifest


@pytest.mark.parametrize(("sample", "task"), [("run", "ranking"), ("simulation", "simulation")])
def test_a_released_manifest_is_dumped_with_its_own_keys_order_and_number_types(sample, task):
    manifest = RunFolder(SAMPLES / sample).manifest
    assert json.dumps(manifest.model_dump()) == json.dumps(stored(sample))
    assert manifest.task == task


def test_variants_come_with_their_method_settings_and_perturbation(tmp_path):
    options = {"llmrank.prompt": "recency"}
    base_labels = ["my clean method", "llmrank prompt=recency", "igd alpha=0"]
    content = stored("run") | {
        "methods": [f"{label} {perturbation}" for label in base_labels for perturbation in PERTURBATIONS],
        "setups": {"llmrank prompt=recency": {"method": "llmrank", "options": options}},
        "arms": {"igd alpha=0": {"alpha": 0}},
        "changes": {"planted": {}, "garbled_items": False},
    }
    variants = manifest_of(content, tmp_path).variants
    assert list(variants) == content["methods"]
    assert variants["my clean method clean"].method == "my clean method"
    assert variants["llmrank prompt=recency text"] == Variant(base_labels[1], "llmrank", options, None, "text")
    assert variants["igd alpha=0 after"] == Variant(base_labels[2], "igd", {}, {"alpha": 0}, "after")


def test_half_a_surrogate_pair_in_a_caveat_is_no_damage(tmp_path):
    content = stored("run")
    content["protocol"]["caveats"] = ["the case \ud83d"]
    assert manifest_of(content, tmp_path).protocol.model_dump()["caveats"] == ["the case \ud83d"]


@pytest.mark.parametrize(
    ("damage", "field"),
    [
        (lambda content: content.pop("protocol"), "protocol"),
        (lambda content: content.update(methods=[]), "methods"),
        (lambda content: content.update(changes={"planted": {}, "garbled_items": True}), "its content"),
        (lambda content: content.update(settings=None), "settings"),
        (lambda content: content.update(episodes={"turns": 5}), "episodes.simulator"),
        (lambda content: content["protocol"].update(cases="many"), "protocol.cases"),
    ],
)
def test_a_damaged_manifest_is_one_error_that_names_the_file_and_the_field(tmp_path, damage, field):
    content = stored("run")
    damage(content)
    with pytest.raises(RecgraphError, match=rf"run.json is damaged \({field}: .*\). Restore it, or move it away.$"):
        manifest_of(content, tmp_path)
