"""The library's jobs. Each takes `Inputs` and gives the call to time.

A job's name is the public name, then any variant after a space. Training is as brief as it can be.
"""

import io
from functools import partial

import numpy as np
from matplotlib.figure import Figure

import unmask
from unmask import plot
from unmask.listening.simulation import simulate_listeners
from unmask.listening.stimulus_set import StimulusSet

STREAM_BLOCK_S = 0.1
UNTIMED = {
    *("FileResult", "Framewise", "Grid", "Model", "TimeFrequency", "UnmaskError"),
    *("GammatoneBank", "GammatoneSynthesis", "LinearAms", "LogAms", "MelBank", "MelSynthesis"),
    *("Spectrum", "Stft", "register_measure", "register_recipe", "register_stage"),
}
"""Settings, results and decorators, which do no work when they are made."""


def _on_audio(function, **options):
    return lambda a: partial(function, *a.heard, **options)


def _on_stems(function):
    return lambda a: partial(function, *a.stems, a.rate_hz)


def _noise(kind):
    return lambda a: partial(unmask.generate_noise, kind, a.duration_s, a.rate_hz)


def _drawn(function, *arguments):
    """Axes cost little until they are drawn."""

    def call():
        figure = Figure()
        function(*arguments, ax=figure.subplots())
        figure.savefig(io.BytesIO(), format="png")

    return call


def _streamed(x, rate_hz):
    stream, size = unmask.Stream(rate_hz), round(STREAM_BLOCK_S * rate_hz)
    for start in range(0, len(x), size):
        stream.process(x[start : start + size])
    stream.flush()


def _train(recipe, spare=0, **options):
    """`spare` sentences are taken on top of those that the recipe's option counts."""

    def job(a):
        count = {} if spare is None else {"sentences": max(a.sentences - spare, 1)}
        return partial(unmask.train, recipe, a.corpus, a.masker, **count, **options)

    return job


def _window_study(a):
    tested = max(a.sentences // 10, 2)
    trained = max(a.sentences - 3 * tested - 2, 1)  # Talkers are held out whole.
    size = {"sentences": trained, "later_sentences": 1, "test_sentences": tested}
    least = {"windows_ms": [32], "snrs_db": [0], "workers": 1}
    return partial(
        unmask.window_duration_study, a.corpus, a.output, noises=a.masker, **size, **least
    )


def _separability_study(a):
    least = {"frames": 256, "mixtures": 1, "map_samples": 100, "snrs_db": [0], "workers": 1}
    return partial(unmask.separability_study, a.corpus, a.output, noise=a.masker, **least)


def _results(a):
    stimuli = StimulusSet(a.stimuli)
    return partial(unmask.listening_results, stimuli, simulate_listeners(stimuli, 20))


JOBS = {
    "gammatone": _on_audio(unmask.gammatone),
    "envelopes": _on_audio(unmask.envelopes),
    "ams": _on_audio(unmask.ams),
    "linear_ams": _on_audio(unmask.linear_ams),
    "modulation_spectrum": _on_audio(unmask.modulation_spectrum),
    "unit_energy": _on_audio(unmask.unit_energy),
    "vocode": _on_audio(unmask.vocode),
    "ideal_binary_mask": _on_stems(unmask.ideal_binary_mask),
    "ideal_ratio_mask": _on_stems(unmask.ideal_ratio_mask),
    "ideal_local_snr": _on_stems(unmask.ideal_local_snr),
    "apply_mask": lambda a: partial(unmask.apply_mask, *a.heard, a.mask),
    "balanced_thresholds": lambda a: partial(unmask.balanced_thresholds, a.snr_db),
    "snr_classes": lambda a: partial(unmask.snr_classes, a.snr_db, np.zeros((25, 1))),
    "hit_fa": lambda a: partial(unmask.hit_fa, a.mask, np.roll(a.mask, 1)),
    "fixed_mask_hit_fa": lambda a: partial(
        unmask.fixed_mask_hit_fa, np.array_split(a.mask.values, a.sentences + 1, axis=1)
    ),
    "balanced_accuracy": lambda a: partial(unmask.balanced_accuracy, a.mask, np.roll(a.mask, 1)),
    "separability": lambda a: partial(unmask.separability, *a.labelled),
    "stoi": lambda a: partial(unmask.stoi, *a.compared),
    "estoi": lambda a: partial(unmask.estoi, *a.compared),
    "StoiReference": lambda a: partial(unmask.StoiReference, a.stems[0], a.rate_hz),
    "si_sdr": lambda a: partial(unmask.si_sdr, a.stems[0], a.noisy),
    "score": lambda a: partial(unmask.score, *a.compared),
    "score align": lambda a: partial(
        unmask.score, a.stems[0], np.pad(a.noisy, (100, 0)), a.rate_hz, align=True
    ),
    "mix": lambda a: partial(unmask.mix, *a.stems, a.rate_hz, 0),
    "load_noise": lambda a: partial(unmask.load_noise, a.noise_file, a.rate_hz),
    "generate_noise speech-shaped": _noise("speech-shaped"),
    "generate_noise speech-modulated": _noise("speech-modulated"),
    "generate_noise modulated-pink": _noise("modulated-pink"),
    "generate_noise crackling": _noise("crackling"),
    "generate_noise babble": lambda a: partial(_noise("babble")(a), speech=a.corpus, talkers=4),
    "enhance": _on_audio(unmask.enhance),
    "enhance logmmse": _on_audio(unmask.enhance, model="logmmse"),
    "enhance_files": lambda a: partial(unmask.enhance_files, a.noisy_file, a.output),
    "estimate_mask": _on_audio(unmask.estimate_mask),
    "local_snr": _on_audio(unmask.local_snr),
    "Stream": _on_audio(_streamed),
    "plot.cochleagram": lambda a: _drawn(plot.cochleagram, *a.heard),
    "plot.ams": lambda a: _drawn(plot.ams, *a.heard),
    "plot.mask": lambda a: _drawn(plot.mask, a.mask),
    "plot.local_snr": lambda a: _drawn(plot.local_snr, a.snr_db),
    "plot.comparison": lambda a: _drawn(plot.comparison, a.evaluation),
    "evaluate": lambda a: partial(
        unmask.evaluate, "general", a.corpus, a.masker, sentences=a.sentences, snrs_db=0
    ),
    "write_mixtures": lambda a: partial(unmask.write_mixtures, folder=a.output, **a.listening_test),
    "make_stimuli": lambda a: partial(unmask.make_stimuli, folder=a.output, **a.listening_test),
    "rebuild_stimuli": lambda a: partial(unmask.rebuild_stimuli, a.stimuli, a.output),
    "listening_results": _results,
    "train may2015": _train("may2015", 2, snrs_db=0, svm_sentences=1, validation_sentences=1),
    "train multiscale": _train("multiscale", 20, snrs_db=0, steps=1),
    "train dbn": _train("dbn", snrs_db=0, rbm_epochs=1, epochs=1),
    "train local-snr": lambda a: _train("local-snr", snrs_db=0, mixtures=a.sentences)(a),
    "train general": _train("general", None, steps=1),  # That of `live` is the same code.
    "window_duration_study": _window_study,
    "separability_study": _separability_study,
}
WITHOUT_AUDIO = {
    "load_model": lambda a: partial(unmask.load_model, "general"),
    "save_model": lambda a: partial(
        unmask.save_model, unmask.load_model("general"), a.output / "m"
    ),
    "check_model": lambda a: partial(unmask.check_model, "general"),
    "export_model": lambda a: partial(unmask.export_model, "live", a.output),
}
