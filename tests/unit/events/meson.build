preload = '../../../preload'
test('counter_set', executable(
  'test_counter_set', 'test_counter_set.c', preload / 'features/events/counter_set.c',
  preload / 'features/events/descriptors.c', preload / 'runtime/context.c',
  preload / 'runtime/filter.c', preload / 'runtime/helper.c', preload / 'runtime/sandbox.c',
  include_directories: [counters_include, measure_include],
  override_options: ['b_sanitize=none'], sources: core_sources,
  dependencies: [criterion, dependency('threads')]))
test('filter', executable(
  'test_filter', 'test_filter.c', preload / 'runtime/filter.c',
  include_directories: measure_include, dependencies: [criterion, core_dep]))
