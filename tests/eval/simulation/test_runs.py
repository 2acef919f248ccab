"""Whole simulations: comparing, resuming, cost, black boxes, the planner, logs and environments."""

import asyncio
import json
import sys
import warnings
from pathlib import Path

import pytest
from typer.testing import CliRunner

from recgraph.cli.app import app
from recgraph.eval import environment, simulate
from recgraph.eval.store.run_folder import RunFolder
from recgraph.graphs import Context, ModelError, RecgraphError, import_data, popular
from recgraph.graphs.runtime.resources import Resources
from tests.eval.simulation.worlds import (
    EACH,
    SENSIBLE,
    classify_prompt,
    get_default_data,
    make_events,
    make_genre_recommender,
    make_title,
    read_timeless_rows,
    register_black_box,
    register_player,
    register_world,
    run,
)
from tests.evaluations import get_mean
from tests.model_server import Response, answer, failure

HOSTED, CALL = "openai:gpt-4o-mini", 0.00021
FITTING, UNFIT = register_black_box(make_genre_recommender(0)), register_black_box(make_genre_recommender(1))


def hosted(body):
    system, user = (message["content"] for message in body["messages"])
    return answer(json.dumps(SENSIBLE[classify_prompt(system)](f"{system}\n{user}")))


@pytest.mark.parametrize("simulator", ["agent4rec", "recagent", "suber", "lusim"])
def test_with_no_model_users_prefer_their_own_genre(simulator):
    options = {"recagent.community": 2} if simulator == "recagent" else None
    summary, folder = run(simulator, [UNFIT, FITTING], users=20, pages=3, options=options)
    rewards = {key: row["metrics"]["reward"] for key, row in read_timeless_rows(folder).items()}
    gains = [rewards[FITTING, case.id] - rewards[UNFIT, case.id] for case in folder.cases()]
    assert sum(gain > 0 for gain in gains) >= 0.7 * len(gains) and sum(gain < 0 for gain in gains) <= 1
    assert summary["results"][FITTING]["differences"]["reward"]["mean"] == pytest.approx(sum(gains) / len(gains))
    assert summary["results"][FITTING]["usage"]["calls"] == 0


@pytest.mark.parametrize("simulator", ["agent4rec", "recagent", "billp"])
def test_serial_parallel_and_async_runs_give_the_same_transcripts(simulator):
    options = {"billp.episodes": 12} if simulator == "billp" else {"recagent.community": 3}
    context = Context(
        data=get_default_data(), model=register_player()[1], options=options if simulator != "agent4rec" else None
    )
    plan = {"simulator": simulator, "recommenders": ["billp" if simulator == "billp" else "random"], "users": 6}
    plan |= {"pages": 2}
    results = simulate.invoke(plan | {"concurrency": 1}, context=context)
    other = asyncio.run(simulate.ainvoke(plan | {"concurrency": 8}, context=context))
    one, eight = (RunFolder(Path(output["folder"])) for output in (results, other))
    assert one.path != eight.path and read_timeless_rows(one) == read_timeless_rows(eight)
    assert all(row["transcript"] and row["usage"]["calls"] for row in one.rows())
    (logs,) = {next(run_folder.path.glob("logs/*/interactions.jsonl")).read_text() for run_folder in (one, eight)}
    assert logs


def test_a_run_that_loses_its_credit_keeps_its_users_and_pays_only_for_the_rest(model_server, tmp_path):
    plan = {"model": HOSTED, "users": 10, "pages": 2, "concurrency": 1}
    model_server.play(*[hosted] * 9, failure(402, "no balance"))
    with pytest.raises(ModelError, match=r"402.*no balance.*run it again"):
        run("suber", ["popular"], out=tmp_path, **plan)
    assert json.loads((tmp_path / "summary.json").read_text())["results"]["popular"]["cases"] == 4
    model_server.play(hosted)
    _, resumed = run("suber", ["popular"], out=tmp_path, **plan | {"concurrency": 8})
    assert len(model_server.requests) == 21
    assert read_timeless_rows(resumed) == read_timeless_rows(run("suber", ["popular"], **plan)[1])


def test_lusims_keywords_are_paid_for_once_in_all_sittings(model_server, tmp_path):
    plan = {"model": HOSTED, "users": 6, "pages": 1, "options": {"limits.history": 2}, "out": tmp_path}
    model_server.play(*[hosted] * 7, failure(402, "no balance"), hosted)
    with pytest.raises(ModelError):
        run("lusim", ["popular"], concurrency=1, **plan)
    summary, _ = run("lusim", ["popular"], concurrency=4, **plan)
    asked = {request.body["messages"][1]["content"] for request in model_server.requests}
    assert len(asked) == len(model_server.requests) - 1 == summary["results"]["popular"]["usage"]["calls"]


@pytest.mark.parametrize(("simulator", "name"), [("suber", "popular"), ("billp", "billp")])
def test_a_run_stops_under_its_cost_limit_even_in_training(model_server, tmp_path, simulator, name):
    model_server.play(hosted)
    options = {"billp.episodes": 4} if name == "billp" else None
    plan = {"model": HOSTED, "users": 20 if name == "popular" else 2, "pages": 1, "options": options, "out": tmp_path}
    summary, _ = run(simulator, [name], max_cost=12.5 * CALL, **plan)
    assert 10 <= len(model_server.requests) <= 12 and not summary["protocol"]["complete"]
    result = run(simulator, [name], **plan)[0]["results"][name]
    calls = result["usage"]["calls"] + result.get("training", {"usage": {"calls": 0}})["usage"]["calls"]
    assert calls == len(model_server.requests)


def test_no_prompt_or_recommender_meets_the_held_out_item_and_another_changes_nothing():
    def heard(last):
        rows = [row for row in make_events(9) if row[1] < 88] + [(f"u{user}", last, 5) for user in range(9)]
        (model, name), asked = register_player(), []
        recommender = register_black_box(lambda history, shown, k: asked.append([*history, *shown]) or ["87"])
        run("agent4rec", [recommender], name, register_world(rows), pages=1, k=1, concurrency=1)
        return model.prompts(), asked

    prompts, asked = heard(88)
    assert (prompts, asked) == heard(89) and len(asked) == 9
    assert not any(make_title(88) in prompt for prompt in prompts) and not any("88" in items for items in asked)


def test_unusable_replies_are_counted_in_the_report_and_earn_nothing():
    summary, folder = run("suber", [FITTING], register_player(rate="ten out of ten")[1], users=3, pages=2)
    assert (get_mean(summary, FITTING, "reward"), get_mean(summary, FITTING, "unusable")) == (0, 2)
    assert "in 3 a reply of the simulated user" in (folder.path / "table.md").read_text()
    assert (folder.path / "logs" / FITTING / "interactions.jsonl").read_text() == ""


def test_a_server_is_a_recommender_whose_key_is_not_stored_and_whose_failures_are_tried_again(model_server, tmp_path):
    def recommend(body):
        return Response({"items": make_genre_recommender(0)(**body)})

    plan = {"users": 3, "pages": 1, "concurrency": 1, "out": tmp_path}
    model_server.play(Response("oops", 400), recommend)
    summary, _ = run("suber", [f"{model_server.url}?key=hush", FITTING], **plan)
    assert summary["results"][model_server.url]["failures"] == 1
    summary, _ = run("suber", [f"{model_server.url}?key=hush", FITTING], **plan)
    assert len(model_server.requests) == 4 and summary["results"][FITTING]["differences"]["reward"]["mean"] == 0
    assert not any(b"hush" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_recommender_that_keeps_failing_stops_the_run():
    with pytest.raises(ModelError, match=r"failed 10 cases in a row.*ZeroDivisionError"):
        run("suber", [register_black_box(lambda history, shown, k: 1 / 0)])


def test_unknown_and_repeated_items_are_dropped_and_a_graph_is_a_recommender():
    sloppy, graph = register_black_box(lambda history, shown, k: ["nonsense", history[0]]), register_black_box(popular)
    summary, _ = run("agent4rec", [sloppy, graph, "popular"], users=2, baseline="popular", pages=1)
    assert summary["results"][sloppy]["notes"] == {"shown_again": 2, "short_page": 2, "unknown_shown": 2}
    assert get_mean(summary, sloppy, "reward") == 0
    assert get_mean(summary, graph, "view_ratio") == get_mean(summary, "popular", "view_ratio")


def test_igd_is_tuned_on_the_split_to_take_part(cycle_data, tiny_model):
    context = Context(data=cycle_data, model="none", igd={"model": tiny_model, "steps": 1})
    plan = {"simulator": "suber", "recommenders": ["igd"], "users": 2, "pages": 2}
    assert get_mean(simulate.invoke(plan, context=context)["summary"], "igd", "length") == 2


def test_by_rule_the_planner_outlasts_the_greedy_policy_which_earns_most_a_step():
    summary, folder = run("billp", None, users=30, pages=12, options={"billp.episodes": 10, "billp.boredom": 0.15})
    assert list(summary["results"]) == ["greedy", "random", "billp"]
    assert get_mean(summary, "billp", "length") > get_mean(summary, "greedy", "length")
    assert get_mean(summary, "billp", "reward") > get_mean(summary, "greedy", "reward")
    assert get_mean(summary, "greedy", "step_reward") > get_mean(summary, "random", "step_reward")
    assert not set(folder.manifest.rehearsal) & {case.id for case in folder.cases()}


def test_the_planner_learns_lessons_advantages_and_values_and_reads_them_ten_episodes_later():
    """Each visit is two items and a reward of 10 or 1 for each. The critic always says 4 of 10, which is 2/3."""
    replies = {"value": {"sentence": "so", "level": 4}, "lesson": {"lesson": "Vary the genre."}}
    model, name = register_player(
        act=lambda prompt: {"title": "a horror story" if "This visit" in prompt else make_title(59)}, **replies
    )
    _, folder = run("suber", ["billp"], name, users=1, pages=2, concurrency=1, options={"billp.episodes": 11})
    learned = json.loads((folder.path / "billp.json").read_text())["episodes"]
    steps = {(step["good"], round(step["value"], 3)) for each in learned for step in each["episode"]["steps"]}
    assert steps == {(True, round(1 + 1 / 3, 3)), (False, round(0.1 + 1 / 3, 3))}
    for kind, mark in ("think", "Vary the genre."), ("act", "Did badly before"), ("value", "Like states proved"):
        informed = [mark in prompt for prompt in model.prompts(kind)]
        each = 3 if kind == "value" else 2
        assert not any(informed[: 10 * each]) and any(informed[10 * each :])
    first, second = next(folder.rows())["transcript"]
    assert first["items"] == ["59"] and int(*second["items"]) < EACH and second["asides"][-1][0] == "Grounded"


def test_an_unusable_plan_shows_nothing():
    summary, _ = run("billp", ["billp"], register_player(act="Alien")[1], users=2, options={"billp.episodes": 0})
    assert (get_mean(summary, "billp", "length"), summary["results"]["billp"]["notes"]["unusable_reply"]) == (0, 2)


@pytest.mark.parametrize("simulator", ["suber", "lusim"])
def test_logs_import_as_a_synthetic_data_set(simulator):
    _, folder = run(simulator, ["random"], users=4, pages=3)
    report = import_data(f"of-{simulator}", folder.path / "logs" / "random", embed=False)
    dataset = Resources(Context(data=f"of-{simulator}")).engine.dataset
    assert (report["items"], report["users"], report["interactions"]) == (3 * EACH, 4, 12)
    assert dataset.synthetic and "All of the data's 12" in dataset.notes[0]["message"]
    for row in folder.rows():
        rated = [pair for turn in row["transcript"] for pair in turn["ratings"].items()]
        history = dataset.interactions.history(row["case"])
        assert history.rows == [int(item) for item, _ in rated]
        assert [opinion > 0 for opinion in history.opinions] == [stars > 3 for _, stars in rated]


def test_the_command_prints_and_saves_one_summary(tmp_path):
    command = ["simulate", "--simulator", "lusim", "--recommender", "random,sasrec", "--recommender", FITTING]
    command += ["--users", "3", "--pages", "2", "--data", get_default_data(), "--out", str(tmp_path)]
    printed = json.loads(CliRunner().invoke(app, [*command, "--json"], catch_exceptions=False).stdout)
    assert printed == json.loads((tmp_path / "summary.json").read_text())
    assert [list(result["metrics"]["reward"]) for result in printed["results"].values()] == [
        ["mean", "low", "high"]
    ] * 3
    assert printed["protocol"]["user_model"] == "none"
    assert "the very SASRec that ranks for sasrec" in (tmp_path / "report.html").read_text()
    assert "Votes:" in (tmp_path / "transcripts.txt").read_text()
    assert "Reward without SASRec" in CliRunner().invoke(app, ["report", str(tmp_path)]).stdout


@pytest.mark.parametrize(
    ("simulator", "names", "more", "message"),
    [
        ("lusin", ["popular"], {}, "Did you mean 'lusim'"),
        ("suber", None, {}, "no recommender"),
        ("suber", ["populr"], {}, "Did you mean 'popular'"),
        ("suber", ["iagent"], {}, "needs a model"),
        ("suber", ["popular"], {"users": 0}, "--users is 0"),
        ("suber", ["popular"], {"baseline": "ease"}, "not among the recommenders"),
        ("suber", ["popular"], {"options": {"suber.retrieval": "oldest"}}, "can't take retrieval"),
        ("suber", ["popular"], {"options": {"recagent.community": 3}}, "Nothing in this run reads"),
        ("agent4rec", ["greedy"], {}, "one item a step"),
        ("billp", None, {"k": 2}, "Leave out -k"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, simulator, names, more, message):
    with pytest.raises(RecgraphError, match=message):
        run(simulator, names, out=tmp_path / "run", **more)
    assert not (tmp_path / "run").exists()


def test_a_folder_is_not_resumed_with_other_settings(tmp_path):
    run("suber", ["popular"], users=2, pages=1, out=tmp_path)
    with pytest.raises(RecgraphError, match="--pages was 1, and is now 2"):
        run("suber", ["popular"], users=2, pages=2, out=tmp_path)


@pytest.mark.parametrize("simulator", ["suber", "lusim"])
def test_an_environment_passes_gymnasiums_checker_and_rewards_as_the_simulation_does(simulator):
    from gymnasium.utils.env_checker import check_env

    context = Context(data=get_default_data(), model="none")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(environment(simulator, context))
    row = next(run(simulator, ["random"], users=1, pages=4)[1].rows())
    env = environment(simulator, context, steps=4)
    env.reset(options={"user": row["case"]})
    steps = [env.step(env.items.index(*turn["items"])) for turn in row["transcript"]]
    assert sum(step[1] for step in steps) == row["metrics"]["reward"]
    assert [step[2:4] for step in steps] == [(False, False)] * 3 + [(False, True)]
    assert steps[-1][0]["items"][-4:].tolist() == [int(*turn["items"]) for turn in row["transcript"]]


def test_an_episode_ends_at_one_step_in_forty():
    env = environment("suber", Context(data=get_default_data(), model="none"))
    env.reset(seed=0)
    ends = sum(env.step(step % 90)[2] and bool(env.reset()) for step in range(2000))
    assert 30 <= ends <= 70


def test_without_gymnasium_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(RecgraphError, match=r"recgraph\[gym\]"):
        environment("lusim")
