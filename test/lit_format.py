"""Which files lit takes for tests. It pickles this class, which therefore cannot live in lit.cfg.py."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lit.formats import ShTest  # type: ignore[import-not-found]


class FilesWithRunLines(ShTest):  # type: ignore[misc]
    """Passes over helper modules and scripts, which have no RUN line."""

    def getTestsInDirectory(self, *args: Any) -> Iterator[Any]:
        for test in super().getTestsInDirectory(*args):
            if re.search(rb"^\W*RUN:", Path(test.getSourcePath()).read_bytes(), re.MULTILINE):
                yield test
