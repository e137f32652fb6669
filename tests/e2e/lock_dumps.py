"""Dumps of processes that use locks, for the views of them."""
from dumps import distribution, fields, function, quoted, row, section, thread

MS = 1_000_000
LOCK, ENTER, FUTEX, CONDITION = range(4)
DEFINITIONS = "".join([
    function(LOCK, "pthread_mutex_lock", "lock"),
    function(ENTER, "enter", "lock", "prog").replace("preload", "patch"),
    function(FUTEX, "futex_wait", "wait"), function(CONDITION, "pthread_cond_wait", "wait"),
    "site id=1 0:0x1000\nsite id=2 0:0x2000\n"])


def lock(number, name=None, kind="mutex", blame=None, address=None, **more):
    """`blame` maps sites to the milliseconds of waiting that they caused."""
    more |= {"name": quoted(name)} if name else {}
    return (f"lock id={number} address={address or number * 64:#x} kind={kind}{fields(more)}\n"
            + "".join(f"blame lock={number} site={site} ticks={ms * MS} holds=1\n"
                      for site, ms in (blame or {}).items()))


def waited(number, *ms, function=LOCK):
    return row(function, [int(each * MS) for each in ms], lock=number, site=1, contended=1)


def held(number, *ms):
    return (row(LOCK, [30] * len(ms), lock=number, site=2)
            + distribution("hold", [int(each * MS) for each in ms]))


def slow(number, *ms):
    return row(ENTER, [30] * 10 + [each * MS for each in ms], lock=number, site=1)


def process(locks, *rows, ms=1000, **options):
    return section(DEFINITIONS, *locks, thread(), *rows, elapsed=ms * MS, **options)
