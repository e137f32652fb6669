preload = '../../../preload'
test('heap', executable(
  'test_heap', 'blocks.c', 'rate.c', preload / 'features/heap/blocks.c',
  preload / 'features/heap/rate.c', preload / 'runtime/context.c', preload / 'runtime/storage.c',
  include_directories: measure_include, override_options: ['b_sanitize=none'],
  dependencies: [criterion, core_dep, cc.find_library('m')]))
