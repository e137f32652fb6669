# measure.so looks for it at this place beside itself.
planner = executable('planner', 'main.c', 'events.c', 'functions.c', 'inputs.c', 'keep.c',
                     'moving.c', 'namesakes.c', 'remarks.c', 'reply.c',
                     dependencies: [plan_dep, counters_dep, core_dep], link_args: '-Wl,--as-needed',
                     install: true, install_dir: get_option('libdir') / 'monitorprof')
