measure_sources += files(
  'cause.c', 'slow.c', 'stacks.c', 'switch_log.c')
