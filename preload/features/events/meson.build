measure_sources += files(
  'counter_set.c', 'counters.c', 'descriptors.c', 'events.c', 'feature.c')
