"""Keeping a text's documents beside its counts, for training vectors of documents."""

from fastglove._io.spool import Spool
from fastglove._runtime.threads import Workers
from fastglove.counts.word_ids import WordIds
from fastglove.finishing.matching import schedule
from fastglove.memory import MemoryPlan, Share
from fastglove.store.passages import Passages
from fastglove.text.corpus import Corpus
from fastglove.text.files import Files


def keep_passages(corpus: Corpus, ids: WordIds, memory: MemoryPlan) -> Passages:
    """A string or a row is one document. In files and token lists, it is what ends a window."""
    source = corpus.source
    whole_texts = not (isinstance(source, Files) or source.is_tokenized)
    spool = Spool(memory.resources, memory.resources.share(Share.PASSAGES))
    with Workers(memory.reading().threads) as workers:
        blocks = ids.copy().take(workers, whole=True)
        passages = Passages(blocks, len(ids.counts), whole_texts, spool)
    memory.hold_passages(passages.memory, passages.size, schedule(passages.count)[1])
    return passages
