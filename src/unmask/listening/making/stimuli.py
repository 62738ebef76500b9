"""Making a set of stimuli, making it again, and writing its mixtures for other programs."""

import os
from collections.abc import Mapping
from pathlib import Path

from unmask.audio.writing import write
from unmask.core.errors import UnmaskError, warn
from unmask.core.files import PathLike
from unmask.core.output_folder import output_folder
from unmask.core.progress import Progress, silent
from unmask.core.tables import write_csv
from unmask.core.types import Row
from unmask.core.workers import check_workers
from unmask.corpus.sources import Source, files_of, separate
from unmask.listening.design import Design
from unmask.listening.making import set_folder as place
from unmask.listening.making.inputs import find_inputs
from unmask.listening.making.mixtures import decibels
from unmask.listening.making.outside import mixture_name
from unmask.listening.making.planning import Transcripts, make_plan
from unmask.listening.making.recipes import name_treatments, stored_treatments
from unmask.listening.making.writing import write_set
from unmask.listening.plan import SETTINGS_FILE, load_plan
from unmask.listening.stimulus_set import TRANSCRIPTS_FILE, StimulusSet
from unmask.listening.treatments import Function

MIXTURES_FILE = "mixtures.csv"


def make_stimuli(
    speech: Source,
    noises: Source,
    folder: PathLike,
    *,
    transcripts: Transcripts = None,
    design: Design | None = None,
    workers: int = 1,
    overwrite: bool = False,
    progress: Progress = silent,
) -> StimulusSet:
    """Write a listening test to `folder`: every sentence in every condition of `design`.

    `speech` is a path, an (x, rate_hz) pair with x shaped (samples,) or (channels, samples), or a
    list of those. So is `noises`, and each item of its list is one masker. `transcripts` is a
    table, a folder of text files, or a list with a text for each recording; by default, text files
    beside the recordings are used. `workers` threads share the work, and may call a treatment's
    function at the same time. `overwrite` replaces an earlier set, but never answers, typed
    transcripts or other files. `progress` wraps the long loops. The result's `plan.notes` say
    what was left out.

    >>> hiss = np.random.default_rng(0).normal(0, 0.1, 160000), 16000
    >>> design = Design([-5, 5], {"half": lambda x, rate_hz: x / 2}, sentences=2, practice=0)
    >>> test = make_stimuli("speech", hiss, "test", design=design)
    >>> len(test.stimuli), test.stimuli[0].condition
    (4, Condition(noise='array', snr_db=-5.0, treatment='half'))
    """
    design, folder = design or Design(), Path(folder)
    speech, noises = separate(speech), separate(noises)
    check_workers(workers)
    treatments = name_treatments(design.treatments)
    inputs = _inputs(speech, noises, transcripts, design)
    with place.set_folder(folder, inputs, overwrite=overwrite) as output:
        mixer = make_plan(speech, noises, transcripts, design, treatments)
        place.stage_transcripts(mixer.plan, output)
        write_set(mixer, treatments, output, workers, progress)
    return StimulusSet(folder)


def rebuild_stimuli(
    source: PathLike,
    folder: PathLike,
    *,
    functions: Mapping[str, Function] | None = None,
    workers: int = 1,
    overwrite: bool = False,
    progress: Progress = silent,
) -> tuple[StimulusSet, list[str]]:
    """Make the set in `source` again in `folder`, from its settings and its unchanged inputs.

    `functions` gives, by name, the treatments that were functions. `workers`, `overwrite` and
    `progress` are as in `make_stimuli`. Returns the new set, and the files whose bytes differ.

    >>> test = make_stimuli("speech", "fan.wav", "first", design=Design([0], ["ideal"], 1))
    >>> rebuild_stimuli("first", "second")[1]
    []
    """
    source, folder = Path(source), Path(folder)
    check_workers(workers)
    plan = load_plan(source)
    treatments, mixer = stored_treatments(plan, source, functions or {}), find_inputs(plan, source)
    with place.set_folder(folder, [source, *mixer.inputs], overwrite=overwrite) as output:
        place.stage_transcripts(plan, output, source / TRANSCRIPTS_FILE)
        write_set(mixer, treatments, output, workers, progress)
    rebuilt, known = StimulusSet(folder), place.checksums(source)
    return rebuilt, [file for file, one in rebuilt.by_file.items() if one.sha256 not in known]


def write_mixtures(
    speech: Source,
    noises: Source,
    folder: PathLike,
    *,
    transcripts: Transcripts = None,
    design: Design | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Row]:
    """Write the mixtures that `make_stimuli` would treat, for another program or a device.

    `speech`, `noises`, `transcripts` and `design` must be those of the test; `overwrite` and
    `progress` are as there. The files in `folder` are mono float WAV. Once they are processed, give
    their folder as a treatment. Returns the rows of mixtures.csv, in which the levels of the speech
    and the noise are RMS in dB re full scale.

    >>> design = Design([-5, 5], ["processed/"], sentences=2, practice=0)
    >>> made = write_mixtures("speech", "fan.wav", "m", transcripts="sentences.csv", design=design)
    >>> [row["noise_dbfs"] for row in made]
    [-26.0, -36.0, -26.0, -36.0]
    """
    design, folder = design or Design(), Path(folder)
    speech, noises = separate(speech), separate(noises)
    treatments = name_treatments(design.treatments)
    inputs = _inputs(speech, noises, transcripts, design)
    place.check_apart(folder, inputs)
    if (folder / SETTINGS_FILE).exists():
        raise UnmaskError(f"{folder} holds a set; choose another folder for the mixtures")
    rows: list[Row] = []
    with output_folder(
        folder,
        "stimuli",
        [MIXTURES_FILE],
        overwrite=overwrite,
        inputs=inputs,
        unrecorded=lambda _: (),
    ) as output:
        mixer = make_plan(speech, noises, transcripts, design, treatments)
        plan, gain = mixer.plan, mixer.outside_gain
        for note in plan.notes:
            warn(note)
        jobs = [(item, [*{one[:2]: one for one in own}.values()]) for item, own in mixer.jobs()]
        place.check_room(folder, sum(4 * mixer.samples(item) * len(own) for item, own in jobs))
        for item, conditions in progress(jobs, "Writing", len(jobs)):
            mixtures = mixer.mixtures(item, mixer.speech(item), conditions)
            for condition, mixture in zip(conditions, mixtures, strict=True):
                name = mixture_name(mixer, item, condition)
                write(output.stage / name, gain * mixture.noisy, plan.rate_hz)
                speech_dbfs, noise_dbfs = (
                    round(plan.speech_dbfs + decibels(gain) + level_db, 2)
                    for level_db in plan.levels_db(condition.snr_db)
                )
                rows.append(
                    {"file": name, "source": item.file, "noise": condition.noise}
                    | {"snr_db": condition.snr_db, "speech_dbfs": speech_dbfs}
                    | {"noise_dbfs": noise_dbfs, "transcript": item.transcript}
                )
        write_csv(output.stage / MIXTURES_FILE, rows)
    return rows


def _inputs(speech: Source, noises: Source, transcripts: Transcripts, design: Design) -> list[Path]:
    given = design.treatments
    others = transcripts, *(given.values() if isinstance(given, Mapping) else given)
    paths = (Path(one) for one in others if isinstance(one, str | os.PathLike))
    return [*files_of(speech), *files_of(noises), *filter(os.path.isfile, paths)]
