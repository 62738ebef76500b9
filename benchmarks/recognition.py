"""Whisper's word error rate on a corpus's transcribed test speech, in noise and after cleaning.

It needs `transformers` and `jiwer`, and downloads the Whisper model from huggingface.co.
"""

import argparse
import csv
from itertools import cycle
from pathlib import Path

import jiwer
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import unmask
from unmask.audio.reading import read_mono
from unmask.corpus.noise import load_noise

RATE_HZ = 16000
SNRS_DB = (-5, 0, 5)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.recognition", description=__doc__)
    parser.add_argument("corpus", type=Path, help="holds manifest.csv and noise/test")
    parser.add_argument("--whisper", default="openai/whisper-base")
    parser.add_argument("--treatments", nargs="+", default=["noisy", "general"], help="or models")
    options = parser.parse_args()
    with (options.corpus / "manifest.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test" and row["transcript"]]
    noises = [load_noise(path, RATE_HZ) for path in sorted(options.corpus.glob("noise/test/*"))]
    mixtures = [
        unmask.mix(read_mono(options.corpus / row["path"], RATE_HZ), noise, RATE_HZ, snr, seed=seed)
        for seed, (row, noise, snr) in enumerate(zip(rows, cycle(noises), cycle(SNRS_DB)))
    ]
    processor = WhisperProcessor.from_pretrained(options.whisper)
    whisper = WhisperForConditionalGeneration.from_pretrained(options.whisper)
    truths = [processor.tokenizer.normalize(row["transcript"]) for row in rows]

    @torch.inference_mode()
    def transcribe(batch):
        features = processor(batch, sampling_rate=RATE_HZ, return_tensors="pt").input_features
        # The cap keeps one looping transcript from swamping the rate.
        most = 10 + 5 * max(map(len, batch)) // RATE_HZ
        tokens = whisper.generate(features, language="en", task="transcribe", max_new_tokens=most)
        return map(
            processor.tokenizer.normalize, processor.batch_decode(tokens, skip_special_tokens=True)
        )

    for treatment in options.treatments:
        audio = [mixture.noisy for mixture in mixtures]
        if treatment != "noisy":
            audio = [unmask.enhance(x, RATE_HZ, treatment) for x in audio]
        heard = [
            text for first in range(0, len(audio), 6) for text in transcribe(audio[first:][:6])
        ]
        each = [
            f"{snr} dB: {jiwer.wer(truths[i :: len(SNRS_DB)], heard[i :: len(SNRS_DB)]):.1%}"
            for i, snr in enumerate(SNRS_DB)
        ]
        print(f"{treatment}: {jiwer.wer(truths, heard):.1%} ({', '.join(each)})", flush=True)


if __name__ == "__main__":
    main()
