"""Damaged programs, binary and in text: parsed, copied, pruned, differentiated and run.

Most damage to bytes only gives a message that does not parse, so most cases change the message's fields instead.
"""

import contextlib
import functools
import random
import signal

import numpy as np

import paddle
from paddle import fluid
from paddle.fluid import _core, layers
from paddle.fluid.proto import framework_pb2
from support import CPU, sequences

from . import INT32_EDGES, INT64_EDGES, damage, integer, real

REFUSALS = fluid.core.EnforceNotMet
OPS = sorted(_core.describe_ops())
# These become other ops when a program is parsed.
FOREIGN_OPS = """recurrent read mv multi_dot diag_v2 kthvalue index_add fusion_gru fusion_lstm fusion_repeated_fc_relu
    fusion_seqconv_eltadd_relu fusion_seqpool_concat fused_embedding_seq_pool fused_elemwise_activation inplace_abn
    conditional_block_infer merge_lod_tensor_infer empty depend memcpy select_input select_output""".split()  # noqa: SIM905
FEED = {
    "rows": sequences(np.linspace(-1, 1, 20, dtype="float32").reshape(5, 4), [2, 3]),
    "ids": sequences(np.int64([[1], [0], [3], [2], [1]]), [2, 3]),
    "image": np.linspace(-1, 1, 2 * 3 * 8 * 8, dtype="float32").reshape(2, 3, 8, 8),
}


def dynamic_rnn(rows, ids, image):
    rnn, first = layers.DynamicRNN(), layers.sequence_pool(rows, "sum")
    words = layers.embedding(ids, [4, 4], is_sparse=True)
    with rnn.block():
        word, state, context = rnn.step_input(words), rnn.memory(init=first), rnn.static_input(rows)
        weights = layers.sequence_softmax(
            layers.fc(layers.concat([context, layers.sequence_expand(state, context)], 1), 1)
        )
        new = layers.fc([word, state, layers.sequence_pool(context * weights, "sum")], 4, act="tanh")
        rnn.update_memory(state, new)
        rnn.output(new)
    return layers.sequence_last_step(rnn())


def static_rnn(rows, ids, image):
    rnn, steps = layers.StaticRNN(), layers.reshape(image, [4, 6, 16])
    with rnn.step():
        step = rnn.step_input(steps)
        state = rnn.memory(shape=[-1, 4], batch_ref=step)
        new = layers.fc([step, state], 4, act="sigmoid")
        rnn.update_memory(state, new)
        rnn.step_output(new)
    return rnn()


def branches_and_arrays(rows, ids, image):
    array = layers.create_array("float32")

    def turn(i, x):
        layers.array_write(x, i, array)
        return i + 1, layers.cond(i < 1, lambda: layers.fc(x, 4), lambda: layers.dropout(x, 0.5))

    zero = layers.zeros([1], "int64")
    layers.while_loop(lambda i, x: i < 3, turn, [layers.assign(zero), rows * 2])
    return layers.tensor_array_to_tensor(array, 0)[0] + layers.reduce_sum(layers.array_read(array, zero))


def long_loop(rows, ids, image):
    """It has enough turns to become a tape."""
    steps, array = layers.reshape(image, [24, 4, 4]), layers.create_array("float32")

    def turn(i, state):
        step = layers.reshape(layers.slice(steps, [0], [i], [i + 1]), [4, 4])
        new = layers.softmax(layers.fc(layers.concat([step, layers.gather(state, i % 4) * state], 1), 4))
        layers.array_write(new, i, array)
        return i + 1, layers.cond(layers.reduce_max(new) > 0.4, lambda: new * 0.5, lambda: layers.tanh(new + state))

    layers.while_loop(lambda i, state: i < 24, turn, [layers.zeros([1], "int64"), layers.ones([4, 4], "float32")])
    return layers.tensor_array_to_tensor(array, 0)[0]


def second_generation(rows, ids, image):
    x = paddle.nn.functional.interpolate(paddle.nn.Conv2D(3, 4, 3)(image), scale_factor=2, mode="bilinear")
    best, places = paddle.topk(paddle.einsum("nchw,ncwk->nhk", x, x).cumsum(1), 3)
    return paddle.where(places > 4, best, best.mean(-1, keepdim=True))[:, ::2].flatten(1)


def images(rows, ids, image):
    x = layers.batch_norm(layers.conv2d(image, 8, 3, padding=1), "relu", is_test=True)
    y = layers.conv2d(layers.hard_swish(layers.conv2d(x, 8, 3, padding=1, groups=8)), 8, 1) + x
    small = layers.pool2d(y, 2, pool_stride=2)
    joined = layers.concat(
        [layers.resize_nearest(small, scale=2), layers.conv2d_transpose(small, 4, None, 2, stride=2)], 1
    )
    return layers.fc(layers.pool2d(joined, pool_type="avg", global_pooling=True), 3)


def attention(rows, ids, image):
    x = layers.layer_norm(layers.fc(image, 8, 3))
    q, k, v = (layers.transpose(layers.fc(x, 8, 3), [0, 2, 1, 3]) for _ in range(3))
    return layers.matmul(layers.softmax(layers.matmul(q, k, transpose_y=True) * 0.3), v)


def tagger(rows, ids, image):
    both = [layers.dynamic_gru(layers.fc(rows, 12), 4, is_reverse=back) for back in (False, True)]
    scores = layers.fc(layers.dynamic_lstm(layers.fc(layers.concat(both, 1), 16), 16)[0], 4)
    return layers.linear_chain_crf(scores, ids, fluid.ParamAttr("transitions"))


def beam_search(rows, ids, image):
    embed = functools.partial(fluid.embedding, size=[5, 4])
    decoder = layers.BeamSearchDecoder(layers.GRUCell(4), 0, 1, 2, embed, lambda x: layers.fc(x, 5, 2))
    return layers.dynamic_decode(decoder, layers.sequence_first_step(rows), max_step_num=2)[0]


MODELS = (dynamic_rnn, static_rnn, branches_and_arrays, long_loop, second_generation, images, attention, tagger)
MODELS += (beam_search,)


@functools.cache
def sample(model, trained):
    """A program's bytes, the name of its result, and its weights."""
    main, startup, scope = fluid.Program(), fluid.Program(), fluid.Scope()
    startup.random_seed = 1
    with fluid.program_guard(main, startup), fluid.unique_name.guard():
        rows, ids = fluid.data("rows", [None, 4], "float32", 1), fluid.data("ids", [None, 1], "int64", 1)
        result = model(rows, ids, fluid.data("image", [None, 3, 8, 8]))
        if trained and model is not beam_search:
            fluid.optimizer.Adam().minimize(layers.mean(result))
    fluid.Executor(CPU).run(startup, scope=scope)
    names = [each.name for each in startup.list_vars() if each.persistable]
    weights = {name: np.array(scope.find_var(name).get_tensor()) for name in names}
    return main.desc.serialize_to_string(), result.name, weights


def other_scalar(chance, field, value, names):
    if field.enum_type:
        return chance.choice(field.enum_type.values).number
    if isinstance(value, str):
        return chance.choice(chance.choice([OPS, FOREIGN_OPS]) if field.name == "type" else names)
    if isinstance(value, bool):
        return not value
    if isinstance(value, float):
        return real(chance)
    return integer(chance, value, INT64_EDGES if field.type == field.TYPE_INT64 else INT32_EDGES)


def change_field(chance, message, names):
    """Goes down to some field, and changes, drops, repeats or moves it."""
    fields = message.ListFields()
    if not fields:
        return
    field, value = chance.choices(fields, [6 if field.message_type else 1 for field, _ in fields])[0]
    if not hasattr(value, "append"):
        if field.message_type:
            return change_field(chance, value, names)
        return setattr(message, field.name, other_scalar(chance, field, value, names))
    at, action = chance.randrange(len(value)), chance.random()
    if action < 0.9 and field.message_type:
        change_field(chance, value[at], names)
    elif action < 0.7:
        value[at] = other_scalar(chance, field, value[at], names)
    elif chance.random() < 0.5:
        del value[at]
    else:
        value.insert(chance.randint(0, len(value)), chance.choice([value.pop, value.__getitem__])(at))


def change_fields(chance, data):
    program = framework_pb2.ProgramDesc.FromString(data)
    names = [var.name for block in program.blocks for var in block.vars] + ["", "X", "Out", "sub_block", "@EMPTY@"]
    for _ in range(chance.choice([1, 1, 2, 3, 6])):
        change_field(chance, program, names)
    return program.SerializePartialToString()


@contextlib.contextmanager
def interrupted_after(seconds):
    """A loop may rightly have become endless, but must still answer Ctrl-C."""
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def use(chance, desc, result, weights):
    request = _core.GradientRequest()
    request.targets, request.sources = [result], ["rows", "image", *weights]
    side_use = chance.choice(
        [
            desc.serialize_to_string,
            desc.forward_only,
            lambda: desc.pruned(list(FEED), [result]),
            lambda: _core.append_gradients(desc, request),
        ]
    )
    # Names may be any bytes, which Python cannot show.
    with contextlib.suppress(UnicodeDecodeError):
        with contextlib.suppress(REFUSALS):
            side_use()
        program, scope = fluid.Program._construct_from_desc(_core.ProgramDesc(desc)), fluid.Scope()
        for name, value in weights.items():
            scope.var(name).get_tensor().set(value, CPU)
        with interrupted_after(0.5):
            executor = fluid.Executor(CPU)
            for _ in range(chance.choice([1, 1, 4])):  # Work on weights is folded from the third run.
                executor.run(program, FEED, [result], scope=scope, return_numpy=False)


def attempt(number, note):
    chance = random.Random(number)
    model = chance.choice(MODELS)
    data, result, weights = sample(model, chance.random() < 0.3)
    form = chance.choice(["fields", "fields", "fields", "bytes", "text"])
    note(f"{model.__name__} {form}")
    if form == "text":
        desc = _core.ProgramDesc.from_text(damage(chance, _core.ProgramDesc(data).to_text().encode()))
    else:
        desc = _core.ProgramDesc((change_fields if form == "fields" else damage)(chance, data))
    use(chance, desc, result, weights)
