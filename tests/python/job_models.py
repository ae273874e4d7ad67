"""Small models and their data, which the ranks of a job and the single process that checks them share."""

import numpy as np

import paddle
from paddle import fluid
from paddle.fluid import layers

BATCH, EPOCHS = 4, 2
WORDS = 30


def samples(count):
    """Features, words and a label."""
    random = np.random.RandomState(1)
    return [
        (random.randn(6).astype("float32"), random.randint(WORDS, size=random.randint(1, 6)), random.randint(3))
        for _ in range(count)
    ]


def batches(ranks):
    """Of 1 to 4 samples. The last is a round of its own, for rank 0 alone."""
    data = iter(samples(BATCH * (2 * ranks + 1)))
    return [[next(data) for _ in range(1 + position % BATCH)] for position in range(2 * ranks + 1)]


def joined(ranks):
    """The batches that the ranks use at once, as one."""
    dealt = batches(ranks)
    return [sum(dealt[at : at + ranks], []) for at in range(0, len(dealt), ranks)]


def mlp(x, words):
    return layers.fc(layers.fc(x, 16, act="tanh"), 3)


def normalized(x, words):
    image = layers.batch_norm(layers.reshape(layers.fc(x, 12, bias_attr=False), [-1, 3, 2, 2]), act="tanh")
    return layers.fc(image, 3)


def lstm(x, words):
    hidden, _ = layers.dynamic_lstm(layers.fc(layers.embedding(words, [WORDS, 4]), 16), 16)
    return layers.fc(layers.sequence_last_step(hidden), 3)


def sparse(x, words):
    rows = layers.embedding(words, [WORDS, 4], is_sparse=True, padding_idx=0)
    return layers.fc([x, layers.sequence_pool(rows, "sum")], 3)


MODELS = {model.__name__: model for model in (mlp, normalized, lstm, sparse)}


class Graph:
    """A model with its own programs and scope. `wrap` may change the optimiser."""

    def __init__(self, name, seed=1, wrap=lambda optimizer: optimizer, place=None):
        self.program, self.startup, self.scope = fluid.Program(), fluid.Program(), fluid.Scope()
        self.startup.random_seed = seed
        with fluid.program_guard(self.program, self.startup), fluid.unique_name.guard():
            x, words = fluid.data("x", [None, 6]), fluid.data("words", [None, 1], "int64", lod_level=1)
            self.inputs = [x, words, fluid.data("label", [None, 1], "int64")]
            self.loss = layers.mean(layers.softmax_with_cross_entropy(MODELS[name](x, words), self.inputs[2]))
            rate, clip = layers.exponential_decay(0.2, 2, 0.8), fluid.clip.GradientClipByGlobalNorm(0.8)
            wrap(fluid.optimizer.Momentum(rate, 0.9, grad_clip=clip)).minimize(self.loss)
        self.feed = fluid.DataFeeder(self.inputs, fluid.CPUPlace()).feed
        self.executor = fluid.Executor(place or fluid.CPUPlace())
        self.executor.run(self.startup, scope=self.scope)

    def train(self, reader, program=None, epochs=EPOCHS):
        for _ in range(epochs):
            for batch in reader():
                self.executor.run(program or self.program, self.feed(batch), [self.loss], scope=self.scope)
        return self.state()

    def state(self):
        names = [each.name for each in self.program.list_vars() if each.persistable]
        return {name: np.array(self.scope.find_var(name).get_tensor()) for name in names}


class Net(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.norm = paddle.nn.Linear(6, 8, bias_attr=False), paddle.nn.BatchNorm1D(2)
        self.table = paddle.nn.Embedding(WORDS, 6, sparse=True)
        self.second, self.unused = paddle.nn.Linear(8, 3), paddle.nn.Linear(2, 2)

    def forward(self, x, word):
        x = x + self.table(word)
        return self.second(paddle.tanh(self.norm(self.first(x).reshape([-1, 2, 4]))).flatten(1))


def train_eagerly(reader, seed=1, wrap=lambda net: net):
    paddle.seed(seed)
    net = wrap(paddle.nn.SyncBatchNorm.convert_sync_batchnorm(Net()))
    rate = fluid.dygraph.ExponentialDecay(0.2, 2, 0.8)
    optimizer = fluid.optimizer.Momentum(rate, 0.9, parameter_list=net.parameters())
    for _ in range(EPOCHS):
        for batch in reader():
            x, word, label = (paddle.to_tensor(np.stack(each)) for each in zip(*((x, w[0], y) for x, w, y in batch)))
            loss = paddle.nn.functional.cross_entropy(net(x, word), label)
            if hasattr(net, "scale_loss"):
                net.scale_loss(loss).backward()
                net.apply_collective_grads()
            else:
                loss.backward()
            optimizer.minimize(loss)
            net.clear_gradients()
    assert net.parameters()[-1].grad is None
    return {name: each.numpy() for name, each in net.state_dict().items()}
