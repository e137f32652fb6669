"""Writes sections with a known heap, straight from docs/dump-format.md."""
import dumps

MALLOC, FREE, NEW = 0, 1, 2
MIB = 2**20
SECOND = dumps.GHZ
# As the recorder lays them out for a run of 8 s.
CHECKPOINTS_S = [1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8]


def name(address):
    """What a frame of these dumps is called."""
    return f"generated+{address:#x}"


def frames(addresses):
    return " ".join(f"0:{address:#x}" for address in addresses)


def stack(number, *addresses):
    """A full stack, and the site of its innermost frame."""
    return f"site id={number} {frames(addresses[:1])}\nstack id={number} {frames(addresses)}\n"


def amount(size, count=1, variance=0):
    return f"{int(size)}:{count * 256}:{int(variance) // 4096}"


def blocks(number, size, count=1, peak=0, live=0, gap=0, temporary=0, **more):
    """With a `gap`, the variances are those of small blocks."""
    values = {"stack": number, "function": MALLOC, "size": 6, "temporary": temporary * 256,
              "samples": size // gap if gap else count, **more}
    for key, value in ("allocated", size), ("peak", peak), ("live", live):
        if value:
            values[key] = amount(value, max(count * int(value) // size, 1), value * gap)
    return f"blocks{dumps.fields(values)}\n"


def following(number, held_at, live=None, size=None, **more):
    """Blocks that held `held_at(seconds)` bytes."""
    held = [int(held_at(seconds)) for seconds in CHECKPOINTS_S]
    return blocks(number, size or max(held), 100, peak=max(held),
                  live=held[-1] if live is None else live, held=":".join(map(str, held)), **more)


def point(seconds, live, resident=0):
    return (f"point at={int(seconds * SECOND)} live={live} most={live} resident={resident} "
            f"anonymous={resident}\n")


def process(*records, heap="", mode="exact", allocators=1, notes="", **options):
    checkpoints = ":".join(str(int(seconds * SECOND)) for seconds in CHECKPOINTS_S)
    return dumps.section(
        notes, dumps.function(MALLOC, "malloc", "alloc"), dumps.function(FREE, "free", "free"),
        dumps.function(NEW, "_Znwm", "alloc"),
        stack(1, 0x100, 0x900), stack(2, 0x200, 0x900), stack(3, 0x100, 0x800),
        f"heap mode={mode} allocators={allocators} checkpoints={checkpoints} {heap}\n", *records,
        **{"elapsed": 8 * SECOND, **options})


def heap(work, *sections, options=()):
    dumps.write(work, *sections)
    return work.json("heap", "out.txt", *options)
