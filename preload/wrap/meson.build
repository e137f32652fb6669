measure_sources += files(
  'alloc.c', 'allocator_signs.c', 'hooks.c', 'jumps.c', 'late.c', 'locks.c', 'once.c',
  'own_allocator.c', 'select.c', 'waits.c')
