reporter_sources += files('launch.c', 'obstacles.c', 'sanitizers.c', 'warm_up.c')
configure_file(output: 'layout.h',
               configuration: {'MP_LIBDIR': '"@0@"'.format(get_option('libdir'))})
