"""Figures of runs."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from ._arguments import StrPath, expand_home, flags
from ._process import call


def plot(
    *folders: StrPath,
    out: StrPath = "plot.png",
    metric: str | list[str] | None = None,
    csv: StrPath | None = None,
    axis: str | None = None,
    by: str | list[str] | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | list[str] | None = None,
    label: Mapping[str, str] | None = None,
    ylim: tuple[float, float] | None = None,
    width: str | None = None,
    height: str | None = None,
    columns: int | None = None,
    font: StrPath | None = None,
    font_size: float | None = None,
    dpi: int | None = None,
) -> Path:
    """Draws the runs in or below some folders, and returns the PNG, SVG or PDF that out names.

    Each keyword is a flag of impala plot. A list repeats its flag, and label maps old names to new.
    """
    options = flags(
        out=expand_home(out),
        metric=metric,
        csv=expand_home(csv),
        axis=axis,
        by=by,
        title=title,
        xlabel=xlabel,
        ylabel=ylabel,
        label=[f"{old}={new}" for old, new in (label or {}).items()],
        ylim=ylim and ",".join(map(str, ylim)),
        width=width,
        height=height,
        columns=columns,
        font=expand_home(font),
        font_size=font_size,
        dpi=dpi,
    )
    call("plot", *options, "--", *map(os.path.expanduser, folders))
    return Path(out).expanduser().absolute()
