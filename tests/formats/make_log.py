"""Makes a sample of shield's request log, from made-up requests to the examples' shop.

    python -m tests.formats.make_log tests/formats/shield-log-2.db

Do that when the log's format changes, under its new number, and leave the old samples as they are.
"""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from recgraph.cli.app import app
from recgraph.eval.train_shield.train import train_shield_weights
from recgraph.graphs import Context
from tests.evaluations import write_cases
from tests.formats.make import SHOP

REQUEST = "a present for my uncle"
CHOSEN = "0401"


def main(out):
    with TemporaryDirectory() as folder:
        os.environ["RECGRAPH_HOME"] = folder
        app(["data", "import", "--items", str(SHOP / "products.csv"), "--name", "shop"], standalone_mode=False)
        cases = [{"request": REQUEST, "target": CHOSEN, "user": f"u{n}", "conversation": n} for n in range(20)]
        write_cases(path := Path(folder, "log.jsonl"), cases)
        report = train_shield_weights(path, Context(data="shop", model="none"))
        shutil.copyfile(report["log"]["path"], out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
