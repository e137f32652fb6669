measure_sources += files(
  'cause.c', 'feature.c', 'inner.c', 'slow.c', 'switch_log.c')
