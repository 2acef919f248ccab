"""The plot of tuning's loss curves, for zero-gain tokens and for the others."""

from pathlib import Path

from matplotlib.figure import Figure

from .train_record import TuningRecord

_TOKEN_GROUPS = {
    "zero_gain": ("zero-gain tokens", "tab:blue"),
    "other": ("other tokens", "tab:orange"),
}
"""The label and the colour for each of these fields of `Losses`."""
_LINE_STYLES = {"validation": "o-", "training": ".:"}


def plot_losses(record: TuningRecord, path: Path) -> None:
    """Write an SVG of the training and validation losses at each check."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for group, (label, color) in _TOKEN_GROUPS.items():
        for split, style in _LINE_STYLES.items():
            steps = []
            losses = []
            for check in record.checks:
                # The check before the first step has None for its training losses.
                loss = getattr(getattr(check, split), group, None)
                if loss is not None:
                    steps.append(check.step)
                    losses.append(loss)
            axes.plot(steps, losses, style, color=color, label=f"{label}, {split}")
    title = f"{record.settings.loss} loss, beta {record.settings.beta:g}"
    axes.set(xlabel="step", ylabel="cross-entropy (nats a token)", ylim=(0, None), title=title)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, format="svg")
