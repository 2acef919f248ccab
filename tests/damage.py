"""Damage to files."""


def flip_bit(path, position=None):
    """Flip the lowest bit of a byte, by default the middle one."""
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if position is None else position] ^= 1
    path.write_bytes(content)
