"""`unmask demo`."""

from pathlib import Path

from unmask.cli.common import OutputFolder, Overwrite, progress_bar


def demo(output: OutputFolder = Path("unmask-demo"), overwrite: Overwrite = False) -> None:
    """Hear and see it work, with no data and no network.

    Trains a small model on synthetic speech in generated noise, and cleans other sentences with
    it. Leaves the sounds, their scores and a page with players and pictures. A second run
    replaces what the first one left.
    """
    from unmask.demo.run import PAGE, run_demo

    means = run_demo(output, overwrite=overwrite, progress=progress_bar)
    width = max(map(len, means))
    print(f"{'':{width}}  STOI  ESTOI  SI-SDR (dB)")
    for name, mean in means.items():
        print(
            f"{name:{width}}  {mean['stoi']:.2f}  {mean['estoi']:5.2f}  {mean['si_sdr_db']:11.1f}"
        )
    print(f"\nOpen {(output / PAGE).resolve().as_uri()} to listen.")
