"""Train the multiscale system without each of its parts, and print the STOI gain of each variant.

It scores held-out talkers of the speech that it is given, so give it training speech.
"""

import argparse
from dataclasses import replace

import unmask
from unmask.corpus.speech import draw_sentences, find_speech, split_talkers
from unmask.metrics.summary import mean_interval
from unmask.reports.study import interval_text
from unmask.studies.trial import trials
from unmask.training import may2015, multiscale
from unmask.training.analysed_mixture import Analysis

RATE_HZ, SEED = 16000, 1
VARIANTS = {
    "Decisions only, no features": {"decisions_only": True},
    "No later frames in the combiner": {"context": (-4, -2, 0)},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("--noise", default="speech-modulated", help="a kind to generate")
    parser.add_argument("--sentences", type=int, default=40)
    options = parser.parse_args()

    settings = multiscale.Settings(sentences=options.sentences)
    paper = may2015.Settings(sentences=options.sentences, svm_sentences=4, validation_sentences=4)
    for_training, held_out = split_talkers(find_speech(options.speech), 0.2, SEED)
    sentences = draw_sentences(for_training, paper.total_sentences, RATE_HZ, SEED)
    noise = unmask.generate_noise(options.noise, 120, RATE_HZ, seed=SEED)
    test = draw_sentences(held_out, 30, RATE_HZ, SEED)
    mixed = [trial for _, trial in trials(test, noise.second_half(), [0], SEED)]
    sets = may2015.mixture_sets(sentences, noise.first_half(), paper, SEED)
    analyses = [Analysis(mixture) for each in sets for mixture in each]

    def gains(model):
        return [trial.score_model(model)["stoi_gain"] for trial in mixed]

    whole = multiscale.fit_analyses(analyses, settings, SEED)
    reference = gains(whole)

    def show(name, model):
        own = reference if model is whole else gains(model)
        change = mean_interval(one - other for one, other in zip(own, reference, strict=True))
        text = "" if model is whole else interval_text(change)
        print(f"| {name} | {mean_interval(own).mean:+.3f} | {text} |", flush=True)

    show("Multiscale", whole)
    show("The paper's floor, 0.1", replace(whole, floor=0.1))
    binary = replace(whole.estimator, soft=False)
    show("A binary mask, with that floor", replace(whole, estimator=binary, floor=0.1))
    for name, changes in VARIANTS.items():
        show(name, multiscale.fit_analyses(analyses, replace(settings, **changes), SEED))
    show("GMM-SVM at 32 ms", may2015.fit(sentences, noise.first_half(), paper, SEED))


if __name__ == "__main__":
    main()
