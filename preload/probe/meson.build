measure_sources += files(
  'budget.c', 'cells.c', 'closing.c', 'crossing.c', 'features.c', 'finished.c', 'gate.c',
  'histogram.c', 'idle_sites.c', 'joining.c', 'overhead.c', 'passing.c', 'probe.c', 'regions.c',
  'sampling.c', 'shared_row.c', 'sites.c', 'stacks.c', 'stalls.c', 'threads.c', 'timeline.c')
