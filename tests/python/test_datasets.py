import hashlib
import http.server
import os
import pathlib
import pickle
import re
import subprocess
import sys
import threading
import zipfile

import numpy as np
import pytest

import dataset_files as files
import paddle
from paddle import dataset
from paddle.dataset import common
from support import close


def md5(data):
    return hashlib.md5(data).hexdigest()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        data = self.server.files.get(self.path)
        if data is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if self.server.requests <= self.server.cut_short else data)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """A local server, at which every dataset's addresses point."""
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.cut_short = {}, 0, 0
    server.url = f"http://127.0.0.1:{server.server_port}/"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(common, "DATA_HOME", str(tmp_path))
    for module in (getattr(dataset, name) for name in dataset.__all__):
        for name in [name for name in vars(module) if "URL" in name]:
            monkeypatch.setattr(module, name, server.url + getattr(module, name).rsplit("/", 1)[1])
    dataset.movielens._tables.cache_clear()
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    yield server
    server.shutdown()
    server.server_close()
    thread.join()


@pytest.fixture
def serve(server, monkeypatch):
    def serve(module, **contents):
        for name, data in contents.items():
            server.files["/" + getattr(module, name).rsplit("/", 1)[1]] = data
            monkeypatch.setattr(module, name.replace("URL", "MD5"), md5(data))
        return module

    return serve


def test_a_download_is_cached_and_shows_progress(server, tmp_path, capsys):
    server.files["/data"] = data = b"x" * 300000
    for _ in range(2):
        assert common.download(server.url + "data", "set", md5(data)) == str(tmp_path / "set/data")
    assert server.requests == 1 and common.md5file(tmp_path / "set/data") == md5(data)
    assert "100% of 0.3 MB" in capsys.readouterr().err
    assert pathlib.Path(common.download(server.url + "data", "set", md5(data), "数 据")).read_bytes() == data


def test_a_broken_download_is_tried_again(server):
    server.files["/data"], server.cut_short = b"whole", 2
    assert pathlib.Path(common.download(server.url + "data", "set", None)).read_bytes() == b"whole"


@pytest.mark.parametrize(
    ("sent", "cut_short", "cause"), [(None, 0, "404"), (b"<html>", 0, "whose MD5 is"), (b"good", 9, "2 of 4 bytes")]
)
def test_a_failed_download_changes_nothing(server, tmp_path, sent, cut_short, cause):
    server.files["/data"], server.cut_short = sent, cut_short
    (tmp_path / "data").write_bytes(b"old")
    with pytest.raises(RuntimeError, match=f"{cause}.*{md5(b'good')}, and the file that is there has another"):
        common.download(server.url + "data", "", md5(b"good"))
    assert os.listdir(tmp_path) == ["data"] and (tmp_path / "data").read_bytes() == b"old"


def test_offline_the_error_says_where_to_put_the_file(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(OSError, match=f"refused.*put the file at {re.escape(str(tmp_path))}/uci_housing/housing.data"):
        dataset.uci_housing.train()


def test_datasets_are_imported_when_named():
    script = "import sys, paddle; print('urllib.request' in sys.modules, paddle.dataset.mnist.train.__name__)"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False train\n"
    assert not hasattr(dataset, "absent")


def test_mnist(serve, tmp_path):
    mnist = serve(dataset.mnist, TEST_IMAGE_URL=files.mnist_images(130), TEST_LABEL_URL=files.mnist_labels(130))
    images, labels = zip(*mnist.test()())
    assert images[0].dtype == "float32" and labels == tuple(range(10)) * 13
    close(images, files.pixels(130, 784) / 127.5 - 1)
    assert (tmp_path / "mnist/t10k-images-idx3-ubyte.gz").exists()
    for labels, cause in (
        (files.mnist_labels(3), "2 images, but"),
        (files.mnist_images(2), "no IDX"),
        (b"<p>", "gzip"),
    ):
        serve(mnist, TRAIN_IMAGE_URL=files.mnist_images(2), TRAIN_LABEL_URL=labels)
        with pytest.raises(ValueError, match=cause):
            list(mnist.train()())


def test_uci_housing(serve):
    housing = serve(dataset.uci_housing, URL=files.housing())
    train, test = list(housing.train()()), list(housing.test()())
    features = np.array([sample[0] for sample in train + test])
    assert (len(train), len(test), train[0][1].tolist()) == (8, 3, [13.5])
    close([features.mean(axis=0), np.ptp(features, axis=0)], [np.zeros(13), np.ones(13)])
    close(housing.predict_reader(), test[0][:1])


def test_cifar(serve, tmp_path):
    cifar = serve(dataset.cifar, CIFAR10_URL=files.cifar10(), CIFAR100_URL=files.cifar100())
    readers = cifar.train10(), paddle.reader.firstn(cifar.test10(cycle=True), 2), cifar.train100(), cifar.test100()
    assert [[label for _, label in reader()] for reader in readers] == [[3, 4, 5], [9, 9], [70, 80], [99]]
    close(next(cifar.test10()())[0], files.pixels(1, 3072)[0] / 255)
    serve(cifar, CIFAR10_URL=files.tar({"test_batch": pickle.dumps(os.getcwd)}))
    with pytest.raises(ValueError, match="test_batch in .*cifar-10-python.tar.gz: it names"):
        list(cifar.test10()())
    with pytest.raises(ValueError, match="no images"):
        list(cifar.train10(cycle=True)())


def test_imdb(serve):
    imdb = serve(dataset.imdb, URL=files.imdb())
    words = imdb.word_dict()
    assert words == {b"film": 0, b"good": 1, b"bad": 2, "<unk>": 3}
    assert list(imdb.train(words)()) == [([1, 3, 1, 0], 0), ([3, 0], 0), ([3, 3, 3, 3], 1)]
    assert [(len(ids), label) for ids, label in imdb.test(words)()] == [(302, 0), (301, 1)]


def test_imikolov(serve):
    imikolov = serve(dataset.imikolov, URL=files.imikolov())
    words = imikolov.build_dict(1)
    assert list(words) == ["<e>", "<s>", b"the", b"<unk>", b"cat", b"sat", "<unk>"]
    assert list(imikolov.test(words, 5)()) == [(1, 2, 6, 5, 3), (2, 6, 5, 3, 0)]
    short = [([1, 6, 3, 4], [6, 3, 4, 0]), ([1], [0]), ([1, 2], [2, 0])]
    assert list(imikolov.train(words, 4, imikolov.DataType.SEQ)()) == short


def test_movielens(serve):
    movielens = serve(dataset.movielens, URL=files.movielens())
    assert movielens.movie_categories() == {"Comedy": 0, "Drama": 1}
    assert list(movielens.get_movie_title_dict()) == ["(le", "café,", "kite", "kite)", "red", "the"]
    assert (movielens.max_movie_id(), movielens.max_user_id(), movielens.max_job_id()) == (7, 4, 16)
    test = list(movielens.test()())
    assert test[:2] == [[1, 1, 0, 10, 7, [1], [1, 5, 0, 3], [5.0]], [4, 0, 6, 16, 1, [1, 0], [4, 2], [-3.0]]]
    assert (len(list(movielens.train()())), len(test)) == (36, 4)
    assert np.random.rand() == np.random.RandomState(0).rand()


def test_conll05(serve):
    conll05 = serve(dataset.conll05, DATA_URL=files.conll05(), WORDDICT_URL=files.CONLL05_WORDS, EMB_URL=b"vectors")
    serve(conll05, VERBDICT_URL=files.CONLL05_VERBS, TRGDICT_URL=files.CONLL05_LABELS)
    assert list(conll05.get_dict()[2]) == ["B-A0", "I-A0", "B-A1", "I-A1", "B-V", "I-V", "O"]
    chase, run, go = conll05.test()()
    assert chase[7:] == ([1, 1, 1, 1, 0, 0], [0, 4, 2, 3, 3, 6]) and run[8] == [6, 6, 0, 1, 1, 4]
    assert go == ([8, 0], [1, 1], [1, 1], [8, 8], [0, 0], [2, 2], [2, 2], [1, 1], [4, 2])
    assert conll05.get_embedding().endswith("conll05st/conll05st%2Femb")


def test_wmt14(serve):
    wmt14 = serve(dataset.wmt14, URL_TRAIN=files.wmt14())
    first, *long = wmt14.train(5)()
    assert first == ([0, 3, 4, 2, 1], [0, 3, 4, 2], [3, 4, 2, 1])
    assert [(len(source), len(target)) for source, target, _ in long] == [(80, 2), (3, 81)]
    assert list(wmt14.test(30)()) == [([0, 4, 2, 1], [0, 4], [4, 1])]
    assert wmt14.get_dict(5)[1][4] == "é" and wmt14.get_dict(5, reverse=False)[0]["b"] == 4


def test_wmt16(serve):
    wmt16 = serve(dataset.wmt16, DATA_URL=files.wmt16())
    assert wmt16.get_dict("de", 6, reverse=True) == dict(enumerate(["<s>", "<e>", "<unk>", "die", "der", "Hund"]))
    assert next(wmt16.train(6, 100)()) == ([0, 5, 2, 1], [0, 4, 5], [4, 5, 1])
    assert next(wmt16.test(6, 100, "de")()) == ([0, 3, 5, 1], [0, 3, 2], [3, 2, 1])
    assert list(wmt16.validation(3, -1)()) == [([0, 2, 1], [0, 6], [6, 1])]
    with pytest.raises(ValueError, match="'en' or 'de'"):
        wmt16.train(5, 5, "fr")


def test_images_are_resized_cropped_and_centred(tmp_path):
    cv2 = pytest.importorskip("cv2")
    pixels = np.random.randint(0, 255, (20, 30, 3), "uint8")
    cv2.imwrite(str(tmp_path / "a.png"), pixels)
    got = dataset.image.load_and_transform(tmp_path / "a.png", 20, 10, False, mean=[1, 2, 3])
    close(got, (pixels[5:15, 10:20] - [1, 2, 3]).transpose(2, 0, 1))
    assert dataset.image.resize_short(pixels, 7).shape == (7, 10, 3)
    rows = {tuple(dataset.image.simple_transform(np.uint8([[0, 1, 2]] * 2), 2, 2, True, False)[0]) for _ in range(40)}
    assert rows == {(0, 1), (1, 0), (1, 2), (2, 1)}
    (tmp_path / "b.png").write_text("text")
    with pytest.raises(ValueError, match="b.png: the bytes are no image"):
        dataset.image.load_image(tmp_path / "b.png")


def test_an_archive_of_images_becomes_batches(tmp_path):
    (tmp_path / "all.tgz").write_bytes(files.tar({"a": "1", "b": "2", "c": "3", "d": "4"}))
    listing = dataset.image.batch_images_from_tar(str(tmp_path / "all.tgz"), "train", {"a": 7, "c": 8, "d": 9}, 2)
    batches = [pickle.loads(pathlib.Path(path).read_bytes()) for path in pathlib.Path(listing).read_text().split()]
    assert batches == [{"data": [b"1", b"3"], "label": [7, 8]}, {"data": [b"4"], "label": [9]}]


def test_flowers(serve, tmp_path):
    cv2, matlab = pytest.importorskip("cv2"), pytest.importorskip("scipy.io")
    matlab.savemat(tmp_path / "both.mat", {"labels": [[7, 8, 9]], "tstid": [[1, 3]], "trnid": [[2]]})
    black, matrices = (
        cv2.imencode(".jpg", np.zeros((8, 9, 3), "uint8"))[1].tobytes(),
        (tmp_path / "both.mat").read_bytes(),
    )
    images = files.tar({f"jpg/image_{number:05}.jpg": black for number in (3, 1, 2)})
    flowers = serve(dataset.flowers, DATA_URL=images, LABEL_URL=matrices, SETID_URL=matrices)
    assert [label for _, label in flowers.train()()] == [8, 6]
    samples = flowers.test(use_xmap=False, cycle=True)()
    for pixels, label in (next(samples), next(samples)):
        close(pixels.reshape(3, 224 * 224)[:, 0], [-103.94, -116.78, -123.68])
        assert label == 7


def test_voc2012(serve, tmp_path):
    image, voc = pytest.importorskip("PIL.Image"), dataset.voc2012
    image.new("RGB", (3, 2)).save(tmp_path / "a.jpg")
    classes = image.new("P", (3, 2), 5)
    classes.putpalette(range(90))
    classes.save(tmp_path / "a.png")
    members = {path.format("a"): (tmp_path / f"a{path[-4:]}").read_bytes() for path in (voc.DATA_FILE, voc.LABEL_FILE)}
    serve(voc, VOC_URL=files.tar({voc.SET_FILE.format("val"): "a\n", **members}))
    ((pixels, labels),) = voc.val()()
    assert pixels.shape == (2, 3, 3) and labels.tolist() == [[5] * 3] * 2


def test_sentiment(serve, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "reviews.zip", "w") as archive:
        for name, text in {"neg/b": "bad", "neg/a": "Bad film...", "pos/a": "film", "pos/b": "bad?"}.items():
            archive.writestr(f"movie_reviews/{name}.txt", text)
    sentiment = serve(dataset.sentiment, URL=(tmp_path / "reviews.zip").read_bytes())
    monkeypatch.setattr(sentiment, "NUM_TRAINING_INSTANCES", 3)
    assert sentiment.get_word_dict() == [("bad", 0), ("film", 1), ("...", 2), ("?", 3)]
    assert list(sentiment.train()) == [([0, 1, 2], 0), ([1], 1), ([0], 0)] and list(sentiment.test()) == [([0, 3], 1)]


def test_mq2007(tmp_path):
    (tmp_path / "MQ2007").mkdir()
    (tmp_path / "MQ2007/a").write_text("0 qid:1 1:.1 #x\n2 qid:1 1:.2\n0 qid:1 1:.3\n0 qid:2 1:.4\n")

    def read(format):
        return list(dataset.mq2007.train(filepath="a", format=format))

    assert [(better[0], worse[0]) for _, better, worse in read("pairwise")] == [(0.2, 0.1), (0.2, 0.3)]
    assert [score for score, _ in read("pointwise")] == [2, 0, 0]
    ((scores, features),) = read("listwise")
    assert scores.tolist() == [[2], [0], [0]] and features.shape == (3, 46) and (features[:, 1:] == -1).all()


def test_a_dataset_is_split_between_trainers(tmp_path):
    common.split(lambda: range(7), 2, str(tmp_path / "%d.part"))
    shares = [list(common.cluster_files_reader(str(tmp_path / "*.part"), 2, rank)()) for rank in range(2)]
    assert shares == [[0, 1, 4, 5], [2, 3, 6]]
