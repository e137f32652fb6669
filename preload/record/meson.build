measure_sources += files(
  'blame.c', 'calibrate.c', 'cells.c', 'chores.c', 'clock.c', 'context.c', 'crossing.c',
  'excuses.c', 'finished.c', 'histogram.c', 'holds.c', 'idle_sites.c', 'lock_table.c', 'named.c',
  'nonlocal.c', 'older_holds.c', 'probe.c', 'regions.c', 'registry.c', 'shared_row.c', 'sites.c',
  'storage.c', 'threads.c', 'timeline.c')
