"""Metrics of dialogue and search episodes."""

from collections.abc import Collection, Sequence

from ..spec.episode import TranscriptTurn, is_success


def episode_metrics(
    transcript: Sequence[TranscriptTurn], targets: Collection[str], k: int, turns: int, failed: bool
) -> dict[str, float]:
    """Return an episode's success, its turns, whether the user leaked a target, and the recall by each turn.

    Args:
        transcript: The turns that were played.
        targets: The items that the user had in mind.
        k: The number of items a turn.
        turns: The most turns. A miss counts as one more, as in InteRecAgent.
        failed: Whether the method raised an error, which is a miss.
    """
    scored_turns = () if failed else transcript
    success = bool(scored_turns) and is_success(scored_turns[-1], targets)
    metrics = {
        "success": float(success),
        "turns": float(len(scored_turns) if success else turns + 1),
        "leaks": float(any("leaked" in turn for turn in transcript)),
    }
    for number in range(1, turns + 1):
        shown = {item for turn in scored_turns[:number] for item in turn["items"]}
        metrics[f"recall@{k}/turn{number}"] = len(shown.intersection(targets)) / len(targets)
    return metrics


def search_metrics(
    transcript: Sequence[TranscriptTurn], targets: Collection[str], turns: int, failed: bool
) -> dict[str, float]:
    """Return the effort of a user who searches and clicks, and the target's reciprocal rank in the best list."""
    if failed:
        return {"mrr": 0.0}
    ranks = []
    for turn in transcript:
        ranks += [rank for rank, item in enumerate(turn["items"], 1) if item in targets]
    return {
        "mrr": 1 / min(ranks) if ranks else 0.0,
        "queries": float(len(transcript)),
        "clicks": float(sum(len(turn["clicks"]) for turn in transcript)),
        **give_up_metrics(transcript, targets, turns),
    }


def give_up_metrics(transcript: Sequence[TranscriptTurn], targets: Collection[str], turns: int) -> dict[str, float]:
    """Return whether the user left before the last turn, without a target."""
    return {"give_ups": float(len(transcript) < turns and not is_success(transcript[-1], targets))}
