"""The table that the benchmarks print."""

from importlib import import_module

from benchmarks.timing import cpu_seconds

ROW = "{:<24} {:>7} {:>11} {:>9}  {:<15} {:>11} {:>7} {:>6}  {}"
HEADER = ROW.format(
    "job", "audio", "CPU time", "real time", "baseline", "CPU time", "ratio", "target", ""
)


def print_group(name: str, full: bool) -> None:
    for case in import_module(f"benchmarks.groups.{name}").cases(full):
        ours_s, baseline_s = cpu_seconds(case)
        ratio = baseline_s / ours_s
        ours = f"{case.audio_s:g} s", f"{1000 * ours_s:.2f} ms", f"{case.audio_s / ours_s:.0f}x"
        baseline = case.baseline_name, f"{1000 * baseline_s:.1f} ms"
        verdict = f"{ratio:.1f}x", f"{case.target:g}x", "met" if ratio >= case.target else "MISSED"
        print(ROW.format(case.job, *ours, *baseline, *verdict), flush=True)
