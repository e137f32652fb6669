measure_sources += files(
  'checker.c', 'errand.c', 'filter.c', 'lifecycle.c', 'output.c', 'paths.c', 'run.c',
  'sandbox.c', 'settings.c', 'sweep.c', 'unloading.c', 'warn.c')
