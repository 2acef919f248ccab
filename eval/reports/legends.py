"""The words that explain the tables' bold type and marks, which are the same in every format."""

from .findings import list_contested_metrics
from .format import Summary, format_count, list_tests, metric_label, reference_label
from .measures import describe_failure_rule


def describe_scores(summary: Summary, best: str, marks: str) -> str:
    """Return the main table's legend. `best` names how the format shows the best, and `marks` its marks."""
    sentences = ["Means, with 95% intervals."]
    sentences += describe_spread(summary)
    if any(result["failures"] for result in summary["results"].values()):
        sentences.append(describe_failure_rule(summary))
    else:
        sentences.append("No case failed.")
    if list_contested_metrics(summary):
        leader = "the leader of the clean arms" if summary["protocol"].get("arms") else "the leader"
        sentences.append(f"{best}: {leader} and those within chance of it, where some other is significantly behind.")
    if summary["protocol"].get("compared_with"):
        sentences.append(describe_marks(summary, marks))
    if len(summary["results"]) > 1:
        sentences.append("Tests are paired, at 5%, with Holm's correction within each metric.")
    return " ".join(sentences)


def describe_spread(summary: Summary) -> list[str]:
    """Return the sentence on the spread over seeds, if some method has several."""
    if all(len(result.get("seeds", ())) < 2 for result in summary["results"].values()):
        return []
    return ["± is the standard deviation over seeds. Intervals and tests allow for both cases and seeds."]


def describe_marks(summary: Summary, marks: str) -> str:
    """Return the legend of the marks of paired differences."""
    return f"{marks}: significantly different from {reference_label(summary)}."


def format_lead_caption(summary: Summary, metric: str) -> str:
    """Return the caption of the table of the leader's leads."""
    return f"The lead of {summary['comparisons'][metric]['leader']} on {metric_label(metric)}"


def describe_correction(summary: Summary, metric: str) -> str:
    """Return the legend of the table of the leader's leads."""
    test_count = len(list_tests(summary, metric))
    if test_count == 1:
        return "The test is paired and two-sided. There is only one, so it needs no correction."
    return (
        f"The leader was picked from these results, so p is corrected for all {format_count(test_count, 'pair')} "
        "that were tested. The intervals are not, so one may exclude 0 where the lead is within chance."
    )
