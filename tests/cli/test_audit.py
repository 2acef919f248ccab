import json


def test_two_audits_and_their_comparison(run, tmp_path):
    options = "--target genres=Horror --agents 10 --rounds 3 --model none"
    status, out, err = run(f"audit --recommender dense {options} --out {tmp_path}/dense")
    assert (status, "The lift is" in out, "report.html" in err) == (0, True, True)
    status, out, _ = run(f"audit --recommender popular {options} --out {tmp_path}/popular --json")
    assert json.loads(out)["results"]["base"]["metrics"]["lift"] == {"mean": 0, "low": 0, "high": 0}
    status, out, _ = run(f"report {tmp_path}/dense {tmp_path}/popular --out {tmp_path}/both")
    assert (status, "probes (popular)" in out) == (0, True)
    assert "By round: probes" in (tmp_path / "both" / "report.html").read_text()
    status, _, err = run(f"report {tmp_path}/dense {tmp_path}/popular --out {tmp_path}/dense")
    assert (status, "would be overwritten" in err) == (2, True)
