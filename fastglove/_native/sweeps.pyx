"""One pass of AdaGrad over the record store.

A thread works through a stripe (one block of columns against every block of rows) tile by tile,
with its columns in cache. The stripes take turns, in a shuffled order. Each starts one tile before
the last one did, so that none waits at its start, and is finished in a second round:

    turn 0   b b b a        Each letter is a tile. A turn's "a" tiles are one task, and its "b"
    turn 1   b b a a        tiles another. Threads claim all the first in order, then the second,
    turn 2   b a a a        and enter a block of rows only when the task before has left it.
    turn 3   a a a a

So no two threads ever hold the same parameter, nothing is locked, and the result is that of one
thread doing the tasks in order, bit for bit.
"""

cimport cython
from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

import numpy as np

from .dispatch cimport LOTS, WIDEST, Block, Record, Rule, Sampling, Scalars, Simd, Update, Visits
from .hashing cimport mix
from .negatives cimport Dealer, Noise
from .waiting cimport add_one, load, nap, publish

cdef enum:
    RECORDS_AT_ONCE = 8192

CHUNK_RECORDS = RECORDS_AT_ONCE

cpdef enum Loss:
    SQUARED = 0  # of the difference from the log count
    LOGISTIC = 1  # of the cells against drawn negatives

cpdef enum Step:
    NONE = 0  # only measures
    ROWWISE = 1
    STANFORD = 2
    SUM_CONTEXTS = 3


@cython.final
cdef class Side:
    """The word or the context parameters, indexed by block and local id."""

    cdef float[:, :, ::1] vectors, scalars, squares

    def __init__(self, float[:, :, ::1] vectors, float[:, :, ::1] scalars,
                 float[:, :, ::1] squares):
        self.vectors, self.scalars, self.squares = vectors, scalars, squares

    cdef inline Block block(self, Py_ssize_t index) noexcept nogil:
        cdef Block block
        block.vectors, block.squares = &self.vectors[index, 0, 0], NULL
        block.scalars = <Scalars *>&self.scalars[index, 0, 0]
        if self.squares.shape[0]:
            block.squares = &self.squares[index, 0, 0]
        return block


@cython.final
cdef class TileMap:
    """Where the tiles that are in memory lie, so that threads reach them without the GIL."""

    cdef Py_ssize_t[:, ::1] addresses, sizes  # by stripe and tile; a size of -1 if not here
    cdef list held

    def __init__(self, Py_ssize_t blocks):
        self.addresses = np.zeros((blocks, blocks), np.intp)
        self.sizes, self.held = np.full((blocks, blocks), -1, np.intp), []

    def add(self, Py_ssize_t stripe, Py_ssize_t first_tile, const int64_t[::1] starts,
            const uint64_t[::1] records):
        cdef Py_ssize_t at, origin = <Py_ssize_t>&records[0] if records.shape[0] else 0
        self.held.append(records)
        for at in range(starts.shape[0] - 1):
            self.addresses[stripe, first_tile + at] = origin + starts[at] * sizeof(Record)
            self.sizes[stripe, first_tile + at] = starts[at + 1] - starts[at]


@cython.final
cdef class Tie:
    """Makes each word's two vectors equal, but for `signs`, and its two biases too."""

    cdef const float[:, ::1] shares  # of the word side in their mean, by block and local id
    cdef const float[::1] signs

    def __init__(self, const float[:, ::1] shares, const float[::1] signs):
        self.shares, self.signs = shares, signs

    cdef void join(self, Py_ssize_t index, Block words, Block contexts) noexcept nogil:
        cdef Py_ssize_t row, at, stride = self.signs.shape[0]
        cdef const float *signs = &self.signs[0]
        cdef float *word
        cdef float *context
        cdef float share, mean
        for row in range(self.shares.shape[1]):
            share = self.shares[index, row]
            word, context = words.vectors + row * stride, contexts.vectors + row * stride
            for at in range(stride):
                mean = share * word[at] + (1 - share) * signs[at] * context[at]
                word[at], context[at] = mean, signs[at] * mean
            mean = share * words.scalars[row].bias + (1 - share) * contexts.scalars[row].bias
            words.scalars[row].bias = contexts.scalars[row].bias = mean


@cython.final
cdef class Workspace:
    """One thread's buffers."""

    cdef uint32_t[:, ::1] memory
    cdef Visits cells
    cdef Dealer dealer
    cdef double loss

    def __init__(self, Py_ssize_t block_size):
        self.memory = np.zeros((4, RECORDS_AT_ONCE + block_size + 2 * WIDEST), np.uint32)
        self.cells = Visits(
            &self.memory[0, 0], <float *>&self.memory[1, 0], <float *>&self.memory[2, 0],
            &self.memory[3, 0], 0,
        )
        self.dealer = Dealer(block_size, RECORDS_AT_ONCE + block_size)


@cython.final
cdef class Sweep:
    cdef Simd simd
    cdef Update update
    cdef Side rows, columns
    cdef Noise noise
    cdef Rule rule
    cdef Sampling sampling
    cdef uint64_t seed, sweep_seed
    cdef bint mirrored, needs_norms
    cdef Tie tie
    cdef Py_ssize_t blocks, tasks
    cdef int32_t cancelled, claimed
    cdef int32_t[:, ::1] visits  # to each block of rows so far, with a cache line for each
    cdef const Py_ssize_t[::1] stripes  # by turn
    cdef double[::1] losses  # by task
    cdef const float[:, ::1] scales

    def __init__(
        self, Simd simd, Loss loss, Step step, Side rows, Side columns, Noise noise, *,
        int dim, float rate, float bias_rate, float limit,
        double x_max, float alpha, double threshold, float power, uint64_t seed, int epoch,
        bint mirrored, tuple share, const float[:, ::1] scales, Tie tie,
    ):
        """`mirrored` marks the second sweep over one stored triangle, which skips the diagonal.
        `share` is the part of the cells to visit, from (0, 1) for all. With `tie`, a third round
        of tasks joins the sides of each block."""
        if rows.vectors.shape[2] % simd.lanes:
            raise ValueError("the rows do not fit the registers")
        self.simd, self.rows, self.columns, self.noise = simd, rows, columns, noise
        if (loss == Loss.LOGISTIC) != (noise is not None) or (
            step >= Step.STANFORD and (noise is not None or not rows.squares.shape[0])
        ):
            raise ValueError("no kernel has that loss with that step and noise")
        if step == Step.STANFORD:
            self.update = simd.kernels.learn_stanford
        elif step == Step.SUM_CONTEXTS:
            self.update = simd.kernels.sum_contexts
        elif loss == Loss.SQUARED:
            self.update = (
                simd.kernels.measure_squared if step == Step.NONE else simd.kernels.learn_squared
            )
        else:
            self.update = (
                simd.kernels.measure_logistic if step == Step.NONE else simd.kernels.learn_logistic
            )
        self.needs_norms = step == Step.ROWWISE
        self.rule = Rule(rows.vectors.shape[2], dim, rate, bias_rate, limit)
        # Without a threshold, one so low that every float is visited.
        self.sampling = Sampling(
            log2(x_max), alpha, log2(threshold) if threshold else -1e4, power, epoch, 0, False,
            int(share[0] * LOTS), int(share[1] * LOTS), NULL, NULL,
        )
        self.scales = scales
        self.seed, self.mirrored = mix(seed), mirrored
        cdef uint64_t part = self.sampling.first_lot
        self.sweep_seed = mix(self.seed + 2 * epoch + mirrored + (part << 40))
        self.tie, self.blocks = tie, rows.vectors.shape[0]
        self.tasks = self.blocks * (2 if tie is None else 3)
        self.visits = np.zeros((self.blocks, 16), np.int32)
        self.losses = np.zeros(2 * self.blocks)
        cdef Py_ssize_t stripe
        keys = [mix(mix(self.sweep_seed) + stripe) for stripe in range(self.blocks)]
        self.stripes = np.argsort(np.array(keys, np.uint64))

    def cancel(self):
        """Make every running and later call return at once."""
        publish(&self.cancelled, 1)

    def loss(self):
        return float(np.sum(self.losses))

    def has_tasks(self):
        return load(&self.claimed) < self.tasks and not load(&self.cancelled)

    def tiles_of(self, Py_ssize_t task):
        """The stripe of a task of the first two rounds, and the range of its tiles."""
        return self.stripes[task % self.blocks], self.first_tile(task), self.end_tile(task)

    cdef inline Py_ssize_t first_tile(self, Py_ssize_t task) noexcept nogil:
        return self.blocks - 1 - task if task < self.blocks else 0

    cdef inline Py_ssize_t end_tile(self, Py_ssize_t task) noexcept nogil:
        return self.blocks if task < self.blocks else 2 * self.blocks - 1 - task

    def work(self, Workspace space, TileMap in_memory, Py_ssize_t enough):
        """Claim tasks and do them, until they have held `enough` records. Returns that number,
        and any task that is not `in_memory`, which the caller must pass to `train`."""
        cdef Py_ssize_t task, stripe, tile, done = 0, left = -1
        with nogil:
            while done < enough and left < 0 and not load(&self.cancelled):
                task = add_one(&self.claimed)
                if task >= self.tasks:
                    break
                stripe = self.stripes[task % self.blocks]
                if task >= 2 * self.blocks:
                    self.join_sides(task % self.blocks)
                    continue
                for tile in range(self.first_tile(task), self.end_tile(task)):
                    if in_memory.sizes[stripe, tile] < 0:
                        left = task
                for tile in range(self.first_tile(task), self.end_tile(task) if left < 0 else 0):
                    done += in_memory.sizes[stripe, tile]
                    self.visit(
                        space, task, tile, <Record *>in_memory.addresses[stripe, tile],
                        in_memory.sizes[stripe, tile],
                    )
        return done, None if left < 0 else left

    def train(self, Workspace space, Py_ssize_t task, Py_ssize_t first_tile,
              const int64_t[::1] starts, const uint64_t[::1] records):
        """Train the next tiles of a claimed task."""
        cdef Py_ssize_t at
        cdef const Record *source = <Record *>&records[0] if records.shape[0] else NULL
        with nogil:
            for at in range(starts.shape[0] - 1):
                self.visit(
                    space, task, first_tile + at, source + starts[at], starts[at + 1] - starts[at]
                )

    cdef void visit(self, Workspace space, Py_ssize_t task, Py_ssize_t tile,
                    const Record *records, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t turn = task % self.blocks, stripe = self.stripes[turn]
        cdef Py_ssize_t place = (turn + tile + 1) % self.blocks
        if tile == self.first_tile(task):
            space.loss = 0
            if self.noise is not None:
                space.dealer.begin_stripe(self.noise, stripe, self.sweep_seed)
            if task >= self.blocks:
                self.wait(self.blocks - 1, turn + 1)  # for the first task of this turn
            elif self.needs_norms:
                self.simd.kernels.measure_norms(
                    &self.rule, self.columns.block(stripe), self.columns.vectors.shape[1]
                )
        if self.wait(tile, place):
            self.train_tile(space, tile, stripe, records, count)
            self.losses[task] = space.loss
            publish(&self.visits[tile, 0], place + 1)

    cdef void join_sides(self, Py_ssize_t turn) noexcept nogil:
        cdef Py_ssize_t block = self.stripes[turn]
        cdef Py_ssize_t last_tile = (2 * self.blocks - 2 - turn) % self.blocks
        if self.wait(last_tile, self.blocks) and self.wait(block, self.blocks):
            if self.mirrored:
                self.tie.join(block, self.columns.block(block), self.rows.block(block))
            else:
                self.tie.join(block, self.rows.block(block), self.columns.block(block))

    cdef bint wait(self, Py_ssize_t tile, Py_ssize_t visits) noexcept nogil:
        cdef int64_t tries = 0
        while not load(&self.cancelled):
            if load(&self.visits[tile, 0]) >= visits:
                return True
            nap(tries > 2000)
            tries += 1
        return False

    cdef void train_tile(self, Workspace space, Py_ssize_t tile, Py_ssize_t stripe,
                         const Record *records, Py_ssize_t count) noexcept nogil:
        cdef Sampling sampling = self.sampling
        cdef Block rows = self.rows.block(tile), columns = self.columns.block(stripe)
        cdef uint64_t place = <uint64_t>stripe << 48 | <uint64_t>tile << 32
        cdef Py_ssize_t at = 0, end, first_row = 0, end_row
        sampling.salt = mix(self.seed ^ place ^ self.mirrored)
        sampling.skip_diagonal = self.mirrored and tile == stripe
        if self.scales is not None:
            sampling.row_scales = &self.scales[tile, 0]
            sampling.column_scales = &self.scales[stripe, 0]
        while not load(&self.cancelled):
            end = min(at + RECORDS_AT_ONCE, count)
            while end < count and records[end].key >> 16 == records[end - 1].key >> 16:
                end += 1
            self.simd.kernels.sample(&sampling, records + at, end - at, &space.cells)
            if self.noise is None:
                space.loss += self.update(
                    &self.rule, &space.cells, rows, columns, <char *>(records + end)
                )
            else:
                end_row = records[end].key >> 16 if end < count else self.rows.vectors.shape[1]
                space.dealer.begin_rows(
                    self.noise, &space.cells, tile, first_row, end_row,
                    stripe < tile + self.mirrored, mix(self.sweep_seed ^ (place | first_row)),
                )
                while space.dealer.deal(&space.cells):
                    space.loss += self.update(
                        &self.rule, &space.dealer.mixed, rows, columns, <char *>(records + end)
                    )
                first_row = end_row
            if end == count:
                break
            at = end
