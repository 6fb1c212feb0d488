"""Shows on stderr how far a large import has come."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from worldhost.command import printable
from worldhost_authoring.importing.source import Source

# Smaller imports are over before a progress bar could be read.
_PROGRESS_FROM_BYTES = 1 << 20


@contextmanager
def progress_of(sources: Sequence[Source]) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    sizes = [source.path.stat().st_size for source in sources]
    if sum(sizes) < _PROGRESS_FROM_BYTES:
        yield
        return
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        for source, size in zip(sources, sizes, strict=True):
            name = printable(source.name, 60)
            task = progress.add_task(name, total=size)

            def moved(position: int, task: Any = task, name: str = name, size: int = size) -> None:
                # A log cannot redraw a bar, so it gets a line for each tenth.
                tenths = position * 10 // size
                if progress.disable and tenths > progress.tasks[task].completed * 10 // size:
                    print(f"{name}: {tenths * 10}%", file=sys.stderr)
                progress.update(task, completed=position)

            source.on_progress = moved
        yield
