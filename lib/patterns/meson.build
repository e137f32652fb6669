core_sources += files('allocators.c', 'glob.c', 'lock_rules.c', 'patterns.c', 'set_files.c', 'sets.c')

# Built in, since a process must not depend on finding them; and installed, as examples.
foreach name : ['omp', 'postgres']
  core_sources += custom_target('set_' + name, input: 'sets' / name + '.set', capture: true,
                                output: 'set_' + name + '.c',
                                command: [embed, 'mp_set_' + name, '@INPUT@'])
endforeach
install_subdir('sets', install_dir: get_option('datadir') / 'monitorprof')
