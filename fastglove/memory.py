"""The memory plan: how one budget is divided among the stages of a job.

It is made once, from the resources and from what training will need, and handed to each stage.
As soon as the words are known, `reserve` refuses a job that could not be trained and finished.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isqrt
from typing import TYPE_CHECKING, NamedTuple

from fastglove._io.inputs import BLOCK_BYTES
from fastglove._io.outputs import check_output
from fastglove._native.spelling import PANEL_WIDTH
from fastglove._runtime.resources import Resources, StrPath
from fastglove.settings import TrainSettings
from fastglove.tuning import BATCH, CONTEXT_DIMS, LONGEST_PASSAGE, ORDER_DIMENSIONS, WORDS_PER_AXIS

if TYPE_CHECKING:
    from fastglove.store.geometry import Geometry
    from fastglove.store.records import RecordStore


class Share:
    """Of what is left of the budget when a stage begins. What exceeds a share goes to disk."""

    # Reading
    UNPACKING = 0.5  # at most; what decompressors and zip listings declare is taken off first
    ROWS = 0.4  # of a table, and pages of Parquet, which cannot be read in parts; taken off next
    TEXT, TABLES, IDS = 0.15, 0.5, 0.2  # blocks in flight, threads' tables, and the kept ids
    ENTRIES = 0.05  # the word that each of a block's ids stands for
    WORD_RUNS, ADDING_WORDS = 0.25, 0.33  # tallied words that wait, and tables that add them up
    PASSAGES = 0.05  # kept for matching
    # Counting pairs. The rest is for a chunk of ids, and then for its records.
    COUNTERS, HEAP = 0.2, 0.08  # threads' buffers, and what malloc keeps
    INTERIM = 0.125  # kept back from a count that finds phrases
    # Adding records up
    COMBINERS, MERGED = 0.2, 0.66
    SET_ASIDE = 0.2  # counts that wait until all their words are known
    IMPORT_BATCHES, IMPORT_RUNS, IMPORTED = 0.25, 0.5, 0.25
    ROW_BUFFERS, SORTED_ROWS = 0.25, 0.5
    # Stanford's tools
    COOCCUR, SHUFFLE_BLOCKS, SHUFFLED = 0.5, 0.25, 0.5
    # Studies
    DOCUMENTS, FITS = 0.1, 0.3
    USES, SUMMING = 0.5, 0.4  # words' gathered uses, and the threads that add them up
    WORKER = 0.5  # of a Dask worker's limit, which pauses it at 0.8


BYTES_PER_WORD = 140  # a str, its places in lists and sets, and its counts
RECORD_BYTES = 8
RECORDS_PER_READ = 1 << 17
FAN_IN = 16  # runs that are merged at once
PAGE_IDS, PILE_PAGES = 1 << 12, 256  # passages are stored in pages, and shuffled in piles of them

# While reading.
_SMALLEST_BLOCK = 1 << 13
_BYTES_PER_TEXT_BYTE = 24  # a thread's text, ids and table, for two blocks of varied tokens
_LARGEST_TABLE = 1 << 27  # bytes; a larger one misses the cache more than it saves

# While counting pairs.
_BYTES_PER_TOKEN = 8  # its id, and its entry in the index
_BYTES_PER_FOUND_RECORD = 18  # as found, its column, and sorted
_MOST_RECORDS = 1 << 23
_LARGEST_HEAD = 312  # words; their table fits the second-level cache
_TOKENS_PER_HEAD_CELL = 4
_SMALLEST_CHUNK, _LARGEST_CHUNK = 1 << 12, 1 << 30

# While training and finishing.
_TABLES_PER_WORD = 64  # bytes: its place, its masses and its biases
_SLACK = 6 << 20  # one thread's buffers, and NumPy's temporary arrays
_BLEND_COPIES = 4  # of one side: the sum, its copy in the order of the slots, and two of contexts
_BYTES_PER_LETTER = 48  # up to four n-grams, as they are sorted and placed

# While comparing groups.
USES_AT_ONCE = 4096


class ReadingPlan(NamedTuple):
    threads: int
    block_bytes: int
    table_bytes: int  # for each thread
    stored_bytes: int  # of ids and runs; the rest goes to disk


class PairsPlan(NamedTuple):
    threads: int
    combiner_bytes: int  # for each thread
    records_per_thread: int
    head_words: int  # whose pairs each thread counts in a dense table
    chunk_tokens: int
    chunks: int
    spare: int  # left for the records, while a chunk is in memory
    kept_records: int  # bytes of the finished counts that may stay in memory


class TrainingNeeds(NamedTuple):
    settings: TrainSettings
    parameters_per_word: int  # bytes
    is_watched: bool = False  # whether a callback may take a copy of the model
    earlier_words: Sequence[str] | None = None  # of the vectors being fine-tuned
    output: StrPath | None = None


@dataclass
class MemoryPlan:
    resources: Resources
    training: TrainingNeeds | None = None
    reserved: int = 0  # for training and finishing, beside the counts and their words

    def reserve(self, words: Sequence[str]) -> None:
        """Set aside what training and finishing will take, or refuse the job."""
        if (needs := self.training) is None:
            return
        dim, earlier = needs.settings.dim, needs.earlier_words or ()
        what = f"training {len(words):,} words in {dim} dimensions"
        size = training_bytes(needs, words)
        self.resources.require(size + len(words) * BYTES_PER_WORD, what, "lower dim or max_vocab")
        if needs.output is not None:
            check_output(needs.output, size=max(len(words), len(earlier)) * (3 * 4 * dim + 30))
        self.reserved = size + self.resources.share(Share.HEAP)  # where there is room

    def hold_passages(self, held: int, ids: int, batches: int) -> None:
        """Take off what passages hold, and what matching `batches` of them at once will."""
        assert self.training is not None
        pile, sides = min(ids, PAGE_IDS * PILE_PAGES), min(ids, batches * BATCH * LONGEST_PASSAGE)
        rows = batches * BATCH * (12 * self.training.settings.dim + 2 * BATCH)
        self.resources = self.resources.without(held + 4 * (6 * pile + 5 * sides + rows))

    def interim(self, held: int) -> MemoryPlan:
        """For a count that is not trained on, while `held` bytes of text stay for the next."""
        return MemoryPlan(
            self.resources.without(held + self.resources.share(Share.INTERIM)), None, self.reserved
        )

    def is_tight(self, held: int) -> bool:
        """Whether what the heap keeps, after a text of `held` bytes, may come to matter."""
        return self.resources.is_chosen or held > self.resources.memory // 32

    def require_reading(self) -> None:
        smallest = _SMALLEST_BLOCK * _BYTES_PER_TEXT_BYTE
        self.resources.require(int(smallest / Share.TEXT), "reading text")

    def reading(self) -> ReadingPlan:
        resources, smallest = self.resources, _SMALLEST_BLOCK * _BYTES_PER_TEXT_BYTE
        text, tables, ids = map(resources.share, (Share.TEXT, Share.TABLES, Share.IDS))
        threads = resources.threads_within(text, 8 * smallest)
        largest = BLOCK_BYTES * min(4, max(1, threads // 8))  # many threads queue for the GIL
        block = min(largest, text // (threads * _BYTES_PER_TEXT_BYTE))
        return ReadingPlan(threads, block, min(_LARGEST_TABLE, tables // threads), ids)

    def pairs(self, geometry: Geometry, tokens: int, held: int) -> PairsPlan:
        """For counting `tokens`, whose ids take `held` bytes until they have been used."""
        words = geometry.words
        whole = self.resources.without(words * BYTES_PER_WORD)
        resources = whole.without(held)
        fixed = 28 * words + (1 << 17)  # a thread's sums, its cursors in the index, its kernel
        least = fixed + 2 * max(words // 2, 1024) * _BYTES_PER_FOUND_RECORD
        indexes = geometry.blocks * (8 * geometry.blocks + 600) * 2 * FAN_IN
        needed = int(1.2 * (least + indexes)) + 4 * _SMALLEST_CHUNK * _BYTES_PER_TOKEN
        resources.require(needed, f"counting pairs of {words:,} words", "set max_vocab")
        share = resources.share(Share.COUNTERS)
        threads = min(resources.threads_within(share, least), geometry.blocks)
        most = fixed + 2 * _MOST_RECORDS * _BYTES_PER_FOUND_RECORD
        each = max(least, min(share // threads, most))
        left = resources.share(1 - Share.HEAP) - threads * each - indexes
        # A ninth byte for each token covers the blocks on their way into the chunk.
        chunks = max(1, -(-tokens // min(left // (_BYTES_PER_TOKEN + 1), _LARGEST_CHUNK)))
        size = max(_SMALLEST_CHUNK, -(-tokens // chunks))
        records = (each - fixed) * 2 // 3 // _BYTES_PER_FOUND_RECORD
        # Counts that took all the rest would leave training a single thread.
        sweeping = min(whole.threads, geometry.blocks) * _sweeping_bytes(geometry, 0)
        kept = whole.memory - self.reserved - sweeping
        cells = min((each - fixed) // 12 // 8, size // threads // _TOKENS_PER_HEAD_CELL)
        head, spare = min(isqrt(cells), words, _LARGEST_HEAD), left - size * _BYTES_PER_TOKEN
        return PairsPlan(threads, each // 4, records, head, size, chunks, spare, kept)

    def sweeps(self, store: RecordStore, held: int) -> Resources:
        """The threads that train on `store`, and the memory that is left to cache it in."""
        geometry = store.geometry
        left = self.resources.without(self.reserved + geometry.words * BYTES_PER_WORD + held)
        each = _sweeping_bytes(geometry, int(store.tile_sizes().max()))
        threads = min(left.threads_within(left.memory + each, each), geometry.blocks)
        return replace(left, threads=threads).without(threads * each)


def _sweeping_bytes(geometry: Geometry, largest_tile: int) -> int:
    """The buffers of each thread that trains."""
    records = max(RECORDS_PER_READ, largest_tile) * RECORD_BYTES
    return records + 160 * geometry.block_size + 16 * geometry.words + (1 << 20)


def training_bytes(needs: TrainingNeeds, words: Sequence[str]) -> int:
    settings, earlier = needs.settings, needs.earlier_words
    size = len(words) * (needs.parameters_per_word + _TABLES_PER_WORD)
    size += min(_SLACK, 3 * 4 * settings.dim * len(words))
    if earlier is not None:
        size += (len(earlier) + len(words)) * (4 * 4 * settings.dim + BYTES_PER_WORD)
        words = list({*earlier, *words})
    side = 4 * settings.dim * len(words)
    finishing = _BLEND_COPIES * side if settings.blend else side * bool(settings.matching)
    if settings.subwords:
        wide = settings.dim + ORDER_DIMENSIONS * settings.word_order
        spelling = _spelling_bytes(words, wide, most_ngrams(len(words)))
        finishing = max(finishing, 4 * (2 * wide - settings.dim) * len(words) + sum(spelling))
    return size + finishing + 3 * side * needs.is_watched


def comparison_bytes(words: int, vocabulary: int, sides: tuple[int, ...]) -> int:
    """Each word's scores and each context's vectors. `sides` is units by regroupings."""
    return (16 * words + 4 * sides[0]) * sides[1] + 12 * CONTEXT_DIMS[1] * vocabulary


def gathered_uses(resources: Resources, reach: int) -> int:
    """How many can be held, each with its window and its places, as found and then joined."""
    return resources.share(Share.USES) // (2 * (8 * reach + 28))


def summing_threads(resources: Resources, uses: int, words: int, sides: tuple[int, ...]) -> int:
    """How many can add up contexts at once, if each of so many `words` has at most `uses`."""
    dim = min(CONTEXT_DIMS[1], CONTEXT_DIMS[0] + words // WORDS_PER_AXIS)
    # A use's window and vector, with their copies; and a batch's scores, with a word's sides.
    each = max(uses, USES_AT_ONCE) * (500 + 20 * dim) + sides[1] * (16 * sides[0] + 8 * dim + 1000)
    resources.require(int(each / Share.SUMMING), "adding up contexts")
    return resources.threads_within(resources.share(Share.SUMMING), each)


def embedding_batches(resources: Resources, dim: int) -> tuple[int, int]:
    """How many threads turn text into rows, and how many characters each takes at once."""
    each = 40 + 3 * dim  # bytes for a character, should every word be a new one
    resources.require(2 * each * _SMALLEST_BLOCK, "embedding documents")
    threads = resources.threads_within(resources.memory, 2 * each * BLOCK_BYTES)
    return threads, min(16 * BLOCK_BYTES, resources.memory // (each * (threads + 1)))


def most_ngrams(words: int) -> int:
    """Languages have two or three shared ones for each word; long ids could have dozens."""
    return 3 * words + 4096


def spelling_threads(resources: Resources, words: Sequence[str], dim: int, ngrams: int) -> int:
    """How many can fit spelling at once. After `reserve`, at least one can."""
    shared, each = _spelling_bytes(words, dim, ngrams)
    what = f"fitting spelling to {len(words):,} words"
    resources.require(shared + each, what, "lower dim or max_vocab")
    return resources.threads_within(resources.memory - shared, each)


def _spelling_bytes(words: Sequence[str], dim: int, ngrams: int) -> tuple[int, int]:
    """What the threads share, and what each takes."""
    letters = _BYTES_PER_LETTER * (sum(map(len, words)) + 2 * len(words))
    shared = max(letters, letters // 2 + 4 * (dim + 6) * ngrams)
    return shared, 4 * PANEL_WIDTH * (4 * ngrams + 2 * len(words))
