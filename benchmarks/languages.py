"""How often an English request is taken for another language, and how long detection takes.

    python benchmarks/languages.py DATA

DATA is the folder of the tests' real data. Every request that is read is in English.
"""

import argparse
import json
import time
from pathlib import Path

from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.multilingual.detect import detect_language

CASES = Path(__file__).resolve().parent / "cases"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    folder = parser.parse_args().data
    catalog_by_file = {
        folder / "shop" / "requests.jsonl": "shop",
        folder / "recipes" / "requests.jsonl": "recipes",
        folder / "redial" / "requests.jsonl": "ml-latest-small",
        folder / "redial" / "log.jsonl": "ml-latest-small",
        CASES / "films.jsonl": "films",
        CASES / "ml-1m.jsonl": "ml-1m",
    }
    for path, catalog in catalog_by_file.items():
        engine = Resources(Context(data=str(folder / catalog))).engine
        requests = [json.loads(line).get("request", "") for line in path.read_text("utf-8").splitlines()]
        false_alarms = [request for request in requests if detect_language(request, engine)]
        start = time.process_time()
        for request in requests:
            detect_language(request, engine)
        milliseconds = 1000 * (time.process_time() - start) / len(requests)
        name = f"{path.parent.name}/{path.name}"
        print(f"{name}: {len(false_alarms)} false alarms in {len(requests):,} requests; {milliseconds:.2f} ms each")
        for request in false_alarms:
            print(f"    {request}")


if __name__ == "__main__":
    main()
