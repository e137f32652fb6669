measure_sources += files(
  'alloc.c', 'allocator_signs.c', 'confine.c', 'deep_binding.c', 'exec.c', 'exports.c', 'hooks.c',
  'jumps.c', 'locks.c', 'next.c', 'own_allocator.c', 'rebind.c', 'select.c', 'shell.c', 'waits.c')
