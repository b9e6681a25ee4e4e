"""Noticing text that has no spaces between its words."""

import re

from fastglove._runtime.errors import InputError

# Six Han or kana characters in a row, or twenty Thai, Lao, Burmese or Khmer ones, are not a word.
_UNSEGMENTED = (
    r"[\u3001-\u30ff\u3400-\u9fff\uff00-\uffef]{6,}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20,}"
)
_KATAKANA = r"[\u30a0-\u30ff\uff66-\uff9f]"  # loan words in it are often longer
_OTHER_BYTES = bytes([*range(0xE0), 0xE2])  # none of those characters begins with one
JUDGE_AFTER_BYTES = 16 << 20


def unsegmented_bytes(block: bytes) -> float:
    """An estimate, from the start of the block."""
    sample = block[:4096]
    if len(sample.translate(None, _OTHER_BYTES)) < 6:
        return 0
    runs = re.findall(_UNSEGMENTED, sample.decode(errors="ignore"))
    runs = [run for run in runs if len(re.sub(_KATAKANA, "", run)) >= 6]
    return len(block) * len("".join(runs).encode()) / len(sample)


def refuse_unsegmented(name: str, unsegmented: float, size: int) -> None:
    if unsegmented > size / 2:
        raise InputError(
            f"{name} has no spaces between its words. For unsegmented Chinese use the 'chinese' "
            "tokenizer (--tokenizer chinese); segment other languages first"
        )
