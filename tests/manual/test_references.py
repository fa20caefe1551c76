"""What the manual names exists."""

import re
import tomllib
from typing import get_args

import pytest
import typer.main
from pydantic import BaseModel

from benchmarks.__main__ import NAMES as BENCHMARKS
from service.cli import app
from service.settings import LabSettings
from tests.manual.pages import FENCE, PAGES, ROOT, blocks, each, pages_with


def anchors(page):
    titles = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", **each(PAGES))
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCE.sub("", page.read_text("utf-8"))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", **each(PAGES))
def test_commands_and_their_options_exist(page):
    fenced = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    inline = re.findall(r"`beadloop ([^`]*)`", page.read_text("utf-8"))
    for line in inline + re.findall(r"^(?:\$ )?beadloop ([^\n#|;&]*)", fenced, re.MULTILINE):
        command, words = typer.main.get_command(app), line.split()
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {"--help"} | {
            name for option in command.params for name in option.opts + option.secondary_opts
        }
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known, line


@pytest.mark.parametrize("page", **each(PAGES))
def test_benchmarks_exist(page):
    assert set(re.findall(r"NAME=([a-z][\w-]*)", page.read_text("utf-8"))) <= set(BENCHMARKS)


def test_every_benchmark_has_its_command_in_the_manual():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert set(re.findall(r"NAME=([a-z][\w-]*)", text)) == set(BENCHMARKS)


def test_routes_exist(make_lab, api):
    def pattern(path):
        return re.sub(r"\{.*?\}", "{}", path)

    paths = api(make_lab()).get("/openapi.json").json()["paths"]
    known = {(method.upper(), pattern(path)) for path, methods in paths.items() for method in methods}
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = re.findall(r"`(GET|POST|DELETE) (/api/[^`?\s]*)", text)
    assert {(method, pattern(path)) for method, path in named} <= known


def merged(base, extra):
    return base | {
        key: merged(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in extra.items()
    }


@pytest.mark.parametrize("page", **pages_with("toml"))
def test_settings_are_valid(page):
    """A block may show only the lines that it adds to the first example of settings.md."""
    example = tomllib.loads(blocks(ROOT / "docs/settings.md", "toml")[0])
    for text in blocks(page, "toml"):
        LabSettings.model_validate(merged(example, tomllib.loads(text)))


def test_every_setting_is_described():
    def names(kind):
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            for name, field in kind.model_fields.items():
                yield name
                yield from names(field.annotation)
        for inner in get_args(kind):
            yield from names(inner)

    described = set(re.findall(r"[`.](\w+)[`\]]", (ROOT / "docs/settings.md").read_text("utf-8")))
    assert set(names(LabSettings)) <= described
