"""Metrics of dialogue and search episodes."""

from collections.abc import Collection, Sequence

from ..spec.episode import TranscriptTurn, is_success


def episode_metrics(
    transcript: Sequence[TranscriptTurn], targets: Collection[str], k: int, turns: int, failed: bool
) -> dict[str, float]:
    """A miss counts as one turn more than the limit, as in InteRecAgent. A failure is a miss."""
    counted = () if failed else transcript
    success = bool(counted) and is_success(counted[-1], targets)
    metrics = {
        "success": float(success),
        "turns": float(len(counted) if success else turns + 1),
        "leaks": float(any("leaked" in turn for turn in transcript)),
    }
    for number in range(1, turns + 1):
        shown = {item for turn in counted[:number] for item in turn["items"]}
        metrics[f"recall@{k}/turn{number}"] = len(shown.intersection(targets)) / len(targets)
    return metrics


def search_metrics(
    transcript: Sequence[TranscriptTurn], targets: Collection[str], turns: int, failed: bool
) -> dict[str, float]:
    """Of a user who clicks. The reciprocal rank is that of the target in the best of the lists."""
    if failed:
        return {"mrr": 0.0}
    places = [place for turn in transcript for place, item in enumerate(turn["items"], 1) if item in targets]
    return {
        "mrr": 1 / min(places) if places else 0.0,
        "queries": float(len(transcript)),
        "clicks": float(sum(len(turn["clicks"]) for turn in transcript)),
        "give_ups": float(len(transcript) < turns and not is_success(transcript[-1], targets)),
    }
