"""The loss of zero-gain and of other tokens, step by step."""

from pathlib import Path

from matplotlib.figure import Figure

from .train_record import TuningRecord

_KINDS = {"zero_gain": ("zero-gain tokens", "tab:blue"), "other": ("other tokens", "tab:orange")}


def plot_losses(record: TuningRecord, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for kind, (label, colour) in _KINDS.items():
        for part, style in (("validation", "o-"), ("training", ".:")):
            losses = {check.step: getattr(getattr(check, part), kind, None) for check in record.checks}
            known = {step: loss for step, loss in losses.items() if loss is not None}
            axes.plot(list(known), list(known.values()), style, color=colour, label=f"{label}, {part}")
    title = f"{record.settings.loss} loss, beta {record.settings.beta:g}"
    axes.set(xlabel="step", ylabel="cross-entropy (nats a token)", ylim=(0, None), title=title)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, format="svg")
