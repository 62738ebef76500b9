"""`unmask stimuli`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unmask.cli.common import OutputFolder, Overwrite, print_notes, progress_bar
from unmask.core.errors import UnmaskError


def stimuli(
    output: OutputFolder,
    more_noises: Annotated[list[Path] | None, Argument(hidden=True, metavar="MORE_NOISES")] = None,
    speech: Annotated[
        Path | None,
        Option(metavar="DIR_OR_LIST", help="Clean speech: a folder, or a file that lists paths."),
    ] = None,
    noise: Annotated[
        list[Path] | None,
        Option(metavar="FILE_OR_DIR...", help="The noises. Each file or folder is one masker."),
    ] = None,
    transcripts: Annotated[
        Path | None,
        Option(
            metavar="FILE_OR_DIR",
            help="A table with the columns file and transcript, or TIMIT or LibriSpeech text "
            "files.  [default: text files beside the recordings]",
        ),
    ] = None,
    snr: Annotated[
        list[float] | None,
        Option(metavar="DB", help="An SNR; repeat for several.  [default: -12, -8, -4, 0, 4]"),
    ] = None,
    treatment: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="unprocessed, ideal, ideal-ratio, or a model's name or file; repeat for several."
            "  [default: unprocessed, logmmse, general, ideal]",
        ),
    ] = None,
    sentences: Annotated[
        int | None, Option(min=1, metavar="N", help="Test sentences.  [default: all, up to 120]")
    ] = None,
    practice: Annotated[
        int | None, Option(min=0, metavar="N", help="Further ones for practice.  [default: 4]")
    ] = None,
    max_words: Annotated[
        int | None, Option(min=1, metavar="N", help="Leave out longer sentences.  [default: 20]")
    ] = None,
    rate: Annotated[
        int | None, Option(metavar="HZ", help="Sample rate.  [default: the inputs' lowest]")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="Seed of every random choice.  [default: 0]")
    ] = None,
    rebuild: Annotated[
        Path | None, Option(metavar="SET", help="Make this set again from its saved settings.")
    ] = None,
    workers: Annotated[
        int,
        Option(
            "--workers", "--jobs", "-j", min=1, metavar="N", help="Sentences to work on at once."
        ),
    ] = 1,
    overwrite: Overwrite = False,
) -> None:
    """Make the stimuli and lists of a listening test.

    Writes every sentence in every noise, at every SNR, with every treatment, under blinded names,
    and lists them in manifest.csv. Uses the second half of each noise, and leaves out talkers that
    a model was trained on. Next: `unmask listen SET`.
    """
    from unmask.listening.design import Design
    from unmask.listening.making.stimuli import make_stimuli, rebuild_stimuli

    choices: dict[str, Any] = {"snrs_db": snr, "treatments": treatment, "sentences": sentences}
    choices |= {"practice": practice, "max_words": max_words, "rate_hz": rate, "seed": seed}
    choices = {name: value for name, value in choices.items() if value is not None}
    how: dict[str, Any] = {"workers": workers, "overwrite": overwrite, "progress": progress_bar}
    for path in more_noises or []:
        if not (noise and path.exists()):
            raise UnmaskError(
                f"{path} is not a noise that exists. Only --noise takes several values; "
                "repeat other options, as in --snr 0 --snr 5"
            )
    if rebuild:
        if choices or speech or noise or transcripts:
            raise UnmaskError("--rebuild takes every setting from the set; give only -o with it")
        made, differing = rebuild_stimuli(rebuild, output, **how)
        if differing:
            print_notes([f"{len(differing)} file(s) do not match the checksums in {rebuild}"])
        else:
            print(f"Every stimulus matches its checksum in {rebuild}")
    elif speech and noise:
        noises, design = noise + (more_noises or []), Design(**choices)
        made = make_stimuli(speech, noises, output, transcripts=transcripts, design=design, **how)
    else:
        raise UnmaskError("give --speech and --noise, or --rebuild")
    plan = made.plan
    print_notes(plan.notes)
    print(
        f"Wrote {len(made.stimuli):,} stimuli to {output}: {len(plan.sentences)} sentence(s) x "
        f"{len(plan.noises)} noise(s) x {len(plan.snrs_db)} SNR(s) x {len(plan.treatments)} "
        f"treatment(s), in {len(made.lists)} list(s), and {len(plan.practice)} for practice"
    )
