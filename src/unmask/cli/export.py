"""`unmask export`."""

from typing import Annotated

from typer import Argument

from unmask.cli.common import Delay, OutputFolder, Overwrite


def export(
    model: Annotated[str, Argument(help="live, general, or a model file of their kind.")],
    output: OutputFolder,
    delay_ms: Delay = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a network as ONNX, for porting to a device.

    The folder gets the graph, the settings around it, example values after each stage, the
    licence and the credits.
    """
    from unmask.models.export import export_model

    for path in export_model(model, output, overwrite=overwrite, delay_ms=delay_ms):
        print(f"Wrote {path}")
