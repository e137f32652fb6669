measure_sources += files(
  'alloc.c', 'confine.c', 'exec.c', 'exports.c', 'hooks.c', 'jumps.c', 'locks.c', 'next.c',
  'own_allocator.c', 'select.c', 'shell.c', 'waits.c')
