"""The manual's links, the source that it names, and its lists of what the product has."""

import pkgutil
import re

import pytest
from typer.main import get_command

import recgraph.eval
import recgraph.extend
import recgraph.graphs
from recgraph.cli.app import app
from recgraph.core.settings import Settings
from tests.docs.pages import MANUAL, PAGES, REFERENCE, ROOT, read_blocks, read_page, read_prose

SOURCE_FOLDERS = {path.parent.name for path in ROOT.glob("*/py.typed")} | {
    ".ci",
    "benchmarks",
    "docs",
    "examples",
    "tests",
}


def anchors(page):
    titles = re.findall(r"^#+ (.*)$", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(page)):
        yield ((ROOT / page).parent / path).resolve() if path else ROOT / page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    broken = [(path, to) for path, to in links(page) if not path.exists() or (to and to not in anchors(path))]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert set(MANUAL) <= {path for path, _ in links("README.md")}


def code_words(page):
    """The words of a page's inline code and of its shell blocks."""
    spans = re.findall(r"`([^`]+)`", read_prose(page))
    scripts = [block for language, block in read_blocks(page) if language == "sh"]
    return {word for code in spans + scripts for word in re.split(r"[\s=]+", code)}


def is_source_path(word):
    folder, slash, _ = word.partition("/")
    return bool(slash) and (folder in SOURCE_FOLDERS or word.endswith(".py"))


@pytest.mark.parametrize("page", PAGES)
def test_every_source_path_exists(page):
    missing = [word for word in code_words(page) if is_source_path(word) and not (ROOT / word).exists()]
    assert not missing


@pytest.mark.parametrize("page", PAGES)
def test_every_dotted_name_can_be_imported(page):
    for word in code_words(page):
        if re.fullmatch(r"recgraph(\.\w+)+", word):
            pkgutil.resolve_name(word)


def leaves(command, words=()):
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from leaves(subcommand, (*words, name))
    if not hasattr(command, "commands"):
        yield words, command


def test_the_reference_lists_every_public_name_command_option_and_setting():
    names = [*recgraph.graphs.__all__, *recgraph.eval.__all__, *recgraph.extend.__all__]
    names += [f"RECGRAPH_{name.upper()}" for name, field in Settings.model_fields.items() if not field.validation_alias]
    reference = read_page(REFERENCE)
    missing = [name for name in names if not re.search(rf"\b{name}\b", reference)]
    usages = re.findall(r"^recgraph .*(?:\n +.*)*", reference, re.MULTILINE)
    for words, command in leaves(get_command(app)):
        command_usage = " ".join(usage for usage in usages if usage.split()[1] == words[0] and words[-1] in usage)
        spellings = [[*option.opts, *option.secondary_opts] for option in command.params]
        flags = [aliases for aliases in spellings if aliases[0].startswith("-")]
        documented = set(re.findall(r"-[-\w]+", command_usage))
        missing += [(*words, aliases[0]) for aliases in flags if not set(aliases) & documented]
    assert not missing
