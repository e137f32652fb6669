measure_sources += files(
  'blame.c', 'feature.c', 'holds.c', 'lock_table.c', 'older_holds.c', 'user_locks.c')
