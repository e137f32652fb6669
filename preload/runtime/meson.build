measure_sources += files(
  'builtins.c', 'clock.c', 'context.c', 'filter.c', 'helper.c', 'next.c', 'planner.c', 'pulse.c',
  'registry.c',
  'sandbox.c', 'settings.c', 'storage.c', 'unloading.c', 'warn.c')
