"""Every link in the Markdown files leads to a file and a heading that exist, and the README lists every page."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["docs", "examples", "test"]


def prose(page: Path) -> str:
    """The page with its fenced blocks emptied, and its line numbers kept."""
    return re.sub(r"^```(?s:.*?)^```$", lambda block: "\n" * block[0].count("\n"), page.read_text(), flags=re.M)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> Iterator[tuple[int, Path, str]]:
    """The line, the file and the anchor of each link within the project."""
    for number, line in enumerate(prose(page).splitlines(), 1):
        for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", line)):
            if "://" not in target:
                path, _, anchor = target.partition("#")
                yield number, Path(os.path.normpath(page.parent / path)) if path else page, anchor


def main() -> None:
    assert "reading---report" in anchors(ROOT / "docs/speed.md"), "the check itself is broken"
    faults = []
    for page in [*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))]:
        for number, file, anchor in links(page):
            if not file.exists():
                faults.append(f"{page}:{number}: there is no {file}")
            elif anchor and anchor not in anchors(file):
                faults.append(f"{page}:{number}: {file.name} has no heading #{anchor}")
    listed = {file for _, file, _ in links(ROOT / "README.md")}
    faults += [f"README.md does not link to {page}" for page in sorted(ROOT.glob("docs/*.md")) if page not in listed]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
