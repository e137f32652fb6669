measure_sources += files(
  'calibrate.c', 'checker.c', 'confine.c', 'empty_calls.c', 'environment.c', 'exec.c', 'lasting.c', 'lifecycle.c',
  'output.c', 'paths.c', 'pool.c', 'run.c', 'shell.c', 'sweep.c', 'syscall.c', 'transfer.c', 'visit.c')
