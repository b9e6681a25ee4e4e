"""One pass of AdaGrad over the record store.

A sweep takes the stripes (one block of columns against every block of rows) in a given order. A
thread works through a stripe tile by tile, with its columns in cache, and enters a block of rows
only after the stripe before has left it. So no two threads ever hold the same parameter, nothing
is locked, and the result is that of one thread doing the stripes in order, bit for bit.
"""

cimport cython
from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from posix.unistd cimport usleep

import numpy as np

from .dispatch cimport (
    LONGEST_ROW, LOTS, WIDEST, Block, Record, Rule, Sampling, Scalars, Simd, Update, Visits
)
from .hashing cimport mix, unit_interval

cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef extern from * nogil:
    int32_t load_acquire "__atomic_load_n"(const int32_t *, int)
    void store_release "__atomic_store_n"(int32_t *, int32_t, int)
    enum:
        ACQUIRE "__ATOMIC_ACQUIRE"
        RELEASE "__ATOMIC_RELEASE"

cdef enum:
    RECORDS_AT_ONCE = 2048
    NOISE_ENTRIES_PER_WORD = 16

CHUNK_RECORDS = RECORDS_AT_ONCE

cpdef enum Loss:
    SQUARED = 0  # of the difference from the log count
    LOGISTIC = 1  # of the cells against drawn negatives

cpdef enum Step:
    NONE = 0  # only measures
    ROWWISE = 1
    STANFORD = 2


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
cdef class Noise:
    """Skip-gram's negatives: row r and column c meet `row_masses[r] * column_masses[c]` times."""

    cdef const float[:, ::1] row_masses, column_masses
    cdef const uint16_t[::1] local_ids, ranks
    cdef float weight
    cdef bint one_triangle

    def __init__(self, const float[:, ::1] row_masses, const float[:, ::1] column_masses,
                 const uint16_t[::1] local_ids, float weight, bint one_triangle):
        """`local_ids` lists a block's words by frequency; each negative is given `weight`."""
        self.row_masses, self.column_masses = row_masses, column_masses
        self.local_ids, self.ranks = local_ids, np.argsort(local_ids).astype(np.uint16)
        self.weight, self.one_triangle = weight, one_triangle


@cython.final
cdef class Workspace:
    """One thread's buffers."""

    cdef uint32_t[:, ::1] memory
    cdef Visits cells, mixed
    cdef Py_ssize_t capacity
    # Columns by falling frequency, each repeated in proportion to its mass.
    cdef uint16_t[::1] noise_columns
    cdef int32_t[::1] noise_starts
    cdef double noise_unit
    cdef double loss

    def __init__(self, Py_ssize_t block_size):
        self.capacity = RECORDS_AT_ONCE + block_size
        self.memory = np.zeros((8, self.capacity + 2 * WIDEST), np.uint32)
        self.cells, self.mixed = self.visits(0), self.visits(4)
        self.noise_columns = np.zeros(NOISE_ENTRIES_PER_WORD * block_size + 1, np.uint16)
        self.noise_starts = np.zeros(block_size + 1, np.int32)

    cdef Visits visits(self, int first):
        return Visits(
            &self.memory[first, 0],
            <float *>&self.memory[first + 1, 0],
            <float *>&self.memory[first + 2, 0],
            &self.memory[first + 3, 0],
            0,
        )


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
    cdef int32_t cancelled
    cdef int32_t[:, ::1] tiles_done  # a cache line for each turn
    cdef double[::1] losses
    cdef const float[:, ::1] scales

    def __init__(
        self, Simd simd, Loss loss, Step step, Side rows, Side columns, Noise noise, *,
        int dim, float rate, float bias_rate, float limit,
        double x_max, float alpha, double threshold, uint64_t seed, int epoch, bint mirrored,
        tuple share, const float[:, ::1] scales,
    ):
        """`mirrored` marks the second sweep over one stored triangle, which skips the diagonal.
        `share` is the part of the cells to visit, from (0, 1) for all."""
        if rows.vectors.shape[2] > LONGEST_ROW or rows.vectors.shape[2] % simd.lanes:
            raise ValueError("the rows do not fit the registers")
        self.simd, self.rows, self.columns, self.noise = simd, rows, columns, noise
        if (loss == Loss.LOGISTIC) != (noise is not None) or (
            step == Step.STANFORD and loss != Loss.SQUARED
        ):
            raise ValueError("no kernel has that loss with that step and noise")
        if step == Step.STANFORD:
            self.update = simd.kernels.learn_stanford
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
            log2(x_max), alpha, log2(threshold) if threshold else -1e4, epoch, 0, False,
            int(share[0] * LOTS), int(share[1] * LOTS), NULL, NULL,
        )
        self.scales = scales
        self.seed, self.mirrored = mix(seed), mirrored
        cdef uint64_t part = self.sampling.first_lot
        self.sweep_seed = mix(self.seed + 2 * epoch + mirrored + (part << 40))
        self.tiles_done = np.zeros((rows.vectors.shape[0], 16), np.int32)
        self.losses = np.zeros(rows.vectors.shape[0])

    def cancel(self):
        """Make every running and later call return at once."""
        store_release(&self.cancelled, 1, RELEASE)

    def stripe_order(self):
        """A shuffle of the stripes that depends on the seed, the epoch and the direction."""
        cdef Py_ssize_t stripe
        keys = [mix(mix(self.sweep_seed) + stripe) for stripe in range(self.losses.shape[0])]
        return np.argsort(np.array(keys, np.uint64)).tolist()

    def loss(self):
        return float(np.sum(self.losses))

    def train(self, Workspace space, Py_ssize_t turn, Py_ssize_t stripe, Py_ssize_t first_tile,
              const int64_t[::1] starts, const uint64_t[::1] records):
        """Train the next tiles of `stripe`, which is number `turn` of this sweep."""
        cdef Py_ssize_t at, tile
        cdef const Record *source = <Record *>&records[0] if records.shape[0] else NULL
        with nogil:
            if first_tile == 0:
                space.loss = 0
                if self.needs_norms:
                    self.simd.kernels.measure_norms(
                        &self.rule, self.columns.block(stripe), self.columns.vectors.shape[1]
                    )
                if self.noise is not None:
                    self.deal_noise(space, stripe)
            for at in range(starts.shape[0] - 1):
                tile = first_tile + at
                if not self.wait(turn, tile):
                    break
                self.train_tile(
                    space, tile, stripe, source + starts[at], starts[at + 1] - starts[at]
                )
                store_release(&self.tiles_done[turn, 0], tile + 1, RELEASE)
            self.losses[turn] = space.loss

    cdef bint wait(self, Py_ssize_t turn, Py_ssize_t tile) noexcept nogil:
        cdef int tries = 0
        while not load_acquire(&self.cancelled, ACQUIRE):
            if turn == 0 or load_acquire(&self.tiles_done[turn - 1, 0], ACQUIRE) > tile:
                return True
            if tries < 2000:
                tries += 1
                sched_yield()
            else:
                usleep(50)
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
        while not load_acquire(&self.cancelled, ACQUIRE):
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
                self.train_with_noise(
                    space, tile, stripe, first_row, end_row, <char *>(records + end)
                )
                first_row = end_row
            if end == count:
                break
            at = end

    cdef void deal_noise(self, Workspace space, Py_ssize_t stripe) noexcept nogil:
        cdef const float *masses = &self.noise.column_masses[stripe, 0]
        cdef Py_ssize_t rank, words = self.noise.local_ids.shape[0], filled = 0
        cdef Py_ssize_t entries = NOISE_ENTRIES_PER_WORD * words
        # A fresh offset in each sweep makes the rounding to whole entries unbiased.
        cdef double reach = unit_interval(mix(self.sweep_seed + stripe)), total = 0
        for rank in range(words):
            total += masses[rank]
        space.noise_unit = total / entries
        for rank in range(words):
            space.noise_starts[rank] = filled
            if total > 0:
                reach += masses[self.noise.local_ids[rank]] / space.noise_unit
            while filled < min(<Py_ssize_t>reach, entries):
                space.noise_columns[filled] = self.noise.local_ids[rank]
                filled += 1
        space.noise_starts[words] = filled

    cdef void train_with_noise(self, Workspace space, Py_ssize_t tile, Py_ssize_t stripe,
                               Py_ssize_t first_row, Py_ssize_t end_row,
                               const char *upcoming) noexcept nogil:
        """Train the sampled cells of these rows, with each row's negatives spread among them."""
        cdef Block rows = self.rows.block(tile), columns = self.columns.block(stripe)
        cdef Visits cells = space.cells, mixed = space.mixed
        cdef const uint16_t *noise_columns
        cdef uint64_t state, choices
        cdef uint32_t row, negative
        cdef int32_t at = 0, first, filled = 0, capacity = space.capacity
        cdef int64_t positives, visits, owed, _visit
        cdef bint positive
        cdef float noise_weight = self.noise.weight
        for row in range(first_row, end_row):
            positives = 0
            while at + positives < cells.count and cells.keys[at + positives] >> 16 == row:
                positives += 1
            # In one triangle a row meets only the words that are no more frequent than itself.
            first = 0
            if self.noise.one_triangle:
                first = space.noise_starts[self.noise.ranks[row] + (stripe < tile + self.mirrored)]
            noise_columns = &space.noise_columns[0] + first
            choices = space.noise_starts[space.noise_starts.shape[0] - 1] - first
            state = mix(self.sweep_seed ^ (<uint64_t>stripe << 48 | <uint64_t>tile << 32 | row))
            visits = positives + <int64_t>(
                self.noise.row_masses[tile, row] * <int64_t>choices * space.noise_unit
                + unit_interval(state)
            )
            owed = visits // 2
            for _visit in range(visits):
                owed += positives
                positive = owed >= visits
                owed -= visits * positive
                state = state * 6364136223846793005ULL + 1442695040888963407ULL
                negative = row << 16 | noise_columns[(state >> 32) * choices >> 32]
                mixed.keys[filled] = cells.keys[at] if positive else negative
                mixed.weights[filled] = cells.weights[at] if positive else noise_weight
                mixed.targets[filled] = positive
                at += positive
                filled += 1
                if filled == capacity:
                    mixed.count, filled = filled, 0
                    space.loss += self.update(&self.rule, &mixed, rows, columns, upcoming)
        mixed.count = filled
        space.loss += self.update(&self.rule, &mixed, rows, columns, upcoming)
