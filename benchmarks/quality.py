"""Score models and peers on the same mixtures, overall and by noise and SNR.

Give a folder of pairs, or speech and noise of your own to mix.
"""

import argparse
import sys
from collections import defaultdict
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

import unmask
from benchmarks.peers import PEERS
from unmask.audio.reading import find_audio, read_mono
from unmask.corpus.speech import all_sentences, find_speech

RATE_HZ = 16000
SENTENCES_PER_CELL = 4
MOST_SENTENCES = 60


def pairs_in(folder):
    for path in find_audio(folder / "noisy"):
        noise, snr, _ = path.stem.rsplit("_", 2)
        clean, noisy = (
            read_mono(folder / side / path.name, RATE_HZ) for side in ("clean", "noisy")
        )
        yield noise, float(snr.lower().removesuffix("db")), clean, noisy


def mixed(speech, noise, others, snrs_db):
    """A noise is `noise`, a file or folder in it, or a number of other talkers at equal levels."""
    sentences = list(islice(all_sentences(find_speech(speech), RATE_HZ, 0), MOST_SENTENCES))
    found, needed = len({one.talker for one in sentences}), 1 + max(others, default=0)
    if found < needed:
        raise unmask.UnmaskError(f"{speech} has sentences of {found} talker(s), not of {needed}")
    turns, rng = cycle(sentences), np.random.default_rng(0)
    files = find_audio(noise) if noise else ()
    places = {noise.joinpath(*path.relative_to(noise).parts[:1]) for path in files}
    noises = [unmask.load_noise(path, RATE_HZ) for path in sorted(places)]
    for masker, snr_db, _ in product([*noises, *others], snrs_db, range(SENTENCES_PER_CELL)):
        sentence = next(turns)
        if isinstance(masker, int):
            voices = {one.talker: one.samples for one in rng.permutation(sentences)}
            del voices[sentence.talker]
            name, length = f"{masker} other talkers", len(sentence.samples) + RATE_HZ
            masker = sum(np.resize(x / x.std(), length) for x in list(voices.values())[:masker])
        else:
            name = masker.name
        mixture = unmask.mix(sentence.samples, masker, RATE_HZ, snr_db, seed=rng)
        yield name, snr_db, mixture.speech, mixture.noisy


def scores(clean, x):
    from pesq import pesq

    intelligibility = unmask.StoiReference(clean, RATE_HZ).both(x)
    return [*intelligibility, pesq(RATE_HZ, clean, x, "wb"), unmask.si_sdr(clean, x)]


def cleaned(system, x):
    if system in PEERS:
        return PEERS[system](x, RATE_HZ)
    if "@" not in system:
        return x if system == "unprocessed" else unmask.enhance(x, RATE_HZ, system)
    model, delay_ms = system.rsplit("@", 1)
    stream = unmask.Stream(RATE_HZ, model, delay_ms=float(delay_ms))
    return np.concatenate([stream.process(x), stream.flush()])[-len(x) :]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    add = parser.add_argument
    add("pairs", nargs="?", type=Path, help="holds clean/ and noisy/, named NOISE_SNR_N.wav")
    add("--speech", type=Path, help="a folder of clean speech, with a folder for each talker")
    add("--noise", type=Path, help="a folder with a file or folder for each noise")
    add("--others", nargs="+", type=int, default=[], help="numbers of talkers to use as noise")
    add("--snrs", nargs="+", type=float, default=[-5, 0, 5])
    add("--systems", nargs="+", default=["general", *PEERS], help="models, live@5, or peers")
    options = parser.parse_args()
    if not (options.pairs or (options.speech and (options.noise or options.others))):
        parser.error("give a folder of pairs, or --speech with --noise or --others")
    mixtures = list(
        pairs_in(options.pairs)
        if options.pairs
        else mixed(options.speech, options.noise, options.others, options.snrs)
    )
    before = np.array([scores(clean, noisy) for *_, clean, noisy in mixtures])
    for system in ["unprocessed", *options.systems]:
        is_input = system == "unprocessed"
        after = (
            before
            if is_input
            else np.array([scores(c, cleaned(system, x)) for *_, c, x in mixtures])
        )
        print(
            "{}: STOI {:.3f}  ESTOI {:.3f}  PESQ {:.2f}  SI-SDR {:.2f} dB".format(
                system, *after.mean(0)
            )
        )
        if not is_input:
            print_by_noise(mixtures, after, after - before)


def print_by_noise(mixtures, after, gains):
    cells = defaultdict(lambda: defaultdict(list))
    for index, (noise, snr_db, *_) in enumerate(mixtures):
        cells[noise][snr_db].append(index)
    snrs_db = sorted({snr_db for _, snr_db, *_ in mixtures})
    print(f"  {'STOI gain at':20}", *(f"{snr_db:4g} dB" for snr_db in snrs_db), " ESTOI  SI-SDR")
    for noise, rows in cells.items():
        _, estoi, _, si_sdr = after[np.concatenate(list(rows.values()))].mean(0)
        each = (
            f"{gains[rows[snr], 0].mean():+7.3f}" if snr in rows else 7 * " " for snr in snrs_db
        )
        print(f"  {noise:20}", *each, f"{estoi:6.3f} {si_sdr:7.1f}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except unmask.UnmaskError as error:
        sys.exit(f"error: {error}")
