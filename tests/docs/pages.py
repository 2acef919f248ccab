"""The manual's pages, and the code in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [page.relative_to(ROOT).as_posix() for page in [*ROOT.glob("*.md"), *ROOT.glob("examples/*.md"), *MANUAL]]
REFERENCE = "docs/reference/api.md"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read_page(page):
    return (ROOT / page).read_text(encoding="utf-8")


def read_blocks(page):
    """Each block's language and text."""
    return FENCED.findall(read_page(page))


def read_prose(page):
    return FENCED.sub("", read_page(page))


def split_commands(block):
    """Each command's words."""
    lines = block.replace("\\\n", " ").splitlines()
    return list(filter(None, (shlex.split(line, comments=True) for line in lines)))
