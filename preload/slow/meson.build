measure_sources += files(
  'cause.c', 'inner.c', 'slow.c', 'stacks.c', 'switch_log.c')
