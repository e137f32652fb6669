measure_sources += files(
  'baselines.c', 'cause.c', 'cgroup.c', 'evidence.c', 'feature.c', 'glibc_locks.c',
  'guarded_load.c', 'inner.c', 'ring.c', 'schedule.c', 'slow.c', 'streams.c', 'switch_log.c',
  'unexplained.c', 'usage.c', 'waits.c', 'warmth.c', cpu / 'sequence.c')
