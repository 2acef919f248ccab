"""Splits, candidates, and what must not leak."""

from collections import Counter
from math import log2
from pathlib import Path

import pytest

from recgraph.eval import evaluation
from recgraph.eval.execution import batched
from recgraph.graphs import Context, Memory, RecgraphError
from recgraph.graphs.runtime.resources import Resources
from tests.evaluations import (
    evaluate,
    get_mean,
    read_lists,
    register_events,
    register_function,
    register_walkers,
    spell_id,
    write_cases,
)
from tests.scripted import script_model


def cases_of(folder):
    return {case.id: case for case in folder.cases()}


def training_of(folder):
    return Resources(Context(data=folder.manifest.data)).engine.dataset.interactions


def test_the_last_item_is_the_target_and_equal_times_keep_the_files_order():
    data = register_events([("a", 30, 5), ("a", 10, 5), ("a", 20, 5), ("a", 40, 1), ("alone", 1, 1)])
    summary, folder = evaluate(data, ["popular"])
    (case,) = folder.cases()
    assert (case.history, case.targets) == (["40", "30", "10"], ["20"])
    assert summary["protocol"]["users_without_a_case"] == 1


def test_validation_targets_come_before_the_test_targets_which_are_gone():
    _, folder = evaluate(register_events([("a", item) for item in (1, 2, 3, 4)]), ["popular"], validation=True)
    assert cases_of(folder)["a"].targets == ["3"]
    assert training_of(folder).like_counts[:4].tolist() == [1, 1, 0, 0]


def test_a_repeat_is_no_target():
    summary, folder = evaluate(register_events([("a", 1), ("a", 2), ("a", 1)]), ["popular"])
    assert (cases_of(folder)["a"].targets, summary["protocol"]["repeats_dropped"]) == (["2"], 1)


def test_a_copy_of_the_held_out_review_is_blanked():
    data = register_events(
        [("a", 1, 1, "snug"), ("a", 2, 2, "too small"), ("a", 3, 3, "too small"), ("b", 1, 1, "too small")]
    )
    assert training_of(evaluate(data, ["popular"])[1]).frame["text"].to_list() == ["snug", "too small", None]


def test_a_time_split_holds_out_everything_after_one_moment():
    early = [("a", 1, 1), ("a", 2, 2), ("b", 1, 3), ("b", 3, 4), ("c", 4, 5), ("c", 5, 6)]
    data = register_events([*early, ("a", 7, 8), ("a", 6, 7), ("new", 8, 9), ("b", 9, 10)])
    _, folder = evaluate(data, ["popular"], split="time", test_share=0.4)
    assert {user: case.targets for user, case in cases_of(folder).items()} == {"a": ["6"], "b": ["9"]}
    assert training_of(folder).frame["time"].max() == 6
    with pytest.raises(RecgraphError, match="needs a timestamp"):
        evaluate(register_walkers(3), ["popular"], split="time")


def register_timeline():
    """Six early interactions and six late ones: four of a, one of b, and one of a new user."""
    early = [("a", 1, 1), ("a", 2, 2), ("b", 1, 3), ("b", 3, 4), ("c", 4, 5), ("a", 5, 6)]
    late = [("a", 7, 8), ("a", 6, 7), ("new", 8, 9), ("b", 9, 10), ("a", 10, 11), ("a", 11, 12)]
    return register_events([*early, *late])


ALL_LATER = {"split": "time", "test_share": 0.49, "targets": "all"}


def test_all_of_a_users_later_items_can_be_the_targets():
    name = register_function(lambda ask: ["7", "99", "11"])
    summary, folder = evaluate(register_timeline(), [name], **ALL_LATER, k=[3])
    assert {user: case.targets for user, case in cases_of(folder).items()} == {"a": ["6", "7", "10", "11"], "b": ["9"]}
    assert training_of(folder).frame["time"].max() == 6
    of_a = {"recall": 2 / 4, "precision": 2 / 3, "map": (1 + 2 / 3) / 4, "ndcg": 1.5 / (1.5 + 1 / log2(3)), "hr": 1}
    assert {measure: 2 * get_mean(summary, name, f"{measure}@3") for measure in of_a} == pytest.approx(of_a)
    protocol = summary["protocol"]
    assert protocol["headline"] == ["ndcg@3", "recall@3", "precision@3", "hr@3"]
    assert protocol["users_without_a_case"] == 2
    assert "a perfect method's Recall@3 is 0.875" in " ".join(protocol["caveats"])


def test_with_all_targets_validation_sees_nothing_of_the_test_part():
    _, folder = evaluate(register_timeline(), ["popular"], **ALL_LATER, validation=True)
    assert {user: case.targets for user, case in cases_of(folder).items()} == {"a": ["5"], "b": ["3"]}


def test_with_all_targets_each_is_a_candidate_and_none_a_negative():
    case = cases_of(evaluate(register_timeline(), ["popular"], **ALL_LATER, negatives=5)[1])["a"]
    assert len(set(case.ask["candidates"]) - set(case.targets)) == 5 == len(case.ask["candidates"]) - 4
    with pytest.raises(RecgraphError, match=r"4 targets.*at most 1,000 candidates.*--retriever"):
        evaluate(register_timeline(), ["popular"], **ALL_LATER, negatives=997)


def test_all_targets_need_a_time_split():
    with pytest.raises(RecgraphError, match="--targets all needs next-item's --split time"):
        evaluate("demo", ["popular"], targets="all")


def test_the_default_targets_are_no_setting_so_that_earlier_runs_keep_their_folders():
    assert "targets" not in evaluate(register_walkers(1), ["popular"], targets="next")[1].manifest.settings


def test_a_time_split_that_leaves_few_cases_says_why_and_what_gives_more():
    spans = {"a": (1, 10), "b": (2, 8), "c": (3, 4), "d": (5, 6), "e": (7, 9)}
    data = register_events([(user, time, time) for user, times in spans.items() for time in times])
    result = evaluation.invoke(
        {"benchmark": "next-item", "methods": ["popular"], "split": "time"}, context=Context(data=data)
    )
    warning = (
        "The time split leaves few cases, so the intervals are wide: only 1 of 5 users have interactions both before "
        "the cut and after it. For more cases, --split leave-one-out gives 5, and --test-share 0.3 gives 3."
    )
    assert result["notes"] == [{"code": "few_cases", "message": warning}]
    assert warning in result["summary"]["protocol"]["caveats"]


def test_a_time_split_that_leaves_no_case_names_the_split_that_has_some():
    data = register_events([("a", 1, 1), ("a", 2, 2), ("a", 3, 3), ("new", 4, 4), ("newer", 5, 5)])
    with pytest.raises(RecgraphError, match=r"No user has both.*--split leave-one-out gives 1\."):
        evaluate(data, ["popular"], split="time")


def test_a_time_split_that_loses_no_user_has_no_warning():
    data = register_events([("a", 1, 1), ("a", 2, 2)])
    assert not evaluate(data, ["popular"], split="time")[0]["protocol"]["caveats"]


def test_a_users_own_split_can_have_several_targets_and_none_stays_in_training(tmp_path):
    (held := tmp_path / "test.csv").write_text("User ID;Item ID\na;2\na;3\n")
    data = register_events([("a", 1), ("a", 2), ("b", 3), ("c", 3)])
    summary, folder = evaluate(data, [name := register_function(lambda ask: ["3", "9"])], cases=held)
    assert (cases_of(folder)["a"].history, summary["protocol"]["targets_removed_from_training"]) == (["1"], 1)
    assert get_mean(summary, name, "recall@10") == 0.5


@pytest.mark.parametrize("cells", [1, 2**21])
def test_popularity_counts_training_rows_only_at_any_batch_size(monkeypatch, cells):
    monkeypatch.setattr(batched, "_MAX_BATCH_SCORES", cells)
    firsts = [(f"u{user}", item) for user, item in enumerate([1] * 5 + [2] * 3 + [3])]
    data = register_events(
        [*firsts, *((f"u{user}", 3) for user in range(8)), ("x", 4), ("x", 1), ("y", 4), ("y", 2)], items=4
    )
    shown = read_lists(evaluate(data, ["popular"])[1])
    assert shown["popular", "x"] == shown["popular", "y"] == ["1", "2", "3"]


def test_random_ranking_of_101_is_chance_and_the_protocol_says_what_was_ranked():
    summary, _ = evaluate(
        register_walkers(2000), ["random", echo := register_function(lambda ask: ask["candidates"][:10])], negatives=100
    )
    protocol = summary["protocol"]
    assert (protocol["candidate_count"], protocol["chance"]["hr@10"]) == (101, pytest.approx(10 / 101))
    assert "leave-one-out" in protocol["split"] and "uniformly" in protocol["candidates"] and protocol["seen_items"]
    assert [get_mean(summary, name, "hr@10") for name in ("random", echo)] == pytest.approx([0.099] * 2, abs=0.02)


def test_a_case_shows_its_history_target_and_candidates_in_the_order_given():
    asked = {}
    _, folder = evaluate(
        register_walkers(20),
        [register_function(lambda ask: asked.setdefault(ask["user"], ask["candidates"]))],
        negatives=9,
    )
    case = cases_of(folder)["u1"]
    assert (case.history, case.targets, case.ask["candidates"]) == (["8", "9", "10"], ["11"], asked["u1"])
    assert len(set(asked["u1"])) == 10 and asked["u1"].count("11") == 1 and not {*asked["u1"]} & {*case.history}


def test_negatives_by_popularity_follow_the_training_counts():
    crowd = [(f"fan{n}", 1 if n < 300 else 2) for n in range(400)]
    data = register_events([*crowd, *((f"u{n}", item) for n in range(1000) for item in (3, 4))], items=6)
    _, folder = evaluate(data, ["random"], negatives=1, sampler="popularity")
    drawn = Counter(item for case in folder.cases() for item in case.ask["candidates"] if item != "4")
    assert set(drawn) == {"1", "2"} and drawn["1"] == pytest.approx(750, abs=45)


def test_a_user_has_the_same_candidates_whatever_the_methods_workers_or_limit():
    """That another process draws them too is tested by killing and resuming a run."""
    data = register_walkers(120)

    def candidates(folder):
        return {case.id: case.ask["candidates"] for case in folder.cases()}

    few = candidates(evaluate(data, ["popular"], negatives=9, limit=10)[1])
    many = candidates(evaluate(data, [register_function(lambda ask: [])], negatives=9, limit=100, concurrency=8)[1])
    assert (len(few), len(many)) == (10, 100) and few.items() <= many.items()
    assert candidates(evaluate(data, ["popular"], negatives=9, limit=10, seed=1)[1]) != few


def test_a_perfect_reranker_stops_at_the_retrievers_ceiling():
    targets = {f"u{n}": str(2 + n % 19 if n < 30 else 100 + n) for n in range(100)}
    crowd = [(f"fan{item}-{n}", item) for item in range(1, 21) for n in range(21 - item)]
    data = register_events(
        [*crowd, *(row for user, target in targets.items() for row in ((user, 50), (user, int(target))))]
    )
    perfect = register_function(lambda ask: [targets[ask["user"]], *ask["candidates"]][:1])
    summary, _ = evaluate(data, [perfect], retriever="popular")
    assert get_mean(summary, perfect, "hr@1") == summary["protocol"]["ceiling"] == pytest.approx(0.3)
    assert get_mean(summary, "popular", "hr@1") == 0


def test_a_scorer_with_equal_scores_gets_chance_even_if_the_target_is_always_listed_first(tmp_path):
    cases = [
        {"request": "zzz", "candidates": [n % 190 + 1 + m for m in range(5)], "target": n % 190 + 1} for n in range(950)
    ]
    methods = ["bm25", register_function(lambda ask: ask["candidates"])]
    summary, _ = evaluate(register_walkers(1), methods, "requests", cases=write_cases(tmp_path / "cases.jsonl", cases))
    assert [get_mean(summary, name, "hr@1") for name in methods] == pytest.approx([0.2] * 2, abs=0.06)


def test_nothing_of_the_target_reaches_a_prompt_a_memory_or_the_training_data(context, home):
    def prompts(target):
        reviews = [("ann", 101, 1, "sturdy"), ("ann", 102, 2, "plain"), ("ann", 103, 3, "fine")]
        data = register_events([*reviews, ("ann", target, 4, "xylophone")])
        Memory("ann", Context(data=data)).add("I am fond of marzipan")
        model, modelled = script_model(context)
        for _ in range(2):
            _, folder = evaluate(data, ["i2agent"], model=modelled.model, negatives=5)
        assert training_of(folder).frame["text"].to_list() == ["sturdy", "plain", "fine"]
        assert Memory("ann", Context(data=folder.manifest.data)).data_sets().count(folder.manifest.data) == 0
        assert len(model.prompts("revise")) == 2 and "fine" in model.prompts("revise")[1]
        return model

    first, swapped = prompts(104), prompts(150)
    everything = "\n".join(first.prompts())
    assert spell_id("104") in everything
    assert not [word for word in ("xylophone", "marzipan", "101", "102", "103", "104") if word in everything]
    assert first.prompts("revise") == swapped.prompts("revise")


def test_a_split_trains_its_own_sasrec_once_and_shield_is_no_worse(home):
    data = register_walkers(300, items=40, steps=8)
    summary, folder = evaluate(data, ["sasrec", "shield"], limit=60)
    assert get_mean(summary, "shield", "ndcg@10") >= get_mean(summary, "sasrec", "ndcg@10") > 0.95
    model = Resources(Context(data=folder.manifest.data)).engine.rankers.sasrec_path
    trained = Path(model).stat().st_mtime_ns
    evaluate(data, ["sasrec"], negatives=5)
    assert model.stat().st_mtime_ns == trained and not Resources(Context(data=data)).engine.rankers.load_or_train(
        "sasrec"
    )


def test_popularity_on_movielens_is_the_published_figure(real_data):
    summary, _ = evaluate(str(real_data / "ml-1m"), ["popular"])
    assert summary["results"]["popular"]["cases"] == 6040
    assert get_mean(summary, "popular", "ndcg@10") == pytest.approx(0.018, abs=0.001)


def test_a_split_too_small_for_sasrec_stops_only_sasrec():
    data = register_walkers(3, items=30, steps=3)
    summary, _ = evaluate(data, ["shield"])
    assert summary["results"]["shield"]["notes"]["too_little_data"] == 3
    with pytest.raises(RecgraphError, match="SASRec needs at least 10 cases"):
        evaluate(data, ["sasrec"])
