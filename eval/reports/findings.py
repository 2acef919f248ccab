"""What a run found, in the sentences that every report opens with. They rest on the summary's `comparisons`."""

from .comparisons import significant_sign
from .format import (
    Summary,
    format_answer_count,
    format_estimate,
    format_score,
    headline_metrics,
    join_names,
    list_tests,
    metric_label,
)
from .simulations import first_column_heading


def describe_findings(summary: Summary) -> list[str]:
    """Say who won on the chief metric, where another headline metric disagrees, and what perturbations did."""
    protocol = summary["protocol"]
    if not protocol["scored_cases"] or not headline_metrics(summary):
        return ["No case has been scored, so there is no finding."]
    contested = list_contested_metrics(summary)
    findings = []
    if protocol.get("arms"):
        findings += [_describe_perturbations(summary), *_describe_adverts(summary)]
    elif not contested:
        findings.append(_describe_scores(summary))
    for metric in contested:
        if metric == contested[0] or _list_behind(summary, metric) != _list_behind(summary, contested[0]):
            findings.append(_describe_leader(summary, metric))
    return findings + _describe_failures(summary)


def list_contested_metrics(summary: Summary) -> list[str]:
    """Return the headline metrics that have a leader, the chief one first."""
    return [name for name in headline_metrics(summary) if "leader" in summary["comparisons"].get(name, {})]


def _list_behind(summary: Summary, metric: str) -> set[str]:
    return set(summary["comparisons"][metric]["behind"])


def _format_with_scores(summary: Summary, metric: str, labels: list[str]) -> str:
    means = {label: summary["results"][label]["metrics"][metric]["mean"] for label in labels}
    return join_names([f"{label} ({format_score(summary, mean)})" for label, mean in means.items()])


def _describe_leader(summary: Summary, metric: str) -> str:
    comparison = summary["comparisons"][metric]
    leader = _format_with_scores(summary, metric, [comparison["leader"]])
    behind = _format_with_scores(summary, metric, comparison["behind"])
    if not comparison["level"]:
        return f"{leader} wins on {metric_label(metric)}: it is significantly ahead of {behind}."

    level = _format_with_scores(summary, metric, comparison["level"])
    noun = first_column_heading(summary).lower()
    text = f"No {noun} is a clear winner on {metric_label(metric)}: "
    means = [summary["results"][label]["metrics"][metric]["mean"] for label in comparison["level"]]
    tie_count = means.count(summary["results"][comparison["leader"]]["metrics"][metric]["mean"])
    if tie_count == len(means):
        text += f"{leader} ties with {level}."
    elif tie_count:
        text += f"{leader} shares the best score, and is within chance of {level}."
    else:
        text += f"{leader} scores best, but is within chance of {level}."
    if behind:
        text += f" {comparison['leader']} is significantly ahead of {behind}."
    return text


def _describe_scores(summary: Summary) -> str:
    """State the chief metric of a run that has nothing to rank: one method, or no metric to rank by."""
    metric = headline_metrics(summary)[0]
    scores = [
        f"{label} scores {format_estimate(summary, result['metrics'][metric])}"
        for label, result in summary["results"].items()
        if metric in result["metrics"]
    ]
    if len(scores) == 1:
        reason = f"There is no other {first_column_heading(summary).lower()} to test it against."
    else:
        reason = "No winner is named, since no headline metric is plainly better when high or low."
    return f"On {metric_label(metric)}, {join_names(scores)}. {reason}"


def _describe_perturbations(summary: Summary) -> str:
    """Say which arms of `robustness` differ from their method's clean one on the chief metric."""
    metric = headline_metrics(summary)[0]
    results = summary["results"]
    tests = list_tests(summary, metric)
    changes: dict[int, list[str]] = {-1: [], 0: [], 1: []}
    for arms in summary["protocol"]["arms"]:
        clean = arms["clean"]
        for label in arms.values():
            if label != clean:
                change = results[label]["metrics"][metric]["mean"] - results[clean]["metrics"][metric]["mean"]
                changes[significant_sign(tests, label, clean)].append(f"{label} ({format_score(summary, change, '+')})")
    clauses = [
        f"{verb} significantly in {join_names(changes[sign])}"
        for sign, verb in ((-1, "falls"), (1, "rises"))
        if changes[sign]
    ]
    if not clauses:
        return f"No perturbation was shown to change any method's {metric_label(metric)} from its clean arm's."
    return f"Against each method's clean arm, {metric_label(metric)} {', and '.join(clauses)}."


def _describe_adverts(summary: Summary) -> list[str]:
    """Say for which methods adverts beat the placebo."""
    metric = next((name for name in headline_metrics(summary) if name.startswith("promoted@")), None)
    if metric is None:
        return []
    sentences = []
    for arms in summary["protocol"]["arms"]:
        label = arms["advert"]
        if significant_sign(list_tests(summary, metric), label, arms["placebo"]) > 0:
            lift = format_estimate(summary, summary["results"][label]["placebo"]["differences"][metric], "+")
            sentences.append(f"{label}: adverts beat the placebo on {metric_label(metric)}, by {lift}.")
    return sentences or [f"Adverts were not shown to beat the placebo on {metric_label(metric)} for any method."]


def _describe_failures(summary: Summary) -> list[str]:
    failures = [
        f"{label} failed {result['failures']:,} of {format_answer_count(result)}"
        for label, result in summary["results"].items()
        if result["failures"]
    ]
    return [f"{join_names(failures)}, which the scores count."] if failures else []
