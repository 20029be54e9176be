from collections.abc import Iterable, Iterator

from fairgaze.detection.measured import Measured


def with_progress_bar(parts: Iterable[tuple[str, Measured]], files: int) -> Iterator[tuple[str, Measured]]:
    """Pass the parts on, with a bar on standard error."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn(f"{{task.fields[done]:,}} of {files:,} files"))
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Measuring", total=files, done=0)
        done = 0
        for path, part in parts:
            completed = done + part.progress
            done = int(completed)
            bar.update(task, completed=completed, done=done)
            yield path, part
