"""Synthesise the sentences that `unmask demo` ships, with two public-domain Piper voices.

    pip install piper-tts huggingface_hub soundfile soxr
    python scripts/make_demo_speech.py src/unmask/demo/speech

The voices are downloaded from rhasspy/piper-voices. Piper draws random numbers that cannot be
seeded, so each run gives slightly different audio.
"""

import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

RATE_HZ = 16_000
VOICES = ("john", "ljspeech")
# The voices take turns, and no test sentence is a training sentence.
SENTENCES = {
    "train": """
        The ferry left the harbour just before the fog rolled in.
        She keeps fresh ginger and six lemons on the kitchen shelf.
        A sudden shower washed the chalk drawings off the path.
        We measured the bridge twice and got the same answer.
        My brother plays the cello every Thursday evening.
        Please put the yellow boxes behind the garage door.
        The old clock in the station runs five minutes slow.
        Three goats climbed the ridge in search of sweeter grass.
        He forgot his gloves, so his fingers soon turned blue.
        Warm bread and sharp cheese make a very good lunch.
        The judge asked the young witness to speak more loudly.
        Our neighbours painted their fence a cheerful shade of green.
        You should check the oil before such a long journey.
        A thin layer of ice had formed across the village pond.
        The children built a castle out of sand and broken shells.
        Nobody noticed the small fox asleep beneath the hedge.
        Both engines stopped, and the boat drifted toward the shore.
        I usually read the newspaper while the coffee is brewing.
        They sold peaches and plums from a stall by the road.
        The museum opens a new room of ancient maps in June.
        Thick smoke rose from the chimney of the wooden cabin.
        Her voice carried easily to the back of the crowded hall.
        Fold the paper in half and cut along the dotted line.
        The last train to the coast was nearly empty that night.
        A good teacher knows when to pause and wait for questions.
        Bees were busy among the purple flowers all afternoon.
        We found a bunch of rusty keys inside the hollow tree.
        The pilot announced that we would land ahead of schedule.
        Heavy snow closed the mountain pass for most of the week.
        Choose a ripe tomato and slice it as thinly as you can.
        His uncle repairs watches in a shop near the market.
        The choir rehearsed the final verse until it was perfect.
        Bright stars appeared as soon as the clouds moved east.
        That zebra at the zoo enjoys a shower from the hose.
        A loose wire caused the lamp to flicker now and then.
        The farmer stacked the hay before the weather changed.
        Bring a jacket, because the evenings can be chilly there.
        Each visitor was given a badge and a map of the garden.
        The puppy chased a tennis ball right under the sofa.
        Seven geese flew low over the marsh at break of day.
    """,
    "test": """
        It is hard to follow a voice when the room is full of noise.
        The baker sets out fresh loaves at six o'clock each morning.
        A narrow track leads through the forest to a quiet beach.
        Turn left at the library and look for a bright red door.
    """,
}


def load_voice(name: str) -> PiperVoice:
    stem = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    model, settings = (hf_hub_download("rhasspy/piper-voices", stem + end) for end in ("", ".json"))
    return PiperVoice.load(model, settings)


def speak(voice: PiperVoice, text: str) -> np.ndarray:
    samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    return 0.5 * soxr.resample(samples, voice.config.sample_rate, RATE_HZ)


def main(folder: Path) -> None:
    onnxruntime.disable_telemetry_events()
    voices = {name: load_voice(name) for name in VOICES}
    for split, lines in SENTENCES.items():
        (folder / split).mkdir(parents=True, exist_ok=True)
        for number, line in enumerate(lines.strip().splitlines()):
            name, text = VOICES[number % len(VOICES)], line.strip()
            path = folder / split / f"{number:02}-{name}.opus"
            with soundfile.SoundFile(
                path, "w", RATE_HZ, 1, "OPUS", format="OGG", compression_level=0.9
            ) as file:
                file.title = text
                file.artist = name
                file.comment = f"Synthetic speech: Piper voice en_US-{name}-medium"
                file.write(speak(voices[name], text))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
