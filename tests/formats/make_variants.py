"""Makes a sample of a data set with variants, a hidden item and a kept option, from a made-up export.

    python -m tests.formats.make_variants tests/formats/dataset-3

Do that when a data set's format changes, under its new number, and leave the old samples as they are.
"""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from recgraph.graphs import import_data

EXPORT = """\
Handle,Title,Published,Option1 Name,Option1 Value,Variant Price,Margin
tee,Harbour Tee,TRUE,Size,Small,18,4
tee,,,,Large,32,9
fleece,Fell Fleece,TRUE,Size,Large,25,6
shell,Rain Shell,FALSE,Size,Large,20,5
"""


def make(target):
    with TemporaryDirectory() as home:
        os.environ["RECGRAPH_HOME"] = home
        os.chdir(home)
        Path("products.csv").write_text(EXPORT)
        import_data("variants", "products.csv", types={"Margin": "skip"}, embed=False)
        shutil.copytree("data/variants", target, ignore=shutil.ignore_patterns("*.lock"))


if __name__ == "__main__":
    make(Path(sys.argv[1]).absolute())
