"""`unmask enhance`."""

import json
import os
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from unmask.cli.common import Overwrite, progress_bar, warn_of_clipping

if TYPE_CHECKING:
    from unmask.batch.result import FileResult


def enhance(
    inputs: Annotated[
        list[Path],
        Argument(metavar="IN...", readable=False, help="Noisy recordings, or folders of them."),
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
    ] = "general",
    max_attenuation_db: Annotated[
        float | None,
        Option(min=0, metavar="DB", help="Turn nothing down by more; 0 returns the input."),
    ] = None,
    residual: Annotated[
        bool, Option("--residual", help="Also write what was removed, as NAME.residual.wav.")
    ] = False,
    jobs: Annotated[
        int | None,
        Option(
            "--jobs", "-j", min=1, metavar="N", help="Files cleaned at once.  [default: up to 4]"
        ),
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print each file's result, estimated SNR and clipping.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Clean recordings, or whole folders of them.

    Folders are mirrored in OUT: lossless files keep their format, and lossy ones become FLAC. A bad
    file is named and passed over. If a run stops, the same command finishes it.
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
            residual=residual,
            overwrite=overwrite,
            jobs=jobs,
            progress=progress_bar,
            on_result=_warn,
        )
    except KeyboardInterrupt:
        print(
            "interrupted; finished files are kept, and the same command does the rest",
            file=sys.stderr,
        )
        raise Exit(130) from None
    statuses = Counter(result.status for result in results)
    counts = {status: statuses[status] for status in ("cleaned", "skipped", "failed")}
    if as_json:
        print(json.dumps(counts | {"files": list(map(asdict, results))}, indent=2, default=str))
    if len(results) > 1 or counts["skipped"]:
        print(
            "{cleaned} cleaned, {skipped} already done, {failed} failed".format(**counts),
            file=sys.stderr,
        )
    if counts["failed"]:
        raise Exit(1)


def _warn(result: "FileResult") -> None:
    if result.output is None:
        print(f"error: {result.error}", file=sys.stderr)
    elif result.clipped_samples:
        warn_of_clipping(result.output, result.clipped_samples)
    elif (result.peak_dbfs or 0) > 0:
        print(
            f"warning: {result.output} peaks {result.peak_dbfs:g} dB above full scale; "
            "its float samples hold that, but a player may clip it",
            file=sys.stderr,
        )
