measure_sources += files(
  'dynamic.c', 'object.c', 'scope.c')
