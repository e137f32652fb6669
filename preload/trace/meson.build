measure_sources += files(
  'trace.c')
