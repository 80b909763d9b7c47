"""`xapp figures`: redraw the interference paper's figures."""

from pathlib import Path

import click

from xapp.cli.extras import training_extra


@click.command("figures")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="figures",
    show_default=True,
    help="The folder to write to.",
)
@click.option(
    "--model", type=click.Path(path_type=Path), help="Your own model of the paper's agent."
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Places the UEs.")
def command(output: Path, model: Path | None, seed: int) -> None:
    """Draw the paper's training curves and its three cases."""
    from xapp.interference.paper import SIGNATURE
    from xapp.models import load
    from xapp.offline.output import writable

    with training_extra():
        from xapp.learning.figures import draw

    for name, png in draw(load(SIGNATURE, model), seed).items():
        writable(output / name)(png)
        click.echo(output / name)
