"""Options that name a drive test's columns, for the commands that read one."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def column_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them on as one argument, `columns`."""

    @click.option(
        "--point-column", metavar="NAME", help="CSV: what groups rows into points; A+B joins two."
    )
    @click.option(
        "--cell-column",
        metavar="NAME",
        multiple=True,
        help="CSV: the cell's identity; A+B joins two. For a wide file repeat it, serving cell "
        "first; * matches any text.",
    )
    @click.option(
        "--rsrp-column",
        metavar="NAME",
        multiple=True,
        help="CSV: RSRP in dBm, for each cell column.",
    )
    @click.option(
        "--where",
        metavar="COLUMN=VALUE",
        multiple=True,
        help="CSV: use only such rows, as of one carrier or operator.",
    )
    @wraps(command)
    def with_columns(
        point_column: str | None,
        cell_column: tuple[str, ...],
        rsrp_column: tuple[str, ...],
        where: tuple[str, ...],
        **others: Any,
    ) -> None:
        from xapp.offline.columns import Columns

        if not all("=" in condition for condition in where):
            raise click.BadParameter("write it as COLUMN=VALUE", param_hint="--where")
        pairs = tuple(condition.partition("=")[::2] for condition in where)
        command(columns=Columns(point_column, cell_column, rsrp_column, pairs), **others)

    return with_columns
