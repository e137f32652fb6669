measure_sources += files(
  'cells.c', 'crossing.c', 'features.c', 'finished.c', 'histogram.c', 'idle_sites.c', 'joining.c',
  'overhead.c', 'probe.c', 'regions.c', 'sampling.c', 'shared_row.c', 'sites.c', 'stacks.c', 'threads.c',
  'timeline.c')
