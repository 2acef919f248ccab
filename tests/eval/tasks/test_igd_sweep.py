import shutil

import pytest

from recgraph.eval.reports.summary import summarize
from recgraph.eval.store.run_folder import RunFolder
from recgraph.graphs import Context, RecgraphError, igd
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.igd.checkpoints import TunedModelFolder
from recgraph.recsys.igd.settings import Tuning
from recgraph.recsys.igd.trainer import IgdTrainer
from tests.evaluations import evaluate, get_mean, read_lists, write_cases
from tests.scripted import get_ids
from tests.tiny import write_cycle_data


@pytest.fixture(autouse=True)
def no_plot(monkeypatch):
    monkeypatch.setattr(TunedModelFolder, "save_plot", lambda *_: None)


@pytest.fixture
def quick(tiny_model):
    return {"model": tiny_model, "steps": 2}


def installed(data, settings):
    generators = Resources(Context(data=data)).engine.igd_models
    generators.tune(Tuning(**settings), generators.default_folder.path)
    return generators.default_folder.path


def test_validation_chooses_and_the_test_has_the_two_by_two_table(cycle_data, tiny_model, tmp_path):
    """A rate of almost 0 learns nothing, so it must lose."""
    sweep = {"model": tiny_model, "steps": 80, "check_every": 80, "learning_rate": [1e-9, 0.01], "alpha": ["0.1", 0.3]}
    summary, folder = evaluate(cycle_data, ["popular", "igd"], "d3", igd=sweep, out=tmp_path / "run", k=[1])
    assert list(summary["results"]) == ["popular", *(f"igd alpha={a} beta={b}" for b in (0.1, 1) for a in (0.1, 0))]
    assert summary["protocol"]["igd"]["learning_rate"] == 0.01
    assert "of 4 settings, on 24 validation cases" in summary["protocol"]["igd_sweep"]
    assert get_mean(summary, "igd alpha=0.1 beta=0.1", "hr@1") == 1
    validation = RunFolder(tmp_path / "run-validation")
    assert len(summarize([validation])["results"]) == 4
    assert not {case.id for case in validation.cases()} & {case.id for case in folder.cases()}


def test_with_tune_only_the_best_is_tested_and_set_gives_the_settings_too(cycle_data, quick):
    summary, folder = evaluate(cycle_data, ["igd"], igd=quick, options={"igd.alpha": [0, 1]}, tune=True, limit=2)
    assert list(summary["results"]) == ["igd"]
    assert folder.manifest.arms["igd"]["alpha"] == summary["protocol"]["tuning"]["igd"]["chosen"]["alpha"]


def test_batches_give_the_graphs_own_lists_and_a_cut_run_resumes(cycle_data, quick, tmp_path, monkeypatch):
    plan = {"igd": quick | {"alpha": [0, 1], "decoder": "beam"}, "validation": True, "out": tmp_path, "limit": 20}
    _, folder = evaluate(cycle_data, ["igd"], **plan)
    whole, (tuned,) = read_lists(folder), Resources(Context(data=folder.manifest.data)).engine.models_dir.glob("igd-*")
    context = Context(data=folder.manifest.data, igd={"tuned": tuned, "alpha": 1, "decoder": "beam"})
    for case in folder.cases():
        assert get_ids(igd.invoke(case.ask, context=context)) == whole["igd alpha=1", case.id]
    rows = tmp_path / "rows.jsonl"
    rows.write_text("".join(rows.read_text().splitlines(keepends=True)[:7]))
    monkeypatch.delattr(IgdTrainer, "train_step")
    assert read_lists(evaluate(cycle_data, ["igd"], **plan)[1]) == whole
    assert len(list(folder.rows())) == 40
    with pytest.raises(RecgraphError, match="other settings: IGD's settings"):
        evaluate(cycle_data, ["igd"], **plan | {"igd": quick | {"alpha": [0, 1]}})


def test_a_model_of_the_whole_data_never_serves_a_split(quick, tmp_path):
    data = write_cycle_data(tmp_path / "data", users=30)
    path = installed(data, quick)
    with pytest.raises(RecgraphError, match=r"may have seen the targets.*Tune it with --data .*splits"):
        evaluate(data, ["igd"], igd={"tuned": path})
    _, folder = evaluate(data, ["igd"], igd=quick)
    split = Resources(Context(data=folder.manifest.data)).engine
    (tuned,) = split.models_dir.glob("igd-*")
    assert (
        TunedModelFolder(tuned).read_record().data
        == split.igd_models.fingerprint
        != TunedModelFolder(path).read_record().data
    )
    moved = shutil.move(tuned, tmp_path / "moved")
    assert read_lists(evaluate(data, ["igd"], igd={"tuned": moved})[1]) == read_lists(folder)


def test_requests_are_served_by_the_installed_model(quick, tmp_path, monkeypatch):
    data = write_cycle_data(tmp_path / "data", users=30)
    installed(data, quick)
    monkeypatch.delattr(IgdTrainer, "train_step")
    small = [{"field": "size", "op": "max", "value": 1}]
    cases = write_cases(tmp_path / "cases.jsonl", [{"liked": ["i0"], "filters": small, "target": "i1"}])
    summary, _ = evaluate(data, ["igd"], "requests", model=None, cases=cases)
    assert (get_mean(summary, "igd", "hr@1"), summary["protocol"]["model"]) == (1, "none")


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"igd": {"alhpa": 0}}, "no setting 'alhpa'. Did you mean 'alpha'"),
        ({"igd": {"alpha": [0, "much"]}}, "alpha='much'"),
        ({"igd": {"alpha": []}}, "alpha has no value"),
        ({"igd": {"tuned": "somewhere", "beta": 1}}, "tuned already, so it can't take beta"),
        ({"igd": {"alpha": [0, 0.1]}, "benchmark": "requests"}, "need validation cases"),
        ({"igd": {"alpha": [0, 0.1]}, "methods": ["igd", "poplar"]}, "Did you mean 'popular'"),
        ({"igd": {"alpha": 0}, "methods": ["popular"]}, "Add that to --methods"),
    ],
)
def test_a_mistake_is_refused_before_any_tuning(cycle_data, plan, message):
    with pytest.raises(RecgraphError, match=message):
        evaluate(cycle_data, **{"methods": ["igd"]} | plan)
