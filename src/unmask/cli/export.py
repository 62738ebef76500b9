"""`unmask export`."""

from typing import Annotated

from typer import Argument

from unmask.cli.common import OutputFolder, Overwrite


def export(
    model: Annotated[str, Argument(help="live, general, or a model file of their kind.")],
    output: OutputFolder,
    overwrite: Overwrite = False,
) -> None:
    """Write a network as ONNX, for porting to a device.

    The folder gets the graph, the settings around it, and one input with its expected output.
    """
    from unmask.models.export import export_model

    for path in export_model(model, output, overwrite=overwrite):
        print(f"Wrote {path}")
