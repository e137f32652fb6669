measure_sources += files(
  'dynamic.c', 'file.c', 'object.c', 'scope.c')
