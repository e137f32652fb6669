measure_sources += files(
  'nonlocal.c', 'stub_modes.c')
