reporter_include = include_directories('.')
reporter_sources = []
reporter_deps = [core_dep, cc.find_library('m')]

subdir('common')
subdir('cli')
subdir('render')
subdir('dump')
subdir('model')
subdir('report')
subdir('launch')
subdir('symbols')
subdir('heap')
subdir('blame')
subdir('top')
subdir('steer')
subdir('diff')
subdir('compare')
subdir('export')
subdir('html')
subdir('stat')
subdir('recording')
subdir('remote')
subdir('attach')

command_sources = files(
  'commands/attach.c', 'commands/compare.c', 'commands/ctl.c', 'commands/diff.c', 'commands/doctor.c',
  'commands/export.c', 'commands/heap.c', 'commands/list.c', 'commands/locks.c', 'commands/merge.c',
  'commands/record.c', 'commands/report.c', 'commands/slow.c', 'commands/stat.c',
  'commands/symbols.c', 'commands/top.c',
)

reporter_dep = declare_dependency(
  include_directories: reporter_include, dependencies: reporter_deps,
  link_with: static_library('reporter', reporter_sources, include_directories: reporter_include,
                            dependencies: reporter_deps))

monitorprof = executable('monitorprof', 'main.c', command_sources, dependencies: reporter_dep,
                         link_args: '-Wl,--as-needed', install: true)
