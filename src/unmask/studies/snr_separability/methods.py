"""The study's methods paragraph."""

from unmask.estimators.dbn import Schedule
from unmask.reports.methods import describe_speech, listed, methods_paragraph
from unmask.studies import folder
from unmask.studies.snr_separability.design import TEST_FRAMES, Settings
from unmask.studies.snr_separability.material import Gathered
from unmask.studies.verdicts import RULE

LIBRARIES = (*folder.LIBRARIES, "openTSNE")


def methods(material: Gathered, settings: Settings, seed: int) -> str:
    training, validation, test = (
        describe_speech(one.sentences, settings.rate_hz, talkers_known=material.talkers_known)
        for one in material.sets
    )
    snrs = listed(f"{snr_db:g}" for snr_db in settings.snrs_db)
    statements = [
        "We repeated a published study of how well amplitude modulation spectrograms (AMS) "
        "separate local SNRs. Its reference is missing: unmask has its text, but not its title, "
        "authors or year",
        f"Speech was analysed at {settings.rate_hz} Hz, in 25 bands and frames of 32 ms",
        f"We trained on {training}, validated on {validation} and tested on {test}; the sets "
        "shared no sentence, but were not split by talker",
        material.masker,
        f"The three sets had the first 40 %, the next 10 % and the second half of each noise "
        f"recording, at {snrs} dB SNR",
        f"Classifiers learned from at most {settings.frames:,} frames, and were tested on "
        f"{TEST_FRAMES} frames of each test sentence at each SNR",
        f"Each band's deep belief network (DBN) had {_described(settings.schedule)}. The one DBN "
        f"for all bands had {_described(settings.all_bands)}",
        "Accuracy is balanced (the mean recall of the classes) and averaged over the bands. "
        "Intervals are 95 % Student intervals over test sentences, by the delta method, and "
        "differences are paired; they hold for this speech, this masker and one training run",
        RULE,
    ]
    departures = [
        "The speech and the masker are not the paper's",
        "The paper gives no configuration of its DBN, so ours is a choice",
        "The features follow Kim, Lu, Hu and Loizou (2009) where the paper gives only an outline, "
        "and are log-compressed and standardised before classification",
        "Frames of digital silence are left out",
        "The maps are openTSNE's, and a held-out score stands beside each",
        "The paper names the layout with all bands but does not run it, and has none of the "
        "other controls",
    ]
    return methods_paragraph(statements, seed, departures=departures, libraries=LIBRARIES)


def _described(schedule: Schedule) -> str:
    return (
        f"hidden layers of {listed(schedule.hidden)} units, with {schedule.rbm_epochs} epochs of "
        f"pre-training for each and at most {schedule.epochs} of fine-tuning"
    )
