"""`--seeds`, from the command to the reports."""

import csv
from statistics import fmean, stdev

import pytest

from recgraph.core.errors import RecgraphError
from recgraph.eval.reports.files import write_reports
from recgraph.eval.reports.summary import summarize
from recgraph.eval.reports.terminal import print_summary
from recgraph.eval.spec.seeds import expand_seeds
from recgraph.eval.spec.variants import Variant
from recgraph.eval.store.run_folder import ROWS_FILE
from recgraph.graphs import register_data, register_method
from tests.evaluations import evaluate, get_mean, read_lists, register_walkers


@pytest.fixture(scope="module")
def data():
    return register_walkers(40, items=30)


@pytest.fixture(scope="module")
def seeded(data):
    return evaluate(data, ["random", "popular"], seeds=[2, 0, 1], negatives=15, k=[10])


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_method_has_one_row_with_the_mean_and_spread_of_its_seeds(seeded):
    summary, folder = seeded
    means = [
        fmean(row["metrics"]["ndcg@10"] for row in folder.rows() if row["method"] == f"random seed={seed}")
        for seed in range(3)
    ]
    estimate = summary["results"]["random"]["metrics"]["ndcg@10"]
    assert list(summary["results"]) == ["random", "popular"]
    assert (estimate["mean"], estimate["sd"]) == pytest.approx((fmean(means), stdev(means)))
    assert estimate["sd"] > 0


def test_a_method_with_nothing_random_runs_once_on_the_same_cases_as_without_seeds(data, seeded):
    _, plain = evaluate(data, ["popular"], negatives=15, k=[10])
    assert list(seeded[1].cases()) == list(plain.cases())
    assert read_lists(seeded[1], "popular") == read_lists(plain)
    assert seeded[1].count_answers() == 4 * 40


def test_every_report_shows_the_spread(seeded, capsys):
    summary, folder = seeded
    spread = summary["results"]["random"]["metrics"]["ndcg@10"]["sd"]
    print_summary(summary)
    for text in capsys.readouterr().out, *((folder.path / name).read_text() for name in ("table.md", "report.html")):
        assert f"±{spread:.3f}" in text and "0, 1, 2 for random; one run for popular" in text
    assert rf"\pm${spread:.3f}" in (folder.path / "table.tex").read_text()
    row = next(row for row in read_csv(folder.path / "table.csv") if row["metric"] == "ndcg@10")
    assert (row["method"], row["seeds"], float(row["sd"])) == ("random", "3", spread)
    first_case = [(row["method"], row["seed"]) for row in read_csv(folder.path / "cases.csv")[:4]]
    assert first_case == [("random", "0"), ("random", "1"), ("random", "2"), ("popular", "")]


def test_runs_with_other_seeds_merge_into_the_rows_of_one_run(data, seeded, tmp_path):
    folders = [evaluate(data, ["random", "popular"], seeds=seeds, negatives=15, k=[10])[1] for seeds in ([1], [0, 2])]
    merged = summarize(folders)
    write_reports(folders, merged, tmp_path)
    for label, result in seeded[0]["results"].items():
        assert merged["results"][label]["metrics"] == result["metrics"]
    assert merged["comparisons"] == seeded[0]["comparisons"]
    assert len(summarize([folders[0], seeded[1]])["results"]) == 4  # seed 1 is in both, and must not count twice


def test_a_run_resumes_with_its_own_seeds_only(data, tmp_path):
    summary, folder = evaluate(data, ["random"], seeds=[0, 1], out=tmp_path, k=[10])
    folder.write_json_lines(ROWS_FILE, list(folder.rows())[:50])
    assert summarize([folder])["protocol"]["scored_cases"] == 10
    resumed, _ = evaluate(data, ["random"], seeds=[1, 0], out=tmp_path, k=[10])
    assert resumed["results"]["random"]["metrics"] == summary["results"]["random"]["metrics"]
    with pytest.raises(RecgraphError, match=r"--seeds was \[0, 1\], and is now None"):
        evaluate(data, ["random"], out=tmp_path, k=[10])


def test_the_seed_reaches_training(one_epoch):
    data = register_walkers(60, items=25, steps=6)
    _, seeded = evaluate(data, ["sasrec"], k=[10], seeds=[0, 3])
    _, single = evaluate(data, ["sasrec"], k=[10], training_seed=3)
    first, second = (list(read_lists(seeded, f"sasrec seed={seed}").values()) for seed in (0, 3))
    assert first != second == list(read_lists(single).values())


def test_the_seed_reaches_a_method_of_ones_own_and_its_failures_are_counted_among_all_answers(data):
    register_method("by-seed", lambda inputs, context: {"items": [str(20 // (context.seed - 4))]})
    summary, folder = evaluate(data, ["by-seed"], seeds=[4, 5, 6], limit=2)
    assert {items[0] for items in read_lists(folder).values() if items} == {"20", "10"}
    assert summary["findings"][-1] == "by-seed failed 2 of 6 answers (3 seeds), which the scores count."


def test_each_seed_meets_the_same_simulated_users():
    genres = [f"{first}|{second}" for first in ("Drama", "Comedy", "Horror") for second in ("War", "Music", "Crime")]
    items = {
        "title": [f"Film {letter}" for letter in "abcdefghi"],
        "genres": genres,
        "year": list(range(1950, 2040, 10)),
    }
    register_data("seeded-talk", items)
    _, folder = evaluate("seeded-talk", ["random"], "dialogue", seeds=[1, 2], k=[1], turns=1)
    assert len({(row["case"], row["transcript"][0]["said"]) for row in folder.rows()}) == 9


def test_each_perturbation_has_one_row_and_is_compared_with_the_clean_one(data):
    summary, _ = evaluate(data, ["random"], "robustness", seeds=[0, 1], limit=4, k=[3])
    assert list(summary["results"])[:2] == ["random clean", "random history"]
    assert get_mean(summary, "random after", "moved@3") == 0
    assert summary["results"]["random text"]["differences"]["hr@3"]["mean"] == 0


def test_igd_is_tuned_with_each_seed():
    variants = expand_seeds([Variant("igd", "igd", igd={"steps": 5})], [0, 1], lambda _: True)
    assert [variant.igd for variant in variants] == [{"steps": 5, "seed": 0}, {"steps": 5, "seed": 1}]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"training_seed": 1}, "--training-seed would go unread"),
        ({"seeds": [-1]}, "--seeds is -1"),
        ({"methods": ["igd"], "igd": {"seed": 3}}, "--seeds and --igd seed each seed igd"),
        ({"benchmark": "fidelity"}, "--seeds is not for fidelity"),
    ],
)
def test_seeds_that_would_go_unread_are_refused(data, config, message):
    with pytest.raises(RecgraphError, match=message):
        evaluate(data, **{"methods": ["popular"], "seeds": [0, 1], **config})
