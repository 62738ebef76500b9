"""`unmask stimuli`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unmask.cli.common import OutputFolder, Overwrite, print_notes, progress_bar
from unmask.core.errors import UnmaskError
from unmask.listening import design as usual
from unmask.listening.design import Design

_MAX_SNRS = 1000
_LADDER = usual.ADAPTIVE_SNRS_DB


def _default(help_text: str, value: object) -> str:
    """Options are None unless typed, so that --rebuild can refuse them. `Design` has the values."""
    shown = ", ".join(map(str, value)) if isinstance(value, tuple) else value
    return f"{help_text}  [default: {shown}]"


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
        Option(metavar="DB", help=_default("An SNR; repeat for several.", usual.FIXED_SNRS_DB)),
    ] = None,
    snr_range: Annotated[
        tuple[float, float, float] | None,
        Option(
            metavar="LOW HIGH STEP",
            help="Evenly spaced SNRs.  "
            f"[with --adaptive: {_LADDER[0]} {_LADDER[-1]} {_LADDER.step}]",
        ),
    ] = None,
    treatment: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]WHAT",
            help=_default("One of those above; repeat for several.", Design.treatments),
        ),
    ] = None,
    adaptive: Annotated[
        bool,
        Option(
            "--adaptive", help="Let the SNR follow the listener, in a track for each condition."
        ),
    ] = False,
    start_snr: Annotated[
        float | None,
        Option(metavar="DB", help=_default("Where each track begins.", Design.start_snr_db)),
    ] = None,
    fixed_level: Annotated[
        str | None,
        Option(
            metavar="|".join(usual.FIXED_LEVELS),
            help=_default("What keeps its level as the SNR changes.", Design.fixed_level),
        ),
    ] = None,
    sentences: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help=_default(
                "Test sentences.",
                f"all, up to {usual.USUAL_SENTENCES}, or up to {usual.TRACK_SENTENCES} a track",
            ),
        ),
    ] = None,
    practice: Annotated[
        int | None,
        Option(min=0, metavar="N", help=_default("Further ones for practice.", Design.practice)),
    ] = None,
    max_words: Annotated[
        int | None,
        Option(min=1, metavar="N", help=_default("Leave out longer sentences.", Design.max_words)),
    ] = None,
    rate: Annotated[
        int | None, Option(metavar="HZ", help=_default("Sample rate.", "the inputs' lowest"))
    ] = None,
    seed: Annotated[
        int | None,
        Option(min=0, metavar="N", help=_default("Seed of every random choice.", Design.seed)),
    ] = None,
    mixtures_only: Annotated[
        bool,
        Option("--mixtures-only", help="Write just the mixtures, to be processed elsewhere."),
    ] = False,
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

    \b
    unprocessed, quiet  the mixture, or the speech alone
    ideal               a binary mask; ideal:criterion_db=-10,bands=16,window_ms=20,floor=0
                        or, with errors, ideal:misses=0.2,false_alarms=0.1
    ideal-ratio         a ratio mask; all-ones keeps every unit
    general             any model's name or file
    processed/          a folder with the files of --mixtures-only, processed elsewhere;
                        processed/:gain_db=-6 or processed/:match_level=yes
    general+vocoder     any of these through a cochlear-implant vocoder;
                        +vocoder:channels=22,maxima=8,carrier=tone
    """
    from unmask.listening.making.stimuli import make_stimuli, rebuild_stimuli, write_mixtures

    choices: dict[str, Any] = {
        "snrs_db": [*(snr or []), *(_spaced(*snr_range) if snr_range else [])] or None,
        "treatments": treatment,
        "sentences": sentences,
        "practice": practice,
        "max_words": max_words,
        "rate_hz": rate,
        "seed": seed,
        "adaptive": adaptive or None,
        "start_snr_db": start_snr,
        "fixed_level": fixed_level and fixed_level.lower(),
    }
    choices = {name: value for name, value in choices.items() if value is not None}
    how: dict[str, Any] = {"overwrite": overwrite, "progress": progress_bar}
    for path in more_noises or []:
        if not (noise and path.exists()):
            raise UnmaskError(
                f"{path} is not a noise that exists. Only --noise takes several values; "
                "repeat other options, as in --snr 0 --snr 5"
            )
    if rebuild:
        if choices or speech or noise or transcripts or mixtures_only:
            raise UnmaskError("--rebuild takes every setting from the set; give only -o with it")
        made, differing = rebuild_stimuli(rebuild, output, workers=workers, **how)
        if differing:
            print_notes([f"{len(differing)} file(s) do not match the checksums in {rebuild}"])
        else:
            print(f"Every stimulus matches its checksum in {rebuild}")
    elif speech and noise:
        noises = noise + (more_noises or [])
        how |= {"transcripts": transcripts, "design": Design(**choices)}
        if mixtures_only:
            rows = write_mixtures(speech, noises, output, **how)
            print(
                f"Wrote {len(rows):,} mixtures to {output}. Process each into another folder under "
                "the same name. Then run this again without --mixtures-only, with that folder as a "
                "--treatment."
            )
            return
        made = make_stimuli(speech, noises, output, workers=workers, **how)
    else:
        raise UnmaskError("give --speech and --noise, or --rebuild")
    plan = made.plan
    print_notes(plan.notes)
    print(
        f"Wrote {len(made.stimuli):,} stimuli to {output}: {len(plan.sentences)} sentence(s) x "
        f"{len(plan.noises)} noise(s) x {len(plan.snrs_db)} SNR(s) x {len(plan.treatments)} "
        f"treatment(s), in {len(made.lists)} list(s), and {len(plan.practice)} for practice"
    )


def _spaced(low_db: float, high_db: float, step_db: float) -> list[float]:
    if not (0 < step_db <= high_db - low_db <= _MAX_SNRS * step_db < float("inf")):
        raise UnmaskError("--snr-range takes the lowest SNR, the highest and a step, as in -12 4 2")
    count = int((high_db - low_db) / step_db + 1e-9) + 1
    return [round(low_db + number * step_db, 6) for number in range(count)]
