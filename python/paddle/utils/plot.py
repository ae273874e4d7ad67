"""Curves that grow while a model trains. Drawing them needs Matplotlib."""

from __future__ import annotations

import importlib
import os
import sys


class PlotData:
    """The points of one curve."""

    def __init__(self) -> None:
        self.step: list[float] = []
        self.value: list[float] = []

    def append(self, step: float, value: float) -> None:
        """Adds a point."""
        self.step.append(step)
        self.value.append(value)

    def reset(self) -> None:
        """Forgets the points."""
        self.step, self.value = [], []


class Ploter:
    """A chart with a curve for each title. With DISABLE_PLOT=True in the environment, it draws nothing."""

    def __init__(self, *args: str) -> None:
        self.__plot_data__ = {title: PlotData() for title in args}

    def append(self, title: str, step: float, value: float) -> None:
        """Adds a point to that curve."""
        self.__plot_data__[title].append(step, value)

    def reset(self) -> None:
        """Forgets every curve's points."""
        for curve in self.__plot_data__.values():
            curve.reset()

    def plot(self, path: str | os.PathLike[str] | None = None) -> None:
        """Saves the chart, or without a path, shows it in place of the notebook cell's output."""
        if os.environ.get("DISABLE_PLOT") == "True":
            return
        pyplot = importlib.import_module("matplotlib.pyplot")
        figure, axes = pyplot.subplots()
        for title, curve in self.__plot_data__.items():
            if curve.step:
                axes.plot(curve.step, curve.value, label=title)
                axes.legend(loc="upper left")
        if path is not None:
            figure.savefig(path)
        elif "IPython" in sys.modules:
            display = importlib.import_module("IPython.display")
            display.clear_output(wait=True)
            display.display(figure)
        pyplot.close(figure)
