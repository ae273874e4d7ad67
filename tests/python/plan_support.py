"""Helpers for the tests of the passes."""

from paddle.fluid import layers
from support import close, flags, start


def check_against_plain(fetches, *feeds):
    """Some choices rest on the run before, so each feed is run several times."""
    executor = start()
    with flags(optimize_plans=False, paddle_num_threads=1):
        expected = [executor.run(feed=feed, fetch_list=fetches) for feed in feeds]
    with flags(paddle_num_threads=2):
        for feed, wanted in list(zip(feeds, expected)) * 3:
            for got, want in zip(executor.run(feed=feed, fetch_list=fetches), wanted):
                close(got, want, 1e-10)


def final_plan(capfd, fetches, feed):
    executor = start()
    with flags(print_plans=True):
        executor.run(feed=feed, fetch_list=fetches)
    return capfd.readouterr().err.split("plan after")[-1]


def number(value):
    return layers.fill_constant([1], "int64", value)
