measure_sources += files(
  'blame.c', 'conditions.c', 'critical_path.c', 'feature.c', 'holds.c', 'lock_index.c',
  'lock_rules.c', 'lock_table.c', 'mappings.c', 'older_holds.c', 'sharing.c', 'user_locks.c',
  'wakes.c')
