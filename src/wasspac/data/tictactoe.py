"""Generate UCI's `tic-tac-toe.data`, byte for byte, from the rules of the game."""

from collections.abc import Iterator

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def _winner(board: str) -> str:
    """Return the winner, x or o, or b if neither has won."""
    lines = {board[i] + board[j] + board[k] for i, j, k in LINES}
    return "x" if "xxx" in lines else "o" if "ooo" in lines else "b"


def _final_boards() -> Iterator[str]:
    boards = {"b" * 9}
    for player in "xoxoxoxox":
        boards = {b[:i] + player + b[i + 1 :] for b in boards for i in range(9) if b[i] == "b"}
        over = {board for board in boards if _winner(board) != "b" or "b" not in board}
        yield from over
        boards -= over


def generate() -> bytes:
    boards = sorted(_final_boards(), key=lambda b: ["xob".index(mark) for mark in _winner(b) + b])
    lines = (f"{','.join(b)},{'positive' if _winner(b) == 'x' else 'negative'}\n" for b in boards)
    return "".join(lines).encode()
