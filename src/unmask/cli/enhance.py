"""`unmask enhance`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from unmask.batch.options import COMMAND_JOBS, MAX_AUTOMATIC_JOBS, MODEL, Options
from unmask.cli.common import Linking, Overwrite, progress_bar, warn_of_clipping
from unmask.core.defaults import Link

if TYPE_CHECKING:
    from unmask.batch.result import FileResult

COUNTED = ("cleaned", "skipped", "failed", "passed_over", "planned")


def enhance(
    inputs: Annotated[
        list[Path],
        Argument(metavar="IN...", readable=False, help="Audio or video files, or folders of them."),
    ],
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A folder; or, for one recording, a file whose suffix picks the format.",
        ),
    ],
    model: Annotated[
        str, Option(metavar="NAME_OR_FILE", help="A shipped model's name, or a model file.")
    ] = MODEL,
    max_attenuation_db: Annotated[
        float | None,
        Option(min=0, metavar="DB", help="Turn nothing down by more; 0 returns the input."),
    ] = Options.max_attenuation_db,
    link: Linking = Link.AUTO,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="RANGES_OR_FILE",
            help="Leave these times untouched: 0-12.5,1:30-2:00, or an Audacity label file.",
        ),
    ] = None,
    residual: Annotated[
        bool, Option("--residual", help="Also write what was removed, as NAME.residual.wav.")
    ] = Options.residual,
    report: Annotated[
        bool, Option("--report", help="Also write a page that shows and plays what was removed.")
    ] = Options.report,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would be done, and write nothing.")
    ] = Options.dry_run,
    jobs: Annotated[
        int | None,
        Option(
            *("--jobs", "-j"),
            min=1,
            metavar="N",
            help=f"Cores to use, for one file too.  [default: up to {MAX_AUTOMATIC_JOBS}]",
        ),
    ] = COMMAND_JOBS,
    as_json: Annotated[
        bool, Option("--json", help="Print each file's result, estimated SNR and clipping.")
    ] = False,
    overwrite: Overwrite = Options.overwrite,
) -> None:
    """Clean audio and video files, or whole folders of them.

    Folders are mirrored in OUT: video and lossless files keep their format, and lossy audio becomes
    FLAC. A bad file is named and the rest are done. If a run stops, the same command finishes it.
    """
    # Otherwise importing NumPy starts a thread, and reserves memory, for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from unmask.batch.run import enhance_files

        results = enhance_files(
            inputs,
            output,
            model,
            max_attenuation_db=max_attenuation_db,
            link=link,
            keep=keep or Options.keep,
            residual=residual,
            report=report,
            dry_run=dry_run,
            overwrite=overwrite,
            jobs=jobs,
            progress=progress_bar,
            on_result=None if dry_run and not as_json else _warn,
        )
    except KeyboardInterrupt:
        print(
            "interrupted; finished files are kept, and the same command does the rest",
            file=sys.stderr,
        )
        raise Exit(130) from None
    statuses: Counter[str] = Counter(result.status for result in results)
    page = results[0].report
    if as_json:
        counts = {status: statuses[status] for status in COUNTED}
        whole = counts | {"report": page, "files": list(map(asdict, results))}
        print(json.dumps(whole, indent=2, default=str))
    elif dry_run:
        for result in results:
            print(*_listing(result), sep="\n")
    if link == Link.AUTO:
        _say_how_linked(results)
    if page:
        print(f"{'would write ' * dry_run}the report: {page}", file=sys.stderr)
    if len(results) > 1 or statuses["skipped"] or dry_run:
        print(_summary(statuses, dry_run), file=sys.stderr)
    if statuses["failed"]:
        raise Exit(1)


def _say_how_linked(results: "list[FileResult]") -> None:
    linked = {one.input: one.linked for one in results if one.status == "cleaned"}
    apart = {path: part for path, part in linked.items() if part is not None and part < 0.9}
    for path, part in apart.items():
        when = "" if part < 0.1 else f" for {1 - part:.0%} of the speech"
        print(f"note: {path}: channels cleaned apart{when}, as separate tracks", file=sys.stderr)
    if shared := [path for path, part in linked.items() if part is not None and part >= 0.9]:
        which = shared[0] if len(shared) == 1 else f"{len(shared)} files"
        print(f"note: {which}: no separate tracks, so channels share one mask", file=sys.stderr)


def _summary(statuses: Counter[str], dry_run: bool) -> str:
    done = "{planned} to clean" if dry_run else "{cleaned} cleaned"
    text = done + ", {skipped} already done, {failed} failed"
    text += ", {passed_over} passed over" if statuses["passed_over"] else ""
    return text.format_map(statuses) + "; nothing was written" * dry_run


def _listing(result: "FileResult") -> Iterator[str]:
    if result.status == "failed":
        yield f"fail   {result.error}"
    elif result.status == "passed_over":
        yield f"pass   {result.warnings[0]}"
    elif result.status == "skipped":
        yield f"skip   {result.input}, already done as {result.output}"
    else:
        yield f"read   {result.input}"
        written = result.output, *(track.residual for track in result.tracks)
        yield from (f"  write  {path}" for path in written if path)
        yield from (f"  drop   {name}" for name in result.dropped)
        yield from (f"  warn   {warning}" for warning in result.warnings)


def _warn(result: "FileResult") -> None:
    for warning in result.warnings:
        label = "passed over" if result.status == "passed_over" else "warning"
        print(f"{label}: {warning}", file=sys.stderr)
    if result.dropped:
        print(
            f"warning: {result.output} cannot hold {'; '.join(result.dropped)}, "
            f"which {result.input} has",
            file=sys.stderr,
        )
    if result.output is None:
        if result.error:
            print(f"error: {result.error}", file=sys.stderr)
    elif result.clipped_samples:
        warn_of_clipping(result.output, result.clipped_samples)
    elif (result.peak_dbfs or 0) > 0:
        print(
            f"warning: {result.output} peaks {result.peak_dbfs:g} dB above full scale; "
            "its float samples hold that, but a player may clip it",
            file=sys.stderr,
        )
