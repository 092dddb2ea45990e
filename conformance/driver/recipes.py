"""Recipes: test files that the docs print whole, in the fenced block after a marker line."""

import re
from pathlib import Path

from . import PROJECT, Failure

MARKER = re.compile(r"^<!-- *recipe:", re.MULTILINE)
RECIPE = re.compile(
    r"^(?P<opening><!-- recipe: (?P<path>\S+) -->\n+```\w*\n)(?P<code>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)


def has_recipes(folder: Path) -> bool:
    return any(
        (PROJECT / recipe["path"]).is_relative_to(folder)
        for page in _pages()
        for recipe in RECIPE.finditer(_read_page(page))
    )


def check_docs() -> None:
    stale = [
        f"\n  {page}: {recipe['path']}"
        for page in _pages()
        for recipe in RECIPE.finditer(_read_page(page))
        if recipe["code"] != _source(page, recipe)
    ]
    if stale:
        raise Failure(f"recipes differ from their files; run with --write-docs{''.join(stale)}")


def write_docs() -> None:
    for page in _pages():
        _rewrite(page)


def _rewrite(page: Path) -> None:
    old = _read_page(page)
    new = RECIPE.sub(lambda recipe: f"{recipe['opening']}{_source(page, recipe)}```", old)
    if new != old:
        page.write_text(new, encoding="utf-8")


def _pages() -> list[Path]:
    return [*PROJECT.glob("README.md"), *sorted((PROJECT / "docs").rglob("*.md"))]


def _read_page(page: Path) -> str:
    text = page.read_text(encoding="utf-8")
    if len(MARKER.findall(text)) != len(RECIPE.findall(text)):
        wanted = "<!-- recipe: PATH --> and be followed by a fenced block"
        raise Failure(f"{page}: each recipe's marker must read {wanted}")
    return text


def _source(page: Path, recipe: re.Match[str]) -> str:
    try:
        return (PROJECT / recipe["path"]).read_text(encoding="utf-8-sig").rstrip("\n") + "\n"
    except OSError as error:
        raise Failure(f"{page}: cannot read {recipe['path']}: {error.strerror}") from error
