measure_sources += files(
  'baselines.c', 'cause.c', 'cgroup.c', 'evidence.c', 'feature.c', 'guarded_load.c', 'inner.c',
  'ring.c', 'schedule.c', 'slow.c', 'switch_log.c', 'usage.c', 'waits.c', 'warmth.c',
  'glibc_locks.c', 'streams.c', 'unexplained.c',
  cpu / 'sequence.c')
