"""The mean absolute error of `unmask.local_snr` for any models, beside log-MMSE's.

    python -m benchmarks.snr_error general --speech DIR --noise FILE_OR_DIR

Sentences are mixed at -5, 0 and 5 dB as `unmask evaluate` mixes them: with the second half of the
noise, and without talkers that a model was trained on. Digital silence is left out.
"""

import argparse

import numpy as np

import unmask
from unmask.core.defaults import TEST_RATE_HZ as RATE_HZ
from unmask.core.defaults import TEST_SNRS_DB as SNRS_DB
from unmask.corpus.speech import draw_sentences, find_speech
from unmask.masks.local_snr import is_sounding
from unmask.models.record import unheard_speech

BANK = unmask.MelBank(RATE_HZ)


def main(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("models", nargs="*", default=["general"])
    parser.add_argument("--speech", required=True)
    parser.add_argument("--noise", required=True)
    parser.add_argument("--sentences", type=int, default=30)
    parser.add_argument("--limit-db", type=float, default=20, help="clip truth and estimate here")
    options = parser.parse_args(arguments)

    models = {name: unmask.load_model(name) for name in ("logmmse", *options.models)}
    utterances = find_speech(options.speech)
    for model in models.values():
        utterances, _ = unheard_speech(utterances, model.training.get("speech", {}))
    noise = unmask.load_noise(options.noise, RATE_HZ).second_half()
    mixtures = [
        unmask.mix(sentence.samples, noise, RATE_HZ, snr_db, seed=index)
        for index, sentence in enumerate(draw_sentences(utterances, options.sentences, RATE_HZ, 0))
        for snr_db in SNRS_DB
    ]
    truth = np.hstack([unmask.ideal_local_snr(one.speech, one.noise, RATE_HZ) for one in mixtures])
    kept, limits_db = is_sounding(truth), (-options.limit_db, options.limit_db)
    truth = np.clip(truth[:, kept], *limits_db)

    print(f"Mean absolute error, clipped to ±{options.limit_db:g} dB; {len(mixtures)} mixtures")
    constant = np.median(truth, axis=1, keepdims=True)
    print(f"{np.abs(constant - truth).mean():6.2f} dB  the best constant for each band")
    for name, model in models.items():
        maps = [unmask.local_snr(one.noisy, RATE_HZ, model, bank=BANK) for one in mixtures]
        errors = np.clip(np.hstack(maps)[:, kept], *limits_db) - truth
        print(f"{np.abs(errors).mean():6.2f} dB  {name} (bias {errors.mean():+.1f} dB)")


if __name__ == "__main__":
    main()
