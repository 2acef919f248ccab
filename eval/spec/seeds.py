"""Running a method once with each of several seeds. Each time is a variant, and the reports give them one row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from .variants import Variant


def expand_seeds(
    variants: Iterable[Variant], seeds: Sequence[int], is_random: Callable[[Variant], bool]
) -> list[Variant]:
    """Return each random variant once for each seed, and each other as it is."""
    expanded = []
    for variant in variants:
        if is_random(variant):
            expanded += [_with_seed(variant, seed) for seed in seeds]
        else:
            expanded.append(variant)
    return expanded


def strip_seed(base_label: str, seed: int | None) -> str:
    """Return the base label that a variant had before it got this seed."""
    if seed is None:
        return base_label
    return base_label.removesuffix(f" seed={seed}")


def label_without_seed(variant: Variant) -> str:
    """Return the label that a variant shares with its other seeds, which names their row in the tables."""
    return replace(variant, base_label=strip_seed(variant.base_label, variant.seed)).label


def _with_seed(variant: Variant, seed: int) -> Variant:
    seeded = replace(variant, base_label=f"{variant.base_label} seed={seed}", seed=seed)
    if variant.igd is None:
        return seeded
    return replace(seeded, igd=variant.igd | {"seed": seed})
