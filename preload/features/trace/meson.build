measure_sources += files(
  'feature.c')
