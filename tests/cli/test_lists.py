import json


def test_unmatched_rows_are_cut_short_on_the_screen_and_whole_in_json(run, tmp_path):
    (path := tmp_path / "seen.txt").write_text("Heat\n" + "".join(f"Nothing {number}\n" for number in range(14)))
    code, out, err = run(f"recommend --history '{path}' --method popular --json")
    assert code == 0 and "4 more rows were not matched" in err and "row 15" not in err
    assert [note["code"] for note in json.loads(out)["notes"]].count("unmatched_row") == 14


def test_options_are_the_defaults_of_a_batch(run, tmp_path):
    (requests := tmp_path / "users.csv").write_text("user\nann\nbob\n")
    (shop := tmp_path / "shop.csv").write_text("name,price\nTea,3\nJam,9\n")
    options = f"--candidates '{shop}' --filter price>5 --model none --out '{tmp_path / 'out.jsonl'}'"
    code, out, _ = run(f"recommend --requests '{requests}' {options}")
    assert code == 0 and out.startswith("2 of 2 requests are answered")
    answers = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [[item["title"] for item in answer["items"]] for answer in answers] == [["Jam"], ["Jam"]]
    assert "Add --requests" in run(f"recommend {options}")[2]
    assert "Add --out" in run(f"recommend --requests '{requests}'")[2]
