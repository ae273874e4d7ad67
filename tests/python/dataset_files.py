"""Small made-up files in the formats of paddle.dataset's downloads."""

import gzip
import io
import pickle
import struct
import tarfile
import zipfile

import numpy as np


def tar(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        for name, content in members.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def pixels(count, size):
    return (np.arange(count * size) % 256).astype("uint8").reshape(count, size)


def mnist_images(count):
    return gzip.compress(struct.pack(">4I", 2051, count, 28, 28) + pixels(count, 784).tobytes())


def mnist_labels(count):
    return gzip.compress(struct.pack(">2I", 2049, count) + bytes(i % 10 for i in range(count)))


def housing():
    return "".join(
        " ".join(f"{(row * row + column) % 17 + 0.5:7.2f}" for column in range(14)) + "\n" for row in range(11)
    ).encode()


def cifar(key, batches):
    return tar(
        {name: pickle.dumps({b"data": pixels(len(labels), 3072), key: labels}, 2) for name, labels in batches.items()}
    )


def cifar10():
    batches = {"data_batch_2": [3, 4], "test_batch": [9], "data_batch_1": [5]}
    return cifar(b"labels", {f"cifar-10-batches-py/{name}": labels for name, labels in batches.items()})


def cifar100():
    return cifar(b"fine_labels", {"cifar-100-python/train": [70, 80], "cifar-100-python/test": [99]})


def imdb():
    return tar(
        {
            "aclImdb/test/neg/0_1.txt": "Bad. " * 151 + "dull " * 150,
            "aclImdb/train/neg/0_2.txt": "It's BAD,<br />not good-ish\n",
            "aclImdb/train/pos/1_9.txt": "Good! CAFÉ good\nfilm",
            "aclImdb/train/pos/0_8.txt": "a film",
            "aclImdb/train/unsup/0_0.txt": "other " * 200,
            "aclImdb/test/pos/0_7.txt": "good " * 151 + "film " * 151,
        }
    )


def imikolov():
    return tar(
        {
            "./simple-examples/data/ptb.train.txt": " the cat sat on the mat \n a <unk> cat \n\n the \n",
            "./simple-examples/data/ptb.valid.txt": " the dog sat <unk> \n",
            "./simple-examples/data/ptb.test.txt": " unused unused unused \n",
        }
    )


def movielens():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        movies = "1::Red Kite (1995)::Drama|Comedy\n7::Café, The (Le Kite) (2000)::Drama\n"
        archive.writestr("ml-1m/movies.dat", movies.encode("latin1"))
        archive.writestr("ml-1m/users.dat", "1::F::1::10::48067\n4::M::56::16::70072\n")
        ratings = (f"{(1, 4)[i % 2]}::{(1, 7, 7)[i % 3]}::{i % 5 + 1}::978300760\n" for i in range(40))
        archive.writestr("ml-1m/ratings.dat", "".join(ratings))
    return file.getvalue()


def conll05():
    words = "Cats\nchase\nsmall\ngrey\nmice\nrunning\n\nRain\n\nGo\nhome\n\n"
    props = (
        "-\t(A0*)\t*\nchase\t(V*)\t*\n-\t(A1*\t(A0*\n-\t*\t*\n-\t*)\t*)\nrun\t*\t(V*)\n\n-\n\ngo   (V*)  \n-  (A1*)\n\n"
    )
    return tar(
        {
            "conll05st-release/test.wsj/words/test.wsj.words.gz": gzip.compress(words.encode()),
            "conll05st-release/test.wsj/props/test.wsj.props.gz": gzip.compress(props.encode()),
        }
    )


CONLL05_WORDS = b"<unk>\nbos\neos\nCats\nchase\nsmall\nmice\nrunning\nGo\ncats\n"
CONLL05_VERBS = b"run\nchase\ngo\n"
CONLL05_LABELS = b"B-A0\nI-A0\nB-A1\nI-A1\nB-V\nI-V\nO\n"


def wmt14():
    long = ["a " * 78 + "\tx", "a " * 79 + "\tx", "b\t" + "x " * 80, "b\t" + "x " * 81]
    return tar(
        {
            "wmt14/src.dict": "<s>\n<e>\n<unk>\na\nb\nc\n",
            "wmt14/trg.dict": "<s>\n<e>\n<unk>\nx\né\nz\n",
            "wmt14/train/train": "\n".join(["a b c\tx é z", "no tab", "a\tb\tc", *long, ""]),
            "wmt14/test/test": "b q\té\n",
            "wmt14/gen/gen": "a\tx\n",
        }
    )


def wmt16():
    return tar(
        {
            "wmt16/train": "the dog\tder Hund\na cat a cat a\tdie Kätze die\nno tab\nzoo bee\tZoo\n",
            "wmt16/test": "a bird\tdie Hund\n" + "a " * 90 + "\tdie\n",
            "wmt16/val": "cat\tKätze\n",
        }
    )
