"""The mechanism that makes each simulator that method."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from recgraph.eval.episodes.episode import RecommenderTurn
from recgraph.eval.simulation.community import Community
from recgraph.eval.simulation.user_backends import LocalUserBackend
from recgraph.eval.simulation.users.agent4rec import LEAVE, STAY
from recgraph.eval.simulation.users.recagent import SEARCH
from recgraph.eval.simulation.users.recagent_memory import MemoryRecord, RecAgentMemory
from tests.conftest import SMALL_MODEL
from tests.eval.simulation.worlds import (
    EACH,
    get_default_world,
    list_unseen,
    make_title,
    make_user,
    make_world,
    register_player,
    register_world,
)


def shown(user, rows):
    user.click(offer := RecommenderTurn(list(map(str, rows))))
    return offer


def test_traits_are_tiers_of_the_training_rows():
    """u9 has the most rows and every genre, and alone rates against the crowd. Each one's last row is held out."""
    rows = [(f"u{user}", item, 5) for user in range(9) for item in range(3)]
    rows += [("u9", item, 1) for item in (0, 1, 30, 31, 60, 61, 62)]
    population = make_world(register_world(rows)).population
    assert population.build_persona("u9").traits == {"activity": 2, "conformity": 2, "diversity": 2}
    assert population.build_persona("u0").traits == {"activity": 0, "conformity": 0, "diversity": 0}
    assert (population.build_persona("u0").rows, population.build_persona("u9").stars) == ([0, 1], [1] * 6)


def test_agent4rec_is_told_its_traits_facts_and_feelings_and_reflects_on_them():
    model, name = register_player(
        reflect={"sentence": "A fine evening.", "level": 9}, interview={"sentence": "Good.", "level": 8}
    )
    user = make_user("agent4rec", model=name)
    first = list_unseen(user, 0, 1) + list_unseen(user, 1, 1)
    for page in (first, list_unseen(user, 2, 2)):
        assert not model.prompts("reflect")
        shown(user, page)
    shown(user, list_unseen(user, 0, 2))
    third = model.prompts("judge_page")[2]
    assert "soon leaves" in third and "Taste: Horror" in third
    assert (
        f"I took {make_title(first[0])}, rated 5 of 5" in third and "felt True" in third and "A fine evening." in third
    )
    assert user.finish_episode() == {"pages": 3, "view_ratio": 0.5, "satisfaction": 8}
    assert (user.rewards, len(model.prompts("summarize_taste"))) == ([1, 0, 0, 0, 1, 1], 1)


def test_agent4rec_recalls_the_five_memories_nearest_to_the_page():
    model, name = register_player(reflect="nonsense")
    user = make_user("agent4rec", model=name)
    for genre in (1, 2, 2, 2):
        shown(user, list_unseen(user, genre, 2))
    user.judge_items(list_unseen(user, 1, 2))
    memories = model.prompts("judge_page")[-1].partition("Memories:")[2].partition("They ")[0]
    assert memories.count("\n- ") == 5 and "Page 1 showed" in memories


def test_agent4rec_leaves_when_it_decides_to_and_is_told_that_it_tires():
    model, name = register_player(
        stay_or_leave=lambda prompt: {"reason": "so", "choice": LEAVE if "very tired" in prompt else STAY}
    )
    user = make_user("agent4rec", model=name)
    assert [user.say(shown(user, list_unseen(user, 0, 2))) for _ in range(4)] == ["", "", "", None]
    assert "a little tired" in model.prompts("stay_or_leave")[1]


def test_by_rule_poor_pages_drive_off_an_idle_user_before_an_active_one():
    def pages(activity, genre):
        user = make_user("agent4rec")
        user.persona = replace(user.persona, traits=user.persona.traits | {"activity": activity})
        return next((page for page in range(1, 6) if user.say(shown(user, list_unseen(user, genre, 2))) is None), 6)

    assert pages(0, 2) < pages(2, 2) < pages(2, 0)


def memory(text, importance, vector=(1.0, 0.0), hour=0.0):
    return MemoryRecord(text, 0, np.array(vector), importance, hour)


@pytest.fixture
def memories():
    return RecAgentMemory(make_user("recagent").backend, np.random.default_rng(0))


def test_sensory_memory_drops_what_matters_little_and_short_term_memory_its_least_important(memories):
    memories.observe(memory("slight", 0.62))
    assert not memories.short_term
    for number, vector in enumerate(np.eye(11)):
        memories.observe(memory(str(number), 0.7 if number == 4 else 0.9, vector))
    assert [record.text for record in memories.short_term] == ["0", "1", "2", "3", "5", "6", "7", "8", "9", "10"]


def test_what_recurs_becomes_a_long_term_memory_and_enough_of_those_a_reflection(memories):
    for text in ("first", "second"):
        memories.observe(memory(text, 0.8))
    memories.observe(memory("unlike", 0.8, (0.0, 1.0)))
    assert not memories.long_term
    memories.observe(memory("third", 0.8))
    assert [record.text for record in memories.long_term] == ["first I keep coming back to things like this."]
    memories.observe(memory("fourth", 0.8))
    assert [record.text.split()[0] for record in memories.long_term] == ["first", "second", "These"]


def test_long_term_memory_recalls_the_recent_and_forgets_the_old_and_slight(memories):
    memories.long_term = [memory(f"hour {hour}", 0.7, hour=hour) for hour in (90, 10, 80, 70)]
    assert {record.text for record in memories.recall(np.array([1.0, 0.0]), 100)} == {"hour 70", "hour 80", "hour 90"}
    memories.long_term = [memory("old", 0), memory("dear", 1), memory("new", 0, hour=5000)]
    memories.forget(5000)
    assert [record.text for record in memories.long_term] == ["dear", "new"]


def test_friends_share_a_taste_and_a_post_reaches_them_all_but_a_chat_one():
    def reached(act):
        users = [
            make_user("recagent", f"u{number}", register_player(tell_friends={"message": "See it."})[1])
            for number in range(9)
        ]
        Community(users, get_default_world(), 5)
        assert act(users[0])
        return {user.persona.id for user in users if any("See it." in m.text for m in user.memories.short_term)}

    assert reached(lambda user: user.post_to_friends()) == {"u3", "u6"}
    assert reached(lambda user: user.chat_with_friend()) in ({"u0", "u3"}, {"u0", "u6"})


def test_recagent_searches_for_what_it_has_heard_of_and_the_recommender_gets_no_credit():
    user = make_user("recagent")
    (row,) = list_unseen(user, 0, 1)
    user.receive_message("It is good.", row)
    assert user.say(shown(user, list_unseen(user, 2, 2))) == make_title(row)
    assert user.click(RecommenderTurn([str(row)])) == [str(row)] and user.rewards == [0, 0]


def test_a_search_goes_to_the_catalogue_and_entropy_is_that_of_the_first_page():
    _, name = register_player(browse={"reason": "so", "choice": SEARCH}, query={"query": "western"})
    user = make_user("recagent", "u6", name)
    user.persona = replace(user.persona, traits={"activity": 2})
    pages = iter([[2, 0, 0], [1, 1, 0]])
    community = Community([user], get_default_world(), 2)

    def page(user):
        return [str(row) for genre, count in enumerate(next(pages)) for row in list_unseen(user, genre, count)]

    turns = list(community.run_rounds(page, 2))
    assert turns[1]["said"] == "western" and {int(item) // EACH for item in turns[1]["items"]} == {2}
    measures = community.compute_metrics()
    assert (measures["entropy@round1"], measures["entropy@round2"]) == pytest.approx((0, np.log(2) / np.log(3)))


@pytest.mark.parametrize("retrieval", ["latest", "features", "embedding"])
def test_suber_rates_from_three_retrieved_items(retrieval):
    model, name = register_player()
    user = make_user("suber", model=name, world=make_world(suber_retrieval=retrieval))
    past = list(user.history_rows)
    user.react_to_page(list_unseen(user, 1, 1))
    earlier = model.prompts("rate")[0].partition("Earlier ratings:")[2].partition("Items:")[0]
    read = [row for row in past if f"{make_title(row)}." in earlier]
    assert len(read) == 3 and (read == past[-3:] if retrieval == "latest" else past[0] in read)
    assert user.rewards == [1]


def test_suber_discounts_a_repeat_by_how_lately_and_often_it_was_had():
    user = make_user("suber", model=register_player()[1])
    first, second = list_unseen(user, 0, 2)
    user.react_to_page([first, second, first, first])
    assert user.rewards == [10, 10, 3, 1]  # 10 * 0.1 ** (1 / 2), and 10 * 0.1 ** (2 / 1) raised to 1


def test_subers_noise_is_seeded():
    def rewards(noise):
        user = make_user("suber", world=make_world(suber_noise=noise))
        user.react_to_page(list_unseen(user, 0, 6))
        return user.rewards

    assert rewards(2) == rewards(2) != rewards(0)


@pytest.mark.parametrize(
    ("genre", "likely", "reward", "votes"),
    [(0, False, 1, [1, 1, 0]), (0, True, 1, [1, 1, 1]), (1, True, 0, [0, 0, 1]), (1, False, 0, [0, 0, 0])],
)
def test_lusim_likes_what_wins_two_votes(monkeypatch, genre, likely, reward, votes):
    user = make_user("lusim")
    ranker = SimpleNamespace(scores=lambda _: np.full(3 * EACH, np.log(1 / (3 * EACH)) + (0.1 if likely else -0.1)))
    monkeypatch.setattr(user.world.engine.rankers, "require_sequence_model", lambda _: ranker)
    user.react_to_page(list_unseen(user, genre, 1))
    assert user.rewards == [reward] and list(user.finish_episode().values()) == [*votes, votes[0]]


def test_lusims_keywords_are_the_models_and_sasrec_settles_a_split_vote(monkeypatch):
    """All items share their keywords for and none against, but their meaning speaks against each."""
    world, (model, name) = (
        make_world(limits_history=2),
        register_player(keywords={"likes": ["gripping"], "dislikes": ["the"]}),
    )
    vectors = {"gripping": np.array([0.1, 0.0]), "the": np.array([0.0, 1.0])}
    monkeypatch.setattr(world.engine.encoder, "encode_one", vectors.get)
    user = make_user("lusim", model=name, world=world)
    user.backend.limits = user.backend.limits.model_copy(update={"history": 2})
    rows = list_unseen(user, 2, 2)
    scores = np.where(np.arange(3 * EACH) == rows[0], 0.0, -99.0)
    monkeypatch.setattr(
        world.engine.rankers, "require_sequence_model", lambda _: SimpleNamespace(scores=lambda _: scores)
    )
    assert [verdict.takes for verdict in user.judge_items(rows)] == [True, False]
    user.judge_items(rows)
    assert len(model.prompts()) == len(set(model.prompts())) == 6


def test_billps_user_quits_at_a_poor_item_or_one_like_any_of_the_last_four(monkeypatch):
    def quits(rows):
        user = make_user("billp", world=world)
        user.expected_stars = np.where(np.arange(3 * EACH) == 9, 1.9, 4)
        return [user.say(shown(user, [row])) is None for row in rows]

    world = make_world(billp_boredom=0.01)
    vectors = np.eye(3 * EACH, dtype=np.float32)
    vectors[1] = vectors[0]
    monkeypatch.setattr(world.engine.dense_index, "vectors", vectors)
    assert quits([0, 2, 3, 4, 1]) == [False, False, False, False, True]
    assert quits([0, 2, 3, 4, 5, 1, 9]) == [False] * 6 + [True]


@pytest.mark.parametrize(
    "reply",
    [
        "I would watch them all",
        {"verdicts": []},
        {"verdicts": [{"item": 1, "feeling": "", "takes": True, "rating": 11}]},
        {"verdicts": [{"item": 7, "feeling": "", "takes": True, "rating": 5}]},
        {"verdicts": [{"item": 1, "feeling": "", "takes": True, "rating": 5}] * 2},
    ],
)
@pytest.mark.parametrize("simulator", ["agent4rec", "recagent", "suber"])
def test_an_unusable_reply_is_counted_and_is_no_click(simulator, reply):
    user = make_user(simulator, model=register_player(judge_page=reply, rate=reply)[1])
    assert user.click(RecommenderTurn([str(*list_unseen(user, 0, 1))])) == []
    assert (user.rewards, user.backend.unusable_replies, user.history_rows) == ([0], 1, user.persona.rows)


def test_a_local_model_takes_what_beats_four_strangers_of_five_and_rates_on_the_users_own_scale(monkeypatch):
    world = get_default_world()
    persona = replace(world.population.build_persona("u0"), stars=[1, 2, 3, 3, 4, 5, 5])
    backend = LocalUserBackend(
        world, np.random.default_rng(0), make_user("suber", model=register_player()[1]).backend.run
    )
    monkeypatch.setattr(backend, "_score_options", lambda *_: np.array([9, 3.5, 2.5, -1, 0, 1, 2, 3, 4]))
    verdicts = backend.judge_items("", {}, persona, [1, 2, 3, 4], [])
    assert [(verdict.takes, verdict.stars) for verdict in verdicts] == [(True, 5), (True, 4), (False, 4), (False, 2)]


def test_the_real_small_model_tells_a_users_genre_by_likelihood():
    user = make_user("suber", model=SMALL_MODEL)
    favorite, other = user.judge_items(list_unseen(user, 0, 1) + list_unseen(user, 2, 1))
    assert favorite.stars > other.stars and not other.takes
    assert (user.backend.model.usage["calls"], user.backend.model.usage["output_tokens"]) == (1, 0)
