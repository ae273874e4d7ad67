"""Film ratings. A sample is [user, gender, age, job, film, category ids, title word ids, [2 * stars - 5]]."""

from __future__ import annotations

import functools
import re
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..reader.prefetch import Reader
from . import common, vocabulary

__all__ = [
    "age_table",
    "get_movie_title_dict",
    "max_job_id",
    "max_movie_id",
    "max_user_id",
    "movie_categories",
    "movie_info",
    "test",
    "train",
    "user_info",
]

URL = "https://dataset.bj.bcebos.com/movielens%2Fml-1m.zip"
MD5 = "c4d9eecfca2ab87c1945afe126590906"
age_table = [1, 18, 25, 35, 45, 50, 56]


class MovieInfo:
    def __init__(self, index: int | str, categories: list[str], title: str) -> None:
        self.index, self.categories, self.title = int(index), categories, title

    def value(self) -> list[Any]:
        tables = _tables()
        words = [tables.title_words[word] for word in self.title.lower().split()]
        return [self.index, [tables.categories[category] for category in self.categories], words]

    def __repr__(self) -> str:
        return f"<MovieInfo id({self.index}), title({self.title}), categories({self.categories})>"


class UserInfo:
    def __init__(self, index: int | str, gender: str, age: int | str, job_id: int | str) -> None:
        self.index, self.is_male, self.job_id = int(index), gender == "M", int(job_id)
        self.age = age_table.index(int(age))

    def value(self) -> list[int]:
        return [self.index, 0 if self.is_male else 1, self.age, self.job_id]

    def __repr__(self) -> str:
        gender = "M" if self.is_male else "F"
        return f"<UserInfo id({self.index}), gender({gender}), age({age_table[self.age]}), job({self.job_id})>"


class _Tables(NamedTuple):
    path: str
    movies: dict[int, MovieInfo]
    users: dict[int, UserInfo]
    categories: dict[str, int]
    title_words: dict[str, int]


def _records(path: str, table: str) -> Iterator[list[str]]:
    with zipfile.ZipFile(path) as archive, archive.open(f"ml-1m/{table}.dat") as file:
        yield from (line.strip().decode("latin1").split("::") for line in file if line.strip())


@functools.cache
def _tables() -> _Tables:
    path = common.download(URL, "movielens", MD5)
    movies = {
        int(index): MovieInfo(index, categories.split("|"), re.sub(r"\(\d+\)$", "", title))
        for index, title, categories in _records(path, "movies")
    }
    users = {int(record[0]): UserInfo(*record[:4]) for record in _records(path, "users")}
    # Sorted, so that a model trained in one process can be used in another.
    categories = sorted({category for movie in movies.values() for category in movie.categories})
    words = sorted({word for movie in movies.values() for word in movie.title.lower().split()})
    return _Tables(path, movies, users, vocabulary.numbered(categories), vocabulary.numbered(words))


def _reader(is_test: bool, rand_seed: int, test_ratio: float) -> Reader:
    def samples() -> Iterator[list[Any]]:
        tables, generator = _tables(), np.random.RandomState(rand_seed)
        for user, movie, stars, _ in _records(tables.path, "ratings"):
            if (generator.random_sample() < test_ratio) == is_test:
                yield [*tables.users[int(user)].value(), *tables.movies[int(movie)].value(), [float(stars) * 2 - 5]]

    return samples


def train(*, rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    """A reader of the ratings that are not held out."""
    return _reader(False, rand_seed, test_ratio)


def test(*, rand_seed: int = 0, test_ratio: float = 0.1) -> Reader:
    """A reader of the ratings that are held out."""
    return _reader(True, rand_seed, test_ratio)


def get_movie_title_dict() -> dict[str, int]:
    """The id of each word of the titles."""
    return _tables().title_words


def movie_categories() -> dict[str, int]:
    """The id of each category."""
    return _tables().categories


def movie_info() -> dict[int, MovieInfo]:
    """Each film's description, by its id."""
    return _tables().movies


def user_info() -> dict[int, UserInfo]:
    """Each user's description, by their id."""
    return _tables().users


def max_movie_id() -> int:
    """The greatest id of a film."""
    return max(movie_info())


def max_user_id() -> int:
    """The greatest id of a user."""
    return max(user_info())


def max_job_id() -> int:
    """The greatest id of a user's job."""
    return max(user.job_id for user in user_info().values())


def fetch() -> None:
    _tables()
