cc.check_header('perfmon/pfmlib.h', required: true)

# The way from an installed folder to the groups, so that the tree works from any prefix.
groups_dir = get_option('datadir') / 'monitorprof' / 'groups'
counters_args = []
foreach kind : ['libdir', 'bindir']
  way = groups_dir
  if fs.is_absolute(get_option(kind)) or fs.is_absolute(groups_dir)
    way = '/../../../../../../../..' + get_option('prefix') / groups_dir
  else
    foreach level : get_option(kind).split('/')
      way = '..' / way
    endforeach
  endif
  counters_args += '-DMP_GROUPS_FROM_@0@="@1@"'.format(kind.to_upper(), way)
endforeach

counters_include = [include_directories('include'), lib_include]
counters_libs = [dependency('threads'), cc.find_library('dl')]
counters = static_library(
  'counters',
  'attach.c', 'cpus.c', 'event.c', 'event_list.c', 'facility.c', 'formula.c', 'generic.c',
  'group.c', 'group_parse.c', 'group_search.c', 'hold.c', 'host.c', 'known_events.c', 'model.c',
  'native.c', 'pmc.c', 'pmu.c', 'raw.c', 'regions.c', 'session.c', 'set.c', 'set_attach.c',
  'set_bundle.c', 'set_count.c', 'set_events.c', 'set_read.c', 'support.c',
  c_args: counters_args, include_directories: counters_include, dependencies: counters_libs,
  gnu_symbol_visibility: 'hidden', pic: true)

# For programs of this project, which link the library in and may use its private headers.
counters_dep = declare_dependency(include_directories: counters_include, link_with: counters,
                                  dependencies: counters_libs)

# nodelete: the library's fork handlers and tables last as long as the process.
libmonitorprof = shared_library(
  'monitorprof', link_whole: counters, dependencies: counters_libs,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'libmonitorprof.map',
              '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions'],
  link_depends: 'libmonitorprof.map', version: meson.project_version(), install: true)
libmonitorprof_dep = declare_dependency(include_directories: 'include', link_with: libmonitorprof)

install_subdir('include/monitorprof', install_dir: get_option('includedir'))
install_subdir('groups', install_dir: get_option('datadir') / 'monitorprof')

pc_prefix = '${pcfiledir}/..'
foreach level : get_option('libdir').split('/')
  pc_prefix = pc_prefix / '..'
endforeach
configure_file(
  input: 'monitorprof.pc.in', output: 'monitorprof.pc',
  install_dir: get_option('libdir') / 'pkgconfig',
  configuration: {
    'prefix': fs.is_absolute(get_option('libdir')) ? get_option('prefix') : pc_prefix,
    'libdir': '${prefix}' / get_option('libdir'),
    'includedir': '${prefix}' / get_option('includedir'),
    'version': meson.project_version(),
  })
