from .arrays import Floats, Int32s, UInt32s

def translate(
    ids: Int32s,
    word_ids: Int32s | None,
    keep_chances: Floats | None,
    first_token: int,
    seed: int,
    whole: bool,
) -> int: ...
def tally(ids: Int32s, counts: UInt32s) -> None: ...
def scatter(
    ids: Int32s, first: int, first_word: int, cursors: UInt32s, positions: UInt32s
) -> None: ...
